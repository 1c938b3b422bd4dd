#include "decomp/mpi/sparse_exchange.h"

#include <stdlib.h>

#include "decomp/mpi/collective.h"
#include "decomp/rehearsal/job.h"

/* A rank that has passed the barrier may send for the next round while another still listens in
 * this one, so the rounds take two tags in turn. Tag 0 is tes_host_exchange()'s. */
enum { FIRST_TAG = 1 };

static int by_rank(const void *a, const void *b)
{
    return ((const tes_peer *)a)->rank - ((const tes_peer *)b)->rank;
}

static void take_arrivals(MPI_Comm comm, int tag, tes_peers *senders)
{
    for (;;) {
        int has_arrived;
        MPI_Status status;
        MPI_Iprobe(MPI_ANY_SOURCE, tag, comm, &has_arrived, &status);
        if (!has_arrived) return;
        tes_peer sender = {.rank = status.MPI_SOURCE};
        MPI_Recv(&sender.atoms, 1, MPI_INT, sender.rank, tag, comm, MPI_STATUS_IGNORE);
        TES_APPEND(*senders, sender);
    }
}

/* A synchronous send ends only once it is received. Each rank enters the barrier when its own have
 * ended, so when the barrier ends, every message has been received. */
static void tell_ranks(MPI_Comm comm, int tag, const tes_peers *receivers, tes_peers *senders)
{
    const int count = (int)receivers->count;
    MPI_Request *sends = tes_allocate((size_t)count, sizeof(MPI_Request)), barrier;
    for (int k = 0; k < count; k++)
        MPI_Issend(&receivers->at[k].atoms, 1, MPI_INT, receivers->at[k].rank, tag, comm,
                   &sends[k]);
    for (int are_received = false; !are_received;) {
        take_arrivals(comm, tag, senders);
        MPI_Testall(count, sends, &are_received, MPI_STATUSES_IGNORE);
    }
    MPI_Ibarrier(comm, &barrier);
    for (int has_ended = false; !has_ended;) {
        take_arrivals(comm, tag, senders);
        MPI_Test(&barrier, &has_ended, MPI_STATUS_IGNORE);
    }
    free(sends);
}

/* Takes the time of the counts, of their acknowledgements, and of the barrier. */
static void tell_images(tes_rehearsal *rehearsal, const tes_peers *receivers, tes_peers *senders)
{
    tes_messages out = {0}, in = {0};
    for (int64_t k = 0; k < receivers->count; k++)
        TES_APPEND(*senders, ((tes_peer){tes_opposite_rank(rehearsal, receivers->at[k].rank), 0}));
    for (int64_t k = 0; k < receivers->count; k++) {
        tes_peer *receiver = &receivers->at[k], *sender = &senders->at[k];
        TES_APPEND(out, ((tes_message){receiver->rank, &receiver->atoms, sizeof receiver->atoms}));
        TES_APPEND(in, ((tes_message){sender->rank, &sender->atoms, sizeof sender->atoms}));
    }
    tes_rehearse_host_exchange(rehearsal, &out, &in);
    tes_rehearse_host_exchange(rehearsal, &in, &(tes_messages){0});
    tes_rehearse_host_collective(rehearsal, 0);
    free(in.at);
    free(out.at);
}

void tes_sparse_exchange(MPI_Comm comm, unsigned *round, const tes_peers *receivers,
                         tes_peers *senders)
{
    tes_rehearsal *rehearsal = tes_rehearsal_of(comm);
    senders->count = 0;
    if (rehearsal)
        tell_images(rehearsal, receivers, senders);
    else
        tell_ranks(comm, FIRST_TAG + (int)((*round)++ % 2), receivers, senders);
    if (senders->count > 1)
        qsort(senders->at, (size_t)senders->count, sizeof *senders->at, by_rank);
}

void tes_tell_neighbours(MPI_Comm comm, const tes_peers *neighbours, const tes_peers *receivers,
                         tes_peers *senders)
{
    const int64_t count = neighbours->count;
    int *sent = tes_allocate(2 * (size_t)count, sizeof *sent), *received = sent + count;
    tes_message *send = tes_allocate(2 * (size_t)count, sizeof *send), *receive = send + count;
    int64_t told = 0;
    for (int64_t k = 0; k < count; k++) {
        const int rank = neighbours->at[k].rank;
        if (told < receivers->count && receivers->at[told].rank == rank)
            sent[k] = receivers->at[told++].atoms;
        send[k] = (tes_message){rank, &sent[k], sizeof *sent};
        receive[k] = (tes_message){rank, &received[k], sizeof *received};
    }
    if (told < receivers->count)
        tes_abort("bug: rank %d is no neighbour", receivers->at[told].rank);
    tes_host_exchange(comm, &(tes_messages){.at = send, .count = count},
                      &(tes_messages){.at = receive, .count = count});
    senders->count = 0;
    for (int64_t k = 0; k < count; k++)
        if (received[k] > 0) TES_APPEND(*senders, ((tes_peer){receive[k].peer, received[k]}));
    free(send);
    free(sent);
}
