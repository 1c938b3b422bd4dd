/* One time step of one update group: integration and constraints, in double precision. */
#ifndef TES_MODEL_ADVANCE_H
#define TES_MODEL_ADVANCE_H

#include "model/view.h"
#include "physics/random.h"

typedef struct {
    double dt, inv_dt, tolerance;
    double kick;  /**< The time for which the force acts. */
    bool middle;  /**< Whether a thermostat acts between two half drifts... */
    bool scales;  /**< ...by the clock's scale, or else by these two. */
    double decay; /**< Of a velocity over one step. */
    double noise; /**< sqrt(kT (1 - decay^2)) */
    uint64_t seed;
} tes_step_rule;

TES_INLINE tes_wiring tes_wiring_of(int layout)
{
    const bool triangle = layout == TES_LAYOUT_SETTLE || layout == TES_LAYOUT_TRIANGLE;
    const int arms = layout == TES_LAYOUT_MASSLESS ? 0 : layout - TES_LAYOUT_LONE;
    const tes_wiring w = {triangle ? 3 : 1 + arms, triangle};
    return w;
}

/** Runs action(layout) with a constant, unless the group has no mass. Each layout so gets code of
 * its own, which keeps the group in registers. */
#define TES_WITH_LAYOUT(layout, action)                           \
    switch ((tes_group_layout)(layout)) {                         \
    case TES_LAYOUT_SETTLE: action(TES_LAYOUT_SETTLE); break;     \
    case TES_LAYOUT_LONE: action(TES_LAYOUT_LONE); break;         \
    case TES_LAYOUT_STAR2: action(TES_LAYOUT_STAR2); break;       \
    case TES_LAYOUT_STAR3: action(TES_LAYOUT_STAR3); break;       \
    case TES_LAYOUT_STAR4: action(TES_LAYOUT_STAR4); break;       \
    case TES_LAYOUT_STAR5: action(TES_LAYOUT_STAR5); break;       \
    case TES_LAYOUT_TRIANGLE: action(TES_LAYOUT_TRIANGLE); break; \
    case TES_LAYOUT_MASSLESS: break;                              \
    }

/** A group's state while it is worked on. */
typedef struct {
    const tes_shape *shape;
    int64_t anchor_id;
    tes_linkage linkage;
    tes_dvec velocity[TES_GROUP_ATOMS], move[TES_GROUP_ATOMS];
} tes_body;

/* Arrays passed to the functions below start at the group's anchor. */

TES_INLINE void tes_body_load(const tes_view *view, tes_group group, tes_wiring w,
                              const tes_dvec *position, const tes_dvec *velocity, tes_body *body)
{
    body->shape = &view->topology.shape[group.shape];
    body->anchor_id = group.anchor_id;
    tes_linkage_init(w, &body->linkage, body->shape->inv_mass, position);
    TES_UNROLL
    for (int a = 0; a < w.size; a++) body->velocity[a] = velocity[a];
}

TES_GENERIC void tes_body_kick(tes_wiring w, double dt, const tes_vec *force, tes_body *body)
{
    TES_UNROLL
    for (int a = 0; a < w.size; a++)
        body->velocity[a] =
            tes_add_scaled(body->velocity[a], dt * body->linkage.inv_mass[a], tes_widen(force[a]));
}

TES_INLINE void tes_body_constrain_moves(const tes_view *view, tes_wiring w, bool settle,
                                         double tolerance, tes_body *body)
{
    const tes_linkage *g = &body->linkage;
    const bool solved = settle
                            ? tes_settle(&body->shape->triangle, g->link[0], g->link[1], body->move)
                            : tes_constrain_moves(w, g, body->shape->length, tolerance, body->move);
    if (!solved) view->clock->unconverged = body->anchor_id + 1;
}

/** Makes the moves, stores the velocities, and adds to the momentum. */
TES_INLINE void tes_body_store(tes_wiring w, const tes_body *body, tes_dvec *position,
                               tes_dvec *velocity, double momentum[3])
{
    TES_UNROLL
    for (int a = 0; a < w.size; a++) {
        position[a] = tes_add(position[a], body->move[a]);
        velocity[a] = body->velocity[a];
        momentum[0] += body->shape->mass[a] * body->velocity[a].x;
        momentum[1] += body->shape->mass[a] * body->velocity[a].y;
        momentum[2] += body->shape->mass[a] * body->velocity[a].z;
    }
}

