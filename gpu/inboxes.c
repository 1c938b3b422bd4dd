/* The inboxes of direct exchange, which the ranks of a node map through CUDA IPC. */
#include <string.h>

#include "backend/direct.h"
#include "gpu/context.h"
#include "gpu/releases.h"

enum { INBOX_BYTES = 64 << 20 };

/* A block that waits keeps NCCL's kernels off its multiprocessor. So two exchanges at once leave
 * half of them free. */
enum { MULTIPROCESSORS_PER_BLOCK = 4 };

typedef struct {
    cudaUUID_t device;
    cudaIpcMemHandle_t handle;
    bool is_valid;
} inbox_export;

static tes_status attempt(cudaError_t result, const char *what, tes_error *err)
{
    if (result == cudaSuccess) return TES_OK;
    cudaGetLastError(); /* Clears the failure. */
    return TES_FAIL(err, TES_EDEVICE, "a rank cannot %s (%s)", what, cudaGetErrorString(result));
}

static cudaUUID_t uuid_of(int device)
{
    struct cudaDeviceProp properties;
    TES_CUDA(cudaGetDeviceProperties(&properties, device));
    return properties.uuid;
}

static tes_status export_inboxes(tes_direct *direct, inbox_export *exported, tes_error *err)
{
    const size_t bytes = tes_size_inboxes(direct, INBOX_BYTES);
    void *inboxes, *fault;
    TES_TRY(attempt(cudaHostAlloc(&fault, sizeof *direct->fault, cudaHostAllocMapped),
                    "map host memory", err));
    direct->fault = fault;
    *direct->fault = 0;
    TES_TRY(attempt(cudaMalloc(&inboxes, bytes), "allocate its inboxes", err));
    direct->inboxes[direct->own] = inboxes;
    TES_CUDA(cudaMemset(inboxes, 0, bytes));
    TES_CUDA(cudaDeviceSynchronize());
    return attempt(cudaIpcGetMemHandle(&exported->handle, inboxes), "export its inboxes", err);
}

/* CUDA orders a signal between two GPUs only if their link has native atomics, as NVLink does. */
static tes_status check_link(int own, const cudaUUID_t *peer, tes_error *err)
{
    int devices;
    TES_CUDA(cudaGetDeviceCount(&devices));
    for (int device = 0; device < devices; device++) {
        const cudaUUID_t uuid = uuid_of(device);
        if (memcmp(&uuid, peer, sizeof uuid) != 0) continue;
        if (device == own) return TES_OK;
        int has_access = 0, has_atomics = 0;
        TES_TRY(attempt(cudaDeviceCanAccessPeer(&has_access, own, device), "query a peer", err));
        if (has_access)
            TES_TRY(attempt(cudaDeviceGetP2PAttribute(
                                &has_atomics, cudaDevP2PAttrNativeAtomicSupported, own, device),
                            "query a link", err));
        if (has_atomics) return TES_OK;
        return TES_FAIL(err, TES_EDEVICE, "GPUs %d and %d of a node have no %s", own, device,
                        has_access ? "link with native atomics" : "peer access");
    }
    return TES_FAIL(err, TES_EDEVICE, "a rank cannot see the GPU of another in its node");
}

static tes_status import_inboxes(const tes_backend *backend, const inbox_export *all,
                                 tes_error *err)
{
    tes_direct *direct = backend->direct;
    for (int k = 0; k < direct->ranks; k++) {
        if (k == direct->own || !all[k].is_valid) continue; /* That rank tells why. */
        void *mapped;
        TES_TRY(check_link(backend->device, &all[k].device, err));
        TES_TRY(
            attempt(cudaIpcOpenMemHandle(&mapped, all[k].handle, cudaIpcMemLazyEnablePeerAccess),
                    "map the inboxes of another in its node", err));
        direct->inboxes[k] = mapped;
    }
    return TES_OK;
}

static void prepare_launches(tes_gpu *gpu)
{
    tes_transport *transport = &gpu->transport;
    int multiprocessors, driver;
    TES_CUDA(cudaDriverGetVersion(&driver));
    transport->launch_order = (tes_launch_order){.overlaps = tes_graphs_order_launches(driver)};
    TES_CUDA(
        cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, gpu->base.device));
    transport->most_direct_blocks = tes_max(multiprocessors / MULTIPROCESSORS_PER_BLOCK, 1);
    for (int stream_id = 0; stream_id < TES_DIRECT_STREAMS; stream_id++) {
        int priority;
        TES_CUDA(cudaStreamGetPriority(gpu->stream[stream_id], &priority));
        TES_CUDA(cudaStreamCreateWithPriority(&transport->direct_stream[stream_id],
                                              cudaStreamNonBlocking, priority));
    }
}

tes_status tes_map_inboxes_gpu(tes_backend *backend, tes_error *err)
{
    tes_direct *direct = backend->direct;
    prepare_launches((tes_gpu *)backend);
    inbox_export own = {.device = uuid_of(backend->device)}, all[TES_MOST_DIRECT_RANKS];
    const tes_status status = export_inboxes(direct, &own, err);
    own.is_valid = status == TES_OK;
    MPI_Allgather(&own, sizeof own, MPI_BYTE, all, sizeof own, MPI_BYTE, direct->node);
    return status == TES_OK ? import_inboxes(backend, all, err) : status;
}

/* A peer's last acknowledgement may come after this rank's last kernel has finished. */
void tes_unmap_inboxes_gpu(tes_backend *backend)
{
    const tes_direct *direct = backend->direct;
    TES_CUDA(cudaDeviceSynchronize());
    for (int k = 0; k < direct->ranks; k++)
        if (k != direct->own && direct->inboxes[k])
            TES_CUDA(cudaIpcCloseMemHandle(direct->inboxes[k]));
    MPI_Barrier(direct->node);
    TES_CUDA(cudaFree(direct->inboxes[direct->own]));
    if (direct->fault) TES_CUDA(cudaFreeHost((void *)direct->fault));
    for (int stream_id = 0; stream_id < TES_DIRECT_STREAMS; stream_id++)
        TES_CUDA(cudaStreamDestroy(((tes_gpu *)backend)->transport.direct_stream[stream_id]));
}
