/* Moving a multilevel mesh's charges or potential from one level's piece to the next, by a sparse
 * matrix for each axis. Each x plane of the result is made on its own, in a little scratch memory:
 * along x, then y, then z. Every point gathers, so its sum has one order. */
#ifndef TES_KERNELS_RESAMPLE_H
#define TES_KERNELS_RESAMPLE_H

#include "base/portable.h"

/** Rows are padded to a multiple of this many entries, whose loads do not wait for each other. */
enum { TES_ENTRIES_AT_ONCE = 6 };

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

TES_INLINE int tes_place_along(const tes_piece_place *place, int axis, int index)
{
    const int along = place->first[axis] + index;
    return along < place->size[axis] ? along : along - place->size[axis];
}

TES_INLINE int tes_place_in_plane(const tes_piece_place *place, int y, int z)
{
    return tes_place_along(place, 1, y) * place->size[2] + tes_place_along(place, 2, z);
}

/** An entry takes the room of two reals. Its offset is from the start of a line, in reals. */
#ifdef __cplusplus
template <typename real> struct TES_ALIGNED(2 * sizeof(real)) tes_matrix_entry_of {
    real weight;
    int32_t offset;
};
#define tes_matrix_entry tes_matrix_entry_of<tes_real>
#else
typedef struct {
    double weight;
    int32_t offset;
} tes_matrix_entry;
#endif

typedef struct {
    tes_piece_place from;
    tes_piece_place addend; /**< Is added to the result, unless `at` is NULL. */
    void *to;
    int before[3], after[3]; /**< The extents of the two pieces. */
    int width[3];            /**< The entries of a row. Shorter rows end in zero weights. */
    /** The matrices: along y and z as [place in the row][row], then along x as [row][place]. */
    const void *entry;
    /** The scratch of all planes, where each needs over TES_FAST_SCRATCH_BYTES. Else NULL. */
    void *scratch;
} tes_resampling;

enum { TES_FAST_SCRATCH_BYTES = 48 * 1024 };

/** A plane's scratch starts with its copy of the entries along y, z and x. */
typedef struct {
    int first_entry[3], entries;
    int along_x, along_y, reals; /**< Where two results start, and the scratch ends. */
} tes_resampling_layout;

TES_ON_BOTH_SIDES tes_resampling_layout tes_lay_out_resampling(const tes_resampling *r)
{
    tes_resampling_layout layout;
    layout.first_entry[1] = 0;
    layout.first_entry[2] = r->width[1] * r->after[1];
    layout.first_entry[0] = layout.first_entry[2] + r->width[2] * r->after[2];
    layout.entries = layout.first_entry[0] + r->width[0];
    layout.along_x = 2 * layout.entries;
    layout.along_y = layout.along_x + r->before[1] * r->before[2];
    layout.reals = layout.along_y + r->after[1] * r->before[2];
    layout.reals += layout.reals & 1;
    return layout;
}

/** The stages of a plane. All items of one must be done before the next begins. */
typedef enum { TES_COPY_ENTRIES, TES_ALONG_X, TES_ALONG_Y, TES_ALONG_Z } tes_resampling_stage;

TES_INLINE int tes_resampling_items(const tes_resampling *r, tes_resampling_stage stage)
{
    if (stage == TES_COPY_ENTRIES) return tes_lay_out_resampling(r).entries;
    if (stage == TES_ALONG_X) return tes_items_along(r->before[1]) * r->before[2];
    return stage == TES_ALONG_Y ? r->after[1] * r->before[2]
                                : tes_items_along(r->after[1]) * r->after[2];
}

/** Adds a row's product with each of `count` lines, which start at `first[j]`. */
TES_GENERIC void tes_add_row(const tes_matrix_entry *entry, int width, int entry_stride,
                             const tes_real *from, const int *first, int count, tes_real *sum)
{
    TES_NO_UNROLL
    for (int done = 0; done < width; done += TES_ENTRIES_AT_ONCE) {
        TES_UNROLL
        for (int k = 0; k < TES_ENTRIES_AT_ONCE; k++, entry += entry_stride) {
            const tes_matrix_entry own = *entry;
            TES_UNROLL
            for (int j = 0; j < count; j++) sum[j] += own.weight * from[own.offset + first[j]];
        }
    }
}

