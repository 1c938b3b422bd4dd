#include "forces/parameters.h"

#include <stdlib.h>

#include "kernels/pass/order.h"
#include "kernels/pass/parameters.h"
#include "model/offsets.h"
#include "model/schedules.h"

static bool has_params(const tes_model *model)
{
    return tes_has_formulae(&model->formulae) || tes_model_has_multipass(model) ||
           model->live_parameters.offset_targets.count > 0;
}

/* A few numbers travel in a launch, which the host need not wait for. */
static void upload(tes_forces *forces, void *to, const void *host, size_t bytes)
{
    if (bytes <= TES_STORED_BYTES)
        tes_store(forces->local, to, host, bytes);
    else
        forces->backend->ops->copy(forces->backend, to, host, bytes);
}

/* Copies the start of the model's parameter buffer. */
static void copy_params(tes_forces *forces, int64_t count)
{
    const tes_param_buffer params = forces->params;
    const double *values = forces->model->formulae.params.at;
    if (params.wide) upload(forces, params.wide, values, (size_t)count * sizeof *values);
    if (!params.narrow) return;
    float *narrow = tes_allocate((size_t)count, sizeof *narrow);
    for (int64_t k = 0; k < count; k++) narrow[k] = (float)values[k];
    upload(forces, params.narrow, narrow, (size_t)count * sizeof *narrow);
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

typedef TES_ARRAY(tes_offset_copy) offset_copies;

/* A copy's `first_offset` is its target, for a start. */
static offset_copies find_copies(const tes_model *model)
{
    const tes_topology *topology = &model->topology;
    offset_copies copies = {0};
    for (int k = 0; k < model->sizes.term_type; k++) {
        const tes_term_type *type = &topology->term_type[k];
        if (type->kind == TES_TERM_EXCEPTION && type->parameter[3] != 0)
            TES_APPEND(copies, ((tes_offset_copy){TES_IN_TERM_TYPES, k,
                                                  .first_offset = (int)type->parameter[3] - 1}));
    }
    for (int k = 0; k < model->sizes.nb_params; k++) {
        const int target = topology->pattern[model->patterns + k].nb_index.offset_target - 1;
        if (target >= 0)
            TES_APPEND(copies, ((tes_offset_copy){TES_IN_NB_PARAMS, k, .first_offset = target}));
    }
    const int global_atoms = model->sizes.global_atoms;
    for (int k = 0; k < model->live_parameters.offset_targets.count; k++) {
        const tes_offset_target *target = &model->live_parameters.offset_targets.at[k];
        TES_APPEND(copies, ((tes_offset_copy){TES_IN_TARGETS, k, .first_offset = k}));
        const bool is_taken = model->forces[model->nb_set[target->nb_set].settings.force].atm &&
                              tes_is_displaced(&model->formulae.atm, target->atom);
        if (global_atoms == 0 || is_taken) continue;
        const int place = tes_last_at_most(topology->global_atoms, global_atoms, target->atom);
        if (topology->global_atoms[place] == target->atom)
            TES_APPEND(copies, ((tes_offset_copy){TES_IN_GLOBAL_ATOMS,
                                                  target->nb_set * global_atoms + place,
                                                  .first_offset = k}));
    }
    return copies;
}

void tes_upload_offsets(tes_forces *forces)
{
    const tes_live_parameters *live = &forces->model->live_parameters;
    const int64_t targets = live->offset_targets.count, count = live->live_offsets.count;
    int32_t *end = tes_allocate((size_t)targets + 1, sizeof *end); /* Of each target's offsets. */
    for (int64_t k = 0; k < count; k++) end[live->live_offsets.at[k].offset_target + 1]++;
    for (int64_t k = 0; k < targets; k++) end[k + 1] += end[k];
    tes_live_offset *sorted = tes_allocate((size_t)count, sizeof *sorted);
    for (int64_t k = 0; k < count; k++)
        sorted[end[live->live_offsets.at[k].offset_target]++] = live->live_offsets.at[k];

    offset_copies copies = find_copies(forces->model);
    for (tes_offset_copy *copy = copies.at; copy < copies.at + copies.count; copy++) {
        const int target = copy->first_offset;
        copy->loaded = live->offset_targets.at[target].loaded;
        copy->first_offset = target ? end[target - 1] : 0;
        copy->offsets = end[target] - copy->first_offset;
    }
    tes_switching *switching = &forces->switching;
    switching->copies = (int)copies.count;
    TES_RESERVE(forces->backend, forces->offset_params, targets);
    TES_RESERVE(forces->backend, switching->copy, copies.count);
    TES_RESERVE(forces->backend, switching->offset, count);
    TES_COPY(forces->backend, switching->copy, copies.at, copies.count);
    TES_COPY(forces->backend, switching->offset, sorted, count);
    free(copies.at);
    free(sorted);
    free(end);
}

static void queue_atoms(tes_forces *forces)
{
    tes_local *local = forces->local;
    TES_EACH_COUNTED(local, renew_nb_params, tes_held_count(local), forces->offset_params,
                     tes_owned_count(local));
    tes_forces_changed(forces, TES_CHANGED_NB_PARAMS);
}

void tes_queue_offsets(tes_forces *forces)
{
    const tes_switching *switching = &forces->switching;
    TES_EACH(forces->local, apply_offsets, switching->copies, switching->copy, switching->offset,
             forces->params.wide, forces->offset_params);
    queue_atoms(forces);
}

void tes_queue_parameters(tes_forces *forces, const double *values, bool applies_offsets)
{
    if (forces->params.wide)
        TES_EACH(forces->local, load_parameters, forces->model->parameter_count, values,
                 forces->params);
    if (applies_offsets) tes_queue_offsets(forces);
    tes_forces_changed(forces, TES_CHANGED_PARAMETERS);
}

static void renew_tables(tes_model *model, const tes_input_nonbonded *set,
                         const tes_nb_params *by_target)
{
    tes_topology *topology = &model->topology;
    offset_copies copies = find_copies(model);
    for (const tes_offset_copy *copy = copies.at; copy < copies.at + copies.count; copy++) {
        const int target = copy->first_offset;
        if (copy->table == TES_IN_NB_PARAMS) topology->nb_params[copy->row] = by_target[target];
        if (copy->table == TES_IN_GLOBAL_ATOMS)
            topology->global_nb_params[copy->row] = by_target[target];
        if (copy->table != TES_IN_TERM_TYPES) continue;
        double *parameter = topology->term_type[copy->row].parameter;
        parameter[0] = set[target].charge;
        parameter[1] = set[target].sigma;
        parameter[2] = set[target].epsilon;
    }
    free(copies.at);
}

#define RENEW(name)                                                                            \
    TES_COPY(forces->backend, forces->local->view.topology.name, forces->model->topology.name, \
             forces->model->sizes.name)

static void copy_tables(tes_forces *forces, const tes_nb_params *by_target, size_t targets)
{
    RENEW(term_type);
    RENEW(nb_params);
    RENEW(global_nb_params);
    TES_RESERVE(forces->backend, forces->offset_params, targets);
    TES_COPY(forces->backend, forces->offset_params, by_target, targets);
    queue_atoms(forces);
}

/* After other states the back end restores the offsets, so there it must round them each time. */
static void apply_live_offsets(tes_forces *forces)
{
    tes_model *model = forces->model;
    const size_t targets = (size_t)model->live_parameters.offset_targets.count;
    tes_input_nonbonded *set = tes_allocate(targets, sizeof *set);
    tes_nb_params *by_target = tes_allocate(targets, sizeof *by_target);
    tes_apply_live_offsets(&model->live_parameters, model->formulae.params.at, set);
    for (size_t k = 0; k < targets; k++) by_target[k] = tes_nb_params_of(&set[k]);
    tes_renew_moments(model, set);
    renew_tables(model, set, by_target);
    if (forces->states.has_offsets)
        tes_queue_offsets(forces);
    else
        copy_tables(forces, by_target, targets);
    free(by_target);
    free(set);
}

void tes_set_parameters(tes_forces *forces, const double *values)
{
    for (int k = 0; k < forces->model->parameter_count; k++)
        if (!isnan(values[k])) tes_set_in_model(forces->model, k, values[k]);
    copy_params(forces, forces->model->parameter_count);
    if (forces->model->live_parameters.offset_targets.count > 0) apply_live_offsets(forces);
    tes_forces_changed(forces, TES_CHANGED_PARAMETERS);
}
