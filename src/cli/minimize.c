#include "engine/minimize.h"

#include <inttypes.h>

#include "cli/results.h"

enum { DEFAULT_STEPS = 10000 };

static void write_json(const tes_simulation *sim, const tes_minimum *minimum, FILE *file)
{
    tes_begin_json(tes_simulation_model(sim), tes_simulation_layout(sim), file);
    fprintf(file,
            "  \"steps\": %" PRId64
            ",\n  \"converged\": %s,\n  \"rms_force\": %.6g,\n  \"potential_energy\": %.17g\n}\n",
            minimum->steps, minimum->outcome == TES_CONVERGED ? "true" : "false",
            minimum->rms_force, minimum->energy);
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
        tes_simulation_write_state(sim, tes_simulation_model(sim)->has_velocities, state.file);
    status = tes_agree(comm, tes_output_close(&state, status, err), err);
    if (status == TES_OK) status = tes_open_result(comm, request->json, &json, err);
    if (json.file) write_json(sim, &minimum, json.file);
    if (status == TES_OK && is_root) print_outcome(&minimum, request->out);
    return tes_agree(comm, tes_output_close(&json, status, err), err);
}
