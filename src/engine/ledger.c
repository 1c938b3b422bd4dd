/* Reading what the evaluations have summed. */
#include <stdlib.h>

#include "engine/state.h"

int tes_account_count(const tes_model *model)
{
    return tes_account_of(model->force_count, false);
}

void tes_clear_ledger(tes_simulation *sim)
{
    const int bins = TES_PAGES * tes_account_count(&sim->model) * TES_BINS;
    TES_RESERVE(sim->backend, sim->local.view.ledger, bins);
    TES_ZERO(sim->backend, sim->local.view.ledger, bins);
}

/* An energy that goes with one over the volume is its own virial along each axis. */
static void add_uniform(double *sums, int account, double energy)
{
    sums[account] += energy;
    for (int axis = 0; axis < 3; axis++) sums[TES_VIRIAL + axis] += energy;
}

void tes_add_constant_terms(const tes_simulation *sim, double *sums)
{
    const tes_model *model = &sim->model;
    for (const tes_layer *layer = model->layer; layer < model->layer + model->layers; layer++)
        add_uniform(sums, tes_account_of(layer->settings.force, false),
                    layer->tail / tes_box_volume(&model->box));
    for (const tes_scheme *s = sim->layout.scheme; s < sim->layout.scheme + sim->layout.meshes;
         s++) {
        const tes_moments *sources = tes_scheme_sources(s, model);
        const int account = tes_account_of(model->layer[s->layer].settings.force, true);
        sums[account] += tes_scheme_self_potential(s) * sources->squares / 2;
        add_uniform(sums, account, tes_scheme_background_potential(s, model) * sources->sum / 2);
    }
}

double tes_total_energy(const tes_model *model, const double *sums)
{
    double total = 0;
    for (int k = TES_FIRST_ENERGY; k < tes_account_count(model); k++) total += sums[k];
    return total;
}

void tes_read_ledger(tes_simulation *sim, int pages, double *sums)
{
    const int accounts = pages * tes_account_count(&sim->model);
    double *own = tes_allocate((size_t)accounts * (TES_BINS + 1), sizeof *own),
           *bins = own + accounts;
    TES_COPY(sim->backend, bins, sim->local.view.ledger, accounts * TES_BINS);
    for (int k = 0; k < accounts * TES_LIMBS; k++) {
        double limb = 0; /* Where the bins are limbs, like ones add up exactly. */
        for (int bin = k % TES_LIMBS; bin < TES_BINS; bin += TES_LIMBS)
            limb += bins[k / TES_LIMBS * TES_BINS + bin];
        own[k / TES_LIMBS] += limb;
    }
    MPI_Allreduce(MPI_IN_PLACE, own, accounts, MPI_DOUBLE, MPI_SUM, sim->comm);
    for (int k = 0; k < accounts; k++) sums[k] += own[k];
    free(own);
}
