/* Who holds which part of the mesh. All local.
 *
 * Either every rank sums and transforms all of it, or each spreads into a brick of the grid, and a
 * few or all ranks hold slabs of x planes. Those ranks also hold ranges of the y rows after the
 * transpose. Slabs and ranges may be uneven or empty. With levels there are bricks, but no slabs.
 */
#ifndef TES_DECOMP_MESH_SPLIT_H
#define TES_DECOMP_MESH_SPLIT_H

#include "decomp/domain.h"
#include "decomp/mpi/rank_grid.h"
#include "kernels/pass/mesh.h"
#include "model/ewald/params.h"

/** How the ranks put a multilevel mesh's top grid together. */
typedef enum {
    TES_TOP_IN_EXCHANGE, /**< Its pieces go to all ranks, in the other levels' exchange. */
    TES_TOP_BY_SUM,      /**< By an all-reduce. */
    TES_TOP_BY_RELAY     /**< See decomp/mesh/multilevel/relay.h. */
} tes_top_route;

typedef struct {
    int size[3];
    int order;                /**< Of the window. */
    double margin;            /**< How far an atom may be outside its rank's brick, in nm. */
    int slabs;                /**< At most one for each rank. */
    const tes_levels *levels; /**< Or NULL. With neither, every rank has the whole mesh. */
    tes_top_route top_route;
    const tes_rank_grid *ranks;
    /** Whether the chain of the levels is so long that the main stream's work waits for the
     *  restriction, which it would slow. */
    bool holds_back_pairs;
} tes_mesh_split;

/** The grid points that a rank's atoms can touch. */
tes_brick tes_brick_of(const tes_mesh_split *split, const tes_domain *domain);

/** Sets the origin and the extent of that brick along one axis. They depend only on the domain's
 *  place along this axis and those before it. */
void tes_fit_brick_along(const tes_mesh_split *split, const tes_domain *domain, int axis,
                         tes_brick *brick);

/** Slabs are dealt evenly over the ranks, so that each lies near the bricks that feed it. */
int tes_slab_holder(const tes_mesh_split *split, int ranks, int slab);

/** The slab that a rank holds, or -1. */
int tes_slab_held(const tes_mesh_split *split, int ranks, int rank);

typedef struct {
    int first, count;
} tes_slab_part;

/** A slab's planes (axis 0), or its rows (axis 1). None for slab -1. */
tes_slab_part tes_slab_part_of(const tes_mesh_split *split, int axis, int slab);

/** The complex numbers that one slab sends to another in the transpose, with padding. */
int64_t tes_transposed_modes(const tes_mesh_split *split, int from, int to);

/** A run of a brick's planes that lies in one slab. */
typedef struct {
    int slab;
    int in_brick, in_slab, planes;
} tes_overlap;

/** Steps to the brick's next run, from a zeroed one. False after the last. */
bool tes_next_overlap(const tes_mesh_split *split, const tes_brick *brick, tes_overlap *run);

#endif
