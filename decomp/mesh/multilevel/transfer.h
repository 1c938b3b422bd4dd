/* Restricting a rank's finest piece to every coarser level, and prolonging their potentials back.
 * Each takes one pass for each axis, whatever the number of levels. All local. */
#ifndef TES_DECOMP_MESH_MULTILEVEL_TRANSFER_H
#define TES_DECOMP_MESH_MULTILEVEL_TRANSFER_H

#include "decomp/local.h"
#include "decomp/mesh/multilevel/pieces.h"
#include "kernels/pass/multilevel/transfer.h"

/** Zero-initialise it. */
typedef struct {
    tes_resample_args restriction[3], prolongation[3];
    /** The charges of each level's piece. The finest are the grid's. */
    const void *charges[TES_MOST_LEVELS];
    tes_add_levels_args sum;

    /* The arrays that those point into. */
    void *reals;
    tes_matrix_entry *entry;
} tes_level_transfer;

/** `potential` says where each level's convolution leaves that of its piece. */
void tes_plan_level_transfer(tes_level_transfer *transfer, tes_backend *backend,
                             const tes_levels *levels, const tes_pieces *pieces,
                             const tes_piece_place *potential, const tes_grid *grid);

void tes_restrict(const tes_level_transfer *transfer, tes_local *local);

/** Prolongs the coarser levels' potentials along z and y. */
void tes_begin_prolonging(const tes_level_transfer *transfer, tes_local *local);

/** Ends that, and stores the grid's potential. Adds the energy to a sum unless that is -1. */
void tes_add_levels(const tes_level_transfer *transfer, tes_local *local, int sum_index);

void tes_level_transfer_free(tes_level_transfer *transfer, tes_backend *backend);

#endif
