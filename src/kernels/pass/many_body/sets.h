/* The sets of a many-body force's centre (see kernels/many_body.h). Like kernels/pass/formulae.h, a
 * back end includes this with its own evaluator.
 *
 * On a GPU the form is a template argument. The loops over places then unroll, and arrays stay in
 * registers as long as no index depends on the data. */
#ifndef TES_KERNELS_PASS_MANY_BODY_SETS_H
#define TES_KERNELS_PASS_MANY_BODY_SETS_H

#include "kernels/evaluation.h"
#include "kernels/pair_tally.h"
#include "kernels/pass/formula_args.h"

// NOLINTBEGIN(bugprone-macro-parentheses): `a` is declared.
#define TES_FOR_PLACES(a, first, end)         \
    TES_UNROLL                                \
    for (int a = 0; a < TES_MOST_IN_SET; a++) \
        if (a >= (first) && a < (end))
// NOLINTEND(bugprone-macro-parentheses)

/** One of the threads that share a centre. */
typedef struct {
    const tes_view *view;
    const tes_formula_args *args;
    const tes_many_body_part *part;
    unsigned outputs;
    int first_body, centre, number;
    double energy, tensors[2 * TES_TENSOR]; /**< Its sums: these are the virial and the impulse. */
} tes_any_lane;

/* A TES_OF_LANE function takes a lane, whose type gives it the precision and the form.
 *
 * Each back end defines the evaluator. Place k's parameters are the inputs of the source TES_OWN +
 * k, and start at `row[k]`; a donor's and an acceptor's are the first two. */
#ifdef __cplusplus
template <typename real, typename kind> struct tes_lane_of : tes_any_lane {
};
#define tes_lane tes_lane_of<tes_real, tes_kind>
#define TES_OF_LANE template <typename tes_real, typename tes_kind> TES_INLINE
#define TES_FIX_FORM(name, lane) constexpr tes_many_body_form name = tes_kind::form()
#define TES_EVALUATE_SET(lane, row, e) tes_kind::evaluate((lane)->args, row, e)
#else
typedef tes_any_lane tes_lane;
#define TES_OF_LANE TES_INLINE
#define TES_FIX_FORM(name, lane) const tes_many_body_form name = (lane)->part->of.form
#define TES_EVALUATE_SET tes_evaluate_set
TES_INLINE void tes_evaluate_set(const tes_lane *lane, const int32_t *row, tes_evaluation *e);
#endif

/** A set, by the formula's places. */
typedef struct {
    tes_dvec x[TES_MOST_IN_SET];
    int32_t row[TES_MOST_IN_SET];
    int32_t atom[TES_MOST_IN_SET]; /**< A slot, or an index in the table. */
} tes_placed_set;

/** Evaluates a set, with the places that have a bit in `moved` shifted. */
TES_OF_LANE void tes_evaluate_shifted(const tes_lane *lane, const tes_placed_set *set,
                                      unsigned moved, tes_dvec shift, tes_evaluation *e)
{
    TES_FIX_FORM(form, lane);
    TES_UNROLL
    for (int axis = 0; axis < 3; axis++)
        tes_set_variables(e, 3 * axis, lane->args->box->edge[axis]);
    TES_FOR_PLACES (a, 0, form.places)
        tes_set_variables(e, TES_FIRST_COORDINATE + 3 * a,
                          moved >> a & 1 ? tes_add(set->x[a], shift) : set->x[a]);
    TES_EVALUATE_SET(lane, set->row, e);
}

/** OpenMM's minimum image, if the force is periodic. */
TES_GENERIC tes_vec tes_nearest_in(const tes_box *box, bool is_periodic, tes_vec d)
{
    if (!is_periodic) return d;
    TES_UNROLL
    for (int axis = 2; axis >= 0; axis--) {
        const tes_real edges =
            tes_component(d, axis) * (tes_real)tes_component(box->dual[axis], axis);
        d = tes_add_scaled(d, -floor(edges + (tes_real)0.5),
                           TES_AS_REAL(tes_narrow)(box->edge[axis]));
    }
    return d;
}

