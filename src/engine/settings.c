#include "engine/settings.h"

#include <stdarg.h>
#include <string.h>

#include "engine/plugins.h"
#include "engine/reading.h"
#include "engine/variation.h"
#include "model/lammps_notes.h"
#include "model/validate.h"

/* OpenMM's usual period, and the longest for cell rescaling. Its time in ps is GROMACS's. */
enum { BAROSTAT_EVERY = 25 };
static const double RESCALING_TIME = 5;

static TES_PRINTF(2) void note(const tes_options *options, const char *format, ...)
{
    if (!options->notices) return;
    va_list arguments;
    va_start(arguments, format);
    fputs("tessera: note: ", options->notices);
    vfprintf(options->notices, format, arguments);
    fputc('\n', options->notices);
    va_end(arguments);
}

static tes_status take_parameters(const tes_options *options, tes_input *input, tes_error *err)
{
    tes_parameters *own = &input->system.parameters;
    const tes_parameters *saved = &input->state.parameters;
    char unused[2 * TES_NAME_BYTES] = "";
    for (int k = 0; k < saved->count; k++) {
        const int index = tes_find_parameter(own, saved->at[k].name);
        const size_t used = strlen(unused);
        if (index >= 0)
            own->at[index].value = saved->at[k].value;
        else
            snprintf(unused + used, sizeof unused - used, "%s%s", used ? ", " : "",
                     saved->at[k].name);
    }
    if (unused[0])
        note(options, "%s: these parameters have no effect here: %s", input->state.path, unused);
    for (int k = 0; k < options->parameters.count; k++) {
        const tes_parameter *given = &options->parameters.at[k];
        const int index = tes_find_parameter(own, given->name);
        if (index < 0)
            return TES_FAIL(err, TES_EINPUT, "--set: %s has no global parameter %s",
                            input->system.path, given->name);
        own->at[index].value = given->value;
    }
    return TES_OK;
}

/* An option goes before the parameter, and replaces it for the next State. */
static void settle(tes_system *system, tes_setting *setting, bool has_option, double option)
{
    double *value =
        setting->parameter ? &system->parameters.at[setting->parameter - 1].value : &setting->value;
    if (has_option) *value = option;
    setting->value = *value;
}

static tes_status take_integrator(const tes_options *options, uint64_t picked,
                                  tes_integrator *integrator, tes_error *err)
{
    if (options->integrator != TES_NO_INTEGRATOR) integrator->kind = options->integrator;
    if (options->dt > 0) integrator->dt = options->dt;
    if (options->has_temperature) integrator->temperature = options->temperature;
    if (options->has_friction) integrator->friction = options->friction;
    if (options->has_seed) integrator->seed = options->seed;
    if (integrator->kind != TES_NO_INTEGRATOR && integrator->dt == 0)
        return TES_FAIL(err, TES_EINPUT, "--integrator needs --dt, or an Integrator file");
    if (integrator->kind == TES_NO_INTEGRATOR && integrator->dt != 0)
        return TES_FAIL(err, TES_EINPUT, "--dt needs --integrator, or an Integrator file");
    if (integrator->seed == 0) integrator->seed = picked;
    return integrator->seed == 0 ? tes_pick_seed(&integrator->seed, err) : TES_OK;
}

static void take_recentring(const tes_options *options, tes_input *input)
{
    int *every = &input->system.controls.recentre_every;
    if (!options->dynamics || input->integrator.kind != TES_BROWNIAN || *every == 0) return;
    note(options,
         "the CMMotionRemover has no effect, since a Brownian step forgets the velocities");
    *every = 0;
}

static tes_status take_collisions(const tes_options *options, tes_input *input, tes_error *err)
{
    tes_collisions *collisions = &input->system.controls.collisions;
    if (!collisions->exists) return TES_OK;
    settle(&input->system, &collisions->temperature, options->has_temperature,
           options->temperature);
    settle(&input->system, &collisions->frequency, false, 0);
    if (options->has_seed || collisions->seed == 0) collisions->seed = input->integrator.seed;
    if (input->integrator.temperature < 0)
        input->integrator.temperature = collisions->temperature.value;
    if (collisions->temperature.value < 0 || collisions->frequency.value < 0)
        return TES_FAIL(err, TES_EINPUT,
                        "the AndersenThermostat's temperature and frequency must not be negative");
    return TES_OK;
}

