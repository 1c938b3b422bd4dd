/* Ends a job that would otherwise hang, with tes_abort() and the name of the rank at fault.
 *
 * On each rank a thread sends heartbeats to the rank before it, and listens for those of the rank
 * after it. A rank that is merely busy therefore passes, for however long, and it does not matter
 * in which library the others are blocked. Every function accepts NULL, and then does nothing. */
#ifndef TES_DECOMP_MPI_WATCHDOG_H
#define TES_DECOMP_MPI_WATCHDOG_H

#include <mpi.h>

#include "base/portable.h"

typedef struct tes_watchdog tes_watchdog;

/** Queued work may take this many timeouts. It is longer than one, so that a silent rank is named
 *  before those that wait for it give up. */
#define TES_TIMEOUTS_FOR_WORK 5

/** Starts watching. `timeout` is in seconds. Without MPI_THREAD_MULTIPLE on every rank there are no
 * heartbeats, and the thread watches only the work and the check of its own rank. Collective. */
tes_watchdog *tes_watchdog_start(MPI_Comm comm, double timeout);

/** Has the thread call `check` now and then, until that is replaced or NULL. Local. */
void tes_watchdog_add_check(tes_watchdog *watchdog, void (*check)(void *), void *context);

/** Says that work is being queued on a device, or that all of it has finished. Local. */
void tes_watchdog_expect(tes_watchdog *watchdog, bool working);

/** What tes_watchdog_expect() was last told. Local. */
bool tes_watchdog_expects(tes_watchdog *watchdog);

/** Stops and releases a watchdog. MPI_Finalize() ends the thread of one that is left running.
 * Collective. */
void tes_watchdog_stop(tes_watchdog *watchdog);

#endif
