/* Changing the global parameters. */
#ifndef TES_KERNELS_PASS_PARAMETERS_H
#define TES_KERNELS_PASS_PARAMETERS_H

#include "kernels/descriptors.h"
#include "kernels/item_count.h"
#include "kernels/live_parameters.h"
#include "kernels/pass/pass.h"

typedef struct {
    const tes_schedule *schedule;
    tes_param_buffer params;
    int64_t first_step;
} tes_schedule_args;

/** For each schedule, before a step begins: sets its parameter. */
TES_PASS(schedule)
{
    const tes_schedule *schedule = &args->schedule[item];
    if (schedule->reach == TES_REACHES_CONTROLS) return;
    const double value = tes_scheduled_value(schedule, view->step_state->step - args->first_step);
    args->params.wide[schedule->parameter] = value;
    if (args->params.narrow) args->params.narrow[schedule->parameter] = (float)value;
}

typedef struct {
    const double *value; /**< By parameter. NaN keeps the present one. */
    tes_param_buffer params;
} tes_load_parameters_args;

/** For each global parameter: gives it a value. */
TES_PASS(load_parameters)
{
    const double value = args->value[item];
    if (isnan(value)) return;
    args->params.wide[item] = value;
    if (args->params.narrow) args->params.narrow[item] = (float)value;
}

typedef enum {
    TES_IN_TARGETS,
    TES_IN_TERM_TYPES,
    TES_IN_NB_PARAMS,
    TES_IN_GLOBAL_ATOMS
} tes_offset_table;

/** A copy of an offset target's parameters in the topology's tables. */
typedef struct tes_offset_copy {
    tes_offset_table table;
    int32_t row;
    int32_t first_offset, offsets;
    tes_input_nonbonded loaded;
} tes_offset_copy;

typedef struct {
    const tes_offset_copy *copy;
    const tes_live_offset *offset; /**< Those of one target are together. */
    const double *params;
    tes_nb_params *by_offset_target;
} tes_apply_offsets_args;

/** For each copy: applies its offsets, as the host does for a parameter that is set. */
TES_PASS(apply_offsets)
{
    const tes_offset_copy *copy = &args->copy[item];
    const tes_input_nonbonded own = tes_apply_offsets_to(
        copy->loaded, args->offset + copy->first_offset, copy->offsets, args->params);
    if (copy->table == TES_IN_TERM_TYPES) {
        double *parameter = view->topology.term_type[copy->row].parameter;
        parameter[0] = own.charge;
        parameter[1] = own.sigma;
        parameter[2] = own.epsilon;
        return;
    }
    tes_nb_params *table = copy->table == TES_IN_TARGETS     ? args->by_offset_target
                           : copy->table == TES_IN_NB_PARAMS ? view->topology.nb_params
                                                             : view->topology.global_nb_params;
    table[copy->row] = tes_nb_params_of(&own);
}

typedef struct {
    const tes_nb_params *by_offset_target;
    tes_item_count owned;
} tes_renew_nb_params_args;

/** For each atom and ghost that is an offset target: renews its nonbonded parameters in the first
 *  set. */
TES_PASS(renew_nb_params)
{
    const int target_index = tes_pattern_of(view, item)->nb_index.offset_target - 1;
    if (target_index < 0) return;
    const tes_nb_params nb_params = view->atom[item].nb_params =
        args->by_offset_target[target_index];
    const tes_lj lj = {(tes_real)nb_params.half_sigma, (tes_real)nb_params.root_depth};
    ((tes_point *)view->point)[view->slot[item]].charge = (tes_real)nb_params.charge;
    ((tes_lj *)view->lj)[view->slot[item]] = lj;
    if (item < tes_items_in(args->owned))
        ((tes_real *)view->charge)[item] = (tes_real)nb_params.charge;
}

#endif
