#include "engine/device.h"

#include "cpu/cpu.h"
#include "decomp/collective.h"
#include "gpu/gpu.h"

static void notify(MPI_Comm comm, const tes_options *options, const char *text, const char *detail)
{
    if (options->notices && tes_rank(comm) == 0)
        fprintf(options->notices, "tessera: note: %s%s\n", text, detail);
}

static tes_status choose_device(MPI_Comm comm, const tes_options *options, bool *is_gpu,
                                tes_error *err)
{
    *is_gpu = false;
    if (options->device != TES_DEVICE_CPU) {
        const tes_status found = tes_agree(comm, tes_gpu_probe(err), err);
        *is_gpu = found == TES_OK;
        if (*is_gpu || options->device == TES_DEVICE_GPU) return found;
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
    const tes_status status = tes_agree(
        comm, tes_describe_machine(options, is_gpu, tes_rank_count(comm), per_node, machine, err),
        err);
    if (status != TES_OK) MPI_Comm_free(by_node);
    return status;
}

tes_backend *tes_open_backend(MPI_Comm comm, const tes_options *options, const tes_layout *layout)
{
    if (!layout->machine.is_gpu) return tes_cpu_create(comm);
    const tes_gpu_options gpu = {.real_bytes = layout->machine.real_bytes,
                                 .connects = layout->exchanges,
                                 .reserves = layout->exchanges && layout->mesh_leads,
                                 .exact = options->deterministic,
                                 .notices = options->notices,
                                 .watchdog = options->watchdog};
    return tes_gpu_create(comm, &gpu);
}
