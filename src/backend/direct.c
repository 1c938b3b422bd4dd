#include "backend/direct.h"

#include <stdlib.h>

/* A longer message is limited by the link's rate, which NCCL reaches too. */
enum { MOST_SLOTS = (4 << 20) / TES_CHUNK_BYTES };

static MPI_Comm split_into_nodes(MPI_Comm comm, int node)
{
    MPI_Comm host, whole, group;
    int rank;
    MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_split(host, node, 0, &whole);
    MPI_Comm_rank(whole, &rank);
    MPI_Comm_split(whole, rank / TES_MOST_DIRECT_RANKS, 0, &group);
    MPI_Comm_free(&whole);
    MPI_Comm_free(&host);
    return group;
}

tes_status tes_open_direct(tes_backend *backend, MPI_Comm comm, int node, tes_error *err)
{
    tes_direct *direct = backend->direct = tes_allocate(1, sizeof *direct);
    direct->node = split_into_nodes(comm, node);
    MPI_Comm_size(direct->node, &direct->ranks);
    MPI_Comm_rank(direct->node, &direct->own);
    int rank;
    MPI_Comm_rank(comm, &rank);
    MPI_Allgather(&rank, 1, MPI_INT, direct->rank, 1, MPI_INT, direct->node);
    return backend->ops->map_inboxes(backend, err);
}

void tes_close_direct(tes_backend *backend)
{
    tes_direct *direct = backend->direct;
    if (!direct) return;
    backend->ops->unmap_inboxes(backend);
    MPI_Comm_free(&direct->node);
    free(direct->other_sends.at);
    free(direct->other_receives.at);
    free(direct);
    backend->direct = NULL;
    tes_invalidate_graphs(backend);
}

size_t tes_size_inboxes(tes_direct *direct, size_t bytes)
{
    const size_t for_each_slot =
        sizeof(tes_inbox_slot) * TES_DIRECT_STREAMS * (size_t)direct->ranks;
    direct->slots = tes_clamp((int)(bytes / for_each_slot), 1, MOST_SLOTS);
    return for_each_slot * (size_t)direct->slots;
}

/* A peer's number in the node, or -1. */
static int place_in_node(const tes_direct *direct, int peer)
{
    for (int k = 0; k < direct->ranks; k++)
        if (direct->rank[k] == peer) return k;
    return -1;
}

static tes_inbox_slot *inbox_of(const tes_backend *backend, int receiver, int sender)
{
    const tes_direct *direct = backend->direct;
    return direct->inboxes[receiver] +
           (ptrdiff_t)((int)backend->stream_id * direct->ranks + sender) * direct->slots;
}

/* An inbox holds one message, so any further ones to the same peer are among the others. */
static void divide(const tes_backend *backend, const tes_messages *all, tes_direct_messages *chosen,
                   tes_messages *others)
{
    const tes_direct *direct = backend->direct;
    bool is_taken[TES_MOST_DIRECT_RANKS] = {false};
    others->count = 0;
    for (int64_t k = 0; k < all->count; k++) {
        const tes_message *m = &all->at[k];
        if (m->bytes == 0) continue;
        const int place = place_in_node(direct, m->peer);
        if (place < 0 || is_taken[place] || m->bytes % sizeof(uint32_t) != 0 ||
            m->bytes > (size_t)direct->slots * TES_CHUNK_BYTES) {
            TES_APPEND(*others, *m);
            continue;
        }
        if ((uintptr_t)m->data % sizeof(uint32_t) != 0) tes_abort("bug: a message is not aligned");
        is_taken[place] = true;
        chosen->at[chosen->count++] =
            (tes_direct_message){m->data, inbox_of(backend, direct->own, place),
                                 inbox_of(backend, place, direct->own), (int32_t)m->bytes, m->peer};
        chosen->chunks += tes_chunks_in((int32_t)m->bytes);
    }
}

void tes_exchange_with_neighbours(tes_backend *backend, const tes_messages *sends,
                                  const tes_messages *receives)
{
    tes_direct *direct = backend->direct;
    if (!direct || !direct->is_in_use || (int)backend->stream_id >= TES_DIRECT_STREAMS) {
        tes_exchange(backend, sends, receives);
        return;
    }
    tes_direct_exchange exchange = {.fault = direct->fault, .testing = direct->testing};
    divide(backend, sends, &exchange.sends, &direct->other_sends);
    divide(backend, receives, &exchange.receives, &direct->other_receives);
    if (exchange.sends.count + exchange.receives.count == 0) {
        tes_exchange(backend, sends, receives);
        return;
    }
    for (int64_t k = 0; k < sends->count; k++)
        tes_count_message(backend, (double)sends->at[k].bytes);
    for (int k = 0; direct->clears_receives && k < exchange.receives.count; k++)
        TES_ZERO(backend, exchange.receives.at[k].data, exchange.receives.at[k].bytes);
    backend->ops->exchange_directly(backend, &exchange, &direct->other_sends,
                                    &direct->other_receives);
}

tes_status tes_find_direct_fault(const tes_direct *direct, tes_error *err)
{
    const int fault = *direct->fault, peer = fault / TES_FAULT_KINDS;
    if (fault == 0) return TES_OK;
    if (fault % TES_FAULT_KINDS == TES_LATE_PEER)
        return TES_FAIL(err, TES_EDEVICE, "brick %d had no signal from brick %d in time",
                        direct->rank[direct->own], peer);
    return TES_FAIL(err, TES_EDEVICE, "brick %d got a stale or torn message from brick %d",
                    direct->rank[direct->own], peer);
}

void tes_end_job_on_direct_fault(const tes_direct *direct)
{
    if (!direct || !direct->is_in_use || direct->is_on_trial) return;
    tes_error err;
    if (tes_find_direct_fault(direct, &err) != TES_OK)
        tes_abort("direct exchange has failed: %.200s. No result has been kept since; go on with "
                  "--transport nccl",
                  err.message);
}
