#include "run/table.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "integrate/barostat.h"
#include "model/schedules.h"
#include "setup/dialect.h"

/* Writes a name in a heading, after a prefix that keeps a spreadsheet from taking it for a formula.
 * Commas and line ends are replaced, since simple readers could not skip quoted ones. */
static void write_name(const char *name, FILE *file)
{
    for (const char *c = name; *c; c++)
        fputc(strchr(",\"#", *c) || iscntrl((unsigned char)*c) ? '_' : *c, file);
}

/* kT of the ensemble that the run samples, or 0 if it holds no temperature. */
static double thermal_energy(const tes_simulation *sim)
{
    return TES_BOLTZMANN * tes_simulation_held_temperature(sim);
}

/* An annealing may pass through 0 K, and the columns must stay. */
static bool has_reduced_potentials(const tes_simulation *sim)
{
    return tes_simulation_integrator(sim)->annealing.points || thermal_energy(sim) > 0;
}

/* A parameter's name is that of an XML attribute, and so needs no quotes. */
static void write_parameter_columns(const tes_simulation *sim, FILE *file)
{
    const tes_model *model = tes_simulation_model(sim);
    for (int64_t k = 0; k < model->live_parameters.schedules.count; k++) {
        const tes_schedule *schedule = &model->live_parameters.schedules.at[k];
        fprintf(file, ",%s_%s", schedule->parameter < 0 ? "target" : "parameter",
                tes_scheduled_name(model, schedule));
    }
    for (int64_t k = 0; k < model->formulae.derivatives.count; k++)
        fprintf(file, ",derivative_%s", model->parameters[model->formulae.derivatives.at[k]].name);
    for (int k = 0; k < model->live_parameters.states; k++) fprintf(file, ",state_energy_%d", k);
    for (int k = 0; k < model->live_parameters.states && has_reduced_potentials(sim); k++)
        fprintf(file, ",reduced_potential_%d", k);
    if (tes_simulation_sums_work(sim)) fputs(",work", file);
}

static void write_parameter_values(const tes_simulation *sim, const tes_energies *energies,
                                   FILE *file)
{
    const tes_model *model = tes_simulation_model(sim);
    for (int64_t k = 0; k < model->live_parameters.schedules.count; k++)
        fprintf(file, ",%.12g",
                tes_scheduled_value(&model->live_parameters.schedules.at[k],
                                    tes_simulation_steps(sim)));
    for (int64_t k = 0; k < model->formulae.derivatives.count; k++)
        fprintf(file, ",%.12g", energies->derivative[k]);
    for (int k = 0; k < model->live_parameters.states; k++)
        fprintf(file, ",%.12g", energies->by_state[k]);
    const double work = tes_barostat_enthalpy(&model->controls.barostat, &model->box);
    for (int k = 0; k < model->live_parameters.states && has_reduced_potentials(sim); k++)
        fprintf(file, ",%.12g", (energies->by_state[k] + work) / thermal_energy(sim));
    if (tes_simulation_sums_work(sim)) fprintf(file, ",%.12g", energies->work);
}

void tes_write_table_header(const tes_simulation *sim, bool by_force, FILE *file)
{
    const tes_model *model = tes_simulation_model(sim);
    fputs("step,time,potential_energy,kinetic_energy,total_energy,temperature", file);
    if (tes_dialect_of(model->dialect)->has_rotation)
        fputs(",rotational_energy,temperature_translation,temperature_rotation", file);
    if (model->baths.pairs > 0) fputs(",temperature_relative", file);
    if (!model->is_open)
        fputs(",volume,density,box_x,box_y,box_z,pressure,pressure_impulse,"
              "pressure_xx,pressure_yy,pressure_zz,pressure_xy,pressure_xz,pressure_yz",
              file);
    for (int k = 0; k < tes_listed_force_count(model) && by_force; k++) {
        fprintf(file, ",force_%d_", k);
        write_name(model->forces[tes_listed_force(model, k)].name, file);
    }
    for (int k = 0; k < model->inner_forces; k++) {
        if (!tes_counted_cv(model, k)) continue;
        fputs(",cv_", file);
        write_name(tes_counted_cv(model, k)->name, file);
    }
    if (tes_counts_atm(model)) fputs(",atm_u0,atm_u1,perturbation_energy", file);
    write_parameter_columns(sim, file);
    fputc('\n', file);
}

static void write_box_values(const tes_model *model, const tes_units *units,
                             const tes_energies *energies, FILE *file)
{
    const double volume = tes_box_volume(&model->box);
    const double mass = tes_total_mass(model);
    fprintf(file, ",%.10g,%.8g", volume / pow(units->length, 3), mass / volume / units->density);
    for (int axis = 0; axis < 3; axis++)
        fprintf(file, ",%.8g", tes_component(model->box.edge[axis], axis) / units->length);
    fprintf(file, ",%.8g,%.6g", tes_pressure_in(units, energies->total_pressure),
            tes_pressure_in(units, energies->pressure.impulse));
    for (int k = 0; k < TES_TENSOR; k++)
        fprintf(file, ",%.8g", energies->total_pressure[k] / units->pressure);
}

void tes_write_table_row(const tes_simulation *sim, const tes_energies *energies, bool by_force,
                         FILE *file)
{
    const tes_model *model = tes_simulation_model(sim);
    const tes_units units = tes_units_of(model->units);
    fprintf(file, "%" PRId64 ",%.12g,%.12g,%.12g,%.12g,%.8g", tes_simulation_step(sim),
            tes_simulation_time(sim), energies->potential, energies->kinetic,
            energies->potential + energies->kinetic, energies->temperature / units.temperature);
    if (tes_dialect_of(model->dialect)->has_rotation)
        fprintf(file, ",%.12g,%.8g,%.8g", energies->rotational,
                energies->translation_temperature / units.temperature,
                energies->rotation_temperature / units.temperature);
    if (model->baths.pairs > 0) fprintf(file, ",%.8g", energies->relative_temperature);
    if (!model->is_open) write_box_values(model, &units, energies, file);
    for (int k = 0; k < tes_listed_force_count(model) && by_force; k++)
        fprintf(file, ",%.12g", energies->by_force[k]);
    for (int k = 0; k < model->inner_forces; k++)
        if (tes_counted_cv(model, k)) fprintf(file, ",%.12g", energies->by_cv[k]);
    if (tes_counts_atm(model))
        fprintf(file, ",%.12g,%.12g,%.12g", energies->atm.u0, energies->atm.u1,
                energies->atm.perturbation);
    write_parameter_values(sim, energies, file);
    fputc('\n', file);
}
