/* The inside of a simulation, for the engine's own files and its tests. */
#ifndef TES_ENGINE_STATE_H
#define TES_ENGINE_STATE_H

#include "decomp/claim.h"
#include "decomp/halo.h"
#include "engine/mesh.h"
#include "engine/neighbours.h"
#include "engine/simulation.h"

struct tes_simulation {
    MPI_Comm comm;
    tes_model model;
    tes_integrator integrator;
    tes_layout layout;
    tes_backend *backend;
    tes_watchdog *watchdog; /**< NULL unless it watches a device. */

    tes_local local;
    tes_halo halo;
    double halo_distance; /**< The pair list's reach, or more once a term has needed it. */
    tes_terms terms;
    tes_terms rigid_terms; /**< For measurements only: steps would cancel their forces. */
    tes_neighbours neighbours;
    tes_mesh mesh;
    tes_pace pace;

    int64_t steps;
    tes_clock start_clock; /**< At the last repartition. */
    bool forces_present;   /**< Left by a measurement, and in the next step's way. */
    double *force_energy;

    /* What the back end's recording was made for. */
    int recorded_steps;
    int64_t recorded_moves;

    double incurable_imbalance; /**< What was left when the walls last moved. */
    int64_t next_balancing;     /**< They stay until this step. */

    tes_profile profile;
};

/** Migrates the atoms, and renews the ghosts, terms and pair lists. Collective. */
TES_NODISCARD tes_status tes_repartition(tes_simulation *sim, tes_error *err);

/** Repartitions to the domain's walls, after they have moved. Collective. */
TES_NODISCARD tes_status tes_follow_walls(tes_simulation *sim, tes_error *err);

/** After a repartition: moves the walls if that is due, and repartitions to them. Collective. */
TES_NODISCARD tes_status tes_balance(tes_simulation *sim, tes_error *err);

/** Of the ranks' pair lists. Collective. */
double tes_pair_imbalance(tes_simulation *sim);

/** What one evaluation of the forces does besides. */
typedef struct {
    bool prune, tick, energy;
} tes_extras;

/** Queues the forces. Collective, like all below. */
void tes_queue_forces(tes_simulation *sim, tes_extras extras);

/** Removes the forces that an evaluation has left. Local. */
void tes_clear_forces(tes_simulation *sim);

void tes_queue_step(tes_simulation *sim, bool prune);

/** Queues steps that start at a repartition, and neither checks them nor repartitions. */
void tes_queue_span(tes_simulation *sim, int steps);

/** Meets the constraints, draws missing velocities and sets the pace, before the first step. */
TES_NODISCARD tes_status tes_prepare_dynamics(tes_simulation *sim, tes_error *err);

#endif
