/* One time step, as work queued on the back end. */
#include "engine/state.h"
#include "pass/update.h"

/* Tighter than any usual setting, because looser constraints make the energy drift, and another
 * digit costs under one iteration. */
static const double LOOSEST_CONSTRAINTS = 1e-8;

/* Rounding can keep a double from getting closer. */
static const double TIGHTEST_CONSTRAINTS = 1e-14;

static void queue_tick(tes_simulation *sim)
{
    tes_local *local = &sim->local;
    if (sim->model.recentre_every && local->domain.ranks > 1)
        sim->backend->ops->sum(sim->backend, local->view.clock->momentum, 3);
    TES_EACH(local, tick, 1, sim->model.recentre_every, 1 / sim->model.mass);
}

static void queue_pairs(tes_simulation *sim, tes_partners partners, tes_extras extras)
{
    if (!sim->neighbours.in_use[partners]) return;
    const tes_pair_options options = {sim->scheme.split,
                                      extras.energy ? sim->model.nonbonded.force : -1};
    if (extras.prune) {
        tes_neighbours_prune(&sim->neighbours, &sim->local, partners);
        tes_phase_done(sim, TES_PHASE_PRUNE);
    }
    tes_neighbours_forces(&sim->neighbours, &sim->local, partners, &options);
    tes_phase_done(sim, TES_PHASE_PAIRS);
}

/* Everything that needs the ghosts. */
static void queue_boundary(tes_simulation *sim, tes_extras extras)
{
    tes_local *local = &sim->local;
    if (extras.tick) queue_tick(sim);
    tes_halo_send_points(&sim->halo, local);
    if (local->domain.ranks > 1) tes_phase_done(sim, TES_PHASE_HALO);
    TES_EACH(local, term, sim->terms.count, sim->terms.term, sim->scheme.split, extras.energy);
    if (extras.energy)
        TES_EACH(local, term, sim->rigid_terms.count, sim->rigid_terms.term, sim->scheme.split,
                 true);
    tes_phase_done(sim, TES_PHASE_TERMS);
    queue_pairs(sim, TES_WITH_GHOSTS, extras);
    tes_halo_return_forces(&sim->halo, local);
    if (local->domain.ranks > 1) tes_phase_done(sim, TES_PHASE_HALO);
}

static void queue_mesh(tes_simulation *sim, tes_extras extras)
{
    if (!sim->mesh.active) return;
    tes_mesh_spread(&sim->mesh, &sim->local);
    tes_phase_done(sim, TES_PHASE_SPREAD);
    tes_mesh_convolve(&sim->mesh, &sim->local, extras.energy);
    tes_phase_done(sim, TES_PHASE_CONVOLVE);
    tes_mesh_gather(&sim->mesh, &sim->local);
    tes_phase_done(sim, TES_PHASE_GATHER);
}

void tes_queue_forces(tes_simulation *sim, tes_extras extras)
{
    tes_backend *backend = sim->backend;
    /* All messages share one lane, so that every rank meets them in one order. */
    const tes_lane boundary = sim->local.domain.ranks > 1 ? TES_LANE_MESH : TES_LANE_TERMS;
    backend->ops->order(backend, TES_LANE_MESH, TES_LANE_MAIN);
    backend->ops->order(backend, TES_LANE_TERMS, TES_LANE_MAIN);
    backend->lane = TES_LANE_MAIN;
    queue_pairs(sim, TES_WITH_OWNED, extras);
    backend->lane = boundary;
    queue_boundary(sim, extras);
    backend->lane = TES_LANE_MESH;
    queue_mesh(sim, extras);
    backend->lane = TES_LANE_MAIN;
    backend->ops->order(backend, TES_LANE_MAIN, TES_LANE_MESH);
    backend->ops->order(backend, TES_LANE_MAIN, TES_LANE_TERMS);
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
    tes_phase_done(sim, TES_PHASE_UPDATE);
}

/* Steps that share one inner list. */
static void queue_round(tes_simulation *sim, int steps)
{
    for (int step = 0; step < steps; step++) {
        tes_queue_forces(sim, (tes_extras){.prune = step == 0, .tick = true});
        queue_update(sim);
    }
}

static void queue_whole_round(void *context)
{
    tes_simulation *sim = context;
    queue_round(sim, sim->pace.prune_every);
}

/* On one rank a recording outlives repartitions, since no count in it changes. */
static void replay_round(tes_simulation *sim)
{
    tes_backend *backend = sim->backend;
    if (sim->recorded_steps != sim->pace.prune_every || sim->recorded_moves != backend->moves) {
        backend->ops->record(backend, queue_whole_round, sim);
        sim->recorded_steps = sim->pace.prune_every;
        sim->recorded_moves = backend->moves;
    }
    backend->ops->replay(backend);
}

void tes_queue_steps(tes_simulation *sim, int steps)
{
    const int round = sim->pace.prune_every;
    const bool replays = sim->backend->ops->record && sim->local.domain.ranks == 1 && !sim->profile;
    tes_clear_forces(sim);
    for (; steps >= round && replays; steps -= round) replay_round(sim);
    for (; steps > 0; steps -= round) queue_round(sim, tes_min(round, steps));
}
