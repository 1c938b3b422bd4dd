/* Giving a live simulation other positions, velocities or another box. */
#include <stdlib.h>

#include "engine/balance.h"
#include "engine/inspection.h"
#include "engine/parts.h"
#include "engine/repartition.h"
#include "engine/space.h"
#include "engine/start/constraints.h"

/* Refuses a box whose meshes would be too large, before any mesh has been released. */
static tes_status check_meshes(const tes_simulation *sim, const tes_box *box, tes_error *err)
{
    tes_model model = sim->model;
    tes_run_plan *plan = tes_duplicate(&sim->plan, 1, sizeof *plan);
    model.box = *box;
    for (int k = 0; k < plan->meshes; k++) tes_ewald_follow_box(&plan->ewald[k], &model);
    const tes_status status = tes_check_meshes(plan, err);
    free(plan);
    return status;
}

static tes_status check_box(const tes_simulation *sim, const tes_box *box, tes_error *err)
{
    const tes_model *model = &sim->model;
    if (model->is_open)
        return TES_FAIL(err, TES_EINPUT, "the System is not periodic, so its box cannot be set");
    if (2 * tes_model_periodic_cutoff(model) > tes_box_width(box))
        return TES_FAIL(err, TES_EINPUT,
                        "the cutoff of %g nm is over half the new box, which is %g nm across",
                        tes_model_periodic_cutoff(model), tes_box_width(box));
    for (int k = 0; k < model->nb_sets; k++)
        if (model->nb_set[k].settings.method == TES_EWALD && !tes_box_is_rectangular(box))
            return TES_FAIL(err, TES_EINPUT, "the method Ewald needs a rectangular box");
    return check_meshes(sim, box, err);
}

static tes_status move_atoms(tes_simulation *sim, const tes_new_state *given, tes_error *err)
{
    if (given->has_box) tes_replace_box(sim, given->box);
    if (given->has_positions) tes_assign(&sim->partition.local, TES_POSITIONS, given->positions);
    sim->partition.has_jumped = true;
    TES_TRY(tes_repartition(sim, err));
    if (sim->list_tuning.dt > 0 && !given->is_as_given)
        TES_TRY(tes_simulation_constrain_positions(sim, err));
    return tes_balance(sim, err);
}

/* The halo, the migration groups and the open cutoffs only ever grow, and a refused state may have
 * taken them past their limits. */
static void restore_reach(tes_simulation *sim, const tes_model *before, double halo_distance)
{
    sim->partition.halo_distance = halo_distance;
    sim->model.migration_radius = before->migration_radius;
    for (int k = 0; k < before->nb_sets; k++)
        sim->model.nb_set[k].settings = before->nb_set[k].settings;
    tes_plan_follow_cutoffs(&sim->plan, &sim->model);
}

/* Positions near those of the last repartition can be evaluated on its lists, and the next
 * repartition waits for a step. If they are not near, the atoms stay and their slots are spoilt. */
static bool displace_within_lists(tes_simulation *sim, const tes_dvec *positions)
{
    tes_local *local = &sim->partition.local;
    const double width = sim->list_tuning.outer.width;
    if (width == 0 || sim->plan.deterministic || sim->partition.breakdown.status != TES_OK)
        return false;
    TES_RESERVE(sim->backend, sim->paused_position, local->owned);
    TES_COPY(sim->backend, sim->paused_position, local->view.position, local->owned);
    tes_displace(local, positions);
    tes_start_inspection(sim);
    const tes_findings found = tes_finish_inspection(sim);
    const double closing = tes_closing_of(&found.motion);
    if (!(closing <= width)) {
        TES_COPY(sim->backend, local->view.position, sim->paused_position, local->owned);
        return false;
    }
    sim->interval.closing = closing;
    sim->partition.has_jumped = true;
    return true;
}

static tes_status move_atoms_or_stay(tes_simulation *sim, const tes_new_state *given,
                                     tes_error *err)
{
    const bool may_be_near = given->is_as_given && !given->has_box;
    if (may_be_near && displace_within_lists(sim, given->positions)) return TES_OK;
    if (given->check_far && given->check_far(given->context, err) != TES_OK) {
        sim->partition.has_jumped |= may_be_near;
        if (may_be_near) TES_TRY(tes_simulation_end_interval(sim, err));
        return TES_EINPUT;
    }
    const tes_model before = sim->model;
    const double halo_distance = sim->partition.halo_distance;
    TES_TRY(given->has_box ? check_box(sim, &given->box, err)
                           : check_meshes(sim, &before.box, err));
    tes_dvec *positions = tes_simulation_gather(sim, TES_POSITIONS);
    tes_watchdog_expect(sim->watchdog, true);
    tes_status status = move_atoms(sim, given, err);
    if (status != TES_OK) {
        const tes_new_state back = {.has_positions = true,
                                    .has_box = true,
                                    .positions = positions,
                                    .box = before.box,
                                    .is_as_given = true};
        restore_reach(sim, &before, halo_distance);
        tes_error second;
        if (move_atoms(sim, &back, &second) == TES_OK)
            status = err->status = TES_EINPUT;
        else
            tes_error_add(err, "; nor can the state before be restored: %s", second.message);
    }
    tes_watchdog_expect(sim->watchdog, false);
    free(positions);
    return status;
}

/* Velocities come last, since they cannot fail. They need no new lists. */
tes_status tes_simulation_set_state(tes_simulation *sim, const tes_new_state *given, tes_error *err)
{
    if (given->has_positions || given->has_box) {
        TES_TRY(move_atoms_or_stay(sim, given, err));
        sim->is_unconstrained |=
            given->is_as_given && (given->has_positions || sim->model.sites > 0);
    }
    if (!given->has_velocities) return TES_OK;
    TES_TRY(tes_check_partition(&sim->partition, err));
    tes_assign(&sim->partition.local, TES_VELOCITIES, given->velocities);
    tes_follow_velocities(sim);
    return TES_OK;
}
