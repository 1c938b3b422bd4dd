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

tes_status tes_simulation_set_parameters(tes_simulation *sim, const double *values, tes_error *err)
{
    TES_TRY(tes_check_partition(&sim->partition, err));
    if (!tes_offsets_hold(&sim->model.live_parameters, values))
        return TES_FAIL(err, TES_EINPUT, "an offset would take a sigma or an epsilon below 0");
    const bool changes_pairs = changes_custom_pairs(&sim->model, values);
    tes_set_parameters(&sim->forces, values);
    if (changes_pairs) tes_weigh_custom_pairs(sim);
    tes_list_tuning_weigh(&sim->list_tuning, &sim->model, sim->plan.rule);
    tes_share_list_tuning(sim);
    if (sim->model.live_parameters.offset_targets.count > 0) tes_put_off_graphs(sim);
    return TES_OK;
}
