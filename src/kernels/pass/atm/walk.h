/* Finding a displaced atom's pairs in one state, through the cells of kernels/atm.h.
 *
 * A rank takes the pairs with the atoms that it owns, and its share of those between two displaced
 * atoms. A displaced atom is also among the owned ones, but has no interactions there. */
#ifndef TES_KERNELS_PASS_ATM_WALK_H
#define TES_KERNELS_PASS_ATM_WALK_H

#include "kernels/atm.h"
#include "kernels/pair_tally.h"
#include "kernels/pass/pass.h"

/** One item's way through its share of the listed neighbours, or else of the cells. */
typedef struct {
    int item, state, place;
    tes_dvec position;
    const int32_t *listed;
    int first[3], span[3];
    /** The neighbours, or the cells within reach, twice if it takes displaced atoms too. */
    int stops;
    int next_stop, entry;
    double energy;
    tes_atm_force force;

    /* The present pair. Its partner has a number or a place, and -1 for the other. */
    int other_atom, other_place;
    tes_dvec d;
    double r2;
} tes_atm_walk;

TES_INLINE void tes_find_atm_cells(const tes_view *view, const tes_atm_round *round,
                                   tes_atm_walk *walk)
{
    const tes_atm_tables *tables = &round->tables;
    walk->stops = walk->place % tables->ranks == tables->rank ? 2 : 1;
    TES_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        const double cells = tables->cells[axis],
                     at = tes_atm_cell_coordinate(view, tables, axis, walk->position),
                     reach = fmin(round->cutoff * tes_length(view->box->dual[axis]) + 1e-9, 1.0);
        walk->first[axis] = (int)floor(at - reach * cells);
        walk->span[axis] =
            tes_min((int)floor(at + reach * cells) - walk->first[axis] + 1, tables->cells[axis]);
        walk->stops *= walk->span[axis];
    }
}

/** The items go by state, then displaced atom, then lane. */
TES_INLINE tes_atm_walk tes_start_atm_walk(const tes_view *view, const tes_atm_round *round,
                                           int item, bool are_listed)
{
    const tes_atm_tables *tables = &round->tables;
    const int own = item / round->lanes;
    tes_atm_walk walk;
    walk.item = item;
    walk.state = own / tables->displaced;
    walk.place = own % tables->displaced;
    walk.position = tables->position[walk.state * tables->places + walk.place];
    walk.stops = are_listed && round->neighbours ? round->neighbours[own] : round->room + 1;
    walk.listed =
        walk.stops <= round->room ? round->neighbour + own * round->room : (const int32_t *)0;
    TES_UNROLL
    for (int axis = 0; axis < 3; axis++) walk.first[axis] = walk.span[axis] = 1;
    if (!walk.listed) tes_find_atm_cells(view, round, &walk);
    if (tes_skips_state(round, walk.state)) walk.stops = 0;
    walk.next_stop = item % round->lanes;
    walk.entry = 0;
    walk.energy = 0;
    walk.force = tes_no_atm_force();
    return walk;
}

TES_INLINE int tes_first_atm_entry(const tes_atm_tables *tables, const tes_atm_walk *walk, int list)
{
    int cell = 0, stride = 1;
    TES_UNROLL
    for (int axis = 2; axis >= 0; axis--) {
        cell +=
            stride * tes_modulo(walk->first[axis] + list % walk->span[axis], tables->cells[axis]);
        stride *= tables->cells[axis];
        list /= walk->span[axis];
    }
    return tables->first_entry[(list ? walk->state : (int)TES_ATM_COMMON) * stride + cell];
}

TES_INLINE bool tes_atm_excludes(const tes_atm_round *round, int place, int64_t id)
{
    const tes_atm_tables *tables = &round->tables;
    const tes_displaced_atom *own = &tables->atom[round->nb_set * tables->places + place];
    const int32_t *excluded = tables->exclusion + own->first_exclusion;
    const int count = own->exclusions;
    if (count == 0 || id < excluded[0] || id > excluded[count - 1]) return false;
    return excluded[tes_last_at_most(excluded, count, id)] == id;
}

/** Takes an entry as the present pair's partner. False if it is too far, or takes
 *  the pair itself. */
TES_INLINE bool tes_meet_atm_entry(const tes_view *view, const tes_atm_round *round, int entry,
                                   tes_atm_walk *walk)
{
    const tes_atm_tables *tables = &round->tables;
    const int atom = entry - TES_ATM_STATES * tables->displaced;
    walk->other_atom = atom < 0 ? -1 : atom;
    walk->other_place = atom < 0 ? entry - walk->state * tables->displaced : -1;
    if (walk->other_place >= walk->place) return false;
    const tes_dvec other = atom < 0
                               ? tables->position[walk->state * tables->places + walk->other_place]
                           : round->is_periodic ? view->position[atom]
                                                : tes_true_position(view, atom);
    int edges[3];
    walk->d = tes_subtract(walk->position, other);
    if (round->is_periodic) walk->d = tes_box_nearest(view->box, walk->d, edges);
    walk->r2 = tes_pair_distance_squared(walk->d);
    return walk->r2 < round->cutoff * round->cutoff;
}

