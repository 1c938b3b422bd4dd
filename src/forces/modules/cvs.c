#include "forces/modules/cvs.h"

#include <stdlib.h>

#include "decomp/rehearsal/images.h"
#include "forces/modules/custom.h"
#include "forces/modules/pair_cvs.h"
#include "forces/sums.h"
#include "kernels/pass/cvs/members.h"
#include "kernels/pass/cvs/values.h"

typedef struct {
    tes_cv_tables tables;
    int64_t sums; /* The numbers in both tables, which share a block. */
    tes_cv_atoms atoms;
    const tes_cv_member *member;
    const tes_cv_term *standard_term, *custom_term;
    const int32_t *root;
    bool has_shapes;
    tes_pair_cvs pairs;
} cv_data;

static int copies_of(const tes_forces *forces)
{
    return (int)tes_model_copy_count(forces->model);
}

static void make_tables(tes_forces *forces, cv_data *data)
{
    tes_backend *backend = forces->backend;
    const tes_cvs *cvs = &forces->model->formulae.cvs;
    const int limbs = forces->plan->deterministic ? TES_LIMBS : 1;
    tes_cv_tables *tables = &data->tables;
    *tables = (tes_cv_tables){
        .cv = TES_UPLOAD(backend, cvs->nodes),
        .cvs = (int)cvs->nodes.count,
        .term_centre = TES_UPLOAD(backend, cvs->term_centres),
        .shared = {NULL, cvs->shared_sums + 3 * cvs->centres, cvs->shared_sums, limbs},
        .own = {NULL, cvs->own_sums + 3 * cvs->centres, cvs->own_sums, limbs}};
    const int64_t per_column = (int64_t)copies_of(forces) * limbs;
    data->sums = per_column * (tables->shared.width + tables->own.width);
    TES_RESERVE(backend, tables->shared.at, data->sums);
    TES_ZERO(backend, tables->shared.at, data->sums);
    tables->own.at = tables->shared.at + per_column * tables->shared.width;
    TES_RESERVE(backend, tables->result, (int64_t)copies_of(forces) * tables->cvs);
    TES_ZERO(backend, tables->result, (int64_t)copies_of(forces) * tables->cvs);
}

static void *create(tes_forces *forces, TES_UNUSED const tes_force_setup *setup)
{
    tes_backend *backend = forces->backend;
    const tes_model *model = forces->model;
    const tes_cvs *cvs = &model->formulae.cvs;
    if (cvs->nodes.count == 0) return NULL;
    cv_data *data = tes_allocate(1, sizeof *data);
    *data = (cv_data){.atoms = {.id = TES_UPLOAD(backend, cvs->atoms),
                                .places = (int)cvs->atoms.count,
                                .copies = {model->copies[0], model->copies[1], model->copies[2]},
                                .atoms_per_copy = tes_model_atoms_per_copy(model)},
                      .member = TES_UPLOAD(backend, cvs->members),
                      .standard_term = TES_UPLOAD(backend, cvs->standard_terms),
                      .custom_term = TES_UPLOAD(backend, cvs->custom_terms),
                      .root = TES_UPLOAD(backend, cvs->roots)};
    make_tables(forces, data);
    for (int64_t k = 0; k < cvs->nodes.count; k++)
        data->has_shapes |= tes_cv_is_shape(&cvs->nodes.at[k]);
    tes_pair_cvs_init(&data->pairs, forces);
    return data;
}

/* In a large tiled job a rank has atoms of only a few copies. Returns each copy's row. */
static int32_t *choose_rows(tes_forces *forces, tes_cv_atoms *atoms)
{
    tes_local *local = forces->local;
    const int copies = copies_of(forces);
    int32_t *by_copy = tes_zeroed_rows(local, 1, copies);
    TES_EACH(local, mark_cv_copy, local->owned, *atoms, by_copy);
    const int held = tes_scan_counts(local, copies);
    if (held > atoms->rows || !atoms->copy) {
        atoms->rows = tes_min(held + held / 4 + 2, copies);
        TES_RESERVE(forces->backend, atoms->copy, atoms->rows);
        tes_invalidate_graphs(forces->backend);
    }
    TES_ZERO(forces->backend, atoms->copy, atoms->rows);
    return by_copy;
}

