/* The work of a CustomIntegrator's kernels, in double precision.
 *
 * A kernel is a list of stages. A formula's stage takes one atom at a time, or runs once for the
 * global variables; a stage of constraints takes one update group at a time. The CPU interprets the
 * formulae, and the GPU compiles them at run time. */
#ifndef TES_KERNELS_SCHEME_H
#define TES_KERNELS_SCHEME_H

#include "kernels/advance.h"
#include "kernels/descriptors.h"
#include "kernels/item_count.h"
#include "kernels/pass/pass.h"

enum { TES_KERNEL_SUMS = 8, TES_KERNEL_FORCES = 4, TES_WATCHED_KERNELS = 4 };

/** What a kernel that moves atoms tallies: the largest squares of its own move, and of the
 *  displacement since the repartition. */
enum { TES_WATCH_STRIDE, TES_WATCH_PEAK, TES_KERNEL_WATCHES };

/** The first places among the scalars, which are all of a program's global numbers. The parameters
 *  are followed by the global variables, and then by energies and conditions. */
enum {
    TES_FIRST_SUM_SCALAR = 0,
    TES_FIRST_WATCH_SCALAR = TES_FIRST_SUM_SCALAR + TES_KERNEL_SUMS,
    TES_ELAPSED_TIME = TES_FIRST_WATCH_SCALAR + TES_WATCHED_KERNELS * TES_KERNEL_WATCHES,
    TES_STEP_SIZE,
    TES_FIRST_PARAMETER_SCALAR
};

/** What a formula reads or sets, besides the scalars that it reads directly. */
typedef enum {
    TES_OPERAND_MASS,
    TES_OPERAND_POSITION,
    TES_OPERAND_VELOCITY,
    TES_OPERAND_GAUSSIAN, /**< The index counts the kernel's draws, as for the next. */
    TES_OPERAND_UNIFORM,
    TES_OPERAND_FORCE, /**< The index is among the kernel's forces. */
    TES_OPERAND_PER_DOF,
    TES_OPERAND_SUM,
    TES_OPERAND_SCALAR,
    TES_OPERAND_PARAMETER,
    TES_OPERAND_KINDS
} tes_operand_kind;

typedef struct {
    int32_t kind, index;
} tes_operand;

typedef enum { TES_FORMULA_STAGE, TES_POSITION_STAGE, TES_VELOCITY_STAGE } tes_stage_kind;

/** What a kernel does, as bits. */
enum {
    TES_IS_GLOBAL = 1,
    TES_READS_POSITIONS = 2,
    TES_SETS_POSITIONS = 4,
    TES_READS_VELOCITIES = 8,
    TES_SETS_VELOCITIES = 16,
    TES_CONSTRAINS_POSITIONS = 32,
    TES_CONSTRAINS_VELOCITIES = 64,
    TES_ENDS_UNCONSTRAINED = 128, /**< It sets positions after its last constraints on them. */
    TES_TALLIES_MOMENTUM = 256,
    TES_SETS_PARAMETERS = 512,
    TES_SETS_HOST_PARAMETERS = 1024 /**< Among them is one that the host has to apply. */
};

typedef struct tes_scheme_args {
    int kernel;
    double *scalars;
    const double *tables;
    tes_param_buffer params;
    tes_atom_extras per_dof;
    uint64_t seed;
    int first_draw; /**< Counts the draws within a time step. */
    double tolerance;
    /** By atom, like the view's by slot. NULL for the forces that are in place. */
    const void *kept_force[TES_KERNEL_FORCES];
    bool reads_forces_in_place, removes_com;
    bool
        starts_early; /**< Whether a mesh's forces come just before (kernels/dependent_launch.h). */

    /** Where constraints keep their directions between kernels. */
    tes_atom_extras arms;
    bool loads_arms, stores_arms;

    double *watch;
    const tes_dvec *start_position;
    const tes_box *start_box; /**< NULL unless the box can change. */
} tes_scheme_args;

/** The seed of one of a time step's draws. The first has that of the built-in integrators. */
TES_ON_BOTH_SIDES uint64_t tes_seed_of_draw(uint64_t seed, int draw)
{
    return seed + 0x9E3779B97F4A7C15U * (uint64_t)draw;
}

/** One atom while a kernel works on it. */
typedef struct {
    int index, member;
    tes_group group;
    tes_dvec offset; /**< What its true position has beyond the stored one. */
    tes_dvec *position, *velocity, force;
} tes_scheme_atom;

TES_INLINE double tes_mass_of(const tes_view *view, const tes_scheme_atom *atom)
{
    return view->topology.group_type[atom->group.group_type].mass[atom->member];
}