TES_OF_LANE tes_dvec tes_lever_arm_in(const tes_lane *lane, int atom)
{
    TES_FIX_FORM(form, lane);
    const tes_many_bodies *all = &lane->args->many_bodies;
    return form.uses_table ? all->table.position[all->table.size + atom]
                           : tes_widen(TES_AS_REAL(tes_lever_arm_at)(all->lever_arm, atom));
}

/** Adds the impulse of a cutoff between two places (see tes_add_pair_virial()). The energy's step
 *  is what the set has once the later place, or its whole acceptor, is moved out to the cutoff. */
TES_OF_LANE void tes_add_set_impulse(tes_lane *lane, const tes_placed_set *set, int from, int to)
{
    TES_FIX_FORM(form, lane);
    const tes_many_body_force *force = &lane->part->of;
    tes_dvec d = {0, 0, 0};
    int atom[2] = {0, 0};
    TES_FOR_PLACES (a, 0, form.places) {
        if (a == from || a == to) d = tes_add_scaled(d, a == to ? 1.0 : -1.0, set->x[a]);
        if (a == from) atom[0] = set->atom[a];
        if (a == to) atom[1] = set->atom[a];
    }
    d = tes_nearest_in(lane->view->box, form.is_periodic, d);
    const double r2 = tes_dot(d, d),
                 weight = tes_impulse_weight(force->cutoff * force->cutoff - r2, force->inv_shell);
    if (weight == 0) return;
    tes_evaluation e;
    const double stretch = sqrt((double)TES_AS_REAL(tes_safely_within)(force->cutoff) / r2) - 1;
    tes_evaluate_shifted(lane, set, (form.is_hbond ? 7U : 1U) << to, tes_scale(stretch, d), &e);
    const tes_dvec arms =
        tes_subtract(tes_lever_arm_in(lane, atom[1]), tes_lever_arm_in(lane, atom[0]));
    tes_add_outer(lane->tensors + TES_IMPULSE, tes_scale(weight * e.energy, d),
                  tes_subtract(d, arms));
}

/** Evaluates a set, stores its forces by place, and adds to the lane's sums. */
TES_OF_LANE void tes_take_set(tes_lane *lane, const tes_placed_set *set, tes_vec *force)
{
    TES_FIX_FORM(form, lane);
    tes_evaluation e;
    tes_evaluate_shifted(lane, set, 0, tes_vector(0.0, 0.0, 0.0), &e);
    TES_FOR_PLACES (a, 0, form.places) force[a] = TES_AS_REAL(tes_narrow)(tes_force_at(&e, a));
    if (lane->outputs & TES_ENERGIES) lane->energy += e.energy;
    if (!(lane->outputs & TES_VIRIALS)) return;
    TES_UNROLL
    for (int k = 0; k < TES_TENSOR; k++) lane->tensors[TES_VIRIAL + k] += e.virial[k];
    if (!form.has_impulse) return;
    const int starts = form.is_hbond || form.is_central ? 1 : form.places,
              end = form.is_hbond ? TES_BODY_ATOMS + 1 : form.places;
    TES_NO_UNROLL
    for (int from = 0; from < starts; from++) {
        TES_NO_UNROLL
        for (int to = form.is_hbond ? TES_BODY_ATOMS : from + 1; to < end; to++)
            tes_add_set_impulse(lane, set, from, to);
    }
}

/** Adds a force to a slot, or to an atom of the table. */
TES_OF_LANE void tes_push_body_atom(const tes_lane *lane, int atom, tes_vec force)
{
    TES_FIX_FORM(form, lane);
    const tes_view *view = lane->view;
    const tes_body_table *table = &lane->args->many_bodies.table;
    if (force.x == 0 && force.y == 0 && force.z == 0) return;
    if (!form.uses_table)
        tes_push_slot(view, atom, force);
    else if (table->force)
        tes_force_add(view->quantum, (tes_force_sum *)table->force + atom, force);
    else
        tes_push_slot(view, view->slot[table->holder[atom] - 1], force);
}

