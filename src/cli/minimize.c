#include "engine/minimize.h"

#include <inttypes.h>

#include "base/hash.h"
#include "cli/results.h"
#include "system/origin.h"

enum { DEFAULT_STEPS = 10000 };

static void write_json(const tes_simulation *sim, const tes_minimum *minimum, FILE *file)
{
    tes_json json = tes_start_results(tes_simulation_model(sim), tes_simulation_plan(sim), file);
    tes_json_integer(&json, "steps", minimum->steps);
    tes_json_boolean(&json, "converged", minimum->outcome == TES_CONVERGED);
    tes_json_number(&json, "rms_force", minimum->rms_force, 6);
    tes_json_number(&json, "potential_energy", minimum->energy, TES_JSON_ALL_DIGITS);
    tes_json_end(&json);
}

static void print_outcome(const tes_minimum *minimum, const char *path)
{
    static const char *const WHY[] = {"the forces are within the tolerance",
                                      "the --steps are used up", "the energy falls no further"};
    printf("stopped after %" PRId64 " steps, since %s\nenergy %.3f kJ/mol, from %.6g; RMS force "
           "%.4g kJ/mol/nm\nwritten to %s\n",
           minimum->steps, WHY[minimum->outcome], minimum->energy, minimum->first_energy,
           minimum->rms_force, path);
}

/* The origin of the minimised State (see system/origin.h). Another step limit or tolerance gives
 * another one, while other ranks or devices do not. */
static uint64_t origin_of(const tes_simulation *sim, const tes_minimize_options *options)
{
    char limits[64];
    snprintf(limits, sizeof limits, "%" PRId64 " %.15g", options->most_steps, options->tolerance);
    uint64_t origin = tes_simulation_integrator(sim)->origin;
    tes_hash_past(&origin, limits);
    return origin | TES_ORIGIN_BIT;
}

tes_status tes_command_minimize(tes_simulation *sim, const tes_request *request, tes_error *err)
{
    MPI_Comm comm = tes_simulation_comm(sim);
    const bool is_root = tes_rank(comm) == 0;
    if (is_root) tes_simulation_describe(sim, stdout);
    const tes_minimize_options options = {request->tolerance,
                                          request->steps < 0 ? DEFAULT_STEPS : request->steps,
                                          is_root ? stdout : NULL};
    tes_minimum minimum;
    TES_TRY(tes_minimize(sim, &options, &minimum, err));

    tes_output state = {0}, json = {0};
    tes_status status = tes_open_result(comm, request->out, &state, err);
    if (status == TES_OK)
        status = tes_simulation_write_state(sim, origin_of(sim, &options), true, &state, err);
    status = tes_agree(comm, tes_output_commit(&state, NULL, status, err), err);
    if (status == TES_OK) status = tes_open_result(comm, request->json, &json, err);
    if (json.file) write_json(sim, &minimum, json.file);
    if (status == TES_OK && is_root) print_outcome(&minimum, request->out);
    return tes_agree(comm, tes_output_commit(&json, NULL, status, err), err);
}
