/* What kernels need to know of the custom forces, besides their formulae. */
#ifndef TES_MODEL_FORMS_H
#define TES_MODEL_FORMS_H

#include "formula/operations.h"
#include "physics/pair.h"

enum {
    TES_MOST_PLACES = 64,
    TES_MOST_DERIVATIVES = 32,
    TES_MOST_PAIR_FORMS = 64,
    TES_MOST_NUMBERS = 1 << 28
};

/** One array in both precisions: the global parameters, and then all that the forms point to. */
typedef struct {
    double *wide;
    float *narrow; /**< NULL where no kernel works in single precision. */
} tes_numbers;

TES_GENERIC const tes_real *tes_numbers_in(tes_numbers numbers)
{
    const void *all =
        sizeof(tes_real) == sizeof(float) ? (void *)numbers.narrow : (void *)numbers.wide;
    return (const tes_real *)TES_ASSUME_ALIGNED(all, 16);
}

/** A term's outputs: these, a force for each of its places, then the derivatives by parameters. */
enum { TES_TERM_ENERGY = 1, TES_TERM_VIRIAL, TES_TERM_FORCES = TES_TERM_VIRIAL + TES_TENSOR };

typedef struct {
    int32_t force, places;
    int32_t shape;       /**< The first form that has the same program. */
    int32_t is_absolute; /**< Whether it takes true positions, and not those from its first atom. */
} tes_term_form;

/** A term among centres, which every rank evaluates: a centroid bond, or a term of single atoms
 *  that are too many or too far apart for a halo. */
typedef struct {
    int32_t form, first_parameter;
    int32_t first_place; /**< In the list of the ties' centres. */
} tes_tie;

/** A pair's outputs: these, then the derivatives by parameters. */
enum {
    TES_PAIR_FORCE = 1, /**< The formula gives r dU/dr. */
    TES_PAIR_ENERGY,
    TES_PAIR_IMPULSE, /**< The formula gives the energy at the cutoff. */
    TES_PAIR_DERIVATIVES
};

/** The atoms of a layer fall into *casts*, within which all its custom forces' parameters are the
 * same. Each cast has a row of those, and each two casts a row of what they share. */
typedef struct {
    int32_t force, casts;
    int32_t first_row, row_width, first_shared, shared_width;
    int32_t is_shorter; /**< Than its layer's cutoff. */
    double cutoff, switch_from;
    double inv_switch_width,
        inv_shell; /**< 0 without a switch, and without a step at the cutoff. */
} tes_pair_form;

TES_GENERIC void tes_find_pair_banks(const tes_pair_form *form, const tes_real *numbers, int own,
                                     int other, const tes_real *variables, const tes_real **bank)
{
    bank[TES_VARIABLES] = variables;
    bank[TES_GLOBALS] = numbers;
    bank[TES_OWN] = numbers + form->first_row + own * form->row_width;
    bank[TES_OTHER] = numbers + form->first_row + other * form->row_width;
    bank[TES_SHARED] =
        numbers + form->first_shared +
        ((uint32_t)own * (uint32_t)form->casts + (uint32_t)other) * (uint32_t)form->shared_width;
}

TES_GENERIC bool tes_pair_is_within(const tes_pair_form *form, tes_real r2)
{
    return !form->is_shorter || r2 < (tes_real)(form->cutoff * form->cutoff);
}

/** Applies the switch to a formula's outputs, and makes forces over r of the two that say so. */
TES_GENERIC void tes_finish_pair(const tes_pair_form *form, tes_real r2, tes_real inv_r,
                                 int derivatives, tes_real *out)
{
    out[TES_PAIR_FORCE] *= -(inv_r * inv_r);
    const tes_real weight =
        tes_impulse_weight((tes_real)(form->cutoff * form->cutoff) - r2, (tes_real)form->inv_shell);
    out[TES_PAIR_IMPULSE] =
        form->inv_shell == 0 || weight == 0 ? 0 : weight * out[TES_PAIR_IMPULSE];
    if (form->inv_switch_width == 0) return;
    tes_real fall;
    const tes_real share = tes_switch((tes_real)form->switch_from, (tes_real)form->inv_switch_width,
                                      r2 * inv_r, &fall);
    out[TES_PAIR_FORCE] = share * out[TES_PAIR_FORCE] + fall * inv_r * out[TES_PAIR_ENERGY];
    out[TES_PAIR_ENERGY] *= share;
    TES_UNROLL
    for (int k = 0; k < derivatives; k++) out[TES_PAIR_DERIVATIVES + k] *= share;
}

#endif
