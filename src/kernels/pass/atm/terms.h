/* What the standard and the custom terms of an ATMForce's states share. */
#ifndef TES_KERNELS_PASS_ATM_TERMS_H
#define TES_KERNELS_PASS_ATM_TERMS_H

#include "kernels/atm.h"

/** The term of an item, which go by state and then term. NULL if there is nothing to do here. */
TES_INLINE const tes_atm_term *tes_atm_term_of(const tes_atm_round *round, int item)
{
    const int number = item % round->terms;
    const bool is_own = number % round->tables.ranks == round->tables.rank;
    return is_own && !tes_skips_state(round, item / round->terms) ? &round->term[number]
                                                                  : (const tes_atm_term *)0;
}

TES_INLINE tes_dvec tes_atm_centre_position(const tes_atm_tables *tables, int state, int number)
{
    const tes_atm_centre centre = tables->centre[number];
    tes_dvec position = {0, 0, 0};
    for (int k = 0; k < centre.members; k++) {
        const tes_atm_member member = tables->member[centre.first_member + k];
        position = tes_add_scaled(position, member.weight,
                                  tables->position[state * tables->places + member.place]);
    }
    return position;
}

/** Adds a force on a centre, times the state's weight. */
TES_INLINE void tes_push_atm_centre(const tes_view *view, const tes_atm_tables *tables, int state,
                                    int number, tes_dvec force)
{
    const tes_atm_centre centre = tables->centre[number];
    for (int k = 0; k < centre.members; k++) {
        const tes_atm_member member = tables->member[centre.first_member + k];
        tes_push_atm_place(view, tables, state, member.place,
                           tes_scale(tables->result->weight[state] * member.weight, force));
    }
}

/** Adds a term's energy, or else any virial times the state's weight. */
TES_INLINE void tes_add_atm_term(const tes_view *view, const tes_atm_round *round, int item,
                                 double energy, const double *virial)
{
    const int state = item / round->terms;
    if (!round->pushes) tes_add_atm_energy(view, &round->tables, state, item, energy);
    if (!round->pushes || !round->with_virial) return;
    TES_UNROLL
    for (int k = 0; k < TES_TENSOR; k++)
        tes_add_to_sum(view, TES_VIRIAL + k, item, round->tables.result->weight[state] * virial[k]);
}

#endif
