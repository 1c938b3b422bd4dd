// The whole convolution of a few small grids in three kernels, or in one. See
// gpu/kernels/mesh/convolve_plan.h.
#include <algorithm>
#include <cuda_pipeline_primitives.h>

#include "gpu/kernels/launchers.h"
#include "gpu/kernels/mesh/fft.cuh"
#include "gpu/kernels/warp.cuh"
#include "kernels/dependent_launch.h"

namespace
{

constexpr int MOST_THREADS = 512, RESIDENT_BLOCKS = 2;
constexpr int ROWS = 8, THREADS_PER_ROW = 64, LARGEST_CLUSTER = 8;
constexpr size_t SHARED_BYTES_UNASKED = 48 * size_t{1024};

extern __shared__ float2 shared[];

TES_INLINE const tes_convolved_grid &grid_of_block(const tes_convolved_grids &grids,
                                                   int tes_convolved_grid::*first_block)
{
    int k = 0;
    while (k + 1 < grids.count && (int)blockIdx.x >= grids.grid[k + 1].*first_block) k++;
    return grids.grid[k];
}

TES_INLINE void await_copies()
{
    __pipeline_commit();
    __pipeline_wait_prior(0);
}

TES_INLINE int negated(int frequency, int length)
{
    return frequency == 0 ? 0 : length - frequency;
}

// A block's x plane, and its shared memory.
struct plane_frame {
    const tes_convolved_grid &grid;
    int first_row;
    float2 *data, *roots;
    int32_t *place_z, *place_y;

    __device__ float2 &at(int y, int z) const
    {
        return data[place_y[y] + place_z[z]];
    }
};

TES_INLINE plane_frame open_plane(const tes_convolved_grid &grid, int x, float2 *memory)
{
    const int ny = grid.size[1], nz = grid.size[2];
    float2 *roots = memory + ny * grid.pitch;
    int32_t *place = (int32_t *)(roots + nz + ny);
    fill_roots(roots, nz);
    fill_roots(roots + nz, ny);
    fill_places(grid.plane, grid.stages[2], grid.length.value, place);
    fill_places(grid.plane + grid.stages[2], grid.stages[1], ny, place + nz);
    return {grid, x * ny, memory, roots, place, place + nz};
}

// Calls visit(item, y, z) for a plane with rows of this length.
template <typename action>
TES_INLINE void each_in_plane(const tes_convolved_grid &grid, tes_divisor length, action visit)
{
#pragma unroll 4
    for (int item = (int)threadIdx.x; item < grid.size[1] * length.value; item += (int)blockDim.x) {
        const int y = item / length;
        visit(item, y, item - y * length.value);
    }
}

// Packed reals have the even ones' transform as their Hermitian part, and the odd ones' as the
// rest.
TES_INLINE float2 unpacked_mode(const plane_frame &plane, int y, int z)
{
    const int length = plane.grid.length.value, own = z == length ? 0 : z;
    const float2 a = plane.at(y, own),
                 b = conjugate(plane.at(negated(y, plane.grid.size[1]), negated(own, length)));
    return 0.5F * (a + b - times_i(plane.roots[z] * (a - b)));
}

TES_INLINE void transform_forward(const tes_convolved_grid &grid, int x, float2 *memory)
{
    const plane_frame plane = open_plane(grid, x, memory);
    const float *charges = grid.charges + plane.first_row * grid.size[2];
    tes_await_inputs();
    each_in_plane(grid, grid.length, [&](int item, int y, int z) {
        float2 *to = plane.data + y * grid.pitch + z;
        if (grid.packs_reals) {
            __pipeline_memcpy_async(to, (const float2 *)charges + item, sizeof(float2));
        } else {
            __pipeline_memcpy_async(&to->x, charges + item, sizeof(float));
            to->y = 0;
        }
    });
    await_copies();
    transform<true>(grid.plane, grid.stages[2] + grid.stages[1], plane.roots, plane.data);
    float2 *modes = (float2 *)grid.modes + plane.first_row * grid.depth.value;
    each_in_plane(grid, grid.depth, [&](int item, int y, int z) {
        modes[item] = grid.packs_reals ? unpacked_mode(plane, y, z) : plane.at(y, z);
    });
}

// A block takes a few neighbouring columns: along x, times the influence function, and back.
TES_INLINE void convolve_columns(const tes_convolved_grid &grid, int number, float2 *memory)
{
    const int nx = grid.size[0], items = nx * TES_COLUMNS_AT_ONCE;
    const int columns = grid.size[1] * grid.depth.value;
    const int first = number * TES_COLUMNS_AT_ONCE;
    float2 *data = memory, *roots = data + items, *modes = (float2 *)grid.modes;
    float *influence = (float *)(roots + nx);
    int32_t *place = (int32_t *)(influence + items);
    const auto column_of = [](int item) { return item % TES_COLUMNS_AT_ONCE; };
    // Past the last column this gives the last again.
    const auto mode_of = [&](int item) {
        return item / TES_COLUMNS_AT_ONCE * columns + min(first + column_of(item), columns - 1);
    };
    fill_roots(roots, nx);
    fill_places(grid.column, grid.stages[0], nx, place);
    __syncthreads();
    each_item(items, [&](int item) {
        __pipeline_memcpy_async(influence + place[item / TES_COLUMNS_AT_ONCE] + column_of(item),
                                grid.influence + mode_of(item), sizeof(float));
    });
    tes_await_inputs();
    each_item(items, [&](int item) {
        __pipeline_memcpy_async(data + item, modes + mode_of(item), sizeof(float2));
    });
    await_copies();
    transform<true>(grid.column, grid.stages[0], roots, data);
    each_item(items, [&](int item) { data[item] = influence[item] * data[item]; });
    transform<false>(grid.column, grid.stages[0], roots, data);
    each_item(items, [&](int item) {
        if (first + column_of(item) < columns) modes[mode_of(item)] = data[item];
    });
}

// Gives a mode of the plane from the half that is stored.
struct half_spectrum {
    const float2 *modes;
    int ny, depth;

