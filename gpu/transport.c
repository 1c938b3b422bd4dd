/* Moving device memory between ranks, through NCCL or directly, and what stands in for that in a
 * rehearsal. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "decomp/mpi/collective.h"
#include "decomp/mpi/cores.h"
#include "gpu/context.h"
#include "gpu/releases.h"

enum { SECONDS_FOR_THE_LAUNCHER = 5 };

/* The collective variables' sums are small, but for the largest tiled jobs. */
enum { CV_CHANNELS = 2 };

/* The main thread and each communicator's thread spin, and a sixth runs CUDA's callbacks. */
enum { CORES_FOR_A_NETWORK = 6 };

static void check_nccl(ncclResult_t result, const char *call)
{
    /* A peer that has died is the likelier cause, and its launcher can name it. */
    if (result == ncclRemoteError) sleep(SECONDS_FOR_THE_LAUNCHER);
    if (result != ncclSuccess)
        tes_abort("%s (%s), in %s", ncclGetErrorString(result), ncclGetLastError(NULL), call);
}

#define NCCL(call) check_nccl(call, #call)

/* Two communicators deadlock if two ranks start their kernels in different orders. From 2.26 on,
 * NCCL can start them in the order of the calls, and still let them overlap. It reads that setting
 * only once, which a host program may have had it do already, so a library cannot make it. */
static bool nccl_keeps_order(MPI_Comm comm)
{
    int version;
    NCCL(ncclGetVersion(&version));
    const char *setting = getenv("NCCL_LAUNCH_ORDER_IMPLICIT");
    int keeps = version >= NCCL_VERSION(2, 26, 0) && setting && strcmp(setting, "1") == 0;
    MPI_Allreduce(MPI_IN_PLACE, &keeps, 1, MPI_INT, MPI_MIN, comm);
    return keeps;
}

/* An operation that fails on the network may never finish, and shows only here. */
static void check_network(void *context)
{
    const tes_transport *transport = context;
    for (int k = 0; k < TES_STREAMS; k++) {
        if (!transport->nccl[k]) continue;
        ncclResult_t state;
        NCCL(ncclCommGetAsyncError(transport->nccl[k], &state));
        if (state != ncclInProgress) check_nccl(state, "a message between GPUs");
    }
}

/* NCCL reads its variables once, so this comes before any other use of it. */
static void prepare_nccl(const tes_gpu *gpu)
{
    int nccl, driver;
    NCCL(ncclGetVersion(&nccl));
    TES_CUDA(cudaDriverGetVersion(&driver));
    /* A stale step graph outlives the buffers that it would have registered. */
    setenv("NCCL_GRAPH_REGISTER", "0", 0);
    const char *hazard = tes_avoid_nccl_hangs(nccl);
    const int cores = tes_fewest_cores(gpu->comm);
    if (!gpu->notices || tes_rank(gpu->comm) != 0) return;
    if (gpu->uses_network && hazard) fprintf(gpu->notices, "tessera: warning: %s\n", hazard);
    if (gpu->uses_network && cores < CORES_FOR_A_NETWORK)
        fprintf(gpu->notices,
                "tessera: warning: a rank has under %d cores, so NCCL's network threads will hold "
                "up its steps; give srun --cpus-per-task, or mpirun --bind-to none\n",
                CORES_FOR_A_NETWORK);
    if (tes_rank_count(gpu->comm) > 1 && !tes_nccl_overlaps_in_graphs(nccl, driver))
        fputs("tessera: note: the halo's messages and the mesh's take turns; overlapping them "
              "needs an NCCL after 2.26.2 and a driver for CUDA 12.9\n",
              gpu->notices);
}

void tes_connect(tes_gpu *gpu, const tes_gpu_options *options)
{
    tes_transport *transport = &gpu->transport;
    MPI_Comm comm = gpu->comm;
    prepare_nccl(gpu);
    if (!nccl_keeps_order(comm))
        TES_CUDA(cudaEventCreateWithFlags(&transport->last_operation, cudaEventDisableTiming));
    for (int k = 0; k < TES_STREAMS; k++) {
        if (k == TES_STREAM_BOUNDARY || k == TES_STREAM_TERMS ||
            (k == TES_STREAM_TOP_GRID && !options->sums_top_grid) ||
            (k == TES_STREAM_CVS && !options->sums_cvs))
            continue;
        ncclUniqueId id;
        if (tes_rank(comm) == 0) NCCL(ncclGetUniqueId(&id));
        tes_broadcast(comm, &id, sizeof id);
        ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
        /* Three numbers need one channel, and further ones would only take memory. */
        if (k == TES_STREAM_MOMENTUM) config.minCTAs = config.maxCTAs = 1;
        if (k == TES_STREAM_CVS) config.minCTAs = config.maxCTAs = CV_CHANNELS;
#ifdef TES_NCCL_HAS_GRAPH_MODE
        config.graphUsageMode = 1; /* Graphs, but no mixing: see tes_use_transport(). */
#endif
        NCCL(ncclCommInitRankConfig(&transport->nccl[k], tes_rank_count(comm), id, tes_rank(comm),
                                    &config));
    }
    transport->watchdog = options->watchdog;
    tes_watch_transport(transport);
}

void tes_start_link_clock(tes_gpu *gpu)
{
    tes_transport *transport = &gpu->transport;
    transport->clock = tes_upload(&gpu->base, &(tes_link_clock){0}, sizeof *transport->clock);
    TES_RESERVE(&gpu->base, transport->ends_at, TES_STREAMS);
    TES_CUDA(cudaEventCreateWithFlags(&transport->last_operation, cudaEventDisableTiming));
}

void tes_watch_transport(tes_transport *transport)
{
    tes_watchdog_add_check(transport->watchdog, check_network, transport);
}

