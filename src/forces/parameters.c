#include "forces/parameters.h"

#include <stdlib.h>

#include "kernels/pass/parameters.h"
#include "model/offsets.h"

static bool has_params(const tes_model *model)
{
    return tes_has_formulae(&model->formulae) || tes_model_has_multipass(model);
}

/* Copies the start of the model's parameter buffer. */
static void copy_params(tes_forces *forces, int64_t count)
{
    const tes_param_buffer params = forces->params;
    const double *values = forces->model->formulae.params.at;
    if (params.wide) TES_COPY(forces->backend, params.wide, values, count);
    if (!params.narrow) return;
    float *narrow = tes_allocate((size_t)count, sizeof *narrow);
    for (int64_t k = 0; k < count; k++) narrow[k] = (float)values[k];
    TES_COPY(forces->backend, params.narrow, narrow, count);
    free(narrow);
}

void tes_renew_params(tes_forces *forces)
{
    if (!has_params(forces->model)) return;
    const int64_t count = forces->model->formulae.params.count;
    TES_RESERVE(forces->backend, forces->params.wide, count);
    if (forces->backend->real_bytes == sizeof(float))
        TES_RESERVE(forces->backend, forces->params.narrow, count);
    copy_params(forces, count);
}

void tes_upload_params(tes_forces *forces)
{
    tes_renew_params(forces);
    if (has_params(forces->model))
        forces->schedule = TES_UPLOAD(forces->backend, forces->model->live_parameters.schedules);
}

void tes_queue_schedules(tes_forces *forces)
{
    if (forces->params.wide && forces->model->live_parameters.schedules.count > 0)
        TES_EACH(forces->local, schedule, (int)forces->model->live_parameters.schedules.count,
                 forces->schedule, forces->params, forces->model->step);
}

static void set_in_model(tes_model *model, int parameter, double value)
{
    model->parameters[parameter].value = model->formulae.params.at[parameter] = value;
}

void tes_follow_schedules(tes_model *model, int64_t steps)
{
    for (int64_t k = 0; k < model->live_parameters.schedules.count; k++) {
        const tes_schedule *schedule = &model->live_parameters.schedules.at[k];
        set_in_model(model, schedule->parameter, tes_scheduled_value(schedule, steps));
    }
}

/* Renews the sums of charges and roots of C6. They start from those as loaded,
 * so that the loaded parameters give them back exactly. */
static void renew_moments(tes_forces *forces, const tes_nb_params *by_target)
{
    tes_model *model = forces->model;
    const double copies = (double)tes_model_copy_count(model);
    for (int k = 0; k < model->nb_sets; k++) {
        model->nb_set[k].charge = model->nb_set[k].loaded[0];
        model->nb_set[k].root_c6 = model->nb_set[k].loaded[1];
    }
    for (int64_t k = 0; k < model->live_parameters.offset_targets.count; k++) {
        const tes_offset_target *target = &model->live_parameters.offset_targets.at[k];
        const tes_nb_params old = tes_nb_params_of(&target->loaded);
        const double from[] = {old.charge, tes_nb_root_c6(old)},
                     to[] = {by_target[k].charge, tes_nb_root_c6(by_target[k])};
        tes_moments *moments[] = {&model->nb_set[target->nb_set].charge,
                                  &model->nb_set[target->nb_set].root_c6};
        for (int m = 0; m < 2 && target->atom >= 0; m++) {
            if (from[m] == to[m]) continue;
            tes_moments_include(moments[m], from[m], -copies);
            tes_moments_include(moments[m], to[m], copies);
        }
    }
}

static void renew_tables(tes_model *model, const tes_input_nonbonded *set,
                         const tes_nb_params *by_target)
{
    tes_topology *topology = &model->topology;
    for (tes_term_type *type = topology->term_type;
         type < topology->term_type + model->sizes.term_type; type++) {
        if (type->kind != TES_TERM_EXCEPTION || type->parameter[3] == 0) continue;
        const tes_input_nonbonded *own = &set[(int64_t)type->parameter[3] - 1];
        type->parameter[0] = own->charge;
        type->parameter[1] = own->sigma;
        type->parameter[2] = own->epsilon;
    }
    for (int k = 0; k < model->sizes.nb_params; k++) {
        const int target = topology->pattern[model->patterns + k].nb_index.offset_target - 1;
        if (target >= 0) topology->nb_params[k] = by_target[target];
    }
    for (int64_t k = 0;
         k < model->live_parameters.offset_targets.count && model->sizes.global_atoms > 0; k++) {
        const tes_offset_target *target = &model->live_parameters.offset_targets.at[k];
        const int place =
            tes_last_at_most(topology->global_atoms, model->sizes.global_atoms, target->atom);
        if (topology->global_atoms[place] == target->atom)
            topology
                ->global_nb_params[(int64_t)target->nb_set * model->sizes.global_atoms + place] =
                by_target[k];
    }
}

static void apply_live_offsets(tes_forces *forces)
{
    tes_model *model = forces->model;
    tes_local *local = forces->local;
    const size_t targets = (size_t)model->live_parameters.offset_targets.count;
    tes_input_nonbonded *set = tes_allocate(targets, sizeof *set);
    tes_nb_params *by_target = tes_allocate(targets, sizeof *by_target);
    tes_apply_live_offsets(&model->live_parameters, model->formulae.params.at, set);
    for (size_t k = 0; k < targets; k++) by_target[k] = tes_nb_params_of(&set[k]);
    renew_moments(forces, by_target);
    renew_tables(model, set, by_target);

#define RENEW(name) \
    TES_COPY(forces->backend, local->view.topology.name, model->topology.name, model->sizes.name)
    RENEW(term_type);
    RENEW(nb_params);
    RENEW(global_nb_params);
    TES_RESERVE(forces->backend, forces->offset_params, targets);
    TES_COPY(forces->backend, forces->offset_params, by_target, targets);
    TES_EACH(local, renew_nb_params, local->owned + local->ghosts, forces->offset_params,
             local->owned);
    tes_forces_changed(forces, TES_CHANGED_NB_PARAMS);
    free(by_target);
    free(set);
}

void tes_set_parameters(tes_forces *forces, const double *values)
{
    for (int k = 0; k < forces->model->parameter_count; k++)
        if (!isnan(values[k])) set_in_model(forces->model, k, values[k]);
    copy_params(forces, forces->model->parameter_count);
    if (forces->model->live_parameters.offset_targets.count > 0) apply_live_offsets(forces);
    tes_forces_changed(forces, TES_CHANGED_PARAMETERS);
}