static void find_atoms(tes_forces *forces, tes_cv_atoms *atoms)
{
    enum { MOST_ENTRIES_OF_ALL_COPIES = 1 << 16 };
    const int copies = copies_of(forces);
    int32_t *by_copy = NULL;
    if (forces->plan->exchanges && copies > 1 &&
        (forces->local->splits_small_tables ||
         copies * forces->model->formulae.cvs.members.count > MOST_ENTRIES_OF_ALL_COPIES))
        by_copy = choose_rows(forces, atoms);
    else
        atoms->rows = copies;
    const int64_t entries = (int64_t)atoms->rows * atoms->places;
    TES_RESERVE(forces->backend, atoms->holder, entries);
    TES_ZERO(forces->backend, atoms->holder, entries);
    TES_EACH(forces->local, find_cv_atom, forces->local->owned, *atoms, by_copy);
}

static void repartition(tes_forces *forces, void *self)
{
    cv_data *data = self;
    if (data->atoms.places > 0) find_atoms(forces, &data->atoms);
    tes_pair_cvs_repartition(&data->pairs, forces);
}

static void changed(tes_forces *forces, void *self, tes_force_change what)
{
    if (what == TES_CHANGED_NB_PARAMS || what == TES_CHANGED_PARAMETERS)
        tes_pair_cvs_renew_constants(&((cv_data *)self)->pairs, forces);
}

static void queue_members(tes_forces *forces, const cv_data *data, tes_pass pass, unsigned outputs)
{
    const tes_cv_member_args args = {.tables = data->tables,
                                     .atoms = data->atoms,
                                     .member = data->member,
                                     .items = (int)forces->model->formulae.cvs.members.count /
                                              TES_MEMBERS_IN_ITEM,
                                     .params = forces->params.wide,
                                     .outputs = outputs};
    tes_each(forces->local, pass, &args, data->atoms.rows * args.items);
}

/* The rows form a grid like the copies', which a rehearsal can sum. */
static void sum_over_ranks(tes_forces *forces, const tes_cv_sums *sums)
{
    if (!forces->plan->exchanges || sums->width == 0) return;
    const int *copies = forces->model->copies;
    const int size[3] = {copies[0], copies[1], copies[2] * sums->width * sums->limbs};
    tes_profile_mark(forces->profile, TES_PHASE_TERMS);
    tes_sum_grid(forces->local, sums->at, sums->at, size, sizeof(double));
    tes_profile_mark(forces->profile, TES_PHASE_HALO);
}

static void queue_formulae(tes_forces *forces, tes_formula_pass pass, tes_formula_args *args,
                           int64_t items)
{
    args->cv_items = (int)items;
    forces->backend->ops->formulae(forces->backend, pass, &forces->local->view, args,
                                   (tes_item_count){copies_of(forces) * args->cv_items, NULL});
}

/* Every rank works out all values from the sums. Only the first adds the outputs. */
static void queue_values(tes_forces *forces, const cv_data *data, unsigned outputs)
{
    tes_local *local = forces->local;
    const tes_cvs *cvs = &forces->model->formulae.cvs;
    const int copies = copies_of(forces), standard_terms = (int)cvs->standard_terms.count;
    tes_formula_args args = *tes_custom_args(forces);
    args.outputs = local->domain.rank == 0 ? outputs : 0;
    args.output_weight = tes_root_weight(local);
    args.cv_tables = data->tables;
    args.cv_term = data->custom_term;
    args.cv_root = data->root;
    if (data->has_shapes)
        TES_EACH(local, cv_shape, copies * data->tables.cvs, data->tables, forces->params.wide);
    TES_EACH(local, standard_cv_term, copies * standard_terms, data->tables, data->standard_term,
             standard_terms, forces->params.wide, args.outputs);
    queue_formulae(forces, TES_CUSTOM_CV_TERMS, &args, cvs->custom_terms.count);
    queue_formulae(forces, TES_CV_TREES, &args, cvs->roots.count);
}

