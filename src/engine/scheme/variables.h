/* The variables of CustomIntegrators, and the choice among a CompoundIntegrator's members.
 * Collective unless marked. */
#ifndef TES_ENGINE_SCHEME_VARIABLES_H
#define TES_ENGINE_SCHEME_VARIABLES_H

#include "engine/simulation.h"

/** Declares their state, and frees it. */
void tes_schemes_init(tes_simulation *sim);
void tes_schemes_free(tes_simulation *sim);

/** Once the atoms of a new simulation are placed: gives the per-DOF variables their first values.
 */
void tes_start_variables(tes_simulation *sim);

/** Once a checkpoint has set the saved state and the atoms: takes the member, the step size and the
 *  parameters from it. */
TES_NODISCARD tes_status tes_resume_schemes(tes_simulation *sim, tes_error *err);

/** Gives the global parameters that programs set their values among the scalars. Between two list
 *  intervals, the lists are `retuned` for them. */
TES_NODISCARD tes_status tes_apply_scheme_parameters(tes_simulation *sim, const double *scalars,
                                                     bool retunes, tes_error *err);

/** The member that takes the steps. Local. */
int tes_current_member(const tes_simulation *sim);

/** The force groups that a member last had. Local. */
uint32_t tes_groups_of_member(const tes_simulation *sim, int member);

/** Has another member take the steps, with the force groups that are loaded. */
TES_NODISCARD tes_status tes_select_member(tes_simulation *sim, int member, tes_error *err);

/** Where a global variable's value is, between steps. Local. */
double *tes_global_variable(tes_simulation *sim, const tes_scheme_variable *variable);

/** Starts to collect a per-DOF variable, as tes_simulation_start_collection() does a field. */
tes_collection tes_collect_variable(tes_simulation *sim, const tes_scheme_variable *variable,
                                    const tes_shares *shares);

/** Sets a per-DOF variable from a vector for each atom, which counts on rank 0 only. */
void tes_set_per_dof_variable(tes_simulation *sim, const tes_scheme_variable *variable,
                              const tes_dvec *values);

#endif
