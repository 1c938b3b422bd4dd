/* Restricting a rank's finest piece to each coarser level in turn, and prolonging their potentials
 * back. All local. */
#ifndef TES_DECOMP_MESH_MULTILEVEL_TRANSFER_H
#define TES_DECOMP_MESH_MULTILEVEL_TRANSFER_H

#include "decomp/local.h"
#include "decomp/mesh/multilevel/pieces.h"

/** Zero-initialise it. */
typedef struct {
    int count;
    /** From each level to the next, and back. */
    tes_resampling restriction[TES_MOST_STENCILS], prolongation[TES_MOST_STENCILS];
    /** The charges of each level's piece. The finest are the grid's; prolonging spoils the others.
     */
    void *charges[TES_MOST_LEVELS];
} tes_level_transfer;

/** `potential` says where each level's convolution leaves that of its piece. */
void tes_plan_level_transfer(tes_level_transfer *transfer, tes_backend *backend,
                             const tes_levels *levels, const tes_pieces *pieces,
                             const tes_piece_place *potential, const tes_grid *grid);

void tes_restrict(const tes_level_transfer *transfer, tes_backend *backend);

/** Stores the potential of all levels as the grid's. */
void tes_prolong(const tes_level_transfer *transfer, tes_backend *backend);

void tes_level_transfer_free(tes_level_transfer *transfer, tes_backend *backend);

#endif
