// The whole convolution of a few small grids in three kernels. See
// gpu/kernels/mesh/convolve_plan.h.
#include <cuda_pipeline_primitives.h>

#include "gpu/kernels/launchers.h"
#include "gpu/kernels/mesh/fft.cuh"
#include "kernels/dependent_launch.h"

namespace
{

constexpr int MOST_THREADS = 512, RESIDENT_BLOCKS = 2;

// Each row of a CUDA block does the work of one of the plan's blocks, in step with the others.
TES_INLINE int block_number()
{
    return (int)(blockIdx.x * blockDim.y + threadIdx.y);
}

TES_INLINE float2 *own_shared_memory(int bytes)
{
    extern __shared__ float2 shared[];
    return shared + threadIdx.y * (bytes / sizeof(float2));
}

// Joined blocks have one grid. Going by blockIdx alone keeps its fields in uniform registers.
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

TES_INLINE plane_frame open_plane(const tes_convolved_grids &grids, int shared_bytes)
{
    const tes_convolved_grid &grid = grid_of_block(grids, &tes_convolved_grid::first_plane_block);
    const int ny = grid.size[1], nz = grid.size[2];
    float2 *shared = own_shared_memory(shared_bytes), *roots = shared + ny * grid.pitch;
    int32_t *place = (int32_t *)(roots + nz + ny);
    fill_roots(roots, nz);
    fill_roots(roots + nz, ny);
    fill_places(grid.plane, grid.stages[2], grid.length.value, place);
    fill_places(grid.plane + grid.stages[2], grid.stages[1], ny, place + nz);
    return {grid, (block_number() - grid.first_plane_block) * ny, shared, roots, place, place + nz};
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

__global__ __launch_bounds__(MOST_THREADS, RESIDENT_BLOCKS) void forward_kernel(
    const __grid_constant__ tes_convolved_grids grids, int shared_bytes)
{
    const plane_frame plane = open_plane(grids, shared_bytes);
    const tes_convolved_grid &grid = plane.grid;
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
__global__ __launch_bounds__(MOST_THREADS, RESIDENT_BLOCKS) void columns_kernel(
    const __grid_constant__ tes_convolved_grids grids, int shared_bytes)
{
    const tes_convolved_grid &grid = grid_of_block(grids, &tes_convolved_grid::first_column_block);
    const int nx = grid.size[0], items = nx * TES_COLUMNS_AT_ONCE;
    const int columns = grid.size[1] * grid.depth.value;
    const int first = (block_number() - grid.first_column_block) * TES_COLUMNS_AT_ONCE;
    float2 *data = own_shared_memory(shared_bytes), *roots = data + items,
           *modes = (float2 *)grid.modes;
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

__global__ __launch_bounds__(MOST_THREADS, RESIDENT_BLOCKS) void backward_kernel(
    const __grid_constant__ tes_convolved_grids grids, int shared_bytes)
{
    const plane_frame plane = open_plane(grids, shared_bytes);
    const tes_convolved_grid &grid = plane.grid;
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

cudaError_t launch(void (*kernel)(tes_convolved_grids, int), tes_queue queue,
                   tes_launch_shape shape, const tes_convolved_grids &grids)
{
    constexpr size_t SHARED_BYTES_UNASKED = 48 * size_t{1024};
    const size_t bytes = shape.shared_bytes * shape.rows;
    if (bytes > SHARED_BYTES_UNASKED)
        cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             TES_MOST_CONVOLVE_SHARED_BYTES);
    kernel<<<shape.blocks / shape.rows, dim3(shape.threads, shape.rows), bytes, queue.stream>>>(
        grids, (int)shape.shared_bytes);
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
