#include "cli/particles.h"
#include "cli/results.h"

static bool has_ewald_sum(const tes_model *model)
{
    for (int k = 0; k < model->layers; k++)
        if (model->layer[k].settings.method >= TES_EWALD) return true;
    return false;
}

static void print_table(const tes_simulation *sim, const tes_energies *energies, FILE *file)
{
    const tes_model *model = tes_simulation_model(sim);
    const tes_units units = tes_units_of(model->units);
    tes_simulation_describe(sim, file);
    fprintf(file, "\n%-34s %20s\n", "term", units.name.energy);
    for (int k = 0; k < model->force_count; k++)
        fprintf(file, "%-34s %20.6f\n", model->forces[k].name, energies->by_force[k]);
    fprintf(file, "%-34s %20.6f\n", "potential energy", energies->potential);
    if (has_ewald_sum(model))
        fprintf(file, "%-34s %20.6f\n", "  of which reciprocal", energies->reciprocal);
    if (model->has_velocities) fprintf(file, "%-34s %20.6f\n", "kinetic energy", energies->kinetic);
    if (tes_is_lammps(model->units))
        fprintf(file, "%-34s %20.6f\n", "  of which rotational", energies->rotational);
    if (model->has_velocities && !model->is_open)
        fprintf(file, "pressure, %-24s %20.6f\n", units.name.pressure,
                tes_pressure_in(&units, energies->total_pressure));
    for (int64_t k = 0; k < model->formulae.derivatives.count; k++)
        fprintf(file, "derivative by %-20s %20.6f\n",
                model->parameters[model->formulae.derivatives.at[k]].name, energies->derivative[k]);
    for (int k = 0; k < model->variation.states; k++)
        fprintf(file, "in state %-25d %20.6f\n", k, energies->by_state[k]);
}

static void write_pressure(const char *key, const tes_units *units, const double *tensor,
                           FILE *file)
{
    fprintf(file, "  \"%s\": %.17g,\n  \"%s_tensor\": [", key, tes_pressure_in(units, tensor), key);
    for (int row = 0; row < 3; row++) {
        const int k[] = {tes_tensor_place(row, 0), tes_tensor_place(row, 1),
                         tes_tensor_place(row, 2)};
        fprintf(file, "%s[%.17g, %.17g, %.17g]", row ? ", " : "", tensor[k[0]] / units->pressure,
                tensor[k[1]] / units->pressure, tensor[k[2]] / units->pressure);
    }
    fputs("],\n", file);
}

/* JSON has no number that is not finite. */
static void write_number(double value, FILE *file)
{
    if (isfinite(value))
        fprintf(file, "%.17g", value);
    else
        fputs("null", file);
}

static void write_parameter_results(const tes_model *model, const tes_energies *energies,
                                    FILE *file)
{
    for (int64_t k = 0; k < model->formulae.derivatives.count; k++) {
        fputs(k ? ", " : "  \"parameter_derivatives\": {", file);
        tes_write_json_string(file, model->parameters[model->formulae.derivatives.at[k]].name);
        fputs(": ", file);
        write_number(energies->derivative[k], file);
    }
    if (model->formulae.derivatives.count > 0) fputs("},\n", file);
    for (int k = 0; k < model->variation.states; k++) {
        fputs(k ? ", " : "  \"state_energies\": [", file);
        write_number(energies->by_state[k], file);
    }
    if (model->variation.states > 0) fputs("],\n", file);
}

static void write_json(const tes_simulation *sim, const tes_energies *energies, FILE *file)
{
    const tes_model *model = tes_simulation_model(sim);
    tes_begin_json(model, tes_simulation_layout(sim), file);
    fprintf(file, "  \"potential_energy\": %.17g,\n", energies->potential);
    if (model->has_velocities) fprintf(file, "  \"kinetic_energy\": %.17g,\n", energies->kinetic);
    if (tes_is_lammps(model->units))
        fprintf(file, "  \"rotational_energy\": %.17g,\n", energies->rotational);
    if (model->nonbonded_forces > 0)
        fprintf(file, "  \"reciprocal_energy\": %.17g,\n", energies->reciprocal);
    if (!model->is_open) {
        const tes_units units = tes_units_of(model->units);
        write_pressure("pressure_virial", &units, energies->pressure.virial, file);
        write_pressure("pressure_impulse", &units, energies->pressure.impulse, file);
        if (model->has_velocities)
            write_pressure("pressure", &units, energies->total_pressure, file);
    }
    write_parameter_results(model, energies, file);
    fputs("  \"forces\": [", file);
    for (int k = 0; k < model->force_count; k++) {
        fprintf(file, "%s\n    {\"index\": %d, \"type\": \"%s\", \"name\": ", k ? "," : "", k,
                model->forces[k].type);
        tes_write_json_string(file, model->forces[k].name);
        fprintf(file, ", \"energy\": %.17g}", energies->by_force[k]);
    }
    fputs("\n  ]\n}\n", file);
}

tes_status tes_command_energy(tes_simulation *sim, const tes_request *request, tes_error *err)
{
    MPI_Comm comm = tes_simulation_comm(sim);
    if (request->charge_derivatives && tes_simulation_model(sim)->nonbonded_forces == 0)
        return TES_FAIL(err, TES_EINPUT, "--charge-derivatives needs a NonbondedForce");
    if (request->per_particle && !tes_simulation_model(sim)->ellipsoids.exists)
        return TES_FAIL(err, TES_EINPUT, "--per-particle needs ellipsoids");
    tes_energies energies;
    TES_TRY(tes_simulation_measure(sim, &energies, err));
    if (tes_rank(comm) == 0) print_table(sim, &energies, stdout);

    enum { JSON, FORCES, CHARGES, SHARES, FILES };
    const char *const path[FILES] = {request->json, request->forces, request->charge_derivatives,
                                     request->per_particle};
    tes_output output[FILES] = {{0}};
    tes_status status = TES_OK;
    for (int k = 0; k < FILES && status == TES_OK; k++)
        status = tes_open_result(comm, path[k], &output[k], err);
    if (status == TES_OK) {
        if (output[JSON].file) write_json(sim, &energies, output[JSON].file);
        if (path[FORCES]) tes_write_forces(sim, output[FORCES].file);
        if (path[CHARGES]) tes_write_charge_derivatives(sim, output[CHARGES].file);
        if (path[SHARES]) tes_write_shares(sim, output[SHARES].file);
    }
    for (int k = FILES - 1; k >= 0; k--) status = tes_output_close(&output[k], status, err);
    return tes_agree(comm, status, err);
}
