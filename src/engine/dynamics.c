/* Taking steps: list intervals, their reviews and their rollbacks. */
#include <inttypes.h>
#include <stdlib.h>

#include "decomp/migrate.h"
#include "engine/balance.h"
#include "engine/inspection.h"
#include "engine/list_interval.h"
#include "engine/parts.h"
#include "engine/repartition.h"
#include "engine/report/diagnosis.h"
#include "engine/scheme/steps.h"
#include "forces/evaluate.h"
#include "forces/forces.h"
#include "integrate/work.h"
#include "model/dt_limit.h"
#include "model/schedules.h"
#include "setup/plugins.h"

enum { STEPS_PER_PART = 64 };

/* Returns to the last review. */
static tes_status roll_back(tes_simulation *sim, tes_error *err)
{
    tes_local *local = &sim->partition.local;
    const bool has_paused = sim->interval.steps > 0;
    if (tes_runs_scheme(sim)) tes_roll_back_scheme_steps(sim);
    tes_partition_roll_back(&sim->partition);
    if (has_paused)
        TES_COPY(sim->backend, local->view.position, sim->paused_position, local->owned);
    tes_registry_roll_back(&sim->registry);
    if (sim->stepper.barostat.every)
        tes_set_box(&sim->forces, has_paused ? &sim->interval.box : &sim->partition.start_box);
    TES_TRY(tes_repartition(sim, err));
    return tes_plugins_review(sim->plugins, tes_simulation_step(sim), err);
}

static tes_status check_forces(tes_simulation *sim, tes_error *err)
{
    const tes_status status = tes_forces_check(&sim->forces, err);
    if (status != TES_OK)
        (void)!roll_back(sim, &(tes_error){0}); /* The first failure is the cause. */
    return status;
}

/* Describes a step that has failed. The atoms must be back where they were before it. */
static tes_status report_failure(tes_simulation *sim, const tes_findings *found, tes_error *err)
{
    const double moved = found->motion.moved.largest;
    const tes_units units = tes_units_of(sim->model.units);
    tes_error_set(err, TES_EUNSTABLE, "unstable at step %" PRId64 ": ",
                  tes_simulation_step(sim) + 1);
    if (found->past_wall)
        tes_error_add(err, "particle %" PRId64 " went over twice as far as its wall of %g nm",
                      found->past_wall - 1, sim->integrator.baths.wall);
    else if (found->unconverged)
        tes_error_add(err, "the constraints on particle %" PRId64 " failed",
                      found->unconverged - 1);
    else if (found->residual > sim->stepper.coupled.tolerance)
        tes_error_add(err, "coupled constraints failed");
    else if (isfinite(moved))
        tes_error_add(err, "a particle moved %.3g %s", moved / units.length, units.name.length);
    else
        tes_error_add(err, "a position is not finite");
    free(tes_evaluate(&sim->forces, TES_ENERGIES | TES_UNFITTED));
    TES_TRY(tes_forces_check(&sim->forces, err));
    tes_diagnose(sim, found->unconverged - 1, err);
    return TES_EUNSTABLE;
}

/* Only speeds count, since a barostat may shift molecules by any length. */
static bool is_sane(const tes_simulation *sim, const tes_findings *found)
{
    return !found->unconverged && !found->past_wall && !found->off_mesh &&
           isfinite(found->motion.moved.largest) &&
           found->step_length < tes_runaway_move(&sim->model, &sim->integrator);
}

/* If the box has shrunk too far, rolls back to one that another run can start from. */
static tes_status check_box(tes_simulation *sim, tes_error *err)
{
    const tes_model *model = &sim->model;
    const double width = tes_box_width(&model->box);
    const double cutoff = fmax(TES_SHORTEST_EDGE / 2, tes_model_periodic_cutoff(model));
    if (!sim->stepper.barostat.every || width >= 2 * cutoff) return TES_OK;
    TES_TRY(roll_back(sim, err));
    return TES_FAIL(err, TES_EUNSTABLE,
                    "after step %" PRId64 ", the barostat shrank the box to %.4f nm across, which "
                    "is under twice the cutoff of %g nm; "
                    "use a shorter cutoff or a larger system",
                    tes_simulation_step(sim), width, cutoff);
}

