// Gathering the forces from the grid's potential.
#include <cuda_pipeline_primitives.h>

#include "gpu/kernels/mesh/tiles.cuh"

namespace
{

template <int ORDER>
__device__ tes_vec_of<float> gradient_in_tile(const tes_grid &grid, const float *first,
                                              const float offset[3])
{
    float weight[3][ORDER], slope[3][ORDER];
    TES_UNROLL
    for (int axis = 0; axis < 3; axis++)
        tes_window_slopes(&grid.window, ORDER, offset[axis], weight[axis], slope[axis]);
    tes_vec_of<float> gradient = {0, 0, 0};
    TES_UNROLL
    for (int a = 0; a < ORDER; a++) {
        tes_vec_of<float> plane = {0, 0, 0};
        TES_UNROLL
        for (int b = 0; b < ORDER; b++) {
            float value = 0, rise = 0;
            TES_UNROLL
            for (int c = 0; c < ORDER; c++) {
                const float potential = first[a * PLANE_PITCH + b * ROW_PITCH + c];
                value += weight[2][c] * potential;
                rise += slope[2][c] * potential;
            }
            plane.x += weight[1][b] * value;
            plane.y += slope[1][b] * value;
            plane.z += weight[1][b] * rise;
        }
        gradient.x += slope[0][a] * plane.x;
        gradient.y += weight[0][a] * plane.y;
        gradient.z += weight[0][a] * plane.z;
    }
    return gradient;
}

template <typename real> __device__ void clear_charges(const tes_grid &grid)
{
    const int64_t threads = (int64_t)gridDim.x * THREADS;
    for (int64_t k = (int64_t)blockIdx.x * THREADS + threadIdx.x; k < tes_brick_points(&grid.brick);
         k += threads)
        ((real *)grid.charges)[k] = 0;
}

template <int ORDER>
__global__ __launch_bounds__(THREADS, 4) void gather_kernel(const __grid_constant__ tes_view view,
                                                            const __grid_constant__ tes_grid grid)
{
    extern __shared__ float potential[];
    __shared__ tile_map map;
    __shared__ tes_vec_of<float> rate[3]; // Converting from double is too slow to do for each atom.
    const tile_frame tile = open_tile(grid, map);
    if (threadIdx.x < 3) rate[threadIdx.x] = tes_grid_rate<float>(&view, &grid, (int)threadIdx.x);
    tile_atom next = load_tile_atom<true>(view, tile, (int)threadIdx.x);
    tes_await_inputs();
    clear_charges<float>(grid);
    if (tile.atoms == 0) return;
    __syncthreads();
    each_point(grid, tile, map, [&](int in_tile, int64_t in_brick) {
        __pipeline_memcpy_async(potential + in_tile, (const float *)grid.potential + in_brick,
                                sizeof(float));
    });
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();

    for (int k = (int)threadIdx.x; k - lane_id() < tile.atoms; k += THREADS) {
        const tile_atom v = next;
        next = load_tile_atom<true>(view, tile, k + THREADS);
        float offset[3];
        const int first = locate<ORDER>(*view.box, grid, tile, map, v, offset);
        if (first >= 0)
            tes_apply_gradient(&view, rate, v.slot, v.charge,
                               gradient_in_tile<ORDER>(grid, potential + first, offset));
        handle_outliers<false>(view, grid, rate, v, first);
    }
}

__global__ void gather_wide_kernel(const __grid_constant__ tes_view view,
                                   const __grid_constant__ tes_grid grid, tes_item_count atoms)
{
    const int atom = (int)(blockIdx.x * THREADS + threadIdx.x);
    clear_charges<double>(grid);
    if (atom < tes_items_in(atoms)) tes_gather_atom<double>(&view, &grid, atom);
}

} // namespace

void tes_launch_gather(tes_queue queue, const tes_view *view, const tes_grid *grid,
                       tes_item_count atoms)
{
    if (atoms.capacity == 0) return; // Nothing was spread, so nothing needs clearing.
    if (tes_launch_gather_few(queue, view, grid, atoms)) return;
    if (queue.wide) {
        gather_wide_kernel<<<blocks_for(atoms.capacity, THREADS), THREADS, 0, queue.stream>>>(
            *view, *grid, atoms);
        return;
    }
    launch_tiles({gather_kernel<4>, gather_kernel<5>, gather_kernel<6>}, queue, *view, *grid);
    tes_note_dependent_launch(queue, atoms.capacity <= MOST_ATOMS_TO_START_EARLY);
}
