#include "setup/schedules.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "model/offsets.h"
#include "system/custom_input.h"

#define FAIL(ramp, format, ...) \
    TES_FAIL(err, TES_EINPUT, "--schedule %s: " format, (ramp)->name, __VA_ARGS__)

enum { NO_PARAMETER = TES_SCHEDULED_PRESSURE - 1 };

_Static_assert(TES_MOST_LEGS + 1 <= TES_MOST_ANNEALING_POINTS, "a schedule can be an annealing");

const tes_ramp *tes_find_ramp(const tes_options *options, const char *name)
{
    for (int64_t k = 0; k < options->schedules.count; k++)
        if (strcmp(options->schedules.at[k].name, name) == 0) return &options->schedules.at[k];
    return NULL;
}

/* A global parameter's name comes first. */
static int parameter_of(const tes_system *system, const tes_ramp *ramp)
{
    const int index = tes_find_parameter(&system->parameters, ramp->name);
    if (index >= 0) return index;
    if (strcasecmp(ramp->name, "temperature") == 0) return TES_SCHEDULED_TEMPERATURE;
    return strcasecmp(ramp->name, "pressure") == 0 ? TES_SCHEDULED_PRESSURE : NO_PARAMETER;
}

static bool is_inner(const tes_system *system, int force)
{
    return system->forces.at[force].owner || system->forces.at[force].atm;
}

static bool has_inner_pairs(const tes_system *system)
{
    bool found = false;
    for (int k = 0; k < system->nb_sets; k++) found |= is_inner(system, system->nonbonded[k].force);
    for (int64_t k = 0; k < system->custom_forces.count; k++)
        found |= system->custom_forces.at[k].kind >= TES_CUSTOM_NONBONDED &&
                 is_inner(system, system->custom_forces.at[k].force);
    return found;
}

tes_schedule_reach tes_reach_of_parameter(const tes_system *system, int parameter)
{
    for (int64_t k = 0; k < system->offsets.count; k++)
        if (system->offsets.at[k].parameter == parameter) return TES_REACHES_OFFSETS;
    tes_schedule_reach reach = TES_REACHES_CONTROLS;
    for (int64_t k = 0; k < system->custom_forces.count; k++)
        for (int64_t own = 0; own < system->custom_forces.at[k].globals.count; own++) {
            if (system->custom_forces.at[k].globals.at[own] != parameter) continue;
            if (system->custom_forces.at[k].kind >= TES_CUSTOM_NONBONDED) return TES_REACHES_PAIRS;
            reach = TES_REACHES_TERMS;
        }
    return reach == TES_REACHES_TERMS && has_inner_pairs(system) ? TES_REACHES_PAIRS : reach;
}

tes_status tes_start_scheduled_controls(const tes_system *system, tes_options *options,
                                        tes_error *err)
{
    for (int64_t k = 0; k < options->schedules.count; k++) {
        const tes_ramp *ramp = &options->schedules.at[k];
        const int parameter = parameter_of(system, ramp);
        const bool is_pressure = parameter == TES_SCHEDULED_PRESSURE;
        if (!is_pressure && parameter != TES_SCHEDULED_TEMPERATURE) continue;
        bool *is_given = is_pressure ? &options->has_pressure : &options->has_temperature;
        if (*is_given)
            return FAIL(ramp, "it is also given by --%s or another schedule",
                        is_pressure ? "pressure" : "temperature");
        if (is_pressure && options->barostat == TES_CONSTANT_VOLUME)
            return FAIL(ramp, "it does not go with %s", "--barostat off");
        *is_given = true;
        *(is_pressure ? &options->pressure : &options->temperature) = ramp->value[0];
    }
    return TES_OK;
}

static double lowest_of(const tes_ramp *ramp)
{
    double lowest = ramp->value[0];
    for (int leg = 1; leg <= ramp->legs; leg++) lowest = fmin(lowest, ramp->value[leg]);
    return lowest;
}

/* The integrator's own temperature becomes the highest, by which its limits are judged. */
static tes_status take_annealing(const tes_ramp *ramp, tes_input *input, tes_error *err)
{
    tes_integrator *integrator = &input->integrator;
    const tes_controls *controls = &input->system.controls;
    const bool has_barostat = controls->barostat.kind != TES_NO_BAROSTAT;
    if (!tes_integrator_has(integrator->kind, TES_HAS_THERMOSTAT) && !controls->collisions.exists)
        return FAIL(ramp, "it needs %s",
                    "a built-in integrator with a thermostat, or an AndersenThermostat");
    if (lowest_of(ramp) < 0) return FAIL(ramp, "it must not fall below %s", "0 K");
    const bool has_chain =
        tes_integrator_has(integrator->kind, TES_HAS_CHAIN | TES_HAS_BATH_CHAINS);
    if (lowest_of(ramp) == 0 && (has_barostat || has_chain))
        return FAIL(ramp, "it must stay above 0 K for %s",
                    has_barostat ? "a barostat" : "Nose-Hoover");
    tes_annealing *annealing = &integrator->annealing;
    if (annealing->points) return FAIL(ramp, "the input has %s", "an annealing of its own");
    *annealing = (tes_annealing){.points = ramp->legs + 1, .time = {input->state.time}};
    for (int k = 0; k <= ramp->legs; k++) {
        if (k > 0) annealing->time[k] = annealing->time[k - 1] + ramp->time[k - 1];
        annealing->temperature[k] = ramp->value[k];
        integrator->temperature = fmax(integrator->temperature, ramp->value[k]);
    }
    return TES_OK;
}