/* Notes what a rollback returns to. A repartition has noted the positions and the velocities. */
static void take_snapshot(tes_simulation *sim)
{
    tes_local *local = &sim->partition.local;
    tes_registry_snapshot(&sim->registry);
    tes_local_snapshot_extras(local);
    if (sim->interval.steps == 0) return;
    TES_RESERVE(sim->backend, sim->paused_position, local->owned);
    TES_COPY(sim->backend, sim->paused_position, local->view.position, local->owned);
    TES_COPY(sim->backend, local->start_velocity, local->view.velocity, local->owned);
}

static int steps_left_in_interval(const tes_simulation *sim)
{
    return sim->list_tuning.list_interval - sim->interval.steps - sim->queued_steps;
}

static tes_status accept_steps(tes_simulation *sim, const tes_findings *found, int steps,
                               bool pauses, tes_error *err)
{
    TES_TRY(check_box(sim, err));
    tes_accept_work(&sim->stepper, sim->partition.steps + steps);
    sim->partition.steps += steps;
    sim->partition.profile.steps += steps;
    sim->partition.start_state = found->step_state;
    if (tes_runs_scheme(sim)) TES_TRY(tes_accept_scheme_steps(sim, steps, err));
    if (pauses) {
        sim->interval.steps += steps;
        sim->interval.residual = fmax(sim->interval.residual, found->residual);
        sim->interval.closing = tes_closing_of(&found->motion);
        sim->interval.box = sim->model.box;
        tes_follow_schedules(&sim->model, sim->partition.steps);
    } else {
        TES_TRY(tes_repartition_routed(sim, found->motion.moved.largest, err));
        TES_TRY(tes_balance(sim, err));
    }
    return tes_plugins_review(sim->plugins, tes_simulation_step(sim), err);
}

/* With exact sums, the steps must not depend on when they are measured or saved. */
static bool can_pause(const tes_simulation *sim)
{
    return !sim->plan.deterministic;
}

/* A custom pair force may act on one small solute, whose last move says little about its next. A
 * long list interval is then reviewed in parts, so that it can end before it would be rolled back.
 * A plug-in may stop the run at any review, which must leave a new partition. */
static bool reviews_in_parts(const tes_simulation *sim)
{
    return sim->pair_work && sim->list_tuning.list_interval > 2 * STEPS_PER_PART &&
           can_pause(sim) && !sim->plugins && !tes_runs_scheme(sim);
}

static bool lists_can_go_on(const tes_simulation *sim, const tes_motion *motion, int age)
{
    return reviews_in_parts(sim)
               ? tes_lists_last_further(&sim->list_tuning, motion, age, STEPS_PER_PART)
               : tes_lists_can_go_on(&sim->list_tuning, motion, age);
}

/* Reviews the steps that have just been queued. Unless they pass, they are rolled back, and the
 * lists and the constraints are tuned for another try. */
