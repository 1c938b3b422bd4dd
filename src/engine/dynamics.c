/* The loop over spans of steps: run, check, and repartition or go back. */
#include <inttypes.h>
#include <stdlib.h>

#include "decomp/migrate.h"
#include "engine/plugins.h"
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
    double slack;
    tes_exactness exactness;
} findings;

static findings inspect(tes_simulation *sim)
{
    tes_local *local = &sim->local;
    findings found;
    double *tally = found.clock.watched;
    TES_ZERO(sim->backend, local->view.clock->watched, TES_TALLIES);
    sim->backend->ops->each(sim->backend, TES_PASS_watch, &local->view,
                            &(tes_watch_args){local->start_position, sim->start.box}, local->owned,
                            local->view.clock->watched);
    found.exactness = tes_take_exactness(sim);
    TES_COPY(sim->backend, &found.clock, local->view.clock, 1);

    double most[] = {tally[TES_WATCH_SUMS + TES_WATCH_MOVED],
                     tally[TES_WATCH_SUMS + TES_WATCH_SPEED], (double)found.clock.unconverged,
                     (double)found.clock.off_mesh, found.clock.slack};
    MPI_Allreduce(MPI_IN_PLACE, tally, TES_WATCH_SUMS, MPI_DOUBLE, MPI_SUM, sim->comm);
    MPI_Allreduce(MPI_IN_PLACE, most, TES_COUNT_OF(most), MPI_DOUBLE, MPI_MAX, sim->comm);
    found.motion.moved = tes_extent_of(tally + tes_watch_sums(TES_WATCH_MOVED, 0), most[0]);
    found.motion.speed = tes_extent_of(tally + tes_watch_sums(TES_WATCH_SPEED, 0), most[1]);
    found.motion.squeeze =
        sim->span_strain * (tes_model_cutoff(&sim->model) + sim->pace.outer.width);
    found.unconverged = (int64_t)most[2];
    found.off_mesh = most[3] != 0;
    found.slack = most[4];
    found.clock.slack = 0;
    if (sim->network.exists) TES_ZERO(sim->backend, &local->view.clock->slack, 1);
    return found;
}

tes_status tes_launch(tes_simulation *sim, bool draws, tes_error *err)
{
    static const char PROBLEM[] = "cannot be met from the State's positions";
    const tes_integrator *integrator = &sim->integrator;
    tes_local *local = &sim->local;
    const bool needs_slots = sim->network.exists || sim->model.sites > 0;
    if (needs_slots)
        TES_TRY(tes_repartition(sim, err));
    else
        tes_migrate(local, &sim->tiling); /* For the list of groups. */

    const tes_launch_args args = {
        .tolerance = LAUNCH_TOLERANCE,
        .thermal_speed = draws ? sqrt(TES_BOLTZMANN * integrator->temperature) : -1,
        .seed = integrator->seed,
    };
    sim->backend->ops->each(sim->backend, TES_PASS_launch, &local->view, &args, local->groups,
                            local->view.clock->momentum);
    if (!tes_network_settle(&sim->network, local))
        return TES_FAIL(err, TES_EINPUT,
                        "the constraints of a network %s, or contradict each other", PROBLEM);
    if (draws) {
        tes_network_aim(&sim->network, local);
        tes_network_correct_velocities(&sim->network, local, 0, false);
    }
    tes_place_all_sites(&sim->roll, local);

    const findings found = inspect(sim);
    if (found.unconverged)
        return TES_FAIL(err, TES_EINPUT, "the constraints on particle %" PRId64 " %s",
                        found.unconverged - 1, PROBLEM);
    sim->start.clock = found.clock;
    if (sim->pace.dt > 0) tes_pace_start(&sim->pace, &found.motion.speed);
    tes_broadcast(sim->comm, &sim->pace, sizeof sim->pace); /* See review(). */
    return TES_OK;
}

static tes_status go_back(tes_simulation *sim, tes_error *err)
{
    tes_local *local = &sim->local;
    TES_COPY(sim->backend, local->view.position, local->start_position, local->owned);
    TES_COPY(sim->backend, local->view.velocity, local->start_velocity, local->owned);
    TES_COPY(sim->backend, local->baggage.at, local->start_baggage,
             (int64_t)local->owned * local->baggage.width);
    TES_COPY(sim->backend, local->view.clock, &sim->start.clock, 1);
    sim->piston = sim->start.piston;
    if (sim->piston.every) tes_set_box(sim, &sim->start.box);
    TES_TRY(tes_repartition(sim, err));
    return tes_plugins_review(sim->lending.plugins, tes_simulation_step(sim), err);
}

