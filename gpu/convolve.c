/* Plans the convolution of small grids in three kernels, where cuFFT and the solve take seven for
 * each. See gpu/kernels/mesh/convolve_plan.h. */
#include "gpu/context.h"

enum { WARP = 32, FEWEST_THREADS = 128, FEWEST_FOR_A_PLANE = 256, MOST_THREADS = 512 };

/* Behind the pairs, blocks should displace few of theirs, and not wait for their inputs there. */
enum { MOST_THREADS_BEHIND_PAIRS = 256 };

enum { FIRST_CLUSTER_CAPABILITY = 90 };

static tes_divisor divisor_of(int value)
{
    return (tes_divisor){value, (uint32_t)((((int64_t)1 << 31) + value - 1) / value)};
}

/* Splits a length into so many radices, of which the largest is as small as can be. False if there
 * is no way. */
static bool factorize(int length, int stages, int largest, int *radix)
{
    if (stages == 0) return length == 1;
    for (*radix = 2; *radix <= largest; ++*radix)
        if (length % *radix == 0 && factorize(length / *radix, stages - 1, *radix, radix + 1))
            return true;
    return false;
}

/* Returns the number of stages, or -1 if the length has no such factors. `like` has the lines and
 * the strides, and the roots of a transform of this length. */
static int plan_stages(int length, tes_butterfly_stage like, tes_butterfly_stage *stage)
{
    int radix[TES_MOST_FFT_STAGES], stages = 0;
    while (!factorize(length, stages, TES_LARGEST_RADIX, radix))
        if (++stages > TES_MOST_FFT_STAGES) return -1;
    for (int k = 0, span = length; k < stages; k++) {
        span /= radix[k];
        stage[k] = like;
        stage[k].radix = radix[k];
        stage[k].butterflies = like.lines.value * length / radix[k];
        stage[k].span = divisor_of(span);
        like.root_stride *= radix[k];
    }
    return stages;
}

static bool plan_transforms(tes_convolved_grid *grid)
{
    const int *size = grid->size, length = grid->length.value;
    const tes_butterfly_stage along_x = {.lines = divisor_of(TES_COLUMNS_AT_ONCE),
                                         .line_stride = 1,
                                         .element_stride = TES_COLUMNS_AT_ONCE,
                                         .root_stride = 1};
    const tes_butterfly_stage along_y = {.lines = grid->length,
                                         .line_stride = 1,
                                         .element_stride = grid->pitch,
                                         .first_root = size[2],
                                         .root_stride = 1};
    const tes_butterfly_stage along_z = {.lines = divisor_of(size[1]),
                                         .line_stride = grid->pitch,
                                         .element_stride = 1,
                                         .root_stride = size[2] / length};
    int *stages = grid->stages;
    stages[2] = plan_stages(length, along_z, grid->plane);
    if (stages[2] < 0) return false;
    stages[1] = plan_stages(size[1], along_y, grid->plane + stages[2]);
    stages[0] = plan_stages(size[0], along_x, grid->column);
    return stages[0] >= 0 && stages[1] >= 0;
}

/* Adds a grid's blocks to a launch, and returns the first. */
static int add_blocks(tes_launch_shape *launch, int blocks, int elements, size_t shared_bytes)
{
    enum { ELEMENTS_PER_THREAD = 4 };
    const int warps = (elements + ELEMENTS_PER_THREAD * WARP - 1) / (ELEMENTS_PER_THREAD * WARP);
    launch->threads =
        tes_max(launch->threads, tes_clamp(warps * WARP, FEWEST_THREADS, MOST_THREADS));
    if (shared_bytes > launch->shared_bytes) launch->shared_bytes = shared_bytes;
    launch->blocks += blocks;
    return launch->blocks - blocks;
}

static bool add_grid(tes_convolve_plan *plan, const tes_convolution *convolution)
{
    const tes_fft_shape *shape = convolution->shape;
    const int *size = shape->size, length = size[2] % 2 ? size[2] : size[2] / 2;
    tes_convolved_grid *grid = &plan->grids.grid[plan->grids.count++];
    *grid = (tes_convolved_grid){.charges = shape->charges,
                                 .potential = shape->potential,
                                 .modes = shape->by_plane,
                                 .influence = convolution->influence,
                                 .size = {size[0], size[1], size[2]},
                                 .packs_reals = length < size[2],
                                 .length = divisor_of(length),
                                 .depth = divisor_of(size[2] / 2 + 1),
                                 .pitch = length | 1}; /* Odd, against bank conflicts. */
    if (!shape->whole || !plan_transforms(grid)) return false;

    /* Each axis has its roots, and the place of each frequency. */
    const size_t complex = 2 * sizeof(float), by_index = complex + sizeof(int32_t);
    const int plane = size[1] * grid->pitch, columns = size[0] * TES_COLUMNS_AT_ONCE;
    grid->first_plane_block =
        add_blocks(&plan->planes, size[0], plane,
                   complex * (size_t)plane + by_index * (size_t)(size[1] + size[2]));
    grid->first_column_block = add_blocks(
        &plan->columns,
        (size[1] * grid->depth.value + TES_COLUMNS_AT_ONCE - 1) / TES_COLUMNS_AT_ONCE, columns / 2,
        (complex + sizeof(float)) * (size_t)columns + by_index * (size_t)size[0]);
    return plan->planes.shared_bytes <= TES_MOST_CONVOLVE_SHARED_BYTES &&
           plan->columns.shared_bytes <= TES_MOST_CONVOLVE_SHARED_BYTES;
}

static bool is_tiny(const tes_fft_shape *shape)
{
    return shape->whole &&
           tes_max(shape->size[0], tes_max(shape->size[1], shape->size[2])) <= TES_TINY_GRID;
}

bool tes_convolve_gpu(tes_backend *backend, const tes_convolution *convolution, int count)
{
    tes_queue queue = tes_queue_of(backend);
    if (queue.wide) return false;
    const tes_gpu *gpu = (const tes_gpu *)backend;
    /* Kernels round differently, and exact sums must not depend on whether the GPU is shared. */
    const bool prefers_cluster =
        queue.is_shared && !queue.limbs && gpu->kernel_paths >= FIRST_CLUSTER_CAPABILITY;
    if (count == 1 && is_tiny(convolution->shape) && !prefers_cluster) {
        tes_launch_convolve_tiny(queue, convolution->shape, convolution->influence);
        TES_CUDA(cudaGetLastError());
        return true;
    }
    tes_convolve_plan plan = {.planes.threads = FEWEST_FOR_A_PLANE};
    for (int k = 0; k < count; k++)
        if (!add_grid(&plan, &convolution[k])) return false;
    if (prefers_cluster && tes_launch_convolve_in_cluster(queue, &plan)) {
        TES_CUDA(cudaGetLastError());
        return true;
    }
    if (!gpu->mesh_leads) {
        plan.planes.threads = tes_min(plan.planes.threads, MOST_THREADS_BEHIND_PAIRS);
        queue.dependent_launches = NULL;
    }
    TES_CUDA(tes_launch_convolve(queue, &plan));
    return true;
}
