#include "forces/modules/pairs.h"

#include "forces/modules/bonded.h"
#include "forces/modules/gb.h"
#include "forces/nonperiodic.h"
#include "forces/sums.h"
#include "kernels/pass/custom_forces.h"

typedef struct {
    int32_t *custom_type[TES_NB_SETS]; /* By slot, for the sets that have custom forces. */
} pair_data;

static void *create(tes_forces *forces, TES_UNUSED const tes_force_setup *setup)
{
    return forces->model->nb_sets > 0 ? tes_allocate(1, sizeof(pair_data)) : NULL;
}

static void repartition(tes_forces *forces, void *self)
{
    pair_data *data = self;
    for (int nb_set = 0; nb_set < forces->model->nb_sets; nb_set++) {
        if (forces->model->nb_set[nb_set].formulae == 0) continue;
        tes_local *local = tes_local_for(forces, nb_set);
        const int64_t slots = tes_slot_count(local);
        const tes_view view =
            tes_neighbours_view(tes_neighbours_for(forces, nb_set), local, nb_set);
        int32_t *types = TES_RESERVE(forces->backend, data->custom_type[nb_set], slots);
        TES_ZERO(forces->backend, types, slots); /* For the padding. */
        TES_EACH_IN(local, &view, custom_type, local->owned + local->ghosts, types);
    }
}

static bool has_pairs(const tes_forces *forces, int nb_set, const tes_force_request *request)
{
    return !forces->model->nb_set[nb_set].settings.no_direct &&
           tes_evaluates_nb_set(forces, nb_set) &&
           !(request->skipped_parts & tes_direct_part(nb_set)) &&
           (!(request->outputs & TES_POTENTIALS) || nb_set == request->nb_set);
}

static void queue_pruning(tes_forces *forces, int nb_set, tes_partners partners)
{
    const tes_nb_set *own = &forces->model->nb_set[nb_set];
    const tes_neighbours *neighbours = tes_neighbours_for(forces, nb_set);
    if (!neighbours->in_use[partners] || own->settings.cutoff < own->stated_cutoff) return;
    forces->backend->ops->prune_list(forces->backend, &tes_local_for(forces, nb_set)->view,
                                     &neighbours->list[nb_set][partners]);
    tes_profile_mark(forces->profile, TES_PHASE_PRUNE);
}

/* Whether a list is pruned before the streams fork, since a multi-pass force walks it on another.
 */
static bool is_pruned_early(const tes_forces *forces, int nb_set, tes_partners partners)
{
    return partners == TES_WITH_OWNED && forces->model->nb_set[nb_set].settings.has_multipass &&
           !tes_nb_set_ignores_box(forces->model, nb_set);
}

static void queue_pairs(tes_forces *forces, const pair_data *data, int nb_set,
                        tes_partners partners, const tes_force_request *request)
{
    const tes_neighbours *neighbours = tes_neighbours_for(forces, nb_set);
    if (!neighbours->in_use[partners] || !has_pairs(forces, nb_set, request)) return;
    const tes_view view = tes_neighbours_view(neighbours, tes_local_for(forces, nb_set), nb_set);
    const tes_pair_list *list = &neighbours->list[nb_set][partners];
    const tes_nonbonded *settings = &forces->model->nb_set[nb_set].settings;
    if (request->prune && !is_pruned_early(forces, nb_set, partners))
        queue_pruning(forces, nb_set, partners);
    if (!tes_force_counts(forces, settings->force)) return;
    if (settings->only_lists || tes_gb_fuses_nonbonded(forces, nb_set, request->outputs)) return;
    const tes_pair_options options = {
        .rule = forces->plan->rule[nb_set],
        .outputs = request->outputs,
        .force = settings->force,
        .lever_arm = tes_lever_arms_for(forces, nb_set),
        .custom_type = request->outputs & TES_POTENTIALS ? NULL : data->custom_type[nb_set],
        .params = forces->params,
        .nb_set = nb_set,
        .first_derivative_index = tes_first_derivative_index(forces->model)};
    forces->backend->ops->pairs(forces->backend, &view, list, &options);
    tes_profile_mark(forces->profile, TES_PHASE_PAIRS);
}

static void queue_further_set(tes_forces *forces, const pair_data *data, int nb_set,
                              const tes_force_request *request)
{
    if (!has_pairs(forces, nb_set, request)) return;
    if (!forces->model->nb_set[nb_set].settings.only_lists)
        tes_neighbours_copy_nb_set(tes_neighbours_for(forces, nb_set),
                                   tes_local_for(forces, nb_set), nb_set);
    tes_queue_exceptions(forces, nb_set, request->outputs);
    queue_pairs(forces, data, nb_set, TES_WITH_OWNED, request);
    queue_pairs(forces, data, nb_set, TES_WITH_GHOSTS, request);
}

/* Only the first set's pairs of owned atoms can start before the halo has come. */
static void enqueue(tes_forces *forces, void *self, tes_force_stage stage,
                    const tes_force_request *request)
{
    const int nb_sets = forces->model->nb_sets;
    if (stage == TES_STAGE_BEFORE_FORK && request->prune)
        for (int nb_set = 0; nb_set < nb_sets; nb_set++)
            if (is_pruned_early(forces, nb_set, TES_WITH_OWNED))
                queue_pruning(forces, nb_set, TES_WITH_OWNED);
    if (stage ==
        (tes_nb_set_ignores_box(forces->model, 0) ? TES_STAGE_WITH_GHOSTS : TES_STAGE_LOCAL))
        queue_pairs(forces, self, 0, TES_WITH_OWNED, request);
    if (stage != TES_STAGE_WITH_GHOSTS) return;
    queue_pairs(forces, self, 0, TES_WITH_GHOSTS, request);
    if (forces->inner_force && has_pairs(forces, 0, request))
        tes_queue_exceptions(forces, 0, request->outputs);
    for (int nb_set = 1; nb_set < nb_sets; nb_set++)
        queue_further_set(forces, self, nb_set, request);
}

static void add_constant_terms(tes_forces *forces, TES_UNUSED void *self, double *sums)
{
    const tes_model *model = forces->model;
    const double volume = tes_box_volume(&model->box);
    for (int k = 0; k < model->nb_sets; k++) {
        if (!tes_evaluates_nb_set(forces, k)) continue;
        const tes_nb_set *set = &model->nb_set[k];
        if (!tes_force_counts(forces, set->settings.force)) continue;
        const tes_stated_tail *stated = &set->settings.stated_tail;
        const int index = tes_energy_index(set->settings.force, false);
        tes_add_uniform_energy(sums, index, (set->tail + stated->virial) / volume);
        sums[index] += (stated->energy - stated->virial) / volume + stated->constant;
        if (set->settings.field_reaches_exclusions)
            sums[index] -= forces->plan->rule[k].split.smooth[0].wide * set->charge.squares / 2;
    }
}

const tes_force_module TES_PAIR_MODULE = {.create = create,
                                          .repartition = repartition,
                                          .enqueue = enqueue,
                                          .add_constant_terms = add_constant_terms,
                                          .stores_counts = true,
                                          .serves_nb_sets = true};
