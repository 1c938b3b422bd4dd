#include "decomp/mesh/multilevel/block_sum.h"

#include <stdlib.h>
#include <string.h>

tes_grid_block tes_block_at(const tes_shared_block *shared, const void *at, const int array[3])
{
    const int *extent = shared->extent, *first = shared->in_reach;
    return (tes_grid_block){.at = at,
                            .stride = {array[1] * array[2], array[2]},
                            .extent = {extent[0], extent[1], extent[2]},
                            .first = {first[0], first[1], first[2]}};
}

void tes_add_shared_blocks(tes_grid_blocks *blocks, const tes_backend *backend, const int size[3],
                           const tes_brick *piece, void *array, const tes_brick *reach)
{
    tes_shared_block shared[TES_MOST_SHARED_BLOCKS];
    const int count = tes_shared_blocks(size, piece, reach, shared);
    for (int k = 0; k < count; k++) {
        const int *at = shared[k].in_piece;
        const int64_t first = tes_brick_row(piece, at[0], at[1]) + at[2];
        TES_APPEND(*blocks,
                   tes_block_at(&shared[k], tes_skip_reals(backend, array, first), piece->extent));
    }
}

static int mask_words(int blocks)
{
    return (blocks + TES_BLOCKS_PER_MASK - 1) / TES_BLOCKS_PER_MASK;
}

void tes_upload_blocks(tes_block_table *table, tes_backend *backend, const tes_grid_blocks *blocks,
                       const int points[3])
{
    memcpy(table->points, points, sizeof table->points);
    table->count = (int)blocks->count;
    const int indices[3] = {tes_items_along(table->points[0]), table->points[1], table->points[2]};
    const int64_t words = mask_words(table->count),
                  all = words * (indices[0] + indices[1] + indices[2]);
    uint64_t *mask = tes_allocate((size_t)all, sizeof *mask);
    for (int k = 0; k < table->count; k++)
        for (int axis = 0, before = 0; axis < 3; before += indices[axis++])
            for (int at = 0; at < blocks->at[k].extent[axis]; at++) {
                const int index =
                    (blocks->at[k].first[axis] + at) / (axis == 0 ? TES_POINTS_PER_ITEM : 1);
                mask[(before + index) * words + k / TES_BLOCKS_PER_MASK] |=
                    (uint64_t)1 << k % TES_BLOCKS_PER_MASK;
            }
    TES_RESERVE(backend, table->block, table->count);
    TES_COPY(backend, table->block, blocks->at, table->count);
    TES_RESERVE(backend, table->mask, all);
    TES_COPY(backend, table->mask, mask, all);
    free(mask);
}

void tes_sum_blocks(const tes_block_table *table, int count, tes_local *local, bool only_own,
                    tes_quantum quantum, void *const *sum)
{
    tes_sum_blocks_args args = {.count = count, .quantum = quantum};
    int items = 0;
    for (int k = 0; k < count; k++, table++) {
        const int *points = table->points;
        args.level[k] = (tes_block_sum){.block = table->block,
                                        .blocks = only_own ? table->own : table->count,
                                        .mask = table->mask,
                                        .words = mask_words(table->count),
                                        .size = {points[0], points[1], points[2]},
                                        .sum = sum[k]};
        items += tes_items_of_box(points);
    }
    tes_each(local, TES_PASS_sum_blocks, &args, items);
}

void tes_block_table_free(tes_block_table *table, tes_backend *backend)
{
    tes_release(backend, table->block);
    tes_release(backend, table->mask);
}
