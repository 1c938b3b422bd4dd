#include <stdlib.h>

#include "cli/cli.h"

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
    tes_simulation *sim;
    request->options.notices = stderr;
    TES_TRY(tes_simulation_load(MPI_COMM_WORLD, request->files, request->file_count,
                                &request->options, &sim, err));
    tes_status status;
    switch (request->command) {
    case TES_ENERGY: status = tes_command_energy(sim, request, err); break;
    case TES_RUN: status = tes_command_run(sim, request, err); break;
    default: status = tes_command_bench(sim, request, err);
    }
    tes_simulation_destroy(sim);
    return status;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    tes_error err;
    tes_request request;
    tes_status status = tes_parse_request(argc, argv, &request, &err);
    if (status == TES_OK) status = carry_out(&request, &err);
    fflush(stdout);
    if (status != TES_OK && tes_rank(MPI_COMM_WORLD) == 0)
        fprintf(stderr, "tessera: error: %s\n", err.message);
    free(request.files);
    /* mpirun kills the job when one rank fails, so none leaves before the message is out. */
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return (int)status;
}
