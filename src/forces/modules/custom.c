#include "forces/modules/custom.h"

#include <stdlib.h>

#include "forces/sums.h"
#include "kernels/pass/formula_args.h"
#include "model/custom/tail.h"

/* A schedule would add long-range corrections to the cache for ever. */
enum { MOST_CACHED_TAILS = 1 << 14 };

/* The long-range corrections that have been worked out, by force and parameters. */
typedef struct {
    tes_interner keys;
    TES_ARRAY(tes_tail) found;
} tail_cache;

typedef struct {
    tes_formula_args args;    /* As far as they outlast an evaluation. */
    int32_t *atom_of;         /* By slot, for terms that take true positions. */
    tes_summed_table centres; /* Its rows are the copies' centres. */
    tail_cache tails;
} custom_data;

static void upload(tes_forces *forces, tes_formula_args *args)
{
    tes_backend *backend = forces->backend;
    const tes_model *model = forces->model;
    const tes_formulae *formulae = &model->formulae;
    TES_ARRAY(tes_term_descriptor) descriptors = {0};
    for (int64_t k = 0; k < formulae->terms.count; k++)
        TES_APPEND(descriptors, formulae->terms.at[k].descriptor);
    *args = (tes_formula_args){.descriptor = TES_UPLOAD(backend, descriptors),
                               .params = forces->params,
                               .box = model->is_open
                                          ? tes_upload(backend, &model->tile, sizeof model->tile)
                                          : forces->local->view.box,
                               .derivatives = (int)formulae->derivatives.count,
                               .first_derivative_index = tes_first_derivative_index(model),
                               .centroid_term = TES_UPLOAD(backend, formulae->centroid_terms),
                               .centroid_members = TES_UPLOAD(backend, formulae->centroid_members),
                               .centroid_terms = (int)formulae->centroid_terms.count,
                               .centres = {.per_copy = formulae->centres,
                                           .atoms_per_copy = tes_model_atoms_per_copy(model)}};
    free(descriptors.at);
}

static void *create(tes_forces *forces, const tes_force_setup *setup)
{
    const tes_model *model = forces->model;
    const tes_run_plan *plan = forces->plan;
    if (!tes_has_formulae(&model->formulae)) return NULL;
    custom_data *data = tes_allocate(1, sizeof *data);
    upload(forces, &data->args);
    const unsigned box_outputs = model->controls.barostat.rescales ? TES_VIRIALS : TES_ENERGIES;
    const tes_formula_uses uses = {model, plan->rule, plan->list_tuning.dt > 0, plan->deterministic,
                                   setup->has_barostat ? box_outputs : 0};
    const double start = MPI_Wtime();
    forces->backend->ops->prepare_formulae(forces->backend, &uses);
    forces->compile_seconds = MPI_Wtime() - start;
    return data;
}

/* The atoms' parts in the centres, and how to find their atoms. */
typedef struct {
    const tes_terms *terms;
    const int32_t *atom_of;
} member_list;

static void find_keys(tes_local *local, const void *list, uint64_t *key)
{
    const member_list *members = list;
    TES_EACH(local, member_key, members->terms->count, members->terms->term, members->atom_of,
             tes_model_atoms_per_copy(local->model), key);
}

static void share_centres(tes_forces *forces, custom_data *data)
{
    tes_centres *centres = &data->args.centres;
    const member_list members = {&forces->partition->terms[TES_SET_MEMBERS], data->atom_of};
    const int copies = (int)tes_model_copy_count(forces->model);
    const tes_table_layout layout = {.rows = copies,
                                     .row_bytes = (size_t)centres->per_copy * sizeof(tes_dvec),
                                     .is_in_every_step = true,
                                     .sizes.each =
                                         (int)(forces->model->set_size[TES_SET_MEMBERS] / copies),
                                     .items = members.terms->count,
                                     .find_keys = find_keys,
                                     .context = &members};
    tes_plan_summed_table(&data->centres, forces->local, &layout);
    centres->copies = data->centres.held;
    const int64_t count = (int64_t)centres->copies.count * centres->per_copy;
    centres->force = TES_RESERVE(forces->backend, centres->position, 2 * count) + count;
    if (forces->plan->exchanges)
        tes_invalidate_graphs(forces->backend); /* They hold the members' count. */
}

static void repartition(tes_forces *forces, void *self)
{
    custom_data *data = self;
    tes_local *local = forces->local;
    const tes_formulae *formulae = &forces->model->formulae;
    bool takes_positions = formulae->centres > 0;
    for (int64_t k = 0; k < formulae->terms.count; k++)
        takes_positions |= formulae->terms.at[k].descriptor.is_absolute &&
                           formulae->terms.at[k].passes >> TES_CUSTOM_TERMS & 1;
    if (takes_positions)
        TES_EACH(local, locate, local->owned + local->ghosts,
                 TES_RESERVE(forces->backend, data->atom_of, tes_slot_count(local)));
    if (data->args.centroid_terms > 0) share_centres(forces, data);
}

/* Every rank that holds a copy evaluates all its centroid terms, so that one sum over the ranks is
 * enough. Only the first of them adds the energies and virials. */
