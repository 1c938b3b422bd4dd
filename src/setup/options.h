/* What a caller can choose about a simulation. */
#ifndef TES_SETUP_OPTIONS_H
#define TES_SETUP_OPTIONS_H

#include <stdio.h>

#include "backend/link.h"
#include "base/activity.h"
#include "base/selection.h"
#include "decomp/mpi/watchdog.h"
#include "kernels/direct.h"
#include "kernels/live_parameters.h"
#include "model/ewald/choice.h"
#include "tessera.h"

typedef enum { TES_DEVICE_AUTO, TES_DEVICE_CPU, TES_DEVICE_GPU } tes_device;
typedef enum { TES_PRECISION_AUTO, TES_PRECISION_MIXED, TES_PRECISION_DOUBLE } tes_precision;

/** Exact pair lists miss no pair. Estimated ones miss a few, within a tolerance on the energy
 * drift. */
typedef enum { TES_LISTS_AUTO, TES_LISTS_EXACT, TES_LISTS_ESTIMATED } tes_list_policy;

/** How the ranks share the mesh (see decomp/mesh/split.h). */
typedef enum {
    TES_STRATEGY_AUTO,
    TES_STRATEGY_REPLICATED,
    TES_STRATEGY_SLABS,
    TES_STRATEGY_MULTILEVEL
} tes_strategy;

/** How a step's messages to neighbours travel within a node. On the CPU, MPI stands for NCCL. */
typedef enum { TES_TRANSPORT_AUTO, TES_TRANSPORT_NCCL, TES_TRANSPORT_DIRECT } tes_transport_kind;

typedef enum {
    TES_AS_GIVEN,
    TES_MONTE_CARLO,
    TES_CELL_RESCALING,
    TES_CONSTANT_VOLUME
} tes_barostat_choice;

/** A --schedule. */
typedef struct {
    char name[TES_NAME_BYTES];
    char unit; /**< 'K' or 'b' if a value is in kelvin or in bar, or else 0. */
    int legs;
    double value[TES_MOST_LEGS + 1], time[TES_MOST_LEGS]; /**< The times are the legs' lengths. */
} tes_ramp;

/** What the PLUMED plug-in is made from (see setup/plumed/plumed.h). Any may be NULL. */
typedef struct {
    const char *input, *log;
    const char *folder; /**< A run's. */
    bool is_deterministic;
} tes_plumed_options;

typedef struct {
    const tes_plugin *plugin;
    const char *path, *arguments;   /**< Of a plug-in from a library; each may be NULL. */
    bool is_plumed;                 /**< Its `arguments` are then a fingerprint of its input. */
    struct tes_step_record *record; /**< With TES_CALL_ONCE, on rank 0. */
} tes_plugin_entry;

/** The plug-ins of a command or a context (see setup/plugins.h). */
typedef struct {
    TES_ARRAY(tes_plugin_entry) entries;
    tes_plumed_options plumed;
    MPI_Comm comm;
    bool is_open, has_started;
} tes_plugins;

static inline int64_t tes_plugin_count(const tes_plugins *plugins)
{
    return plugins ? plugins->entries.count : 0;
}

/** Zero means the default throughout. */
typedef struct {
    tes_device device;
    tes_precision precision;
    tes_list_policy lists;
    tes_mesh_kind mesh;
    int mesh_levels;
    double coulomb_cutoff; /**< In nm. 0 leaves it to the mesh's kind. */
    int mesh_every;        /**< The steps from one impulse of the meshes to the next. */
    int copies[3];
    bool dynamics; /**< Whether steps will be taken. Constraints are then met from the start. */

    bool deterministic; /**< Makes every sum exact (see forces/exact_sums.c). */
    bool minimizes;     /**< Meets constraints as `dynamics` does, with all masses 1. */
    bool is_live;       /**< Whether the caller may change global parameters. */
    /** Whether constraints are met only at the first step, and missing velocities are zero. */
    bool takes_state_as_given;
    bool takes_repeats;   /**< Whether the input may have those. tes_load_input() sets it. */
    tes_plugins *plugins; /**< Open plug-ins, or NULL. */

    /* Options that replace what the input says. */
    tes_parameters parameters;
    TES_ARRAY(tes_ramp) schedules;
    const char *states; /**< A file of other parameters at which to measure the energy. */
    /** The parameters of a table of replicas, whose values do not count. They are valid names. */
    tes_parameters varying;
    const char *restraint_positions; /**< A .gro file for GROMACS's position restraints. */
    uint32_t groups;                 /**< A bit for each force group to evaluate. */
    tes_integrator_kind integrator;
    tes_barostat_choice barostat;
    bool has_temperature, has_friction, has_pressure, has_seed;
    double dt, temperature, friction, pressure, barostat_time;
    uint64_t seed;
    bool draws_velocities; /**< Even if the State has velocities. */
    bool no_work;          /**< Whether the schedules' work is left unsummed. */
    bool has_drude_temperature, has_drude_friction, has_drude_wall;
    double drude_temperature, drude_friction, drude_wall;

    /* Options that decide who computes what and when. Only a multilevel mesh changes what comes
     * out. */
    int bricks[3]; /**< The rank grid. */
    int ranks_per_node;
    tes_strategy strategy;
    int slabs;
    tes_link link[TES_LINK_KINDS];
    tes_transport_kind transport;
    bool no_balance, no_graphs, no_overlap;
    int simulations_per_gpu; /**< That work at the same time, on threads of this process. */
    bool loopback;  /**< Sends halos along every axis, also where a rank is its own neighbour. */
    bool rehearses; /**< Runs one rank of the job, with its own images as the others. */

    FILE *notices;          /**< Where rank 0 tells of input that has no effect, or NULL. */
    tes_activity *activity; /**< Where rank 0 tells of long waits, or NULL. */
    /** A force module to add to the table's, or NULL. The tests of that interface set it. */
    const struct tes_force_module *test_module;
    /** Treats tables of any size as large (see decomp/summed_table.h). Their tests set it. */
    bool splits_small_tables;
    /** Has `auto` try direct exchange even where that gains nothing. Its tests set these two. */
    bool always_tries_direct;
    tes_direct_testing direct_testing;
    /** Not 0 once this rank has been told to stop, which ends a program's endless loop. May be
     * NULL. */
    const volatile sig_atomic_t *stop;
    tes_watchdog *watchdog; /**< Is told of the device's work. May be NULL. */
} tes_options;

/** A trajectory that options or the input ask for. */
typedef struct {
    const char *name; /**< Of its file, whose ending gives its format. NULL for the default one. */
    int64_t every;    /**< Steps between positions: 0 for none, and negative for the default. */
    bool has_format, xtc, unwrapped, velocities, forces;
    const char *select, *index, *index_group; /**< Each may be NULL. */

    /* What only the input can ask for. */
    int64_t velocities_every, forces_every; /**< In a TRR file; 0 for none. */
    double precision;                       /**< XTC's units in a nm, or 0 for 1000. */
    const tes_id_range *ranges;             /**< The atoms of one copy, or NULL for all. */
    int64_t range_count;
} tes_trajectory_options;

enum { TES_MOST_TRAJECTORIES = 33 };

/** What a run records. Only `report_every` may change when it goes on. */
typedef struct {
    int64_t report_every; /**< 0 for never; negative for the default. */
    bool by_force;
    bool ends_with_checkpoint; /**< In place of a State in text. */
    /** The default trajectory, and then so many that have names. */
    tes_trajectory_options trajectory[TES_MOST_TRAJECTORIES];
    int named;
} tes_record_options;

#endif