void tes_disconnect(tes_transport *transport)
{
    tes_watchdog_add_check(transport->watchdog, NULL, NULL);
    for (int k = 0; k < TES_STREAMS; k++)
        if (transport->nccl[k]) NCCL(ncclCommDestroy(transport->nccl[k]));
    if (transport->last_operation) TES_CUDA(cudaEventDestroy(transport->last_operation));
}

/* NCCL can keep replayed and plain operations in order, but the events that it adds to a graph for
 * that stall the host at each launch. Here the two kinds are never under way together, so that
 * is turned off. The wait covers NCCL's own streams, on which recording may copy its work
 * lists. */
void tes_use_transport(tes_transport *transport, tes_transport_use use)
{
    if ((transport->nccl[0] || transport->clock) && use != transport->use && use != TES_RECORDING)
        TES_CUDA(cudaDeviceSynchronize());
    transport->use = use;
}

static void begin_operation(tes_backend *backend)
{
    tes_transport *transport = &((tes_gpu *)backend)->transport;
    enum cudaStreamCaptureStatus capture;
    TES_CUDA(cudaStreamIsCapturing(tes_queue_of(backend).stream, &capture));
    if (capture == cudaStreamCaptureStatusNone) tes_use_transport(transport, TES_SENDING);
    if (transport->has_operation)
        TES_CUDA(cudaStreamWaitEvent(tes_queue_of(backend).stream, transport->last_operation, 0));
}

static void end_operation(tes_backend *backend)
{
    tes_transport *transport = &((tes_gpu *)backend)->transport;
    if (!transport->last_operation) return;
    TES_CUDA(cudaEventRecord(transport->last_operation, tes_queue_of(backend).stream));
    transport->has_operation = true;
}

static ncclComm_t begin_nccl(tes_backend *backend)
{
    tes_transport *transport = &((tes_gpu *)backend)->transport;
    begin_operation(backend);
    if (backend->direct)
        tes_before_message_kernel(&transport->launch_order, tes_queue_of(backend).stream);
    ncclComm_t own = transport->nccl[backend->stream_id];
    return own ? own : transport->nccl[TES_STREAM_MAIN];
}

static void end_nccl(tes_backend *backend)
{
    tes_transport *transport = &((tes_gpu *)backend)->transport;
    if (backend->direct)
        tes_after_message_kernel(&transport->launch_order, tes_queue_of(backend).stream, false);
    end_operation(backend);
}

/* One group of sends and receives is what ncclAlltoAll expands to, and allows uneven sizes. */
void tes_exchange_gpu(tes_backend *backend, const tes_messages *sends, const tes_messages *receives)
{
    ncclComm_t nccl = begin_nccl(backend);
    cudaStream_t stream = tes_queue_of(backend).stream;
    NCCL(ncclGroupStart());
    for (int64_t k = 0; k < sends->count; k++) {
        const tes_message *m = &sends->at[k];
        if (m->bytes > 0) NCCL(ncclSend(m->data, m->bytes, ncclChar, m->peer, nccl, stream));
    }
    for (int64_t k = 0; k < receives->count; k++) {
        const tes_message *m = &receives->at[k];
        if (m->bytes > 0) NCCL(ncclRecv(m->data, m->bytes, ncclChar, m->peer, nccl, stream));
    }
    NCCL(ncclGroupEnd());
    end_nccl(backend);
}

void tes_sum_gpu(tes_backend *backend, const void *from, void *to, int count, size_t real_bytes)
{
    ncclComm_t nccl = begin_nccl(backend);
    NCCL(ncclAllReduce(from, to, (size_t)count,
                       real_bytes == sizeof(float) ? ncclFloat : ncclDouble, ncclSum, nccl,
                       tes_queue_of(backend).stream));
    end_nccl(backend);
}

/* NCCL's kernel goes first, since it needs whole multiprocessors and has the slower link. */
void tes_exchange_directly_gpu(tes_backend *backend, const tes_direct_exchange *exchange,
                               const tes_messages *other_sends, const tes_messages *other_receives)
{
    tes_gpu *gpu = (tes_gpu *)backend;
    tes_transport *transport = &gpu->transport;
    const bool has_others = other_sends->count + other_receives->count > 0;
    cudaEvent_t event = gpu->event[backend->stream_id];
    cudaStream_t current = tes_queue_of(backend).stream,
                 stream = has_others ? transport->direct_stream[backend->stream_id] : current;
    if (has_others) {
        tes_stream_wait(stream, current, event);
        tes_exchange_gpu(backend, other_sends, other_receives);
    }
    tes_before_message_kernel(&transport->launch_order, stream);
    TES_CUDA(tes_launch_direct(stream, exchange, transport->most_direct_blocks));
    tes_after_message_kernel(&transport->launch_order, stream, true);
    if (has_others) tes_stream_wait(current, stream, event);
}

/* Only the bookings wait for each other. So transfers start in the order of the calls and still
 * overlap, as NCCL's do, and no two streams touch the clock at once. */
void tes_begin_transfer_gpu(tes_backend *backend, const tes_transfer_time *time)
{
    const tes_transport *transport = &((tes_gpu *)backend)->transport;
    begin_operation(backend);
    tes_launch_begin_transfer(tes_queue_of(backend), transport->clock, time,
                              &transport->ends_at[backend->stream_id]);
    TES_CUDA(cudaGetLastError());
    end_operation(backend);
}

void tes_end_transfer_gpu(tes_backend *backend, const tes_copies *copies)
{
    const tes_transport *transport = &((tes_gpu *)backend)->transport;
    tes_launch_end_transfer(tes_queue_of(backend), copies, &transport->ends_at[backend->stream_id]);
    TES_CUDA(cudaGetLastError());
}
