/* The passes around a time step (see model/advance.h for the step itself). */
#ifndef TES_PASS_UPDATE_H
#define TES_PASS_UPDATE_H

#include "model/advance.h"
#include "pass/pass.h"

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
    tes_body body;
    tes_body_load(view, group, w, view->position + first, view->velocity + first, &body);
    for (int a = 0; a < w.size; a++) body.move[a] = tes_vector(0.0, 0.0, 0.0);
    tes_body_constrain_moves(view, w, false, args->tolerance, &body);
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
    double lag; /**< How far the velocities trail the positions: half a step for leapfrog. */
} tes_kinetic_args;

/** For each group, with the forces in place: tallies the kinetic energy. */
TES_PASS(kinetic)
{
    const tes_group group = view->group[item];
    const tes_wiring w = tes_wiring_of(view->topology.shape[group.shape].layout);
    const int first = group.first_atom;
    tes_body body;
    tes_body_load(view, group, w, view->position + first, view->velocity + first, &body);
    if (args->lag > 0) {
        tes_vec force[TES_GROUP_ATOMS];
        for (int a = 0; a < w.size; a++) force[a] = TES_AS_REAL(tes_force_on)(view, first + a);
        tes_body_kick(w, args->lag, force, &body);
        tes_constrain_velocities(w, &body.linkage, body.velocity);
    }
    for (int a = 0; a < w.size; a++)
        tally[0] += body.shape->mass[a] * tes_dot(body.velocity[a], body.velocity[a]) / 2;
}

#endif