/** Changes a velocity between two half drifts. */
TES_INLINE void tes_body_turn(const tes_step_rule *rule, int a, tes_dvec after, tes_body *body)
{
    body->move[a] = tes_scale(rule->dt / 2, tes_add(body->velocity[a], after));
    body->velocity[a] = after;
}

/** Whether steps take a tes_noise_on() for each atom. */
TES_INLINE bool tes_rule_is_noisy(const tes_step_rule *rule)
{
    return rule->middle && !rule->scales;
}

TES_GENERIC tes_vec tes_noise_on(const tes_view *view, const tes_step_rule *rule, tes_group group,
                                 int member)
{
    return TES_AS_REAL(tes_narrow)(TES_AS_REAL(tes_random_normal)(
        rule->seed, view->clock->step, group.anchor_id, member, TES_RANDOM_THERMOSTAT));
}

/** A middle scheme between its kick and its position constraints (Zhang et al., JPCA 123, 6056). */
TES_GENERIC void tes_body_thermalise(tes_wiring w, const tes_step_rule *rule,
                                     const tes_clock *clock, const tes_vec *noise, tes_body *body)
{
    tes_constrain_velocities(w, &body->linkage, body->velocity);
    if (TES_RARELY(rule->scales)) {
        TES_UNROLL
        for (int a = 0; a < w.size; a++)
            tes_body_turn(rule, a, tes_scale(clock->scale, body->velocity[a]), body);
        return;
    }
    TES_UNROLL
    for (int a = 0; a < w.size; a++) {
        const tes_dvec after =
            tes_add_scaled(tes_scale(rule->decay, body->velocity[a]),
                           rule->noise * body->shape->root_inv_mass[a], tes_widen(noise[a]));
        tes_body_turn(rule, a, after, body);
    }
}

TES_GENERIC void tes_advance_layout(const tes_view *view, const tes_step_rule *rule,
                                    tes_group group, int layout, const tes_vec *force,
                                    const tes_vec *noise, tes_dvec *position, tes_dvec *velocity,
                                    double momentum[3])
{
    const tes_wiring w = tes_wiring_of(layout);
    tes_body body;
    tes_body_load(view, group, w, position, velocity, &body);
    tes_body_kick(w, rule->kick, force, &body);
    TES_UNROLL
    for (int a = 0; a < w.size; a++) {
        body.velocity[a] = tes_subtract(body.velocity[a], view->clock->drift);
        body.move[a] = tes_scale(rule->dt, body.velocity[a]);
    }
    if (rule->middle) tes_body_thermalise(w, rule, view->clock, noise, &body);

    /* What the constraints add to a move, they add to the velocity. The rest waits in memory, which
     * spares registers. */
    TES_UNROLL
    for (int a = 0; a < w.size; a++)
        velocity[a] = tes_add_scaled(body.velocity[a], -rule->inv_dt, body.move[a]);
    tes_body_constrain_moves(view, w, layout == TES_LAYOUT_SETTLE, rule->tolerance, &body);
    TES_FORGET_MEMORY();
    TES_UNROLL
    for (int a = 0; a < w.size; a++)
        body.velocity[a] = tes_add_scaled(velocity[a], rule->inv_dt, body.move[a]);
    tes_body_store(w, &body, position, velocity, momentum);
}

/** Takes one step, and adds the group's new momentum. */
TES_GENERIC void tes_advance_group(const tes_view *view, const tes_step_rule *rule, tes_group group,
                                   int layout, const tes_vec *force, const tes_vec *noise,
                                   tes_dvec *position, tes_dvec *velocity, double momentum[3]){
#define TES_ADVANCE(known) \
    tes_advance_layout(view, rule, group, known, force, noise, position, velocity, momentum)
    TES_WITH_LAYOUT(layout, TES_ADVANCE)
#undef TES_ADVANCE
}

/** Readies an atom's slot for the next step: its new position, and no force. */
TES_GENERIC void tes_renew_slot(const tes_view *view, int slot, tes_dvec position, tes_real charge)
{
    ((tes_point *)view->point)[slot] = tes_point_make(position, charge);
    tes_force_clear((tes_force_sum *)view->force + slot);
}

/** Moves an atom outside the step itself. */
TES_GENERIC void tes_move_atom(const tes_view *view, int atom, tes_dvec position)
{
    view->position[atom] = position;
    tes_renew_slot(view, view->slot[atom], position, ((const tes_real *)view->charge)[atom]);
}

#endif
