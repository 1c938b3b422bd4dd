/* Distances and angles as nodes, so that they are differentiated with the rest. */
#ifndef TES_FORMULA_GEOMETRY_H
#define TES_FORMULA_GEOMETRY_H

#include "formula/graph.h"

typedef struct {
    int32_t along[3];
} tes_point_nodes;

/** The coordinates of a term's atom number `place`, as variables. */
tes_point_nodes tes_place_nodes(tes_graph *graph, int place);

/** The distance of two points, the angle of three or the dihedral of four. If `periodic`, each
 *  point is taken at its image nearest the one before. Where the geometry leaves no direction, the
 *  result has no slope. */
int32_t tes_measure_node(tes_graph *graph, const tes_point_nodes *point, int count, bool periodic);

/** tes_measure_node() of places, where the first place is the origin and all others are at their
 *  images nearest to it already. For an angle it also stores the cosine, which is far cheaper. */
int32_t tes_centred_measure_node(tes_graph *graph, const int *place, int count, bool periodic,
                                 int32_t *cosine);

/** Builds the virial of a strain from the forces on a term's variables, the box's included. */
void tes_virial_nodes(tes_graph *graph, const int32_t *force, int variables,
                      int32_t virial[TES_TENSOR]);

#endif
