/* The stepper, which advances the atoms by one time step, and the interface of an integrator.
 * Collective unless marked. docs/architecture.md has a recipe for a new integrator. */
#ifndef TES_INTEGRATE_STEPPER_H
#define TES_INTEGRATE_STEPPER_H

#include "forces/module.h"
#include "integrate/barostat.h"
#include "integrate/coupled_constraints.h"
#include "kernels/pass/barostat.h"
#include "kernels/pass/update.h"

typedef struct tes_stepper tes_stepper;

/** Only `queue_update` is required. */
typedef struct {
    /** Declares any state, and returns the integrator's data from tes_allocate(). Local. */
    void *(*create)(tes_stepper *stepper, tes_registry *registry);
    /** Queues a step from the forces in place, which it clears. That may be replayed from a step
     *  graph, so whatever changes from step to step must be in the back end's memory. */
    void (*queue_update)(tes_stepper *stepper);
    /** How far the velocities trail the positions in a reported kinetic energy, in ps. Local. */
    double (*velocity_lag)(const tes_stepper *stepper);
    bool stores_counts; /**< As in tes_force_module. */
} tes_integrator_ops;

/** The barostat's latest move. */
typedef struct {
    tes_move proposed;
    int mode;
    tes_move *stored; /**< In the back end's memory, as is `kept`. */
    tes_kept_atoms kept;
    tes_download verdict;
    bool awaits_verdict;
} tes_move_state;

struct tes_stepper {
    /* Borrowed from the simulation. All after `forces` are also its members. */
    const tes_integrator *integrator;
    tes_forces *forces;
    tes_model *model;
    const tes_run_plan *plan;
    tes_partition *partition;
    tes_local *local;
    tes_backend *backend;

    const tes_integrator_ops *ops; /**< NULL without an integrator. */
    void *data;                    /**< The integrator's own. */
    tes_coupled_constraints coupled;
    tes_annealing_args annealed;

    tes_barostat_state barostat;
    double
        interval_strain; /**< The most that the box has been from that at the last repartition. */
    tes_move_state move;

    double work; /**< Of the schedules (see integrate/work.h). */
    int64_t
        work_steps; /**< The steps since the input State up to which that has the host's part. */
    /** A barostat counts a CustomIntegrator's updates of the state: the steps, and so many more. */
    int64_t extra_updates;
};

/** The arguments are borrowed. A barostat acts only if `has_barostat`. Local. */
void tes_stepper_init(tes_stepper *stepper, const tes_integrator *integrator, tes_forces *forces,
                      bool has_barostat, tes_registry *registry);

/** Accepts a zeroed one. Local. */
void tes_stepper_free(tes_stepper *stepper);

/** Keeps the state from a checkpoint within what this run's plan allows. Local. */
void tes_stepper_restored(tes_stepper *stepper);

/** Once a repartition has given the atoms their places. */
void tes_stepper_repartition(tes_stepper *stepper);

/** The integrator's `velocity_lag`, or 0. Local. */
double tes_velocity_lag(const tes_stepper *stepper);

/** NULL for no integrator. Local. */
const tes_integrator_ops *tes_ops_of(tes_integrator_kind kind);

/** How a CustomIntegrator's beginning differs from the usual one, which is all zeros. */
typedef struct {
    bool has_begun;        /**< The step has been counted. */
    bool keeps_velocities; /**< It only counts the step. */
    int draw;              /**< Tells apart the collisions within one step. */
} tes_beginning;

/** Applies any Andersen thermostat, finds the centre-of-mass velocity to remove, and counts the
 *  step. */
void tes_queue_beginning(tes_stepper *stepper, tes_beginning how);

/** The request for the forces of the step numbered `step`, with the work that begins it beside
 * them. Only that number's remainder by the plan's `mesh_every` counts. Local. */
tes_force_request tes_step_request(tes_stepper *stepper, int64_t step, bool prune,
                                   unsigned outputs);

/** Integrates, constrains and places the sites, and clears the forces. */
void tes_queue_update(tes_stepper *stepper);

/** Queues the forces and the update of a step on which no barostat acts. */
void tes_queue_step(tes_stepper *stepper, int64_t step, bool prune);

#endif
