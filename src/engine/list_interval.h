/* The steps between two repartitions, replayed from step graphs where that pays. A prune interval
 * is the steps that use one inner list. */
#ifndef TES_ENGINE_LIST_INTERVAL_H
#define TES_ENGINE_LIST_INTERVAL_H

#include "engine/simulation.h"

/** Queues steps that start at a repartition, and neither checks them nor repartitions. Collective.
 */
void tes_queue_list_interval(tes_simulation *sim, int steps);

/* NCCL has all ranks replay graphs that they recorded together. So before a list interval they must
 * agree whether any rank's have gone stale. */

/** Whether this rank's step graphs have gone stale since the ranks last agreed. Local. */
bool tes_graphs_are_stale(const tes_simulation *sim);

/** Takes the maximum of tes_graphs_are_stale() over the ranks. Local, but called on all. */
void tes_settle_graphs(tes_simulation *sim, bool are_stale_anywhere);

/** Finds that maximum, and takes it. Collective. */
void tes_agree_on_graphs(tes_simulation *sim);

#endif