static bool any_tree_counts(const tes_forces *forces)
{
    const tes_cvs *cvs = &forces->model->formulae.cvs;
    for (int64_t k = 0; k < cvs->roots.count; k++)
        if (tes_force_counts(forces, cvs->nodes.at[cvs->roots.at[k]].force)) return true;
    return false;
}

/* The lists of pairs are pruned even where their group is left out. */
static void enqueue(tes_forces *forces, void *self, tes_force_stage stage,
                    const tes_force_request *request)
{
    if (stage != TES_STAGE_CVS || request->outputs & TES_POTENTIALS) return;
    const cv_data *data = self;
    if (!any_tree_counts(forces) && !(request->prune && data->pairs.count > 0)) return;
    tes_queue_pair_cvs(&data->pairs, forces, request, &data->tables);
    queue_members(forces, data, TES_PASS_sum_cv_member, 0);
    sum_over_ranks(forces, &data->tables.shared);
    queue_values(forces, data, request->outputs);
    queue_members(forces, data, TES_PASS_push_cv_member, request->outputs);
    tes_push_pair_cvs(&data->pairs, forces, &data->tables);
    TES_ZERO(forces->backend, data->tables.shared.at, data->sums);
    tes_profile_mark(forces->profile, TES_PHASE_TERMS);
}

static void destroy(TES_UNUSED tes_forces *forces, void *self)
{
    free(((cv_data *)self)->pairs.at);
}

const tes_force_module TES_CV_MODULE = {.create = create,
                                        .repartition = repartition,
                                        .changed = changed,
                                        .enqueue = enqueue,
                                        .destroy = destroy,
                                        .stores_counts = true};

void tes_read_cvs(const tes_forces *forces, double *values)
{
    const tes_model *model = forces->model;
    for (int k = 0; k < model->inner_forces; k++) values[k] = NAN;
    const cv_data *data = tes_module_data(forces, &TES_CV_MODULE);
    if (!data || model->inner_forces == 0) return;
    tes_cv_result *result = tes_allocate((size_t)data->tables.cvs, sizeof *result);
    TES_COPY(forces->backend, result, data->tables.result, data->tables.cvs);
    for (int k = 0; k < data->tables.cvs; k++) {
        const tes_cv *cv = &model->formulae.cvs.nodes.at[k];
        if (cv->parent >= 0 && tes_force_counts(forces, cv->force))
            values[cv->force - model->first_inner_force] = result[k].shape.value;
    }
    free(result);
}

/* A value that nothing depends on does no harm. */
static int blame_in(const tes_cvs *cvs, const tes_cv_result *result)
{
    for (int64_t k = cvs->nodes.count - 1; k >= 0; k--)
        if (!isfinite(result[k].shape.value) && result[k].weight != 0)
            return cvs->nodes.at[k].force;
    for (int64_t k = 0; k < cvs->nodes.count; k++)
        if (!isfinite(result[k].weight)) return cvs->nodes.at[cvs->nodes.at[k].parent].force;
    return -1;
}

int tes_find_undefined_cv(const tes_forces *forces)
{
    const cv_data *data = tes_module_data(forces, &TES_CV_MODULE);
    if (!data) return -1;
    const int64_t count = (int64_t)copies_of(forces) * data->tables.cvs;
    tes_cv_result *result = tes_allocate((size_t)count, sizeof *result);
    TES_COPY(forces->backend, result, data->tables.result, count);
    double force = -1;
    for (int64_t first = 0; first < count && force < 0; first += data->tables.cvs)
        force = blame_in(&forces->model->formulae.cvs, result + first);
    free(result);
    tes_host_max(forces->local->comm, &force, 1);
    return (int)force;
}
