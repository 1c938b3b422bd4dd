#include "cli/particles.h"
#include "cli/results.h"
#include "setup/dialect.h"

static bool has_ewald_sum(const tes_model *model)
{
    for (int k = 0; k < model->nb_sets; k++) {
        const tes_nonbonded *settings = &model->nb_set[k].settings;
        if (settings->method >= TES_EWALD && !model->forces[settings->force].atm) return true;
    }
    return false;
}

static void print_table(const tes_simulation *sim, const tes_energies *energies, FILE *file)
{
    const tes_model *model = tes_simulation_model(sim);
    const tes_units units = tes_units_of(model->units);
    tes_simulation_describe(sim, file);
    fprintf(file, "\n%-34s %20s\n", "term", units.name.energy);
    for (int k = 0; k < tes_listed_force_count(model); k++)
        fprintf(file, "%-34s %20.6f\n", model->forces[tes_listed_force(model, k)].name,
                energies->by_force[k]);
    fprintf(file, "%-34s %20.6f\n", "potential energy", energies->potential);
    if (has_ewald_sum(model))
        fprintf(file, "%-34s %20.6f\n", "  of which reciprocal", energies->reciprocal);
    if (model->has_velocities) fprintf(file, "%-34s %20.6f\n", "kinetic energy", energies->kinetic);
    if (tes_dialect_of(model->dialect)->has_rotation)
        fprintf(file, "%-34s %20.6f\n", "  of which rotational", energies->rotational);
    if (model->has_velocities && !model->is_open)
        fprintf(file, "pressure, %-24s %20.6f\n", units.name.pressure,
                tes_pressure_in(&units, energies->total_pressure));
    for (int64_t k = 0; k < model->formulae.derivatives.count; k++)
        fprintf(file, "derivative by %-20s %20.6f\n",
                model->parameters[model->formulae.derivatives.at[k]].name, energies->derivative[k]);
    for (int k = 0; k < model->inner_forces; k++)
        if (tes_counted_cv(model, k))
            fprintf(file, "collective variable %-14s %20.6f\n", tes_counted_cv(model, k)->name,
                    energies->by_cv[k]);
    if (tes_counts_atm(model))
        fprintf(file, "%-34s %20.6f\n%-34s %20.6f\n%-34s %20.6f\n", "ATMForce's u0",
                energies->atm.u0, "ATMForce's u1", energies->atm.u1, "perturbation energy",
                energies->atm.perturbation);
    for (int k = 0; k < model->live_parameters.states; k++)
        fprintf(file, "in state %-25d %20.6f\n", k, energies->by_state[k]);
}

static void add_exact(tes_json *json, const char *key, double value)
{
    tes_json_number(json, key, value, TES_JSON_ALL_DIGITS);
}

/* Adds the scalar under `key`, and the tensor under `key`_tensor. */
static void add_pressure(tes_json *json, const char *key, const tes_units *units,
                         const double *tensor)
{
    char tensor_key[64];
    snprintf(tensor_key, sizeof tensor_key, "%s_tensor", key);
    add_exact(json, key, tes_pressure_in(units, tensor));
    tes_json_array(json, tensor_key, TES_JSON_ONE_LINE);
    for (int row = 0; row < 3; row++) {
        tes_json_array(json, NULL, TES_JSON_ONE_LINE);
        for (int column = 0; column < 3; column++)
            add_exact(json, NULL, tensor[tes_tensor_place(row, column)] / units->pressure);
        tes_json_end(json);
    }
    tes_json_end(json);
}

static void add_derivatives(tes_json *json, const tes_model *model, const tes_energies *energies)
{
    tes_json_object(json, "parameter_derivatives", TES_JSON_ONE_LINE);
    for (int64_t k = 0; k < model->formulae.derivatives.count; k++)
        add_exact(json, model->parameters[model->formulae.derivatives.at[k]].name,
                  energies->derivative[k]);
    tes_json_end(json);
}

static void add_cvs(tes_json *json, const tes_model *model, const tes_energies *energies)
{
    tes_json_object(json, "collective_variables", TES_JSON_ONE_LINE);
    for (int k = 0; k < model->inner_forces; k++)
        if (tes_counted_cv(model, k))
            add_exact(json, tes_counted_cv(model, k)->name, energies->by_cv[k]);
    tes_json_end(json);
}

static void add_state_energies(tes_json *json, const tes_model *model, const tes_energies *energies)
{
    tes_json_array(json, "state_energies", TES_JSON_ONE_LINE);
    for (int k = 0; k < model->live_parameters.states; k++)
        add_exact(json, NULL, energies->by_state[k]);
    tes_json_end(json);
}

