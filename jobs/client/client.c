/* Usage: client SYSTEM STATE INTEGRATOR STEPS [OPTION...]
 * Takes the steps, and prints the energy before and after. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <tessera.h>

static tes_status report(tes_context *context, int rank, tes_error *err)
{
    const tes_measurement *found;
    const tes_status status = tes_context_measure(context, &found, err);
    if (status == TES_OK && rank == 0)
        printf("step %" PRId64 ": %.6f kJ/mol, %.2f K\n", tes_context_summary(context)->now.step,
               found->potential_energy, found->temperature);
    return status;
}

int main(int argc, char **argv)
{
    if (argc < 5) {
        fputs("Usage: client SYSTEM STATE INTEGRATOR STEPS [OPTION...]\n", stderr);
        return TES_EINPUT;
    }
    int rank;
    int threading;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &threading);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    const tes_file files[] = {{.name = argv[1]}, {.name = argv[2]}, {.name = argv[3]}};
    const char *const *options = (const char *const *)argv + 5;
    tes_context *context;
    tes_error err;
    tes_status status = tes_context_create(MPI_COMM_WORLD, files, 3, options, NULL, &context, &err);
    if (status == TES_OK) status = report(context, rank, &err);
    if (status == TES_OK) status = tes_context_step(context, strtoll(argv[4], NULL, 10), &err);
    if (status == TES_OK) status = report(context, rank, &err);
    if (status != TES_OK && rank == 0) fprintf(stderr, "client: %s\n", err.message);

    tes_context_destroy(context);
    MPI_Finalize();
    return (int)status;
}