TES_INLINE tes_dvec tes_random_fractions(uint64_t seed, int64_t step, const tes_scheme_atom *atom)
{
    uint32_t word[4];
    tes_random_words(seed, step, atom->group.anchor_id, atom->member, TES_RANDOM_PER_DOF, word);
    return tes_scale(1 / 4294967296.0, tes_vector(word[0] + 0.5, word[1] + 0.5, word[2] + 0.5));
}

TES_GENERIC tes_dvec tes_operand_value(const tes_view *view, const tes_scheme_args *args,
                                       const tes_scheme_atom *atom, tes_operand operand)
{
    const uint64_t seed = tes_seed_of_draw(args->seed, args->first_draw + operand.index);
    switch (operand.kind) {
    case TES_OPERAND_POSITION: return tes_add(*atom->position, atom->offset);
    case TES_OPERAND_VELOCITY: return *atom->velocity;
    case TES_OPERAND_GAUSSIAN:
        return TES_AS_REAL(tes_random_normal)(seed, view->step_state->step, atom->group.anchor_id,
                                              atom->member, TES_RANDOM_THERMOSTAT);
    case TES_OPERAND_UNIFORM: return tes_random_fractions(seed, view->step_state->step, atom);
    case TES_OPERAND_FORCE: {
        const tes_force_sum *kept = (const tes_force_sum *)args->kept_force[operand.index];
        return kept ? tes_widen(tes_force_value(kept[atom->index])) : atom->force;
    }
    case TES_OPERAND_PER_DOF: return tes_extras_at(args->per_dof, atom->index)[operand.index];
    default: return tes_scale(tes_mass_of(view, atom), tes_vector(1.0, 1.0, 1.0));
    }
}

/** Gives a formula's three inputs for one operand. */
TES_GENERIC void tes_load_operand(const tes_view *view, const tes_scheme_args *args,
                                  const tes_scheme_atom *atom, tes_operand operand, double *in)
{
    const tes_dvec value = TES_AS_REAL(tes_operand_value)(view, args, atom, operand);
    in[0] = value.x;
    in[1] = value.y;
    in[2] = value.z;
}

TES_INLINE void tes_store_operand(const tes_scheme_args *args, const tes_scheme_atom *atom,
                                  tes_operand operand, const double *out, double *sums)
{
    const tes_dvec value = tes_vector(out[0], out[1], out[2]);
    if (operand.kind == TES_OPERAND_POSITION)
        *atom->position = tes_subtract(value, atom->offset);
    else if (operand.kind == TES_OPERAND_VELOCITY)
        *atom->velocity = value;
    else if (operand.kind == TES_OPERAND_PER_DOF)
        tes_extras_at(args->per_dof, atom->index)[operand.index] = value;
    else
        sums[operand.index] += value.x + value.y + value.z;
}

/** A global formula's operands are random numbers, of one input each. */
TES_GENERIC double tes_global_draw(const tes_view *view, const tes_scheme_args *args,
                                   tes_operand operand)
{
    const uint64_t seed = tes_seed_of_draw(args->seed, args->first_draw + operand.index);
    const int64_t step = view->step_state->step;
    return operand.kind == TES_OPERAND_UNIFORM
               ? tes_random_uniform(seed, step, 0, 0, TES_RANDOM_GLOBAL)
               : TES_AS_REAL(tes_random_normal)(seed, step, 0, 1, TES_RANDOM_GLOBAL).x;
}

TES_INLINE void tes_store_global(const tes_scheme_args *args, tes_operand operand, double value)
{
    args->scalars[operand.index] = value;
    if (operand.kind != TES_OPERAND_PARAMETER) return;
    const int parameter = operand.index - TES_FIRST_PARAMETER_SCALAR;
    if (args->params.wide) args->params.wide[parameter] = value;
    if (args->params.narrow) args->params.narrow[parameter] = (float)value;
}

/** A group's arms run from its anchor to its other atoms. Constraints correct along those that it
 *  had when they last acted, or else when the time step began. */
typedef struct {
    tes_dvec to[TES_GROUP_ATOMS - 1];
} tes_arms;

TES_INLINE void tes_take_arms(int size, const tes_dvec *position, tes_arms *arms)
{
    TES_UNROLL
    for (int a = 1; a < TES_GROUP_ATOMS; a++)
        if (a < size) arms->to[a - 1] = tes_subtract(position[a], position[0]);
}

TES_INLINE void tes_start_arms(const tes_scheme_args *args, tes_group group, int size,
                               const tes_dvec *position, tes_arms *arms)
{
    tes_take_arms(size, position, arms);
    TES_UNROLL
    for (int a = 1; a < TES_GROUP_ATOMS; a++)
        if (args->loads_arms && a < size)
            arms->to[a - 1] = *tes_extras_at(args->arms, group.first_atom + a);
}

