/* The interface of a force module, and what the modules share.
 *
 * A module is a family of kernels, not one of OpenMM's Force classes, so fused kernels stay fused.
 * Its hooks run on the host, never for each atom. docs/architecture.md has a recipe. */
#ifndef TES_FORCES_MODULE_H
#define TES_FORCES_MODULE_H

#include "decomp/partition.h"
#include "forces/parts.h"
#include "plan/run_plan.h"

typedef struct tes_forces tes_forces;

/** What the meshes add to the forces. They add any other outputs in full. */
typedef enum {
    TES_MESH_FORCES,  /**< Their forces. */
    TES_MESH_IMPULSE, /**< Those times the plan's `mesh_every`. */
    TES_NO_MESH_FORCES
} tes_mesh_part;

/** What one evaluation of the forces is to do. */
typedef struct {
    unsigned outputs;       /**< TES_ENERGIES and the other bits of kernels/view.h. */
    int nb_set;             /**< With TES_POTENTIALS, the set whose charges they belong to. */
    bool prune;             /**< Whether to renew the inner neighbour lists first. */
    bool constrained_terms; /**< Whether to include TES_SET_CONSTRAINED, which must be claimed. */
    tes_mesh_part mesh_part;

    /** Queues the integrator's work that begins a step and can run beside the forces. NULL if the
     *  evaluation begins no step. */
    void (*begin_step)(void *context);
    void *context;
    bool step_has_begun; /**< For a second evaluation within one step. */

    /* For schedules. */
    bool applies_offsets;   /**< Whether scheduled offsets may have changed. */
    bool is_before_switch;  /**< Whether parameters are to be those of the step before. */
    bool only_custom_terms; /**< Leaves out built-in terms, pair lists and meshes. */

    /* For other states. */
    uint32_t skipped_parts; /**< The bits of forces/parts.h. */
    bool is_for_energies;   /**< Whether the forces will be thrown away. */
} tes_force_request;

/** The places in an evaluation where a module can queue work. forces/evaluate.c alone gives them
 *  their streams and their order. */
typedef enum {
    TES_STAGE_BEFORE_FORK, /**< Ahead of all streams. */
    TES_STAGE_LOCAL,       /**< Needs only owned atoms. */
    TES_STAGE_BEFORE_HALO, /**< Likewise, and is short: the halo and the terms wait for it. */
    TES_STAGE_TERMS, /**< Has the ghosts' and the global atoms' positions. Sends no messages. */
    TES_STAGE_WITH_GHOSTS, /**< Beside the terms. Also has the copy of forces/nonperiodic.h, and may
                              send messages. */
    TES_STAGE_CVS, /**< Needs only owned atoms, and has a communicator of its own. If a collective
                      variable is of pairs, it is like TES_STAGE_MULTIPASS instead. */
    TES_STAGE_MULTIPASS,   /**< Has pruned lists, and may exchange halo fields. */
    TES_STAGE_LONG_RANGE,  /**< Needs only owned atoms, and may use the mesh's communicator. */
    TES_STAGE_AFTER_RETURN /**< Follows the return of the ghosts' forces, and may make the host
                              wait. */
} tes_force_stage;

typedef enum {
    TES_CHANGED_BOX, /**< The view's box, which the host may not know. What a module queues may be
                        replayed from a step graph, as in `enqueue`. */
    TES_CHANGED_DOMAINS, /**< The domain boundaries, the tiles or the plan. A repartition follows.
                          */
    TES_CHANGED_PARAMETERS, /**< The global parameters. */
    TES_CHANGED_NB_PARAMS,  /**< Charges or Lennard-Jones parameters. */
    TES_CHANGED_FORMULAE, /**< The parameter buffer, and what points into it. A repartition follows.
                           */
    TES_CHANGED_CLOCK     /**< The model's first step or time, or the time step of the plan. */
} tes_force_change;

/** What a module is made from, besides the model and the plan. */
typedef struct {
    const tes_options *options;
    double dt;         /**< The integrator's, even where no steps are taken. */
    bool has_barostat; /**< Whether one will act. */
    bool resumes;      /**< Whether a checkpoint will set the saved state. */
    tes_registry *registry;
} tes_force_setup;

/** Any hook but `create` may be NULL. `self` is what that returned. All but `changed` and
 *  `add_constant_terms` are collective. */
