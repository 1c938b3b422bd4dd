/* Distances and angles as nodes, so that they are differentiated with the rest. */
#ifndef TES_FORMULA_GEOMETRY_H
#define TES_FORMULA_GEOMETRY_H

#include "formula/graph.h"

typedef struct {
    int32_t along[3];
} tes_point_nodes;

/** The variables of one of a term's places. */
tes_point_nodes tes_place_nodes(tes_graph *graph, int place);

/** The distance of two points, the angle of three or the dihedral of four. If it is periodic, each
 *  is taken at its image nearest the one before. Where that leaves no direction, it has no slope.
 */
int32_t tes_measure_node(tes_graph *graph, const tes_point_nodes *point, int count, bool periodic);

/** From the forces on a term's variables, the box's included, to the virial of a strain. */
void tes_virial_nodes(tes_graph *graph, const int32_t *force, int variables,
                      int32_t virial[TES_TENSOR]);

#endif
