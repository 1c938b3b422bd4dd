// Spreading and gathering. In mixed precision a block holds one tile of the grid in shared memory,
// with a thread for each atom. Atoms that have left their tile, and all in double precision, go to
// the grid itself.
#include <cuda_pipeline_primitives.h>

#include "gpu/eager.cuh"
#include "gpu/kernels.h"
#include "gpu/warp.cuh"

namespace
{

constexpr int THREADS = 256;

// Odd pitches spread neighbouring cells over the memory banks.
constexpr int ROW_PITCH = TES_TILE_POINTS + 1, PLANE_PITCH = TES_TILE_POINTS * ROW_PITCH + 1;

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
    const int number = (int)blockIdx.x, row = number / tiling.count[2];
    const int place[3] = {row / tiling.count[1], row % tiling.count[1], number % tiling.count[2]};
    tile_frame tile;
    tile.first_atom = tiling.start[number];
    tile.atoms = tiling.start[number + 1] - tile.first_atom;
    tile.points = grid.tile_points;
    TES_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        const int first = tiling.first[axis] + place[axis] * tiling.edge;
        tile.corner[axis] = (int)((float)first * grid.coarseness[axis]) - grid.spare;
        if ((int)threadIdx.x / WARP != axis || lane_id() >= tile.points) continue;
        const int index = tes_brick_index(&grid, axis, tile.corner[axis] + lane_id());
        map[axis][lane_id()] = index < grid.brick.extent[axis] ? index : -1;
    }
    return tile;
}

// Calls visit(place in the tile, place in the brick) for each point that is in both.
template <typename action>
__device__ void each_point(const tes_grid &grid, const tile_frame &tile, const tile_map &map,
                           action visit)
{
    const int64_t plane = tes_brick_row(&grid.brick, 1, 0);
    for (int k = (int)threadIdx.x; k < tile.points * tile.points; k += THREADS) {
        const int y = k / tile.points, z = k % tile.points;
        if (map[1][y] < 0 || map[2][z] < 0) continue;
        const int within = map[1][y] * grid.brick.extent[2] + map[2][z];
#pragma unroll 4
        for (int x = 0; x < tile.points; x++)
            if (map[0][x] >= 0)
                visit(x * PLANE_PITCH + y * ROW_PITCH + z, map[0][x] * plane + within);
    }
}

// What a thread loads for an atom, a turn before it is needed.
struct visitor {
    int atom; // -1 past the tile's last.
    tes_dvec position;
    float charge;
    int slot;
};

template <bool WITH_SLOT>
__device__ visitor load_visitor(const tes_view &view, const tile_frame &tile, int k)
{
    if (k >= tile.atoms) return {-1, {0, 0, 0}, 0, 0};
    const int atom = tile.first_atom + k;
    return {atom, view.position[atom], ((const float *)view.charge)[atom],
            WITH_SLOT ? view.slot[atom] : 0};
}

// The atom's first point in the tile, or -1 if its window is not all there.
template <int ORDER>
__device__ int locate(const tes_box &box, const tes_grid &grid, const tile_frame &tile,
                      const tile_map &map, const visitor &v, float offset[3])
{
    constexpr int PITCH[3] = {PLANE_PITCH, ROW_PITCH, 1};
    int first = 0;
    bool inside = v.atom >= 0;
    TES_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        const int cell =
            tes_grid_cell(&box, grid.size, axis, v.position, &offset[axis]) - tile.corner[axis];
        inside = inside && cell >= 0 && cell + ORDER <= tile.points;
        if (inside && grid.brick.extent[axis] < grid.size[axis])
            inside = map[axis][cell] >= 0 && map[axis][cell] + ORDER <= grid.brick.extent[axis];
        if (inside) first += cell * PITCH[axis];
    }
    return inside ? first : -1;
}

