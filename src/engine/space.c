/* Keeping the tiles, the meshes, the halo and the box itself suited to the atoms. */
#include <inttypes.h>

#include "engine/state.h"
#include "engine/tiling.h"
#include "model/rule.h"
#include "model/space.h"

/* A barostat may tilt an edge this far past the reduced form's one half. */
static const double STEEPEST_TILT = 0.6;

/* Of TES_BOX_MARGIN. The rest is for what one span adds. */
static const double MARGIN_USED = 0.7;

/* In nm, for the cutoff that stands for none. Fixed-point differences end at 32. */
static const double LONGEST_MIXED_REACH = 25, LONGEST_DOUBLE_REACH = 2000;

void tes_plan_space(tes_simulation *sim)
{
    tes_local *local = &sim->local;
    sim->tiled_box = sim->model.box;
    tes_choose_tiling(local, &sim->layout, &sim->tiling);
    for (int k = 0; k < sim->layout.meshes; k++) {
        const tes_mesh_split split = tes_layout_split(&sim->model, &sim->layout, k);
        if (sim->mesh[k].fft)
            tes_mesh_refit(&sim->mesh[k], local, &split, &sim->tiling);
        else
            sim->mesh[k] = tes_mesh_make(local, &sim->layout, k, &sim->tiling);
    }
    sim->halo_distance =
        fmax(sim->halo_distance, tes_layout_halo_distance(&sim->model, &sim->layout));
    tes_halo_plan(&sim->halo, local, sim->halo_distance);
    sim->backend->moves++;
}

void tes_set_box(tes_simulation *sim, const tes_box *box)
{
    sim->model.box = sim->local.domain.box = *box;
    tes_each(&sim->local, TES_PASS_set_box, box, 1);
    tes_neighbours_follow_box(&sim->neighbours, &sim->local);
    for (int k = 0; k < sim->layout.meshes; k++) tes_mesh_follow_box(&sim->mesh[k], &sim->local);
}

void tes_replace_box(tes_simulation *sim, tes_box box)
{
    TES_EACH(&sim->local, unwrap, sim->local.owned, 0);
    tes_set_box(sim, &box);
}

void tes_follow_cutoffs(tes_simulation *sim)
{
    for (int k = 0; k < sim->model.layers && sim->model.is_open; k++)
        sim->layout.rule[k] = tes_make_rule(&sim->model.layer[k].settings, NULL, 0, false);
}

static tes_status check_reach(const tes_simulation *sim, tes_error *err)
{
    const tes_model *model = &sim->model;
    const bool mixed = sim->backend->real_bytes == sizeof(float);
    const double longest = mixed ? LONGEST_MIXED_REACH : LONGEST_DOUBLE_REACH;
    const tes_status status = sim->steps ? TES_EUNSTABLE : TES_EINPUT;
    const int64_t step = tes_simulation_step(sim);
    if (tes_model_cutoff(model) > longest)
        return TES_FAIL(
            err, status,
            "at step %" PRId64
            ", NoCutoff has to reach %.3g nm, past the limit of %g nm; use CutoffNonPeriodic%s",
            step, tes_model_cutoff(model), longest, mixed ? " or --precision double" : "");
    if (tes_box_longest_edge(&model->box) <= TES_LONGEST_EDGE) return TES_OK;
    const tes_units units = tes_units_of(model->units);
    return TES_FAIL(err, status,
                    "at step %" PRId64
                    ", the particles need a box of over %g %s, which is the limit",
                    step, TES_LONGEST_EDGE / units.length, units.name.length);
}

/* Convoys whose sites' parents are not constrained can stretch, and an open system can spread. */
static bool follow_atoms(tes_simulation *sim)
{
    tes_model *model = &sim->model;
    if (!model->is_open && model->sizes.site == 0 && !sim->has_jumped) return false;
    static const double BIAS = 1e12;
    double most[TES_TALLIES];
    tes_tally_all(&sim->local, TES_PASS_extent, &(tes_extent_args){BIAS}, sim->local.owned, most);
    const bool stretched = most[TES_EXTENT_CONVOY] > model->convoy_radius;
    if (stretched) model->convoy_radius = 1.05 * most[TES_EXTENT_CONVOY];

    const double *high = most + TES_EXTENT_HIGH, *low = most + TES_EXTENT_LOW;
    const tes_dvec extent = {high[0] + low[0] - 2 * BIAS, high[1] + low[1] - 2 * BIAS,
                             high[2] + low[2] - 2 * BIAS};
    if (!model->is_open || !tes_model_enclose(model, extent)) return stretched;
    tes_replace_box(sim, model->box);
    tes_follow_cutoffs(sim);
    return true;
}

static bool is_too_steep(const tes_box *box)
{
    const tes_dvec *edge = box->edge;
    return fmax(fmax(fabs(edge[1].x), fabs(edge[2].x)) / edge[0].x, fabs(edge[2].y) / edge[1].y) >
           STEEPEST_TILT;
}

/* Only under a barostat are the meshes planned with a margin. */
static tes_status follow_box(tes_simulation *sim, bool *changed, tes_error *err)
{
    tes_model *model = &sim->model;
    const tes_box *box = &model->box;
    const bool reduces = is_too_steep(box);
    if (reduces) tes_replace_box(sim, tes_box_reduced(*box));
    if (!reduces && sim->piston.every &&
        tes_strain_between(&sim->planned_box, box) < MARGIN_USED * (TES_BOX_MARGIN - 1)) {
        tes_halo_plan(&sim->halo, &sim->local, sim->halo_distance);
        return TES_OK;
    }
    *changed = true;
    model->structure.density *= tes_box_volume(&sim->planned_box) / tes_box_volume(box);
    sim->planned_box = *box;
    tes_pace_weigh(&sim->pace, model, sim->layout.rule);
    for (int k = 0; k < sim->layout.meshes; k++) {
        if (!tes_scheme_follow_box(&sim->layout.scheme[k], model)) continue;
        tes_mesh_free(&sim->mesh[k], sim->backend);
        sim->mesh[k] = (tes_mesh){0};
    }
    return tes_check_meshes(&sim->layout, err);
}

tes_status tes_fit_space(tes_simulation *sim, tes_error *err)
{
    bool changed = follow_atoms(sim) || sim->breakdown.status != TES_OK ||
                   (sim->has_jumped && sim->model.is_open);
    TES_TRY(check_reach(sim, err));
    if (sim->piston.every ||
        (!sim->model.is_open && !tes_box_equals(&sim->planned_box, &sim->model.box)))
        TES_TRY(follow_box(sim, &changed, err));
    if (changed) tes_plan_space(sim);
    return TES_OK;
}
