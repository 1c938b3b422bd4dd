/* Reading what the evaluations have summed. */
#include <stdlib.h>

#include "engine/state.h"

/* A schedule would add tails for ever. */
enum { MOST_KEPT_TAILS = 1 << 14 };

int tes_derivative_account(const tes_model *model)
{
    return tes_account_of(model->force_count, false);
}

int tes_account_count(const tes_model *model)
{
    return tes_derivative_account(model) + (int)model->formulae.derivatives.count;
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

void tes_forget_tails(tes_tails *tails)
{
    free(tes_interner_finish(&tails->keys));
    free(tails->found.at);
    *tails = (tes_tails){0};
}

static const tes_tail *tail_of(tes_simulation *sim, const tes_pair_formula *pair)
{
    const tes_formulae *formulae = &sim->model.formulae;
    const tes_node *step = formulae->code.step.at + pair->program.first_step;
    TES_ARRAY(double) key = {0};
    TES_APPEND(key, pair->form.force);
    for (int k = 0; k < pair->program.steps; k++)
        if (step[k].operation == TES_OP_INPUT && step[k].source == TES_GLOBALS)
            TES_APPEND(key, formulae->numbers.at[step[k].index]);
    if (sim->tails.found.count == MOST_KEPT_TAILS) tes_forget_tails(&sim->tails);
    const int32_t number = tes_intern(&sim->tails.keys, key.at, (size_t)key.count * sizeof *key.at);
    free(key.at);
    if (number == sim->tails.found.count)
        TES_APPEND(sim->tails.found, tes_custom_tail(&sim->model, pair));
    return &sim->tails.found.at[number];
}

static void add_custom_tails(tes_simulation *sim, double *sums)
{
    const tes_model *model = &sim->model;
    const double volume = tes_box_volume(&model->box);
    for (int64_t k = 0; k < model->formulae.pairs.count; k++) {
        const tes_pair_formula *pair = &model->formulae.pairs.at[k];
        if (!pair->has_tail) continue;
        const tes_tail *tail = tail_of(sim, pair);
        add_uniform(sums, tes_account_of(pair->form.force, false), tail->value[0] / volume);
        for (int d = 0; d < model->formulae.derivatives.count; d++)
            sums[tes_derivative_account(model) + d] += tail->value[1 + d] / volume;
    }
}

void tes_add_constant_terms(tes_simulation *sim, double *sums)
{
    const tes_model *model = &sim->model;
    add_custom_tails(sim, sums);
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
    for (int k = TES_FIRST_ENERGY; k < tes_derivative_account(model); k++) total += sums[k];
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
