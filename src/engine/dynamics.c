#include "engine/dynamics.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "decomp/migrate.h"
#include "engine/balance.h"
#include "engine/list_interval.h"
#include "engine/parts.h"
#include "engine/repartition.h"
#include "engine/report/diagnosis.h"
#include "forces/evaluate.h"
#include "forces/exact_sums.h"
#include "forces/forces.h"
#include "forces/sites.h"
#include "integrate/rigid.h"
#include "kernels/pass/update.h"
#include "model/dt_limit.h"
#include "setup/plugins.h"

/* Starting positions are brought this close to their constraints. */
static const double INITIAL_TOLERANCE = 1e-12;

typedef struct {
    tes_motion motion;
    tes_step_state step_state; /* This rank's. */
    int64_t unconverged;       /* As in the step state, but of any rank. */
    bool off_mesh;
    double residual;
    tes_exactness exactness;
} findings;

/* What the ranks find the maxima of, after the `watch` pass's tallies. */
enum {
    UNCONVERGED = TES_WATCH_SUMS + TES_WATCHED,
    OFF_MESH,
    RESIDUAL,
    ABS_SUM,
    OVERFLOWED,
    INSPECTED
};

static void start_inspection(tes_simulation *sim)
{
    tes_local *local = &sim->partition.local;
    tes_step_state *state = local->view.step_state;
    TES_ZERO(sim->backend, state->watched, TES_TALLIES);
    const tes_watch_args args = {local->start_position, sim->partition.start_box,
                                 sim->model.nb_sets, sim->model.patterns, sim->pair_work};
    sim->backend->ops->each(sim->backend, TES_PASS_watch, &local->view, &args, local->owned,
                            state->watched);
    TES_START_DOWNLOAD(sim->backend, sim->inspection, state, 1);
    if (sim->stepper.coupled.exists) TES_ZERO(sim->backend, &state->residual, 1);
    if (sim->plan.deterministic) TES_ZERO(sim->backend, &state->abs_sum, 1);
}

static findings finish_inspection(tes_simulation *sim)
{
    tes_step_state own = *TES_FINISH_DOWNLOAD(sim->backend, sim->inspection, tes_step_state);
    double all[INSPECTED] = {[UNCONVERGED] = (double)own.unconverged,
                             [OFF_MESH] = (double)own.off_mesh,
                             [RESIDUAL] = own.residual,
                             [ABS_SUM] = own.abs_sum,
                             [OVERFLOWED] = (double)own.overflowed};
    memcpy(all, own.watched, UNCONVERGED * sizeof *all);
    tes_host_reduce(sim->comm, all, TES_WATCH_SUMS, INSPECTED - TES_WATCH_SUMS);
    own.residual = own.abs_sum = 0;

    const double *largest = all + TES_WATCH_SUMS;
    return (findings){
        .motion = {.moved = tes_extent_of(all + tes_watch_sums(TES_WATCH_MOVED, 0),
                                          largest[TES_WATCH_MOVED]),
                   .speed = tes_extent_of(all + tes_watch_sums(TES_WATCH_SPEED, 0),
                                          largest[TES_WATCH_SPEED]),
                   .squeeze = sim->stepper.interval_strain *
                              (tes_model_cutoff(&sim->model) + sim->list_tuning.outer.width)},
        .step_state = own,
        .unconverged = (int64_t)all[UNCONVERGED],
        .off_mesh = all[OFF_MESH] != 0,
        .residual = all[RESIDUAL],
        .exactness = {all[ABS_SUM], all[OVERFLOWED] != 0}};
}

tes_status tes_start_dynamics(tes_simulation *sim, bool draws, tes_error *err)
{
    static const char PROBLEM[] = "cannot be met from the State's positions";
    const tes_integrator *integrator = &sim->integrator;
    tes_local *local = &sim->partition.local;
    const bool needs_slots = sim->stepper.coupled.exists || sim->model.sites > 0;
    if (needs_slots) {
        TES_TRY(tes_repartition(sim, err));
    } else { /* For the list of groups. */
        tes_route_atoms(local);
        tes_migrate(local, &sim->partition.tiling, NULL);
        tes_await_group_count(local);
    }

    const tes_initial_constraints_args args = {
        .tolerance = INITIAL_TOLERANCE,
        .thermal_speed = draws ? sqrt(TES_BOLTZMANN * integrator->drawn.temperature) : -1,
        .seed = integrator->drawn.seed,
    };
    sim->backend->ops->each(sim->backend, TES_PASS_initial_constraints, &local->view, &args,
                            local->groups, local->view.step_state->momentum);
    if (!tes_coupled_settle(&sim->stepper.coupled, local))
        return TES_FAIL(err, TES_EINPUT,
                        "coupled constraints %s, or contradict each other, or are "
                        "singular, like those that hold a ring flat",
                        PROBLEM);
    if (draws) tes_coupled_correct_velocities(&sim->stepper.coupled, local, 0, false);
    tes_place_all_sites(&sim->partition);

    start_inspection(sim);
    const findings found = finish_inspection(sim);
    if (found.unconverged)
        return TES_FAIL(err, TES_EINPUT, "the constraints on particle %" PRId64 " %s",
                        found.unconverged - 1, PROBLEM);
    sim->partition.start_state = found.step_state;
    if (sim->list_tuning.dt > 0) tes_list_tuning_start(&sim->list_tuning, &found.motion.speed);
    return TES_OK;
}

