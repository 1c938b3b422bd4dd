/* A step on which the barostat acts. Rank 0's numbers hold, because hosts of different kinds may
 * round differently. */
#include <stdlib.h>

#include "engine/state.h"

/* A move that takes no more than this share of the inner buffer does not age its list. */
static const double NEGLIGIBLE_SHARE = 0.1;

static void strain_to(tes_simulation *sim, tes_box box)
{
    TES_EACH(&sim->local, strain, sim->local.groups, tes_find_centres(sim, sim->piston.division, 0),
             box);
    tes_set_box(sim, &box);
    tes_place_all_sites(&sim->roll, &sim->local);
    sim->span_strain = fmax(sim->span_strain, tes_strain_between(&sim->start.box, &box));
}

/* The update renews the points, so only these have to be kept. */
static void keep_or_restore(tes_simulation *sim, bool restoring)
{
    tes_backend *backend = sim->backend;
    const tes_local *local = &sim->local;
    const size_t bytes[] = {(size_t)local->owned * sizeof(tes_dvec),
                            (size_t)local->owned_slots * TES_FORCE_REALS * backend->real_bytes};
    sim->kept_position = tes_reserve(backend, sim->kept_position, bytes[0]);
    sim->kept_force = tes_reserve(backend, sim->kept_force, bytes[1]);
    void *const live[] = {local->view.position, local->view.force}, *const kept[] = {
                                                                        sim->kept_position,
                                                                        sim->kept_force};
    for (int k = 0; k < 2; k++)
        backend->ops->copy(backend, (restoring ? live : kept)[k], (restoring ? kept : live)[k],
                           bytes[k]);
}

static bool ages_list(const tes_simulation *sim, const tes_box *from, const tes_box *to)
{
    const double squeeze = tes_strain_between(from, to) * sim->piston.reach;
    return squeeze > (sim->pace.strict ? 1e-9 : NEGLIGIBLE_SHARE * sim->pace.inner.width);
}

/* The step takes the forces of whichever box stays, so a move costs one more evaluation. Both use
 * one pair list, and nothing migrates between them. Returns whether it has pruned that. */
static bool try_move(tes_simulation *sim, int64_t step, bool prune, double *sums)
{
    const tes_model *model = &sim->model;
    const int accounts = tes_account_count(model);
    const tes_box before = model->box;
    int mode;
    tes_box trial = tes_piston_propose(&sim->piston, model, step, &mode);
    tes_broadcast(sim->comm, &trial, sizeof trial);
    prune = prune || ages_list(sim, &before, &trial);
    tes_queue_forces(sim, (tes_extras){.prune = prune, .tick = true, .yields = TES_ENERGIES});
    tes_add_constant_terms(sim, sums);
    keep_or_restore(sim, false);

    strain_to(sim, trial);
    sim->local.view.ledger += accounts * TES_BINS;
    tes_queue_forces(sim, (tes_extras){.ticked = true, .yields = TES_ENERGIES});
    sim->local.view.ledger -= accounts * TES_BINS;
    tes_add_constant_terms(sim, sums + accounts);
    tes_read_ledger(sim, TES_PAGES, sums);

    const int64_t successes = sim->piston.successes;
    tes_piston_judge(&sim->piston, model, step, mode, &before,
                     tes_total_energy(model, sums + accounts) - tes_total_energy(model, sums));
    tes_broadcast(sim->comm, &sim->piston, sizeof sim->piston);
    if (sim->piston.successes == successes) {
        keep_or_restore(sim, true);
        tes_set_box(sim, &before);
    }
    tes_queue_update(sim);
    return prune;
}

static void rescale(tes_simulation *sim, int64_t step, bool prune, double *sums)
{
    tes_queue_forces(sim, (tes_extras){.prune = prune, .tick = true, .yields = TES_VIRIALS});
    tes_add_constant_terms(sim, sums);
    tes_read_ledger(sim, 1, sums);
    tes_pressure pressure = tes_pressure_of(sim, sums);
    for (int k = 0; k < TES_TENSOR; k++) pressure.virial[k] += pressure.impulse[k];
    tes_queue_update(sim);
    tes_box box =
        tes_piston_rescale(&sim->piston, &sim->model, step, sim->integrator.dt, pressure.virial);
    tes_broadcast(sim->comm, &box, sizeof box);
    strain_to(sim, box);
}

int tes_take_box_step(tes_simulation *sim, int64_t step, int age)
{
    const tes_box before = sim->model.box;
    const int round = sim->pace.prune_every;
    bool prune = age == 0 || sim->piston.every < round; /* No list lasts through two moves. */
    double *sums = tes_allocate(TES_PAGES * (size_t)tes_account_count(&sim->model), sizeof *sums);
    tes_clear_ledger(sim);
    tes_follow_schedules(sim, step - sim->model.step);
    if (sim->model.controls.barostat.rescales)
        rescale(sim, step, prune, sums);
    else
        prune = try_move(sim, step, prune, sums);
    free(sums);
    return ages_list(sim, &before, &sim->model.box) ? 0 : ((prune ? 0 : age) + 1) % round;
}
