/* Coupled constraints, which may span ranks (see kernels/pass/constraints/coupled.h). A step
 * takes a set number of iterations, so that the host need not look; a list interval that they did
 * not suffice for is run again. Collective unless marked. Without coupled constraints, nothing here
 * does anything. */
#ifndef TES_INTEGRATE_COUPLED_CONSTRAINTS_H
#define TES_INTEGRATE_COUPLED_CONSTRAINTS_H

#include "decomp/claim.h"
#include "decomp/halo.h"
#include "kernels/pass/constraints/coupled.h"

typedef struct {
    bool exists;
    double tolerance;
    double eigenvalues[2];
    int iterations;
    tes_halo halo; /**< Of the ghosts in this rank's constraints. */
    int constraints, ghosts;
    tes_coupled_args arrays;
} tes_coupled_constraints;

/** Local. */
tes_coupled_constraints tes_coupled_make(const tes_model *model, double tolerance, bool exact);

/** Takes over the constraints that a repartition has claimed. */
void tes_coupled_repartition(tes_coupled_constraints *coupled, tes_local *local,
                             const tes_halo *halo, const tes_terms *constraints);

/** Takes the constraints' present directions, along which velocities and positions are corrected.
 */
void tes_coupled_take_directions(const tes_coupled_constraints *coupled, tes_local *local);

/** The atoms' velocities after the forces have acted for `kick`, less what would stretch a
 * constraint, by slot. */
const tes_dvec *tes_coupled_project(const tes_coupled_constraints *coupled, tes_local *local,
                                    double kick);

/** Adds the correction of tes_coupled_project() to the velocities, for that kick to follow. A step
 * needs it only roughly, since its position constraints remove the rest. */
void tes_coupled_correct_velocities(const tes_coupled_constraints *coupled, tes_local *local,
                                    double kick, bool roughly);

/** Restores the lengths, adds `inv_dt` times the moves to the velocities, and notes the residual in
 * the step state. */
void tes_coupled_correct_positions(const tes_coupled_constraints *coupled, tes_local *local,
                                   double inv_dt);

/** Restores the lengths outside a step, for as long as that takes. False if it cannot. */
bool tes_coupled_settle(const tes_coupled_constraints *coupled, tes_local *local);

/** Suits the iterations to the residual that a list interval has left. Says whether they changed.
 * Local. */
bool tes_coupled_review(tes_coupled_constraints *coupled, double residual);

#endif
