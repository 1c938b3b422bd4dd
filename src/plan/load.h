/* What each rank holds, computes and sends in a step, counted without running it. All local. */
#ifndef TES_PLAN_LOAD_H
#define TES_PLAN_LOAD_H

#include "backend/backend.h"
#include "plan/run_plan.h"

typedef struct {
    double atoms, ghosts;
    double brick_points, piece_points, transformed_points; /**< Of all meshes. */
    tes_traffic mesh_sums;                                 /**< Over all ranks. */
    /** The messages of each exchange on its way out. */
    tes_traffic sent[TES_FLOWS][TES_LINK_KINDS], received[TES_FLOWS][TES_LINK_KINDS];
} tes_load;

/** Enters one message in the loads of both its ranks. */
void tes_load_message(const tes_run_plan *plan, tes_flow flow, int from, int to, double reals,
                      tes_load *loads);

/** Adds the meshes to every rank's load. */
void tes_load_mesh(const tes_model *model, const tes_run_plan *plan, const tes_domain *domain,
                   tes_load *loads);

/** All ranks' loads, roughly and without a look at the atoms. To be released with free(). */
tes_load *tes_even_loads(const tes_model *model, const tes_run_plan *plan,
                         const tes_domain *domain);

/** All that one rank sends in a mean step, as tes_backend counts it. */
tes_traffic tes_load_traffic(const tes_model *model, const tes_run_plan *plan,
                             const tes_load *load);

#endif
