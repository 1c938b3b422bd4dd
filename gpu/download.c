/* Copies to the host that it need not wait for at once. They land in pinned memory. */
#include <stdlib.h>

#include "gpu/context.h"

enum { FEWEST_BYTES = 4096 };

void tes_start_download_gpu(tes_backend *backend, tes_download *download, const void *from,
                            size_t bytes)
{
    tes_gpu *gpu = (tes_gpu *)backend;
    if (download->number == 0) {
        tes_pinned_buffer added = {0};
        TES_CUDA(cudaEventCreateWithFlags(&added.is_filled, cudaEventDisableTiming));
        TES_APPEND(gpu->downloads, added);
        download->number = (int)gpu->downloads.count;
    }
    tes_pinned_buffer *buffer = &gpu->downloads.at[download->number - 1];
    if (bytes > buffer->bytes) {
        TES_CUDA(cudaEventSynchronize(buffer->is_filled));
        if (buffer->data) TES_CUDA(cudaFreeHost(buffer->data));
        buffer->bytes = bytes > FEWEST_BYTES ? bytes : FEWEST_BYTES;
        TES_CUDA(cudaMallocHost(&buffer->data, buffer->bytes));
    }
    cudaStream_t stream = tes_queue_of(backend).stream;
    TES_CUDA(cudaMemcpyAsync(buffer->data, from, bytes, cudaMemcpyDeviceToHost, stream));
    TES_CUDA(cudaEventRecord(buffer->is_filled, stream));
}

const void *tes_finish_download_gpu(tes_backend *backend, tes_download download)
{
    const tes_pinned_buffer *buffer = &((tes_gpu *)backend)->downloads.at[download.number - 1];
    const cudaError_t result = cudaEventSynchronize(buffer->is_filled);
    tes_end_job_on_direct_fault(backend->direct);
    tes_check_cuda(result, "cudaEventSynchronize");
    return buffer->data;
}

void tes_free_downloads(tes_gpu *gpu)
{
    for (int64_t k = 0; k < gpu->downloads.count; k++) {
        TES_CUDA(cudaEventSynchronize(gpu->downloads.at[k].is_filled));
        TES_CUDA(cudaEventDestroy(gpu->downloads.at[k].is_filled));
        TES_CUDA(cudaFreeHost(gpu->downloads.at[k].data));
    }
    free(gpu->downloads.at);
}
