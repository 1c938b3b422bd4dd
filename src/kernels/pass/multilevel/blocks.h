/* Moving a multilevel mesh's charges between ranks, as boxes of points. An item is a few points
 * along x. Every pass gathers, so its sums have one order. */
#ifndef TES_KERNELS_PASS_MULTILEVEL_BLOCKS_H
#define TES_KERNELS_PASS_MULTILEVEL_BLOCKS_H

#include "kernels/dependent_launch.h"
#include "kernels/pass/multilevel/influence.h"
#include "kernels/resample.h"

/** A box of points within an array of reals. */
typedef struct TES_ALIGNED(16) {
    const void *at; /**< Its first point. */
    int stride[2];  /**< From one x to the next, and from one y. */
    int extent[3];
    int packed_at; /**< Where it lands in the buffer that it is sent from. */
    int first[3];  /**< Where it lands in the array that it is added to. */
} tes_grid_block;

/** The items of an array of this extent. */
TES_INLINE int tes_items_of_box(const int extent[3])
{
    return tes_items_along(extent[0]) * extent[1] * extent[2];
}

typedef struct {
    const tes_grid_block *block;
    const int32_t *first_item; /**< Of each block. */
    int blocks;
    void *buffer;
} tes_pack_blocks_args;

/** For each item of each block. */
TES_PASS(pack_blocks)
{
    const int number = tes_last_at_most(args->first_item, args->blocks, item);
    const tes_grid_block block = args->block[number];
    int at[3];
    tes_indices_of(block.extent, item - args->first_item[number], at);
    const int x = at[0] * TES_POINTS_PER_ITEM, plane = block.extent[1] * block.extent[2];
    const int from = x * block.stride[0] + at[1] * block.stride[1] + at[2];
    const int to = block.packed_at + x * plane + at[1] * block.extent[2] + at[2];
    tes_real value[TES_POINTS_PER_ITEM] = {0};
    tes_await_inputs();
    TES_UNROLL
    for (int j = 0; j < TES_POINTS_PER_ITEM; j++)
        if (x + j < block.extent[0])
            value[j] = ((const tes_real *)block.at)[from + j * block.stride[0]];
    TES_UNROLL
    for (int j = 0; j < TES_POINTS_PER_ITEM; j++)
        if (x + j < block.extent[0]) ((tes_real *)args->buffer)[to + j * plane] = value[j];
}

enum { TES_BLOCKS_PER_MASK = 64 };

/** An array that is the sum of blocks. */
typedef struct {
    const tes_grid_block *block;
    int blocks; /**< Only the first so many count. */
    /** [index][word]: a bit for each block that the items of one index meet. Those along x come
     *  first, then those along y and z. */
    const uint64_t *mask;
    int words;
    int size[3];
    void *sum;
} tes_block_sum;

typedef struct {
    int count;
    tes_block_sum level[TES_MOST_LEVELS];
    /** If there is one, the sums are stored as doubles and rounded to it. */
    tes_quantum quantum;
} tes_sum_blocks_args;

TES_GENERIC void tes_add_block(const tes_grid_block *block, const int at[3], tes_real *sum)
{
    const int x = at[0] * TES_POINTS_PER_ITEM - block->first[0];
    const int from = x * block->stride[0] + (at[1] - block->first[1]) * block->stride[1] + at[2] -
                     block->first[2];
    TES_UNROLL
    for (int j = 0; j < TES_POINTS_PER_ITEM; j++) {
        const bool is_inside = x + j >= 0 && x + j < block->extent[0];
        sum[j] += is_inside ? ((const tes_real *)block->at)[from + j * block->stride[0]] : 0;
    }
}

/** For each item of each array: stores the sum of the blocks that cover it. The coarsest level
 *  comes first, since its points have the most blocks. */
TES_PASS(sum_blocks)
{
    int level = args->count - 1, at[3];
    while (level > 0 && item >= tes_items_of_box(args->level[level].size))
        item -= tes_items_of_box(args->level[level--].size);
    const tes_block_sum *array = &args->level[level];
    const int *size = array->size, along_x = tes_items_along(size[0]);
    tes_indices_of(size, item, at);
    const int x = at[0] * array->words, y = (along_x + at[1]) * array->words;
    const int z = (along_x + size[1] + at[2]) * array->words;
    tes_real sum[TES_POINTS_PER_ITEM] = {0};
    tes_await_inputs();
    for (int word = 0; word < array->words; word++)
        for (uint64_t bits = array->mask[x + word] & array->mask[y + word] & array->mask[z + word];
             bits; bits &= bits - 1) {
            const int k = word * TES_BLOCKS_PER_MASK + TES_LOWEST_BIT(bits);
            if (k >= array->blocks) break;
            const tes_grid_block block = array->block[k];
            tes_add_block(&block, at, sum);
        }
    TES_UNROLL
    for (int j = 0; j < TES_POINTS_PER_ITEM; j++) {
        const int plane = at[0] * TES_POINTS_PER_ITEM + j;
        if (plane >= size[0]) break;
        const int point = (plane * size[1] + at[1]) * size[2] + at[2];
        if (args->quantum.size != 0)
            ((double *)array->sum)[point] = tes_quantize(args->quantum, (double)sum[j]);
        else
            ((tes_real *)array->sum)[point] = sum[j];
    }
}

typedef struct {
    const double *from;
    void *to;
} tes_narrow_reals_args;

/** For each double: stores it in the working precision. */
TES_PASS(narrow_reals)
{
    ((tes_real *)args->to)[item] = (tes_real)args->from[item];
}

#endif
