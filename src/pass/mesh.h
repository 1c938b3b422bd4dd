/* The mesh between spreading and gathering: the solve, and the copies around its exchanges. */
#ifndef TES_PASS_MESH_H
#define TES_PASS_MESH_H

#include "model/grid.h"
#include "pass/pass.h"
#include "physics/spectrum.h"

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

/** This rank's modes, as [x][row][z / 2 + 1]. */
typedef struct {
    int size[3];
    int waves[3]; /**< As in tes_scheme. */
    int first_row, rows;
    const double *modulus[3]; /**< The window's squared transform along each axis. */
    tes_spectrum spectrum;
    void *influence; /**< Reals. */
    const void *mode;
} tes_influence_args;

/** A mode's influence. Adds to `virial` how fast that falls under a strain. In a tilted box a
 * Nyquist mode and its mirror image differ in length; their mean is what a complex transform, such
 * as OpenMM's reference one, applies. */
TES_INLINE double tes_mode_influence(const tes_view *view, const tes_influence_args *args, int item,
                                     double *virial)
{
    const int depth = args->size[2] / 2 + 1;
    const int index[3] = {item / depth / args->rows, args->first_row + item / depth % args->rows,
                          item % depth};
    double scale = 2 * tes_box_volume(view->box), influence = 0;
    for (int axis = 0; axis < 3; axis++) {
        if (args->waves[axis] &&
            tes_min(index[axis], args->size[axis] - index[axis]) >= args->waves[axis])
            return 0;
        scale *= args->modulus[axis][index[axis]];
    }
    for (int mirrored = 0; mirrored < 2; mirrored++) {
        tes_dvec k = {0, 0, 0};
        for (int axis = 0; axis < 3; axis++) {
            const int n = args->size[axis], at = mirrored ? (n - index[axis]) % n : index[axis];
            k = tes_add_scaled(k, 2 * TES_PI * (at < (n + 1) / 2 ? at : at - n),
                               view->box->dual[axis]);
        }
        double slope;
        influence += tes_spectrum_at(&args->spectrum, tes_dot(k, k), &slope) / scale;
        tes_add_outer(virial, tes_scale(2 * slope / scale, k), k);
    }
    for (int axis = 0; axis < 3; axis++) virial[axis] += influence;
    return influence;
}

/** For each mode of this rank. */
TES_PASS(influence)
{
    double unused[TES_TENSOR] = {0, 0, 0, 0, 0, 0};
    ((tes_real *)args->influence)[item] = (tes_real)tes_mode_influence(view, args, item, unused);
}

/** What a mode's influence is multiplied by to give its energy. Most stand for two. */
TES_GENERIC double tes_mode_power(const tes_real *modes, int size_z, int item)
{
    const tes_real *mode = modes + 2 * (int64_t)item;
    const int z = item % (size_z / 2 + 1);
    return (z == 0 || 2 * z == size_z ? 0.5 : 1) * (mode[0] * mode[0] + mode[1] * mode[1]);
}

typedef tes_influence_args tes_mode_virial_args;

/** For each mode of this rank, before the solve. */
TES_PASS(mode_virial)
{
    double virial[TES_TENSOR] = {0, 0, 0, 0, 0, 0};
    if (tes_mode_influence(view, args, item, virial) == 0) return;
    const double power = tes_mode_power((const tes_real *)args->mode, args->size[2], item);
    for (int k = 0; k < TES_TENSOR; k++) virial[k] *= power;
    tes_book_tensor(view, TES_VIRIAL, item, virial);
}

typedef struct {
    int size_z;
    const void *influence;
    void *mode;
    int account; /**< For the energy, or -1. */
} tes_solve_args;

/** For each mode of this rank. */
TES_PASS(solve)
{
    const tes_real influence = ((const tes_real *)args->influence)[item];
    if (args->account >= 0)
        tes_book(view, args->account, item,
                 influence * tes_mode_power((const tes_real *)args->mode, args->size_z, item));
    tes_real *mode = (tes_real *)args->mode + 2 * (int64_t)item;
    mode[0] *= influence;
    mode[1] *= influence;
}

typedef struct {
    tes_grid grid;
    double self, background; /**< See tes_scheme_self_potential(). */
} tes_potential_args;

/** For each owned atom, in place of gathering, with TES_POTENTIALS. */
TES_PASS(potential)
{
    tes_vec gradient;
    const double potential = tes_interpolate(view, &args->grid, item, &gradient) +
                             args->self * ((const tes_real *)view->charge)[item] + args->background;
    tes_push_slot(view, view->slot[item],
                  tes_vector((tes_real)potential, (tes_real)0, (tes_real)0));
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
    tes_grain grain;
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
        tes_accumulate(view, args->grain, (tes_real *)args->charges + point,
                       ((tes_real *)args->buffer)[item]);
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

/** An item copies this many modes, so that a small slab fits the multiprocessors that pairs leave.
 */
enum { TES_MODES_PER_ITEM = 4 };

TES_INLINE int tes_transpose_items(const tes_transpose_args *args)
{
    return (args->planes * args->size_y * args->depth + TES_MODES_PER_ITEM - 1) /
           TES_MODES_PER_ITEM;
}

TES_INLINE int64_t tes_packed_place(const tes_transpose_args *args, int mode)
{
    const int plane = mode / args->depth / args->size_y, y = mode / args->depth % args->size_y;
    const int slab = tes_share_of(args->size_y, args->slabs, y);
    const int64_t first = tes_share_start(args->size_y, args->slabs, slab);
    const int64_t rows = tes_share_start(args->size_y, args->slabs, slab + 1) - first;
    return (first * args->planes + plane * rows + (y - first)) * args->depth + mode % args->depth;
}

/** For each of tes_transpose_items(). The last may copy a mode twice. */
TES_PASS(transpose)
{
    const int last = args->planes * args->size_y * args->depth - 1;
    tes_real value[TES_MODES_PER_ITEM][2], *to[TES_MODES_PER_ITEM];
    TES_UNROLL
    for (int k = 0; k < TES_MODES_PER_ITEM; k++) {
        const int mode = tes_min(item + k * tes_transpose_items(args), last);
        tes_real *packed = (tes_real *)args->buffer + 2 * tes_packed_place(args, mode);
        tes_real *plain = (tes_real *)args->by_plane + 2 * (int64_t)mode;
        const tes_real *from = args->packing ? plain : packed;
        to[k] = args->packing ? packed : plain;
        value[k][0] = from[0];
        value[k][1] = from[1];
    }
    TES_UNROLL
    for (int k = 0; k < TES_MODES_PER_ITEM; k++) {
        to[k][0] = value[k][0];
        to[k][1] = value[k][1];
    }
}

#endif
