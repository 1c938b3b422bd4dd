/* Host-side collectives. MPI's own errors stay fatal, so its return codes are not checked.
 *
 * Steps and repartitions call these rather than MPI, so that a rehearsal can answer for the other
 * ranks and take their time (see decomp/rehearsal/job.h). */
#ifndef TES_DECOMP_MPI_COLLECTIVE_H
#define TES_DECOMP_MPI_COLLECTIVE_H

#include <mpi.h>

#include "backend/backend.h"

/* Local. */
int tes_rank(MPI_Comm comm);
int tes_rank_count(MPI_Comm comm);

/** Replace each value with its sum, or its maximum, over the ranks. Collective. */
void tes_host_sum(MPI_Comm comm, double *values, int count);
void tes_host_max(MPI_Comm comm, double *values, int count);

/** Both in one collective: so many values are summed, and the `maxima` after them get their
 * maximum. Collective. */
void tes_host_reduce(MPI_Comm comm, double *values, int sums, int maxima);

/** If any rank failed, all leave with the lowest failing rank's error. Collective. */
TES_NODISCARD tes_status tes_agree(MPI_Comm comm, tes_status local, tes_error *err);

/** Makes a call on rank 0, and gives all ranks its status. Collective. */
#define TES_ON_ROOT(comm, call, err) tes_agree(comm, tes_rank(comm) == 0 ? (call) : TES_OK, err)

/** How many lower ranks give the same bytes. Collective. */
int tes_rank_among_equals(MPI_Comm comm, const void *key, int bytes);

/** Broadcasts data of any size from rank 0. Collective. */
void tes_broadcast(MPI_Comm comm, void *data, size_t bytes);

/** tes_exchange() in host memory, of any sizes. Collective over the peers. */
void tes_host_exchange(MPI_Comm comm, const tes_messages *sends, const tes_messages *receives);

/** Gives every rank its own copy of rank 0's model. Collective. */
void tes_broadcast_model(MPI_Comm comm, tes_model *model);

#endif