/** Gives a donor's or an acceptor's atoms their places from `first` on. */
TES_OF_LANE void tes_place_group(const tes_lane *lane, int body, int first, tes_dvec origin,
                                 tes_placed_set *set)
{
    TES_FIX_FORM(form, lane);
    const tes_many_bodies *all = &lane->args->many_bodies;
    const tes_table_body atoms = all->table_body[lane->first_body + body];
    set->row[first / TES_BODY_ATOMS] = all->body[lane->first_body + body].row;
    TES_UNROLL
    for (int a = 0; a < TES_BODY_ATOMS; a++) {
        set->atom[first + a] = atoms.at[a];
        if (a > 0 && form.used >> (first + a) & 1)
            set->x[first + a] =
                tes_nearest_in(lane->view->box, form.is_periodic,
                               tes_subtract(all->table.position[atoms.at[a]], origin));
    }
}

/** Evaluates a lane's share of a donor's acceptors. */
TES_OF_LANE void tes_take_acceptors(tes_lane *lane)
{
    TES_FIX_FORM(form, lane);
    enum { PLACES = 2 * TES_BODY_ATOMS };
    const tes_many_bodies *all = &lane->args->many_bodies;
    const int donor = lane->first_body + lane->centre, count = all->count[donor],
              lanes = 1 << lane->part->lane_bits;
    if (lane->number >= count) return;
    const uint32_t *list = tes_body_list(all, lane->part, lane->centre);
    const tes_real limit = TES_AS_REAL(tes_safely_within)(lane->part->of.cutoff);
    const tes_dvec origin = all->table.position[all->table_body[donor].at[0]];
    tes_placed_set set = {{{0, 0, 0}}, {0}, {0}};
    tes_place_group(lane, lane->centre, 0, origin, &set);
    tes_vec on_donor[TES_BODY_ATOMS] = {{0, 0, 0}}, force[TES_MOST_IN_SET] = {{0, 0, 0}};
    for (int k = lane->number; k < count; k += lanes) {
        const uint32_t entry = list[(int64_t)k * TES_INTERLEAVED];
        const tes_vec d = TES_AS_REAL(tes_vector_to_entry)(lane->view, all, lane->first_body, form,
                                                           lane->centre, entry);
        if (!(tes_dot(d, d) < limit)) continue;
        set.x[TES_BODY_ATOMS] = tes_widen(d);
        tes_place_group(lane, tes_body_of_entry(all, entry), TES_BODY_ATOMS, origin, &set);
        tes_take_set(lane, &set, force);
        TES_FOR_PLACES (a, 0, TES_BODY_ATOMS) on_donor[a] = tes_add(on_donor[a], force[a]);
        TES_FOR_PLACES (a, TES_BODY_ATOMS, PLACES)
            if (form.used >> a & 1) tes_push_body_atom(lane, set.atom[a], force[a]);
    }
    TES_FOR_PLACES (a, 0, TES_BODY_ATOMS)
        if (form.used >> a & 1) tes_push_body_atom(lane, set.atom[a], on_donor[a]);
}

/** The particles of a set: the centre, and then some of its near list in that list's order. */
typedef struct {
    int32_t index[TES_MOST_IN_SET]; /**< In the near list. */
    int32_t atom[TES_MOST_IN_SET];
    tes_body body[TES_MOST_IN_SET];
} tes_members;

/** Whether a set counts, as far as the lists have not settled that. Among ranks, only one sees all
 *  of its particles while it owns some (see kernels/pass/claim.h). */
TES_OF_LANE bool tes_members_interact(const tes_lane *lane, const tes_members *members,
                                      const tes_vec *x, tes_real limit)
{
    TES_FIX_FORM(form, lane);
    const tes_many_bodies *all = &lane->args->many_bodies;
    bool counts = form.uses_table;
    TES_FOR_PLACES (a, 0, form.places) counts |= members->atom[a] < all->owned_slots;
    TES_FOR_PLACES (a, 1, form.places) {
        TES_FOR_PLACES (b, 1, a) {
            const tes_vec d =
                tes_nearest_in(lane->view->box, form.is_periodic, tes_subtract(x[a], x[b]));
            counts &= form.is_central || tes_dot(d, d) < limit;
            if (form.has_exclusions)
                counts = counts && !tes_body_excludes(all, members->body[a], members->body[b]);
        }
    }
    return counts;
}

