/* The mesh between spreading and gathering: the solve, and the copies around its exchanges. */
#ifndef TES_PASS_MESH_H
#define TES_PASS_MESH_H

#include "model/grid.h"
#include "pass/pass.h"
#include "physics/split.h"

/** Where share `part` of `count` things starts, when `parts` share them as evenly as can be. */
TES_INLINE int tes_share_start(int count, int parts, int part)
{
    return (int)((int64_t)count * part / parts);
}

/** The share that holds a thing. */
TES_INLINE int tes_share_of(int count, int parts, int thing)
{
    return (int)((((int64_t)thing + 1) * parts - 1) / count);
}

typedef struct {
    int size[3];
    int first_row, rows;
    const double *modulus[3]; /**< The window's squared transform along each axis. */
    tes_spectrum spectrum;
    void *influence; /**< Reals: [x][row][z / 2 + 1]. */
} tes_influence_args;

/** The split's spectrum at a grid frequency, or at its mirror image. */
TES_INLINE double tes_mode_spectrum(const tes_view *view, const tes_influence_args *args,
                                    const int index[3], bool mirrored)
{
    tes_dvec k = {0, 0, 0};
    for (int axis = 0; axis < 3; axis++) {
        const int n = args->size[axis], at = mirrored ? (n - index[axis]) % n : index[axis];
        k = tes_add_scaled(k, 2 * TES_PI * (at < (n + 1) / 2 ? at : at - n), view->box->dual[axis]);
    }
    return tes_dot(k, k) > 0 ? tes_spectrum_at(&args->spectrum, tes_dot(k, k)) : 0;
}

/** For each mode of this rank. In a tilted box a Nyquist mode and its mirror image differ in
 *  length; their mean is what a complex transform, such as OpenMM's reference one, applies. */
TES_PASS(influence)
{
    const int depth = args->size[2] / 2 + 1;
    const int index[3] = {item / depth / args->rows, args->first_row + item / depth % args->rows,
                          item % depth};
    double value =
        (tes_mode_spectrum(view, args, index, false) + tes_mode_spectrum(view, args, index, true)) /
        (2 * tes_box_volume(view->box));
    for (int axis = 0; axis < 3; axis++) value /= args->modulus[axis][index[axis]];
    ((tes_real *)args->influence)[item] = (tes_real)value;
}

typedef struct {
    int size_z;
    const void *influence;
    void *spectrum;
    int force; /**< The index that the energy counts towards, or -1. */
} tes_solve_args;

/** For each mode of this rank. */
TES_PASS(solve)
{
    tes_real *mode = (tes_real *)args->spectrum + 2 * (int64_t)item;
    const tes_real influence = ((const tes_real *)args->influence)[item];
    const tes_real re = mode[0], im = mode[1];
    mode[0] = influence * re;
    mode[1] = influence * im;
    if (args->force < 0) return;
    const int z = item % (args->size_z / 2 + 1);
    const double weight = z == 0 || 2 * z == args->size_z ? 0.5 : 1; /* Others stand for two. */
    tes_energy_add(view, args->force, item, weight * influence * (re * re + im * im));
}

/** The planes of one rank's brick that lie in this rank's slab. */
typedef struct {
    int first;       /**< Its first point in the buffer. */
    tes_brick brick; /**< Its origin along x is counted from the slab's. */
} tes_piece;

typedef struct {
    const tes_piece *piece;
    int pieces;
    int size[3];
    void *buffer, *charges, *potential;
    bool adding; /**< To the slab's charges. Otherwise it takes the potential, and clears them. */
} tes_slab_copy_args;

/** For each point of the buffer. */
TES_PASS(slab_copy)
{
    int low = 0, high = args->pieces;
    while (high - low > 1) {
        const int middle = (low + high) / 2;
        if (args->piece[middle].first <= item)
            low = middle;
        else
            high = middle;
    }
    const tes_brick *brick = &args->piece[low].brick;
    const int within = item - args->piece[low].first, row = within / brick->extent[2];
    const int64_t x = brick->origin[0] + row / brick->extent[1];
    const int y = tes_modulo(brick->origin[1] + row % brick->extent[1], args->size[1]);
    const int z = tes_modulo(brick->origin[2] + within % brick->extent[2], args->size[2]);
    const int64_t point = (x * args->size[1] + y) * args->size[2] + z;
    if (args->adding) {
        tes_atomic_add((tes_real *)args->charges + point, ((tes_real *)args->buffer)[item]);
        return;
    }
    ((tes_real *)args->buffer)[item] = ((tes_real *)args->potential)[point];
    ((tes_real *)args->charges)[point] = 0;
}

typedef struct {
    int planes, size_y, depth, slabs;
    void *by_plane;
    void *buffer; /**< [slab][plane][that slab's row][z] */
    bool packing;
} tes_transpose_args;

/** For each mode of this rank's planes. */
TES_PASS(transpose)
{
    const int plane = item / args->depth / args->size_y, y = item / args->depth % args->size_y;
    const int slab = tes_share_of(args->size_y, args->slabs, y);
    const int64_t first = tes_share_start(args->size_y, args->slabs, slab);
    const int64_t rows = tes_share_start(args->size_y, args->slabs, slab + 1) - first;
    const int64_t line = first * args->planes + plane * rows + (y - first);
    tes_real *packed = (tes_real *)args->buffer + 2 * (line * args->depth + item % args->depth);
    tes_real *mode = (tes_real *)args->by_plane + 2 * (int64_t)item;
    tes_real *to = args->packing ? packed : mode;
    const tes_real *from = args->packing ? mode : packed;
    to[0] = from[0];
    to[1] = from[1];
}

#endif
