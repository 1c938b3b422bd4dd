/* Keeping sums exact, for the same bits in every run (see base/exact.h). Forces have no size that
 * is known beforehand, so their grain follows the largest burden, and work is done again if its
 * grain proves unfit. */
#include <inttypes.h>

#include "engine/state.h"

/* As powers of two: a burden in kJ/mol/nm that suits a protein, and the grains that a float holds.
 */
enum { USUAL_RANGE = 17, FINEST = -100, COARSEST = 100 };

/* Shares of the exact range. The gap between the middle two keeps the grain from flickering. */
static const double TOO_LITTLE = 1.0 / 32, LITTLE = 0.3, MUCH = 0.8;

void tes_set_grain(tes_simulation *sim, int exponent)
{
    sim->grain = tes_clamp(exponent, FINEST, COARSEST);
    sim->local.view.grain = tes_grain_of(sim->grain);
}

void tes_start_grain(tes_simulation *sim)
{
    tes_set_grain(sim, USUAL_RANGE - tes_digits_of(sim->backend->real_bytes));
}

void tes_queue_burden(tes_simulation *sim)
{
    tes_local *local = &sim->local;
    if (!sim->layout.deterministic) return;
    sim->backend->ops->each(sim->backend, TES_PASS_burden, &local->view, &(tes_burden_args){0},
                            local->owned_slots, &local->view.clock->burden);
    if (!sim->model.ellipsoids.exists) return;
    tes_view of_torques = local->view;
    of_torques.force = sim->ellipsoids.torque;
    sim->backend->ops->each(sim->backend, TES_PASS_burden, &of_torques, &(tes_burden_args){0},
                            local->owned_slots, &local->view.clock->burden);
}

tes_exactness tes_take_exactness(tes_simulation *sim)
{
    if (!sim->layout.deterministic) return (tes_exactness){0};
    tes_clock clock, *own = sim->local.view.clock;
    TES_COPY(sim->backend, &clock, own, 1);
    TES_ZERO(sim->backend, &own->burden, 1);
    double most[] = {clock.burden, (double)clock.overflowed};
    MPI_Allreduce(MPI_IN_PLACE, most, TES_COUNT_OF(most), MPI_DOUBLE, MPI_MAX, sim->comm);
    return (tes_exactness){most[0], most[1] != 0};
}

/* A burden past the range has rounded, so that its size must not decide anything. */
bool tes_review_grain(tes_simulation *sim, double burden)
{
    if (!sim->layout.deterministic || !isfinite(burden)) return true;
    const int before = sim->grain;
    const double share = ldexp(burden, -before - tes_digits_of(sim->backend->real_bytes));
    int change = share >= 1 ? 3 : share > MUCH;
    if (share < LITTLE) change = share == 0 ? -20 : (int)floor(log2(share / LITTLE));
    tes_set_grain(sim, before + change);
    return sim->grain == before || (share >= TOO_LITTLE && share < 1);
}

tes_status tes_fail_inexact(const tes_simulation *sim, tes_error *err)
{
    return TES_FAIL(
        err, TES_EUNSTABLE,
        "after step %" PRId64 ", a sum has outgrown the range that --deterministic keeps "
        "exact: charges pile up on the mesh, or a molecule lies thousands of cutoffs from "
        "the origin; go on without that option",
        tes_simulation_step(sim));
}
