#include "setup/remarks.h"

#include <string.h>

#include "setup/dialect.h"
#include "setup/notices.h"
#include "setup/plugins.h"
#include "system/ellipsoid_input.h"

static void note_parameters(const tes_options *options, const tes_input *input,
                            const tes_model *model)
{
    const tes_parameters *own = &input->system.parameters, *saved = &input->state.parameters;
    char unused[2 * TES_NAME_BYTES] = "";
    for (int k = 0; k < saved->count; k++) {
        const char *name = saved->at[k].name;
        const int index = tes_find_parameter(own, name);
        const size_t used = strlen(unused);
        if (index < 0)
            snprintf(unused + used, sizeof unused - used, "%s%s", used ? ", " : "", name);
        else if (own->at[index].is_carried && saved->at[k].value != own->at[index].default_value &&
                 !tes_is_scheduled(&model->live_parameters, index) &&
                 tes_find_parameter(&options->parameters, name) < 0)
            tes_note(options->notices, "%s: its %s = %.10g overrides the default of %.10g in %s",
                     input->state.path, name, saved->at[k].value, own->at[index].default_value,
                     input->system.path);
    }
    if (unused[0])
        tes_note(options->notices, "%s: these parameters have no effect here: %s",
                 input->state.path, unused);
    for (int k = 0; k < options->parameters.count; k++) {
        const char *name = options->parameters.at[k].name;
        if (!own->at[tes_find_parameter(own, name)].is_carried)
            tes_note(options->notices,
                     "--set %s has no effect, since --temperature or --pressure replaces it", name);
    }
}

static void note_conflicting_settings(const tes_options *options, const tes_input *input,
                                      uint32_t groups)
{
    const tes_system *system = &input->system;
    const tes_integrator *integrator = &input->integrator;
    const tes_barostat *barostat = &system->controls.barostat;
    const bool integrator_has_thermostat =
        options->dynamics && tes_integrator_has(integrator->kind, TES_HAS_THERMOSTAT);
    const bool has_thermostat =
        integrator_has_thermostat || (options->dynamics && system->controls.collisions.exists);
    const bool has_barostat = options->dynamics && barostat->kind != TES_NO_BAROSTAT;
    const bool draws_velocities = options->dynamics && input->state.velocities.count == 0;
    if (options->has_temperature && !draws_velocities && !has_thermostat && !has_barostat)
        tes_note(options->notices,
                 "--temperature has no effect, since there is no thermostat and no velocities "
                 "are drawn");
    if (options->has_temperature && integrator->kind == TES_CUSTOM_INTEGRATOR &&
        (draws_velocities || has_thermostat || has_barostat))
        tes_note(options->notices,
                 "--temperature does not change the CustomIntegrator's variables");
    if (options->has_friction && !integrator_has_thermostat)
        tes_note(options->notices,
                 "--friction has no effect, since the integrator has no thermostat");
    if (options->dynamics && input->state.chains &&
        !tes_integrator_has(integrator->kind, TES_HAS_CHAIN | TES_HAS_BATH_CHAINS))
        tes_note(options->notices, "%s: its Nose-Hoover chain has no effect here",
                 input->state.path);
    if (options->dynamics && input->state.has_boost)
        tes_note(options->notices, "%s is from aMD or GaMD, but this run has no boost",
                 input->state.path);
    bool has_mesh = false, is_pinned = false;
    for (const tes_nonbonded *set = system->nonbonded; set < system->nonbonded + system->nb_sets;
         set++) {
        has_mesh |= set->method >= TES_EWALD;
        is_pinned |= set->method >= TES_PME && set->mesh.alpha != 0 && !set->mesh.is_only_accuracy;
    }
    if (options->mesh == TES_MESH_ESP && !has_mesh)
        tes_note(options->notices, "--mesh has no effect, since no force takes an Ewald sum");
    if (options->strategy == TES_STRATEGY_MULTILEVEL && options->mesh == TES_MESH_AUTO && is_pinned)
        tes_note(
            options->notices,
            "a multilevel mesh takes the System's alpha and grid only as the accuracy to match");
    const bool is_program = integrator->kind == TES_CUSTOM_INTEGRATOR;
    if (has_barostat && !has_thermostat && !is_program)
        tes_note(options->notices,
                 "the barostat assumes a constant temperature, but there is no thermostat");
    else if (has_barostat && has_thermostat &&
             barostat->temperature.value != integrator->temperature)
        tes_note(options->notices, "the barostat assumes %g K, but the thermostat holds %g K",
                 barostat->temperature.value, integrator->temperature);
    for (int k = 0; k < system->forces.count && !options->groups; k++)
        if (!(groups >> system->forces.at[k].group & 1) && !system->forces.at[k].owner &&
            !system->forces.at[k].atm && strstr(system->forces.at[k].type, "Force"))
            tes_note(options->notices, "integrationForceGroups leaves out force %d (%s)", k,
                     system->forces.at[k].type);
}

static void note_plugins(const tes_options *options, const tes_model *model)
{
    for (int64_t k = 0; k < tes_plugin_count(options->plugins); k++) {
        const tes_plugin *plugin = options->plugins->entries.at[k].plugin;
        if (!(plugin->fields & TES_FIELD_FORCES)) continue;
        if (!(plugin->fields & TES_FIELD_ENERGIES))
            tes_note(
                options->notices,
                "the plug-in %s adds forces but no energies, so the potential energy leaves it out",
                plugin->name);
        if (!(plugin->fields & TES_FIELD_VIRIALS) && !model->is_open)
            tes_note(options->notices,
                     "the plug-in %s adds forces but no virials, so the pressure leaves it out",
                     plugin->name);
    }
}

void tes_remark_on_settings(const tes_options *options, const tes_input *input,
                            const tes_model *model)
{
    note_parameters(options, input, model);
    note_conflicting_settings(options, input, model->groups | model->separate_groups);
    note_plugins(options, model);
}

static bool is_at_rest(const tes_input *input)
{
    const tes_vectors *velocities = &input->state.velocities;
    const tes_ellipsoid_input *ellipsoids = input->system.ellipsoids;
    for (int64_t k = 0; k < velocities->count; k++)
        if ((input->system.particles.at[k].mass > 0 && tes_length(velocities->at[k]) > 0) ||
            (ellipsoids && tes_length(ellipsoids->particles.at[k].angmom) > 0))
            return false;
    return velocities->count > 0;
}

void tes_remark_on_start(const tes_options *options, const tes_input *input, bool has_seed)
{
    const char *remedy = tes_dialect_of(input->dialect)->velocity_remedy;
    if (options->dynamics && !tes_integrator_has(input->integrator.kind, TES_IS_OVERDAMPED) &&
        is_at_rest(input))
        tes_note(options->notices,
                 "%s: its velocities are all zero, so the run starts at rest (0 K); %s draws some",
                 input->state.path, remedy);
    if (input->integrator.uses_seed) return;
    if (has_seed && options->dynamics)
        tes_note(options->notices,
                 "the seed has no effect, since nothing in this run is random; for replicas that "
                 "differ, use %s",
                 remedy);
    else if (options->has_seed)
        tes_note(options->notices, "the seed has no effect without an integrator");
}
