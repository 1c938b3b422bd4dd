/* Changing the box, with the bodies that move rigidly with it (see tes_division), and what that
 * adds to the pressure. */
#ifndef TES_PASS_BODIES_H
#define TES_PASS_BODIES_H

#include "model/advance.h"
#include "pass/pass.h"

/** Sums over a body's atoms. A frozen atom weighs 1 here. */
typedef struct {
    tes_dvec moment, momentum;
    double weight, unused;
} tes_centre;

/** One division. Bodies of several update groups have their sums in a table, by copy and number. */
typedef struct {
    const int32_t *run_start, *run_body;
    int runs, numbered;
    int64_t atoms_per_copy;
    tes_centre *centre;
    double lag; /**< How far the velocities trail the positions. */
} tes_body_table;

/** The place of an atom's body in the table, or -1 if its update group is that body. */
TES_INLINE int64_t tes_body_of(const tes_body_table *bodies, int64_t id)
{
    if (bodies->numbered == 0) return -1;
    const int body = bodies->run_body[tes_last_at_most(bodies->run_start, bodies->runs,
                                                       id % bodies->atoms_per_copy)];
    return body < 0 ? -1 : id / bodies->atoms_per_copy * bodies->numbered + body;
}

TES_GENERIC tes_centre tes_group_centre(const tes_view *view, const tes_body_table *bodies,
                                        tes_group group)
{
    const tes_shape *shape = &view->topology.shape[group.shape];
    const tes_dvec offset = tes_image_offset(view, group.first_atom);
    tes_centre sums = {{0, 0, 0}, {0, 0, 0}, 0, 0};
    for (int a = 0; a < shape->size; a++) {
        const int i = group.first_atom + a;
        const double mass = shape->mass[a], weight = mass > 0 ? mass : 1;
        sums.weight += weight;
        sums.moment = tes_add_scaled(sums.moment, weight, tes_add(view->position[i], offset));
        sums.momentum = tes_add_scaled(sums.momentum, mass, view->velocity[i]);
        if (bodies->lag > 0 && mass > 0)
            sums.momentum = tes_add_scaled(sums.momentum, bodies->lag,
                                           tes_widen(TES_AS_REAL(tes_force_on)(view, i)));
    }
    return sums;
}

/** The sums of a group's body. Stores its centre, in the group's image. */
TES_GENERIC tes_centre tes_body_centre(const tes_view *view, const tes_body_table *bodies,
                                       tes_group group, tes_dvec *centre)
{
    const int64_t body = tes_body_of(bodies, group.anchor_id);
    const tes_centre sums =
        body < 0 ? TES_AS_REAL(tes_group_centre)(view, bodies, group) : bodies->centre[body];
    *centre = tes_subtract(tes_scale(1 / sums.weight, sums.moment),
                           tes_image_offset(view, group.first_atom));
    return sums;
}

typedef tes_body_table tes_centre_args;

/** For each group: adds it to the table. */
TES_PASS(centre)
{
    const tes_group group = view->group[item];
    const int64_t body =
        view->topology.shape[group.shape].is_site ? -1 : tes_body_of(args, group.anchor_id);
    if (body < 0) return;
    const tes_centre sums = TES_AS_REAL(tes_group_centre)(view, args, group);
    const tes_grain grain = {0x1p-20F, 0x1p20F}; /* Exact up to 8e9 amu nm. */
    tes_accumulate_vector(view, grain, &args->centre[body].moment, sums.moment);
    tes_accumulate_vector(view, grain, &args->centre[body].momentum, sums.momentum);
    tes_accumulate(view, grain, &args->centre[body].weight, sums.weight);
}

typedef struct {
    tes_body_table bodies;
    tes_box to;
} tes_strain_args;

/** For each group, while the old box is in place: moves it with its body's centre. */
TES_PASS(strain)
{
    const tes_group group = view->group[item];
    const tes_shape *shape = &view->topology.shape[group.shape];
    if (shape->is_site) return;
    tes_dvec centre;
    TES_AS_REAL(tes_body_centre)(view, &args->bodies, group, &centre);
    const tes_dvec shift = tes_subtract(tes_box_deform(view->box, &args->to, centre), centre);
    for (int i = group.first_atom; i < group.first_atom + shape->size; i++)
        TES_AS_REAL(tes_move_atom)(view, i, tes_add(view->position[i], shift));
}

typedef tes_body_table tes_stress_args;

/** For each group, with the forces in place. Tallies two tensors: the constraints' virial, which is
 *  what holding each atom to its body's centre takes back, and twice the centres' kinetic energy.
 */
TES_PASS(stress)
{
    const tes_group group = view->group[item];
    const tes_shape *shape = &view->topology.shape[group.shape];
    if (shape->layout == TES_LAYOUT_MASSLESS) return;
    tes_dvec centre;
    const tes_centre sums = TES_AS_REAL(tes_body_centre)(view, args, group, &centre);
    const tes_dvec velocity = tes_scale(1 / sums.weight, sums.momentum);
    for (int a = 0; a < shape->size; a++) {
        const int i = group.first_atom + a;
        tes_add_outer(tally, tes_widen(TES_AS_REAL(tes_force_on)(view, i)),
                      tes_subtract(centre, view->position[i]));
        tes_add_outer(tally + TES_TENSOR, tes_scale(shape->mass[a], velocity), velocity);
    }
}

typedef tes_box tes_set_box_args;

/** Once. Unlike a copy from the host, this never waits for the work before it. */
TES_PASS(set_box)
{
    *view->box = *args;
}

typedef struct {
    char none;
} tes_unwrap_args;

/** For each owned atom: frees its position from the box, which may then be any other. */
TES_PASS(unwrap)
{
    view->position[item] = tes_true_position(view, item);
    for (int axis = 0; axis < 3; axis++) view->atom[item].image[axis] = 0;
}

#endif
