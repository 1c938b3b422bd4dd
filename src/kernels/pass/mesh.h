/* The mesh between spreading and gathering: the solve, and the copies around its exchanges. */
#ifndef TES_KERNELS_PASS_MESH_H
#define TES_KERNELS_PASS_MESH_H

#include "kernels/grid.h"
#include "kernels/pass/pass.h"
#include "physics/greens_function.h"

/** Where part number `part` starts, when `count` things are divided into `parts` as evenly as can
 *  be. The first is among the largest, so that a rehearsal of rank 0 does the most work. */
TES_INLINE int tes_part_start(int count, int parts, int part)
{
    return (int)(((int64_t)count * part + parts - 1) / parts);
}

/** The part that holds a thing, as tes_part_start() divides them. */
TES_INLINE int tes_part_of(int count, int parts, int thing)
{
    return (int)((int64_t)thing * parts / count);
}

/** This rank's modes, as [x][row][z / 2 + 1]. */
typedef struct {
    int size[3];
    int waves[3]; /**< As in tes_ewald_params. */
    int first_row, rows;
    const double *modulus[3]; /**< The window's squared transform along each axis. */
    tes_greens_function greens_function;
    void *influence; /**< The influence function: a real for each mode. */
    const void *mode;
    int padded;    /**< See tes_mode_place(). */
    double weight; /**< Of the virial; see tes_root_weight(). */
} tes_influence_args;

/** Where a mode's two reals lie. Unless `padded` is 0, a gap of one mode follows every so many. */
TES_INLINE int64_t tes_mode_place(int padded, int item)
{
    return 2 * (int64_t)(padded ? item + item / padded : item);
}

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
        influence += tes_greens_function_at(&args->greens_function, tes_dot(k, k), &slope) / scale;
        tes_add_outer(virial, tes_scale(2 * slope / scale, k), k);
    }
    for (int axis = 0; axis < 3; axis++) virial[axis] += influence;
    return influence;
}

/** For each mode of this rank: stores its influence. */
TES_PASS(influence)
{
    double unused[TES_TENSOR] = {0, 0, 0, 0, 0, 0};
    ((tes_real *)args->influence)[item] = (tes_real)tes_mode_influence(view, args, item, unused);
}

/** What a mode's influence is multiplied by to give its energy. Most modes stand for two. */
TES_GENERIC double tes_mode_power(const tes_real *mode, int size_z, int item)
{
    const int z = item % (size_z / 2 + 1);
    return (z == 0 || 2 * z == size_z ? 0.5 : 1) * (mode[0] * mode[0] + mode[1] * mode[1]);
}

typedef tes_influence_args tes_mode_virial_args;

/** For each mode of this rank, before the solve: adds its virial. */
TES_PASS(mode_virial)
{
    double virial[TES_TENSOR] = {0, 0, 0, 0, 0, 0};
    if (tes_mode_influence(view, args, item, virial) == 0) return;
    const tes_real *mode = (const tes_real *)args->mode + tes_mode_place(args->padded, item);
    const double power = args->weight * tes_mode_power(mode, args->size[2], item);
    for (int k = 0; k < TES_TENSOR; k++) virial[k] *= power;
    tes_add_tensor_to_sums(view, TES_VIRIAL, item, virial);
}

typedef struct {
    int size_z;
    int padded; /**< See tes_mode_place(). */
    const void *influence;
    void *mode;
    int sum_index; /**< The sum that takes the energy, or -1. */
    double weight; /**< Of the energy; see tes_root_weight(). */
} tes_solve_args;

/** For each mode of this rank: multiplies it by its influence. */
TES_PASS(solve)
{
    const tes_real influence = ((const tes_real *)args->influence)[item];
    tes_real *mode = (tes_real *)args->mode + tes_mode_place(args->padded, item);
    if (args->sum_index >= 0)
        tes_add_to_sum(view, args->sum_index, item,
                       args->weight * influence * tes_mode_power(mode, args->size_z, item));
    mode[0] *= influence;
    mode[1] *= influence;
}

typedef struct {
    const void *charges, *potential;
    int sum_index;
} tes_grid_energy_args;

/** For each point of the rank's brick: adds the energy of its charge. */
TES_PASS(grid_energy)
{
    tes_add_to_sum(view, args->sum_index, item,
                   0.5 * ((const tes_real *)args->potential)[item] *
                       ((const tes_real *)args->charges)[item]);
}

typedef struct {
    tes_grid grid;
    double self, background; /**< See tes_ewald_self_potential(). */
} tes_potential_args;

/** For each owned atom, in place of gathering, with TES_POTENTIALS: adds the mesh's potential. */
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
    int first;       /**< The piece's first point in the buffer. */
    tes_brick brick; /**< The origin along x is counted from the slab's. */
} tes_piece;

typedef struct {
    const tes_piece *piece;
    int pieces;
    int size[3];
    void *buffer, *charges, *potential;
    tes_quantum quantum;
    /** Whether to add the buffer to the slab's charges. Otherwise the buffer takes the potential,
     *  and the charges are cleared. */
    bool adding;
} tes_slab_copy_args;

/** For each point of the buffer: adds its charge to the slab, or takes its potential. */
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
    const int place = item - args->piece[low].first, pitch = (int)tes_brick_row(brick, 1, 0);
    const int within = place % pitch, row = within / brick->extent[2];
    if (row >= brick->extent[1]) return; /* Padding. */
    const int64_t x = brick->origin[0] + place / pitch;
    const int y = tes_modulo(brick->origin[1] + row, args->size[1]);
    const int z = tes_modulo(brick->origin[2] + within % brick->extent[2], args->size[2]);
    const int64_t point = (x * args->size[1] + y) * args->size[2] + z;
    if (args->adding) {
        tes_accumulate(view, args->quantum, (tes_real *)args->charges + point,
                       ((tes_real *)args->buffer)[item]);
        return;
    }
    ((tes_real *)args->buffer)[item] = ((tes_real *)args->potential)[point];
    ((tes_real *)args->charges)[point] = 0;
}

typedef struct {
    int planes, size_y, depth, slabs;
    void *by_plane;
    void *buffer; /**< [slab][plane][that slab's row][z], with tes_row_pitch(). */
    bool packing;
} tes_transpose_args;

/** An item of the transpose copies this many modes, so that a small slab fits the multiprocessors
 *  that pairs leave. */
enum { TES_MODES_PER_ITEM = 4 };

TES_INLINE int tes_transpose_items(const tes_transpose_args *args)
{
    return (args->planes * args->size_y * args->depth + TES_MODES_PER_ITEM - 1) /
           TES_MODES_PER_ITEM;
}

TES_INLINE int64_t tes_packed_place(const tes_transpose_args *args, int mode)
{
    const int plane = mode / args->depth / args->size_y, y = mode / args->depth % args->size_y;
    const int slab = tes_part_of(args->size_y, args->slabs, y);
    const int first = tes_part_start(args->size_y, args->slabs, slab);
    const int rows = tes_part_start(args->size_y, args->slabs, slab + 1) - first;
    /* Each slab before this one has `fewest` rows, or one more. */
    const int fewest = args->size_y / args->slabs, thick = first - fewest * slab;
    const int64_t before = (int64_t)thick * tes_row_pitch(fewest + 1, args->depth) +
                           (int64_t)(slab - thick) * tes_row_pitch(fewest, args->depth);
    return before * args->planes + (int64_t)plane * tes_row_pitch(rows, args->depth) +
           (int64_t)(y - first) * args->depth + mode % args->depth;
}

/** For each of tes_transpose_items(): packs or unpacks its modes. The last may copy a mode
 *  twice. */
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