static tes_status take_rescaling(const tes_options *options, tes_input *input, tes_error *err)
{
    tes_barostat *barostat = &input->system.controls.barostat;
    barostat->rescales = barostat->by_atom = true;
    barostat->every = tes_min(barostat->every, BAROSTAT_EVERY);
    barostat->time = options->barostat_time > 0 ? options->barostat_time : RESCALING_TIME;
    if (barostat->kind == TES_FLEXIBLE)
        return TES_FAIL(err, TES_EINPUT,
                        "--barostat rescale cannot stand in for a MonteCarloFlexibleBarostat");
    if (barostat->time < 5 * barostat->every * input->integrator.dt)
        return TES_FAIL(err, TES_EINPUT,
                        "--barostat-time must be at least %g ps, which is 5 rescalings",
                        5 * barostat->every * input->integrator.dt);
    return TES_OK;
}

static tes_status take_barostat(const tes_options *options, tes_input *input, tes_error *err)
{
    tes_barostat *barostat = &input->system.controls.barostat;
    if (options->barostat == TES_CONSTANT_VOLUME && options->has_pressure)
        return TES_FAIL(err, TES_EINPUT, "--pressure does not go with --barostat off");
    if (options->barostat_time > 0 && options->barostat != TES_CELL_RESCALING)
        return TES_FAIL(err, TES_EINPUT, "--barostat-time needs --barostat rescale");
    if (options->barostat == TES_CONSTANT_VOLUME) barostat->kind = TES_NO_BAROSTAT;
    if (barostat->kind == TES_NO_BAROSTAT && options->has_pressure)
        *barostat = (tes_barostat){.kind = TES_ISOTROPIC,
                                   .every = BAROSTAT_EVERY,
                                   .temperature.value = input->integrator.temperature};
    if (barostat->kind == TES_NO_BAROSTAT)
        return options->barostat == TES_MONTE_CARLO || options->barostat == TES_CELL_RESCALING
                   ? TES_FAIL(err, TES_EINPUT,
                              "--barostat needs --pressure, or a barostat in the System")
                   : TES_OK;

    for (int axis = 0; axis < 3; axis++)
        settle(&input->system, &barostat->pressure[axis], options->has_pressure, options->pressure);
    settle(&input->system, &barostat->tension, false, 0);
    settle(&input->system, &barostat->temperature, options->has_temperature, options->temperature);
    if (options->has_seed || barostat->seed == 0) barostat->seed = input->integrator.seed;
    if (options->dynamics && barostat->temperature.value <= 0)
        return TES_FAIL(err, TES_EINPUT,
                        "the barostat needs a temperature above 0; give --temperature");
    return options->barostat == TES_CELL_RESCALING ? take_rescaling(options, input, err) : TES_OK;
}

static bool is_at_rest(const tes_state *state)
{
    for (int64_t k = 0; k < state->velocities.count; k++)
        if (tes_dot(state->velocities.at[k], state->velocities.at[k]) != 0) return false;
    return state->velocities.count > 0;
}

