/* Parses a command line, and runs its command. */
#include <stdlib.h>

#include "base/choice.h"
#include "base/thread.h"
#include "cli/results.h"
#include "engine/report/describe.h"
#include "gpu/gpu.h"
#include "io/gromacs/reader.h"

static const char *default_out(const tes_request *request)
{
    if (request->command != TES_MINIMIZE) return "out";
    for (int k = 0; k < request->file_count; k++)
        if (tes_is_gromacs_file(&request->files[k])) return "minimized.gro";
    return "minimized.xml";
}

static tes_status parse_command_line(const char *const *words, tes_request *request, tes_error *err)
{
    *request = tes_default_request(words);
    if (!words[0] || !words[1])
        return TES_FAIL(err, TES_EINPUT, "no command is given; see tessera --help");
    request->help = tes_find_word_in_any_case(words[1], "--help|-h|help") >= 0;
    request->version = tes_find_word_in_any_case(words[1], "--version") >= 0;
    request->command = tes_find_command(words[request->help && words[2] ? 2 : 1]);
    if (request->help || request->version) return TES_OK;
    if (!request->command)
        return TES_FAIL(
            err, TES_EINPUT,
            "the command %.200s is not known; use energy, run, minimize, bench, plan or links",
            words[1]);

    request->options.dynamics = request->command & (TES_RUN | TES_BENCH);
    request->options.minimizes = request->command == TES_MINIMIZE;
    TES_TRY(tes_parse_arguments(words + 2, request, err));
    if (!request->out) request->out = default_out(request);
    tes_default_mesh(request, request->command == TES_ENERGY);
    if (request->steps >= 0 && request->run.time > 0)
        return TES_FAIL(err, TES_EINPUT, "give --steps or --time, not both");
    TES_TRY(tes_check_replica_options(&request->replicas, err));
    if (request->command == TES_LINKS && request->file_count > 0)
        return TES_FAIL(err, TES_EINPUT, "links takes no files, but %.200s is given",
                        request->files[0].name);
    if (request->command != TES_LINKS && request->file_count == 0 && !request->help)
        return TES_FAIL(err, TES_EINPUT, "no input files are given; see tessera %s --help",
                        words[1]);
    return TES_OK;
}

static tes_status use_simulation(tes_simulation *sim, const tes_request *request, tes_error *err)
{
    const tes_model *model = tes_simulation_model(sim);
    TES_TRY(TES_ON_ROOT(request->comm, tes_check_results(request, model, err), err));
    switch (request->command) {
    case TES_ENERGY: return tes_command_energy(sim, request, err);
    case TES_MINIMIZE: return tes_command_minimize(sim, request, err);
    case TES_RUN: return tes_minimize_in_folder(sim, request, err);
    default: return tes_command_bench(sim, request, err);
    }
}

static tes_status simulate(const tes_request *request, tes_error *err)
{
    tes_simulation *sim;
    TES_TRY(tes_simulation_load(request->comm, request->files, request->file_count,
                                &request->options, &sim, err));
    const tes_status status = use_simulation(sim, request, err);
    tes_simulation_destroy(sim);
    return status;
}

/* A protocol's stages are all started alike, though its first .mdp file asks for a minimisation. */
static tes_status run_or_minimize(tes_request *request, tes_error *err)
{
    tes_options *options = &request->options;
    options->minimizes = tes_rank(request->comm) == 0 && options->integrator == TES_NO_INTEGRATOR &&
                         tes_mdp_asks_to_minimize(request->files, request->file_count);
    tes_broadcast(request->comm, &options->minimizes, sizeof options->minimizes);
    if (!options->minimizes) return tes_command_run(request, err);
    if (tes_has_replicas(&request->replicas))
        return TES_FAIL(err, TES_EINPUT,
                        "--replicas does not go with an .mdp file that asks for a minimisation");
    options->dynamics = false;
    if (tes_rank(request->comm) == 0)
        tes_note(options->notices, "this stage is a minimisation, on which options for time steps, "
                                   "trajectories and checkpoints have no effect");
    return simulate(request, err);
}

static void print_version(FILE *file)
{
    char software[TES_NAME_BYTES];
    tes_gpu_name_software(software);
    fputs("tessera ", file);
    tes_describe_versions(software, file);
}

/* Without PMIx, Open MPI 5 makes each of srun's tasks a job of its own. That is no error, since
 * they may be meant as replicas. */
static void warn_of_unjoined_tasks(FILE *notices)
{
    int ranks;
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const char *tasks = getenv("SLURM_STEP_NUM_TASKS");
    if (ranks == 1 && !getenv("OMPI_COMM_WORLD_SIZE") && tasks && strtol(tasks, NULL, 10) > 1)
        fprintf(notices,
                "tessera: warning: this is one of srun's %s tasks, but MPI has not joined it to "
                "the others; to share one simulation, give srun --mpi=pmix\n",
                tasks);
}

static tes_status run_request(tes_request *request, MPI_Comm comm, tes_error *err)
{
    if (request->help || request->version) {
        if (tes_rank(comm) != 0) return TES_OK;
        if (request->help)
            tes_print_help(request->command, stdout);
        else
            print_version(stdout);
        return TES_OK;
    }
    TES_TRY(tes_request_open(request, comm, request->command != TES_PLAN, err));
    warn_of_unjoined_tasks(request->options.notices);
    switch (request->command) {
    case TES_PLAN: return tes_command_plan(request, err);
    case TES_LINKS: return tes_command_links(request, err);
    case TES_RUN: return run_or_minimize(request, err);
    default:
        return tes_has_replicas(&request->replicas) ? tes_command_bench_replicas(request, err)
                                                    : simulate(request, err);
    }
}

tes_status tes_command(MPI_Comm comm, const char *const *words, const volatile sig_atomic_t *stop,
                       tes_error *err)
{
    static const sig_atomic_t NEVER = 0;
    TES_USE_C_LOCALE();
    TES_TRY(tes_check_communicator(comm, err));
    tes_request request;
    tes_status status = parse_command_line(words, &request, err);
    request.stop = stop ? stop : &NEVER;
    if (status == TES_OK) status = run_request(&request, comm, err);
    fflush(stdout);
    tes_request_close(&request);
    return status;
}
