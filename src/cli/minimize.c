#include "engine/minimize.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "cli/results.h"
#include "run/folder.h"
#include "run/formats.h"
#include "setup/fingerprint.h"
#include "system/origin.h"

enum { DEFAULT_STEPS = 10000 };

static void write_json(const tes_simulation *sim, const tes_minimum *minimum, FILE *file)
{
    tes_json json = tes_start_results(tes_simulation_model(sim), tes_simulation_plan(sim), file);
    tes_json_integer(&json, "steps", minimum->steps);
    tes_json_boolean(&json, "converged", minimum->outcome == TES_CONVERGED);
    tes_json_number(&json, "rms_force", minimum->rms_force, 6);
    tes_json_number(&json, "largest_force", minimum->largest_force, 6);
    tes_json_number(&json, "potential_energy", minimum->energy, TES_JSON_ALL_DIGITS);
    tes_json_end(&json);
}

static void print_outcome(const tes_minimum *minimum, const char *path, FILE *file)
{
    static const char *const WHY[] = {"the forces are within the tolerance",
                                      "the --steps are used up", "the energy falls no further"};
    fprintf(file,
            "stopped after %" PRId64 " steps, since %s\nenergy %.3f kJ/mol, from %.6g; RMS force "
            "%.4g kJ/mol/nm, and at most %.4g\nwritten to %s\n",
            minimum->steps, WHY[minimum->outcome], minimum->energy, minimum->first_energy,
            minimum->rms_force, minimum->largest_force, path);
}

/* An .mdp file that asks for a minimisation gives its limits, unless options do. */
static tes_minimize_options options_of(const tes_simulation *sim, const tes_request *request)
{
    const tes_gromacs_notes *notes = &tes_simulation_model(sim)->gromacs;
    const bool takes_emtol = notes->minimizes && !request->has_tolerance;
    const int64_t steps = !notes->minimizes  ? DEFAULT_STEPS
                          : notes->steps < 0 ? INT64_MAX
                                             : notes->steps;
    return (tes_minimize_options){
        .tolerance = takes_emtol ? notes->largest_force : request->tolerance,
        .bounds_largest = takes_emtol,
        .most_steps = request->steps < 0 ? steps : request->steps,
        .console = tes_rank(tes_simulation_comm(sim)) == 0 ? stdout : NULL};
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

static bool names_checkpoint(const char *path)
{
    const char *ending = strrchr(path, '.');
    return ending && strcmp(ending, ".checkpoint") == 0;
}

/* Its options let the next stage check its --replicate. */
static tes_status write_checkpoint(tes_simulation *sim, const tes_request *request,
                                   const tes_minimum *minimum, const tes_output *output,
                                   tes_error *err)
{
    tes_checkpoint head = {.potential_energy = minimum->energy, .cut_from = -1};
    tes_fingerprint_input(&(tes_input){0}, &request->options, &head);
    tes_sections sections = {0};
    tes_simulation_add_stage(sim, &head, tes_simulation_model(sim)->has_velocities, &sections);
    const tes_status status = tes_simulation_save(sim, &head, &sections, output, err);
    free(sections.at);
    return status;
}

/* `log` is rank 0's, and may be NULL. */
static tes_status minimize(tes_simulation *sim, const tes_request *request, const char *path,
                           FILE *log, tes_error *err)
{
    MPI_Comm comm = tes_simulation_comm(sim);
    const bool is_root = tes_rank(comm) == 0;
    if (is_root) tes_simulation_describe(sim, stdout);
    const tes_minimize_options options = options_of(sim, request);
    tes_minimum minimum;
    TES_TRY(tes_minimize(sim, &options, &minimum, err));

    tes_output state = {0}, json = {0};
    tes_status status = tes_open_result(comm, path, &state, err);
    tes_activity_begin(tes_simulation_activity(sim), "writing %s", path);
    if (status == TES_OK && names_checkpoint(path))
        status = write_checkpoint(sim, request, &minimum, &state, err);
    else if (status == TES_OK && tes_simulation_model(sim)->dialect == TES_GROMACS_DIALECT)
        status = tes_simulation_write_gro(sim, true, &state, err);
    else if (status == TES_OK)
        status = tes_simulation_write_state(sim, origin_of(sim, &options), true, &state, err);
    tes_activity_end(tes_simulation_activity(sim));
    status = tes_agree(comm, tes_output_commit(&state, NULL, status, err), err);
    if (status == TES_OK) status = tes_open_result(comm, request->json, &json, err);
    if (json.file) write_json(sim, &minimum, json.file);
    if (status == TES_OK && is_root) print_outcome(&minimum, path, stdout);
    if (status == TES_OK && log) print_outcome(&minimum, path, log);
    return tes_agree(comm, tes_output_commit(&json, NULL, status, err), err);
}

tes_status tes_command_minimize(tes_simulation *sim, const tes_request *request, tes_error *err)
{
    return minimize(sim, request, request->out, NULL, err);
}

static bool log_starts_with(const char *folder, const char *line)
{
    char path[PATH_MAX], first[TES_NAME_BYTES];
    FILE *log = tes_join_path(path, folder, TES_LOG) ? fopen(path, "r") : NULL;
    const bool starts = log && fgets(first, sizeof first, log) && strcmp(first, line) == 0;
    if (log) fclose(log);
    return starts;
}

/* The log's first line holds a hash of the input, by which the same command finds its work done.
 * The log stays closed then. */
static tes_status open_log(const tes_simulation *sim, const tes_request *request,
                           tes_folder *folder, const char *final, tes_output *log, tes_error *err)
{
    const tes_minimize_options options = options_of(sim, request);
    char line[TES_NAME_BYTES];
    snprintf(line, sizeof line, "minimisation of the input with the fingerprint %016" PRIx64 "\n",
             origin_of(sim, &options));
    if (!log_starts_with(folder->path, line)) {
        TES_TRY(tes_folder_claim(folder, (const char *[]){NULL}, err));
    } else if (tes_file_exists(folder->path, final)) {
        printf("finished     %s has this minimisation's %s already\n", folder->path, final);
        return TES_OK;
    }
    TES_TRY(tes_output_reopen(log, folder->path, TES_LOG, 0, err));
    fputs(line, log->file);
    tes_simulation_describe(sim, log->file);
    tes_notices_log_to(request->run.notices, log->file);
    return tes_output_flush(log, err);
}

tes_status tes_minimize_in_folder(tes_simulation *sim, const tes_request *request, tes_error *err)
{
    MPI_Comm comm = tes_simulation_comm(sim);
    const char *final = request->run.records.ends_with_checkpoint
                            ? TES_SAVED_STATES.final
                            : tes_run_formats_of(tes_simulation_model(sim)->dialect)->states.final;
    char path[PATH_MAX];
    if (!tes_join_path(path, request->out, final)) return tes_cannot_write(request->out, err);
    tes_folder folder = {
        .path = request->out, .notices = request->options.notices, .signal = request->stop};
    tes_output log = {0};
    tes_status status = TES_ON_ROOT(comm, open_log(sim, request, &folder, final, &log, err), err);
    bool has_work = log.file != NULL;
    tes_broadcast(comm, &has_work, sizeof has_work);
    if (status == TES_OK && has_work) status = minimize(sim, request, path, log.file, err);
    tes_notices_log_to(request->run.notices, NULL);
    status = tes_output_close(&log, status, err);
    tes_folder_close(&folder);
    return tes_agree(comm, status, err);
}