TES_GENERIC void tes_resample_along_x(const tes_resampling *r, int item, tes_real *scratch)
{
    const tes_resampling_layout layout = tes_lay_out_resampling(r);
    const int length = r->before[2], few = (int)((unsigned)item / (unsigned)length);
    const int y = few * TES_POINTS_PER_ITEM, z = item - few * length;
    int first[TES_POINTS_PER_ITEM];
    tes_real sum[TES_POINTS_PER_ITEM] = {0};
    TES_UNROLL
    for (int j = 0; j < TES_POINTS_PER_ITEM; j++)
        first[j] = tes_place_in_plane(&r->from, tes_min(y + j, r->before[1] - 1), z);
    tes_add_row((const tes_matrix_entry *)scratch + layout.first_entry[0], r->width[0], 1,
                (const tes_real *)r->from.at, first, TES_POINTS_PER_ITEM, sum);
    TES_UNROLL
    for (int j = 0; j < TES_POINTS_PER_ITEM; j++)
        if (y + j < r->before[1]) scratch[layout.along_x + (y + j) * length + z] = sum[j];
}

TES_GENERIC void tes_resample_along_y(const tes_resampling *r, int item, tes_real *scratch)
{
    const tes_resampling_layout layout = tes_lay_out_resampling(r);
    const int y = (int)((unsigned)item / (unsigned)r->before[2]);
    const int first = layout.along_x + item - y * r->before[2];
    tes_real sum = 0;
    tes_add_row((const tes_matrix_entry *)scratch + layout.first_entry[1] + y, r->width[1],
                r->after[1], scratch, &first, 1, &sum);
    scratch[layout.along_y + item] = sum;
}

TES_GENERIC void tes_resample_along_z(const tes_resampling *r, int x, int item,
                                      const tes_real *scratch)
{
    const tes_resampling_layout layout = tes_lay_out_resampling(r);
    const tes_piece_place *addend = &r->addend;
    const int length = r->after[2], few = (int)((unsigned)item / (unsigned)length);
    const int y = few * TES_POINTS_PER_ITEM, z = item - few * length;
    const int plane = tes_place_along(addend, 0, x) * addend->size[1] * addend->size[2];
    int first[TES_POINTS_PER_ITEM];
    tes_real sum[TES_POINTS_PER_ITEM] = {0}, added[TES_POINTS_PER_ITEM];
    TES_UNROLL
    for (int j = 0; j < TES_POINTS_PER_ITEM; j++) {
        const int row = tes_min(y + j, r->after[1] - 1);
        first[j] = layout.along_y + row * r->before[2];
        added[j] = addend->at
                       ? ((const tes_real *)addend->at)[plane + tes_place_in_plane(addend, row, z)]
                       : 0;
    }
    tes_add_row((const tes_matrix_entry *)scratch + layout.first_entry[2] + z, r->width[2], length,
                scratch, first, TES_POINTS_PER_ITEM, sum);
    TES_UNROLL
    for (int j = 0; j < TES_POINTS_PER_ITEM; j++)
        if (y + j < r->after[1])
            ((tes_real *)r->to)[(x * r->after[1] + y + j) * length + z] = sum[j] + added[j];
}

TES_GENERIC void tes_resample_item(const tes_resampling *r, tes_resampling_stage stage, int x,
                                   int item, tes_real *scratch)
{
    const int skipped = item < tes_lay_out_resampling(r).first_entry[0] ? 0 : x * r->width[0];
    if (stage == TES_COPY_ENTRIES)
        ((tes_matrix_entry *)scratch)[item] = ((const tes_matrix_entry *)r->entry)[item + skipped];
    else if (stage == TES_ALONG_X)
        tes_resample_along_x(r, item, scratch);
    else if (stage == TES_ALONG_Y)
        tes_resample_along_y(r, item, scratch);
    else
        tes_resample_along_z(r, x, item, scratch);
}

#endif
