/* Moving device memory between ranks, through NCCL. */
#include "decomp/collective.h"
#include "gpu/context.h"

static void check_nccl(ncclResult_t result, const char *call)
{
    if (result != ncclSuccess)
        tes_abort("%s (%s), in %s", ncclGetErrorString(result), ncclGetLastError(NULL), call);
}

#define NCCL(call) check_nccl(call, #call)

ncclComm_t tes_connect(MPI_Comm comm)
{
    if (tes_rank_count(comm) == 1) return NULL;
    ncclUniqueId id;
    if (tes_rank(comm) == 0) NCCL(ncclGetUniqueId(&id));
    tes_broadcast(comm, &id, sizeof id);
    ncclComm_t nccl;
    NCCL(ncclCommInitRank(&nccl, tes_rank_count(comm), id, tes_rank(comm)));
    return nccl;
}

void tes_disconnect(ncclComm_t nccl)
{
    if (nccl) NCCL(ncclCommDestroy(nccl));
}

/* One group of sends and receives is what ncclAlltoAll expands to, and allows uneven sizes. */
void tes_exchange_gpu(tes_backend *backend, const tes_message *sends, int send_count,
                      const tes_message *receives, int receive_count)
{
    ncclComm_t nccl = ((tes_gpu *)backend)->nccl;
    cudaStream_t stream = tes_queue_of(backend).stream;
    NCCL(ncclGroupStart());
    for (const tes_message *m = sends; m < sends + send_count; m++)
        if (m->bytes > 0) NCCL(ncclSend(m->data, m->bytes, ncclChar, m->peer, nccl, stream));
    for (const tes_message *m = receives; m < receives + receive_count; m++)
        if (m->bytes > 0) NCCL(ncclRecv(m->data, m->bytes, ncclChar, m->peer, nccl, stream));
    NCCL(ncclGroupEnd());
}

void tes_sum_gpu(tes_backend *backend, double *values, int count)
{
    NCCL(ncclAllReduce(values, values, (size_t)count, ncclDouble, ncclSum,
                       ((tes_gpu *)backend)->nccl, tes_queue_of(backend).stream));
}
