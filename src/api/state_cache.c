/* A context's summary and cached measurement, in the input's units. */
#include <string.h>

#include "api/context.h"
#include "engine/scheme/variables.h"

/* The kinetic energy may depend on them. */
void tes_follow_variables(tes_context *context)
{
    tes_state_cache *state_cache = &context->state_cache;
    const tes_schemes *schemes = &tes_simulation_model(context->sim)->schemes;
    for (int64_t k = 0; k < schemes->variable.count; k++) {
        const tes_scheme_variable *own = &schemes->variable.at[k];
        state_cache->variables[k] = (tes_integrator_variable){
            own->name, own->member, own->is_per_dof,
            own->is_per_dof ? 0 : *tes_global_variable(context->sim, own)};
    }
    state_cache->is_measured = false;
}

static void summarise_integrator(tes_context *context)
{
    tes_state_cache *state_cache = &context->state_cache;
    tes_summary *summary = &state_cache->summary;
    const tes_schemes *schemes = &tes_simulation_model(context->sim)->schemes;
    const tes_integrator *integrator = tes_simulation_integrator(context->sim);
    if (!state_cache->variables) {
        state_cache->variables =
            tes_allocate((size_t)schemes->variable.count, sizeof(tes_integrator_variable));
        state_cache->integrator_types =
            (const char **)tes_allocate((size_t)schemes->member.count + 1, sizeof(char *));
    }
    state_cache->integrator_types[0] = tes_integrator_info_of(integrator->kind).option;
    for (int64_t k = 0; k < schemes->member.count; k++)
        state_cache->integrator_types[k] =
            tes_integrator_info_of(schemes->member.at[k].settings.kind).option;
    summary->step_size = integrator->dt;
    summary->integrators = schemes->is_compound ? (int32_t)schemes->member.count : 0;
    summary->integrator = tes_current_member(context->sim);
    summary->integrator_types = state_cache->integrator_types;
    summary->variables = (int32_t)schemes->variable.count;
    summary->variable = state_cache->variables;
    tes_follow_variables(context);
}

/* What a program has set since must not give way to the caller's older values. A checkpoint has
 * its parameters among its scalars. */
static void follow_program(tes_context *context)
{
    const tes_model *model = tes_simulation_model(context->sim);
    double *step_size = &context->changes.setting[TES_SETTING_STEP_SIZE];
    if (!isnan(*step_size)) *step_size = tes_simulation_integrator(context->sim)->dt;
    for (int k = 0; k < model->parameter_count; k++)
        if (tes_schemes_set(&model->schemes, k)) context->changes.values[k] = NAN;
}

void tes_state_cache_renew(tes_context *context)
{
    tes_state_cache *state_cache = &context->state_cache;
    const tes_model *model = tes_simulation_model(context->sim);
    const int forces = model->force_count, parameters = model->parameter_count;
    if (!state_cache->names) {
        state_cache->names =
            tes_allocate((size_t)forces + (size_t)parameters, sizeof *state_cache->names);
        state_cache->values = tes_allocate(3 * (size_t)parameters, sizeof *state_cache->values);
        state_cache->carried = tes_allocate((size_t)parameters, sizeof *state_cache->carried);
    }
    const int listed = tes_listed_force_count(model);
    for (int k = 0; k < listed; k++)
        state_cache->names[k] = model->forces[tes_listed_force(model, k)].name;
    for (int k = 0; k < model->inner_forces; k++)
        state_cache->names[listed + k] = model->forces[model->first_inner_force + k].name;
    for (int k = 0; k < parameters; k++) {
        state_cache->names[forces + k] = model->parameters[k].name;
        state_cache->values[k] = model->parameters[k].value;
        state_cache->carried[k] =
            model->parameters[k].is_carried || !isnan(context->changes.values[k]);
    }
    state_cache->summary = (tes_summary){.particles = model->atoms,
                                         .now = tes_simulation_instant(context->sim),
                                         .gpu = tes_simulation_backend(context->sim)->device,
                                         .forces = listed,
                                         .parameters = parameters,
                                         .force_names = state_cache->names,
                                         .parameter_names = state_cache->names + forces,
                                         .parameter_values = state_cache->values,
                                         .parameters_carried = state_cache->carried,
                                         .cvs = model->inner_forces,
                                         .first_cv_force = model->first_inner_force,
                                         .cv_names = state_cache->names + listed};
    summarise_integrator(context);
    follow_program(context);
    state_cache->is_measured = state_cache->is_evaluated = false;
    context->version++;
}

const tes_summary *tes_context_summary(const tes_context *context)
{
    return &context->state_cache.summary;
}

void tes_list_derivatives(const tes_model *model, const tes_energies *energies, double *derivatives)
{
    for (int k = 0; k < model->parameter_count; k++) derivatives[k] = NAN;
    for (int k = 0; k < model->formulae.derivatives.count; k++)
        derivatives[model->formulae.derivatives.at[k]] = energies->derivative[k];
}

tes_status tes_state_cache_evaluate(tes_context *context, tes_error *err)
{
    tes_state_cache *state_cache = &context->state_cache;
    if (state_cache->is_evaluated) return TES_OK;
    TES_TRY(tes_simulation_evaluate(context->sim, &state_cache->energies, err));
    state_cache->is_evaluated = true;
    return TES_OK;
}

tes_status tes_context_get_kinetic_energy(tes_context *context, double *energy, tes_error *err)
{
    TES_ENTER(context);
    if (tes_simulation_velocities_lag(context->sim))
        TES_TRY(tes_state_cache_evaluate(context, err));
    *energy = tes_simulation_kinetic_energy(context->sim);
    return TES_OK;
}

tes_status tes_state_cache_measure(tes_context *context, tes_error *err)
{
    tes_state_cache *state_cache = &context->state_cache;
    if (state_cache->is_measured) return TES_OK;
    const tes_model *model = tes_simulation_model(context->sim);
    const tes_units units = tes_units_of(model->units);
    tes_energies energies;
    state_cache->is_evaluated = false;
    TES_TRY(tes_simulation_measure(context->sim, &energies, err));
    state_cache->energies = energies;

    double *derivatives = state_cache->values + model->parameter_count;
    tes_list_derivatives(model, &energies, derivatives);
    tes_measurement *m = &state_cache->measurement;
    *m = (tes_measurement){
        .potential_energy = energies.potential,
        .kinetic_energy = energies.kinetic,
        .temperature = energies.temperature / units.temperature,
        .pressure = model->is_open ? NAN : tes_pressure_in(&units, energies.total_pressure),
        .force_energies = energies.by_force,
        .parameter_derivatives = derivatives,
        .work = energies.work,
        .relative_temperature = model->baths.pairs > 0 ? energies.relative_temperature : NAN};
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 3; column++)
            m->pressure_tensor[row][column] =
                model->is_open
                    ? NAN
                    : energies.total_pressure[tes_tensor_place(row, column)] / units.pressure;
    memcpy(m->group_energies, energies.by_group, sizeof m->group_energies);
    state_cache->is_measured = state_cache->is_evaluated = true;
    return TES_OK;
}

tes_status tes_context_measure(tes_context *context, const tes_measurement **out, tes_error *err)
{
    TES_ENTER(context);
    *out = NULL;
    TES_TRY(tes_state_cache_measure(context, err));
    *out = &context->state_cache.measurement;
    return TES_OK;
}
