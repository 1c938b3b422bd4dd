/* Implicit solvent, built in or custom, in five stages. Every atom has a row of *traits*: the
 * energy's derivative by its integral, then its parameters, then its values.
 *
 *     1. Pairs sum each atom's integral.       4. Atoms add their own energy, and turn
 *     2. Atoms work out their values from it.     those sums into that derivative.
 *     3. Pairs add their energy, and sum its   5. Pairs add the forces that come
 *        derivatives by each atom's values.       through the integrals.
 */
#ifndef TES_MODEL_SOLVENT_H
#define TES_MODEL_SOLVENT_H

#include "model/sweep.h"
#include "physics/born.h"

typedef enum {
    TES_SOLVENT_INTEGRALS,
    TES_SOLVENT_VALUES,
    TES_SOLVENT_ENERGIES,
    TES_SOLVENT_SLOPES,
    TES_SOLVENT_CHAIN,
    TES_SOLVENT_STAGES
} tes_solvent_stage;

enum { TES_MOST_SOLVENT_PARAMETERS = 32, TES_MOST_SOLVENT_VALUES = 8 };

enum { TES_SLOPE_TRAIT, TES_FIRST_PARAMETER };

/** The other traits of a GBSAOBCForce. A stage of pairs reads only the first four or the last. */
enum {
    TES_BORN_CORE = TES_FIRST_PARAMETER,
    TES_BORN_INV_CORE,
    TES_BORN_SCREEN,
    TES_BORN_CHARGE,
    TES_BORN_RADIUS,
    TES_BORN_OWN_RATE,
    TES_BORN_GROWTH,
    TES_BORN_TRAITS,
    TES_BORN_PARAMETERS = TES_BORN_RADIUS - TES_BORN_CORE,
    TES_BORN_VALUES = TES_BORN_TRAITS - TES_BORN_RADIUS
};

typedef struct {
    int32_t parameters, values;
    int32_t width, sums; /**< Of a slot's traits, which is a multiple of 4, and of its sums. */
    int32_t is_custom, derivatives;
    /* Of a GBSAOBCForce. */
    tes_constant strength, shift, tension;
    tes_constant far_squared; /**< Where the series of physics/born.h holds for any two atoms. */
} tes_solvent_form;

/** A pair's variables: those of formula/program.h, and 1 unless it is excluded. An atom's: its true
 *  position, and its sums. */
enum { TES_PAIR_INCLUDED = 3, TES_SOLVENT_PAIR_VARIABLES, TES_FIRST_SUM = 3 };

/** What the stages give, after a gate. A pair: these, so many sums for its first atom and as many
 *  for its second, and the derivatives by parameters. An atom: its values, or those of the second
 *  list and the derivatives. */
enum { TES_SWEPT_ENERGY = 1, TES_SWEPT_FORCE /**< Over r. */, TES_SWEPT_SUMS };
enum { TES_SWEPT_SLOPE = TES_SWEPT_FORCE + 3, TES_SWEPT_DERIVATIVES };
enum { TES_SOLVENT_OUTPUTS = TES_SWEPT_SUMS + 2 * TES_MOST_SOLVENT_VALUES + TES_MOST_DERIVATIVES };

typedef struct {
    tes_sweep sweep;
    tes_solvent_form form;
    tes_solvent_stage stage;
    int layer, first_account; /**< That of the first derivative. */
    const tes_probe *probe;   /**< The owned atoms about in the order of their slots... */
    const int32_t *atom;      /**< ...and their numbers. */
    bool carries;             /**< Whether its pairs' stage adds the layer's own forces too... */
    tes_constant reaction;    /**< ...with this smooth force of the reaction field. */
    void *traits;             /**< By slot, like the next. */
    double *sum;
} tes_solvent_args;

TES_INLINE bool tes_stage_has_pairs(int stage)
{
    return stage % 2 == 0;
}

/** How many sums a pair adds to for each atom. */
TES_INLINE int tes_stage_sums(int stage, int sums)
{
    if (stage == TES_SOLVENT_CHAIN) return 0;
    return stage == TES_SOLVENT_INTEGRALS ? 1 : sums;
}

