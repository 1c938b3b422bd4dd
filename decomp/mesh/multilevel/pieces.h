/* The geometry of a multilevel mesh: which points each rank has and needs. All local.
 *
 * A rank's *piece* of a level holds what its own atoms put there. Pieces overlap. A level's *reach*
 * is the piece and the stencil's halo around it, and on the top level the whole grid. */
#ifndef TES_DECOMP_MESH_MULTILEVEL_PIECES_H
#define TES_DECOMP_MESH_MULTILEVEL_PIECES_H

#include "decomp/mesh/split.h"

typedef struct {
    tes_brick piece[TES_MOST_LEVELS], reach[TES_MOST_LEVELS];
} tes_pieces;

/** The points of a box of this extent. */
int64_t tes_points_in(const int extent[3]);

/** Those of the rank that the domain is seen from. */
tes_pieces tes_pieces_of(const tes_mesh_split *split, const tes_domain *domain);

/** How many levels, from the finest, go into the exchange with other ranks. */
int tes_exchanged_levels(const tes_mesh_split *split);

/** The first of the next level's points that a point is restricted to, not wrapped. `offset` is for
 *  the transfer's window. */
int tes_coarser_cell(const tes_levels *levels, int level, int axis, int point, double *offset);

/** The points of the transform that convolves a level's reach. */
void tes_transform_points(const tes_levels *levels, const tes_pieces *pieces, int level,
                          int points[3]);

/** A box of points that a piece and a reach have in common, counted from the origin of each. */
typedef struct {
    int in_piece[3], in_reach[3], extent[3];
} tes_shared_block;

/** Either may wrap around the grid, so they can meet twice along each axis. */
enum { TES_MOST_SHARED_BLOCKS = 8 };

/** Stores the blocks that a piece and a reach share on a grid of this size, and counts them. */
int tes_shared_blocks(const int size[3], const tes_brick *piece, const tes_brick *reach,
                      tes_shared_block block[TES_MOST_SHARED_BLOCKS]);

typedef TES_ARRAY(int) tes_ranks;

/** Replaces the list with the other ranks that may share points with this one on an exchanged
 *  level, in rising order. */
void tes_find_level_peers(const tes_mesh_split *split, const tes_domain *domain, tes_ranks *peers);

#endif