// Spreads or gathers an atom outside its tile, with the whole warp: one thread alone would keep the
// kernel waiting for several times as long as all the rest takes.
template <bool SPREADING>
__device__ __noinline__ void serve_stray(const tes_view &view, const tes_grid &grid,
                                         const tes_vec_of<float> *rate, int atom)
{
    const int order = grid.window.order;
    const float charge = ((const float *)view.charge)[atom];

    // Lane 8 a + k looks after point k of axis a.
    const int axis = min(lane_id() / 8, 2), point = min(lane_id() % 8, order - 1);
    float offset, slope;
    const int cell = tes_grid_cell(view.box, grid.size, axis, view.position[atom], &offset);
    if (__any_sync(ALL_LANES, !tes_brick_holds(&grid, axis, cell))) {
        view.clock->off_mesh = view.atom[atom].id + 1;
        return;
    }
    const int index = tes_brick_index(&grid, axis, cell + point);
    const float weight =
        tes_polynomial_and_slope(grid.window.piece[point], TES_WINDOW_TERMS, offset, &slope);

    tes_vec_of<float> gradient = {0, 0, 0};
#pragma unroll 4
    for (int first = 0; first < order * order * order; first += WARP) {
        const int k = first + lane_id();
        const int from[3] = {k / order / order % order, 8 + k / order % order, 16 + k % order};
        const auto of_axes = [&](auto value) {
            return tes_vec_of<decltype(value)>{__shfl_sync(ALL_LANES, value, from[0]),
                                               __shfl_sync(ALL_LANES, value, from[1]),
                                               __shfl_sync(ALL_LANES, value, from[2])};
        };
        const auto at = of_axes(index);
        const auto w = of_axes(weight), s = of_axes(slope);
        const int64_t place = tes_brick_row(&grid.brick, at.x, at.y) + at.z;
        if (k >= order * order * order) continue;
        if (SPREADING)
            tes_accumulate(&view, grid.grain, (float *)grid.charges + place,
                           charge * w.x * w.y * w.z);
        else
            gradient = tes_add_scaled(gradient, ((const float *)grid.potential)[place],
                                      {s.x * w.y * w.z, w.x * s.y * w.z, w.x * w.y * s.z});
    }
    if (SPREADING) return;
    gradient = {warp_sum(gradient.x), warp_sum(gradient.y), warp_sum(gradient.z)};
    if (lane_id() == 0) tes_apply_gradient(&view, rate, view.slot[atom], charge, gradient);
}

template <bool SPREADING>
__device__ void serve_strays(const tes_view &view, const tes_grid &grid,
                             const tes_vec_of<float> *rate, const visitor &v, int first)
{
    for (unsigned lanes = __ballot_sync(ALL_LANES, v.charge != 0 && first < 0); lanes;
         lanes &= lanes - 1)
        serve_stray<SPREADING>(view, grid, rate,
                               __shfl_sync(ALL_LANES, v.atom, __ffs((int)lanes) - 1));
}

// Shared memory adds integers natively, but not floats. Adding this constant leaves a float under
// 2^22 as an integer in its low bits, which is faster than a conversion.
constexpr float ROUNDER = 12582912.0F, LARGEST_SHARE = 4194000.0F;

template <int ORDER>
__device__ void spread_into_tile(const tes_grid &grid, int *first, float charge,
                                 const float offset[3])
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
                          __float_as_int(fmaf(share, weight[2][c], ROUNDER)) -
                              __float_as_int(ROUNDER));
        }
    }
}

// An atom that is ready to be spread.
struct TES_ALIGNED(16) drop {
    float offset[3], charge;
};

// A block's shared memory for dealing out a turn's atoms.
struct deck {
    drop atom[THREADS];
    int16_t first[THREADS];
    int seen[WARP]; // By memory bank, in all turns so far.
};

// Atomic sums in one bank queue, and two atoms meet there at all their points or at none. So the
// block sorts its atoms by their first point's bank, and deals them to the warps in turn. Takes and
// gives a first point, or -1 for no atom. `seen` is the deck's for this lane's bank.
__device__ int deal(deck &deck, int &seen, int first, drop &atom)
{
    const int bank = first & (WARP - 1), ticket = first >= 0 ? atomicAdd(&deck.seen[bank], 1) : 0;
    __syncthreads();
    const int before = seen;
    seen = deck.seen[lane_id()];
    const int end = warp_running_sum(seen - before), total = __shfl_sync(ALL_LANES, end, WARP - 1);
    const int place = ticket + __shfl_sync(ALL_LANES, end - seen, bank);
    if (first >= 0) {
        deck.atom[place] = atom;
        deck.first[place] = (int16_t)first;
    }
    __syncthreads();
    const int warp = (int)threadIdx.x / WARP, warps = (total + WARP - 1) / WARP;
    const int own = lane_id() * warps + warp;
    if (warp >= warps || own >= total) return -1;
    atom = deck.atom[own];
    return deck.first[own];
}

