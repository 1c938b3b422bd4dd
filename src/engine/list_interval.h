/* The steps between two repartitions, replayed from step graphs where that pays. A prune interval
 * is the steps that use one inner list. */
#ifndef TES_ENGINE_LIST_INTERVAL_H
#define TES_ENGINE_LIST_INTERVAL_H

#include "engine/simulation.h"

/** Queues the list interval's next steps, and neither checks them nor repartitions. Returns the
 * inner list's age after them. Collective. */
int tes_queue_list_interval(tes_simulation *sim, int steps);

/** Makes the step graphs stale, for a change that a caller may make at every step. A few short
 * calls then go without graphs. Local, but called on all ranks. */
void tes_put_off_graphs(tes_simulation *sim);

/* NCCL has all ranks replay graphs that they recorded together. So before a list interval they must
 * agree whether any rank's have gone stale. */

/** Whether this rank's step graphs have gone stale since the ranks last agreed. Local. */
bool tes_graphs_are_stale(const tes_simulation *sim);

/** Takes the maximum of tes_graphs_are_stale() over the ranks. Local, but called on all. */
void tes_settle_graphs(tes_simulation *sim, bool are_stale_anywhere);

/** Finds that maximum, and takes it. Collective. */
void tes_agree_on_graphs(tes_simulation *sim);

#endif