static void queue_centroid_terms(tes_forces *forces, const tes_summed_table *table,
                                 tes_formula_args args)
{
    tes_local *local = forces->local;
    const tes_terms *members = &forces->partition->terms[TES_SET_MEMBERS];
    const int copies = table->held.count;
    TES_ZERO(forces->backend, args.centres.position, 2 * copies * args.centres.per_copy);
    TES_EACH(local, member, members->count, members->term, args.atom_of, args.centres, false);
    tes_sum_table(table, local, args.centres.position, 3 * args.centres.per_copy, sizeof(double));
    if (!table->held.key && local->domain.rank != 0) args.outputs = 0;
    forces->backend->ops->formulae(forces->backend, TES_CUSTOM_CENTROID_TERMS, &local->view, &args,
                                   (tes_item_count){copies * args.centroid_terms, NULL});
    TES_EACH(local, member, members->count, members->term, args.atom_of, args.centres, true);
}

static void queue_terms(tes_forces *forces, tes_formula_args args)
{
    for (args.records = 1; args.records <= 2; args.records++) {
        const tes_set set = args.records == 1 ? TES_SET_CUSTOM : TES_SET_LONG_CUSTOM;
        const tes_item_count count = tes_term_count(forces->partition, set);
        args.term = forces->partition->terms[set].term;
        if (count.capacity > 0)
            forces->backend->ops->formulae(forces->backend, TES_CUSTOM_TERMS, &forces->local->view,
                                           &args, count);
    }
}

static void enqueue(tes_forces *forces, void *self, tes_force_stage stage,
                    const tes_force_request *request)
{
    if (request->outputs & TES_POTENTIALS) return;
    const custom_data *data = self;
    tes_formula_args args = data->args;
    args.outputs = request->outputs;
    args.atom_of = data->atom_of;
    args.owned_slots = forces->local->owned_slots;
    if (stage == TES_STAGE_TERMS) queue_terms(forces, args);
    if (stage != TES_STAGE_WITH_GHOSTS || args.centroid_terms == 0) return;
    queue_centroid_terms(forces, &data->centres, args);
    tes_profile_mark(forces->profile, TES_PHASE_TERMS);
}

static void forget_tails(tail_cache *tails)
{
    free(tes_interner_finish(&tails->keys));
    free(tails->found.at);
    *tails = (tail_cache){0};
}

static const tes_tail *tail_of(tail_cache *tails, const tes_model *model,
                               const tes_pair_formula *pair)
{
    const tes_formulae *formulae = &model->formulae;
    const tes_node *step = formulae->code.step.at + pair->program.first_step;
    TES_ARRAY(double) key = {0};
    TES_APPEND(key, pair->descriptor.force);
    for (int k = 0; k < pair->program.steps; k++)
        if (step[k].operation == TES_OP_INPUT && step[k].source == TES_GLOBALS)
            TES_APPEND(key, formulae->params.at[step[k].index]);
    if (tails->found.count == MOST_CACHED_TAILS) forget_tails(tails);
    const int32_t number = tes_intern(&tails->keys, key.at, (size_t)key.count * sizeof *key.at);
    free(key.at);
    if (number == tails->found.count) TES_APPEND(tails->found, tes_custom_tail(model, pair));
    return &tails->found.at[number];
}

static void add_constant_terms(tes_forces *forces, void *self, double *sums)
{
    const tes_model *model = forces->model;
    const double volume = tes_box_volume(&model->box);
    for (int64_t k = 0; k < model->formulae.pairs.count; k++) {
        const tes_pair_formula *pair = &model->formulae.pairs.at[k];
        if (!pair->has_tail || !tes_force_counts(forces, pair->descriptor.force) ||
            !tes_evaluates_force(forces, pair->descriptor.force))
            continue;
        const tes_tail *tail = tail_of(&((custom_data *)self)->tails, model, pair);
        tes_add_uniform_energy(sums, tes_energy_index(pair->descriptor.force, false),
                               tail->value[0] / volume);
        for (int d = 0; d < model->formulae.derivatives.count; d++)
            sums[tes_first_derivative_index(model) + d] += tail->value[1 + d] / volume;
    }
}

static void changed(tes_forces *forces, void *self, tes_force_change what)
{
    if (what != TES_CHANGED_FORMULAE) return;
    custom_data *data = self;
    const tes_formulae *formulae = &forces->model->formulae;
    data->args.params = forces->params;
    TES_COPY(forces->backend, (tes_centroid_term *)data->args.centroid_term,
             formulae->centroid_terms.at, formulae->centroid_terms.count);
    forget_tails(&data->tails);
}

static void destroy(TES_UNUSED tes_forces *forces, void *self)
{
    custom_data *data = self;
    tes_summed_table_free(&data->centres);
    forget_tails(&data->tails);
}

const tes_force_module TES_CUSTOM_MODULE = {.create = create,
                                            .repartition = repartition,
                                            .changed = changed,
                                            .enqueue = enqueue,
                                            .add_constant_terms = add_constant_terms,
                                            .destroy = destroy,
                                            .stores_counts = true};

const tes_formula_args *tes_custom_args(const tes_forces *forces)
{
    return &((const custom_data *)tes_module_data(forces, &TES_CUSTOM_MODULE))->args;
}
