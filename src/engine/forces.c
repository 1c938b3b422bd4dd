/* One evaluation of the forces, as work queued on the back end's lanes. */
#include "engine/state.h"

static bool has_pairs(const tes_simulation *sim, int layer, tes_extras extras)
{
    return layer < sim->model.layers && !sim->model.layer[layer].settings.no_direct &&
           (!(extras.yields & TES_POTENTIALS) || layer == extras.layer);
}

static bool has_mesh(const tes_mesh *mesh, tes_extras extras)
{
    return !(extras.yields & TES_POTENTIALS) ||
           (mesh->scheme->layer == extras.layer && mesh->scheme->spectrum.kind != TES_DISPERSION);
}

static void queue_pruning(tes_simulation *sim, int layer, tes_partners partners)
{
    if (!sim->neighbours.in_use[partners] ||
        sim->model.layer[layer].settings.method == TES_NO_CUTOFF)
        return;
    sim->backend->ops->prune_list(sim->backend, &sim->local.view,
                                  &sim->neighbours.list[layer][partners]);
    tes_profile_mark(&sim->profile, TES_PHASE_PRUNE);
}

/* Another lane walks such a list too. */
static bool is_pruned_early(const tes_simulation *sim, int layer, tes_partners partners)
{
    return partners == TES_WITH_OWNED && sim->model.layer[layer].settings.has_sweep;
}

static void queue_pairs(tes_simulation *sim, int layer, tes_partners partners, tes_extras extras)
{
    if (!sim->neighbours.in_use[partners] || !has_pairs(sim, layer, extras)) return;
    const tes_view view = tes_neighbours_view(&sim->neighbours, &sim->local, layer);
    const tes_pair_list *list = &sim->neighbours.list[layer][partners];
    const tes_nonbonded *settings = &sim->model.layer[layer].settings;
    if (extras.prune && !is_pruned_early(sim, layer, partners)) queue_pruning(sim, layer, partners);
    if (settings->only_lists || tes_solvent_carries(sim, layer, extras.yields)) return;
    const tes_pair_options options = {
        .rule = sim->layout.rule[layer],
        .yields = extras.yields,
        .force = settings->force,
        .cast = extras.yields & TES_POTENTIALS ? NULL : sim->customs.cast[layer],
        .numbers = sim->customs.args.numbers,
        .layer = layer,
        .first_account = sim->customs.args.first_account};
    sim->backend->ops->pairs(sim->backend, &view, list, &options);
    tes_profile_mark(&sim->profile, TES_PHASE_PAIRS);
}

static void queue_set(tes_simulation *sim, int set, int layer, unsigned yields)
{
    const tes_view view = tes_neighbours_view(&sim->neighbours, &sim->local, layer);
    const tes_term_args args = {sim->terms[set].term, sim->layout.rule[layer], yields};
    const bool is_plain = !yields && !sim->layout.deterministic && !sim->model.has_periodic_terms &&
                          args.rule.lj.form < TES_LJ_MESHED;
    sim->backend->ops->each(sim->backend, is_plain ? TES_PASS_term : TES_PASS_any_term, &view,
                            &args, sim->terms[set].count, NULL);
}

/* Bonded terms, and the first layer's exceptions. */
static void queue_terms(tes_simulation *sim, tes_extras extras)
{
    tes_local *local = &sim->local;
    const bool potentials = extras.yields & TES_POTENTIALS;
    if (potentials && extras.layer > 0) return;
    queue_set(sim, TES_SET_COMMON, 0, extras.yields);
    if (extras.rigid) queue_set(sim, TES_SET_RIGID, 0, extras.yields);
    if (!potentials)
        TES_EACH(local, map, sim->terms[TES_SET_MAPS].count / 2, sim->terms[TES_SET_MAPS].term,
                 extras.yields);
    if (sim->roll.terms > 0)
        TES_EACH(local, far_term, sim->roll.terms * (int)tes_model_copy_count(&sim->model),
                 sim->roll, sim->layout.rule[0], extras.yields);
    if (!potentials) tes_queue_customs(sim, extras.yields);
}

/* A mesh that leads starts late if the pairs fill the GPU first. On a lone rank, the tick ahead of
 * them holds them back just long enough. Plug-ins need it on their own lane. */
static bool ticks_first(const tes_simulation *sim)
{
    return sim->layout.mesh_leads && !sim->layout.exchanges && !sim->lending.plugins;
}

