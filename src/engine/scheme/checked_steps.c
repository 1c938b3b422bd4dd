#include "engine/scheme/checked_steps.h"

#include "engine/inspection.h"
#include "engine/parts.h"
#include "engine/repartition.h"
#include "integrate/barostat_step.h"
#include "integrate/scheme/walk.h"
#include "kernels/pass/scheme/passes.h"

/* Most programs never need a backup, so the extras get its columns only when one does. */
static void widen_extras(tes_local *local, int width)
{
    const tes_atom_extras narrow = local->extras;
    local->extras = (tes_atom_extras){.width = width};
    TES_RESERVE(local->backend, local->extras.at, (int64_t)local->owned * width);
    TES_EACH(local, widen_extras, local->owned, narrow, local->extras);
    tes_release(local->backend, narrow.at);
    tes_invalidate_graphs(local->backend);
}

static tes_back_up_args backup_args(tes_simulation *sim, int snapshot_width)
{
    const tes_local *local = &sim->partition.local;
    return (tes_back_up_args){.backup = tes_local_extras(local, sim->registry.columns),
                              .position = local->start_position,
                              .velocity = local->start_velocity,
                              .extras = {local->start_extras, snapshot_width},
                              .box = sim->scheme.backup_box,
                              .columns = sim->registry.columns};
}

static void back_up(tes_simulation *sim)
{
    tes_local *local = &sim->partition.local;
    const int snapshot_width = local->extras.width, columns = sim->registry.columns;
    if (snapshot_width == columns) widen_extras(local, 2 * columns + TES_BACKUP_EXTRAS);
    sim->scheme.backup_box = sim->partition.start_box;
    sim->scheme.has_backup = true;
    const tes_back_up_args args = backup_args(sim, snapshot_width);
    tes_each(local, TES_PASS_back_up, &args, local->owned);
}

void tes_restore_backup(tes_simulation *sim)
{
    tes_local *local = &sim->partition.local;
    if (!sim->scheme.has_backup) return;
    if (!sim->stepper.barostat.every) sim->scheme.backup_box = sim->model.box;
    TES_RESERVE(sim->backend, local->start_extras, (int64_t)local->owned * local->extras.width);
    const tes_restore_backup_args args = backup_args(sim, local->extras.width);
    tes_each(local, TES_PASS_restore_backup, &args, local->owned);
    sim->partition.start_box = sim->scheme.backup_box;
    sim->partition.has_jumped = true;
    sim->scheme.has_backup = false;
}

/* Atoms that have blown up stay on the old lists, until the review finds them or the program takes
 * the move back. The inspection takes the coupled constraints' residual from the device. */
tes_status tes_check_lists(tes_simulation *sim, tes_error *err)
{
    tes_take_verdict(&sim->stepper);
    tes_start_inspection(sim);
    const tes_findings found = tes_finish_inspection(sim);
    tes_step_state *state = sim->partition.local.view.step_state;
    tes_store(&sim->partition.local, &state->residual, &found.residual, sizeof state->residual);
    tes_store(&sim->partition.local, &state->abs_sum, &found.exactness.abs_sum,
              sizeof state->abs_sum);

    const tes_list_tuning *tuning = &sim->list_tuning;
    const double for_barostat = sim->stepper.barostat.every ? tuning->inner.width : 0;
    const double closing = tes_closing_of(&found.motion);
    if (closing + for_barostat <= tuning->outer.width || !isfinite(closing) || found.unconverged)
        return TES_OK;
    if (!sim->scheme.has_backup) back_up(sim);
    sim->partition.has_jumped = true;
    TES_TRY(tes_repartition(sim, err));
    tes_walk_after_repartition(&sim->scheme.run);
    return TES_OK;
}
