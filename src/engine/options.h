/* What a caller can choose about a simulation. */
#ifndef TES_ENGINE_OPTIONS_H
#define TES_ENGINE_OPTIONS_H

#include <stdio.h>

#include "decomp/watchdog.h"
#include "model/scheme_choice.h"
#include "tessera.h"

typedef enum { TES_DEVICE_AUTO, TES_DEVICE_CPU, TES_DEVICE_GPU } tes_device;
typedef enum { TES_PRECISION_AUTO, TES_PRECISION_MIXED, TES_PRECISION_DOUBLE } tes_precision;

/** How the ranks share the mesh (see decomp/mesh_split.h). */
typedef enum { TES_STRATEGY_AUTO, TES_STRATEGY_REPLICATED, TES_STRATEGY_SLABS } tes_strategy;

/** An exchange takes its latency, and more for each message and each byte. In seconds. */
typedef struct {
    double latency, per_message, per_byte;
} tes_link;

enum { TES_WITHIN_NODE, TES_BETWEEN_NODES, TES_LINK_KINDS };

typedef enum {
    TES_AS_GIVEN,
    TES_MONTE_CARLO,
    TES_CELL_RESCALING,
    TES_CONSTANT_VOLUME
} tes_barostat_choice;

typedef struct {
    tes_parameter from;
    double to, time;
} tes_ramp;

typedef struct {
    const tes_plugin *plugin;
    const char *path, *arguments; /**< Of one that comes from a library; each may be NULL. */
} tes_plugin_entry;

/** See engine/plugins.h. */
typedef struct {
    TES_ARRAY(tes_plugin_entry) entries;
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
    tes_mesh_kind mesh;
    int copies[3];
    bool dynamics; /**< Whether steps will be taken. Constraints are then met from the start. */

    bool deterministic;   /**< Makes every sum exact (see engine/grain.c). */
    bool minimizes;       /**< Likewise. All masses then count as 1. */
    bool is_live;         /**< Whether the caller may change global parameters. */
    tes_plugins *plugins; /**< Open ones, or NULL. */

    /* These replace what the input says. */
    tes_parameters parameters;
    TES_ARRAY(tes_ramp) schedules;
    const char *states; /**< A file of other parameters at which to measure the energy. */
    uint32_t groups;    /**< A bit for each force group to evaluate. */
    tes_integrator_kind integrator;
    tes_barostat_choice barostat;
    bool has_temperature, has_friction, has_pressure, has_seed;
    double dt, temperature, friction, pressure, barostat_time;
    uint64_t seed;

    /* These decide who computes what and when, and never what comes out. */
    int bricks[3]; /**< The rank grid. */
    int ranks_per_node;
    tes_strategy strategy;
    int slabs;
    tes_link link[TES_LINK_KINDS];
    bool no_balance, no_graphs, no_overlap;
    bool loopback; /**< Sends halos along every axis, also where a rank is its own neighbour. */

    FILE *notices;          /**< Where rank 0 tells of input that has no effect, or NULL. */
    tes_watchdog *watchdog; /**< Is told of the device's work. May be NULL. */
} tes_options;

#endif
