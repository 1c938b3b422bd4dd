#include "setup/live_parameters.h"

#include "io/parameter_sets.h"
#include "model/offsets.h"
#include "system/custom_input.h"

static bool is_in_custom(const tes_system *system, int parameter)
{
    for (int64_t k = 0; k < system->custom_forces.count; k++)
        for (int64_t own = 0; own < system->custom_forces.at[k].globals.count; own++)
            if (system->custom_forces.at[k].globals.at[own] == parameter) return true;
    return false;
}

static bool is_in_offset(const tes_system *system, int parameter)
{
    for (int64_t k = 0; k < system->offsets.count; k++)
        if (system->offsets.at[k].parameter == parameter) return true;
    return false;
}

bool tes_forces_use_parameter(const tes_system *system, int parameter)
{
    return is_in_custom(system, parameter) || is_in_offset(system, parameter);
}

static tes_status take_schedule(const tes_options *options, const tes_ramp *ramp, tes_input *input,
                                tes_live_parameters *live_parameters, tes_error *err)
{
    tes_system *system = &input->system;
    const char *name = ramp->from.name;
    const int index = tes_find_parameter(&system->parameters, name);
    if (index < 0 || !is_in_custom(system, index))
        return TES_FAIL(err, TES_EINPUT,
                        "--schedule: no custom force in %s has the global parameter %s",
                        system->path, name);
    if (is_in_offset(system, index) || tes_is_control(&system->controls, index))
        return TES_FAIL(err, TES_EINPUT,
                        "--schedule is not supported for %s, since a NonbondedForce's offsets, a "
                        "thermostat or a barostat use it",
                        name);
    tes_parameter *parameter = &system->parameters.at[index];
    if (parameter->varies || tes_find_parameter(&options->parameters, name) >= 0)
        return TES_FAIL(err, TES_EINPUT,
                        "--schedule: %s is also given by --set, --states or another schedule",
                        name);
    parameter->varies = true;
    parameter->value = ramp->from.value;
    const tes_schedule schedule = {index, ramp->from.value, ramp->to,
                                   ramp->time / input->integrator.dt};
    TES_APPEND(live_parameters->schedules, schedule);
    return TES_OK;
}

/* Runs before the schedules are taken, when only the parameters of --states vary. */
static tes_status check_parameter(const tes_options *options, const tes_input *input, int index,
                                  tes_error *err)
{
    const tes_parameter *parameter = &input->system.parameters.at[index];
    const bool is_control = tes_is_control(&input->system.controls, index);
    if (is_control && parameter->varies)
        return TES_FAIL(err, TES_EINPUT,
                        "%s: %s steers a thermostat or a barostat, which states cannot change",
                        options->states, parameter->name);
    if (is_control && !isfinite(parameter->value))
        return TES_FAIL(err, TES_EINPUT,
                        "%s: %s is %g, but steers a thermostat or a barostat, and must be finite",
                        input->state.path, parameter->name, parameter->value);
    if (parameter->varies && isnan(parameter->value))
        return TES_FAIL(
            err, TES_EINPUT,
            "%s: the states change %s, which is NaN otherwise; give it a value with --set",
            options->states, parameter->name);
    return TES_OK;
}

tes_status tes_take_live_parameters(const tes_options *options, tes_input *input,
                                    tes_live_parameters *live_parameters, tes_error *err)
{
    tes_system *system = &input->system;
    if (options->states)
        TES_TRY(
            tes_read_parameter_sets(options->states, &system->parameters, live_parameters, err));
    for (int k = 0; k < system->parameters.count; k++)
        TES_TRY(check_parameter(options, input, k, err));
    for (int64_t k = 0; k < options->schedules.count; k++)
        TES_TRY(take_schedule(options, &options->schedules.at[k], input, live_parameters, err));
    for (int k = 0; k < system->parameters.count && options->is_live; k++)
        system->parameters.at[k].varies = !tes_is_control(&system->controls, k);
    return TES_OK;
}

tes_status tes_check_states(const tes_options *options, const tes_model *model, tes_error *err)
{
    const tes_live_parameters *live_parameters = &model->live_parameters;
    int state = 0;
    while (state < live_parameters->states &&
           tes_offsets_hold(live_parameters,
                            live_parameters->values.at + (int64_t)state * model->parameter_count))
        state++;
    if (state == live_parameters->states) return TES_OK;
    return TES_FAIL(err, TES_EINPUT,
                    "%s: in state %d, an offset takes a sigma or an epsilon below 0",
                    options->states, state);
}
