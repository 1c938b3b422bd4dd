/* Work that the host does in the middle of a step, while kernels wait for it in mapped memory. */
#include <stdlib.h>
#include <string.h>

#include "gpu/context.h"

/* Looks at a counter between two questions to the driver, which take far longer. */
enum { LOOKS = 1 << 20 };

/* With unified addressing, which every 64-bit host has, kernels use the host's address. */
void *tes_allocate_mapped_gpu(TES_UNUSED tes_backend *backend, size_t bytes)
{
    void *mapped = NULL;
    TES_CUDA(cudaHostAlloc(&mapped, bytes, cudaHostAllocMapped));
    return memset(mapped, 0, bytes);
}

void tes_release_mapped_gpu(tes_backend *backend, void *mapped)
{
    tes_finish_streams((const tes_gpu *)backend);
    TES_CUDA(cudaFreeHost(mapped));
}

void tes_run_on_host_gpu(tes_backend *backend, void (*work)(const void *), const void *args,
                         size_t bytes)
{
    tes_host_work *recorded = ((tes_gpu *)backend)->recorded_work;
    if (recorded)
        TES_APPEND(*recorded, ((tes_host_call){work, tes_duplicate(args, 1, bytes)}));
    else
        work(args);
}

/* After a fault the counter would never rise. */
void tes_await_counter_gpu(tes_backend *backend, const uint64_t *counter, uint64_t value)
{
    for (;;) {
        for (int look = 0; look < LOOKS; look++)
            if (tes_load_acquire(counter) >= value) return;
        const cudaError_t result = cudaStreamQuery(tes_queue_of(backend).stream);
        tes_end_job_on_direct_fault(backend->direct);
        if (result != cudaErrorNotReady) tes_check_cuda(result, "cudaStreamQuery");
    }
}

void tes_clear_host_work(tes_host_work *work)
{
    for (int64_t k = 0; k < work->count; k++) free(work->at[k].args);
    free(work->at);
    *work = (tes_host_work){0};
}