static void add_forces(tes_json *json, const tes_model *model, const tes_energies *energies)
{
    tes_json_array(json, "forces", TES_JSON_LINES);
    for (int k = 0; k < tes_listed_force_count(model); k++) {
        tes_json_object(json, NULL, TES_JSON_ONE_LINE);
        tes_json_integer(json, "index", k);
        tes_json_string(json, "type", model->forces[tes_listed_force(model, k)].type);
        tes_json_string(json, "name", model->forces[tes_listed_force(model, k)].name);
        add_exact(json, "energy", energies->by_force[k]);
        tes_json_end(json);
    }
    tes_json_end(json);
}

static void write_json(const tes_simulation *sim, const tes_energies *energies, FILE *file)
{
    const tes_model *model = tes_simulation_model(sim);
    tes_json json = tes_start_results(model, tes_simulation_plan(sim), file);
    add_exact(&json, "potential_energy", energies->potential);
    if (model->has_velocities) add_exact(&json, "kinetic_energy", energies->kinetic);
    if (tes_dialect_of(model->dialect)->has_rotation)
        add_exact(&json, "rotational_energy", energies->rotational);
    if (model->nonbonded_forces > 0) add_exact(&json, "reciprocal_energy", energies->reciprocal);
    if (!model->is_open) {
        const tes_units units = tes_units_of(model->units);
        add_pressure(&json, "pressure_virial", &units, energies->pressure.virial);
        add_pressure(&json, "pressure_impulse", &units, energies->pressure.impulse);
        if (model->has_velocities)
            add_pressure(&json, "pressure", &units, energies->total_pressure);
    }
    if (model->formulae.derivatives.count > 0) add_derivatives(&json, model, energies);
    if (model->inner_forces > 0) add_cvs(&json, model, energies);
    if (tes_counts_atm(model)) {
        add_exact(&json, "atm_u0", energies->atm.u0);
        add_exact(&json, "atm_u1", energies->atm.u1);
        add_exact(&json, "perturbation_energy", energies->atm.perturbation);
    }
    if (model->live_parameters.states > 0) add_state_energies(&json, model, energies);
    add_forces(&json, model, energies);
    tes_json_end(&json);
}

tes_status tes_command_energy(tes_simulation *sim, const tes_request *request, tes_error *err)
{
    MPI_Comm comm = tes_simulation_comm(sim);
    if (request->charge_derivatives && tes_simulation_model(sim)->nonbonded_forces == 0)
        return TES_FAIL(err, TES_EINPUT, "--charge-derivatives needs a NonbondedForce");
    if (request->charge_derivatives)
        TES_TRY(tes_check_charge_derivatives(tes_simulation_model(sim), err));
    if (request->per_particle && !tes_simulation_model(sim)->ellipsoids.exists)
        return TES_FAIL(err, TES_EINPUT, "--per-particle needs ellipsoids");
    tes_energies energies;
    tes_activity_begin(request->options.activity, "evaluating the forces");
    const tes_status measured = tes_simulation_measure(sim, &energies, err);
    tes_activity_end(request->options.activity);
    TES_TRY(measured);
    if (tes_rank(comm) == 0) print_table(sim, &energies, stdout);

    enum { JSON, FORCES, CHARGES, PER_PARTICLE, FILES };
    const char *const path[FILES] = {request->json, request->forces, request->charge_derivatives,
                                     request->per_particle};
    tes_output output[FILES] = {{0}};
    tes_status status = TES_OK;
    tes_activity_begin(request->options.activity, "writing the results");
    for (int k = 0; k < FILES && status == TES_OK; k++)
        status = tes_open_result(comm, path[k], &output[k], err);
    if (status == TES_OK) {
        if (output[JSON].file) write_json(sim, &energies, output[JSON].file);
        if (path[FORCES]) tes_write_forces(sim, output[FORCES].file);
        if (path[CHARGES]) tes_write_charge_derivatives(sim, output[CHARGES].file);
        if (path[PER_PARTICLE]) tes_write_per_atom(sim, output[PER_PARTICLE].file);
    }
    for (int k = 0; k < FILES && status == TES_OK; k++) /* Replace all files, or none. */
        if (output[k].file) status = tes_output_flush(&output[k], err);
    for (int k = FILES - 1; k >= 0; k--) status = tes_output_commit(&output[k], NULL, status, err);
    tes_activity_end(request->options.activity);
    return tes_agree(comm, status, err);
}
