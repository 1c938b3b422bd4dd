// Spreading the sources over the grid.
#include "gpu/kernels/mesh/tiles.cuh"

namespace
{

// Shared memory adds integers natively, but not floats. Adding this constant leaves a float under
// 2^22 as an integer in its low bits, which is faster than a conversion.
constexpr float ROUNDER = 12582912.0F, LARGEST_ADDEND = 4194000.0F;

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
            const float row_charge = charge * weight[0][a] * weight[1][b];
            TES_UNROLL
            for (int c = 0; c < ORDER; c++)
                atomicAdd(first + a * PLANE_PITCH + b * ROW_PITCH + c,
                          __float_as_int(fmaf(row_charge, weight[2][c], ROUNDER)) -
                              __float_as_int(ROUNDER));
        }
    }
}

// An atom that is ready to be spread.
struct TES_ALIGNED(16) ready_atom {
    float offset[3], charge;
};

// A block's shared memory for sorting a batch of atoms by memory bank.
struct bank_sorter {
    ready_atom atom[THREADS];
    int16_t first[THREADS];
    int seen[WARP]; // By memory bank, in all batches so far.
};

// Atomic sums in one memory bank queue, and two atoms collide there at all their points or at none.
// So the block sorts its atoms by their first point's bank, and hands them to the warps in turn.
// Takes and gives a first point, or -1 for no atom. `seen` is the sorter's count for this lane's
// bank.
__device__ int sort_by_bank(bank_sorter &sorter, int &seen, int first, ready_atom &atom)
{
    const int bank = first & (WARP - 1),
              rank_in_bank = first >= 0 ? atomicAdd(&sorter.seen[bank], 1) : 0;
    __syncthreads();
    const int before = seen;
    seen = sorter.seen[lane_id()];
    const int end = warp_running_sum(seen - before), total = __shfl_sync(ALL_LANES, end, WARP - 1);
    const int place = rank_in_bank + __shfl_sync(ALL_LANES, end - seen, bank);
    if (first >= 0) {
        sorter.atom[place] = atom;
        sorter.first[place] = (int16_t)first;
    }
    __syncthreads();
    const int warp = (int)threadIdx.x / WARP, warps = (total + WARP - 1) / WARP;
    const int own = lane_id() * warps + warp;
    if (warp >= warps || own >= total) return -1;
    atom = sorter.atom[own];
    return sorter.first[own];
}

template <int ORDER>
__global__ __launch_bounds__(THREADS, 4) void spread_kernel(const __grid_constant__ tes_view view,
                                                            const __grid_constant__ tes_grid grid)
{
    extern __shared__ int sums[];
    __shared__ tile_map map;
    __shared__ bank_sorter sorter;
    const tile_frame tile = open_tile(grid, map);
    if (tile.atoms > 0)
        for (int k = (int)threadIdx.x; k < tile.points * PLANE_PITCH; k += THREADS) sums[k] = 0;
    if (threadIdx.x < WARP) sorter.seen[threadIdx.x] = 0;
    tes_await_inputs();
    if (tile.atoms == 0) return;
    tile_atom next = load_tile_atom<false>(view, tile, (int)threadIdx.x);
    __syncthreads();

    // No sum can overflow, even with all the tile's atoms on one point.
    const float scale =
        fminf(LARGEST_ADDEND, 2e9F / (float)tile.atoms) / (float)grid.largest_weight;
    for (int done = 0, seen = 0; done < tile.atoms; done += THREADS) {
        const tile_atom v = next;
        next = load_tile_atom<false>(view, tile, done + THREADS + (int)threadIdx.x);
        ready_atom atom = {{}, v.charge * scale};
        int first = locate<ORDER>(*view.box, grid, tile, map, v, atom.offset);
        handle_outliers<true>(view, grid, nullptr, v, first);
        first = sort_by_bank(sorter, seen, v.charge != 0 ? first : -1, atom);
        if (first >= 0) spread_into_tile<ORDER>(grid, sums + first, atom.charge, atom.offset);
    }
    __syncthreads();

    const float unit = 1 / scale;
    each_point(grid, tile, map, [&](int in_tile, int64_t in_brick) {
        if (sums[in_tile] != 0)
            tes_accumulate(&view, grid.quantum, (float *)grid.charges + in_brick,
                           (float)sums[in_tile] * unit);
    });
}

__global__ void spread_wide_kernel(const __grid_constant__ tes_view view,
                                   const __grid_constant__ tes_grid grid, tes_item_count atoms)
{
    const int atom = (int)(blockIdx.x * THREADS + threadIdx.x);
    if (atom < tes_items_in(atoms)) tes_spread_atom<double>(&view, &grid, atom);
}

} // namespace

void tes_launch_spread(tes_queue queue, const tes_view *view, const tes_grid *grid,
                       tes_item_count atoms)
{
    if (atoms.capacity == 0 || tes_launch_spread_few(queue, view, grid, atoms)) return;
    if (queue.wide) {
        spread_wide_kernel<<<blocks_for(atoms.capacity, THREADS), THREADS, 0, queue.stream>>>(
            *view, *grid, atoms);
        return;
    }
    launch_tiles({spread_kernel<4>, spread_kernel<5>, spread_kernel<6>}, queue, *view, *grid);
    if (atoms.capacity <= MOST_ATOMS_TO_START_EARLY) tes_note_dependent_launch(queue, true);
}