template <int ORDER>
__global__ __launch_bounds__(THREADS, 4) void spread_kernel(const __grid_constant__ tes_view view,
                                                            const __grid_constant__ tes_grid grid)
{
    extern __shared__ int sums[];
    __shared__ tile_map map;
    __shared__ deck deck;
    const tile_frame tile = open_tile(grid, map);
    if (tile.atoms > 0)
        for (int k = (int)threadIdx.x; k < tile.points * PLANE_PITCH; k += THREADS) sums[k] = 0;
    if (threadIdx.x < WARP) deck.seen[threadIdx.x] = 0;
    await_inputs();
    if (tile.atoms == 0) return;
    visitor next = load_visitor<false>(view, tile, (int)threadIdx.x);
    __syncthreads();

    // No sum can overflow, even with all the tile's atoms on one point.
    const float scale = fminf(LARGEST_SHARE, 2e9F / (float)tile.atoms) / (float)grid.largest_weight;
    for (int done = 0, seen = 0; done < tile.atoms; done += THREADS) {
        const visitor v = next;
        next = load_visitor<false>(view, tile, done + THREADS + (int)threadIdx.x);
        drop atom = {{}, v.charge * scale};
        int first = locate<ORDER>(*view.box, grid, tile, map, v, atom.offset);
        serve_strays<true>(view, grid, nullptr, v, first);
        first = deal(deck, seen, v.charge != 0 ? first : -1, atom);
        if (first >= 0) spread_into_tile<ORDER>(grid, sums + first, atom.charge, atom.offset);
    }
    __syncthreads();

    const float unit = 1 / scale;
    each_point(grid, tile, map, [&](int in_tile, int64_t in_brick) {
        if (sums[in_tile] != 0)
            tes_accumulate(&view, grid.grain, (float *)grid.charges + in_brick,
                           (float)sums[in_tile] * unit);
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
    visitor next = load_visitor<true>(view, tile, (int)threadIdx.x);
    await_inputs();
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
        const visitor v = next;
        next = load_visitor<true>(view, tile, k + THREADS);
        float offset[3];
        const int first = locate<ORDER>(*view.box, grid, tile, map, v, offset);
        if (first >= 0)
            tes_apply_gradient(&view, rate, v.slot, v.charge,
                               gradient_in_tile<ORDER>(grid, potential + first, offset));
        serve_strays<false>(view, grid, rate, v, first);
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
void launch_tiles(const tile_function (&kernels)[3], tes_queue queue, const tes_view &view,
                  const tes_grid &grid)
{
    const int tiles = grid.tiling.count[0] * grid.tiling.count[1] * grid.tiling.count[2];
    const size_t bytes = sizeof(float) * PLANE_PITCH * grid.tile_points;
    kernels[grid.window.order - 4]<<<tiles, THREADS, bytes, queue.stream>>>(view, grid);
    tes_note_eager(queue);
}

} // namespace

void tes_launch_spread(tes_queue queue, const tes_view *view, const tes_grid *grid, int atoms)
{
    if (atoms == 0) return;
    if (queue.wide)
        spread_wide_kernel<<<blocks_for(atoms, THREADS), THREADS, 0, queue.stream>>>(*view, *grid,
                                                                                     atoms);
    else
        launch_tiles({spread_kernel<4>, spread_kernel<5>, spread_kernel<6>}, queue, *view, *grid);
}

void tes_launch_gather(tes_queue queue, const tes_view *view, const tes_grid *grid, int atoms)
{
    if (atoms == 0) return; // Nothing was spread, so nothing needs clearing.
    if (queue.wide)
        gather_wide_kernel<<<blocks_for(atoms, THREADS), THREADS, 0, queue.stream>>>(*view, *grid,
                                                                                     atoms);
    else
        launch_tiles({gather_kernel<4>, gather_kernel<5>, gather_kernel<6>}, queue, *view, *grid);
}
