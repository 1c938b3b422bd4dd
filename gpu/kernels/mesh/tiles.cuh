// What spreading and gathering share. In mixed precision a block holds one tile of the grid in
// shared memory, with a thread for each atom. Atoms that have left their tile, and all in double
// precision, go to the grid itself.
#ifndef TES_GPU_KERNELS_TILES_CUH
#define TES_GPU_KERNELS_TILES_CUH

#include "gpu/kernels/launchers.h"
#include "gpu/kernels/warp.cuh"
#include "kernels/dependent_launch.h"

constexpr int THREADS = 256;

// Odd pitches spread neighbouring cells over the memory banks.
constexpr int ROW_PITCH = TES_TILE_POINTS + 1, PLANE_PITCH = TES_TILE_POINTS * ROW_PITCH + 1;

struct tile_frame {
    int first_atom, atoms;
    int points;    // The grid points along each axis.
    int corner[3]; // The first grid point, not wrapped.
};

// By axis, where each of the tile's points lies in the brick, or -1.
using tile_map = int[3][TES_TILE_POINTS];

TES_INLINE tile_frame open_tile(const tes_grid &grid, tile_map &map)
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

// What a thread loads for an atom, one iteration before it is needed.
struct tile_atom {
    int atom; // -1 past the tile's last.
    tes_dvec position;
    float charge;
    int slot;
};

template <bool WITH_SLOT>
__device__ tile_atom load_tile_atom(const tes_view &view, const tile_frame &tile, int k)
{
    if (k >= tile.atoms) return {-1, {0, 0, 0}, 0, 0};
    const int atom = tile.first_atom + k;
    return {atom, view.position[atom], ((const float *)view.charge)[atom],
            WITH_SLOT ? view.slot[atom] : 0};
}

// The atom's first point in the tile, or -1 if its window is not all there.
template <int ORDER>
__device__ int locate(const tes_box &box, const tes_grid &grid, const tile_frame &tile,
                      const tile_map &map, const tile_atom &v, float offset[3])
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
static __device__ __noinline__ void handle_outlier(const tes_view &view, const tes_grid &grid,
                                                   const tes_vec_of<float> *rate, int atom)
{
    const int order = grid.window.order;
    const float charge = ((const float *)view.charge)[atom];

    // Lane 8 a + k looks after point k of axis a.
    const int axis = min(lane_id() / 8, 2), point = min(lane_id() % 8, order - 1);
    float offset, slope;
    const int cell = tes_grid_cell(view.box, grid.size, axis, view.position[atom], &offset);
    if (__any_sync(ALL_LANES, !tes_brick_holds(&grid, axis, cell))) {
        view.step_state->off_mesh = view.atom[atom].id + 1;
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
            tes_accumulate(&view, grid.quantum, (float *)grid.charges + place,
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
__device__ void handle_outliers(const tes_view &view, const tes_grid &grid,
                                const tes_vec_of<float> *rate, const tile_atom &v, int first)
{
    for (unsigned lanes = __ballot_sync(ALL_LANES, v.charge != 0 && first < 0); lanes;
         lanes &= lanes - 1)
        handle_outlier<SPREADING>(view, grid, rate,
                                  __shfl_sync(ALL_LANES, v.atom, __ffs((int)lanes) - 1));
}

// Blocks that start early keep pair blocks out while they wait. With more atoms than this,
// spreading and gathering are so wide and so long that it costs more than it saves.
constexpr int MOST_ATOMS_TO_START_EARLY = 120000;

using tile_function = void (*)(tes_view, tes_grid);

// Launches a block for each tile. `kernels` are those of window orders 4, 5 and 6.
inline void launch_tiles(const tile_function (&kernels)[3], tes_queue queue, const tes_view &view,
                         const tes_grid &grid)
{
    const int tiles = grid.tiling.count[0] * grid.tiling.count[1] * grid.tiling.count[2];
    const size_t bytes = sizeof(float) * PLANE_PITCH * grid.tile_points;
    kernels[grid.window.order - 4]<<<tiles, THREADS, bytes, queue.stream>>>(view, grid);
}

#endif
