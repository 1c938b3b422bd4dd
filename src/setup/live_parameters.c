#include "setup/live_parameters.h"

#include "io/parameter_sets.h"
#include "model/offsets.h"
#include "setup/schedules.h"
#include "system/custom_input.h"

bool tes_forces_use_parameter(const tes_system *system, int parameter)
{
    return tes_reach_of_parameter(system, parameter) != TES_REACHES_CONTROLS;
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

/* A force that holds a user is one too. */
static void add_user(tes_system *system, int parameter, int force)
{
    while (force >= 0) {
        const tes_force *user = &system->forces.at[force];
        system->parameters.at[parameter].users |= UINT64_C(1) << tes_min(force, 63);
        force = (user->owner ? user->owner : user->atm) - 1;
    }
}

static void find_users(tes_system *system)
{
    for (int64_t k = 0; k < system->offsets.count; k++) {
        const tes_offset *offset = &system->offsets.at[k];
        add_user(system, offset->parameter, system->nonbonded[offset->nb_set].force);
    }
    for (int64_t k = 0; k < system->custom_forces.count; k++) {
        const tes_custom *custom = &system->custom_forces.at[k];
        for (int64_t own = 0; own < custom->globals.count; own++)
            add_user(system, custom->globals.at[own], custom->force);
    }
}

tes_status tes_take_live_parameters(const tes_options *options, tes_input *input,
                                    tes_live_parameters *live_parameters, tes_error *err)
{
    tes_system *system = &input->system;
    find_users(system);
    if (options->states)
        TES_TRY(
            tes_read_parameter_sets(options->states, &system->parameters, live_parameters, err));
    for (int k = 0; k < system->parameters.count; k++)
        TES_TRY(check_parameter(options, input, k, err));
    TES_TRY(tes_take_schedules(options, input, live_parameters, err));
    for (int64_t k = 0; k < options->varying.count; k++)
        system->parameters.at[tes_find_parameter(&system->parameters, options->varying.at[k].name)]
            .varies = true;
    for (int k = 0; k < system->parameters.count && options->is_live; k++)
        system->parameters.at[k].varies =
            !tes_is_control(&system->controls, k) || tes_is_scheduled(live_parameters, k);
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
