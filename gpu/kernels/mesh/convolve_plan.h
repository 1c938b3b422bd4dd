/* What the convolution kernels are told. Three kernels convolve a few grids at once: one transforms
 * each x plane along z and y, one transforms columns along x there and back, and one transforms the
 * planes back. Each transform is a mixed-radix FFT, in place in a block's shared memory. */
#ifndef TES_GPU_KERNELS_CONVOLVE_PLAN_H
#define TES_GPU_KERNELS_CONVOLVE_PLAN_H

#include "backend/backend.h"

enum {
    TES_LARGEST_RADIX = 10,
    TES_MOST_FFT_STAGES = 3,  /**< Along one axis. */
    TES_COLUMNS_AT_ONCE = 16, /**< What a block transforms along x. */
    TES_MOST_CONVOLVE_SHARED_BYTES = 64 * 1024
};

/** A divisor, with 2^31 over it rounded up. That divides any number below 2^31 over the divisor. */
typedef struct {
    int value;
    uint32_t inverse;
} tes_divisor;

/** A stage of decimation in frequency, on all lines of an array. Strides count complex numbers. */
typedef struct {
    int radix, butterflies; /**< Those of all lines. */
    tes_divisor lines;
    tes_divisor span; /**< The elements between a butterfly's inputs. */
    int line_stride, element_stride;
    int first_root, root_stride; /**< Where its twiddle factors are among the block's roots of 1. */
} tes_butterfly_stage;

typedef struct {
    float *charges, *potential;
    void *modes; /**< Complex: [x][y][z / 2 + 1]. */
    const float *influence;
    int size[3];
    /** An even number of reals along z is transformed as half as many complex numbers. */
    bool packs_reals;
    tes_divisor length; /**< The complex numbers in a transform along z. */
    tes_divisor depth;  /**< The modes along z. */
    int pitch;          /**< From one row of a plane to the next, in shared memory. */
    int first_plane_block, first_column_block;
    int stages[3];                                      /**< Along each axis. */
    tes_butterfly_stage plane[2 * TES_MOST_FFT_STAGES]; /**< Along z, then along y. */
    tes_butterfly_stage column[TES_MOST_FFT_STAGES];
} tes_convolved_grid;

typedef struct {
    int count;
    tes_convolved_grid grid[TES_MOST_CONVOLUTIONS];
} tes_convolved_grids;

typedef struct {
    int blocks, threads;
    size_t shared_bytes;
} tes_launch_shape;

typedef struct {
    tes_convolved_grids grids;
    tes_launch_shape planes, columns;
} tes_convolve_plan;

#endif
