#include "engine/start/constraints.h"

#include <inttypes.h>

#include "decomp/migrate.h"
#include "engine/inspection.h"
#include "engine/parts.h"
#include "engine/repartition.h"
#include "forces/evaluate.h"
#include "forces/sites.h"
#include "integrate/baths/baths.h"
#include "integrate/rigid.h"
#include "kernels/pass/update.h"

/* Starting positions are brought this close to their constraints. */
static const double INITIAL_TOLERANCE = 1e-12;

static void queue_initial_constraints(tes_simulation *sim, const tes_initial_constraints_args *args)
{
    tes_local *local = &sim->partition.local;
    TES_ZERO(sim->backend, local->view.step_state->momentum, 3);
    sim->backend->ops->each(sim->backend, TES_PASS_initial_constraints, &local->view, args,
                            local->groups, local->view.step_state->momentum);
}

static void start_from(tes_simulation *sim, const tes_findings *found)
{
    sim->partition.start_state = found->step_state;
    sim->interval.prune_age = 0;
    if (sim->list_tuning.dt > 0) tes_list_tuning_start(&sim->list_tuning, &found->motion.speed);
}

static tes_status meet_constraints(tes_simulation *sim, bool draws, tes_error *err)
{
    static const char PROBLEM[] = "cannot be met from the State's positions";
    const tes_drawn_velocities *drawn = &sim->integrator.drawn;
    tes_local *local = &sim->partition.local;
    const bool draws_in_baths = draws && sim->integrator.baths.thermostats > 0;
    const tes_initial_constraints_args args = {
        .tolerance = INITIAL_TOLERANCE,
        .thermal_speed = draws && !draws_in_baths ? sqrt(TES_BOLTZMANN * drawn->temperature) : -1,
        .seed = drawn->seed,
        .constrains_velocities = draws_in_baths};
    if (draws_in_baths) tes_queue_drawing_in_baths(&sim->stepper, false);
    queue_initial_constraints(sim, &args);
    if (!tes_coupled_settle(&sim->stepper.coupled, local))
        return TES_FAIL(err, TES_EINPUT,
                        "coupled constraints %s, or contradict each other, or are "
                        "singular, like those that hold a ring flat",
                        PROBLEM);
    if (draws) tes_coupled_correct_velocities(&sim->stepper.coupled, local, 0, false);
    if (draws_in_baths) {
        tes_queue_drawing_in_baths(&sim->stepper, true);
        queue_initial_constraints(/* For the momentum. */
                                  sim, &(tes_initial_constraints_args){.thermal_speed = -1,
                                                                       .keeps_positions = true});
    }
    tes_place_all_sites(&sim->partition);

    tes_start_inspection(sim);
    const tes_findings found = tes_finish_inspection(sim);
    if (found.unconverged)
        return TES_FAIL(err, TES_EINPUT, "the constraints on particle %" PRId64 " %s",
                        found.unconverged - 1, PROBLEM);
    start_from(sim, &found);
    return TES_OK;
}

tes_status tes_start_dynamics(tes_simulation *sim, bool draws, tes_error *err)
{
    tes_local *local = &sim->partition.local;
    const bool needs_slots = sim->stepper.coupled.exists || sim->model.sites > 0;
    if (needs_slots) {
        TES_TRY(tes_repartition(sim, err));
    } else { /* For the list of groups. */
        tes_route_atoms(local);
        tes_migrate(local, &sim->partition.tiling, NULL);
        tes_await_group_count(local);
    }
    return meet_constraints(sim, draws, err);
}

static void follow_velocities(tes_simulation *sim, bool constrains)
{
    tes_local *local = &sim->partition.local;
    queue_initial_constraints(sim,
                              &(tes_initial_constraints_args){.thermal_speed = -1,
                                                              .keeps_positions = true,
                                                              .constrains_velocities = constrains});
    if (constrains) tes_coupled_correct_velocities(&sim->stepper.coupled, local, 0, false);
    TES_COPY(sim->backend, local->start_velocity, local->view.velocity, local->owned);
    tes_start_inspection(sim);
    const tes_findings found = tes_finish_inspection(sim);
    start_from(sim, &found);
}

void tes_follow_velocities(tes_simulation *sim)
{
    follow_velocities(sim, false);
}

tes_status tes_simulation_constrain_velocities(tes_simulation *sim, tes_error *err)
{
    TES_TRY(tes_check_partition(&sim->partition, err));
    tes_watchdog_expect(sim->watchdog, true);
    tes_clear_forces(&sim->forces);
    follow_velocities(sim, true);
    tes_watchdog_expect(sim->watchdog, false);
    return TES_OK;
}

static tes_status repartition_after_jump(tes_simulation *sim, tes_error *err)
{
    sim->partition.has_jumped = true;
    return tes_repartition(sim, err);
}

tes_status tes_simulation_constrain_positions(tes_simulation *sim, tes_error *err)
{
    TES_TRY(tes_check_partition(&sim->partition, err));
    TES_TRY(tes_simulation_end_interval(sim, err));
    tes_watchdog_expect(sim->watchdog, true);
    tes_local_snapshot_extras(&sim->partition.local);
    tes_status status = meet_constraints(sim, false, err);
    if (status != TES_OK) {
        tes_partition_roll_back(&sim->partition);
        (void)!tes_repartition(sim, &(tes_error){0}); /* The first failure is the cause. */
    } else if (sim->model.constraints + sim->model.sites > 0) {
        status = repartition_after_jump(sim, err);
    }
    tes_watchdog_expect(sim->watchdog, false);
    if (status == TES_OK) sim->is_unconstrained = false;
    return status;
}

tes_status tes_simulation_place_sites(tes_simulation *sim, tes_error *err)
{
    TES_TRY(tes_check_partition(&sim->partition, err));
    if (sim->model.sites == 0) return TES_OK;
    tes_watchdog_expect(sim->watchdog, true);
    tes_place_all_sites(&sim->partition);
    const tes_status status = repartition_after_jump(sim, err);
    tes_watchdog_expect(sim->watchdog, false);
    return status;
}

tes_status tes_start_rigid(tes_simulation *sim, tes_error *err)
{
    tes_energies unused;
    TES_TRY(tes_simulation_measure(sim, &unused, err));
    tes_rigid_step_back(&sim->stepper);
    return tes_repartition(sim, err);
}
