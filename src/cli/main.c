#include <stdlib.h>

#include "cli/cli.h"
#include "model/lammps_notes.h"

static tes_status simulate(tes_request *request, tes_error *err)
{
    tes_simulation *sim;
    TES_TRY(tes_simulation_load(MPI_COMM_WORLD, request->files, request->file_count,
                                &request->options, &sim, err));
    const tes_lammps_notes *script = tes_simulation_model(sim)->lammps;
    request->data_file = script ? script->data_path : NULL;
    tes_status status;
    switch (request->command) {
    case TES_ENERGY: status = tes_command_energy(sim, request, err); break;

    case TES_MINIMIZE: status = tes_command_minimize(sim, request, err); break;
    default: status = tes_command_bench(sim, request, err);
    }
    tes_simulation_destroy(sim);
    return status;
}

static tes_watchdog *start_watchdog(double timeout)
{
    int threading;
    MPI_Query_thread(&threading);
    if (tes_rank_count(MPI_COMM_WORLD) == 1) return NULL;
    if (threading == MPI_THREAD_MULTIPLE) return tes_watchdog_start(MPI_COMM_WORLD, timeout);
    if (tes_rank(MPI_COMM_WORLD) == 0)
        fputs("tessera: warning: this MPI lacks MPI_THREAD_MULTIPLE, so --timeout has no effect "
              "and a rank that stops answering will hang the job\n",
              stderr);
    return NULL;
}

static tes_status carry_out(tes_request *request, tes_error *err)
{
    if (request->help || request->version) {
        if (tes_rank(MPI_COMM_WORLD) != 0) return TES_OK;
        if (request->help)
            tes_print_help(request->command, stdout);
        else
            puts("tessera " TES_VERSION);
        return TES_OK;
    }
    request->options.notices = stderr;
    if (request->command == TES_PLAN) return tes_command_plan(request, err);
    request->options.watchdog = start_watchdog(request->timeout);
    const tes_status status = request->command == TES_LINKS ? tes_command_links(request, err)
                              : request->command == TES_RUN ? tes_command_run(request, err)
                                                            : simulate(request, err);
    tes_watchdog_stop(request->options.watchdog);
    return status;
}

int main(int argc, char **argv)
{
    tes_error err;
    tes_request request;
    tes_status status = tes_parse_request(argc, argv, &request, &err);
    if (request.command == TES_RUN) tes_catch_signals(); /* MPI can take long to start. */
    int threading;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &threading);
    if (status == TES_OK) status = carry_out(&request, &err);
    fflush(stdout);
    if (status != TES_OK && tes_rank(MPI_COMM_WORLD) == 0)
        fprintf(stderr, "tessera: %s%s\n", status == TES_STOPPED ? "" : "error: ", err.message);
    free(request.files);
    free(request.options.parameters.at);
    free(request.options.schedules.at);
    /* mpirun kills the job when one rank fails, so none leaves before the message is out. */
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return (int)status;
}