    __device__ float2 at(int y, int z) const
    {
        return __ldcg(modes + y * depth + z);
    }
    __device__ float2 opposite(int y, int z) const
    {
        return conjugate(at(negated(y, ny), z));
    }
};

TES_INLINE float2 packed_mode(const plane_frame &plane, const half_spectrum &half, int y, int z)
{
    const int length = plane.grid.length.value;
    float2 a = half.at(y, z), b = half.opposite(y, length - z);
    // In a tilted box the influence of a Nyquist mode differs from its opposite's.
    if (z == 0) {
        a = 0.5F * (a + half.opposite(y, 0));
        b = 0.5F * (b + half.at(y, length));
    }
    return a + b + times_i(conjugate(plane.roots[z]) * (a - b));
}

TES_INLINE void transform_backward(const tes_convolved_grid &grid, int x, float2 *memory)
{
    const plane_frame plane = open_plane(grid, x, memory);
    const int depth = grid.depth.value, nz = grid.size[2];
    const half_spectrum half = {(const float2 *)grid.modes + plane.first_row * depth, grid.size[1],
                                depth};
    __syncthreads();
    tes_await_inputs();
    if (grid.packs_reals)
        each_in_plane(grid, grid.length,
                      [&](int, int y, int z) { plane.at(y, z) = packed_mode(plane, half, y, z); });
    else
        each_in_plane(grid, grid.length, [&](int, int y, int z) {
            plane.at(y, z) = z < depth ? half.at(y, z) : half.opposite(y, nz - z);
        });
    transform<false>(grid.plane, grid.stages[2] + grid.stages[1], plane.roots, plane.data);
    float *potential = grid.potential + plane.first_row * nz;
    each_in_plane(grid, grid.length, [&](int item, int y, int z) {
        const float2 value = plane.data[y * grid.pitch + z];
        if (grid.packs_reals)
            ((float2 *)potential)[item] = value;
        else
            potential[item] = value.x;
    });
}

using phase_function = void (*)(const tes_convolved_grid &, int, float2 *);

template <phase_function PHASE, int tes_convolved_grid::*FIRST_BLOCK>
TES_INLINE void run_phase(const tes_convolved_grids &grids)
{
    const tes_convolved_grid &grid = grid_of_block(grids, FIRST_BLOCK);
    PHASE(grid, (int)blockIdx.x - grid.*FIRST_BLOCK, shared);
}

__global__ __launch_bounds__(MOST_THREADS, RESIDENT_BLOCKS) void forward_kernel(
    const __grid_constant__ tes_convolved_grids grids)
{
    run_phase<transform_forward, &tes_convolved_grid::first_plane_block>(grids);
}

__global__ __launch_bounds__(MOST_THREADS, RESIDENT_BLOCKS) void columns_kernel(
    const __grid_constant__ tes_convolved_grids grids)
{
    run_phase<convolve_columns, &tes_convolved_grid::first_column_block>(grids);
}

__global__ __launch_bounds__(MOST_THREADS, RESIDENT_BLOCKS) void backward_kernel(
    const __grid_constant__ tes_convolved_grids grids)
{
    run_phase<transform_backward, &tes_convolved_grid::first_plane_block>(grids);
}

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
// Each row of threads does the work of one of the plan's blocks. Spare rows repeat the last in step
// with it, since all must reach the barriers.
template <phase_function PHASE>
TES_INLINE void run_rows(const tes_convolved_grid &grid, int count, float2 *memory)
{
    const int first = (int)blockIdx.x * ROWS;
    if (first < count) PHASE(grid, min(first + (int)threadIdx.y, count - 1), memory);
}

TES_INLINE void await_cluster()
{
    asm volatile("barrier.cluster.arrive.release; barrier.cluster.wait.acquire;" ::: "memory");
}
#endif

// All three phases in one thread-block cluster.
__global__ __launch_bounds__(ROWS *THREADS_PER_ROW, RESIDENT_BLOCKS) void cluster_kernel(
    TES_UNUSED const __grid_constant__ tes_convolved_grid grid, TES_UNUSED int column_blocks,
    TES_UNUSED int numbers_per_row)
{
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
    float2 *memory = shared + threadIdx.y * numbers_per_row;
    run_rows<transform_forward>(grid, grid.size[0], memory);
    await_cluster();
    run_rows<convolve_columns>(grid, column_blocks, memory);
    await_cluster();
    run_rows<transform_backward>(grid, grid.size[0], memory);
#endif
}

cudaError_t launch(void (*kernel)(tes_convolved_grids), tes_queue queue, tes_launch_shape shape,
                   const tes_convolved_grids &grids)
{
    if (shape.shared_bytes > SHARED_BYTES_UNASKED)
        cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             TES_MOST_CONVOLVE_SHARED_BYTES);
    kernel<<<shape.blocks, shape.threads, shape.shared_bytes, queue.stream>>>(grids);
    tes_note_dependent_launch(queue, true);
    return cudaGetLastError();
}

} // namespace

