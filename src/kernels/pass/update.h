/* The passes around a time step (see kernels/advance.h for the step itself). */
#ifndef TES_KERNELS_PASS_UPDATE_H
#define TES_KERNELS_PASS_UPDATE_H

#include "kernels/pass/scaling_groups.h"

typedef struct {
    int com_removal_every;
    int com_removal_also[TES_FURTHER_REMOVERS];
    double inv_total_mass;
    bool has_begun; /**< Whether the step has been counted already. */
} tes_begin_step_args;

/** Once a step, before the atoms advance, with the momentum summed over the ranks: sets the
 *  centre-of-mass velocity to remove, and counts the step. */
TES_PASS(begin_step)
{
    tes_step_state *step_state = view->step_state;
    const int64_t step = step_state->step - args->has_begun;
    bool due = args->com_removal_every && step % args->com_removal_every == 0;
    for (int k = 0;
         args->com_removal_every && k < TES_FURTHER_REMOVERS && args->com_removal_also[k]; k++)
        due = due || step % args->com_removal_also[k] == 0;
    step_state->com_velocity = tes_scale(
        due ? args->inv_total_mass : 0.0,
        tes_vector(step_state->momentum[0], step_state->momentum[1], step_state->momentum[2]));
    step_state->momentum[0] = step_state->momentum[1] = step_state->momentum[2] = 0;
    step_state->kinetic = 0;
    step_state->step = step + 1;
}

typedef struct {
    double tolerance;
    double thermal_speed; /**< sqrt(kT), or negative to keep the velocities. */
    uint64_t seed;
    bool keeps_positions, constrains_velocities;
} tes_initial_constraints_args;

/** For each update group, before the first step: meets the constraints, draws velocities if asked
 *  to, and tallies the momentum. */
TES_PASS(initial_constraints)
{
    const tes_group group = view->group[item];
    const tes_constraint_graph graph =
        tes_constraint_graph_of(view->topology.group_type[group.group_type].constraint_kind);
    const int first = group.first_atom;
    const tes_group_type *group_type = &view->topology.group_type[group.group_type];
    /* Positions from the anchor, so that no digits are lost far from the origin. */
    tes_dvec arm[TES_GROUP_ATOMS];
    for (int a = 0; a < graph.size; a++)
        arm[a] = tes_subtract(view->position[first + a], view->position[first]);
    if (!args->keeps_positions && !tes_meet_constraints(graph, group_type->inv_mass,
                                                        group_type->length, args->tolerance, arm))
        view->step_state->unconverged = group.anchor_id + 1;

    tes_group_state state;
    tes_group_load(view, group, graph, arm, view->velocity + first, &state);
    for (int a = 0; a < graph.size; a++)
        state.move[a] =
            tes_subtract(arm[a], tes_subtract(view->position[first + a], view->position[first]));
    if (args->thermal_speed >= 0) {
        for (int a = 0; a < graph.size; a++)
            state.velocity[a] =
                tes_scale(args->thermal_speed * state.group_type->root_inv_mass[a],
                          TES_AS_REAL(tes_random_normal)(args->seed, view->step_state->step,
                                                         group.anchor_id, a, TES_RANDOM_VELOCITY));
    }
    if (args->thermal_speed >= 0 || args->constrains_velocities)
        tes_constrain_velocities(graph, &state.constraint_system, state.velocity);
    tes_group_store(graph, &state, view->position + first, view->velocity + first, tally);
}

typedef struct {
    double lag;       /**< For how long the forces act first. */
    bool removes_com; /**< Whether to take away this step's centre-of-mass velocity too. */
    const tes_dvec
        *coupled; /**< By atom: the velocities of coupled atoms after the lag, or NULL. */
} tes_kinetic_args;

TES_GENERIC double tes_group_kinetic(const tes_view *view, const tes_kinetic_args *args,
                                     tes_group group, int constraint_kind)
{
    const tes_constraint_graph graph = tes_constraint_graph_of(constraint_kind);
    const int first = group.first_atom;
    tes_group_state state;
    tes_group_load(view, group, graph, view->position + first, view->velocity + first, &state);
    if (args->lag > 0) {
        tes_vec force[TES_GROUP_ATOMS];
        TES_UNROLL
        for (int a = 0; a < graph.size; a++) force[a] = TES_AS_REAL(tes_force_on)(view, first + a);
        tes_group_kick(graph, args->lag, force, &state);
        tes_constrain_velocities(graph, &state.constraint_system, state.velocity);
    }
    if (args->coupled && state.group_type->is_coupled) state.velocity[0] = args->coupled[first];
    double kinetic = 0;
    TES_UNROLL
    for (int a = 0; a < graph.size; a++) {
        const tes_dvec v = args->removes_com
                               ? tes_subtract(state.velocity[a], view->step_state->com_velocity)
                               : state.velocity[a];
        kinetic += state.group_type->mass[a] * tes_dot(v, v) / 2;
    }
    return kinetic;
}

/** For each update group, with the forces in place: tallies the kinetic energy. */
TES_PASS(kinetic)
{
    const tes_group group = view->group[item];
#define TES_KINETIC(known) tally[0] += TES_AS_REAL(tes_group_kinetic)(view, args, group, known)
    TES_WITH_CONSTRAINT_KIND(view->topology.group_type[group.group_type].constraint_kind,
                             TES_KINETIC)
#undef TES_KINETIC
}

