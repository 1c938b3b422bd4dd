/* Integration and constraints, one update group at a time and in double precision. */
#ifndef TES_PASS_UPDATE_H
#define TES_PASS_UPDATE_H

#include "pass/pass.h"
#include "physics/random.h"

typedef struct {
    int recentre_every;
    double inv_total_mass;
} tes_tick_args;

/** Once a step, before `advance`, with the momentum summed over the ranks. */
TES_PASS(tick)
{
    tes_clock *clock = view->clock;
    const bool due = args->recentre_every && clock->step % args->recentre_every == 0;
    clock->drift = tes_scale(due ? args->inv_total_mass : 0.0,
                             tes_vector(clock->momentum[0], clock->momentum[1], clock->momentum[2]));
    clock->momentum[0] = clock->momentum[1] = clock->momentum[2] = 0;
    clock->step++;
}

/** A group's state while it is worked on. */
typedef struct {
    int first;
    const tes_shape *shape;
    tes_linkage linkage;
    tes_dvec velocity[TES_GROUP_ATOMS], move[TES_GROUP_ATOMS];
} tes_body;

TES_INLINE void tes_body_load(const tes_view *view, tes_group group, tes_wiring w, tes_body *body)
{
    body->first = group.first_atom;
    body->shape = &view->topology.shape[group.shape];
    tes_linkage_init(w, &body->linkage, body->shape->inv_mass,
                     view->position + body->first);
    TES_UNROLL
    for (int a = 0; a < w.size; a++) body->velocity[a] = view->velocity[body->first + a];
}

TES_INLINE tes_wiring tes_wiring_of(int layout)
{
    const bool triangle = layout == TES_LAYOUT_SETTLE || layout == TES_LAYOUT_TRIANGLE;
    const tes_wiring w = {triangle ? 3 : 1 + layout - TES_LAYOUT_LONE, triangle};
    return w;
}

TES_GENERIC void tes_body_kick(const tes_view *view, tes_wiring w, double dt, tes_body *body)
{
    TES_UNROLL
    for (int a = 0; a < w.size; a++) {
        const tes_force_sum sum = ((tes_force_sum *)view->force)[view->slot[body->first + a]];
        body->velocity[a] = tes_add_scaled(body->velocity[a], dt * body->linkage.inv_mass[a],
                                           tes_widen(tes_force_value(sum)));
    }
}

TES_INLINE void tes_body_constrain_moves(const tes_view *view, tes_wiring w, bool settle, double tolerance,
                                         tes_body *body)
{
    const tes_linkage *g = &body->linkage;
    const bool solved = settle
                            ? tes_settle(&body->shape->triangle, g->link[0], g->link[1], body->move)
                            : tes_constrain_moves(w, g, body->shape->length, tolerance, body->move);
    if (!solved) view->clock->unconverged = view->atom[body->first].id + 1;
}

/** Stores the velocities, makes the moves, and adds the momentum to the tally. */
TES_INLINE void tes_body_store(const tes_view *view, tes_wiring w, const tes_body *body, double *tally)
{
    TES_UNROLL
    for (int a = 0; a < w.size; a++) {
        const int i = body->first + a;
        view->position[i] = tes_add(view->position[i], body->move[a]);
        view->velocity[i] = body->velocity[a];
        tally[0] += body->shape->mass[a] * body->velocity[a].x;
        tally[1] += body->shape->mass[a] * body->velocity[a].y;
        tally[2] += body->shape->mass[a] * body->velocity[a].z;
    }
}

typedef struct {
    double dt, inv_dt, tolerance;
    bool thermostat;
    double decay; /**< Of a velocity over one step. */
    double noise; /**< sqrt(kT (1 - decay^2)) */
    uint64_t seed;
} tes_advance_args;

/** LangevinMiddle between its kick and its position constraints (Zhang et al., JPCA 123, 6056). */
TES_GENERIC void tes_body_thermalise(const tes_view *view, tes_wiring w, const tes_advance_args *args,
                                     tes_body *body)
{
    tes_constrain_velocities(w, &body->linkage, body->velocity);
    TES_UNROLL
    for (int a = 0; a < w.size; a++) {
        const tes_dvec normal = TES_AS_REAL(tes_random_normal)(
            args->seed, view->clock->step, view->atom[body->first + a].id, TES_RANDOM_THERMOSTAT);
        const tes_dvec after = tes_add_scaled(tes_scale(args->decay, body->velocity[a]),
                                              args->noise * body->shape->root_inv_mass[a], normal);
        body->move[a] = tes_scale(args->dt / 2, tes_add(body->velocity[a], after));
        body->velocity[a] = after;
    }
}

