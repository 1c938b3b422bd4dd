/* The influence functions of a multilevel mesh (see model/ewald/levels.h), for the view's box.
 *
 * All of it works on one array of doubles, the tables, to which every place here is an offset.
 * Complex numbers take two. What depends on the box has TES_SPECTRUM_PARTS parts, one after the
 * other: the value, then how fast that falls under each strain. */
#ifndef TES_KERNELS_PASS_MULTILEVEL_INFLUENCE_H
#define TES_KERNELS_PASS_MULTILEVEL_INFLUENCE_H

#include "kernels/pass/pass.h"
#include "physics/greens_function.h"

enum { TES_MOST_LEVELS = 3, TES_MOST_STENCILS = TES_MOST_LEVELS - 1 };
enum { TES_SPECTRUM_PARTS = 1 + TES_TENSOR };

/** A stencil's Fourier transform, but for the sum along z. */
typedef struct {
    int width;   /**< The stencil's, along z. */
    int partial; /**< Complex: [part][x][y][width]. */
    int phase;   /**< Complex: [z][width]. */
} tes_stencil_transform;

/** A function on a grid of wave vectors: the Green's function times a factor for each axis, plus
 *  the transforms of stencils. */
typedef struct {
    double *tables;
    int count[3];
    int wave[3];   /**< Along each axis, in waves to the box's edge. */
    int factor[3]; /**< Along each axis. Only with `has_greens_function`. */
    bool has_greens_function;
    tes_greens_function greens_function;
    int stencils;
    tes_stencil_transform stencil[TES_MOST_STENCILS];
} tes_spectrum;

TES_INLINE int tes_spectrum_points(const tes_spectrum *spectrum)
{
    return spectrum->count[0] * spectrum->count[1] * spectrum->count[2];
}

/** Splits an item into its indices, of which the last is the fastest. */
TES_INLINE void tes_indices_of(const int extent[3], int item, int index[3])
{
    const unsigned row = (unsigned)item / (unsigned)extent[2];
    index[0] = (int)(row / (unsigned)extent[1]);
    index[1] = (int)row - index[0] * extent[1];
    index[2] = item - (int)row * extent[2];
}

/** Stores the first `parts` parts at a point, 1 or all, and returns its wave vector. */
TES_INLINE tes_dvec tes_spectrum_at(const tes_spectrum *spectrum, const tes_box *box, int item,
                                    int parts, double value[TES_SPECTRUM_PARTS])
{
    const double *tables = spectrum->tables;
    int index[3];
    tes_indices_of(spectrum->count, item, index);
    tes_dvec k = {0, 0, 0};
    for (int axis = 0; axis < 3; axis++)
        k = tes_add_scaled(k, 2 * TES_PI * tables[spectrum->wave[axis] + index[axis]],
                           box->dual[axis]);
    for (int part = 0; part < TES_SPECTRUM_PARTS; part++) value[part] = 0;

    if (spectrum->has_greens_function) {
        double scale = 1 / tes_box_volume(box), slope;
        for (int axis = 0; axis < 3; axis++) scale *= tables[spectrum->factor[axis] + index[axis]];
        value[0] =
            scale * tes_greens_function_at(&spectrum->greens_function, tes_dot(k, k), &slope);
        for (int axis = 0; axis < 3; axis++) value[1 + axis] = value[0];
        tes_add_outer(value + 1, tes_scale(2 * slope * scale, k), k);
    }

    const int lines = spectrum->count[0] * spectrum->count[1], line = item / spectrum->count[2];
    for (int s = 0; s < spectrum->stencils; s++) {
        const tes_stencil_transform *stencil = &spectrum->stencil[s];
        const int reals = 2 * stencil->width;
        const double *phase = &tables[stencil->phase + index[2] * reals];
        for (int part = 0; part < parts; part++) {
            const double *partial = &tables[stencil->partial + (part * lines + line) * reals];
            for (int d = 0; d < reals; d += 2)
                value[part] += partial[d] * phase[d] - partial[d + 1] * phase[d + 1];
        }
    }
    return k;
}

