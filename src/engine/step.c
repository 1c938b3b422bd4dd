/* One time step, as work queued on the back end. */
#include "engine/state.h"
#include "pass/update.h"

/* Tighter than any usual setting, because looser constraints make the energy drift, and another
 * digit costs under one iteration. */
static const double LOOSEST_CONSTRAINTS = 1e-8;

/* Rounding can keep a double from getting closer. */
static const double TIGHTEST_CONSTRAINTS = 1e-14;

static void queue_pairs(tes_simulation *sim, tes_partners partners, tes_extras extras)
{
    if (!sim->neighbours.in_use[partners]) return;
    const tes_pair_options options = {sim->layout.scheme.split,
                                      extras.energy ? sim->model.nonbonded.force : -1};
    if (extras.prune) {
        tes_neighbours_prune(&sim->neighbours, &sim->local, partners);
        tes_profile_mark(&sim->profile, TES_PHASE_PRUNE);
    }
    tes_neighbours_forces(&sim->neighbours, &sim->local, partners, &options);
    tes_profile_mark(&sim->profile, TES_PHASE_PAIRS);
}

/* Everything that needs the ghosts. The momentum is the one sum that a step takes besides the
 * mesh's; displacements and failures wait for the end of the span. */
static void queue_boundary(tes_simulation *sim, tes_extras extras)
{
    tes_local *local = &sim->local;
    const tes_split *split = &sim->layout.scheme.split;
    if (sim->layout.exchanges) {
        double *momentum = local->view.clock->momentum;
        tes_halo_send_points(&sim->halo, local);
        if (extras.tick && sim->model.recentre_every)
            tes_sum(sim->backend, momentum, momentum, 3, sizeof *momentum);
        tes_profile_mark(&sim->profile, TES_PHASE_HALO);
    }
    if (extras.tick) TES_EACH(local, tick, 1, sim->model.recentre_every, 1 / sim->model.mass);
    TES_EACH(local, term, sim->terms.count, sim->terms.term, *split, extras.energy);
    if (extras.energy)
        TES_EACH(local, term, sim->rigid_terms.count, sim->rigid_terms.term, *split, true);
    tes_profile_mark(&sim->profile, TES_PHASE_TERMS);
    queue_pairs(sim, TES_WITH_GHOSTS, extras);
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
    tes_profile_mark(&sim->profile, TES_NO_PHASE);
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

/* No message starts before those queued ahead of it, on any lane. So the ghosts' forces are queued
 * late, where they cannot hold up the mesh, which is the longest chain. */
void tes_queue_forces(tes_simulation *sim, tes_extras extras)
{
    fork_lanes(sim);
    use_lane(sim, TES_LANE_MAIN);
    queue_pairs(sim, TES_WITH_OWNED, extras);
    use_lane(sim, TES_LANE_BOUNDARY);
    queue_boundary(sim, extras);
    use_lane(sim, TES_LANE_MESH);
    tes_mesh_solve(&sim->mesh, &sim->local, extras.energy, &sim->profile);
    if (sim->layout.exchanges) {
        use_lane(sim, TES_LANE_BOUNDARY);
        tes_halo_return_forces(&sim->halo, &sim->local);
        tes_profile_mark(&sim->profile, TES_PHASE_HALO);
    }
    use_lane(sim, TES_LANE_MESH);
    tes_mesh_apply(&sim->mesh, &sim->local, &sim->profile);
    join_lanes(sim);
}

void tes_clear_forces(tes_simulation *sim)
{
    const size_t reals = (size_t)sim->local.owned_slots * TES_FORCE_REALS;
    if (sim->forces_present)
        sim->backend->ops->zero(sim->backend, sim->local.view.force,
                                reals * sim->backend->real_bytes);
    sim->forces_present = false;
}

static void queue_update(tes_simulation *sim)
{
    const tes_integrator *integrator = &sim->integrator;
    const bool thermostat = integrator->kind == TES_LANGEVIN_MIDDLE;
    const double decay = exp(-integrator->friction * integrator->dt);
    const tes_step_rule rule = {
        .dt = integrator->dt,
        .inv_dt = 1 / integrator->dt,
        .tolerance = fmax(fmin(integrator->tolerance, LOOSEST_CONSTRAINTS), TIGHTEST_CONSTRAINTS),
        .thermostat = thermostat,
        .decay = decay,
        .noise =
            thermostat ? sqrt(TES_BOLTZMANN * integrator->temperature * (1 - decay * decay)) : 0,
        .seed = integrator->seed,
    };
    sim->backend->ops->advance(sim->backend, &sim->local.view, &rule, sim->local.groups,
                               sim->local.owned);
    tes_profile_mark(&sim->profile, TES_PHASE_UPDATE);
}

void tes_queue_step(tes_simulation *sim, bool prune)
{
    tes_queue_forces(sim, (tes_extras){.prune = prune, .tick = true});
    queue_update(sim);
}
