/* The custom pairs of an ATMForce's states. A back end includes this with its own evaluator, as it
 * does kernels/pass/formulae.h. */
#ifndef TES_KERNELS_PASS_ATM_CUSTOM_PAIRS_H
#define TES_KERNELS_PASS_ATM_CUSTOM_PAIRS_H

#include "kernels/pass/atm/walk.h"
#include "kernels/pass/formula_args.h"

/** The evaluator. It hands the outputs of each of the round's formulae to tes_take_atm_pair(). */
TES_INLINE void tes_evaluate_atm_pair(const tes_formula_args *args, const int custom_types[2],
                                      double r2, double inv_r, tes_atm_pair *pair);

/** No list bounds the distance here, so even a force with its set's cutoff tests it. */
TES_INLINE bool tes_atm_pair_is_within(const tes_pair_descriptor *descriptor, double r2)
{
    return descriptor->cutoff == 0 || r2 < descriptor->cutoff * descriptor->cutoff;
}

TES_INLINE void tes_take_atm_pair(const tes_pair_descriptor *descriptor, double r2, double inv_r,
                                  double *out, tes_atm_pair *pair)
{
    tes_finish_pair(descriptor, r2, inv_r, 0, out);
    pair->energy += out[TES_PAIR_ENERGY];
    pair->f_over_r += out[TES_PAIR_FORCE];
    pair->impulse += out[TES_PAIR_IMPULSE];
}

typedef tes_formula_args tes_custom_atm_pairs_args;

/** For each item of tes_start_atm_walk(): adds the pairs of a nonbonded set's custom forces. */
TES_PASS(custom_atm_pairs)
{
    const tes_atm_round *round = &args->atm;
    const tes_displaced_atom *of_place = round->tables.atom + round->nb_set * round->tables.places;
    tes_atm_walk walk = tes_start_atm_walk(view, round, item, true);
    while (tes_next_atm_pair(view, round, &walk)) {
        const int custom_types[2] = {
            of_place[walk.place].custom_type,
            walk.other_atom < 0 ? of_place[walk.other_place].custom_type
                                : tes_pattern_of(view, walk.other_atom)->nb_index.custom_type};
        tes_atm_pair pair = {0, 0, 0};
        tes_evaluate_atm_pair(args, custom_types, walk.r2, TES_RSQRT(walk.r2), &pair);
        TES_AS_REAL(tes_add_atm_pair)(view, round, &walk, pair);
    }
    tes_finish_atm_walk(view, round, &walk);
}

#endif
