#include "engine/parameters.h"

#include <stdlib.h>

#include "engine/list_interval.h"
#include "engine/parts.h"
#include "forces/parameters.h"
#include "model/offsets.h"

void tes_weigh_custom_pairs(tes_simulation *sim)
{
    double *by_pattern = tes_list_tuning_weigh_custom_pairs(&sim->list_tuning, &sim->model);
    if (!by_pattern) return;
    tes_list_tuning_weigh(&sim->list_tuning, &sim->model, sim->plan.rule);
    TES_RESERVE(sim->backend, sim->pair_work, sim->model.patterns);
    TES_COPY(sim->backend, sim->pair_work, by_pattern, sim->model.patterns);
    free(by_pattern);
}

void tes_share_list_tuning(tes_simulation *sim)
{
    tes_broadcast(sim->comm, &sim->list_tuning, sizeof sim->list_tuning);
}

static bool changes_custom_pairs(const tes_model *model, const double *values)
{
    const tes_formulae *formulae = &model->formulae;
    for (int k = 0; k < model->parameter_count; k++) {
        if (isnan(values[k]) || values[k] == model->parameters[k].value) continue;
        for (int64_t f = 0; f < formulae->pairs.count; f++)
            if (tes_program_reads(&formulae->code, &formulae->pairs.at[f].program, k)) return true;
    }
    return false;
}

/* A step graph holds the scale of the meshes' sums, which goes by their largest sources. */
static bool has_other_largest(const tes_model *model, const tes_nb_set *before)
{
    for (int k = 0; k < model->nb_sets; k++)
        if (model->nb_set[k].charge.largest != before[k].charge.largest ||
            model->nb_set[k].root_c6.largest != before[k].root_c6.largest)
            return true;
    return false;
}

tes_status tes_simulation_set_parameters(tes_simulation *sim, const double *values, tes_error *err)
{
    TES_TRY(tes_check_partition(&sim->partition, err));
    if (!tes_offsets_hold(&sim->model.live_parameters, values))
        return TES_FAIL(err, TES_EINPUT, "an offset would take a sigma or an epsilon below 0");
    const bool changes_pairs = changes_custom_pairs(&sim->model, values);
    tes_nb_set *before = tes_duplicate(sim->model.nb_set, sim->model.nb_sets, sizeof *before);
    tes_set_parameters(&sim->forces, values);
    if (changes_pairs) tes_weigh_custom_pairs(sim);
    tes_list_tuning_weigh(&sim->list_tuning, &sim->model, sim->plan.rule);
    tes_share_list_tuning(sim);
    if (has_other_largest(&sim->model, before)) tes_put_off_graphs(sim);
    free(before);
    return TES_OK;
}
