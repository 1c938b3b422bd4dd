/* Queues a CustomIntegrator's commands, from step graphs where they have come before. */
#ifndef TES_ENGINE_SCHEME_GRAPHS_H
#define TES_ENGINE_SCHEME_GRAPHS_H

#include "engine/simulation.h"

typedef enum { TES_WITHOUT_GRAPHS, TES_GRAPH_FOR_EACH_STEP, TES_GRAPH_FOR_ALL } tes_graph_use;

/** Queues the commands that wait. Collective. */
void tes_flush_commands(tes_simulation *sim, tes_graph_use use);

#endif