static void tell_of_oddities(const tes_options *options, const tes_input *input, uint32_t groups)
{
    const tes_system *system = &input->system;
    const tes_integrator *integrator = &input->integrator;
    const tes_barostat *barostat = &system->controls.barostat;
    const bool couples = options->dynamics && integrator->kind > TES_VERLET;
    const bool heats = couples || (options->dynamics && system->controls.collisions.exists);
    const bool presses = options->dynamics && barostat->kind != TES_NO_BAROSTAT;
    const bool draws = options->dynamics && input->state.velocities.count == 0;
    if (options->has_temperature && !draws && !heats && !presses)
        note(options, "--temperature has no effect, since there is no thermostat and no velocities "
                      "are drawn");
    if (heats && !input->lammps && integrator->temperature > 0 &&
        integrator->kind != TES_BROWNIAN && is_at_rest(&input->state))
        note(options,
             "%s: its velocities are all zero, which is 0 K; a State without any gets them drawn",
             input->state.path);
    if (options->has_friction && !couples)
        note(options, "--friction has no effect, since the integrator has no thermostat");
    if (options->dynamics && input->state.chains && integrator->kind != TES_NOSE_HOOVER)
        note(options, "%s: its Nose-Hoover chain has no effect here", input->state.path);
    bool has_mesh = false;
    for (int k = 0; k < system->layers; k++) has_mesh |= system->nonbonded[k].method >= TES_EWALD;
    if (options->mesh == TES_MESH_ESP && !has_mesh)
        note(options, "--mesh has no effect, since no force takes an Ewald sum");
    if (presses && !heats)
        note(options, "the barostat assumes a constant temperature, but there is no thermostat");
    else if (presses && barostat->temperature.value != integrator->temperature)
        note(options, "the barostat assumes %g K, but the thermostat holds %g K",
             barostat->temperature.value, integrator->temperature);
    for (int k = 0; k < system->forces.count && !options->groups; k++)
        if (!(groups >> system->forces.at[k].group & 1) &&
            strstr(system->forces.at[k].type, "Force"))
            note(options, "integrationForceGroups leaves out force %d (%s)", k,
                 system->forces.at[k].type);
}

static void tell_of_plugins(const tes_options *options, const tes_model *model)
{
    for (int64_t k = 0; k < tes_plugin_count(options->plugins); k++) {
        const tes_plugin *plugin = options->plugins->entries.at[k].plugin;
        if (!(plugin->fields & TES_FIELD_FORCES)) continue;
        if (!(plugin->fields & TES_FIELD_ENERGIES))
            note(
                options,
                "the plug-in %s adds forces but no energies, so the potential energy leaves it out",
                plugin->name);
        if (!(plugin->fields & TES_FIELD_VIRIALS) && !model->is_open)
            note(options,
                 "the plug-in %s adds forces but no virials, so the pressure leaves it out",
                 plugin->name);
    }
}

static tes_status build(tes_input *input, const tes_options *options, uint64_t picked,
                        tes_model *model, tes_parcel **parcels, tes_error *err)
{
    TES_TRY(tes_validate_input(input, options->minimizes, err));
    TES_TRY(take_parameters(options, input, err));
    TES_TRY(take_integrator(options, picked, &input->integrator, err));
    take_recentring(options, input);
    TES_TRY(take_collisions(options, input, err));
    TES_TRY(take_barostat(options, input, err));
    TES_TRY(tes_plugins_join(options, input, err));
    for (int64_t i = 0; i < input->system.particles.count && options->minimizes; i++)
        if (input->system.particles.at[i].mass > 0) input->system.particles.at[i].mass = 1;

    int copies[3];
    for (int axis = 0; axis < 3; axis++) copies[axis] = tes_max(1, options->copies[axis]);
    uint32_t groups =
        options->dynamics || options->minimizes ? input->integrator.groups : UINT32_MAX;
    if (options->groups) groups = options->groups;
    TES_TRY(tes_take_variation(options, input, &model->variation, err));
    TES_TRY(tes_model_build(input, copies, groups, model, parcels, err));
    TES_TRY(tes_check_states(options, model, err));
    if (options->dynamics) TES_TRY(tes_validate_dynamics(input, err));
    tell_of_oddities(options, input, groups);
    tell_of_plugins(options, model);
    return TES_OK;
}

tes_status tes_take_input(tes_input *input, const tes_options *options, uint64_t picked,
                          tes_model *model, tes_integrator *integrator, tes_parcel **parcels,
                          tes_error *err)
{
    *model = (tes_model){.units = input->units, .lammps = input->lammps};
    input->lammps = NULL;
    if (model->lammps && picked == 0) picked = model->lammps->picked_seed;
    *parcels = NULL;
    const tes_status status = build(input, options, picked, model, parcels, err);
    *integrator = input->integrator;
    tes_input_free(input);
    return status;
}
