// Spreading and gathering. In mixed precision a block holds one tile of the grid in shared memory,
// with a thread for each atom. Atoms that have left their tile, and all in double precision, go to
// the grid itself.
#include "gpu/kernels.h"
#include "gpu/warp.cuh"

#ifndef MESH_THREADS
#define MESH_THREADS 256
#endif

namespace
{

constexpr int THREADS = MESH_THREADS;

// Odd pitches spread neighbouring cells over the memory banks.
constexpr int ROW_PITCH = TES_TILE_POINTS + 1, PLANE_PITCH = TES_TILE_POINTS * ROW_PITCH + 1;

__host__ __device__ int tile_points(const tes_grid &grid)
{
    return grid.tiling.edge + 2 * grid.tiling.spare + grid.window.order - 1;
}

struct tile_frame {
    int first_atom, atoms;
    int points;    // Along each axis.
    int corner[3]; // The first grid point, not wrapped.
};

// By axis, where each of the tile's points lies in the brick, or -1.
using tile_map = int[3][TES_TILE_POINTS];

__device__ tile_frame open_tile(const tes_grid &grid, tile_map &map)
{
    const tes_tiling &tiling = grid.tiling;
    const int place[3] = {(int)blockIdx.z, (int)blockIdx.y, (int)blockIdx.x};
    const int number = (place[0] * tiling.count[1] + place[1]) * tiling.count[2] + place[2];
    tile_frame tile;
    tile.first_atom = grid.tile_start[number];
    tile.atoms = grid.tile_start[number + 1] - tile.first_atom;
    tile.points = tile_points(grid);
    TES_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        tile.corner[axis] = tiling.first[axis] + place[axis] * tiling.edge - tiling.spare;
        if ((int)threadIdx.x / WARP != axis || lane_id() >= tile.points) continue;
        const int index = tes_brick_index(&grid, axis, tile.corner[axis] + lane_id());
        map[axis][lane_id()] = index < grid.brick.extent[axis] ? index : -1;
    }
    return tile;
}

// Calls visit(place in the tile, place in the brick) for each point that is in both.
template <typename visitor>
__device__ void each_point(const tes_grid &grid, const tile_frame &tile, const tile_map &map,
                           visitor visit)
{
    const int64_t plane = tes_brick_row(&grid.brick, 1, 0);
    for (int k = (int)threadIdx.x; k < tile.points * tile.points; k += THREADS) {
        const int y = k / tile.points, z = k % tile.points;
        if (map[1][y] < 0 || map[2][z] < 0) continue;
        const int within = map[1][y] * grid.brick.extent[2] + map[2][z];
#pragma unroll 4
        for (int x = 0; x < tile.points; x++)
            if (map[0][x] >= 0) visit(x * PLANE_PITCH + y * ROW_PITCH + z, map[0][x] * plane + within);
    }
}

// The atom's first point in the tile, or -1 if its window is not all there.
template <int ORDER>
__device__ int locate(const tes_view &view, const tes_grid &grid, const tile_frame &tile,
                      const tile_map &map, int atom, float offset[3])
{
    const tes_dvec position = view.position[atom];
    int first = 0;
    bool inside = true;
    TES_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        const int cell =
            tes_grid_cell(view.box, grid.size, axis, position, &offset[axis]) - tile.corner[axis];
        inside = inside && cell >= 0 && cell + ORDER <= tile.points;
        if (inside && grid.brick.extent[axis] < grid.size[axis])
            inside = map[axis][cell] >= 0 && map[axis][cell] + ORDER <= grid.brick.extent[axis];
        if (inside) first += cell * (axis == 0 ? PLANE_PITCH : axis == 1 ? ROW_PITCH : 1);
    }
    return inside ? first : -1;
}

__device__ __noinline__ void spread_stray(const tes_view &view, const tes_grid &grid, int atom)
{
    tes_spread_atom<float>(&view, &grid, atom);
}

__device__ __noinline__ void gather_stray(const tes_view &view, const tes_grid &grid, int atom)
{
    tes_gather_atom<float>(&view, &grid, atom);
}

// Shared memory adds integers natively, but not floats. Adding this constant leaves a float under
// 2^22 as an integer in its low bits, which is faster than a conversion.
constexpr float ROUNDER = 12582912.0F, LARGEST_SHARE = 4194000.0F;

template <int ORDER>
__device__ void spread_into_tile(const tes_grid &grid, int *first, float charge, const float offset[3])
{
    float weight[3][ORDER];
    TES_UNROLL
    for (int axis = 0; axis < 3; axis++)
        tes_window_weights(&grid.window, ORDER, offset[axis], weight[axis]);
    TES_UNROLL
    for (int a = 0; a < ORDER; a++) {
        TES_UNROLL
        for (int b = 0; b < ORDER; b++) {
            const float share = charge * weight[0][a] * weight[1][b];
            TES_UNROLL
            for (int c = 0; c < ORDER; c++)
                atomicAdd(first + a * PLANE_PITCH + b * ROW_PITCH + c,
                          __float_as_int(fmaf(share, weight[2][c], ROUNDER)) - __float_as_int(ROUNDER));
        }
    }
}