TES_GENERIC void tes_born_pair_stage(const tes_solvent_form *form, int stage, bool counts,
                                     tes_real r2, const tes_real *own, const tes_real *other,
                                     tes_real *out)
{
    out[TES_SWEPT_ENERGY] = out[TES_SWEPT_FORCE] = 0;
    if (stage == TES_SOLVENT_ENERGIES) {
        const tes_real theirs = TES_REAL_OF(form->strength) * other[TES_BORN_CHARGE];
        const tes_real qq = own[TES_BORN_CHARGE] * (counts ? theirs : 0);
        out[TES_SWEPT_ENERGY] = tes_born_pair(qq, r2, own[TES_BORN_RADIUS] * other[TES_BORN_RADIUS],
                                              own[TES_BORN_OWN_RATE] * other[TES_BORN_OWN_RATE],
                                              &out[TES_SWEPT_FORCE], &out[TES_SWEPT_SUMS]) -
                                qq * TES_REAL_OF(form->shift);
        out[TES_SWEPT_SUMS + 1] = out[TES_SWEPT_SUMS];
        return;
    }
    /* A weight, since a choice would be compiled to branches that keep the pairs from overlapping.
     */
    const tes_real weight = counts;
    const tes_real square = counts ? r2 : 1;
    const tes_real inv_r = TES_RSQRT(square), r = square * inv_r;
    tes_real slope[2];
    const tes_real integral[2] = {tes_descreening(own[TES_BORN_CORE], own[TES_BORN_INV_CORE],
                                                  other[TES_BORN_SCREEN], r, inv_r, &slope[0]),
                                  tes_descreening(other[TES_BORN_CORE], other[TES_BORN_INV_CORE],
                                                  own[TES_BORN_SCREEN], r, inv_r, &slope[1])};
    out[TES_SWEPT_SUMS] = weight * integral[0];
    out[TES_SWEPT_SUMS + 1] = weight * integral[1];
    if (stage == TES_SOLVENT_CHAIN)
        out[TES_SWEPT_FORCE] =
            -weight * (own[TES_SLOPE_TRAIT] * slope[0] + other[TES_SLOPE_TRAIT] * slope[1]);
}

TES_GENERIC void tes_born_atom_stage(const tes_solvent_form *form, int stage,
                                     const tes_real *variable, const tes_real *own, tes_real *out)
{
    if (stage == TES_SOLVENT_VALUES) {
        tes_real *value = out + 1; /* The radius, the rate and the growth. */
        const tes_real inverse =
            tes_inverse_born_radius(own[TES_BORN_CORE], variable[TES_FIRST_SUM], &value[2]);
        value[0] = 1 / inverse;
        value[1] = (tes_real)TES_BORN_RATE * inverse;
        return;
    }
    tes_real slope;
    out[TES_SWEPT_ENERGY] = tes_born_self(
        TES_REAL_OF(form->strength) * own[TES_BORN_CHARGE] * own[TES_BORN_CHARGE],
        TES_REAL_OF(form->tension), own[TES_BORN_CORE], 1 / own[TES_BORN_RADIUS], &slope);
    out[TES_SWEPT_FORCE] = out[TES_SWEPT_FORCE + 1] = out[TES_SWEPT_FORCE + 2] = 0;
    out[TES_SWEPT_SLOPE] = (slope - variable[TES_FIRST_SUM] / 2) * own[TES_BORN_GROWTH];
}

/* The back ends put these around an atom's stage. `form` may be a constant copy of the one in
 * `args`. */

/** Clears the sums too. Returns the atom's traits. */
TES_GENERIC tes_real *tes_solvent_load_atom(const tes_view *view, const tes_solvent_args *args,
                                            const tes_solvent_form *form, int item,
                                            tes_real *variable)
{
    const int64_t slot = args->probe[item].slot;
    const tes_dvec x = tes_true_position(view, args->atom[item]);
    TES_UNROLL
    for (int k = 0; k < 3; k++) variable[k] = (tes_real)tes_component(x, k);
    TES_UNROLL
    for (int k = 0; k < form->sums; k++) {
        variable[TES_FIRST_SUM + k] = (tes_real)args->sum[slot * form->sums + k];
        args->sum[slot * form->sums + k] = 0;
    }
    return (tes_real *)args->traits + slot * form->width;
}

TES_GENERIC void tes_solvent_store_atom(const tes_view *view, const tes_solvent_args *args,
                                        const tes_solvent_form *form, int stage, int item,
                                        const tes_real *out, tes_real *traits)
{
    if (stage == TES_SOLVENT_VALUES) {
        TES_UNROLL
        for (int k = 0; k < form->values; k++)
            traits[TES_FIRST_PARAMETER + form->parameters + k] = out[1 + k];
        return;
    }
    traits[TES_SLOPE_TRAIT] = out[TES_SWEPT_SLOPE];
    if (args->sweep.yields & TES_ENERGIES) {
        tes_book(view, tes_account_of(args->sweep.force, false), item, out[TES_SWEPT_ENERGY]);
        TES_UNROLL
        for (int k = 0; k < form->derivatives; k++)
            tes_book(view, args->first_account + k, item, out[TES_SWEPT_DERIVATIVES + k]);
    }
    const tes_vec force =
        tes_vector(out[TES_SWEPT_FORCE], out[TES_SWEPT_FORCE + 1], out[TES_SWEPT_FORCE + 2]);
    if (force.x == 0 && force.y == 0 && force.z == 0) return;
    tes_push_slot(view, args->probe[item].slot, force);
    if (!(args->sweep.yields & TES_VIRIALS)) return;
    double virial[TES_TENSOR] = {0, 0, 0, 0, 0, 0};
    tes_add_outer(virial, tes_widen(force), tes_true_position(view, args->atom[item]));
    tes_book_tensor(view, TES_VIRIAL, item, virial);
}

#endif
