/* Carrying out a command line. */
#include "base/thread.h"
#include "cli/results.h"
#include "engine/describe.h"
#include "gpu/gpu.h"

static tes_status use_simulation(tes_simulation *sim, const tes_request *request, tes_error *err)
{
    const tes_model *model = tes_simulation_model(sim);
    TES_TRY(TES_ON_ROOT(request->comm, tes_check_results(request, model, err), err));
    switch (request->command) {
    case TES_ENERGY: return tes_command_energy(sim, request, err);
    case TES_MINIMIZE: return tes_command_minimize(sim, request, err);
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

static void print_version(FILE *file)
{
    char software[TES_NAME_BYTES];
    tes_gpu_name_software(software);
    fputs("tessera ", file);
    tes_describe_versions(software, file);
}

static tes_status carry_out(tes_request *request, MPI_Comm comm, tes_error *err)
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
    switch (request->command) {
    case TES_PLAN: return tes_command_plan(request, err);
    case TES_LINKS: return tes_command_links(request, err);
    case TES_RUN: return tes_command_run(request, err);
    default: return simulate(request, err);
    }
}

tes_status tes_command(MPI_Comm comm, const char *const *words, const volatile sig_atomic_t *stop,
                       tes_error *err)
{
    static const sig_atomic_t NEVER = 0;
    TES_USE_C_LOCALE();
    TES_TRY(tes_check_communicator(comm, err));
    tes_request request;
    tes_status status = tes_parse_request(words, &request, err);
    request.stop = stop ? stop : &NEVER;
    if (status == TES_OK) status = carry_out(&request, comm, err);
    fflush(stdout);
    tes_request_close(&request);
    return status;
}
