#include "engine/parameters.h"

#include <stdlib.h>

#include "engine/list_interval.h"
#include "engine/parts.h"
#include "forces/parameters.h"
#include "model/offsets.h"
#include "model/schedules.h"

/* Releases `by_pattern`. */
static void take_pair_work(tes_simulation *sim, double *by_pattern)
{
    if (!by_pattern) return;
    tes_list_tuning_weigh(&sim->list_tuning, &sim->model, sim->plan.rule);
    TES_RESERVE(sim->backend, sim->pair_work, sim->model.patterns);
    TES_COPY(sim->backend, sim->pair_work, by_pattern, sim->model.patterns);
    free(by_pattern);
}

void tes_weigh_custom_pairs(tes_simulation *sim)
{
    take_pair_work(sim, tes_list_tuning_weigh_custom_pairs(&sim->list_tuning, &sim->model));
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

static void raise_to(double *most, const double *values, int64_t count)
{
    for (int64_t k = 0; k < count; k++) most[k] = fmax(most[k], values[k]);
}

void tes_weigh_custom_pairs_in_states(tes_simulation *sim, const double *values, int states)
{
    tes_model *model = &sim->model;
    tes_list_tuning own = sim->list_tuning;
    const int count = model->parameter_count;
    double *most = tes_list_tuning_weigh_custom_pairs(&sim->list_tuning, model),
           *present = tes_duplicate(model->formulae.params.at, count, sizeof *present);
    for (const double *row = values; most && row < values + (int64_t)states * count; row += count) {
        if (!changes_custom_pairs(model, row)) continue;
        for (int k = 0; k < count; k++)
            if (!isnan(row[k])) tes_set_in_model(model, k, row[k]);
        double *by_pattern = tes_list_tuning_weigh_custom_pairs(&own, model);
        raise_to(most, by_pattern, model->patterns);
        raise_to(sim->list_tuning.custom_loss, own.custom_loss, TES_LOSS_DEPTHS);
        free(by_pattern);
    }
    for (int k = 0; k < count; k++) tes_set_in_model(model, k, present[k]);
    free(present);
    take_pair_work(sim, most);
    tes_share_list_tuning(sim);
    sim->has_pair_work_of_states = true;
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
    const bool changes_pairs =
        !sim->has_pair_work_of_states && changes_custom_pairs(&sim->model, values);
    tes_nb_set *before = tes_duplicate(sim->model.nb_set, sim->model.nb_sets, sizeof *before);
    tes_set_parameters(&sim->forces, values);
    if (changes_pairs) tes_weigh_custom_pairs(sim);
    tes_list_tuning_weigh(&sim->list_tuning, &sim->model, sim->plan.rule);
    tes_share_list_tuning(sim);
    if (has_other_largest(&sim->model, before)) tes_put_off_graphs(sim);
    free(before);
    return TES_OK;
}
