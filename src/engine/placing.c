/* Giving a live simulation other positions, velocities or another box. */
#include <stdlib.h>

#include "engine/state.h"

/* A refusal here comes before any mesh has been released. */
static tes_status check_meshes(const tes_simulation *sim, const tes_box *box, tes_error *err)
{
    tes_model model = sim->model;
    tes_layout *layout = tes_duplicate(&sim->layout, 1, sizeof *layout);
    model.box = *box;
    for (int k = 0; k < layout->meshes; k++) tes_scheme_follow_box(&layout->scheme[k], &model);
    const tes_status status = tes_check_meshes(layout, err);
    free(layout);
    return status;
}

static tes_status check_box(const tes_simulation *sim, const tes_box *box, tes_error *err)
{
    const tes_model *model = &sim->model;
    if (model->is_open)
        return TES_FAIL(err, TES_EINPUT, "the System is not periodic, so its box cannot be set");
    for (const tes_layer *layer = model->layer; layer < model->layer + model->layers; layer++) {
        if (2 * layer->settings.cutoff > tes_box_width(box))
            return TES_FAIL(err, TES_EINPUT,
                            "the cutoff of %g nm is over half the new box, which is %g nm across",
                            layer->settings.cutoff, tes_box_width(box));
        if (layer->settings.method == TES_EWALD && !tes_box_is_rectangular(box))
            return TES_FAIL(err, TES_EINPUT, "the method Ewald needs a rectangular box");
    }
    return check_meshes(sim, box, err);
}

static tes_status place(tes_simulation *sim, const tes_placing *given, tes_error *err)
{
    tes_local *local = &sim->local;
    if (given->has_box) tes_replace_box(sim, given->box);
    if (given->has_positions) tes_assign(local, TES_POSITIONS, given->positions);
    if (given->has_velocities) tes_assign(local, TES_VELOCITIES, given->velocities);
    sim->has_jumped = true;
    TES_TRY(tes_repartition(sim, err));
    if (sim->pace.dt > 0) {
        const tes_clock clock = {.step = tes_simulation_step(sim), .chain = sim->start.clock.chain};
        TES_COPY(sim->backend, local->view.clock, &clock, 1);
        TES_TRY(tes_launch(sim, false, err));
        TES_TRY(tes_repartition(sim, err));
    }
    return tes_balance(sim, err);
}

/* These only ever grow, and may have done so past their limits. */
static void take_back_room(tes_simulation *sim, const tes_model *before, double halo_distance)
{
    sim->halo_distance = halo_distance;
    sim->model.convoy_radius = before->convoy_radius;
    for (int k = 0; k < before->layers; k++)
        sim->model.layer[k].settings = before->layer[k].settings;
    tes_follow_cutoffs(sim);
}

tes_status tes_simulation_place(tes_simulation *sim, const tes_placing *given, tes_error *err)
{
    const tes_model before = sim->model;
    const double halo_distance = sim->halo_distance;
    TES_TRY(given->has_box ? check_box(sim, &given->box, err)
                           : check_meshes(sim, &before.box, err));
    tes_dvec *positions = tes_simulation_gather(sim, TES_POSITIONS),
             *velocities = tes_simulation_gather(sim, TES_VELOCITIES);
    tes_watchdog_expect(sim->watchdog, true);
    tes_status status = place(sim, given, err);
    if (status != TES_OK) {
        const tes_placing back = {true, true, true, positions, velocities, before.box};
        take_back_room(sim, &before, halo_distance);
        tes_error second;
        if (place(sim, &back, &second) == TES_OK)
            status = err->status = TES_EINPUT;
        else
            tes_error_add(err, "; nor can the state before be restored: %s", second.message);
    }
    tes_watchdog_expect(sim->watchdog, false);
    free(velocities);
    free(positions);
    return status;
}
