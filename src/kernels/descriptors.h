/* What kernels need to know of the custom forces, besides their formulae. */
#ifndef TES_KERNELS_DESCRIPTORS_H
#define TES_KERNELS_DESCRIPTORS_H

#include "formula/operations.h"
#include "physics/pair.h"

enum {
    TES_MOST_PLACES = 256,
    TES_MOST_DERIVATIVES = 128,
    TES_MOST_CUSTOM_PAIR_FORCES = 128,
    TES_MOST_PARAMS = 1 << 28
};

/** The parameter buffer, in both precisions: the global parameters, and then all that the
 *  descriptors point to. */
typedef struct {
    double *wide;
    float *narrow; /**< NULL where no kernel works in single precision. */
} tes_param_buffer;

TES_GENERIC const tes_real *tes_params_in(tes_param_buffer params)
{
    const void *all =
        sizeof(tes_real) == sizeof(float) ? (void *)params.narrow : (void *)params.wide;
    return (const tes_real *)TES_ASSUME_ALIGNED(all, 16);
}

/** A term's outputs: its energy and virial, a force for each of its places, then the derivatives by
 *  parameters. */
enum { TES_TERM_ENERGY = 1, TES_TERM_VIRIAL, TES_TERM_FORCES = TES_TERM_VIRIAL + TES_TENSOR };

typedef struct {
    int32_t force, places;
    int32_t program_id; /**< The index of the first descriptor that has the same program. */
    /** Whether the term takes true positions, not offsets from its first atom. */
    int32_t is_absolute;
} tes_term_descriptor;

/** A term among centres of atoms, which every rank evaluates: a centroid bond, or a term of single
 *  atoms that are too many or too far apart for a halo. */
typedef struct {
    int32_t descriptor, first_parameter;
    int32_t first_place; /**< Where the term's centres start in the list of all terms' centres. */
} tes_centroid_term;

/** A pair's outputs: its force, energy and impulse, then the derivatives by parameters. */
enum {
    TES_PAIR_FORCE = 1, /**< The formula gives r dU/dr. */
    TES_PAIR_ENERGY,
    TES_PAIR_IMPULSE, /**< The formula gives the energy at the cutoff. */
    TES_PAIR_DERIVATIVES
};

/** A custom pair force. The atoms of a nonbonded set fall into *custom types*, within which all its
 *  custom forces' parameters are equal. Each type has a row of parameters, and each two types a row
 *  of what depends on both. */
typedef struct {
    int32_t force, custom_types;
    int32_t first_row, row_width, first_shared, shared_width;
    int32_t is_shorter; /**< Whether the cutoff is shorter than the nonbonded set's. */
    int32_t has_pole;   /**< Whether the formula divides by the distance less some length. */
    double cutoff, switch_from;
    double inv_switch_width; /**< 0 without a switch. */
    double inv_shell;        /**< 0 if the energy has no step at the cutoff. */
} tes_pair_descriptor;

TES_GENERIC void tes_find_pair_inputs(const tes_pair_descriptor *descriptor, const tes_real *params,
                                      int own, int other, const tes_real *variables,
                                      const tes_real **inputs)
{
    inputs[TES_VARIABLES] = variables;
    inputs[TES_GLOBALS] = params;
    inputs[TES_OWN] = params + descriptor->first_row + own * descriptor->row_width;
    inputs[TES_OTHER] = params + descriptor->first_row + other * descriptor->row_width;
    inputs[TES_SHARED] = params + descriptor->first_shared +
                         (uint64_t)(uint32_t)(own * descriptor->custom_types + other) *
                             (uint32_t)descriptor->shared_width;
}

/** A squared cutoff, less a few roundings. A formula finds the distance anew, and those of
 *  Stillinger and Weber are infinite just past their cutoff. */
TES_GENERIC tes_real tes_safely_within(double cutoff)
{
    return (tes_real)(cutoff * cutoff * (sizeof(tes_real) == sizeof(float) ? 1 - 2e-6 : 1 - 4e-15));
}

TES_GENERIC bool tes_pair_is_within(const tes_pair_descriptor *descriptor, tes_real r2)
{
    if (descriptor->has_pole) return r2 < TES_AS_REAL(tes_safely_within)(descriptor->cutoff);
    return !descriptor->is_shorter || r2 < (tes_real)(descriptor->cutoff * descriptor->cutoff);
}

/** Applies the switch to a formula's outputs, and converts TES_PAIR_FORCE and TES_PAIR_IMPULSE to
 *  forces over r. */
TES_GENERIC void tes_finish_pair(const tes_pair_descriptor *descriptor, tes_real r2, tes_real inv_r,
                                 int derivatives, tes_real *out)
{
    out[TES_PAIR_FORCE] *= -(inv_r * inv_r);
    const tes_real weight = tes_impulse_weight(
        (tes_real)(descriptor->cutoff * descriptor->cutoff) - r2, (tes_real)descriptor->inv_shell);
    out[TES_PAIR_IMPULSE] =
        descriptor->inv_shell == 0 || weight == 0 ? 0 : weight * out[TES_PAIR_IMPULSE];
    if (descriptor->inv_switch_width == 0) return;
    tes_real minus_slope;
    const tes_real switch_value =
        tes_switch((tes_real)descriptor->switch_from, (tes_real)descriptor->inv_switch_width,
                   r2 * inv_r, &minus_slope);
    out[TES_PAIR_FORCE] =
        switch_value * out[TES_PAIR_FORCE] + minus_slope * inv_r * out[TES_PAIR_ENERGY];
    out[TES_PAIR_ENERGY] *= switch_value;
    TES_UNROLL
    for (int k = 0; k < derivatives; k++) out[TES_PAIR_DERIVATIVES + k] *= switch_value;
}

#endif
