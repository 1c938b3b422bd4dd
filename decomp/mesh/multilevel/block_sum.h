/* Arrays that are sums of blocks of pieces, in a fixed order. All local. */
#ifndef TES_DECOMP_MESH_MULTILEVEL_BLOCK_SUM_H
#define TES_DECOMP_MESH_MULTILEVEL_BLOCK_SUM_H

#include "decomp/local.h"
#include "decomp/mesh/multilevel/pieces.h"
#include "kernels/pass/multilevel/blocks.h"

typedef TES_ARRAY(tes_grid_block) tes_grid_blocks;

/** A shared block that starts at `at`, in an array of this extent. */
tes_grid_block tes_block_at(const tes_shared_block *shared, const void *at, const int array[3]);

/** Appends the blocks that a piece, whose points are in `array`, shares with a reach. */
void tes_add_shared_blocks(tes_grid_blocks *blocks, const tes_backend *backend, const int size[3],
                           const tes_brick *piece, void *array, const tes_brick *reach);

/** The blocks that add up to an array, in the back end's memory. Zero-initialise it. */
typedef struct {
    tes_grid_block *block;
    uint64_t *mask;
    int own, count; /**< The first `own` are the rank's. */
    int points[3];  /**< The array's. */
} tes_block_table;

/** Leaves `own` as it is. */
void tes_upload_blocks(tes_block_table *table, tes_backend *backend, const tes_grid_blocks *blocks,
                       const int points[3]);

/** Stores the sums of `count` tables, or of the rank's own blocks alone. With a quantum, they are
 *  rounded to it and stored as doubles. */
void tes_sum_blocks(const tes_block_table *table, int count, tes_local *local, bool only_own,
                    tes_quantum quantum, void *const *sum);

void tes_block_table_free(tes_block_table *table, tes_backend *backend);

#endif