/** Steps to the next atom within the cutoff, and returns its entry. -1 after the last. */
TES_INLINE int tes_next_atm_neighbour(const tes_view *view, const tes_atm_round *round,
                                      tes_atm_walk *walk)
{
    for (;;) {
        for (; !walk->entry; walk->next_stop += round->lanes) {
            if (walk->next_stop >= walk->stops) return -1;
            walk->entry = walk->listed ? walk->listed[walk->next_stop] + 1
                                       : tes_first_atm_entry(&round->tables, walk, walk->next_stop);
        }
        const int entry = walk->entry - 1;
        walk->entry = walk->listed ? 0 : round->tables.next_entry[entry];
        if (tes_meet_atm_entry(view, round, entry, walk)) return entry;
    }
}

/** Steps to the next pair within the cutoff that is not excluded. False after the last. */
TES_INLINE bool tes_next_atm_pair(const tes_view *view, const tes_atm_round *round,
                                  tes_atm_walk *walk)
{
    while (tes_next_atm_neighbour(view, round, walk) >= 0) {
        const int64_t id = walk->other_atom < 0 ? round->tables.id[walk->other_place]
                                                : view->atom[walk->other_atom].id;
        if (!tes_atm_excludes(round, walk->place, id)) return true;
    }
    return false;
}

typedef tes_atm_round tes_list_atm_neighbour_args;

/** For each item of tes_start_atm_walk(): lists its neighbours. The rounds then have one pair for
 *  each thread, which on a GPU takes far less time than their long code would in this loop. */
TES_PASS(list_atm_neighbour)
{
    const int own = item / args->lanes;
    tes_atm_walk walk = tes_start_atm_walk(view, args, item, false);
    for (int entry; (entry = tes_next_atm_neighbour(view, args, &walk)) >= 0;) {
        const int number = tes_atomic_count_crowded(&args->neighbours[own]);
        if (number >= args->room) return;
        args->neighbour[own * args->room + number] = entry;
    }
}

/** What a pair adds. The last two are forces over r. */
typedef struct {
    double energy, f_over_r, impulse;
} tes_atm_pair;

TES_GENERIC void tes_add_atm_pair_virial(const tes_view *view, const tes_atm_round *round,
                                         const tes_atm_walk *walk, double f_over_r, double impulse)
{
    const tes_atm_tables *tables = &round->tables;
    double tensor[TES_TENSOR] = {0, 0, 0, 0, 0, 0};
    tes_add_outer(tensor, tes_scale(f_over_r, walk->d), walk->d);
    tes_add_tensor_to_sums(view, TES_VIRIAL, walk->item, tensor);
    if (impulse == 0) return;
    const tes_dvec *arm = tables->lever_arm + walk->state * tables->places;
    const tes_dvec other_arm = walk->other_atom < 0
                                   ? arm[walk->other_place]
                                   : tes_widen(TES_AS_REAL(tes_lever_arm_at)(
                                         round->owned_arm, view->slot[walk->other_atom]));
    double of_impulse[TES_TENSOR] = {0, 0, 0, 0, 0, 0};
    tes_add_outer(of_impulse, tes_scale(impulse, walk->d),
                  tes_subtract(walk->d, tes_subtract(arm[walk->place], other_arm)));
    tes_add_tensor_to_sums(view, TES_IMPULSE, walk->item, of_impulse);
}

/** The order of a cell's atoms is left to chance, so exact sums take each pair's energy by itself.
 */
TES_GENERIC void tes_add_atm_pair(const tes_view *view, const tes_atm_round *round,
                                  tes_atm_walk *walk, tes_atm_pair pair)
{
    const tes_atm_tables *tables = &round->tables;
    if (!round->pushes) {
        if (TES_RARELY(view->quantum.size != 0))
            tes_add_atm_energy(view, tables, walk->state, walk->item, pair.energy);
        else
            walk->energy += pair.energy;
        return;
    }
    const double weight = tables->result->weight[walk->state];
    const tes_dvec force = tes_scale(weight * pair.f_over_r, walk->d);
    tes_collect_atm_force(view, &walk->force, force);
    if (walk->other_atom < 0)
        tes_push_atm_place(view, tables, walk->state, walk->other_place, tes_negate(force));
    else
        tes_push_slot(view, view->slot[walk->other_atom],
                      TES_AS_REAL(tes_narrow)(tes_negate(force)));
    if (!round->with_virial) return;
    TES_AS_REAL(tes_add_atm_pair_virial)(view, round, walk, weight * pair.f_over_r,
                                         weight * pair.impulse);
}

TES_INLINE void tes_finish_atm_walk(const tes_view *view, const tes_atm_round *round,
                                    const tes_atm_walk *walk)
{
    TES_CONVERGE_WARP();
    if (round->pushes)
        tes_merge_atm_force(&round->tables, walk->state, walk->place, walk->force);
    else
        tes_add_atm_energy(view, &round->tables, walk->state, walk->item, walk->energy);
}

#endif