static tes_status review(tes_simulation *sim, int steps, bool pauses, bool *passed, tes_error *err)
{
    const int all_steps = sim->interval.steps + steps;
    *passed = false;
    tes_start_inspection(sim);
    if (!pauses) tes_route_atoms(&sim->partition.local); /* Keeps the device busy meanwhile. */
    tes_findings found = tes_finish_inspection(sim);
    const tes_list_age lists = tes_runs_scheme(sim)
                                   ? tes_review_scheme_steps(sim, all_steps, &found)
                                   : (tes_list_age){all_steps, all_steps == 1, false};
    const int age = lists.uses;
    TES_TRY(check_forces(sim, err));
    const bool moves_sanely = is_sane(sim, &found),
               meets_constraints = found.residual <= sim->stepper.coupled.tolerance;
    const bool is_inexact = moves_sanely && meets_constraints && found.exactness.overflowed;
    if (is_inexact ||
        (moves_sanely && !tes_review_force_range(&sim->forces, found.exactness.abs_sum))) {
        TES_TRY(roll_back(sim, err));
        return is_inexact ? tes_fail_inexact(&sim->forces, err) : TES_OK;
    }
    *passed = pauses && !lists.are_spent && moves_sanely && meets_constraints &&
              lists_can_go_on(sim, &found.motion, age);
    if (*passed) return accept_steps(sim, &found, steps, true, err);

    /* Where the atoms have blown up, the coupled constraints are to blame only if they fail on
     * their own. */
    const double residual =
        meets_constraints ? fmax(found.residual, sim->interval.residual) : found.residual;
    const bool retuned =
        (moves_sanely || lists.are_sure) && tes_coupled_review(&sim->stepper.coupled, residual);
    if (retuned) tes_invalidate_graphs(sim->backend);
    *passed = moves_sanely && meets_constraints &&
              (tes_list_tuning_review(&sim->list_tuning, &found.motion, age) || lists.are_sure);
    if (*passed && pauses) tes_route_atoms(&sim->partition.local);
    if (*passed) return accept_steps(sim, &found, steps, false, err);

    /* Halving the interval either cures the trouble, or closes in on the step that fails. */
    const bool may_cure = retuned && !meets_constraints;
    if (!may_cure && (!moves_sanely || !meets_constraints))
        tes_list_tuning_retreat(&sim->list_tuning, age);
    TES_TRY(roll_back(sim, err));
    return lists.are_sure && !may_cure ? report_failure(sim, &found, err) : TES_OK;
}

/* A CustomIntegrator may take fewer steps than it is asked for, or none that count. */
static tes_status queue_some_steps(tes_simulation *sim, int *steps, tes_error *err)
{
    if (!tes_runs_scheme(sim)) {
        sim->interval.prune_age = tes_queue_list_interval(sim, *steps);
        return TES_OK;
    }
    const tes_status status = tes_queue_scheme_steps(sim, steps, err);
    if (status == TES_OK) return TES_OK;
    const bool retries = status == TES_EUNSTABLE && tes_retreat_from_failure(sim, *steps);
    *steps = 0;
    if (retries) return roll_back(sim, err);
    (void)!roll_back(sim, &(tes_error){0}); /* The first failure is the cause. */
    return status;
}

/* Takes the steps up to the end of the list interval, or `limit` of them. Then a repartition
 * follows, unless it `may_pause`. */
static tes_status advance(tes_simulation *sim, int64_t limit, bool is_untouched, bool may_pause,
                          tes_error *err)
{
    TES_TRY(tes_check_partition(&sim->partition, err));
    if (sim->is_unconstrained) TES_TRY(tes_simulation_constrain_positions(sim, err));
    if (tes_next_step_is_checked(sim)) TES_TRY(tes_simulation_end_interval(sim, err));
    tes_watchdog_expect(sim->watchdog, true);
    tes_status status = TES_OK;
    for (bool is_done = false; status == TES_OK && !is_done; is_untouched = true) {
        const int left = tes_max(steps_left_in_interval(sim), 1);
        int steps = limit < left ? (int)limit : left;
        const bool is_part = reviews_in_parts(sim) && steps > STEPS_PER_PART;
        if (is_part) steps = STEPS_PER_PART - STEPS_PER_PART % sim->list_tuning.prune_every;
        take_snapshot(sim);
        if (!is_untouched) tes_agree_on_graphs(sim);
        status = queue_some_steps(sim, &steps, err);
        if (steps == 0) continue;
        bool passed;
        status = review(sim, steps, is_part || (may_pause && steps < left), &passed, err);
        if (passed) limit -= steps;
        is_done = passed && !(is_part && sim->interval.steps > 0);
    }
    tes_watchdog_expect(sim->watchdog, false);
    return status;
}

