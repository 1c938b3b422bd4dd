#include "forces/modules/gb.h"

#include "forces/modules/multipass.h"
#include "forces/nonperiodic.h"
#include "forces/sums.h"
#include "kernels/pass/gb.h"

typedef struct {
    tes_gb_args of_set[TES_NB_SETS]; /* As far as they outlast an evaluation. */
} gb_data;

static void load_columns(tes_forces *forces, tes_gb_args *args, int nb_set)
{
    tes_local *local = tes_local_for(forces, nb_set);
    const tes_neighbours *neighbours = tes_neighbours_for(forces, nb_set);
    const tes_gb_descriptor *descriptor = &forces->model->nb_set[nb_set].gb.descriptor;
    const int64_t slots = tes_slot_count(local);
    args->descriptor = *descriptor;
    args->multipass.params = forces->params;
    args->first_derivative_index = tes_first_derivative_index(forces->model);
    args->nb_set = nb_set;
    args->search_point = neighbours->index[TES_WITH_OWNED].search_point;
    args->atom = neighbours->index[TES_WITH_OWNED].atom;
    args->gb_columns =
        tes_reserve_reals(forces->backend, args->gb_columns, slots * descriptor->width);
    TES_RESERVE(forces->backend, args->sum, slots * descriptor->sums);
    forces->backend->ops->zero(forces->backend, args->gb_columns,
                               (size_t)(slots * descriptor->width) * forces->backend->real_bytes);
    TES_ZERO(forces->backend, args->sum, slots * descriptor->sums);
    const tes_view view = tes_neighbours_view(neighbours, local, nb_set);
    forces->backend->ops->each(forces->backend, TES_PASS_gb_load_params, &view, args,
                               local->owned + local->ghosts, NULL);
    if (local == forces->local)
        tes_halo_reserve_fields(&forces->partition->halo, local,
                                tes_max(descriptor->sums, descriptor->values));
}

static void queue_stage(tes_forces *forces, tes_gb_args *args, tes_gb_stage stage)
{
    tes_backend *backend = forces->backend;
    const tes_neighbours *neighbours = tes_neighbours_for(forces, args->nb_set);
    const tes_view *view = &tes_local_for(forces, args->nb_set)->view;
    const bool has_pairs = tes_stage_has_pairs((int)stage);
    args->stage = stage;
    if (!has_pairs) backend->ops->gb(backend, view, NULL, args);
    for (int partners = 0; partners <= TES_WITH_GHOSTS && has_pairs; partners++)
        if (neighbours->in_use[partners])
            backend->ops->gb(backend, view, &neighbours->list[args->nb_set][partners], args);
    tes_profile_mark(forces->profile, TES_PHASE_PAIRS);
}

/* Owners get the pairs' sums, and ghosts the columns that the atoms' stage makes of them. */
static void queue_stage_pair(tes_forces *forces, tes_gb_args *args, tes_gb_stage of_pairs,
                             int first_column, int columns)
{
    const tes_gb_descriptor *descriptor = &args->descriptor;
    const bool has_halo = !tes_nb_set_ignores_box(forces->model, args->nb_set);
    queue_stage(forces, args, of_pairs);
    if (has_halo)
        tes_return_halo_field(
            forces, (tes_halo_field){args->sum, descriptor->sums, 0,
                                     tes_stage_sums((int)of_pairs, descriptor->sums), true});
    queue_stage(forces, args, of_pairs + 1);
    if (has_halo)
        tes_send_halo_field(forces, (tes_halo_field){args->gb_columns, descriptor->width,
                                                     first_column, columns, false});
}

/* With messages, the pair kernel is worth more as work to do while they travel. */
bool tes_gb_fuses_nonbonded(const tes_forces *forces, int nb_set, unsigned outputs)
{
    const tes_nb_set *set = &forces->model->nb_set[nb_set];
    const tes_pair_rule *rule = &forces->plan->rule[nb_set];
    if (nb_set > 0 || outputs || forces->plan->deterministic || forces->plan->exchanges ||
        forces->backend->real_bytes != sizeof(float))
        return false;
    return set->gb.exists && !set->gb.descriptor.is_custom && !set->settings.only_lists &&
           (set->gb.cutoff == 0 || set->gb.cutoff == set->stated_cutoff) && set->formulae == 0 &&
           !rule->has_mesh && rule->lj.form == TES_LJ_PLAIN;
}

static void queue_gb(tes_forces *forces, tes_gb_args args, unsigned outputs)
{
    const int nb_set = args.nb_set;
    const tes_gb *gb = &forces->model->nb_set[nb_set].gb;
    const int parameters = gb->descriptor.parameters, values = gb->descriptor.values;
    args.multipass = tes_multipass_of(forces, nb_set, gb->cutoff, outputs);
    args.multipass.force = gb->force;
    args.fuses_nonbonded = tes_gb_fuses_nonbonded(forces, nb_set, outputs);
    args.reaction = forces->plan->rule[nb_set].split.force[0];
    if (values > 0)
        queue_stage_pair(forces, &args, TES_GB_INTEGRALS, TES_FIRST_PARAMETER + parameters, values);
    queue_stage_pair(forces, &args, TES_GB_ENERGIES, TES_GB_SLOPE_COLUMN, values > 0);
    if (values > 0) queue_stage(forces, &args, TES_GB_CHAIN);
}

static void *create(tes_forces *forces, TES_UNUSED const tes_force_setup *setup)
{
    for (int nb_set = 0; nb_set < forces->model->nb_sets; nb_set++)
        if (forces->model->nb_set[nb_set].gb.exists) return tes_allocate(1, sizeof(gb_data));
    return NULL;
}

static void repartition(tes_forces *forces, void *self)
{
    gb_data *data = self;
    for (int nb_set = 0; nb_set < forces->model->nb_sets; nb_set++)
        if (forces->model->nb_set[nb_set].gb.exists)
            load_columns(forces, &data->of_set[nb_set], nb_set);
}

/* An implicit solvent that ignores the box works on the copy of the global atoms, and needs no
 * halo. */
static void enqueue(tes_forces *forces, void *self, tes_force_stage stage,
                    const tes_force_request *request)
{
    const gb_data *data = self;
    if (request->outputs & TES_POTENTIALS) return;
    for (int nb_set = 0; nb_set < forces->model->nb_sets; nb_set++) {
        const tes_force_stage own = tes_nb_set_ignores_box(forces->model, nb_set)
                                        ? TES_STAGE_WITH_GHOSTS
                                        : TES_STAGE_MULTIPASS;
        const tes_gb *gb = &forces->model->nb_set[nb_set].gb;
        if (stage == own && gb->exists && tes_force_counts(forces, gb->force) &&
            tes_evaluates_nb_set(forces, nb_set) &&
            !(request->skipped_parts & tes_direct_part(nb_set)))
            queue_gb(forces, data->of_set[nb_set], request->outputs);
    }
}

const tes_force_module TES_GB_MODULE = {
    .create = create, .repartition = repartition, .enqueue = enqueue, .serves_nb_sets = true};
