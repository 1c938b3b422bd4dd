/* Step graphs for the CPU back end. As in a CUDA graph, a recording runs nothing, and keeps each
 * operation with a copy of all that it takes from the host. */
#ifndef TESTS_SUPPORT_RECORDER_H
#define TESTS_SUPPORT_RECORDER_H

#include "engine/simulation.h"

typedef struct {
    int recordings, replays;
    int unconnected; /**< The recorded messages whose peer no plain message had gone to or come
                        from. */
} graph_counts;

/** Has one simulation at a time use graphs: these on the CPU, and CUDA's on a GPU. */
void start_recorder(tes_simulation *sim);

graph_counts recorder_counts(void);

/** Call it before the simulation is destroyed. */
void stop_recorder(tes_simulation *sim);

/** Calls `work` now or, within a recording, at each replay with a copy of the data. */
void queue_host_work(void (*work)(const void *data), const void *data, size_t bytes);

#endif