tes_status tes_simulation_advance(tes_simulation *sim, int64_t limit, tes_error *err)
{
    return advance(sim, limit, false, false, err);
}

tes_status tes_simulation_advance_again(tes_simulation *sim, int64_t limit, tes_error *err)
{
    return advance(sim, limit, true, false, err);
}

static tes_status take_steps(tes_simulation *sim, int64_t steps, bool may_pause, tes_error *err)
{
    const int64_t first = sim->partition.steps, end = first + steps;
    while (sim->partition.steps < end)
        TES_TRY(
            advance(sim, end - sim->partition.steps, sim->partition.steps > first, may_pause, err));
    return TES_OK;
}

tes_status tes_simulation_take_steps(tes_simulation *sim, int64_t steps, tes_error *err)
{
    return take_steps(sim, steps, false, err);
}

tes_status tes_simulation_advance_or_pause(tes_simulation *sim, int64_t limit, tes_error *err)
{
    return advance(sim, limit, false, can_pause(sim), err);
}

/* Takes queued steps that have been rolled back again, each at its own temperature. */
static tes_status repeat_queued_steps(tes_simulation *sim, tes_error *err)
{
    const double last = sim->integrator.temperature;
    tes_status status = TES_OK;
    for (int64_t k = 0; k < sim->queued.count && status == TES_OK; k++) {
        tes_simulation_set_temperature(sim, sim->queued.at[k].temperature);
        status = take_steps(sim, sim->queued.at[k].steps, true, err);
    }
    tes_simulation_set_temperature(sim, last);
    return status;
}

tes_status tes_simulation_review_steps(tes_simulation *sim, tes_error *err)
{
    const int steps = sim->queued_steps;
    if (steps == 0) return TES_OK;
    sim->queued_steps = 0;
    bool passed;
    tes_watchdog_expect(sim->watchdog, true);
    tes_status status = review(sim, steps, steps < steps_left_in_interval(sim), &passed, err);
    tes_watchdog_expect(sim->watchdog, false);
    if (status == TES_OK && !passed) status = repeat_queued_steps(sim, err);
    sim->queued.count = 0;
    return status;
}

/* A plug-in is told of each review, within the call that has taken the steps. */
static bool can_queue(const tes_simulation *sim)
{
    return can_pause(sim) && !sim->plugins && !sim->watchdog && !sim->is_unconstrained &&
           !tes_runs_scheme(sim) && steps_left_in_interval(sim) > 0;
}

/* Queues steps up to the end of the list interval, and reviews them only if they reach it. */
static tes_status queue_in_interval(tes_simulation *sim, int64_t limit, tes_error *err)
{
    const int left = steps_left_in_interval(sim), steps = limit < left ? (int)limit : left;
    TES_TRY(tes_check_partition(&sim->partition, err));
    if (sim->queued_steps == 0) take_snapshot(sim);
    tes_agree_on_graphs(sim);
    sim->interval.prune_age = tes_queue_list_interval(sim, steps);
    sim->queued_steps += steps;
    TES_APPEND(sim->queued, ((tes_queued_steps){steps, sim->integrator.temperature}));
    return steps < left ? TES_OK : tes_simulation_review_steps(sim, err);
}

tes_status tes_simulation_queue_steps(tes_simulation *sim, int64_t steps, tes_error *err)
{
    const int64_t first = tes_simulation_steps(sim), end = first + steps;
    for (int64_t done = first; done < end && !sim->needs_double; done = tes_simulation_steps(sim)) {
        if (can_queue(sim)) {
            TES_TRY(queue_in_interval(sim, end - done, err));
        } else {
            TES_TRY(tes_simulation_review_steps(sim, err));
            TES_TRY(advance(sim, end - done, done > first, can_pause(sim), err));
        }
    }
    return TES_OK;
}
