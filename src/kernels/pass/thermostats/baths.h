/* Thermostats for parts of a System (see system/baths/baths.h). A pair lies within one migration
 * group, and the item of its first particle sees to both. */
#ifndef TES_KERNELS_PASS_THERMOSTATS_BATHS_H
#define TES_KERNELS_PASS_THERMOSTATS_BATHS_H

#include "kernels/pass/update.h"
#include "physics/wall.h"

/** A lone particle, as the first of two whose second is absent, or a pair. */
typedef struct {
    int count; /**< Of its particles. 0 for an atom that another item sees to, or that has no mass.
                */
    int atom[2];
    int thermostat; /**< As in the pattern. */
    tes_pair_masses masses;
} tes_bath_member;

TES_INLINE double tes_mass_in(const tes_view *view, const tes_pattern *pattern)
{
    return view->topology.group_type[pattern->group_type].mass[pattern->member];
}

TES_INLINE tes_bath_member tes_bath_member_at(const tes_view *view, int atom)
{
    const tes_pattern *pattern = tes_pattern_of(view, atom);
    const double mass = tes_mass_in(view, pattern);
    const int other = atom + pattern->partner;
    const bool is_pair = pattern->is_first_of_pair;
    const tes_bath_member member = {
        is_pair ? 2 : mass > 0 && other == atom,
        {atom, other},
        pattern->thermostat,
        tes_pair_masses_of(mass, is_pair ? tes_mass_in(view, tes_pattern_of(view, other)) : 0)};
    return member;
}

TES_GENERIC tes_dvec tes_normal_for(const tes_view *view, uint64_t seed, int atom,
                                    tes_random_purpose purpose)
{
    return TES_AS_REAL(tes_random_normal)(seed, view->step_state->step, view->atom[atom].id, 0,
                                          purpose);
}

typedef struct {
    double speed[2 + TES_BATHS]; /**< sqrt(kT), by bath after two for the other particles. */
    uint64_t seed;
    /** Gives a pair its relative velocity again, after constraints have changed its second's. */
    bool is_again;
} tes_draw_in_baths_args;

/** For each owned atom: draws velocities at the baths' temperatures. */
TES_PASS(draw_in_baths)
{
    const tes_bath_member own = tes_bath_member_at(view, item);
    if (own.count <= (args->is_again ? 1 : 0)) return;
    const double *speed = args->speed + 2 * own.thermostat;
    const tes_dvec normal =
        TES_AS_REAL(tes_normal_for)(view, args->seed, item, TES_RANDOM_VELOCITY);
    if (own.count == 1) {
        view->velocity[item] = tes_scale(speed[0] / sqrt(own.masses.mass[0]), normal);
        return;
    }
    tes_dvec v[2] = {
        tes_scale(speed[0] * sqrt(own.masses.inv_total),
                  TES_AS_REAL(tes_normal_for)(view, args->seed, own.atom[1], TES_RANDOM_VELOCITY)),
        tes_scale(speed[1] / sqrt(own.masses.reduced), normal)};
    if (args->is_again) {
        const tes_group_type *type =
            &view->topology.group_type[tes_pattern_of(view, item)->group_type];
        if (type->size == 1 && !type->is_coupled)
            view->velocity[item] = tes_add(view->velocity[own.atom[1]], v[1]);
        return;
    }
    tes_join_pair(&own.masses, v);
    view->velocity[item] = v[0];
    view->velocity[own.atom[1]] = v[1];
}

typedef struct {
    double dt;
} tes_constrained_kick_args;

TES_GENERIC void tes_kick_group(const tes_view *view, double dt, tes_group group,
                                int constraint_kind)
{
    const tes_constraint_graph graph = tes_constraint_graph_of(constraint_kind);
    const int first = group.first_atom;
    tes_group_state state;
    tes_group_load(view, group, graph, view->position + first, view->velocity + first, &state);
    tes_vec force[TES_GROUP_ATOMS];
    TES_UNROLL
    for (int a = 0; a < graph.size; a++) force[a] = TES_AS_REAL(tes_force_on)(view, first + a);
    tes_group_kick(graph, dt, force, &state);
    tes_constrain_velocities(graph, &state.constraint_system, state.velocity);
    TES_UNROLL
    for (int a = 0; a < graph.size; a++)
        view->velocity[first + a] = tes_subtract(state.velocity[a], view->step_state->com_velocity);
}

/** For each update group: a middle scheme up to its thermostat, but for the drift. */
TES_PASS(constrained_kick)
{
    const tes_group group = view->group[item];
#define TES_KICK(known) TES_AS_REAL(tes_kick_group)(view, args->dt, group, known)
    TES_WITH_CONSTRAINT_KIND(view->topology.group_type[group.group_type].constraint_kind, TES_KICK)
#undef TES_KICK
}

typedef struct {
    int thermostat; /**< As in a pattern. */
} tes_bath_kinetic_args;

