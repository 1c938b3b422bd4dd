/* One time step of one update group: integration and constraints, in double precision. */
#ifndef TES_KERNELS_ADVANCE_H
#define TES_KERNELS_ADVANCE_H

#include "kernels/view.h"
#include "physics/random.h"

typedef struct {
    double dt, inv_dt, tolerance;
    double kick; /**< The time for which the force acts. */
    bool middle; /**< Whether a thermostat acts between two half drifts. */
    /** Whether the thermostat uses the step state's scale, and not `decay` and `noise`. */
    bool scales;
    bool
        scales_noise; /**< With `scales`: it keeps those two, and the scale is that of the noise. */
    double decay;     /**< The factor on a velocity over one step. */
    double noise;     /**< sqrt(kT (1 - decay^2)) */
    uint64_t seed;
} tes_step_rule;

TES_INLINE tes_constraint_graph tes_constraint_graph_of(int constraint_kind)
{
    const bool triangle =
        constraint_kind == TES_GROUP_SETTLE || constraint_kind == TES_GROUP_TRIANGLE;
    const int arms = constraint_kind == TES_GROUP_MASSLESS ? 0 : constraint_kind - TES_GROUP_LONE;
    const tes_constraint_graph graph = {triangle ? 3 : 1 + arms, triangle};
    return graph;
}

/** Runs action(constraint_kind) with a constant, unless the group has no mass. Each kind so gets
 *  code of its own, which keeps the group in registers. */
#define TES_WITH_CONSTRAINT_KIND(constraint_kind, action)       \
    switch ((tes_constraint_kind)(constraint_kind)) {           \
    case TES_GROUP_SETTLE: action(TES_GROUP_SETTLE); break;     \
    case TES_GROUP_LONE: action(TES_GROUP_LONE); break;         \
    case TES_GROUP_STAR2: action(TES_GROUP_STAR2); break;       \
    case TES_GROUP_STAR3: action(TES_GROUP_STAR3); break;       \
    case TES_GROUP_STAR4: action(TES_GROUP_STAR4); break;       \
    case TES_GROUP_STAR5: action(TES_GROUP_STAR5); break;       \
    case TES_GROUP_TRIANGLE: action(TES_GROUP_TRIANGLE); break; \
    case TES_GROUP_MASSLESS: break;                             \
    }

/** An update group's state while a thread works on it. */
typedef struct {
    const tes_group_type *group_type;
    int64_t anchor_id;
    tes_constraint_system constraint_system;
    tes_dvec velocity[TES_GROUP_ATOMS], move[TES_GROUP_ATOMS];
} tes_group_state;

/* The per-atom arrays that tes_group_ functions take start at the group's anchor. */

TES_INLINE void tes_group_load(const tes_view *view, tes_group group, tes_constraint_graph graph,
                               const tes_dvec *position, const tes_dvec *velocity,
                               tes_group_state *state)
{
    state->group_type = &view->topology.group_type[group.group_type];
    state->anchor_id = group.anchor_id;
    tes_constraint_system_init(graph, &state->constraint_system, state->group_type->inv_mass,
                               position);
    TES_UNROLL
    for (int a = 0; a < graph.size; a++) state->velocity[a] = velocity[a];
}

TES_GENERIC void tes_group_kick(tes_constraint_graph graph, double dt, const tes_vec *force,
                                tes_group_state *state)
{
    TES_UNROLL
    for (int a = 0; a < graph.size; a++)
        state->velocity[a] = tes_add_scaled(
            state->velocity[a], dt * state->constraint_system.inv_mass[a], tes_widen(force[a]));
}

TES_INLINE void tes_group_constrain_moves(const tes_view *view, tes_constraint_graph graph,
                                          bool settle, double tolerance, tes_group_state *state)
{
    const tes_constraint_system *system = &state->constraint_system;
    const bool solved = settle ? tes_settle(&state->group_type->triangle, system->constraint[0],
                                            system->constraint[1], state->move)
                               : tes_constrain_moves(graph, system, state->group_type->length,
                                                     tolerance, state->move);
    if (!solved) view->step_state->unconverged = state->anchor_id + 1;
}

/** Applies a group's moves, stores its velocities, and adds to the momentum. */
TES_INLINE void tes_group_store(tes_constraint_graph graph, const tes_group_state *state,
                                tes_dvec *position, tes_dvec *velocity, double momentum[3])
{
    TES_UNROLL
    for (int a = 0; a < graph.size; a++) {
        position[a] = tes_add(position[a], state->move[a]);
        velocity[a] = state->velocity[a];
        momentum[0] += state->group_type->mass[a] * state->velocity[a].x;
        momentum[1] += state->group_type->mass[a] * state->velocity[a].y;
        momentum[2] += state->group_type->mass[a] * state->velocity[a].z;
    }
}

