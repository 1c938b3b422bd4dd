#include "plan/device.h"

#include "cpu/cpu.h"
#include "decomp/mpi/collective.h"
#include "decomp/rehearsal/images.h"
#include "gpu/gpu.h"
#include "plan/grant.h"
#include "plan/rehearsal.h"

static void notify(MPI_Comm comm, const tes_options *options, const char *text, const char *detail)
{
    if (options->notices && tes_rank(comm) == 0)
        fprintf(options->notices, "tessera: note: %s%s\n", text, detail);
}

/* Fails if the job must not go on without this rank's GPU. `err` holds the probe's failure. */
static tes_status insist_on_gpu(const tes_options *options, bool others_have_one, tes_error *err)
{
    char sign[TES_GRANT_BYTES], host[MPI_MAX_PROCESSOR_NAME];
    if (options->device == TES_DEVICE_GPU)
        snprintf(sign, sizeof sign, "--device gpu is given");
    else if (others_have_one)
        snprintf(sign, sizeof sign, "other ranks have one");
    else if (!tes_find_gpu_grant("/dev", tes_gpu_driver_is_faulty(), sign))
        return TES_OK;
    int length;
    MPI_Get_processor_name(host, &length);
    const tes_error cause = *err;
    return TES_FAIL(
        err, TES_EDEVICE,
        "rank %d (%s) cannot use a GPU, although %s: %.1000s; --device cpu runs on CPUs",
        tes_rank(MPI_COMM_WORLD), host, sign, cause.message);
}

/* CPUs would waste an allocation of GPUs, so they stand in only where there is no sign of one. */
static tes_status choose_device(MPI_Comm comm, const tes_options *options, bool *is_gpu,
                                tes_error *err)
{
    *is_gpu = false;
    if (options->device != TES_DEVICE_CPU) {
        const bool has_gpu = tes_gpu_probe(err) == TES_OK;
        int any_has_gpu = has_gpu;
        MPI_Allreduce(MPI_IN_PLACE, &any_has_gpu, 1, MPI_INT, MPI_MAX, comm);
        TES_TRY(tes_agree(comm, has_gpu ? TES_OK : insist_on_gpu(options, any_has_gpu, err), err));
        *is_gpu = has_gpu;
        if (has_gpu) return TES_OK;
        notify(comm, options, "running on the CPU, because ", err->message);
    }
    if (options->no_graphs || options->no_overlap)
        notify(comm, options, "--graphs and --overlap have no effect on the CPU", "");
    if (options->precision == TES_PRECISION_MIXED)
        notify(comm, options, "the CPU back end always uses double precision", "");
    return TES_OK;
}

tes_status tes_find_machine(MPI_Comm comm, const tes_options *options, tes_machine *machine,
                            MPI_Comm *by_node, tes_error *err)
{
    bool is_gpu;
    TES_TRY(choose_device(comm, options, &is_gpu, err));
    int per_node;
    *by_node = tes_order_by_node(comm, &per_node);
    const int ranks = tes_rank_count(comm);
    tes_status status = options->rehearses
                            ? tes_describe_rehearsed_machine(options, is_gpu, ranks, machine, err)
                            : tes_describe_machine(options, is_gpu, ranks, per_node, machine, err);
    status = tes_agree(comm, status, err);
    if (status != TES_OK) MPI_Comm_free(by_node);
    return status;
}

tes_backend *tes_open_backend(MPI_Comm comm, const tes_options *options, const tes_run_plan *plan)
{
    tes_rehearsal *rehearsal = tes_rehearsal_of(comm);
    const tes_gpu_options gpu = {.real_bytes = plan->machine.real_bytes,
                                 .connects = plan->exchanges && !rehearsal,
                                 .sums_top_grid = tes_plan_sums_top_grid(plan),
                                 .sums_cvs = plan->cvs_run_aside,
                                 .rehearses = plan->exchanges && rehearsal,
                                 .reserves = tes_plan_reserves(plan),
                                 .mesh_leads = plan->mesh_leads,
                                 .is_shared = options->simulations_per_gpu > 1,
                                 .has_one_stream = options->simulations_per_gpu > 1 &&
                                                   !plan->overlaps && !plan->exchanges,
                                 .exact = options->deterministic,
                                 .notices = options->notices,
                                 .watchdog = options->watchdog};
    tes_backend *backend = plan->machine.is_gpu ? tes_gpu_create(comm, &gpu) : tes_cpu_create(comm);
    if (rehearsal) tes_connect_to_images(backend, rehearsal);
    return backend;
}
