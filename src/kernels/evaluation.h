/* The variables and the outputs of one evaluation of a term's formula. */
#ifndef TES_KERNELS_EVALUATION_H
#define TES_KERNELS_EVALUATION_H

#include "kernels/descriptors.h"

/* A kernel sets these sizes to what its formulae need, which keeps the arrays in registers. */
#ifndef TES_PLACES
#define TES_PLACES TES_MOST_PLACES
#define TES_DERIVATIVES TES_MOST_DERIVATIVES
#endif

typedef struct {
    double variable[TES_FIRST_COORDINATE + 3 * TES_PLACES];
    double energy, virial[TES_TENSOR], force[3 * TES_PLACES], derivative[TES_DERIVATIVES + 1];
} tes_evaluation;

TES_GENERIC void tes_take_outputs(const tes_real *out, int places, int derivatives,
                                  tes_evaluation *e)
{
    e->energy = out[TES_TERM_ENERGY];
    TES_UNROLL
    for (int k = 0; k < TES_TENSOR; k++) e->virial[k] = out[TES_TERM_VIRIAL + k];
    TES_UNROLL
    for (int k = 0; k < 3 * places; k++) e->force[k] = out[TES_TERM_FORCES + k];
    TES_UNROLL
    for (int k = 0; k < derivatives; k++) e->derivative[k] = out[TES_TERM_FORCES + 3 * places + k];
}

TES_INLINE void tes_set_variables(tes_evaluation *e, int first, tes_dvec value)
{
    e->variable[first] = value.x;
    e->variable[first + 1] = value.y;
    e->variable[first + 2] = value.z;
}

TES_INLINE tes_dvec tes_force_at(const tes_evaluation *e, int place)
{
    return tes_vector(e->force[3 * place], e->force[3 * place + 1], e->force[3 * place + 2]);
}

#endif