/** An annealing in the back end's memory, or NULL, and the time of a step. */
typedef struct {
    const tes_annealing *annealing;
    int64_t first_step;
    double first_time, dt;
} tes_annealing_args;

TES_INLINE double tes_thermal_energy_at(const tes_annealing_args *args, int64_t step)
{
    const double time = args->first_time + (double)(step - args->first_step) * args->dt;
    return TES_BOLTZMANN * tes_annealed_temperature(args->annealing, time);
}

/** The kT of the step that has begun. */
TES_INLINE double tes_annealed_thermal_energy(const tes_view *view, const tes_annealing_args *args)
{
    return tes_thermal_energy_at(args, view->step_state->step - 1);
}

typedef tes_annealing_args tes_anneal_noise_args;

/** Once a step: sets the scale of a Langevin thermostat's noise to sqrt(kT). */
TES_PASS(anneal_noise)
{
    view->step_state->scale = sqrt(tes_annealed_thermal_energy(view, args));
}

typedef struct {
    double temperature, noise_scale, factor; /**< The second is sqrt(kT). */
    tes_annealing *held;                     /**< Of one point. */
    tes_dvec *start_velocity;                /**< What a rollback returns to. */
    int owned;
} tes_change_temperature_args;

/** For each owned atom, and at least once: scales the velocities, and gives the thermostats another
 *  temperature. */
TES_PASS(change_temperature)
{
    if (item < args->owned)
        args->start_velocity[item] = view->velocity[item] =
            tes_scale(args->factor, view->velocity[item]);
    if (item > 0) return;
    args->held->temperature[0] = args->temperature;
    view->step_state->scale = args->noise_scale;
    for (int axis = 0; axis < 3; axis++) view->step_state->momentum[axis] *= args->factor;
}

typedef struct {
    tes_thermostat thermostat;
    bool is_chain;
    tes_annealing_args annealed;
} tes_thermostat_args;

/** Once a step, with the kinetic energy summed over the ranks: sets the velocities' scale. */
TES_PASS(thermostat)
{
    tes_step_state *step_state = view->step_state;
    tes_thermostat thermostat = args->thermostat;
    if (args->annealed.annealing)
        thermostat.thermal_energy = tes_annealed_thermal_energy(view, &args->annealed);
    step_state->scale =
        args->is_chain
            ? tes_chain_advance(&thermostat, &step_state->chain, step_state->kinetic)
            : TES_AS_REAL(tes_rescaling)(&thermostat, step_state->step, step_state->kinetic);
}

typedef struct {
    tes_scaling_table constrained_groups;
    double chance, thermal_speed;
    uint64_t seed;
    tes_annealing_args annealed; /**< If there is one, it replaces the thermal speed. */
} tes_collide_args;

/** For each update group, before a step: Andersen's thermostat, which strikes all the atoms that
 *  constraints join at once. Tallies the momentum that it adds. */
TES_PASS(collide)
{
    const tes_group group = view->group[item];
    const tes_group_type *group_type = &view->topology.group_type[group.group_type];
    const int64_t step = view->step_state->step;
    const int64_t random_key =
        group_type->is_coupled ? tes_scaling_group_of(&args->constrained_groups, group.anchor_id)
                               : group.anchor_id;
    if (tes_random_uniform(args->seed, step, random_key, group_type->is_coupled,
                           TES_RANDOM_COLLIDES) >= args->chance)
        return;
    const double thermal_speed = args->annealed.annealing
                                     ? sqrt(tes_thermal_energy_at(&args->annealed, step))
                                     : args->thermal_speed;
    for (int a = 0; a < group_type->size; a++) {
        tes_dvec *velocity = &view->velocity[group.first_atom + a];
        const tes_dvec drawn =
            tes_scale(thermal_speed * group_type->root_inv_mass[a],
                      TES_AS_REAL(tes_random_normal)(args->seed, step, group.anchor_id, a,
                                                     TES_RANDOM_COLLISION));
        for (int axis = 0; axis < 3; axis++)
            tally[axis] +=
                group_type->mass[a] * tes_component(tes_subtract(drawn, *velocity), axis);
        *velocity = drawn;
    }
}

typedef struct {
    double speed; /**< The noise's speed for a unit mass. */
    uint64_t seed;
    bool is_scaled; /**< Whether the step state's scale multiplies it. */
} tes_brownian_noise_args;

/** For each update group: the random part of a Brownian step, as the velocities that it starts
 *  with. */
TES_PASS(brownian_noise)
{
    const tes_group group = view->group[item];
    const tes_group_type *group_type = &view->topology.group_type[group.group_type];
    const double speed = args->is_scaled ? args->speed * view->step_state->scale : args->speed;
    for (int a = 0; a < group_type->size; a++)
        view->velocity[group.first_atom + a] =
            tes_scale(speed * group_type->root_inv_mass[a],
                      TES_AS_REAL(tes_random_normal)(args->seed, view->step_state->step,
                                                     group.anchor_id, a, TES_RANDOM_THERMOSTAT));
}

#endif
