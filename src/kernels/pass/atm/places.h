/* An ATMForce's atoms: where they are in each state, and how their forces get back to them. */
#ifndef TES_KERNELS_PASS_ATM_PLACES_H
#define TES_KERNELS_PASS_ATM_PLACES_H

#include "kernels/atm.h"
#include "kernels/pair_tally.h"
#include "kernels/pass/pass.h"

typedef tes_atm_tables tes_find_atm_atom_args;

/** For each owned atom: enters it in `holder`, which starts as zeros, if it has a place. */
TES_PASS(find_atm_atom)
{
    const int64_t id = view->atom[item].id;
    const int others = args->places - args->displaced;
    int place = tes_displaced_place(args, id);
    if (place < 0 && others > 0)
        place = args->displaced + tes_last_at_most(args->id + args->displaced, others, id);
    if (place >= 0 && args->id[place] == id) args->holder[place] = item + 1;
}

typedef struct {
    tes_atm_tables tables;
    /** The positions by place and then the lever arms, summed over the ranks. NULL on a lone one.
     */
    tes_dvec *packed;
    const void *owned_arm; /**< The lever arms by slot, or NULL. */
    const double *params;
    int nb_sets;
} tes_place_atm_atom_args, tes_pack_atm_atom_args;

/** An atom's true position or its lever arm. Zero if another rank owns it. */
TES_GENERIC tes_dvec tes_owned_atm_vector(const tes_view *view, const tes_place_atm_atom_args *args,
                                          int place, bool is_arm)
{
    const int atom = args->tables.holder[place] - 1;
    if (atom < 0 || (is_arm && !args->owned_arm)) return tes_vector(0.0, 0.0, 0.0);
    return is_arm ? tes_widen(TES_AS_REAL(tes_lever_arm_at)(args->owned_arm, view->slot[atom]))
                  : tes_true_position(view, atom);
}

/** For each place, and again for any lever arms: packs this rank's part. */
TES_PASS(pack_atm_atom)
{
    const int places = args->tables.places;
    args->packed[item] =
        TES_AS_REAL(tes_owned_atm_vector)(view, args, item % places, item >= places);
}

TES_GENERIC tes_dvec tes_atm_vector(const tes_view *view, const tes_place_atm_atom_args *args,
                                    int place, bool is_arm)
{
    return args->packed ? args->packed[is_arm * args->tables.places + place]
                        : TES_AS_REAL(tes_owned_atm_vector)(view, args, place, is_arm);
}

/** Displacements act on lever arms as they do on positions. */
TES_GENERIC tes_dvec tes_displaced_vector(const tes_view *view, const tes_place_atm_atom_args *args,
                                          int state, int place, bool is_arm)
{
    const tes_atm_tables *tables = &args->tables;
    const tes_dvec own = TES_AS_REAL(tes_atm_vector)(view, args, place, is_arm);
    if (state == TES_ATM_COMMON || place >= tables->displaced) return own;
    const tes_displacement by = tables->displacement[state * tables->displaced + place];
    if (by.to < 0) return tes_add(own, by.fixed);
    return tes_add(own, tes_subtract(TES_AS_REAL(tes_atm_vector)(view, args, by.to, is_arm),
                                     TES_AS_REAL(tes_atm_vector)(view, args, by.from, is_arm)));
}

TES_INLINE void tes_enter_in_atm_cell(const tes_view *view, const tes_atm_tables *tables, int row,
                                      tes_dvec position, int entry)
{
    int cell = row;
    TES_UNROLL
    for (int axis = 0; axis < 3; axis++)
        cell =
            cell * tables->cells[axis] + (int)tes_atm_cell_coordinate(view, tables, axis, position);
    tables->next_entry[entry] = tes_atomic_swap(&tables->first_entry[cell], entry + 1);
}

/** For each of TES_ATM_ROWS and each place: finds its position, and enters it in its cell. */
TES_PASS(place_atm_atom)
{
    const tes_atm_tables *tables = &args->tables;
    const int state = item / tables->places, place = item % tables->places;
    const tes_dvec position = tables->position[item] =
        TES_AS_REAL(tes_displaced_vector)(view, args, state, place, false);
    if (state == TES_ATM_COMMON) {
        for (int set = 0; set < args->nb_sets; set++) {
            const int index = set * tables->places + place;
            const tes_input_nonbonded now =
                tes_atm_values_now(tables, &tables->atom[index].values, args->params);
            tables->nb_params[index] = tes_nb_params_of(&now);
        }
        return;
    }
    if (place >= tables->displaced) return;
    tes_enter_in_atm_cell(view, tables, state, position, state * tables->displaced + place);
    if (args->owned_arm)
        tables->lever_arm[item] = TES_AS_REAL(tes_displaced_vector)(view, args, state, place, true);
}

