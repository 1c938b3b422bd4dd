/* A CustomIntegrator as the engine runs it: a *scheme* of actions, whose kernels have fused its
 * steps. Each member of a CompoundIntegrator has a scheme, which for a built-in one is empty. All
 * local. */
#ifndef TES_MODEL_SCHEME_SCHEME_H
#define TES_MODEL_SCHEME_SCHEME_H

#include "formula/program.h"
#include "kernels/scheme.h"

/** Forces are cached by what they cover: the integrator's groups, or group g as cache g + 1. */
enum { TES_FORCE_CACHES = 1 + TES_FORCE_GROUPS };

/** A formula reads the scalars as TES_OWN and its loads as TES_VARIABLES. After its gate come the
 *  outputs for its stores. A per-DOF operand takes three places. */
typedef struct {
    int32_t kind; /**< A tes_stage_kind. */
    tes_program program;
    int32_t first_load, loads, first_store, stores; /**< Among the operands. */
} tes_scheme_stage;

typedef struct {
    uint32_t does; /**< TES_IS_GLOBAL and the other bits of kernels/scheme.h. */
    int32_t first_stage, stages;
    int32_t sums, draws, forces;
    int32_t force_cache[TES_KERNEL_FORCES];
} tes_scheme_kernel;

typedef enum {
    TES_ACTION_EVALUATE, /**< Fills the cache `index`, unless that is valid. */
    TES_ACTION_KERNEL,
    TES_ACTION_UPDATE_STATE,
    TES_ACTION_BRANCH, /**< Goes to `target` if the host finds the stage `index` to be 0. */
    TES_ACTION_JUMP    /**< Goes back to `target`. */
} tes_action_kind;

typedef struct {
    int32_t kind, index, target;
    int32_t step; /**< In the program. */
    bool needs_energy;
    bool wants_energy; /**< Whether this or a later action needs it, at the same positions. */
} tes_scheme_action;

/** An energy, or its derivative by a parameter. Its scalar is followed by two for its constant
 *  terms (see tes_total_args). */
typedef struct {
    int32_t cache, parameter, scalar; /**< `parameter` is -1 for the energy itself. */
} tes_scheme_energy;

typedef struct {
    char name[TES_NAME_BYTES];
    int32_t member, is_per_dof;
    int32_t index; /**< Its scalar, or its column. */
    /** A per-DOF variable's first values: one vector for all, or one for each atom of a copy. */
    int64_t first_vector, vectors;
} tes_scheme_variable;

typedef struct {
    tes_integrator settings;
    int32_t steps; /**< Of the program. */
    int32_t first_action, end_action;
    int32_t kinetic_kernel; /**< Sums the kinetic energy. -1 for the usual expression. */
    uint64_t read_forces;   /**< A bit for each cache whose forces it reads. */
    uint32_t does;          /**< All that its kernels do. */
    bool sets_step_size, updates_state;
} tes_scheme;

/** How the programs use a global parameter. The host applies what offsets, long-range corrections,
 *  thermostats or barostats read. */
typedef enum { TES_NEVER_SET, TES_SET_ON_DEVICE, TES_SET_THROUGH_HOST } tes_parameter_use;

typedef struct {
    TES_ARRAY(tes_scheme) member; /**< Empty for a lone built-in integrator. */
    int current;                  /**< As in the input. */
    bool is_compound;
    TES_ARRAY(tes_scheme_action) action;
    TES_ARRAY(tes_scheme_kernel) kernel;
    TES_ARRAY(tes_scheme_stage) stage;
    TES_ARRAY(tes_operand) operand;
    tes_code code;
    int longest; /**< The most steps, inputs or outputs of a formula. */
    TES_ARRAY(double) tables;

    TES_ARRAY(double) scalars; /**< Their first values. */
    int end_of_globals;        /**< Later scalars never outlast a time step. */
    TES_ARRAY(tes_scheme_energy) energy;
    TES_ARRAY(uint8_t) parameter_use;
    TES_ARRAY(tes_scheme_variable) variable;
    TES_ARRAY(tes_dvec) vectors;
    int columns;
    bool keeps_arms; /**< Whether constraints need directions from an earlier kernel. */
} tes_schemes;

#define TES_SCHEME_ARRAYS(X) \
    X(schemes.member)        \
    X(schemes.action)        \
    X(schemes.kernel)        \
    X(schemes.stage)         \
    X(schemes.operand)       \
    X(schemes.code.step)     \
    X(schemes.code.output)   \
    X(schemes.code.table)    \
    X(schemes.tables)        \
    X(schemes.scalars)       \
    X(schemes.energy)        \
    X(schemes.parameter_use) \
    X(schemes.variable)      \
    X(schemes.vectors)

/** Whether a program sets this global parameter. */
static inline bool tes_schemes_set(const tes_schemes *schemes, int parameter)
{
    return parameter < schemes->parameter_use.count &&
           schemes->parameter_use.at[parameter] != TES_NEVER_SET;
}

/** The current member if its program sets dt, or else NULL. */
static inline const tes_scheme *tes_scheme_that_sets_dt(const tes_schemes *schemes)
{
    const tes_scheme *own = schemes->member.count ? &schemes->member.at[schemes->current] : NULL;
    return own && own->sets_step_size ? own : NULL;
}

#endif
