/* Constraints in networks, met by Chebyshev iteration on a field of vectors by slot: true
 * positions, or velocities. Impulses act along the links as they were when last aimed. */
#ifndef TES_PASS_NETWORK_H
#define TES_PASS_NETWORK_H

#include "model/advance.h"
#include "pass/terms.h"

typedef struct {
    tes_dvec aim;
    double step; /**< Its impulse in the last iteration. */
} tes_link_state;

typedef struct {
    const tes_term *term;
    tes_link_state *link;
    /** The field now, and as it was an iteration ago, which is brought two iterations on. */
    tes_dvec *now, *other;
    bool of_positions;
    bool linear;   /**< Restores only the lengths along the aims, which is always possible. */
    double kick;   /**< Velocities are those after the force has acted for this long. */
    double inv_dt; /**< What a correction to a position adds to the velocity. */
    double inertia, gain;
} tes_link_args;

typedef tes_link_args tes_link_load_args, tes_link_aim_args, tes_link_relax_args,
    tes_link_check_args, tes_link_store_args;

/** The atom's entry in the field before any correction. False if it is in no network. */
TES_GENERIC bool tes_link_field(const tes_view *view, const tes_link_args *args, int atom,
                                tes_dvec *value)
{
    const tes_shape *shape = &view->topology.shape[tes_pattern_of(view, atom)->shape];
    if (!shape->is_linked) return false;
    *value = args->of_positions ? tes_true_position(view, atom) : view->velocity[atom];
    if (!args->of_positions && args->kick != 0)
        *value = tes_add_scaled(*value, args->kick * shape->inv_mass[0],
                                tes_widen(TES_AS_REAL(tes_force_on)(view, atom)));
    return true;
}

TES_INLINE tes_dvec tes_across_link(const tes_link_args *args, int link)
{
    return tes_subtract(args->now[args->term[link].slot[1]], args->now[args->term[link].slot[0]]);
}

/** For each owned atom. */
TES_PASS(link_load)
{
    tes_dvec value;
    if (!TES_AS_REAL(tes_link_field)(view, args, item, &value)) return;
    const tes_grain grain = tes_field_grain();
    if (view->grain.size != 0)
        value = tes_vector(tes_to_grain(grain, value.x), tes_to_grain(grain, value.y),
                           tes_to_grain(grain, value.z));
    args->now[view->slot[item]] = args->other[view->slot[item]] = value;
}

/** For each link, on positions. */
TES_PASS(link_aim)
{
    args->link[item].aim = tes_across_link(args, item);
}

/** For each link. The first iteration has no inertia. */
TES_PASS(link_relax)
{
    const tes_term *term = &args->term[item];
    const double *p = view->topology.term_type[term->type].parameter;
    const tes_dvec aim = args->link[item].aim, d = tes_across_link(args, item);
    double lacking = args->of_positions ? (p[0] * p[0] - tes_dot(d, d)) / 2 : -tes_dot(aim, d);
    if (args->linear) lacking = p[0] * tes_length(aim) - tes_dot(aim, d);
    const double before = args->inertia != 0 ? args->link[item].step : 0;
    const double step =
        args->inertia * before + args->gain * lacking / ((p[1] + p[2]) * tes_dot(aim, aim));
    args->link[item].step = step;
    tes_accumulate_vector(view, tes_field_grain(), &args->other[term->slot[0]],
                          tes_scale(-(before + step) * p[1], aim));
    tes_accumulate_vector(view, tes_field_grain(), &args->other[term->slot[1]],
                          tes_scale((before + step) * p[2], aim));
}

/** For each link, on positions: tallies the largest relative error. */
TES_PASS(link_check)
{
    const double length = view->topology.term_type[args->term[item].type].parameter[0];
    const double error = fabs(tes_length(tes_across_link(args, item)) / length - 1);
    tally[0] = isnan(error) ? (double)INFINITY : fmax(tally[0], error);
}

/** For each owned atom: applies the correction. */
TES_PASS(link_store)
{
    tes_dvec before;
    if (!TES_AS_REAL(tes_link_field)(view, args, item, &before)) return;
    const tes_dvec correction = tes_subtract(args->now[view->slot[item]], before);
    view->velocity[item] =
        tes_add_scaled(view->velocity[item], args->of_positions ? args->inv_dt : 1.0, correction);
    if (args->of_positions)
        TES_AS_REAL(tes_move_atom)(view, item, tes_add(view->position[item], correction));
}

#endif