static tes_status check_control(const tes_options *options, const tes_ramp *ramp,
                                const tes_controls *controls, int index, tes_error *err)
{
    const tes_barostat *barostat = &controls->barostat;
    if (controls->collisions.temperature.parameter == index + 1)
        return FAIL(ramp, "give it as %s", "--schedule temperature=...");
    if (controls->collisions.frequency.parameter == index + 1)
        return FAIL(ramp, "it is not supported for %s", "an AndersenThermostat's frequency");
    const bool is_temperature = barostat->temperature.parameter == index + 1,
               is_pressure = !is_temperature && barostat->tension.parameter != index + 1;
    if (is_temperature ? options->has_temperature : is_pressure && options->has_pressure)
        return FAIL(ramp, "it is also given by --%s or another schedule",
                    is_temperature ? "temperature" : "pressure");
    return is_temperature && lowest_of(ramp) <= 0
               ? FAIL(ramp, "it must stay above 0 K for %s", "a barostat")
               : TES_OK;
}

static tes_status take_parameter(const tes_options *options, const tes_ramp *ramp,
                                 tes_system *system, tes_schedule *schedule, tes_error *err)
{
    const int index = schedule->parameter;
    const bool is_control = index >= 0 && tes_is_control(&system->controls, index);
    if (index >= 0) schedule->reach = tes_reach_of_parameter(system, index);
    if (index < 0 || (schedule->reach == TES_REACHES_CONTROLS && !is_control))
        return TES_FAIL(err, TES_EINPUT,
                        "--schedule: no custom force, offset or barostat in %s has the global "
                        "parameter %s",
                        system->path, ramp->name);
    if (is_control && schedule->reach != TES_REACHES_CONTROLS)
        return FAIL(ramp, "it is not supported for %s",
                    "a parameter that a force shares with a thermostat or a barostat");
    if (is_control) TES_TRY(check_control(options, ramp, &system->controls, index, err));
    for (int64_t k = 0; k < system->offsets.count; k++) {
        const tes_offset *offset = &system->offsets.at[k];
        if (offset->parameter == index &&
            system->forces.at[system->nonbonded[offset->nb_set].force].owner)
            return FAIL(ramp, "it is not supported for %s", "an offset inside a CustomCVForce");
    }
    tes_parameter *parameter = &system->parameters.at[index];
    if (parameter->varies || tes_find_parameter(&options->parameters, ramp->name) >= 0)
        return FAIL(ramp, "it is also given by %s", "--set, --states or another schedule");
    parameter->varies = true;
    /* The energy of an exclusion between constrained atoms follows their charges. */
    system->needs_constrained_terms |= schedule->reach == TES_REACHES_OFFSETS && !options->no_work;
    return TES_OK;
}

tes_status tes_take_schedules(const tes_options *options, tes_input *input,
                              tes_live_parameters *live_parameters, tes_error *err)
{
    for (int64_t k = 0; k < options->schedules.count; k++) {
        const tes_ramp *ramp = &options->schedules.at[k];
        tes_schedule schedule = {.parameter = parameter_of(&input->system, ramp),
                                 .legs = ramp->legs};
        const int unit = schedule.parameter == TES_SCHEDULED_TEMPERATURE ? 'K'
                         : schedule.parameter == TES_SCHEDULED_PRESSURE  ? 'b'
                                                                         : 0;
        if (unit == 'K') TES_TRY(take_annealing(ramp, input, err));
        if (!unit) TES_TRY(take_parameter(options, ramp, &input->system, &schedule, err));
        if (ramp->unit && ramp->unit != unit)
            return FAIL(ramp, "its values are not %s", ramp->unit == 'K' ? "in K" : "pressures");
        memcpy(schedule.value, ramp->value, sizeof ramp->value);
        double time = 0;
        for (int leg = 0; leg < ramp->legs; leg++)
            schedule.steps[leg + 1] = (time += ramp->time[leg]) / input->integrator.dt;
        TES_APPEND(live_parameters->schedules, schedule);
    }
    return TES_OK;
}

/* Offsets are linear in the parameters, so it is enough to look at the steps where legs end. */
tes_status tes_check_scheduled_offsets(const tes_model *model, tes_error *err)
{
    const tes_live_parameters *live = &model->live_parameters;
    const tes_schedule *first = live->schedules.at;
    if (tes_reach_of_schedules(live) != TES_REACHES_OFFSETS) return TES_OK;
    double *values =
        tes_duplicate(model->formulae.params.at, model->parameter_count, sizeof *values);
    tes_status status = TES_OK;
    for (const tes_schedule *own = first; own < first + live->schedules.count; own++)
        for (int end = 2; end < 2 * own->legs + 2 && own->reach == TES_REACHES_OFFSETS; end++) {
            const double steps = fmin(floor(own->steps[end / 2]) + end % 2, 1e18);
            for (const tes_schedule *any = first; any < first + live->schedules.count; any++)
                if (any->parameter >= 0)
                    values[any->parameter] = tes_scheduled_value(any, (int64_t)steps);
            if (status == TES_OK && !tes_offsets_hold(live, values))
                status =
                    TES_FAIL(err, TES_EINPUT,
                             "--schedule %s: at %g, an offset takes a sigma or an epsilon below 0",
                             model->parameters[own->parameter].name, values[own->parameter]);
        }
    free(values);
    return status;
}
