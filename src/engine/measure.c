#include <inttypes.h>
#include <stdlib.h>

#include "engine/state.h"
#include "pass/update.h"

static double local_kinetic_energy(tes_simulation *sim)
{
    const tes_kinetic_args args = {sim->integrator.kind == TES_VERLET ? sim->integrator.dt / 2 : 0};
    double tally[TES_TALLIES];
    tes_tally(&sim->local, TES_PASS_kinetic, &args, sim->local.groups, tally);
    return tally[0];
}

/* Fills sim->force_energy: each force's, then the mesh's, then the kinetic energy. */
static void sum_energies(tes_simulation *sim)
{
    const int sums = sim->model.force_count + 1;
    double *bins = tes_allocate((size_t)sums * TES_ENERGY_BINS, sizeof *bins);
    TES_COPY(sim->backend, bins, sim->local.view.energy, sums * TES_ENERGY_BINS);
    for (int k = 0; k < sums; k++) {
        sim->force_energy[k] = 0;
        for (int bin = 0; bin < TES_ENERGY_BINS; bin++)
            sim->force_energy[k] += bins[k * TES_ENERGY_BINS + bin];
    }
    free(bins);
    sim->force_energy[sums] = local_kinetic_energy(sim);
    MPI_Allreduce(MPI_IN_PLACE, sim->force_energy, sums + 1, MPI_DOUBLE, MPI_SUM, sim->comm);
}

tes_status tes_simulation_measure(tes_simulation *sim, tes_energies *energies, tes_error *err)
{
    const tes_model *model = &sim->model;
    tes_watchdog_expect(sim->watchdog, true);
    if (tes_claim_terms(&sim->rigid_terms, &sim->local, true) != 0)
        tes_abort("bug: an update group lies on two ranks");
    tes_clear_forces(sim);
    TES_ZERO(sim->backend, sim->local.view.energy, (model->force_count + 1) * TES_ENERGY_BINS);
    tes_queue_forces(sim, (tes_extras){.prune = true, .energy = true});
    sim->forces_present = true;
    sum_energies(sim);
    tes_watchdog_expect(sim->watchdog, false);

    double *energy = sim->force_energy;
    const int64_t freedom = tes_model_degrees_of_freedom(model);
    *energies = (tes_energies){.by_force = energy, .kinetic = energy[model->force_count + 1]};
    if (freedom > 0)
        energies->temperature = 2 * energies->kinetic / (TES_BOLTZMANN * (double)freedom);
    if (model->nonbonded.force >= 0) {
        const double volume = tes_box_volume(&model->box);
        energies->reciprocal = energy[model->force_count] +
                               tes_scheme_constant_energy(&sim->layout.scheme, model, volume);
        energy[model->nonbonded.force] += energies->reciprocal + model->dispersion / volume;
    }
    for (int k = 0; k < model->force_count; k++) {
        if (!isfinite(energy[k]))
            return TES_FAIL(err, TES_EUNSTABLE,
                            "the energy of force %d (%s) is not finite at step %" PRId64
                            "; some particles overlap",
                            k, model->forces[k].type, model->step + sim->steps);
        energies->potential += energy[k];
    }
    if (!isfinite(energies->kinetic))
        return TES_FAIL(err, TES_EUNSTABLE, "the kinetic energy is not finite at step %" PRId64,
                        model->step + sim->steps);
    return TES_OK;
}

void tes_simulation_collect(tes_simulation *sim, tes_field field, tes_sink *sink, void *context)
{
    tes_collect(&sim->local, field, sink, context);
}