template <int ORDER>
__global__ __launch_bounds__(THREADS) void spread_kernel(const __grid_constant__ tes_view view,
                                                         const __grid_constant__ tes_grid grid)
{
    extern __shared__ int sums[];
    __shared__ tile_map map;
    const tile_frame tile = open_tile(grid, map);
    if (tile.atoms == 0) return;
    for (int k = (int)threadIdx.x; k < tile.points * PLANE_PITCH; k += THREADS) sums[k] = 0;
    __syncthreads();

    // No sum can overflow, even with all the tile's atoms on one point.
    const float scale = fminf(LARGEST_SHARE, 2e9F / (float)tile.atoms) / (float)grid.largest_weight;
    for (int k = (int)threadIdx.x; k < tile.atoms; k += THREADS) {
        const int atom = tile.first_atom + k;
        const float charge = ((const float *)view.charge)[atom];
        float offset[3];
        const int first = locate<ORDER>(view, grid, tile, map, atom, offset);
        if (first < 0)
            spread_stray(view, grid, atom);
        else
            spread_into_tile<ORDER>(grid, sums + first, charge * scale, offset);
    }
    __syncthreads();

    const float unit = 1 / scale;
    each_point(grid, tile, map, [&](int in_tile, int64_t in_brick) {
        if (sums[in_tile] != 0) atomicAdd((float *)grid.charges + in_brick, (float)sums[in_tile] * unit);
    });
}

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
    const int64_t block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    const int64_t threads = (int64_t)gridDim.x * gridDim.y * gridDim.z * THREADS;
    for (int64_t k = block * THREADS + threadIdx.x; k < tes_brick_points(&grid.brick); k += threads)
        ((real *)grid.charges)[k] = 0;
}

template <int ORDER>
__global__ __launch_bounds__(THREADS) void gather_kernel(const __grid_constant__ tes_view view,
                                                         const __grid_constant__ tes_grid grid)
{
    extern __shared__ float potential[];
    __shared__ tile_map map;
    const tile_frame tile = open_tile(grid, map);
    clear_charges<float>(grid);
    if (tile.atoms == 0) return;
    __syncthreads();
    each_point(grid, tile, map, [&](int in_tile, int64_t in_brick) {
        potential[in_tile] = __ldg((const float *)grid.potential + in_brick);
    });
    __syncthreads();

    for (int k = (int)threadIdx.x; k < tile.atoms; k += THREADS) {
        const int atom = tile.first_atom + k;
        const float charge = ((const float *)view.charge)[atom];
        float offset[3];
        const int first = locate<ORDER>(view, grid, tile, map, atom, offset);
        if (first < 0)
            gather_stray(view, grid, atom);
        else
            tes_apply_gradient(&view, &grid, atom, charge,
                               gradient_in_tile<ORDER>(grid, potential + first, offset));
    }
}

__global__ void spread_wide_kernel(const __grid_constant__ tes_view view,
                                   const __grid_constant__ tes_grid grid, int atoms)
{
    const int atom = (int)(blockIdx.x * THREADS + threadIdx.x);
    if (atom < atoms) tes_spread_atom<double>(&view, &grid, atom);
}

__global__ void gather_wide_kernel(const __grid_constant__ tes_view view,
                                   const __grid_constant__ tes_grid grid, int atoms)
{
    const int atom = (int)(blockIdx.x * THREADS + threadIdx.x);
    clear_charges<double>(grid);
    if (atom < atoms) tes_gather_atom<double>(&view, &grid, atom);
}

using tile_function = void (*)(tes_view, tes_grid);

// `kernels` are those of orders 4, 5 and 6.
void launch_tiles(const tile_function (&kernels)[3], cudaStream_t stream, const tes_view &view,
                  const tes_grid &grid)
{
    const int *count = grid.tiling.count;
    const size_t bytes = sizeof(float) * PLANE_PITCH * tile_points(grid);
    kernels[grid.window.order - 4]<<<dim3(count[2], count[1], count[0]), THREADS, bytes, stream>>>(view, grid);
}

} // namespace

void tes_launch_spread(tes_queue queue, const tes_view *view, const tes_grid *grid, int atoms)
{
    if (atoms == 0) return;
    if (queue.wide)
        spread_wide_kernel<<<blocks_for(atoms, THREADS), THREADS, 0, queue.stream>>>(*view, *grid, atoms);
    else
        launch_tiles({spread_kernel<4>, spread_kernel<5>, spread_kernel<6>}, queue.stream, *view, *grid);
}

void tes_launch_gather(tes_queue queue, const tes_view *view, const tes_grid *grid, int atoms)
{
    if (atoms == 0) return; // Nothing was spread, so nothing needs clearing.
    if (queue.wide)
        gather_wide_kernel<<<blocks_for(atoms, THREADS), THREADS, 0, queue.stream>>>(*view, *grid, atoms);
    else
        launch_tiles({gather_kernel<4>, gather_kernel<5>, gather_kernel<6>}, queue.stream, *view, *grid);
}