cudaError_t tes_launch_convolve(tes_queue queue, const tes_convolve_plan *plan)
{
    cudaError_t result = launch(forward_kernel, queue, plan->planes, plan->grids);
    if (result == cudaSuccess) result = launch(columns_kernel, queue, plan->columns, plan->grids);
    return result == cudaSuccess ? launch(backward_kernel, queue, plan->planes, plan->grids)
                                 : result;
}

bool tes_launch_convolve_in_cluster(tes_queue queue, const tes_convolve_plan *plan)
{
    const unsigned blocks = blocks_for(std::max(plan->planes.blocks, plan->columns.blocks), ROWS);
    const size_t numbers =
        std::max(plan->planes.shared_bytes, plan->columns.shared_bytes) / sizeof(float2) + 1;
    const size_t bytes = ROWS * numbers * sizeof(float2);
    if (plan->grids.count > 1 || blocks > LARGEST_CLUSTER || bytes > TES_MOST_CONVOLVE_SHARED_BYTES)
        return false;
    if (bytes > SHARED_BYTES_UNASKED)
        cudaFuncSetAttribute(cluster_kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             TES_MOST_CONVOLVE_SHARED_BYTES);
    cudaLaunchAttribute cluster = {cudaLaunchAttributeClusterDimension};
    cluster.val.clusterDim = {blocks, 1, 1};
    const cudaLaunchConfig_t config = {
        blocks, dim3(THREADS_PER_ROW, ROWS), bytes, queue.stream, &cluster, 1};
    cudaLaunchKernelEx(&config, cluster_kernel, plan->grids.grid[0], plan->columns.blocks,
                       (int)numbers);
    return true;
}
