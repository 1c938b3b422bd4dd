/* The custom forces' data, and their work besides the pairs. */
#include <stdlib.h>

#include "engine/state.h"

#define UPLOAD(array) tes_upload(backend, (array).at, (size_t)(array).count * sizeof *(array).at)

static tes_numbers upload_numbers(tes_backend *backend, const tes_formulae *formulae)
{
    tes_numbers numbers = {UPLOAD(formulae->numbers), NULL};
    if (backend->real_bytes != sizeof(float)) return numbers;
    TES_ARRAY(float) narrow = {0};
    for (int64_t k = 0; k < formulae->numbers.count; k++)
        TES_APPEND(narrow, (float)formulae->numbers.at[k]);
    numbers.narrow = UPLOAD(narrow);
    free(narrow.at);
    return numbers;
}

static void upload(tes_simulation *sim)
{
    tes_backend *backend = sim->backend;
    const tes_model *model = &sim->model;
    const tes_formulae *formulae = &model->formulae;
    TES_ARRAY(tes_term_form) forms = {0};
    for (int64_t k = 0; k < formulae->terms.count; k++)
        TES_APPEND(forms, formulae->terms.at[k].form);
    tes_formula_args *args = &sim->customs.args;
    *args = (tes_formula_args){.form = UPLOAD(forms),
                               .numbers = upload_numbers(backend, formulae),
                               .box = model->is_open
                                          ? tes_upload(backend, &model->tile, sizeof model->tile)
                                          : sim->local.view.box,
                               .derivatives = (int)formulae->derivatives.count,
                               .first_account = tes_derivative_account(model),
                               .tie = UPLOAD(formulae->ties),
                               .tied = UPLOAD(formulae->tied),
                               .ties = (int)formulae->ties.count,
                               .centres = {.per_copy = formulae->centres,
                                           .atoms_per_copy = tes_model_atoms_per_copy(model)}};
    free(forms.at);
    const int64_t centres = formulae->centres * tes_model_copy_count(model);
    TES_RESERVE(backend, args->centres.position, 2 * centres);
    if (centres > 0) args->centres.force = args->centres.position + centres;
    sim->customs.schedule = UPLOAD(model->variation.schedules);
}

void tes_prepare_customs(tes_simulation *sim)
{
    const tes_model *model = &sim->model;
    const bool has_code = model->formulae.code.output.count > 0;
    if (has_code || tes_model_has_sweeps(model)) upload(sim);
    if (!has_code) return;
    const unsigned box_yields = model->controls.barostat.rescales ? TES_VIRIALS : TES_ENERGIES;
    const tes_formula_uses uses = {model, sim->layout.rule, sim->pace.dt > 0,
                                   sim->layout.deterministic, sim->piston.every ? box_yields : 0};
    const double start = MPI_Wtime();
    sim->backend->ops->prepare_formulae(sim->backend, &uses);
    sim->customs.preparation = MPI_Wtime() - start;
}

void tes_seat_customs(tes_simulation *sim)
{
    tes_local *local = &sim->local;
    tes_customs *customs = &sim->customs;
    const int atoms = local->owned + local->ghosts, slots = local->owned_slots + local->ghosts;
    for (int layer = 0; layer < sim->model.layers; layer++) {
        if (sim->model.layer[layer].formulae == 0) continue;
        const tes_view view = tes_neighbours_view(&sim->neighbours, local, layer);
        TES_RESERVE(sim->backend, customs->cast[layer], slots);
        TES_ZERO(sim->backend, customs->cast[layer], slots); /* For the padding. */
        TES_EACH_IN(local, &view, cast, atoms, customs->cast[layer]);
    }
    bool locates = sim->model.formulae.centres > 0;
    for (int64_t k = 0; k < sim->model.formulae.terms.count; k++)
        locates |= sim->model.formulae.terms.at[k].form.is_absolute;
    if (locates) TES_EACH(local, locate, atoms, TES_RESERVE(sim->backend, customs->atom_of, slots));
}

/* Every rank evaluates every tie, so that one sum is enough. The first books them. */
static void queue_ties(tes_simulation *sim, tes_formula_args args)
{
    tes_local *local = &sim->local;
    const tes_terms *members = &sim->terms[TES_SET_MEMBERS];
    const int copies = (int)tes_model_copy_count(&sim->model),
              centres = copies * args.centres.per_copy;
    TES_ZERO(sim->backend, args.centres.position, 2 * centres);
    TES_EACH(local, member, members->count, members->term, args.atom_of, args.centres, false);
    tes_local_sum(local, &args.centres.position->x, 3 * centres);
    if (local->domain.rank != 0) args.yields = 0;
    sim->backend->ops->formulae(sim->backend, TES_CUSTOM_TIES, &local->view, &args,
                                copies * args.ties);
    TES_EACH(local, member, members->count, members->term, args.atom_of, args.centres, true);
}

void tes_queue_customs(tes_simulation *sim, unsigned yields)
{
    tes_formula_args args = sim->customs.args;
    args.yields = yields;
    args.atom_of = sim->customs.atom_of;
    args.owned = sim->local.owned;
    for (args.records = 1; args.records <= 2; args.records++) {
        const tes_terms *terms = &sim->terms[TES_SET_CUSTOM + args.records - 1];
        args.term = terms->term;
        if (terms->count > 0)
            sim->backend->ops->formulae(sim->backend, TES_CUSTOM_TERMS, &sim->local.view, &args,
                                        terms->count / args.records);
    }
    if (args.ties > 0) queue_ties(sim, args);
}