typedef struct {
    tes_spectrum remainder;
    tes_greens_function smooth; /**< Over Coulomb's, the share that is left to the next level. */
    int parts;
    int samples; /**< Complex: [part][point]. */
} tes_stencil_target_args;

TES_INLINE void tes_sample_stencil_target(const tes_stencil_target_args *args, const tes_box *box,
                                          int item)
{
    double value[TES_SPECTRUM_PARTS], slope;
    const tes_dvec k = tes_spectrum_at(&args->remainder, box, item, args->parts, value);
    const double k2 = tes_dot(k, k), smooth = tes_greens_function_at(&args->smooth, k2, &slope);
    const double kept = 1 - smooth * k2 / (4 * TES_PI),
                 rise = -(smooth + slope * k2) / (4 * TES_PI);
    const double whole = value[0];
    for (int part = 0; part < TES_SPECTRUM_PARTS; part++) value[part] *= kept;
    tes_add_outer(value + 1, tes_scale(2 * rise * whole, k), k);
    for (int part = 0; part < args->parts; part++) {
        const int place = args->samples + 2 * (part * tes_spectrum_points(&args->remainder) + item);
        args->remainder.tables[place] = value[part];
        args->remainder.tables[place + 1] = 0;
    }
}

/** For each wave vector, none of them 0: stores what a stencil is fitted to. */
TES_PASS(stencil_target)
{
    tes_sample_stencil_target(args, view->box, item);
}

/** A complex matrix, applied along the middle axis of an array. */
typedef struct {
    double *tables;
    int outer; /**< For each part. */
    int rows, columns, inner;
    int matrix; /**< [row][column] */
    int from;   /**< [part][outer][column][inner] */
    int to;     /**< [part][outer][row][inner] */
    bool keeps_real_part;
} tes_axis_product_args;

TES_INLINE void tes_multiply_along_axis(const tes_axis_product_args *args, int item)
{
    const int inner = item % args->inner, row = item / args->inner % args->rows;
    const int outer = item / args->inner / args->rows;
    double *tables = args->tables, re = 0, im = 0;
    for (int column = 0; column < args->columns; column++) {
        const double *m = &tables[args->matrix + 2 * (row * args->columns + column)];
        const double *v =
            &tables[args->from + 2 * ((outer * args->columns + column) * args->inner + inner)];
        re += m[0] * v[0] - m[1] * v[1];
        im += m[0] * v[1] + m[1] * v[0];
    }
    tables[args->to + 2 * item] = re;
    tables[args->to + 2 * item + 1] = args->keeps_real_part ? 0 : im;
}

/** For each number of the result. */
TES_PASS(axis_product)
{
    tes_multiply_along_axis(args, item);
}

typedef struct {
    tes_spectrum spectrum;
    void *influence;
} tes_level_influence_args;

/** For each mode of a level's transform: stores its influence. */
TES_PASS(level_influence)
{
    double value[TES_SPECTRUM_PARTS];
    tes_spectrum_at(&args->spectrum, view->box, item, 1, value);
    ((tes_real *)args->influence)[item] = (tes_real)value[0];
}

typedef struct {
    tes_spectrum spectrum;
    int size_z;
    const void *own_mode, *mode; /**< Of this rank's charges, and of all in reach. */
} tes_level_virial_args;

/** For each mode of a level's transform, before the solve: adds this rank's share of its virial. */
TES_PASS(level_virial)
{
    double value[TES_SPECTRUM_PARTS];
    tes_spectrum_at(&args->spectrum, view->box, item, TES_SPECTRUM_PARTS, value);
    const tes_real *own = (const tes_real *)args->own_mode + 2 * (int64_t)item;
    const tes_real *all = (const tes_real *)args->mode + 2 * (int64_t)item;
    const int z = item % args->spectrum.count[2];
    const double power = (z == 0 || 2 * z == args->size_z ? 0.5 : 1) *
                         ((double)own[0] * all[0] + (double)own[1] * all[1]);
    for (int k = 1; k < TES_SPECTRUM_PARTS; k++) value[k] *= power;
    tes_add_tensor_to_sums(view, TES_VIRIAL, item, value + 1);
}

#endif
