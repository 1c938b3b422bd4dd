/* Moving a multilevel mesh's charges and potentials between levels. Every pass gathers, so its sums
 * have one order. */
#ifndef TES_KERNELS_PASS_MULTILEVEL_TRANSFER_H
#define TES_KERNELS_PASS_MULTILEVEL_TRANSFER_H

#include "kernels/dependent_launch.h"
#include "kernels/pass/multilevel/influence.h"

/** A pass over a fine grid takes so many points in an item, which share their index arithmetic and
 *  keep more loads in flight. */
enum { TES_POINTS_PER_ITEM = 4 };

TES_INLINE int tes_items_along(int points)
{
    return (points + TES_POINTS_PER_ITEM - 1) / TES_POINTS_PER_ITEM;
}

/** An array of reals in which a piece starts at `first`, and may wrap around. */
typedef struct {
    const void *at;
    int size[3], first[3];
} tes_piece_place;

TES_INLINE int tes_place_index(const tes_piece_place *place, int x, int y, int z)
{
    const int index[3] = {x, y, z};
    int point = 0;
    TES_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        const int size = place->size[axis], along = place->first[axis] + index[axis];
        point = point * size + (along < size ? along : along - size);
    }
    return point;
}

typedef struct TES_ALIGNED(16) {
    float narrow;   /**< The weight, in each precision. */
    int32_t offset; /**< From the start of a line, in reals. */
    double wide;
} tes_matrix_entry;

TES_GENERIC tes_real tes_entry_weight(tes_matrix_entry entry)
{
    return sizeof(tes_real) == sizeof(float) ? (tes_real)entry.narrow : (tes_real)entry.wide;
}

/** A sparse matrix, applied along one axis. Along that axis `from.first` is 0. */
typedef struct {
    tes_piece_place from;
    int extent[3]; /**< Of the result. */
    void *to;
    int width;                     /**< The entries of a row. Shorter rows end in zero weights. */
    const tes_matrix_entry *entry; /**< [place in the row][row] */
} tes_resampling;

TES_INLINE int tes_resampled_points(const tes_resampling *resampling)
{
    return resampling->extent[0] * resampling->extent[1] * resampling->extent[2];
}

/** Rows are padded to a multiple of this many entries, whose loads do not wait for each other. */
enum { TES_ENTRIES_AT_ONCE = 6 };

/** One axis of the restriction to every coarser level, or of the prolongation from each. */
typedef struct {
    int axis, count;
    tes_resampling level[TES_MOST_STENCILS];
} tes_resample_args;

/** For each point of each result. The coarsest level comes first, since it has the longest rows. */
TES_PASS(resample)
{
    int level = args->count - 1, at[3];
    while (level > 0 && item >= tes_resampled_points(&args->level[level]))
        item -= tes_resampled_points(&args->level[level--]);
    const tes_resampling *resampling = &args->level[level];
    tes_indices_of(resampling->extent, item, at);
    const int axis = args->axis, rows = resampling->extent[axis];
    const tes_matrix_entry *entry = resampling->entry + (axis == 0   ? at[0]
                                                         : axis == 1 ? at[1]
                                                                     : at[2]);
    const tes_real *line = (const tes_real *)resampling->from.at +
                           tes_place_index(&resampling->from, axis == 0 ? 0 : at[0],
                                           axis == 1 ? 0 : at[1], axis == 2 ? 0 : at[2]);
    tes_real sum = 0;
    tes_await_inputs();
    TES_UNROLL_BY(3)
    for (int first = 0; first < resampling->width; first += TES_ENTRIES_AT_ONCE) {
        TES_UNROLL
        for (int k = 0; k < TES_ENTRIES_AT_ONCE; k++, entry += rows)
            sum += TES_AS_REAL(tes_entry_weight)(*entry) * line[entry->offset];
    }
    ((tes_real *)resampling->to)[item] = sum;
}

typedef struct {
    tes_resample_args coarser; /**< The prolongation along x, from arrays that do not wrap. */
    tes_piece_place finest;    /**< The potential of the finest level's stencil. */
    const void *charges;
    void *potential;
    int sum_index; /**< The sum that takes the energy, or -1. */
} tes_add_levels_args;

/** For each few points along y of the finest piece: stores the potential of all levels. */
TES_PASS(add_levels)
{
    const int *extent = args->coarser.level[0].extent;
    const int items[3] = {extent[0], tes_items_along(extent[1]), extent[2]};
    int at[3], in_plane[TES_POINTS_PER_ITEM], in_finest[TES_POINTS_PER_ITEM];
    tes_indices_of(items, item, at);
    TES_UNROLL
    for (int j = 0; j < TES_POINTS_PER_ITEM; j++) {
        const int y = tes_min(at[1] * TES_POINTS_PER_ITEM + j, extent[1] - 1);
        in_plane[j] = y * extent[2] + at[2];
        in_finest[j] = tes_place_index(&args->finest, at[0], y, at[2]);
    }
    tes_real sum[TES_POINTS_PER_ITEM];
    tes_await_inputs();
    TES_UNROLL
    for (int j = 0; j < TES_POINTS_PER_ITEM; j++)
        sum[j] = ((const tes_real *)args->finest.at)[in_finest[j]];
    for (int level = 0; level < args->coarser.count; level++) {
        const tes_resampling *coarse = &args->coarser.level[level];
        const tes_matrix_entry *entry = coarse->entry + at[0];
        TES_NO_UNROLL
        for (int first = 0; first < coarse->width; first += TES_ENTRIES_AT_ONCE) {
            TES_UNROLL
            for (int k = 0; k < TES_ENTRIES_AT_ONCE; k++, entry += extent[0]) {
                const tes_real *plane = (const tes_real *)coarse->from.at + entry->offset;
                TES_UNROLL
                for (int j = 0; j < TES_POINTS_PER_ITEM; j++)
                    sum[j] += TES_AS_REAL(tes_entry_weight)(*entry) * plane[in_plane[j]];
            }
        }
    }
    TES_UNROLL
    for (int j = 0; j < TES_POINTS_PER_ITEM; j++) {
        if (at[1] * TES_POINTS_PER_ITEM + j >= extent[1]) break;
        const int point = at[0] * extent[1] * extent[2] + in_plane[j];
        ((tes_real *)args->potential)[point] = sum[j];
        if (args->sum_index >= 0)
            tes_add_to_sum(view, args->sum_index, item,
                           0.5 * sum[j] * ((const tes_real *)args->charges)[point]);
    }
}

#endif
