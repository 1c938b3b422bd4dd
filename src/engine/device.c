#include "engine/device.h"

#include "cpu/cpu.h"
#include "gpu/gpu.h"

static void notify(MPI_Comm comm, const tes_options *options, const char *text, const char *detail)
{
    if (options->notices && tes_rank(comm) == 0)
        fprintf(options->notices, "tessera: note: %s%s\n", text, detail);
}

tes_status tes_open_backend(MPI_Comm comm, const tes_options *options, tes_backend **out,
                            tes_error *err)
{
    if (options->device != TES_DEVICE_CPU) {
        const tes_status found = tes_agree(comm, tes_gpu_probe(err), err);
        if (found == TES_OK) {
            *out =
                tes_gpu_create(comm, options->precision == TES_PRECISION_DOUBLE, options->notices);
            return TES_OK;
        }
        if (options->device == TES_DEVICE_GPU) return found;
        notify(comm, options, "running on the CPU, because ", err->message);
    }
    if (options->precision == TES_PRECISION_MIXED)
        notify(comm, options, "the CPU back end always uses double precision", "");
    *out = tes_cpu_create(comm);
    return TES_OK;
}
