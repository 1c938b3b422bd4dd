/* Takes out of a pair's formula what can be tabulated beforehand. Local. */
#ifndef TES_FORMULA_HOIST_H
#define TES_FORMULA_HOIST_H

#include "formula/graph.h"

/**
 * Replaces what depends on a pair's particles alone with inputs from TES_SHARED, numbered as the
 * roots first need them.
 *
 * @param whole   Nodes to store with their constant factors, `wholes` of them.
 * @param shared  Receives what those inputs stand for, to be released with free().
 * @return        How many there are.
 */
int tes_hoist_shared(tes_graph *graph, int32_t *roots, int count, const int32_t *whole, int wholes,
                     int32_t **shared);

/** By node: whether it is constant for a given pair of particles. To be released with free(). */
bool *tes_find_fixed_nodes(const tes_graph *graph);

#endif
