#include "engine/inspection.h"

#include <string.h>

#include "engine/parts.h"

/* What the ranks find the maxima of, after the `watch` pass's tallies. */
enum {
    UNCONVERGED = TES_WATCH_SUMS + TES_WATCHED,
    PAST_WALL,
    OFF_MESH,
    RESIDUAL,
    ABS_SUM,
    OVERFLOWED,
    INSPECTED
};

void tes_start_inspection(tes_simulation *sim)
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

tes_findings tes_finish_inspection(tes_simulation *sim)
{
    tes_step_state own = *TES_FINISH_DOWNLOAD(sim->backend, sim->inspection, tes_step_state);
    double all[INSPECTED] = {[UNCONVERGED] = (double)own.unconverged,
                             [PAST_WALL] = (double)own.past_wall,
                             [OFF_MESH] = (double)own.off_mesh,
                             [RESIDUAL] = own.residual,
                             [ABS_SUM] = own.abs_sum,
                             [OVERFLOWED] = (double)own.overflowed};
    memcpy(all, own.watched, UNCONVERGED * sizeof *all);
    tes_host_reduce(sim->comm, all, TES_WATCH_SUMS, INSPECTED - TES_WATCH_SUMS);
    own.residual = own.abs_sum = 0;

    const double *largest = all + TES_WATCH_SUMS;
    return (tes_findings){
        .motion = {.moved = tes_extent_of(all + tes_watch_sums(TES_WATCH_MOVED, 0),
                                          largest[TES_WATCH_MOVED]),
                   .speed = tes_extent_of(all + tes_watch_sums(TES_WATCH_SPEED, 0),
                                          largest[TES_WATCH_SPEED]),
                   .squeeze = sim->stepper.interval_strain *
                              (tes_model_cutoff(&sim->model) + sim->list_tuning.outer.width)},
        .step_length = sqrt(largest[TES_WATCH_SPEED]) * sim->integrator.dt,
        .step_state = own,
        .unconverged = (int64_t)all[UNCONVERGED],
        .past_wall = (int64_t)all[PAST_WALL],
        .off_mesh = all[OFF_MESH] != 0,
        .residual = all[RESIDUAL],
        .exactness = {all[ABS_SUM], all[OVERFLOWED] != 0}};
}