typedef tes_atm_tables tes_enter_atm_partner_args;

/** For each owned atom: enters it in its cell. */
TES_PASS(enter_atm_partner)
{
    tes_enter_in_atm_cell(view, args, TES_ATM_COMMON, view->position[item],
                          TES_ATM_STATES * args->displaced + item);
}

TES_GENERIC void tes_push_atm_holder(const tes_view *view, const tes_atm_tables *tables, int place,
                                     double sign, tes_atm_force force)
{
    const int atom = tables->holder[place] - 1;
    const tes_vec value = TES_AS_REAL(tes_narrow)(tes_scale(sign, force.value));
    const tes_force_sum part = {value.x, value.y, value.z, (tes_real)force.abs_sum};
    if (atom >= 0) tes_force_merge((tes_force_sum *)view->force + view->slot[atom], part);
}

typedef tes_atm_round tes_return_atm_force_args;

/** For each state and place: gives its force to this rank's atoms. A strain leaves a fixed
 *  displacement as it is, so that is taken out of the virial. */
TES_PASS(return_atm_force)
{
    const tes_atm_tables *tables = &args->tables;
    const int state = item / tables->places, place = item % tables->places;
    const tes_atm_force force = tables->force[item];
    TES_AS_REAL(tes_push_atm_holder)(view, tables, place, 1, force);
    if (place >= tables->displaced) return;
    const tes_displacement by = tables->displacement[state * tables->displaced + place];
    if (by.to >= 0) {
        TES_AS_REAL(tes_push_atm_holder)(view, tables, by.to, 1, force);
        TES_AS_REAL(tes_push_atm_holder)(view, tables, by.from, -1, force);
    } else if (args->with_virial && tables->rank == 0) {
        double virial[TES_TENSOR] = {0, 0, 0, 0, 0, 0};
        tes_add_outer(virial, tes_negate(force.value), by.fixed);
        tes_add_tensor_to_sums(view, TES_VIRIAL, item, virial);
    }
}

typedef struct {
    tes_atm_tables tables;
    int state;
    tes_item_count owned;
    void *point;        /**< By slot. */
    tes_dvec *position; /**< By owned atom. */
} tes_displace_point_args;

/** For each atom and ghost: stores where it is in a state, for a force that needs them all. */
TES_PASS(displace_point)
{
    const tes_atm_tables *tables = &args->tables;
    const int place = tes_displaced_place(tables, view->atom[item].id), slot = view->slot[item];
    const tes_dvec by =
        place < 0 ? tes_vector(0.0, 0.0, 0.0)
                  : tes_subtract(tables->position[args->state * tables->places + place],
                                 tables->position[TES_ATM_COMMON * tables->places + place]);
    ((tes_point *)args->point)[slot] =
        tes_point_shift(((const tes_point *)view->point)[slot], tes_point_make(by, (tes_real)0));
    if (item < tes_items_in(args->owned)) args->position[item] = tes_add(view->position[item], by);
}

typedef struct {
    tes_atm_tables tables;
    void *force[TES_ATM_ROWS]; /**< By slot. The states' may be NULL. */
} tes_weigh_atm_force_args;

/** For each atom and ghost: adds the forces that were evaluated apart, times their weights, and
 *  clears them. Tallies their largest absolute sum. */
TES_PASS(weigh_atm_force)
{
    const tes_atm_tables *tables = &args->tables;
    const double *weight = tables->result->weight;
    const int slot = view->slot[item];
    for (int row = 0; row < TES_ATM_ROWS; row++) {
        if (!args->force[row]) continue;
        tes_force_sum *own = (tes_force_sum *)args->force[row] + slot;
        const double factor = row == TES_ATM_COMMON ? weight[0] + weight[1] : weight[row];
        const tes_dvec force = tes_scale(factor, tes_widen(tes_force_value(*own)));
        if (isfinite(own->abs_sum)) tally[0] = fmax(tally[0], (double)own->abs_sum);
        tes_force_clear(own);
        if (factor == 0) continue;
        const int place =
            row == TES_ATM_COMMON ? -1 : tes_displaced_place(tables, view->atom[item].id);
        if (place < 0)
            tes_push_slot(view, slot, TES_AS_REAL(tes_narrow)(force));
        else
            tes_push_atm_place(view, tables, row, place, force);
    }
}

#endif
