/* Coupled constraints, met by Chebyshev iteration on a field of vectors by slot: true positions, or
 * velocities. Impulses act along the directions that the `coupled_directions` pass last stored. */
#ifndef TES_KERNELS_PASS_COUPLED_CONSTRAINTS_H
#define TES_KERNELS_PASS_COUPLED_CONSTRAINTS_H

#include "kernels/advance.h"
#include "kernels/pass/rehearsal.h"
#include "kernels/pass/terms.h"

typedef struct {
    tes_dvec direction;
    double step; /**< The constraint's impulse in the last iteration. */
} tes_constraint_state;

typedef struct {
    const tes_term *term;
    tes_constraint_state *constraint;
    /** The field now, and as it was an iteration ago, which is brought two iterations on. */
    tes_dvec *now, *other;
    bool of_positions;
    bool linear;   /**< Restores only the lengths along the directions, which is always possible. */
    double kick;   /**< Velocities are those after the force has acted for this long. */
    double inv_dt; /**< What a correction to a position adds to the velocity. */
    double inertia, gain;
    tes_symmetry symmetry; /**< Zeroed, but for a rehearsal. */
} tes_coupled_args;

typedef tes_coupled_args tes_coupled_load_args, tes_coupled_directions_args, tes_coupled_relax_args,
    tes_coupled_check_args, tes_coupled_store_args;

/** Stores an atom's entry in the field before any correction. False if the atom has no coupled
 *  constraint. */
TES_GENERIC bool tes_coupled_field(const tes_view *view, const tes_coupled_args *args, int atom,
                                   tes_dvec *value)
{
    const tes_group_type *group_type =
        &view->topology.group_type[tes_pattern_of(view, atom)->group_type];
    if (!group_type->is_coupled) return false;
    *value = args->of_positions ? tes_true_position(view, atom) : view->velocity[atom];
    /* A rehearsed rank's ghosts get their images' entries, so all copies must have the same. */
    if (args->of_positions && args->symmetry.atoms_per_copy > 0)
        *value =
            tes_subtract(*value, tes_copy_offset(view->box, &args->symmetry, view->atom[atom].id));
    if (!args->of_positions && args->kick != 0)
        *value = tes_add_scaled(*value, args->kick * group_type->inv_mass[0],
                                tes_widen(TES_AS_REAL(tes_force_on)(view, atom)));
    return true;
}

TES_INLINE tes_dvec tes_across_constraint(const tes_coupled_args *args, int constraint)
{
    return tes_subtract(args->now[args->term[constraint].slot[1]],
                        args->now[args->term[constraint].slot[0]]);
}

/** For each owned atom: loads its entry into both fields. */
TES_PASS(coupled_load)
{
    tes_dvec value;
    if (!TES_AS_REAL(tes_coupled_field)(view, args, item, &value)) return;
    const tes_quantum quantum = tes_field_quantum();
    if (view->quantum.size != 0)
        value = tes_vector(tes_quantize(quantum, value.x), tes_quantize(quantum, value.y),
                           tes_quantize(quantum, value.z));
    args->now[view->slot[item]] = args->other[view->slot[item]] = value;
}

/** For each coupled constraint, on positions: stores its direction. */
TES_PASS(coupled_directions)
{
    args->constraint[item].direction = tes_across_constraint(args, item);
}

/** For each coupled constraint: one iteration. The first has no inertia. */
TES_PASS(coupled_relax)
{
    const tes_term *term = &args->term[item];
    const double *p = view->topology.term_type[term->type].parameter;
    const tes_dvec direction = args->constraint[item].direction,
                   d = tes_across_constraint(args, item);
    double residual =
        args->of_positions ? (p[0] * p[0] - tes_dot(d, d)) / 2 : -tes_dot(direction, d);
    if (args->linear) residual = p[0] * tes_length(direction) - tes_dot(direction, d);
    const double before = args->inertia != 0 ? args->constraint[item].step : 0;
    const double step = args->inertia * before +
                        args->gain * residual / ((p[1] + p[2]) * tes_dot(direction, direction));
    args->constraint[item].step = step;
    tes_accumulate_vector(view, tes_field_quantum(), &args->other[term->slot[0]],
                          tes_scale(-(before + step) * p[1], direction));
    tes_accumulate_vector(view, tes_field_quantum(), &args->other[term->slot[1]],
                          tes_scale((before + step) * p[2], direction));
}

/** For each coupled constraint, on positions: tallies the largest relative error. */
TES_PASS(coupled_check)
{
    const double length = view->topology.term_type[args->term[item].type].parameter[0];
    const double error = fabs(tes_length(tes_across_constraint(args, item)) / length - 1);
    tally[0] = isnan(error) ? (double)INFINITY : fmax(tally[0], error);
}

/** For each owned atom: applies the correction. */
TES_PASS(coupled_store)
{
    tes_dvec before;
    if (!TES_AS_REAL(tes_coupled_field)(view, args, item, &before)) return;
    const tes_dvec correction = tes_subtract(args->now[view->slot[item]], before);
    view->velocity[item] =
        tes_add_scaled(view->velocity[item], args->of_positions ? args->inv_dt : 1.0, correction);
    if (args->of_positions)
        TES_AS_REAL(tes_move_atom)(view, item, tes_add(view->position[item], correction));
}

#endif
