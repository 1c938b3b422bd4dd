#include "engine/space.h"

#include <string.h>

#include "engine/parameters.h"
#include "engine/parts.h"
#include "forces/forces.h"
#include "model/space.h"
#include "plan/tiling.h"

/* A barostat may tilt an edge this far past the reduced form's one half. */
static const double STEEPEST_TILT = 0.6;

/* The fraction of TES_BOX_MARGIN that a box may use before it is planned for anew. The rest is for
 * what one list interval adds. */
static const double MARGIN_USED = 0.7;

void tes_plan_space(tes_simulation *sim)
{
    tes_local *local = &sim->partition.local;
    sim->partition.tiled_box = sim->model.box;
    tes_choose_tiling(local, &sim->plan, &sim->partition.tiling);
    tes_forces_changed(&sim->forces, TES_CHANGED_DOMAINS);
    sim->partition.halo_distance =
        fmax(sim->partition.halo_distance, tes_plan_halo_distance(&sim->model, &sim->plan));
    tes_halo_plan(&sim->partition.halo, local, sim->partition.halo_distance);
    tes_invalidate_graphs(sim->backend);
}

void tes_replace_box(tes_simulation *sim, tes_box box)
{
    TES_EACH(&sim->partition.local, unwrap, sim->partition.local.owned, 0);
    tes_set_box(&sim->forces, &box);
}

/* Migration groups with pairs, or whose sites' parents are not constrained, can stretch, and an
 * open system can spread. */
static bool follow_atoms(tes_simulation *sim)
{
    tes_model *model = &sim->model;
    const bool can_stretch = model->sizes.site > 0 || model->baths.pairs > 0;
    if (!model->is_open && !can_stretch && !sim->partition.has_jumped) return false;
    static const double BIAS = 1e12;
    double most[TES_TALLIES];
    tes_tally_all(&sim->partition.local, TES_PASS_extent, &(tes_extent_args){BIAS},
                  sim->partition.local.owned, most);
    const bool stretched = most[TES_EXTENT_MIGRATION_GROUP] > model->migration_radius;
    if (stretched) model->migration_radius = 1.05 * most[TES_EXTENT_MIGRATION_GROUP];

    const double *high = most + TES_EXTENT_HIGH, *low = most + TES_EXTENT_LOW;
    const tes_dvec extent = {high[0] + low[0] - 2 * BIAS, high[1] + low[1] - 2 * BIAS,
                             high[2] + low[2] - 2 * BIAS};
    if (!model->is_open || !tes_model_enclose(model, extent)) return stretched;
    tes_replace_box(sim, model->box);
    tes_plan_follow_cutoffs(&sim->plan, &sim->model);
    return true;
}

static bool is_too_tilted(const tes_box *box)
{
    const tes_dvec *edge = box->edge;
    return fmax(fmax(fabs(edge[1].x), fabs(edge[2].x)) / edge[0].x, fabs(edge[2].y) / edge[1].y) >
           STEEPEST_TILT;
}

/* Returns whether any mesh has changed. */
static bool resize_meshes(tes_simulation *sim)
{
    bool have_changed = false;
    for (int k = 0; k < sim->plan.meshes; k++) {
        tes_ewald_params *ewald = &sim->plan.ewald[k];
        int before[3];
        memcpy(before, ewald->size, sizeof before);
        tes_ewald_follow_box(ewald, &sim->model);
        have_changed |= ewald->levels.count > 0 || memcmp(before, ewald->size, sizeof before) != 0;
    }
    return have_changed;
}

/* A small box soon fluctuates past its margin, and new tiles would cost it all its step graphs. On
 * a lone rank they affect only the speed. But exact sums take their quantum from the density. */
static bool can_keep_tiles(const tes_simulation *sim)
{
    static const double MOST_STRAIN = 0.08;
    return sim->stepper.barostat.every && !sim->plan.exchanges && !sim->plan.deterministic &&
           tes_strain_between(&sim->partition.tiled_box, &sim->model.box) < MOST_STRAIN;
}

/* Only under a barostat are the meshes planned with a margin. */
static tes_status follow_box(tes_simulation *sim, bool *changed, tes_error *err)
{
    tes_model *model = &sim->model;
    const tes_box *box = &model->box;
    const bool reduces = is_too_tilted(box);
    if (reduces) tes_replace_box(sim, tes_box_reduced(*box));
    if (!reduces && sim->stepper.barostat.every &&
        tes_strain_between(&sim->partition.planned_box, box) < MARGIN_USED * (TES_BOX_MARGIN - 1)) {
        tes_halo_follow_box(&sim->partition.halo, &sim->partition.local,
                            sim->partition.halo_distance);
        return TES_OK;
    }
    model->structure.density *= tes_box_volume(&sim->partition.planned_box) / tes_box_volume(box);
    sim->partition.planned_box = *box;
    tes_list_tuning_weigh(&sim->list_tuning, model, sim->plan.rule);
    tes_share_list_tuning(sim);
    const bool meshes_change = resize_meshes(sim);
    if (reduces || meshes_change || !can_keep_tiles(sim))
        *changed = true;
    else
        tes_halo_follow_box(&sim->partition.halo, &sim->partition.local,
                            sim->partition.halo_distance);
    return tes_check_meshes(&sim->plan, err);
}

tes_status tes_fit_space(tes_simulation *sim, tes_error *err)
{
    bool changed = follow_atoms(sim) || sim->partition.breakdown.status != TES_OK ||
                   (sim->partition.has_jumped && sim->model.is_open);
    sim->needs_double |=
        sim->backend->real_bytes == sizeof(float) && !tes_suits_mixed_precision(&sim->model);
    TES_TRY(tes_check_reach(&sim->partition, &sim->model, err));
    if (sim->stepper.barostat.every ||
        (!sim->model.is_open && !tes_box_equals(&sim->partition.planned_box, &sim->model.box)))
        TES_TRY(follow_box(sim, &changed, err));
    if (changed) tes_plan_space(sim);
    return TES_OK;
}
