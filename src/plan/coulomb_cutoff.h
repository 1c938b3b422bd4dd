/* Choosing Coulomb's cutoff. Only Lennard-Jones's belongs to the force field: Ewald's merely
 * divides the work between the pairs and the mesh. Local, and the same on every rank. */
#ifndef TES_PLAN_COULOMB_CUTOFF_H
#define TES_PLAN_COULOMB_CUTOFF_H

#include "plan/run_plan.h"

/** Gives the meshes of charges the cutoff that the options state, if they do. */
TES_NODISCARD tes_status tes_take_stated_coulomb_cutoff(const tes_model *model,
                                                        const tes_options *options,
                                                        tes_run_plan *plan, tes_error *err);

/** Where the options leave it open, shortens Coulomb's cutoffs and refines their meshes as far as
 *  that makes a step cheaper. Says whether any has changed; the mesh strategy must then be chosen
 *  anew. */
bool tes_choose_coulomb_cutoffs(const tes_model *model, const tes_options *options,
                                tes_run_plan *plan);

#endif
