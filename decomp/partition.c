#include "decomp/partition.h"

#include <inttypes.h>

#include "model/space.h"

/* In nm. With a buffer and a cluster's size on top, this is the range of fixed-point differences.
 * It leaves a run one list interval past TES_LONGEST_MIXED_CUTOFF, after which it changes to
 * double. */
static const double LAST_MIXED_CUTOFF = 26;

void tes_partition_init(tes_partition *partition, MPI_Comm comm, const tes_model *model,
                        const tes_domain *domain, tes_registry *registry)
{
    *partition = (tes_partition){.local = tes_local_make(comm, registry->backend, model, domain),
                                 .profile.backend = registry->backend,
                                 .start_box = model->box,
                                 .planned_box = model->box};
    const unsigned with_plan = TES_SAVED | TES_ONLY_SAME_PLAN;
    tes_declare(registry, "steps", TES_VALUE(partition->steps), TES_SAVED);
    tes_declare(registry, "halo_distance", TES_VALUE(partition->halo_distance), with_plan);
    tes_declare(registry, "imbalance", TES_VALUE(partition->incurable_imbalance), with_plan);
    tes_declare(registry, "next_balancing", TES_VALUE(partition->next_balancing), with_plan);
}

void tes_partition_free(tes_partition *partition)
{
    tes_halo_free(&partition->halo);
    tes_summed_table_free(&partition->global_table);
    for (int unit = 0; unit < TES_SCALING_UNITS; unit++)
        tes_summed_table_free(&partition->shared_centres[unit].table);
    tes_local_free(&partition->local);
    tes_profile_free(&partition->profile);
}

int64_t tes_partition_step(const tes_partition *partition)
{
    return partition->local.model->step + partition->steps;
}

tes_status tes_check_partition(const tes_partition *partition, tes_error *err)
{
    if (partition->breakdown.status != TES_OK) *err = partition->breakdown;
    return partition->breakdown.status;
}

tes_status tes_check_reach(const tes_partition *partition, const tes_model *model, tes_error *err)
{
    const tes_status status = partition->steps ? TES_EUNSTABLE : TES_EINPUT;
    const int64_t step = tes_partition_step(partition);
    if (partition->local.backend->real_bytes == sizeof(float) &&
        tes_model_cutoff(model) > LAST_MIXED_CUTOFF)
        return TES_FAIL(err, status,
                        "at step %" PRId64 ", the particles have spread until pairs reach %.3g nm, "
                        "past mixed precision's limit of %g nm; use --precision double",
                        step, tes_model_cutoff(model), LAST_MIXED_CUTOFF);
    const double longest = tes_model_longest_edge(model);
    if (tes_box_longest_edge(&model->box) <= longest) return TES_OK;
    const tes_units units = tes_units_of(model->units);
    return TES_FAIL(err, status,
                    "at step %" PRId64
                    ", the particles need a box of over %g %s, which is the limit",
                    step, longest / units.length, units.name.length);
}

/* A rank's work is its pairs'. Its atoms matter only where there are few pairs or none. */
int64_t tes_partition_work(const tes_partition *partition)
{
    return partition->neighbours.work + partition->local.owned;
}

static int terms_in(const tes_partition *partition, int set)
{
    return partition->terms[set].count /
           (set == TES_SET_MAPS || set == TES_SET_LONG_CUSTOM ? 2 : 1);
}

/* Only measurements claim TES_SET_CONSTRAINED, so no graph needs its count. */
void tes_store_step_counts(tes_partition *partition)
{
    tes_local *local = &partition->local;
    if (!tes_domain_exchanges(&local->domain)) return;
    int32_t count[TES_STEP_COUNTS] = {[TES_OWNED_ATOMS] = local->owned,
                                      [TES_HELD_ATOMS] = local->owned + local->ghosts,
                                      [TES_UPDATE_GROUPS] = local->groups};
    for (int set = 0; set < TES_SETS; set++)
        if (set != TES_SET_CONSTRAINED) count[TES_FIRST_TERMS + set] = terms_in(partition, set);
    tes_local_store_counts(local, count);
}

tes_item_count tes_term_count(const tes_partition *partition, tes_set set)
{
    return tes_step_count(&partition->local, TES_FIRST_TERMS + set, terms_in(partition, set));
}

void tes_partition_roll_back(tes_partition *partition)
{
    tes_local *local = &partition->local;
    tes_local_roll_back(local);
    TES_COPY(local->backend, local->view.step_state, &partition->start_state, 1);
}