/** Finds each particle's place as OpenMM does: by rising id after the centre, and then permuted to
 *  suit the type filters. False if no order suits them. */
TES_OF_LANE bool tes_order_members(const tes_lane *lane, const tes_members *members, int *place)
{
    TES_FIX_FORM(form, lane);
    TES_FOR_PLACES (a, 0, form.places) place[a] = a > 0;
    TES_FOR_PLACES (a, 1, form.places) {
        TES_FOR_PLACES (b, 1, a) {
            const bool is_later = tes_body_key(members->body[a]) > tes_body_key(members->body[b]);
            place[a] += is_later;
            place[b] += !is_later;
        }
    }
    if (!form.has_filters) return true;
    int index = 0;
    TES_FOR_PLACES (rank, 0, form.places) {
        index *= lane->part->of.classes;
        TES_FOR_PLACES (a, 0, form.places)
            index += place[a] == rank ? members->body[a].type_class : 0;
    }
    const uint32_t order = lane->args->many_bodies.order[lane->part->of.first_order + index];
    TES_FOR_PLACES (a, form.is_central, form.places) place[a] = (int)(order >> 4 * place[a] & 15);
    return order != TES_NO_ORDER;
}

/** Evaluates a set of particles at `x` from the centre, and adds to their sums of forces. */
TES_OF_LANE void tes_take_members(tes_lane *lane, const tes_members *members, const tes_vec *x,
                                  tes_vec *sum)
{
    TES_FIX_FORM(form, lane);
    int place[TES_MOST_IN_SET] = {0};
    if (!tes_order_members(lane, members, place)) return;
    const int fixed = form.is_central || !form.has_filters; /* The centre may have to stay first. */
    tes_placed_set set = {{{0, 0, 0}}, {0}, {0}};
    tes_vec placed[TES_MOST_IN_SET] = {{0, 0, 0}}, force[TES_MOST_IN_SET] = {{0, 0, 0}};
    TES_FOR_PLACES (p, 0, form.places) {
        TES_FOR_PLACES (a, p < fixed ? 0 : fixed, p < fixed ? 1 : form.places) {
            if (a > fixed && place[a] != p) continue;
            placed[p] = x[a];
            set.row[p] = members->body[a].row;
            set.atom[p] = members->atom[a];
        }
        if (form.is_absolute)
            set.x[p] = lane->args->many_bodies.table.position[set.atom[p]];
        else
            set.x[p] = tes_widen(fixed ? placed[p]
                                       : tes_nearest_in(lane->view->box, form.is_periodic,
                                                        tes_subtract(placed[p], placed[0])));
    }
    tes_take_set(lane, &set, force);
    TES_FOR_PLACES (a, 0, form.places) {
        tes_vec own = force[a < fixed ? 0 : fixed];
        TES_FOR_PLACES (p, fixed + 1, a < fixed ? 0 : form.places)
            if (place[a] == p) own = force[p];
        sum[a] = tes_add(sum[a], own);
    }
}

/** The number of ways to choose `chosen` of `count`. */
TES_INLINE int64_t tes_choose(int count, int chosen)
{
    int64_t ways = count >= chosen;
    TES_FOR_PLACES (k, 0, chosen) ways = ways * (count - k) / (k + 1);
    return ways;
}

/** Sets the indices to the combination of a near list that has this number, in lexical order. */
TES_INLINE void tes_start_combination(int count, int places, int64_t number, tes_members *members)
{
    int next = 0;
    TES_FOR_PLACES (a, 1, places) {
        for (int64_t ways;
             a + 1 < places && number >= (ways = tes_choose(count - 1 - next, places - 1 - a));
             next++)
            number -= ways;
        members->index[a] = a + 1 < places ? next : next + (int)number;
        next++;
    }
}

/** Goes on to the next combination. Returns the first member that has changed. */
TES_INLINE int tes_next_combination(int count, int places, tes_members *members)
{
    int first = 1;
    TES_FOR_PLACES (a, 2, places)
        if (members->index[a] < count - places + a) first = a;
    TES_FOR_PLACES (a, 1, places)
        if (a >= first)
            members->index[a] =
                (a > first ? members->index[tes_max(a - 1, 0)] : members->index[a]) + 1;
    return first;
}

