/* The cost model: a step's time and a rank's memory, from the loads. All local.
 *
 * Its rates are measured on one device, and its links are stated. So whatever it says of several
 * devices is a projection. */
#ifndef TES_PLAN_COST_MODEL_H
#define TES_PLAN_COST_MODEL_H

#include "plan/load.h"

/** A step's times, in seconds. The halo's and the mesh's chains of kernels run beside the rest of
 *  the computing. Where only some steps have the mesh, `computing` and `step` are means. */
typedef struct {
    double computing; /**< Of the busiest rank. */
    double halo_chain, mesh_chain;
    double step;
    bool waits_for_mesh; /**< Whether the update does, after the rest of the computing. */
} tes_step_cost;

tes_step_cost tes_estimate_step(const tes_model *model, const tes_run_plan *plan,
                                const tes_load *loads);

/** The seconds of a step on one device that had an even share of the atoms and the mesh to
 *  itself. */
double tes_estimate_alone(const tes_model *model, const tes_run_plan *plan);

/** The seconds of one step of so many replicas that share a rank, from that of one alone. */
double tes_estimate_shared_step(const tes_run_plan *plan, tes_step_cost alone, int replicas);

/** The bytes of a rank's arrays. */
double tes_estimate_memory(const tes_model *model, const tes_run_plan *plan, const tes_load *load);

/** The bytes that NCCL takes on each rank, beside those of tes_estimate_memory(). */
double tes_estimate_nccl_memory(const tes_run_plan *plan);

#endif
