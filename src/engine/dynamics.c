/* The loop over spans of steps: run, check, and repartition or go back. */
#include <inttypes.h>

#include "decomp/migrate.h"
#include "engine/state.h"
#include "pass/update.h"

/* In nm. No stable simulation moves an atom this far in one step. */
static const double RUNAWAY_MOVE = 1;

/* Starting positions are brought this close to their constraints. */
static const double LAUNCH_TOLERANCE = 1e-12;

typedef struct {
    tes_motion motion;
    tes_clock clock;     /* This rank's. */
    int64_t unconverged; /* As in the clock, but of any rank. */
    bool off_mesh;
} findings;

static findings inspect(tes_simulation *sim)
{
    tes_local *local = &sim->local;
    findings found;
    double tally[TES_TALLIES];
    tes_tally(local, TES_PASS_watch, &(tes_watch_args){local->start_position}, local->owned, tally);
    TES_COPY(sim->backend, &found.clock, local->view.clock, 1);

    double most[4] = {tally[TES_WATCH_SUMS + TES_WATCH_MOVED],
                      tally[TES_WATCH_SUMS + TES_WATCH_SPEED], (double)found.clock.unconverged,
                      (double)found.clock.off_mesh};
    MPI_Allreduce(MPI_IN_PLACE, tally, TES_WATCH_SUMS, MPI_DOUBLE, MPI_SUM, sim->comm);
    MPI_Allreduce(MPI_IN_PLACE, most, TES_COUNT_OF(most), MPI_DOUBLE, MPI_MAX, sim->comm);
    found.motion.moved = tes_extent_of(tally + tes_watch_sums(TES_WATCH_MOVED, 0), most[0]);
    found.motion.speed = tes_extent_of(tally + tes_watch_sums(TES_WATCH_SPEED, 0), most[1]);
    found.unconverged = (int64_t)most[2];
    found.off_mesh = most[3] != 0;
    return found;
}

tes_status tes_prepare_dynamics(tes_simulation *sim, tes_error *err)
{
    const tes_integrator *integrator = &sim->integrator;
    tes_local *local = &sim->local;
    tes_migrate(local, &sim->mesh.grid, sim->mesh.tile_start); /* For the list of groups. */
    const tes_launch_args args = {
        .tolerance = LAUNCH_TOLERANCE,
        .thermal_speed =
            sim->model.has_velocities ? -1 : sqrt(TES_BOLTZMANN * integrator->temperature),
        .seed = integrator->seed,
    };
    sim->backend->ops->each(sim->backend, TES_PASS_launch, &local->view, &args, local->groups,
                            local->view.clock->momentum);
    const findings found = inspect(sim);
    if (found.unconverged)
        return TES_FAIL(err, TES_EINPUT,
                        "the constraints on particle %" PRId64 " cannot be met from the State's "
                        "positions; minimise the energy first",
                        found.unconverged - 1);
    sim->start_clock = found.clock;
    tes_pace_start(&sim->pace, &found.motion.speed);
    tes_broadcast(sim->comm, &sim->pace, sizeof sim->pace); /* See review(). */
    return TES_OK;
}

static tes_status go_back(tes_simulation *sim, tes_error *err)
{
    tes_local *local = &sim->local;
    TES_COPY(sim->backend, local->view.position, local->start_position, local->owned);
    TES_COPY(sim->backend, local->view.velocity, local->start_velocity, local->owned);
    TES_COPY(sim->backend, local->view.clock, &sim->start_clock, 1);
    return tes_repartition(sim, err);
}

static tes_status report_failure(const tes_simulation *sim, const findings *found, tes_error *err)
{
    static const char ADVICE[] = "minimise the energy first, or take a shorter time step";
    const int64_t step = sim->model.step + sim->steps + 1;
    if (found->unconverged)
        return TES_FAIL(err, TES_EUNSTABLE,
                        "unstable at step %" PRId64 ": the constraints on particle %" PRId64
                        " failed; %s",
                        step, found->unconverged - 1, ADVICE);
    return TES_FAIL(err, TES_EUNSTABLE,
                    "unstable at step %" PRId64 ": a particle moved %.3g nm; %s", step,
                    found->motion.moved.largest, ADVICE);
}

static bool is_sane(const findings *found, int steps)
{
    return !found->unconverged && !found->off_mesh && isfinite(found->motion.speed.largest) &&
           found->motion.moved.largest < RUNAWAY_MOVE * steps;
}

/* Rank 0's verdict holds, because hosts of different kinds may round differently, and ranks that
 * took different spans would hang. */
static bool review(tes_simulation *sim, const findings *found, int steps)
{
    struct {
        tes_pace pace;
        bool stands;
    } verdict = {.pace = sim->pace};
    verdict.stands = tes_pace_review(&verdict.pace, &found->motion, steps);
    tes_broadcast(sim->comm, &verdict, sizeof verdict);
    sim->pace = verdict.pace;
    return verdict.stands;
}

static tes_status take_span(tes_simulation *sim, int64_t limit, tes_error *err)
{
    for (;;) {
        const int steps = limit < sim->pace.span ? (int)limit : sim->pace.span;
        tes_queue_span(sim, steps);
        const findings found = inspect(sim);
        const bool sane = is_sane(&found, steps);
        if (sane && review(sim, &found, steps)) {
            sim->steps += steps;
            sim->profile.steps += steps;
            sim->start_clock = found.clock;
            TES_TRY(tes_repartition(sim, err));
            return tes_balance(sim, err);
        }
        /* Halving the span either cures the trouble, or closes in on the step that fails. */
        if (!sane) tes_pace_retreat(&sim->pace, steps);
        TES_TRY(go_back(sim, err));
        if (steps == 1) return report_failure(sim, &found, err);
    }
}

tes_status tes_simulation_advance(tes_simulation *sim, int64_t limit, tes_error *err)
{
    tes_watchdog_expect(sim->watchdog, true);
    const tes_status status = take_span(sim, limit, err);
    tes_watchdog_expect(sim->watchdog, false);
    return status;
}