/** For each owned atom: tallies the kinetic energies of one thermostat's two baths. */
TES_PASS(bath_kinetic)
{
    const tes_bath_member own = tes_bath_member_at(view, item);
    if (own.count == 0 || own.thermostat != args->thermostat) return;
    tes_dvec v[2] = {view->velocity[item], view->velocity[own.atom[1]]};
    if (own.count == 2) {
        tes_split_pair(&own.masses, v);
        tally[1] += own.masses.reduced * tes_dot(v[1], v[1]) / 2;
    }
    tally[0] += (own.masses.mass[0] + own.masses.mass[1]) * tes_dot(v[0], v[0]) / 2;
}

typedef struct {
    tes_thermostat bath[2];
    tes_annealing_args annealed; /**< Of the first bath. */
    const double *kinetic;
    tes_chain *chain;
    double *scale;
} tes_bath_chain_args;

/** For each of a thermostat's two baths: advances its chain. As in OpenMM, particles at rest leave
 *  both chains as they are. */
TES_PASS(bath_chain)
{
    tes_thermostat bath = args->bath[item];
    if (item == 0 && args->annealed.annealing)
        bath.thermal_energy = tes_annealed_thermal_energy(view, &args->annealed);
    const bool rests = bath.freedom == 0 || (args->bath[0].freedom > 0 && args->kinetic[0] < 1e-8);
    tes_chain chain = args->chain[item];
    args->scale[item] = rests ? 1 : tes_chain_advance(&bath, &chain, args->kinetic[item]);
    args->chain[item] = chain;
}

typedef struct {
    const double *scale; /**< By bath. */
    tes_atom_extras rest;
} tes_scale_in_baths_args;

/** For each owned atom: leaves the mean of its velocities before and after the thermostat, with
 *  which the update drifts, and notes the rest of the change. */
TES_PASS(scale_in_baths)
{
    const tes_bath_member own = tes_bath_member_at(view, item);
    if (own.count == 0) return;
    tes_dvec half[2] = {view->velocity[item], view->velocity[own.atom[1]]};
    if (own.count == 2) tes_split_pair(&own.masses, half);
    TES_UNROLL
    for (int k = 0; k < 2; k++)
        half[k] = tes_scale(
            own.thermostat ? (args->scale[2 * own.thermostat - 2 + k] - 1) / 2 : 0.0, half[k]);
    if (own.count == 2) tes_join_pair(&own.masses, half);
    TES_UNROLL
    for (int a = 0; a < 2; a++) {
        if (own.masses.mass[a] == 0) continue;
        tes_dvec *velocity = &view->velocity[own.atom[a]];
        /* The update takes the centre-of-mass velocity away. */
        *velocity = tes_add(tes_add(*velocity, half[a]), view->step_state->com_velocity);
        *tes_extras_at(args->rest, own.atom[a]) = half[a];
    }
}

typedef struct {
    tes_atom_extras rest; /**< What `scale_in_baths` has noted, unless its address is NULL. */
    double wall, dt;
    double limit;                       /**< The length at which a pair fails the step. */
    double speed[TES_MOST_THERMOSTATS]; /**< sqrt(kT) of each one's relative motion. */
} tes_finish_in_baths_args;

TES_INLINE void tes_add_velocity(const tes_view *view, int atom, double mass, tes_dvec change,
                                 double *momentum)
{
    view->velocity[atom] = tes_add(view->velocity[atom], change);
    momentum[0] += mass * change.x;
    momentum[1] += mass * change.y;
    momentum[2] += mass * change.z;
}

/** For each owned atom, after the update: completes the velocities, and brings pairs back from
 *  beyond the wall. Tallies the momentum that it adds. */
TES_PASS(finish_in_baths)
{
    const tes_bath_member own = tes_bath_member_at(view, item);
    TES_UNROLL
    for (int a = 0; a < 2; a++)
        if (args->rest.at && own.count > 0 && own.masses.mass[a] > 0)
            tes_add_velocity(view, own.atom[a], own.masses.mass[a],
                             *tes_extras_at(args->rest, own.atom[a]), tally);
    if (own.count < 2 || args->wall == 0) return;
    const tes_dvec apart = tes_subtract(view->position[item], view->position[own.atom[1]]);
    if (!(tes_dot(apart, apart) > args->wall * args->wall)) return;

    const double length = tes_length(apart);
    if (length > args->limit) view->step_state->past_wall = view->atom[item].id + 1;
    const tes_dvec along = tes_scale(1 / length, apart);
    const tes_rebound rebound = tes_rebound_from(
        args->wall, length,
        tes_dot(along, tes_subtract(view->velocity[item], view->velocity[own.atom[1]])),
        args->speed[own.thermostat - 1] / sqrt(own.masses.mass[0]), args->dt);
    TES_UNROLL
    for (int a = 0; a < 2; a++) {
        const int atom = own.atom[a];
        const double part = a == 0 ? own.masses.share[1] : -own.masses.share[0];
        tes_add_velocity(view, atom, own.masses.mass[a], tes_scale(part * rebound.rate, along),
                         tally);
        TES_AS_REAL(tes_move_atom)(
            view, atom, tes_add_scaled(view->position[atom], part * rebound.length, along));
    }
}

#endif