/** Replaces an atom's velocity between two half drifts. */
TES_INLINE void tes_group_replace_velocity(const tes_step_rule *rule, int a, tes_dvec after,
                                           tes_group_state *state)
{
    state->move[a] = tes_scale(rule->dt / 2, tes_add(state->velocity[a], after));
    state->velocity[a] = after;
}

/** Whether steps take a tes_noise_on() for each atom. */
TES_INLINE bool tes_rule_is_noisy(const tes_step_rule *rule)
{
    return rule->middle && (!rule->scales || rule->scales_noise);
}

TES_GENERIC tes_vec tes_noise_on(const tes_view *view, const tes_step_rule *rule, tes_group group,
                                 int member)
{
    return TES_AS_REAL(tes_narrow)(TES_AS_REAL(tes_random_normal)(
        rule->seed, view->step_state->step, group.anchor_id, member, TES_RANDOM_THERMOSTAT));
}

/** The part of a middle scheme between its kick and its position constraints (Zhang et al., JPCA
 *  123, 6056). */
TES_GENERIC void tes_group_thermalise(tes_constraint_graph graph, const tes_step_rule *rule,
                                      const tes_step_state *step_state, const tes_vec *noise,
                                      tes_group_state *state)
{
    tes_constrain_velocities(graph, &state->constraint_system, state->velocity);
    if (TES_RARELY(rule->scales && !rule->scales_noise)) {
        TES_UNROLL
        for (int a = 0; a < graph.size; a++)
            tes_group_replace_velocity(rule, a, tes_scale(step_state->scale, state->velocity[a]),
                                       state);
        return;
    }
    const double speed = TES_RARELY(rule->scales) ? step_state->scale * rule->noise : rule->noise;
    TES_UNROLL
    for (int a = 0; a < graph.size; a++) {
        const tes_dvec after =
            tes_add_scaled(tes_scale(rule->decay, state->velocity[a]),
                           speed * state->group_type->root_inv_mass[a], tes_widen(noise[a]));
        tes_group_replace_velocity(rule, a, after, state);
    }
}

TES_GENERIC void tes_advance_kind(const tes_view *view, const tes_step_rule *rule, tes_group group,
                                  int constraint_kind, const tes_vec *force, const tes_vec *noise,
                                  tes_dvec *position, tes_dvec *velocity, double momentum[3])
{
    const tes_constraint_graph graph = tes_constraint_graph_of(constraint_kind);
    tes_group_state state;
    tes_group_load(view, group, graph, position, velocity, &state);
    tes_group_kick(graph, rule->kick, force, &state);
    TES_UNROLL
    for (int a = 0; a < graph.size; a++) {
        state.velocity[a] = tes_subtract(state.velocity[a], view->step_state->com_velocity);
        state.move[a] = tes_scale(rule->dt, state.velocity[a]);
    }
    if (rule->middle) tes_group_thermalise(graph, rule, view->step_state, noise, &state);

    /* What the constraints add to a move, they add to the velocity. The rest waits in memory, which
     * spares registers. */
    TES_UNROLL
    for (int a = 0; a < graph.size; a++)
        velocity[a] = tes_add_scaled(state.velocity[a], -rule->inv_dt, state.move[a]);
    tes_group_constrain_moves(view, graph, constraint_kind == TES_GROUP_SETTLE, rule->tolerance,
                              &state);
    TES_FORGET_MEMORY();
    TES_UNROLL
    for (int a = 0; a < graph.size; a++)
        state.velocity[a] = tes_add_scaled(velocity[a], rule->inv_dt, state.move[a]);
    tes_group_store(graph, &state, position, velocity, momentum);
}

/** Advances an update group by one step, and adds its new momentum. */
TES_GENERIC void tes_advance_group(const tes_view *view, const tes_step_rule *rule, tes_group group,
                                   int constraint_kind, const tes_vec *force, const tes_vec *noise,
                                   tes_dvec *position, tes_dvec *velocity, double momentum[3]){
#define TES_ADVANCE(known) \
    tes_advance_kind(view, rule, group, known, force, noise, position, velocity, momentum)
    TES_WITH_CONSTRAINT_KIND(constraint_kind, TES_ADVANCE)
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