TES_OF_LANE void tes_load_member(const tes_lane *lane, int body, int a, tes_members *members)
{
    TES_FIX_FORM(form, lane);
    const tes_many_bodies *all = &lane->args->many_bodies;
    members->body[a] = all->body[lane->first_body + body];
    members->atom[a] = form.uses_table ? all->table_body[lane->first_body + body].at[0] : body;
}

/** Evaluates a lane's share of a centre's sets. They are consecutive, so that all members but the
 *  last stay for several sets, and take their forces at once. */
TES_OF_LANE void tes_take_particle_sets(tes_lane *lane)
{
    TES_FIX_FORM(form, lane);
    const tes_many_bodies *all = &lane->args->many_bodies;
    const int count = all->near_count[lane->first_body + lane->centre], places = form.places;
    const int64_t sets = tes_choose(count, places - 1),
                  first = sets * lane->number >> lane->part->lane_bits;
    int64_t left = (sets * (lane->number + 1) >> lane->part->lane_bits) - first;
    if (left == 0) return;
    const uint32_t *near = tes_near_list(all, lane->part, lane->centre);
    const tes_real limit = TES_AS_REAL(tes_safely_within)(lane->part->of.cutoff);
    const tes_vec zero = {0, 0, 0};
    tes_members members = {{0}, {0}, {{0, 0, 0, 0, 0, 0}}};
    tes_vec x[TES_MOST_IN_SET] = {{0, 0, 0}}, sum[TES_MOST_IN_SET] = {{0, 0, 0}};
    tes_load_member(lane, lane->centre, 0, &members);
    tes_start_combination(count, places, first, &members);
    for (int changed = 1; left > 0;) {
        TES_FOR_PLACES (a, 1, places) {
            if (a < changed && a + 1 < places) continue;
            const uint32_t entry = near[members.index[a]];
            tes_load_member(lane, tes_body_of_entry(all, entry), a, &members);
            x[a] = TES_AS_REAL(tes_vector_to_entry)(lane->view, all, lane->first_body, form,
                                                    lane->centre, entry);
            sum[a] = zero;
        }
        if (tes_members_interact(lane, &members, x, limit))
            tes_take_members(lane, &members, x, sum);
        changed = --left > 0 ? tes_next_combination(count, places, &members) : 1;
        TES_FOR_PLACES (a, 1, places)
            if (a >= changed || a + 1 == places) tes_push_body_atom(lane, members.atom[a], sum[a]);
    }
    tes_push_body_atom(lane, members.atom[0], sum[0]);
}

/** The force that a lane belongs to. */
TES_INLINE int tes_part_of_lane(const tes_many_bodies *all, int item)
{
    return tes_last_at_most(all->first_lane, all->parts, item);
}

/** For each lane of each centre, which starts as zeros: adds the forces of its sets, and their
 * outputs. */
TES_OF_LANE void tes_run_lane(tes_lane *lane, const tes_view *view, const tes_formula_args *args,
                              int index, unsigned outputs, int item)
{
    const tes_many_bodies *all = &args->many_bodies;
    const tes_many_body_part *part = &all->part[index];
    const int own = item - all->first_lane[index];
    lane->view = view;
    lane->args = args;
    lane->part = part;
    lane->outputs = outputs;
    lane->first_body = part->first_body;
    lane->centre = own >> part->lane_bits;
    lane->number = own & ((1 << part->lane_bits) - 1);
    TES_FIX_FORM(form, lane);
    if (tes_skips_many_body(view, all, &part->of)) return;
    if (form.is_hbond && lane->centre < part->centres) tes_take_acceptors(lane);
    if (!form.is_hbond && lane->centre < part->centres) tes_take_particle_sets(lane);
    if (outputs & TES_ENERGIES)
        tes_add_to_sum(view, tes_energy_index(part->of.force, false), item, lane->energy);
    if (!(outputs & TES_VIRIALS)) return;
    tes_add_tensor_to_sums(view, TES_VIRIAL, item, lane->tensors + TES_VIRIAL);
    tes_add_tensor_to_sums(view, TES_IMPULSE, item, lane->tensors + TES_IMPULSE);
}

#endif