static tes_status heed_plugins(tes_simulation *sim, tes_error *err)
{
    const tes_status status = tes_check_plugins(sim, err);
    if (status != TES_OK)
        (void)!go_back(sim, &(tes_error){0}); /* The first failure is the cause. */
    return status;
}

/* With the atoms back before the step. */
static tes_status report_failure(tes_simulation *sim, const findings *found, tes_error *err)
{
    const double moved = found->motion.moved.largest;
    const tes_units units = tes_units_of(sim->model.units);
    tes_error_set(err, TES_EUNSTABLE, "unstable at step %" PRId64 ": ",
                  tes_simulation_step(sim) + 1);
    if (found->unconverged)
        tes_error_add(err, "the constraints on particle %" PRId64 " failed",
                      found->unconverged - 1);
    else if (found->slack > sim->network.tolerance)
        tes_error_add(err, "the constraints of a network failed");
    else if (isfinite(moved))
        tes_error_add(err, "a particle moved %.3g %s", moved / units.length, units.name.length);
    else
        tes_error_add(err, "a position is not finite");
    free(tes_evaluate(sim, TES_ENERGIES | TES_UNFITTED));
    TES_TRY(tes_check_plugins(sim, err));
    tes_diagnose(sim, found->unconverged - 1, err);
    return TES_EUNSTABLE;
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

/* Goes back to a box that another run can start from. */
static tes_status check_box(tes_simulation *sim, tes_error *err)
{
    const tes_model *model = &sim->model;
    const double width = tes_box_width(&model->box);
    double cutoff = TES_SHORTEST_EDGE / 2;
    for (int k = 0; k < model->layers; k++) cutoff = fmax(cutoff, model->layer[k].settings.cutoff);
    if (!sim->piston.every || width >= 2 * cutoff) return TES_OK;
    TES_TRY(go_back(sim, err));
    return TES_FAIL(err, TES_EUNSTABLE,
                    "after step %" PRId64 ", the barostat shrank the box to %.4f nm across, which "
                    "is under twice the cutoff of %g nm; "
                    "use a shorter cutoff or a larger system",
                    tes_simulation_step(sim), width, cutoff);
}

static tes_status take_span(tes_simulation *sim, int64_t limit, tes_error *err)
{
    for (;;) {
        const int steps = limit < sim->pace.span ? (int)limit : sim->pace.span;
        sim->start.piston = sim->piston;
        tes_queue_span(sim, steps);
        const findings found = inspect(sim);
        TES_TRY(heed_plugins(sim, err));
        const bool moves_sanely = is_sane(&found, steps),
                   is_taut = found.slack <= sim->network.tolerance;
        const bool is_inexact = moves_sanely && is_taut && found.exactness.overflowed;
        if (is_inexact || (moves_sanely && !tes_review_grain(sim, found.exactness.burden))) {
            TES_TRY(go_back(sim, err));
            if (is_inexact) return tes_fail_inexact(sim, err);
            continue;
        }
        /* Where the atoms have blown up, the network is to blame only if it fails on its own. */
        const bool retuned =
            (moves_sanely || steps == 1) && tes_network_review(&sim->network, found.slack);
        sim->backend->moves += retuned;
        if (moves_sanely && is_taut && review(sim, &found, steps)) {
            TES_TRY(check_box(sim, err));
            sim->steps += steps;
            sim->profile.steps += steps;
            sim->start.clock = found.clock;
            TES_TRY(tes_repartition(sim, err));
            TES_TRY(tes_balance(sim, err));
            return tes_plugins_review(sim->lending.plugins, tes_simulation_step(sim), err);
        }
        /* Halving the span either cures the trouble, or closes in on the step that fails. */
        const bool may_cure = retuned && !is_taut;
        if (!may_cure && (!moves_sanely || !is_taut)) tes_pace_retreat(&sim->pace, steps);
        TES_TRY(go_back(sim, err));
        if (steps == 1 && !may_cure) return report_failure(sim, &found, err);
    }
}

tes_status tes_simulation_advance(tes_simulation *sim, int64_t limit, tes_error *err)
{
    TES_TRY(tes_check_partition(sim, err));
    tes_watchdog_expect(sim->watchdog, true);
    const tes_status status = take_span(sim, limit, err);
    tes_watchdog_expect(sim->watchdog, false);
    return status;
}

tes_status tes_simulation_take_steps(tes_simulation *sim, int64_t steps, tes_error *err)
{
    for (const int64_t end = sim->steps + steps; sim->steps < end;)
        TES_TRY(tes_simulation_advance(sim, end - sim->steps, err));
    return TES_OK;
}
