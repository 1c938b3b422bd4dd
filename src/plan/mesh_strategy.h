/* Choosing how the ranks share the meshes: replicated, as slabs or in levels. Local. */
#ifndef TES_PLAN_MESH_STRATEGY_H
#define TES_PLAN_MESH_STRATEGY_H

#include "plan/run_plan.h"

/** Sets the plan's slabs or its meshes' levels, once all else in it has been chosen. */
TES_NODISCARD tes_status tes_choose_mesh_strategy(const tes_model *model,
                                                  const tes_options *options, tes_run_plan *plan,
                                                  tes_error *err);

/** What the choice minimises: about the seconds of a step, with the atoms shared evenly. */
double tes_mesh_cost(const tes_model *model, const tes_run_plan *plan, const tes_domain *domain);

#endif
