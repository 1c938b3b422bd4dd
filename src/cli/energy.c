#include "cli/results.h"

static void print_table(const tes_simulation *sim, const tes_energies *energies, FILE *file)
{
    const tes_model *model = tes_simulation_model(sim);
    tes_simulation_describe(sim, file);
    fprintf(file, "\n%-34s %20s\n", "term", "kJ/mol");
    for (int k = 0; k < model->force_count; k++) {
        fprintf(file, "%-34s %20.6f\n", model->forces[k].name, energies->by_force[k]);
        if (k == model->nonbonded.force)
            fprintf(file, "%-34s %20.6f\n", "  of which reciprocal", energies->reciprocal);
    }
    fprintf(file, "%-34s %20.6f\n", "potential energy", energies->potential);
    if (model->has_velocities) fprintf(file, "%-34s %20.6f\n", "kinetic energy", energies->kinetic);
}

static void write_json(const tes_simulation *sim, const tes_energies *energies, FILE *file)
{
    const tes_model *model = tes_simulation_model(sim);
    tes_begin_json(model, tes_simulation_layout(sim), file);
    fprintf(file, "  \"potential_energy\": %.17g,\n", energies->potential);
    if (model->has_velocities) fprintf(file, "  \"kinetic_energy\": %.17g,\n", energies->kinetic);
    if (model->nonbonded.force >= 0)
        fprintf(file, "  \"reciprocal_energy\": %.17g,\n", energies->reciprocal);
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

tes_status tes_command_energy(tes_simulation *sim, const tes_request *request, tes_error *err)
{
    MPI_Comm comm = tes_simulation_comm(sim);
    tes_energies energies;
    TES_TRY(tes_simulation_measure(sim, &energies, err));
    if (tes_rank(comm) == 0) print_table(sim, &energies, stdout);

    tes_output json = {0}, forces = {0};
    tes_status status = tes_open_result(comm, request, request->json, &json, err);
    if (status == TES_OK) status = tes_open_result(comm, request, request->forces, &forces, err);
    if (status == TES_OK && json.file) write_json(sim, &energies, json.file);
    if (status == TES_OK && request->forces)
        tes_simulation_collect(sim, TES_FORCES, write_forces, forces.file);
    status = tes_output_close(&forces, status, err);
    return tes_agree(comm, tes_output_close(&json, status, err), err);
}
