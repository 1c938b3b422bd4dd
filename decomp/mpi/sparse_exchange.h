/* Telling a few ranks that do not expect it, at a cost that does not grow with the job beyond a
 * barrier's logarithm. This is NBX: Hoefler, Siebert and Lumsdaine, PPoPP 2010. */
#ifndef TES_DECOMP_MPI_SPARSE_EXCHANGE_H
#define TES_DECOMP_MPI_SPARSE_EXCHANGE_H

#include <mpi.h>

#include "base/memory.h"

/** Another rank, and how many atoms or other items go to it or come from it. */
typedef struct {
    int rank, atoms;
} tes_peer;

typedef TES_ARRAY(tes_peer) tes_peers;

/** Gives each rank in `receivers` its count, zeros too, and replaces `senders` with the ranks that
 * gave this one a count, in rank order. A rank may list itself, but none twice. `round` counts the
 * calls on this communicator, from zero. Collective. */
void tes_sparse_exchange(MPI_Comm comm, unsigned *round, const tes_peers *receivers,
                         tes_peers *senders);

/** The same without a barrier, where all receivers are among some `neighbours`. Those are in rank
 * order, as are the receivers, and each has this rank among its own. Leaves out counts of zero.
 * Collective over the neighbours. */
void tes_tell_neighbours(MPI_Comm comm, const tes_peers *neighbours, const tes_peers *receivers,
                         tes_peers *senders);

#endif
