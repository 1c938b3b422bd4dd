/* Exchanges with neighbours, whose messages within a node go directly (see kernels/direct.h).
 *
 * Inboxes have a fixed size and never move, so a repartition sets nothing up. Both ends know a
 * message's size, and so agree that one which does not fit goes as in tes_exchange(). */
#ifndef TES_BACKEND_DIRECT_H
#define TES_BACKEND_DIRECT_H

#include <mpi.h>

#include "backend/backend.h"
#include "kernels/direct.h"

/** Each of the first streams has inboxes of its own, since their exchanges may overlap. */
enum { TES_DIRECT_STREAMS = TES_STREAM_MESH + 1 };

typedef struct tes_direct {
    MPI_Comm node; /**< The ranks that map each other's inboxes. */
    int ranks, own;
    int rank[TES_MOST_DIRECT_RANKS]; /**< Their numbers in the back end's communicator. */

    /* Set by the back end's `map_inboxes`. */
    int slots;                                      /**< Of one inbox. */
    tes_inbox_slot *inboxes[TES_MOST_DIRECT_RANKS]; /**< Each rank's, as [stream][sender][slot]. */
    volatile int32_t *fault;                        /**< See tes_direct_exchange. */

    bool is_in_use;
    bool is_on_trial; /**< Whether a fault leaves the job running. */
    /** Keeps what an earlier exchange has left from passing for a message. */
    bool clears_receives;
    tes_direct_testing testing;
    tes_messages other_sends, other_receives;
} tes_direct;

/** Maps the inboxes of the ranks of `comm` that are on this host and give the same `node`, in
 *  groups of up to TES_MOST_DIRECT_RANKS. They are not yet in use. Fails with TES_EDEVICE, not
 *  always on every rank, and must be closed even then. Collective. */
TES_NODISCARD tes_status tes_open_direct(tes_backend *backend, MPI_Comm comm, int node,
                                         tes_error *err);

/** Does nothing unless it is open. Collective. */
void tes_close_direct(tes_backend *backend);

/** For `map_inboxes`: sets `slots` for a rank's inboxes to take about so many bytes, and returns
 *  what they do take. Local. */
size_t tes_size_inboxes(tes_direct *direct, size_t bytes);

/** tes_exchange(), but directly where that is in use and can be done. Both ends of a message must
 *  call this, on the same stream. Collective over the peers. */
void tes_exchange_with_neighbours(tes_backend *backend, const tes_messages *sends,
                                  const tes_messages *receives);

/** Fails with TES_EDEVICE if any exchange that has finished had a fault. Local. */
TES_NODISCARD tes_status tes_find_direct_fault(const tes_direct *direct, tes_error *err);

/** Ends the job after such a fault, unless on trial. A back end calls this before the host can see
 *  anything that an exchange has led to. Accepts NULL. Local. */
void tes_end_job_on_direct_fault(const tes_direct *direct);

#endif
