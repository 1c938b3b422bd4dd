/* A CustomIntegrator at work: its variables, and how far its program has come.
 *
 * The host walks through the scheme's actions, and so writes *commands*, which hold all that the
 * device's work depends on. Equal commands can therefore be replayed from one step graph. The host
 * also works out the scalars that do not depend on the atoms, so that most conditions cost no
 * wait. Local unless marked. */
#ifndef TES_INTEGRATE_SCHEME_RUN_H
#define TES_INTEGRATE_SCHEME_RUN_H

#include "integrate/stepper.h"

typedef enum {
    TES_COMMAND_BEGIN,      /**< Only what its flags say. */
    TES_COMMAND_EVALUATE,   /**< Of the cache `index`. */
    TES_COMMAND_TAKE_FORCE, /**< Empties the slots into the cache `index`, or into none for -1. */
    TES_COMMAND_KERNEL,
    TES_COMMAND_REMOVE_COM,
    TES_COMMAND_PLACE_SITES,
    TES_COMMAND_END_STEP
} tes_command_kind;

/** A command's flags. The first three go with a beginning or an evaluation. */
enum {
    TES_COUNTS_STEP = 1,
    TES_UPDATES_VELOCITIES = 2, /**< By any AndersenThermostat and CMMotionRemover. */
    TES_FINDS_MOMENTUM = 4,
    TES_PRUNES = 8,
    TES_FINDS_ENERGIES = 16,
    TES_REMOVES_COM = 32,
    TES_LOADS_ARMS = 64,
    TES_STARTS_EARLY = 128
};

typedef struct {
    int32_t kind, index;
    uint32_t flags;
    int32_t draw;     /**< The first random draw, or the count of updates, within the time step. */
    int32_t in_place; /**< The cache whose forces are in the slots. */
    int32_t watch;    /**< Which of the TES_WATCHED_KERNELS a kernel that moves atoms counts as. */
} tes_scheme_command;

/** The state of the walk. */
typedef struct {
    int action;                /**< The next, or -1 between two time steps. */
    int draws, updates, jumps; /**< In this time step. */
    uint32_t put_off;          /**< Flags of a beginning, which waits for forces to run beside. */
    bool must_evaluate_first, has_updated_velocities, has_tried_move;

    uint64_t valid, with_energy; /**< By cache. */
    int in_place;                /**< The valid cache in the slots, or -1. */
    bool slots_hold_forces;
    bool removes_com, has_stale_sites, has_stale_parameters;
    bool has_moved_unconstrained;

    /* A *list use* is an evaluation of pairs at new positions. */
    bool has_moved, needs_check;
    int list_uses; /**< Since the repartition, which counts as one if the atoms move on first. */
    int prune_age, prune_every;
    int moves, most_moves; /**< Kernels that move atoms, between two list uses. */
    bool checks_lists;     /**< Whether the lists are checked before each evaluation. */
} tes_scheme_walk;

typedef struct {
    tes_stepper *stepper;
    const tes_schemes *schemes;
    int current;                       /**< The member of a CompoundIntegrator. */
    tes_integrator *settings;          /**< By member, as it last had them. */
    uint64_t list_caches, mesh_caches; /**< Those that have pairs, and meshes. */
    int first_column, arms_column;

    double *scalars;  /**< As of the last review. */
    double *foreseen; /**< After the commands so far, where they are known. */
    bool *is_known, are_all_known;
    double *work;
    bool *work_is_known;

    /* In the back end's memory. */
    double *stored, *tables;
    tes_box *start_box;
    void *kept_force[TES_FORCE_CACHES];
    tes_download download;
    bool has_kernels;

    tes_scheme_walk walk;
    TES_ARRAY(tes_scheme_command) commands; /**< That wait to be queued. */
} tes_scheme_run;

static inline const tes_scheme *tes_current_scheme(const tes_scheme_run *run)
{
    return &run->schemes->member.at[run->current];
}

/** Declares the variables. Without schemes in the model, it leaves the run zeroed. Collective. */
void tes_scheme_run_init(tes_scheme_run *run, tes_stepper *stepper, tes_registry *registry);

/** Accepts a zeroed one. */
void tes_scheme_run_free(tes_scheme_run *run);

uint32_t tes_groups_of_cache(const tes_model *model, int cache);

/** Gives the scalars the step size and the global parameters. */
void tes_follow_settings(tes_scheme_run *run);

/** Gives the device the scalars as of the last review. Collective. */
void tes_store_scalars(tes_scheme_run *run);

/** Gives the device the energies' constant terms, which depend on the parameters. */
void tes_store_constant_terms(tes_scheme_run *run);

/** Suits the run to a new partition. */
void tes_follow_partition(tes_scheme_run *run);

/** Takes a global stage on the host. Returns its outputs, and stores which of them are known. */
const double *tes_foresee(tes_scheme_run *run, const tes_scheme_stage *stage,
                          const bool **is_known);

/** Queues the scalars' way to the host. */
void tes_request_scalars(tes_scheme_run *run);

/** Waits for them, so that all are known. Returns this rank's own. Collective. */
const double *tes_take_scalars(tes_scheme_run *run);

#endif
