#include "decomp/scaling_groups.h"

#include <stdlib.h>

#include "decomp/rehearsal/images.h"

tes_scaling_table tes_scaling_table_of(const tes_local *local, tes_scaling_unit unit)
{
    const tes_scaling_groups *groups = &local->model->scaling_groups[unit];
    const tes_topology *topology = &local->view.topology;
    return (tes_scaling_table){.run_start = topology->run_start + groups->first_run,
                               .run_scaling_group = topology->run_scaling_group + groups->first_run,
                               .runs = groups->runs,
                               .numbered = groups->numbered,
                               .atoms_per_copy = tes_model_atoms_per_copy(local->model)};
}

/* Counts the ids that tes_scaling_group_of() gives to each group, which include some sites'. */
static int32_t *upload_group_sizes(const tes_local *local, tes_scaling_unit unit)
{
    const tes_model *model = local->model;
    const tes_scaling_groups *groups = &model->scaling_groups[unit];
    const int32_t *start = model->topology.run_start + groups->first_run,
                  *group = model->topology.run_scaling_group + groups->first_run;
    int32_t *atoms = tes_allocate((size_t)groups->numbered, sizeof *atoms);
    for (int run = 0; run < groups->runs; run++) {
        const int64_t end =
            run + 1 < groups->runs ? start[run + 1] : tes_model_atoms_per_copy(model);
        if (group[run] >= 0) atoms[group[run]] += (int32_t)(end - (run > 0 ? start[run] : 0));
    }
    int32_t *uploaded = tes_upload(local->backend, atoms, (size_t)groups->numbered * sizeof *atoms);
    free(atoms);
    return uploaded;
}

static void find_keys(tes_local *local, const void *table, uint64_t *key)
{
    const tes_scaling_table *groups = table;
    TES_EACH(local, centre_key, local->owned, *groups,
             groups->numbered * (int)tes_model_copy_count(local->model), key);
}

void tes_plan_centres(tes_partition *partition, tes_scaling_unit unit)
{
    tes_local *local = &partition->local;
    tes_shared_centres *shared = &partition->shared_centres[unit];
    const tes_scaling_table groups = tes_scaling_table_of(local, unit);
    if (groups.numbered == 0 || shared->planned_at == local->migrations) return;
    if (!shared->atoms && local->domain.ranks > 1) shared->atoms = upload_group_sizes(local, unit);
    const tes_table_layout layout = {.rows =
                                         groups.numbered * (int)tes_model_copy_count(local->model),
                                     .row_bytes = sizeof(tes_centre),
                                     .sizes = {.list = shared->atoms, .period = groups.numbered},
                                     .items = local->owned,
                                     .find_keys = find_keys,
                                     .context = &groups};
    tes_plan_summed_table(&shared->table, local, &layout);
    shared->planned_at = local->migrations;
    TES_RESERVE(local->backend, partition->centre, shared->table.held.count);
}

tes_scaling_table tes_find_centres(tes_partition *partition, tes_scaling_unit unit, double lag)
{
    tes_local *local = &partition->local;
    tes_scaling_table table = tes_scaling_table_of(local, unit);
    table.lag = lag;
    if (table.numbered == 0) return table;
    tes_plan_centres(partition, unit);
    const tes_summed_table *shared = &partition->shared_centres[unit].table;
    table.held = shared->held;
    table.centre = partition->centre;
    TES_ZERO(local->backend, table.centre, table.held.count);
    local->backend->ops->each_counted(local->backend, TES_PASS_centre, &local->view, &table,
                                      tes_group_count(local), NULL);
    if (local->domain.is_rehearsed)
        tes_sum_centres_over_images(local, table.centre, table.numbered);
    else
        tes_sum_table(shared, local, table.centre, sizeof(tes_centre) / sizeof(double),
                      sizeof(double));
    return table;
}
