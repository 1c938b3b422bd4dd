/* Coupled constraints, which may span ranks. Each rank that has an atom of a patch gets the whole
 * patch and solves it (see kernels/patch.h). A step takes a set number of iterations, so that the
 * host need not look; a list interval that they did not suffice for is run again. Collective unless
 * marked. Without coupled constraints, nothing here does anything. */
#ifndef TES_INTEGRATE_COUPLED_CONSTRAINTS_H
#define TES_INTEGRATE_COUPLED_CONSTRAINTS_H

#include "decomp/summed_table.h"
#include "kernels/pass/constraints/coupled.h"

/** What a rank holds of one class of patches. The arrays are in the back end's memory. */
typedef struct {
    tes_patch_rows rows;
    tes_summed_table summed;
    int32_t *sizes; /**< By patch: its atoms. */
    tes_dvec *table;
    void *work;
} tes_patch_table;

typedef struct {
    bool exists;
    double tolerance;
    double eigenvalues[2];
    int iterations;
    TES_ARRAY(tes_patch_table) tables; /**< By class, from the first repartition on. */
    tes_coupled_field field;
} tes_coupled_constraints;

/** Local. */
tes_coupled_constraints tes_coupled_make(const tes_model *model, double tolerance);

/** Releases what is not the back end's. Accepts a zeroed one. Local. */
void tes_coupled_free(tes_coupled_constraints *coupled);

/** Finds the patches of the owned atoms, and who else holds them. */
void tes_coupled_repartition(tes_coupled_constraints *coupled, tes_local *local);

/** Takes the constraints' present directions, along which positions are then corrected. Local. */
void tes_coupled_take_directions(const tes_coupled_constraints *coupled, tes_local *local);

/** The owned atoms' velocities after the forces have acted for `kick`, less what would stretch a
 * constraint. Takes the directions too. */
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