tes_status tes_start_rigid(tes_simulation *sim, tes_error *err)
{
    tes_energies unused;
    TES_TRY(tes_simulation_measure(sim, &unused, err));
    tes_rigid_step_back(&sim->stepper);
    return tes_repartition(sim, err);
}

/* Returns to the start of the list interval. */
static tes_status roll_back(tes_simulation *sim, tes_error *err)
{
    tes_partition_roll_back(&sim->partition);
    tes_registry_roll_back(&sim->registry);
    if (sim->stepper.barostat.every) tes_set_box(&sim->forces, &sim->partition.start_box);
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
static tes_status report_failure(tes_simulation *sim, const findings *found, tes_error *err)
{
    const double moved = found->motion.moved.largest;
    const tes_units units = tes_units_of(sim->model.units);
    tes_error_set(err, TES_EUNSTABLE, "unstable at step %" PRId64 ": ",
                  tes_simulation_step(sim) + 1);
    if (found->unconverged)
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
static bool is_sane(const tes_simulation *sim, const findings *found)
{
    return !found->unconverged && !found->off_mesh && isfinite(found->motion.moved.largest) &&
           found->motion.speed.largest * sim->integrator.dt <
               tes_runaway_move(&sim->model, &sim->integrator);
}

/* If the box has shrunk too far, rolls back to one that another run can start from. */
static tes_status check_box(tes_simulation *sim, tes_error *err)
{
    const tes_model *model = &sim->model;
    const double width = tes_box_width(&model->box);
    double cutoff = TES_SHORTEST_EDGE / 2;
    for (const tes_nb_set *nb_set = model->nb_set; nb_set < model->nb_set + model->nb_sets;
         nb_set++)
        if (nb_set->settings.method >= TES_CUTOFF_PERIODIC)
            cutoff = fmax(cutoff, nb_set->settings.cutoff);
    if (!sim->stepper.barostat.every || width >= 2 * cutoff) return TES_OK;
    TES_TRY(roll_back(sim, err));
    return TES_FAIL(err, TES_EUNSTABLE,
                    "after step %" PRId64 ", the barostat shrank the box to %.4f nm across, which "
                    "is under twice the cutoff of %g nm; "
                    "use a shorter cutoff or a larger system",
                    tes_simulation_step(sim), width, cutoff);
}

static tes_status take_list_interval(tes_simulation *sim, int64_t limit, tes_error *err)
{
    for (;;) {
        const int steps =
            limit < sim->list_tuning.list_interval ? (int)limit : sim->list_tuning.list_interval;
        tes_registry_snapshot(&sim->registry);
        tes_local_snapshot_extras(&sim->partition.local);
        tes_queue_list_interval(sim, steps);
        start_inspection(sim);
        tes_route_atoms(&sim->partition.local); /* Keeps the device busy during the review. */
        const findings found = finish_inspection(sim);
        TES_TRY(check_forces(sim, err));
        const bool moves_sanely = is_sane(sim, &found),
                   meets_constraints = found.residual <= sim->stepper.coupled.tolerance;
        const bool is_inexact = moves_sanely && meets_constraints && found.exactness.overflowed;
        if (is_inexact ||
            (moves_sanely && !tes_review_force_range(&sim->forces, found.exactness.abs_sum))) {
            TES_TRY(roll_back(sim, err));
            if (is_inexact) return tes_fail_inexact(&sim->forces, err);
            continue;
        }
        /* Where the atoms have blown up, the coupled constraints are to blame only if they fail on
         * their own. */
        const bool retuned = (moves_sanely || steps == 1) &&
                             tes_coupled_review(&sim->stepper.coupled, found.residual);
        if (retuned) tes_invalidate_graphs(sim->backend);
        if (moves_sanely && meets_constraints &&
            tes_list_tuning_review(&sim->list_tuning, &found.motion, steps)) {
            TES_TRY(check_box(sim, err));
            sim->partition.steps += steps;
            sim->partition.profile.steps += steps;
            sim->partition.start_state = found.step_state;
            TES_TRY(tes_repartition_routed(sim, found.motion.moved.largest, err));
            TES_TRY(tes_balance(sim, err));
            return tes_plugins_review(sim->plugins, tes_simulation_step(sim), err);
        }
        /* Halving the interval either cures the trouble, or closes in on the step that fails. */
        const bool may_cure = retuned && !meets_constraints;
        if (!may_cure && (!moves_sanely || !meets_constraints))
            tes_list_tuning_retreat(&sim->list_tuning, steps);
        TES_TRY(roll_back(sim, err));
        if (steps == 1 && !may_cure) return report_failure(sim, &found, err);
    }
}

static tes_status advance(tes_simulation *sim, int64_t limit, bool is_untouched, tes_error *err)
{
    TES_TRY(tes_check_partition(&sim->partition, err));
    tes_watchdog_expect(sim->watchdog, true);
    if (!is_untouched) tes_agree_on_graphs(sim);
    const tes_status status = take_list_interval(sim, limit, err);
    tes_watchdog_expect(sim->watchdog, false);
    return status;
}

tes_status tes_simulation_advance(tes_simulation *sim, int64_t limit, tes_error *err)
{
    return advance(sim, limit, false, err);
}

tes_status tes_simulation_advance_again(tes_simulation *sim, int64_t limit, tes_error *err)
{
    return advance(sim, limit, true, err);
}

tes_status tes_simulation_take_steps(tes_simulation *sim, int64_t steps, tes_error *err)
{
    const int64_t first = sim->partition.steps, end = first + steps;
    while (sim->partition.steps < end)
        TES_TRY(advance(sim, end - sim->partition.steps, sim->partition.steps > first, err));
    return TES_OK;
}
