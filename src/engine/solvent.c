/* Implicit solvents: their data, and their stages with the halos between. */
#include "pass/solvent.h"

#include "engine/state.h"

void tes_seat_solvent(tes_simulation *sim, int layer)
{
    tes_local *local = &sim->local;
    tes_solvent_args *args = &sim->solvent[layer];
    const tes_solvent_form *form = &sim->model.layer[layer].solvent.form;
    const int64_t slots = (int64_t)local->owned_slots + local->ghosts;
    args->form = *form;
    args->sweep.numbers = sim->customs.args.numbers;
    args->first_account = sim->customs.args.first_account;
    args->layer = layer;
    args->probe = sim->neighbours.index[TES_WITH_OWNED].probe;
    args->atom = sim->neighbours.index[TES_WITH_OWNED].atom;
    args->traits = tes_reserve_reals(sim->backend, args->traits, slots * form->width);
    TES_RESERVE(sim->backend, args->sum, slots * form->sums);
    sim->backend->ops->zero(sim->backend, args->traits,
                            (size_t)(slots * form->width) * sim->backend->real_bytes);
    TES_ZERO(sim->backend, args->sum, slots * form->sums);
    const tes_view view = tes_neighbours_view(&sim->neighbours, local, layer);
    sim->backend->ops->each(sim->backend, TES_PASS_steep, &view, args, local->owned + local->ghosts,
                            NULL);
    tes_halo_reserve_sheets(&sim->halo, local, tes_max(form->sums, form->values));
}

static void queue_stage(tes_simulation *sim, tes_solvent_args *args, tes_solvent_stage stage)
{
    tes_backend *backend = sim->backend;
    const tes_neighbours *neighbours = &sim->neighbours;
    const bool has_pairs = tes_stage_has_pairs((int)stage);
    args->stage = stage;
    if (!has_pairs) backend->ops->solvent(backend, &sim->local.view, NULL, args);
    for (int partners = 0; partners <= TES_WITH_GHOSTS && has_pairs; partners++)
        if (neighbours->in_use[partners])
            backend->ops->solvent(backend, &sim->local.view,
                                  &neighbours->list[args->layer][partners], args);
    tes_profile_mark(&sim->profile, TES_PHASE_PAIRS);
}

/* Owners get the pairs' sums, and ghosts the traits that the atoms' stage makes of them. */
static void queue_round(tes_simulation *sim, tes_solvent_args *args, tes_solvent_stage of_pairs,
                        int first_trait, int traits)
{
    const tes_solvent_form *form = &args->form;
    queue_stage(sim, args, of_pairs);
    tes_return_sheet(sim, (tes_sheet){args->sum, form->sums, 0,
                                      tes_stage_sums((int)of_pairs, form->sums), true});
    queue_stage(sim, args, of_pairs + 1);
    tes_send_sheet(sim, (tes_sheet){args->traits, form->width, first_trait, traits, false});
}

/* With messages, the layer's own kernel is worth more as work to do while they travel. */
bool tes_solvent_carries(const tes_simulation *sim, int layer, unsigned yields)
{
    const tes_layer *host = &sim->model.layer[layer];
    const tes_pair_rule *rule = &sim->layout.rule[layer];
    if (layer > 0 || yields || sim->layout.deterministic || sim->layout.exchanges ||
        sim->backend->real_bytes != sizeof(float))
        return false;
    return host->solvent.exists && !host->solvent.form.is_custom && !host->settings.only_lists &&
           (host->solvent.cutoff == 0 || host->solvent.cutoff == host->settings.cutoff) &&
           host->formulae == 0 && !rule->has_mesh && rule->lj.form == TES_LJ_PLAIN;
}

void tes_queue_solvent(tes_simulation *sim, int layer, unsigned yields)
{
    const tes_solvent *solvent = &sim->model.layer[layer].solvent;
    const int parameters = solvent->form.parameters, values = solvent->form.values;
    tes_solvent_args args = sim->solvent[layer];
    args.sweep = tes_sweep_of(sim, layer, yields);
    args.sweep.force = solvent->force;
    args.carries = tes_solvent_carries(sim, layer, yields);
    args.reaction = sim->layout.rule[layer].split.force[0];
    if (solvent->cutoff > 0)
        args.sweep.cutoff_squared = tes_constant_make(solvent->cutoff * solvent->cutoff);
    if (values > 0)
        queue_round(sim, &args, TES_SOLVENT_INTEGRALS, TES_FIRST_PARAMETER + parameters, values);
    queue_round(sim, &args, TES_SOLVENT_ENERGIES, TES_SLOPE_TRAIT, values > 0);
    if (values > 0) queue_stage(sim, &args, TES_SOLVENT_CHAIN);
}
