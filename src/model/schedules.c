#include "model/schedules.h"

#include <stdlib.h>

#include "model/offsets.h"

const char *tes_scheduled_name(const tes_model *model, const tes_schedule *schedule)
{
    if (schedule->parameter >= 0) return model->parameters[schedule->parameter].name;
    return schedule->parameter == TES_SCHEDULED_PRESSURE ? "pressure" : "temperature";
}

bool tes_follows_schedule(const tes_model *model, int parameter)
{
    const tes_live_parameters *live = &model->live_parameters;
    const tes_controls *controls = &model->controls;
    bool is_pressure = false;
    for (int axis = 0; axis < 3; axis++)
        is_pressure |= controls->barostat.pressure[axis].parameter == parameter + 1;
    const bool is_temperature = controls->barostat.temperature.parameter == parameter + 1 ||
                                controls->collisions.temperature.parameter == parameter + 1;
    return tes_is_scheduled(live, parameter) ||
           (is_pressure && tes_is_scheduled(live, TES_SCHEDULED_PRESSURE)) ||
           (is_temperature && tes_is_scheduled(live, TES_SCHEDULED_TEMPERATURE));
}

void tes_set_in_model(tes_model *model, int parameter, double value)
{
    model->parameters[parameter].value = model->formulae.params.at[parameter] = value;
}

void tes_set_controls(tes_model *model, int parameter, double value)
{
    tes_barostat *barostat = &model->controls.barostat;
    tes_setting *const settings[] = {
        &barostat->pressure[0], &barostat->pressure[1], &barostat->pressure[2],
        &barostat->tension,     &barostat->temperature, &model->controls.collisions.temperature};
    for (int k = 0; k < TES_COUNT_OF(settings); k++) {
        const bool follows = parameter == TES_SCHEDULED_PRESSURE ? k < 3
                             : parameter == TES_SCHEDULED_TEMPERATURE
                                 ? k > 3
                                 : settings[k]->parameter == parameter + 1;
        if (!follows) continue;
        settings[k]->value = value;
        if (settings[k]->parameter) model->parameters[settings[k]->parameter - 1].value = value;
    }
}

void tes_follow_schedules(tes_model *model, int64_t steps)
{
    const tes_live_parameters *live = &model->live_parameters;
    for (int64_t k = 0; k < live->schedules.count; k++) {
        const tes_schedule *schedule = &live->schedules.at[k];
        const double value = tes_scheduled_value(schedule, steps);
        if (schedule->parameter >= 0) tes_set_in_model(model, schedule->parameter, value);
        tes_set_controls(model, schedule->parameter, value);
    }
    if (tes_reach_of_schedules(live) == TES_REACHES_OFFSETS) tes_follow_offsets(model);
}

void tes_follow_offsets(tes_model *model)
{
    const tes_live_parameters *live = &model->live_parameters;
    tes_input_nonbonded *by_target =
        tes_allocate((size_t)live->offset_targets.count, sizeof *by_target);
    tes_apply_live_offsets(live, model->formulae.params.at, by_target);
    tes_renew_moments(model, by_target);
    free(by_target);
}

/* Bounds the size of each target's parameters over all time. */
static tes_input_nonbonded *find_bounds(const tes_model *model)
{
    const tes_live_parameters *live = &model->live_parameters;
    double *reach = tes_allocate((size_t)model->parameter_count, sizeof *reach),
           *middle =
               tes_duplicate(model->formulae.params.at, model->parameter_count, sizeof *middle);
    for (const tes_schedule *own = live->schedules.at;
         own < live->schedules.at + live->schedules.count; own++) {
        if (own->reach != TES_REACHES_OFFSETS) continue;
        double low = own->value[0], high = low;
        for (int leg = 1; leg <= own->legs; leg++) {
            low = fmin(low, own->value[leg]);
            high = fmax(high, own->value[leg]);
        }
        middle[own->parameter] = (low + high) / 2;
        reach[own->parameter] = (high - low) / 2;
    }
    tes_input_nonbonded *bound = tes_allocate((size_t)live->offset_targets.count, sizeof *bound);
    tes_apply_live_offsets(live, middle, bound);
    for (int64_t k = 0; k < live->offset_targets.count; k++)
        bound[k].charge = fabs(bound[k].charge);
    for (int64_t k = 0; k < live->live_offsets.count; k++) {
        const tes_live_offset *offset = &live->live_offsets.at[k];
        tes_input_nonbonded *own = &bound[offset->offset_target];
        own->charge += reach[offset->parameter] * fabs(offset->scale.charge);
        own->sigma += reach[offset->parameter] * fabs(offset->scale.sigma);
        own->epsilon += reach[offset->parameter] * fabs(offset->scale.epsilon);
    }
    free(middle);
    free(reach);
    return bound;
}

/* The sums start from those as loaded, so that the loaded parameters give them back exactly. */
void tes_renew_moments(tes_model *model, const tes_input_nonbonded *by_target)
{
    const tes_live_parameters *live = &model->live_parameters;
    const double copies = (double)tes_model_copy_count(model);
    tes_input_nonbonded *bound =
        tes_reach_of_schedules(live) == TES_REACHES_OFFSETS ? find_bounds(model) : NULL;
    for (int k = 0; k < model->nb_sets; k++) {
        model->nb_set[k].charge = model->nb_set[k].loaded[0];
        model->nb_set[k].root_c6 = model->nb_set[k].loaded[1];
    }
    for (int64_t k = 0; k < live->offset_targets.count; k++) {
        const tes_offset_target *target = &live->offset_targets.at[k];
        const tes_nb_params old = tes_nb_params_of(&target->loaded),
                            now = tes_nb_params_of(&by_target[k]),
                            most = bound ? tes_nb_params_of(&bound[k]) : now;
        /* The bound is raised a little, lest a value that rounds past it change the largest. */
        const double from[] = {old.charge, tes_nb_root_c6(old)},
                     to[] = {now.charge, tes_nb_root_c6(now)},
                     largest[] = {1.001 * most.charge, 1.001 * tes_nb_root_c6(most)};
        tes_moments *moments[] = {&model->nb_set[target->nb_set].charge,
                                  &model->nb_set[target->nb_set].root_c6};
        for (int m = 0; m < 2 && target->atom >= 0; m++) {
            if (bound) tes_moments_include(moments[m], largest[m], 0);
            if (from[m] == to[m]) continue;
            tes_moments_include(moments[m], from[m], -copies);
            tes_moments_include(moments[m], to[m], copies);
        }
    }
    free(bound);
}