TES_GENERIC void tes_advance_group(const tes_view *view, const tes_advance_args *args,
                                   tes_group group, int layout,
                                   double *tally)
{
    const tes_wiring w = tes_wiring_of(layout);
    tes_body body;
    tes_body_load(view, group, w, &body);
    TES_AS_REAL(tes_body_kick)(view, w, args->dt, &body);
    TES_UNROLL
    for (int a = 0; a < w.size; a++) {
        body.velocity[a] = tes_subtract(body.velocity[a], view->clock->drift);
        body.move[a] = tes_scale(args->dt, body.velocity[a]);
    }
    if (args->thermostat) TES_AS_REAL(tes_body_thermalise)(view, w, args, &body);

    /* What the constraints add to a move, they add to the velocity. */
    TES_UNROLL
    for (int a = 0; a < w.size; a++)
        body.velocity[a] = tes_add_scaled(body.velocity[a], -args->inv_dt, body.move[a]);
    tes_body_constrain_moves(view, w, layout == TES_LAYOUT_SETTLE, args->tolerance, &body);
    TES_UNROLL
    for (int a = 0; a < w.size; a++)
        body.velocity[a] = tes_add_scaled(body.velocity[a], args->inv_dt, body.move[a]);
    tes_body_store(view, w, &body, tally);

    TES_UNROLL
    for (int i = body.first; i < body.first + w.size; i++) {
        const int slot = view->slot[i];
        ((tes_point *)view->point)[slot] =
            tes_point_make(view->position[i], ((const tes_real *)view->charge)[i]);
        tes_force_clear((tes_force_sum *)view->force + slot);
    }
}

/** For each group: one step. It spends the forces, clears them, and tallies the new momentum. */
TES_PASS(advance)
{
    const tes_group group = view->group[item];
    /* Each layout gets code of its own, which keeps the group in registers. */
#define TES_ADVANCE(layout) \
    case layout: TES_AS_REAL(tes_advance_group)(view, args, group, layout, tally); break
    switch ((tes_layout)view->topology.shape[group.shape].layout) {
        TES_ADVANCE(TES_LAYOUT_SETTLE);
        TES_ADVANCE(TES_LAYOUT_LONE);
        TES_ADVANCE(TES_LAYOUT_STAR2);
        TES_ADVANCE(TES_LAYOUT_STAR3);
        TES_ADVANCE(TES_LAYOUT_STAR4);
        TES_ADVANCE(TES_LAYOUT_STAR5);
        TES_ADVANCE(TES_LAYOUT_TRIANGLE);
    }
#undef TES_ADVANCE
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
    tes_body body;
    tes_body_load(view, group, w, &body);
    for (int a = 0; a < w.size; a++) body.move[a] = tes_vector(0.0, 0.0, 0.0);
    tes_body_constrain_moves(view, w, false, args->tolerance, &body);
    if (args->thermal_speed >= 0) {
        for (int a = 0; a < w.size; a++)
            body.velocity[a] = tes_scale(
                args->thermal_speed * body.shape->root_inv_mass[a],
                TES_AS_REAL(tes_random_normal)(args->seed, view->clock->step,
                                               view->atom[body.first + a].id, TES_RANDOM_VELOCITY));
        tes_constrain_velocities(w, &body.linkage, body.velocity);
    }
    tes_body_store(view, w, &body, tally);
}

typedef struct {
    double lag; /**< How far the velocities trail the positions: half a step for leapfrog. */
} tes_kinetic_args;

/** For each group, with the forces in place: tallies the kinetic energy. */
TES_PASS(kinetic)
{
    const tes_group group = view->group[item];
    const tes_wiring w = tes_wiring_of(view->topology.shape[group.shape].layout);
    tes_body body;
    tes_body_load(view, group, w, &body);
    if (args->lag > 0) {
        TES_AS_REAL(tes_body_kick)(view, w, args->lag, &body);
        tes_constrain_velocities(w, &body.linkage, body.velocity);
    }
    for (int a = 0; a < w.size; a++)
        tally[0] += body.shape->mass[a] * tes_dot(body.velocity[a], body.velocity[a]) / 2;
}

#endif