/* Everything that needs other ranks' atoms. */
static void queue_boundary(tes_simulation *sim, tes_extras extras)
{
    tes_halo_send_points(&sim->halo, &sim->local);
    tes_roll_share_positions(&sim->roll, &sim->local);
    if (extras.tick && !ticks_first(sim)) tes_queue_tick(sim);
    if (sim->layout.exchanges) tes_profile_mark(&sim->profile, TES_PHASE_HALO);
    queue_terms(sim, extras);
    tes_profile_mark(&sim->profile, TES_PHASE_TERMS);
    queue_pairs(sim, 0, TES_WITH_GHOSTS, extras);
    for (int layer = 1; layer < sim->model.layers; layer++) {
        if (!has_pairs(sim, layer, extras)) continue;
        if (!sim->model.layer[layer].settings.only_lists)
            tes_neighbours_dress(&sim->neighbours, &sim->local, layer);
        queue_set(sim, TES_SET_LAYER_1 + layer - 1, layer, extras.yields);
        queue_pairs(sim, layer, TES_WITH_OWNED, extras);
        queue_pairs(sim, layer, TES_WITH_GHOSTS, extras);
    }
}

static bool overlaps(const tes_simulation *sim)
{
    return sim->layout.overlaps && !sim->profile.isolates;
}

static void use_lane(tes_simulation *sim, tes_lane lane)
{
    sim->backend->lane = overlaps(sim) ? lane : TES_LANE_MAIN;
}

static void fork_lanes(tes_simulation *sim)
{
    if (!overlaps(sim)) return;
    for (int lane = TES_LANES - 1; lane > TES_LANE_MAIN; lane--) {
        use_lane(sim, (tes_lane)lane);
        sim->backend->ops->order(sim->backend, (tes_lane)lane, TES_LANE_MAIN);
        tes_profile_mark(&sim->profile, TES_NO_PHASE);
    }
}

static void join_lanes(tes_simulation *sim)
{
    if (!overlaps(sim)) return;
    use_lane(sim, TES_LANE_MAIN);
    for (int lane = TES_LANES - 1; lane > TES_LANE_MAIN; lane--)
        sim->backend->ops->order(sim->backend, TES_LANE_MAIN, (tes_lane)lane);
    tes_profile_mark(&sim->profile, TES_NO_PHASE);
}

static void queue_owned_pairs(tes_simulation *sim, tes_extras extras)
{
    use_lane(sim, TES_LANE_MAIN);
    if (extras.tick && ticks_first(sim)) tes_queue_tick(sim);
    queue_pairs(sim, 0, TES_WITH_OWNED, extras);
}

/* No message starts before those queued ahead of it, on any lane. So the ghosts' forces are queued
 * late, where they cannot hold up the meshes, which are the longest chain. */
void tes_queue_forces(tes_simulation *sim, tes_extras extras)
{
    tes_local *local = &sim->local;
    const bool pairs_follow_mesh = sim->layout.mesh_leads && !ticks_first(sim);
    if (!extras.ticked) tes_queue_schedules(sim);
    tes_profile_mark(&sim->profile, TES_NO_PHASE);
    for (int layer = 0; layer < sim->model.layers && extras.prune; layer++)
        if (is_pruned_early(sim, layer, TES_WITH_OWNED)) queue_pruning(sim, layer, TES_WITH_OWNED);
    fork_lanes(sim);
    if (!pairs_follow_mesh) queue_owned_pairs(sim, extras);
    use_lane(sim, TES_LANE_BOUNDARY);
    queue_boundary(sim, extras);
    use_lane(sim, sim->layout.exchanges ? TES_LANE_BOUNDARY : TES_LANE_MESH);
    tes_queue_sweeps(sim, extras.yields);
    use_lane(sim, TES_LANE_MESH);
    for (const tes_mesh *mesh = sim->mesh; mesh < sim->mesh + sim->layout.meshes; mesh++)
        if (has_mesh(mesh, extras)) tes_queue_mesh(mesh, local, extras.yields, &sim->profile);
    if (pairs_follow_mesh) queue_owned_pairs(sim, extras);
    use_lane(sim, TES_LANE_BOUNDARY);
    tes_halo_return_forces(&sim->halo, local);
    if (sim->layout.exchanges) tes_profile_mark(&sim->profile, TES_PHASE_HALO);
    if (sim->lending.plugins && !(extras.yields & TES_POTENTIALS))
        tes_queue_plugins(sim, extras); /* Last, since one may make the host wait. */
    join_lanes(sim);
    if (!(extras.yields & TES_POTENTIALS)) tes_spread_all_sites(&sim->roll, local, extras.yields);
    tes_queue_burden(sim);
}

void tes_clear_forces(tes_simulation *sim)
{
    const size_t reals = (size_t)sim->local.owned_slots * TES_FORCE_REALS;
    if (sim->forces_present)
        sim->backend->ops->zero(sim->backend, sim->local.view.force,
                                reals * sim->backend->real_bytes);
    if (sim->forces_present && sim->model.ellipsoids.exists) tes_clear_torques(sim);
    sim->forces_present = false;
}
