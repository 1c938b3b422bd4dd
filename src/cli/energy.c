#include <stdlib.h>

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
    static const int COMPONENT[3][3] = {{0, 3, 4}, {3, 1, 5}, {4, 5, 2}};
    fprintf(file, "  \"%s\": %.17g,\n  \"%s_tensor\": [", key, tes_pressure_in(units, tensor), key);
    for (int row = 0; row < 3; row++) {
        const int *k = COMPONENT[row];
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

static void write_forces(void *file, TES_UNUSED int64_t first, int count, const tes_dvec *values)
{
    for (int k = 0; k < count; k++)
        fprintf(file, "%.12g %.12g %.12g\n", values[k].x, values[k].y, values[k].z);
}

static void write_forces_and_torques(tes_simulation *sim, FILE *file)
{
    const tes_model *model = tes_simulation_model(sim);
    const double length = tes_units_of(model->units).length;
    tes_dvec *forces = tes_simulation_gather(sim, TES_FORCES);
    tes_dvec *torques = tes_simulation_gather(sim, TES_TORQUES);
    for (int64_t i = 0; file && i < model->atoms; i++) {
        const tes_dvec f = tes_scale(length, forces[i]), t = torques[i];
        fprintf(file, "%.12g %.12g %.12g %.12g %.12g %.12g\n", f.x, f.y, f.z, t.x, t.y, t.z);
    }
    free(forces);
    free(torques);
}

static void report_forces(tes_simulation *sim, FILE *file)
{
    if (tes_is_lammps(tes_simulation_model(sim)->units))
        write_forces_and_torques(sim, file);
    else
        tes_simulation_collect(sim, TES_FORCES, write_forces, file);
}

/* A line has a column for each layer, so all but the last are kept until that one comes. */
typedef struct {
    FILE *file;
    int layer, last;
    double *kept; /* By atom, then layer. */
} derivatives;

static void take_derivatives(void *context, int64_t first, int count, const tes_dvec *values)
{
    const derivatives *d = context;
    for (int k = 0; k < count; k++) {
        double *line = d->kept + (first + k) * d->last;
        const double value = values[k].x * sqrt(TES_COULOMB);
        if (d->layer < d->last) {
            line[d->layer] = value;
            continue;
        }
        for (int layer = 0; layer < d->last; layer++) fprintf(d->file, "%.12g ", line[layer]);
        fprintf(d->file, "%.12g\n", value);
    }
}

static void write_derivatives(tes_simulation *sim, FILE *file)
{
    const tes_model *model = tes_simulation_model(sim);
    derivatives d = {.file = file, .last = model->nonbonded_forces - 1};
    d.kept = tes_allocate(file ? (size_t)(model->atoms * d.last) : 0, sizeof *d.kept);
    for (; d.layer <= d.last; d.layer++) {
        tes_simulation_find_potentials(sim, d.layer);
        tes_simulation_collect(sim, TES_FORCES, take_derivatives, &d);
    }
    free(d.kept);
}

tes_status tes_command_energy(tes_simulation *sim, const tes_request *request, tes_error *err)
{
    MPI_Comm comm = tes_simulation_comm(sim);
    if (request->charge_derivatives && tes_simulation_model(sim)->nonbonded_forces == 0)
        return TES_FAIL(err, TES_EINPUT, "--charge-derivatives needs a NonbondedForce");
    tes_energies energies;
    TES_TRY(tes_simulation_measure(sim, &energies, err));
    if (tes_rank(comm) == 0) print_table(sim, &energies, stdout);

    tes_output json = {0}, forces = {0}, charges = {0};
    tes_status status = tes_open_result(comm, request, request->json, &json, err);
    if (status == TES_OK) status = tes_open_result(comm, request, request->forces, &forces, err);
    if (status == TES_OK)
        status = tes_open_result(comm, request, request->charge_derivatives, &charges, err);
    if (status == TES_OK && json.file) write_json(sim, &energies, json.file);
    if (status == TES_OK && request->forces) report_forces(sim, forces.file);
    if (status == TES_OK && request->charge_derivatives) write_derivatives(sim, charges.file);
    status = tes_output_close(&charges, status, err);
    status = tes_output_close(&forces, status, err);
    return tes_agree(comm, tes_output_close(&json, status, err), err);
}