typedef struct tes_force_module {
    /** Declares any state, and returns the module's data from tes_allocate(), or NULL if the model
     *  has none of its forces. There are no atoms yet. */
    void *(*create)(tes_forces *forces, const tes_force_setup *setup);
    /** Once the owned atoms and the ghosts have new slots, and the terms are claimed. */
    void (*repartition)(tes_forces *forces, void *self);
    void (*changed)(tes_forces *forces, void *self, tes_force_change what);
    /** Before a step is queued or replayed, if the module has set `needs_host`. It may wait for the
     *  device. Returns whether it has made the step graphs stale, which it must do on all ranks. */
    bool (*before_step)(tes_forces *forces, void *self, int64_t step);
    /** Called for every stage. What it queues may be replayed from a step graph, so it must not
     *  allocate, and whatever changes from step to step must be in the back end's memory. */
    void (*enqueue)(tes_forces *forces, void *self, tes_force_stage stage,
                    const tes_force_request *request);
    /** Adds to host sums what needs no atoms, in the present box: self terms and tails. */
    void (*add_constant_terms)(tes_forces *forces, void *self, double *sums);
    /** Tells of any failure since the last call. */
    tes_status (*check)(tes_forces *forces, void *self, tes_error *err);
    /** Releases what `self` points to, but for blocks of the back end. */
    void (*destroy)(tes_forces *forces, void *self);
    /** Whether its TES_STAGE_AFTER_RETURN reads what the beginning of the step writes. */
    bool reads_step_state;
    /** Whether its steps take every count that a repartition changes as a tes_item_count. If not,
     *  each repartition on several ranks makes the step graphs stale. */
    bool stores_counts;
    /** Whether it evaluates only the nonbonded sets that tes_evaluates_nb_set() names. */
    bool serves_nb_sets;
} tes_force_module;

typedef struct {
    const tes_force_module *module;
    void *self;
} tes_active_module;

/** The global atoms as a system of their own (see forces/nonperiodic.h). */
typedef struct {
    tes_local local; /**< In a box that keeps its images out of reach. */
    tes_neighbours neighbours;
    void *lever_arm; /**< By slot. */
    double
        *spare_accumulator; /**< Takes the sums of ranks other than the first, and is never read. */
} tes_nonperiodic;

/** How steps follow the schedules of forces (see forces/switching.h). */
typedef struct {
    tes_schedule_reach reach;
    bool is_on;       /**< Whether the steps being queued change a force's parameter. */
    int sums_work;    /**< Saved, since a run from before there was a column for it has none. */
    bool has_offsets; /**< Whether they have been applied since the last repartition. */

    /* In the back end's memory. */
    double *sums; /**< Two buffers like the accumulator's: before and after a change. */
    double *work; /**< This rank's, since the last review. */
    struct tes_offset_copy *copy;
    tes_live_offset *offset;
    int copies;
} tes_switching;

typedef struct {
    uint64_t key; /**< A hash of what the graph holds. */
    int64_t graph_epoch;
    bool is_recorded;
} tes_state_graph;

/** What the evaluations of other states keep (see forces/states.h). */
typedef struct {
    bool has_offsets;      /**< Whether the back end applies those, whenever parameters change. */
    double *values, *sums; /**< In the back end's memory. */
    tes_download download;
    tes_state_graph graph[TES_STATE_GRAPHS];
    int oldest_graph;
} tes_state_buffers;

struct tes_forces {
    /* Borrowed from the simulation. The last three are the partition's. */
    tes_model *model;
    tes_run_plan *plan;
    tes_partition *partition;
    tes_local *local;
    tes_backend *backend;
    tes_profile *profile;

    TES_ARRAY(tes_active_module)
    active; /**< The modules that the model needs, in the table's order. */
    tes_nonperiodic nonperiodic;
    tes_switching switching;
    tes_state_buffers states;

    /* In the back end's memory. */
    tes_param_buffer params;      /**< Zeroed unless there are custom or multi-pass forces. */
    tes_schedule *schedule;       /**< The model's schedules. */
    tes_nb_params *offset_params; /**< By offset target. */
    void *torque;                 /**< By slot, summed like the forces. NULL without ellipsoids. */
    void *lever_arm;              /**< By slot, for the cutoff's impulse. */

    int inner_force;   /**< The force that is being evaluated apart, or 0. */
    int force_range;   /**< The power of two up to which sums of forces are exact. */
    bool are_in_place; /**< Whether an evaluation has left forces, which the next must clear. */
    bool has_constrained_terms; /**< Whether those have been claimed since the repartition. */
    bool needs_host;            /**< Whether it acts between any two steps, so no graph has two. */
    double compile_seconds;     /**< Spent on the custom forces' kernels. */
};

/** Leaves out of later evaluations, and of their constant terms, the loaded force groups that have
 *  no bit in `groups`. The model's own groups restore the usual choice. Local, like the next two.
 */
void tes_select_groups(tes_forces *forces, uint32_t groups);

/** Whether evaluations have a group or a force at present, provided that it is loaded. */
bool tes_group_counts(const tes_forces *forces, int group);
bool tes_force_counts(const tes_forces *forces, int force);

/** A module's data, or NULL if it is not active. Local. */
void *tes_module_data(const tes_forces *forces, const tes_force_module *module);

/** Whether the work being queued includes a force. Inner forces are evaluated one by one. Local. */
bool tes_evaluates_force(const tes_forces *forces, int force);

/** The same for a nonbonded set. Local. */
bool tes_evaluates_nb_set(const tes_forces *forces, int nb_set);

/** Calls every module's `changed`. Local. */
void tes_forces_changed(tes_forces *forces, tes_force_change what);

#endif
