/* Relaxing a structure, by L-BFGS on the surface that the constraints leave. */
#ifndef TES_ENGINE_MINIMIZE_H
#define TES_ENGINE_MINIMIZE_H

#include "backend/registry.h"
#include "engine/simulation.h"

typedef struct {
    double tolerance; /**< For the RMS component of the forces along that surface, in kJ/mol/nm. */
    bool bounds_largest; /**< Whether it is for the largest force on an atom instead. */
    int64_t most_steps;
    FILE *console; /**< Where rank 0 shows progress, or NULL. */
    /** Is called on all ranks after each step that lowers the energy, with the forces along that
     *  surface in place of the velocities. True ends the descent. May be NULL. */
    bool (*report)(void *context, tes_simulation *sim, double energy);
    void *context;
} tes_minimize_options;

typedef enum { TES_CONVERGED, TES_OUT_OF_STEPS, TES_STALLED } tes_outcome;

typedef struct {
    tes_outcome outcome;
    int64_t steps;
    double first_energy; /**< Infinite where atoms coincide. */
    double energy, rms_force, largest_force;
} tes_minimum;

/** Minimises a simulation made with `minimizes`. Leaves the velocities as they are. Collective. */
TES_NODISCARD tes_status tes_minimize(tes_simulation *sim, const tes_minimize_options *options,
                                      tes_minimum *minimum, tes_error *err);

/** Declares the per-atom vectors of a simulation that `minimizes`, and returns the first column.
 * Local. */
int tes_declare_minimizer(tes_registry *registry);

#endif
