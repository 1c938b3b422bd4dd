/* What a context shows of itself, in the input's units. */
#include <string.h>

#include "api/context.h"

void tes_display_renew(tes_context *context)
{
    tes_display *display = &context->display;
    const tes_model *model = tes_simulation_model(context->sim);
    const int forces = model->force_count, parameters = model->parameter_count;
    if (!display->names) {
        display->names = tes_allocate((size_t)forces + (size_t)parameters, sizeof *display->names);
        display->numbers = tes_allocate(2 * (size_t)parameters, sizeof *display->numbers);
    }
    for (int k = 0; k < forces; k++) display->names[k] = model->forces[k].name;
    for (int k = 0; k < parameters; k++) {
        display->names[forces + k] = model->parameters[k].name;
        display->numbers[k] = model->parameters[k].value;
    }
    display->summary = (tes_summary){.particles = model->atoms,
                                     .now = tes_simulation_instant(context->sim),
                                     .gpu = tes_simulation_backend(context->sim)->device,
                                     .forces = forces,
                                     .parameters = parameters,
                                     .force_names = display->names,
                                     .parameter_names = display->names + forces,
                                     .parameter_values = display->numbers};
    display->is_measured = false;
}

const tes_summary *tes_context_summary(const tes_context *context)
{
    return &context->display.summary;
}

tes_status tes_display_measure(tes_context *context, tes_error *err)
{
    tes_display *display = &context->display;
    if (display->is_measured) return TES_OK;
    const tes_model *model = tes_simulation_model(context->sim);
    const tes_units units = tes_units_of(model->units);
    tes_energies energies;
    TES_TRY(tes_simulation_measure(context->sim, &energies, err));

    double *derivatives = display->numbers + model->parameter_count;
    for (int k = 0; k < model->parameter_count; k++) derivatives[k] = NAN;
    for (int k = 0; k < model->formulae.derivatives.count; k++)
        derivatives[model->formulae.derivatives.at[k]] = energies.derivative[k];
    tes_measurement *m = &display->measurement;
    *m = (tes_measurement){
        .potential_energy = energies.potential,
        .kinetic_energy = energies.kinetic,
        .temperature = energies.temperature / units.temperature,
        .pressure = model->is_open ? NAN : tes_pressure_in(&units, energies.total_pressure),
        .force_energies = energies.by_force,
        .parameter_derivatives = derivatives};
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 3; column++)
            m->pressure_tensor[row][column] =
                model->is_open
                    ? NAN
                    : energies.total_pressure[tes_tensor_place(row, column)] / units.pressure;
    memcpy(m->group_energies, energies.by_group, sizeof m->group_energies);
    display->is_measured = true;
    return TES_OK;
}

tes_status tes_context_measure(tes_context *context, const tes_measurement **out, tes_error *err)
{
    TES_ENTER(context);
    *out = NULL;
    TES_TRY(tes_display_measure(context, err));
    *out = &context->display.measurement;
    return TES_OK;
}
