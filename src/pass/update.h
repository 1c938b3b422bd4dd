/* The passes around a time step (see model/advance.h for the step itself). */
#ifndef TES_PASS_UPDATE_H
#define TES_PASS_UPDATE_H

#include "pass/bodies.h"

typedef struct {
    int recentre_every;
    double inv_total_mass;
} tes_tick_args;

/** Once a step, before the atoms advance, with the momentum summed over the ranks. */
TES_PASS(tick)
{
    tes_clock *clock = view->clock;
    const bool due = args->recentre_every && clock->step % args->recentre_every == 0;
    clock->drift =
        tes_scale(due ? args->inv_total_mass : 0.0,
                  tes_vector(clock->momentum[0], clock->momentum[1], clock->momentum[2]));
    clock->momentum[0] = clock->momentum[1] = clock->momentum[2] = 0;
    clock->kinetic = 0;
    clock->step++;
}

typedef struct {
    double tolerance;
    double thermal_speed; /**< sqrt(kT), or negative to keep the velocities. */
    uint64_t seed;
} tes_launch_args;

/** For each group, before the first step: meets the constraints, draws velocities if asked to, and
 *  tallies the momentum. */
TES_PASS(launch)
{
    const tes_group group = view->group[item];
    const tes_wiring w = tes_wiring_of(view->topology.shape[group.shape].layout);
    const int first = group.first_atom;
    const tes_shape *shape = &view->topology.shape[group.shape];
    tes_dvec
        arm[TES_GROUP_ATOMS]; /* From the anchor, so that no digits are lost far from the origin. */
    for (int a = 0; a < w.size; a++)
        arm[a] = tes_subtract(view->position[first + a], view->position[first]);
    if (!tes_meet_constraints(w, shape->inv_mass, shape->length, args->tolerance, arm))
        view->clock->unconverged = group.anchor_id + 1;

    tes_body body;
    tes_body_load(view, group, w, arm, view->velocity + first, &body);
    for (int a = 0; a < w.size; a++)
        body.move[a] =
            tes_subtract(arm[a], tes_subtract(view->position[first + a], view->position[first]));
    if (args->thermal_speed >= 0) {
        for (int a = 0; a < w.size; a++)
            body.velocity[a] =
                tes_scale(args->thermal_speed * body.shape->root_inv_mass[a],
                          TES_AS_REAL(tes_random_normal)(args->seed, view->clock->step,
                                                         group.anchor_id, a, TES_RANDOM_VELOCITY));
        tes_constrain_velocities(w, &body.linkage, body.velocity);
    }
    tes_body_store(w, &body, view->position + first, view->velocity + first, tally);
}

typedef struct {
    double lag;  /**< For how long the forces act first. */
    bool drifts; /**< Whether to take away this step's drift too. */
    const tes_dvec
        *linked; /**< By slot: the velocities of atoms in networks after that, or NULL. */
} tes_kinetic_args;

TES_GENERIC double tes_group_kinetic(const tes_view *view, const tes_kinetic_args *args,
                                     tes_group group, int layout)
{
    const tes_wiring w = tes_wiring_of(layout);
    const int first = group.first_atom;
    tes_body body;
    tes_body_load(view, group, w, view->position + first, view->velocity + first, &body);
    if (args->lag > 0) {
        tes_vec force[TES_GROUP_ATOMS];
        TES_UNROLL
        for (int a = 0; a < w.size; a++) force[a] = TES_AS_REAL(tes_force_on)(view, first + a);
        tes_body_kick(w, args->lag, force, &body);
        tes_constrain_velocities(w, &body.linkage, body.velocity);
    }
    if (args->linked && body.shape->is_linked) body.velocity[0] = args->linked[view->slot[first]];
    double kinetic = 0;
    TES_UNROLL
    for (int a = 0; a < w.size; a++) {
        const tes_dvec v =
            args->drifts ? tes_subtract(body.velocity[a], view->clock->drift) : body.velocity[a];
        kinetic += body.shape->mass[a] * tes_dot(v, v) / 2;
    }
    return kinetic;
}

/** For each group, with the forces in place: tallies the kinetic energy. */
TES_PASS(kinetic)
{
    const tes_group group = view->group[item];
#define TES_KINETIC(known) tally[0] += TES_AS_REAL(tes_group_kinetic)(view, args, group, known)
    TES_WITH_LAYOUT(view->topology.shape[group.shape].layout, TES_KINETIC)
#undef TES_KINETIC
}

typedef struct {
    tes_bath bath;
    bool is_chain;
} tes_bath_args;

/** Once a step, with the kinetic energy summed over the ranks. */
TES_PASS(bath)
{
    tes_clock *clock = view->clock;
    clock->scale = args->is_chain
                       ? tes_chain_advance(&args->bath, &clock->chain, clock->kinetic)
                       : TES_AS_REAL(tes_rescaling)(&args->bath, clock->step, clock->kinetic);
}

typedef struct {
    tes_body_table clusters;
    double chance, thermal_speed;
    uint64_t seed;
} tes_collide_args;

/** For each group, before a step: Andersen's thermostat, which strikes all the atoms that
 *  constraints join at once. Tallies the momentum that it adds. */
TES_PASS(collide)
{
    const tes_group group = view->group[item];
    const tes_shape *shape = &view->topology.shape[group.shape];
    const int64_t step = view->clock->step;
    const int64_t name =
        shape->is_linked ? tes_body_of(&args->clusters, group.anchor_id) : group.anchor_id;
    if (tes_random_uniform(args->seed, step, name, shape->is_linked, TES_RANDOM_COLLIDES) >=
        args->chance)
        return;
    for (int a = 0; a < shape->size; a++) {
        tes_dvec *velocity = &view->velocity[group.first_atom + a];
        const tes_dvec drawn =
            tes_scale(args->thermal_speed * shape->root_inv_mass[a],
                      TES_AS_REAL(tes_random_normal)(args->seed, step, group.anchor_id, a,
                                                     TES_RANDOM_COLLISION));
        for (int axis = 0; axis < 3; axis++)
            tally[axis] += shape->mass[a] * tes_component(tes_subtract(drawn, *velocity), axis);
        *velocity = drawn;
    }
}

typedef struct {
    double speed; /**< For a unit mass. */
    uint64_t seed;
} tes_jostle_args;

/** For each group: the random part of a Brownian step, as the velocities that it starts with. */
TES_PASS(jostle)
{
    const tes_group group = view->group[item];
    const tes_shape *shape = &view->topology.shape[group.shape];
    for (int a = 0; a < shape->size; a++)
        view->velocity[group.first_atom + a] =
            tes_scale(args->speed * shape->root_inv_mass[a],
                      TES_AS_REAL(tes_random_normal)(args->seed, view->clock->step, group.anchor_id,
                                                     a, TES_RANDOM_THERMOSTAT));
}

#endif
