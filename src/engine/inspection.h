/* What steps have done since the last repartition, as the device sums it up. */
#ifndef TES_ENGINE_INSPECTION_H
#define TES_ENGINE_INSPECTION_H

#include "engine/simulation.h"
#include "forces/exact_sums.h"

typedef struct {
    tes_motion motion;
    double step_length;        /**< How far the fastest atom goes in a step. */
    tes_step_state step_state; /**< This rank's. */
    int64_t unconverged;       /**< As in the step state, but of any rank. */
    int64_t past_wall;         /**< Likewise. */
    bool off_mesh;
    double residual;
    tes_exactness exactness;
} tes_findings;

/** How much closer any two atoms can have come, in nm. */
static inline double tes_closing_of(const tes_motion *motion)
{
    return 2 * motion->moved.largest + motion->squeeze;
}

/** Queues the sums and their download. Local. */
void tes_start_inspection(tes_simulation *sim);

/** Waits for them, and combines the ranks'. Collective. */
tes_findings tes_finish_inspection(tes_simulation *sim);

#endif
