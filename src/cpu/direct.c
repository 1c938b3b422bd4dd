/* Direct exchange through an MPI window of shared memory. It is no faster than MPI's messages, but
 * tests the GPU's protocol without one. */
#include "backend/direct.h"

#include <sched.h>

#include "cpu/ops.h"

/* Small, since containers limit shared memory. */
enum { INBOX_BYTES = 4 << 20 };

/* A window need not start at an address that suits a slot. Every process maps it at the same offset
 * within a page. */
static tes_inbox_slot *first_slot_in(char *window)
{
    return (tes_inbox_slot *)(window + -(uintptr_t)window % _Alignof(tes_inbox_slot));
}

tes_status tes_map_inboxes_cpu(tes_backend *backend, TES_UNUSED tes_error *err)
{
    tes_direct *direct = backend->direct;
    tes_shared_inboxes *shared = tes_shared_inboxes_of(backend);
    const size_t bytes = tes_size_inboxes(direct, INBOX_BYTES);
    char *start;
    MPI_Win_allocate_shared((MPI_Aint)(bytes + _Alignof(tes_inbox_slot)), 1, MPI_INFO_NULL,
                            direct->node, (void *)&start, &shared->window);
    memset(first_slot_in(start), 0, bytes);
    for (int k = 0; k < direct->ranks; k++) {
        MPI_Win_shared_query(shared->window, k, &(MPI_Aint){0}, &(int){0}, (void *)&start);
        direct->inboxes[k] = first_slot_in(start);
    }
    shared->fault = 0;
    direct->fault = &shared->fault;
    MPI_Barrier(direct->node);
    return TES_OK;
}

void tes_unmap_inboxes_cpu(tes_backend *backend)
{
    MPI_Barrier(backend->direct->node);
    MPI_Win_free(&tes_shared_inboxes_of(backend)->window);
}

static int64_t nanoseconds(void)
{
    return (int64_t)(1e9 * MPI_Wtime());
}

/* The peer may be waiting for a message that MPI has yet to send from here. */
static void idle(const tes_direct *direct)
{
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, direct->node, &(int){0}, MPI_STATUS_IGNORE);
    sched_yield();
}

static bool wait_for(const tes_direct *direct, const tes_direct_exchange *exchange, int peer,
                     const uint64_t *counter, uint64_t wanted)
{
    const int64_t start = nanoseconds(), delay = tes_chunk_delay(exchange, start);
    while (delay > 0 && nanoseconds() - start < delay) idle(direct);
    while (tes_load_acquire(counter) < wanted) {
        if (tes_wait_has_failed(exchange, peer, nanoseconds() - start)) return false;
        idle(direct);
    }
    return true;
}

static void send_chunk(const tes_direct *direct, const tes_direct_exchange *exchange,
                       tes_direct_message chunk)
{
    const uint64_t number = chunk.own->sent + 1;
    if (!wait_for(direct, exchange, chunk.peer, &chunk.own->acknowledged, number - 1)) return;
    char *to = tes_chunk_destination(exchange, &chunk, number);
    tes_signal_chunk(&chunk, number, tes_copy_chunk(to, chunk.data, chunk.bytes, 0, 1));
}

static void receive_chunk(const tes_direct *direct, const tes_direct_exchange *exchange,
                          tes_direct_message chunk)
{
    const uint64_t number = chunk.own->received + 1;
    if (!wait_for(direct, exchange, chunk.peer, &chunk.own->arrived, number)) return;
    const uint64_t sum = tes_copy_chunk(chunk.data, chunk.own->payload, chunk.bytes, 0, 1);
    if (exchange->testing.poisons) memset(chunk.own->payload, 0xff, (size_t)chunk.bytes);
    tes_acknowledge_chunk(exchange, &chunk, number, sum);
}

void tes_exchange_directly_cpu(tes_backend *backend, const tes_direct_exchange *exchange,
                               const tes_messages *other_sends, const tes_messages *other_receives)
{
    const tes_direct *direct = backend->direct;
    for (int k = 0; k < exchange->sends.chunks; k++)
        send_chunk(direct, exchange, tes_chunk_at(&exchange->sends, k));
    backend->ops->exchange(backend, other_sends, other_receives);
    for (int k = 0; k < exchange->receives.chunks; k++)
        receive_chunk(direct, exchange, tes_chunk_at(&exchange->receives, k));
    tes_end_job_on_direct_fault(direct);
}