TES_INLINE void tes_finish_arms(const tes_scheme_args *args, tes_group group, int size,
                                const tes_arms *arms)
{
    TES_UNROLL
    for (int a = 1; a < TES_GROUP_ATOMS; a++)
        if (args->stores_arms && a < size)
            *tes_extras_at(args->arms, group.first_atom + a) = arms->to[a - 1];
}

/** Positions that a program has restored may be turned far from the arms, where SETTLE would find
 *  another solution than to leave them. */
TES_INLINE bool tes_triangle_is_met(const tes_group_type *group_type, const tes_dvec *position)
{
    const tes_constraint_graph graph = tes_constraint_graph_of(TES_GROUP_SETTLE);
    bool is_met = true;
    TES_UNROLL
    for (int k = 0; k < 3; k++) {
        const tes_dvec side = tes_constraint_difference(graph, k, position);
        const double target = group_type->length[k] * group_type->length[k];
        is_met = is_met && fabs(tes_dot(side, side) - target) <= 1e-10 * target;
    }
    return is_met;
}

TES_INLINE void tes_constrain_kind_positions(const tes_view *view, tes_group group, int kind,
                                             double tolerance, const tes_arms *arms,
                                             tes_dvec *position)
{
    const tes_constraint_graph graph = tes_constraint_graph_of(kind);
    tes_group_state state;
    state.group_type = &view->topology.group_type[group.group_type];
    state.anchor_id = group.anchor_id;
    if (graph.size == 1) return;
    if (kind == TES_GROUP_SETTLE && TES_RARELY(tes_triangle_is_met(state.group_type, position)))
        return;
    tes_dvec before[TES_GROUP_ATOMS] = {{0, 0, 0}};
    TES_UNROLL
    for (int a = 0; a < graph.size; a++) {
        if (a > 0) before[a] = arms->to[a - 1];
        state.move[a] = tes_subtract(tes_subtract(position[a], position[0]), before[a]);
    }
    tes_constraint_system_init(graph, &state.constraint_system, state.group_type->inv_mass, before);
    tes_group_constrain_moves(view, graph, kind == TES_GROUP_SETTLE, tolerance, &state);
    const tes_dvec anchor = position[0];
    TES_UNROLL
    for (int a = 0; a < graph.size; a++)
        position[a] = tes_add(anchor, tes_add(before[a], state.move[a]));
}

TES_INLINE void tes_constrain_group_positions(const tes_view *view, const tes_scheme_args *args,
                                              tes_group group, tes_arms *arms, tes_dvec *position)
{
    const tes_group_type *group_type = &view->topology.group_type[group.group_type];
#define TES_CONSTRAIN(known) \
    tes_constrain_kind_positions(view, group, known, args->tolerance, arms, position)
    TES_WITH_CONSTRAINT_KIND(group_type->constraint_kind, TES_CONSTRAIN)
#undef TES_CONSTRAIN
    tes_take_arms(group_type->size, position, arms);
}

TES_INLINE void tes_constrain_kind_velocities(const tes_view *view, tes_group group, int kind,
                                              const tes_dvec *position, tes_dvec *velocity)
{
    const tes_constraint_graph graph = tes_constraint_graph_of(kind);
    if (graph.size == 1) return;
    tes_group_state state;
    tes_group_load(view, group, graph, position, velocity, &state);
    tes_constrain_velocities(graph, &state.constraint_system, state.velocity);
    TES_UNROLL
    for (int a = 0; a < graph.size; a++) velocity[a] = state.velocity[a];
}

TES_INLINE void tes_constrain_group_velocities(const tes_view *view, tes_group group,
                                               const tes_dvec *position, tes_dvec *velocity){
#define TES_CONSTRAIN(known) tes_constrain_kind_velocities(view, group, known, position, velocity)
    TES_WITH_CONSTRAINT_KIND(view -> topology.group_type[group.group_type].constraint_kind,
                             TES_CONSTRAIN)
#undef TES_CONSTRAIN
}

/** Tallies an atom's move, before its new position is stored. */
TES_INLINE void tes_watch_move(const tes_view *view, const tes_scheme_args *args, int atom,
                               tes_dvec position, double *watch)
{
    tes_dvec start = args->start_position[atom];
    if (args->start_box) start = tes_box_deform(args->start_box, view->box, start);
    const tes_dvec stride = tes_subtract(position, view->position[atom]),
                   moved = tes_subtract(position, start);
    const double square = tes_dot(moved, moved);
    watch[TES_WATCH_STRIDE] = fmax(watch[TES_WATCH_STRIDE], tes_dot(stride, stride));
    watch[TES_WATCH_PEAK] = isnan(square) ? (double)INFINITY : fmax(watch[TES_WATCH_PEAK], square);
}

TES_INLINE void tes_add_momentum(double mass, tes_dvec velocity, double *momentum)
{
    momentum[0] += mass * velocity.x;
    momentum[1] += mass * velocity.y;
    momentum[2] += mass * velocity.z;
}

#endif
