/* The parts of a simulation. Only the engine's own files and its tests see them. */
#ifndef TES_ENGINE_PARTS_H
#define TES_ENGINE_PARTS_H

#include "engine/scheme/state.h"
#include "engine/simulation.h"
#include "integrate/stepper.h"

/** What a step graph was recorded for. */
typedef struct {
    int steps, force_range;
    int64_t graph_epoch;
} tes_graph_key;

/** The step graphs. Where there are messages, all ranks record and replay them together. */
typedef struct {
    tes_graph_key key[TES_STEP_GRAPHS];
    int64_t agreed_epoch; /**< The back end's, when the ranks last agreed whether any was stale. */
    int plain_steps_due;  /**< Before the next recording, to connect any new peers. */
    bool have_lasted;     /**< Whether they have outlasted a list interval. */
    bool has_moved;       /**< Whether a Monte Carlo move has connected what its sums need. */
    int steps_to_wait;    /**< After a change that may soon come again: before any recording. */
} tes_step_graphs;

/** Steps that are queued at one temperature. */
typedef struct {
    int steps;
    double temperature;
} tes_queued_steps;

/** How far a list interval has come, if it has paused. A repartition zeroes it. */
typedef struct {
    int steps;       /**< Since the repartition. They have passed a review. */
    int prune_age;   /**< Steps since the inner list was pruned. At 0 the next step prunes. */
    double residual; /**< The coupled constraints' largest in those steps. */
    double closing;  /**< How much closer any two atoms can have come in them, in nm. */
    tes_box box;     /**< After those steps. */
} tes_interval_progress;

struct tes_simulation {
    /* Decided before the atoms are dealt out. */
    MPI_Comm comm;
    tes_model model;
    tes_integrator integrator;
    tes_run_plan plan;
    tes_backend *backend;
    tes_watchdog *watchdog;            /**< NULL unless it watches a device. */
    tes_plugins *plugins;              /**< May be NULL. */
    tes_activity *activity;            /**< May be NULL. */
    const volatile sig_atomic_t *stop; /**< As in tes_options. */

    tes_registry registry;
    tes_partition partition;
    tes_forces forces;
    tes_stepper stepper;
    tes_scheme_state scheme; /**< Zeroed for a lone built-in integrator. */

    tes_list_tuning list_tuning; /**< The same bits on all ranks: see tes_share_list_tuning(). */
    tes_download inspection;     /**< The step state at the end of a list interval. */
    double *pair_work; /**< In the back end's memory: the list tuning's weights, by pattern. */
    bool has_pair_work_of_states; /**< Whether those suit every state that it will be in. */
    tes_step_graphs graphs;

    tes_interval_progress interval;
    tes_dvec *paused_position; /**< In the back end's memory: where a rollback returns to. */
    TES_ARRAY(tes_queued_steps) queued; /**< Steps past the last review. */
    int queued_steps;                   /**< Their sum. */
    bool needs_double;                  /**< See tes_simulation_needs_double(). */
    bool is_unconstrained; /**< Whether the positions are as given, until the next step. */

    int minimizer_column; /**< The first of the minimiser's per-atom extras, if it has any. */
    double *by_force, *by_cv, *by_state; /**< The last measurement's energies. */
    tes_dvec *field; /**< In the back end's memory: room for a field of ellipsoids. */
};

#endif
