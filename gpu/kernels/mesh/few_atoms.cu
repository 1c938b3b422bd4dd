// Spreading and gathering for a few atoms on a whole grid, in mixed precision. Tiles would be
// nearly empty, so an atom instead gets a lane for each of its points along z, which are neighbours
// in memory, and uses the grid itself.
#include "gpu/kernels/launchers.h"
#include "gpu/kernels/warp.cuh"
#include "kernels/dependent_launch.h"

namespace
{

// Small blocks finish soonest. On a shared GPU, large ones leave more multiprocessors to others.
constexpr int FEWEST_THREADS = 128, MOST_THREADS = 512;

// A lane's part of an atom's window: its points in one plane of z.
template <int ORDER> struct window_plane {
    int place_x[ORDER], place_y[ORDER]; // Their sum is a point's place in the grid.
    float weight[2][ORDER], slope[2][ORDER];
    float weight_z, slope_z;
};

// -1 for a spare lane, or past the last atom.
template <int ORDER> __device__ int atom_of_lane(int atoms)
{
    const int warp = (int)(blockIdx.x * blockDim.x + threadIdx.x) / WARP, own = lane_id() / ORDER;
    const int atom = warp * (WARP / ORDER) + own;
    return own < WARP / ORDER && atom < atoms ? atom : -1;
}

// The window's polynomial for the lane's own point along an axis.
struct window_piece {
    float coefficient[TES_WINDOW_TERMS];
};

template <int ORDER> __device__ window_piece piece_of_lane(const tes_window &window)
{
    window_piece piece;
    TES_UNROLL
    for (int k = 0; k < TES_WINDOW_TERMS; k++)
        piece.coefficient[k] = window.piece[lane_id() % ORDER][k].narrow;
    return piece;
}

// Each lane works out one point of each axis, and takes the others from its atom's lanes. The whole
// warp must call this.
template <int ORDER, bool WITH_SLOPES>
__device__ window_plane<ORDER> plane_of_lane(const tes_box &box, const tes_grid &grid,
                                             const window_piece &piece, tes_dvec position)
{
    const int own = lane_id() % ORDER, first_lane = lane_id() - own;
    float weight[3], slope[3];
    int point[3];
    TES_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        float offset;
        const int cell = tes_grid_cell(&box, grid.size, axis, position, &offset);
        point[axis] = tes_brick_index(&grid, axis, cell + own);
        weight[axis] = slope[axis] = 0;
        TES_UNROLL
        for (int k = TES_WINDOW_TERMS - 1; k >= 0; k--) {
            slope[axis] = fmaf(slope[axis], offset, weight[axis]);
            weight[axis] = fmaf(weight[axis], offset, piece.coefficient[k]);
        }
    }
    window_plane<ORDER> plane;
    plane.weight_z = weight[2];
    plane.slope_z = slope[2];
    const int along_x = point[0] * (int)tes_brick_row(&grid.brick, 1, 0);
    TES_UNROLL
    for (int k = 0; k < ORDER; k++) {
        const auto of_point = [&](auto value) {
            return __shfl_sync(ALL_LANES, value, first_lane + k);
        };
        plane.place_x[k] = of_point(along_x);
        plane.place_y[k] = of_point(point[1] * grid.size[2]) + point[2];
        TES_UNROLL
        for (int axis = 0; axis < 2; axis++) {
            plane.weight[axis][k] = of_point(weight[axis]);
            plane.slope[axis][k] = WITH_SLOPES ? of_point(slope[axis]) : 0;
        }
    }
    return plane;
}

template <int ORDER, bool EXACT>
__global__ __launch_bounds__(MOST_THREADS,
                             2) void spread_few_kernel(const __grid_constant__ tes_view view,
                                                       const __grid_constant__ tes_grid grid,
                                                       int atoms)
{
    const int atom = atom_of_lane<ORDER>(atoms);
    const float charge = atom < 0 ? 0 : ((const float *)view.charge)[atom];
    const tes_box box = *view.box;
    const window_piece piece = piece_of_lane<ORDER>(grid.window);
    tes_await_inputs();
    const auto plane = plane_of_lane<ORDER, false>(box, grid, piece, view.position[max(atom, 0)]);
    if (charge == 0) return;
    TES_UNROLL
    for (int a = 0; a < ORDER; a++) {
        const float row_charge = charge * plane.weight_z * plane.weight[0][a];
        TES_UNROLL
        for (int b = 0; b < ORDER; b++) {
            float *sum = (float *)grid.charges + (plane.place_x[a] + plane.place_y[b]);
            if (EXACT)
                tes_accumulate(&view, grid.quantum, sum, row_charge * plane.weight[1][b]);
            else
                atomicAdd(sum, row_charge * plane.weight[1][b]);
        }
    }
}

template <int ORDER> __device__ float sum_over_atom(float value)
{
    float sum = value;
    TES_UNROLL
    for (int k = 1; k < ORDER; k++) sum += __shfl_down_sync(ALL_LANES, value, k);
    return sum;
}

// In grid units, on the first of an atom's lanes.
template <int ORDER>
__device__ tes_vec_of<float> gradient_of_atom(const tes_grid &grid,
                                              const window_plane<ORDER> &plane)
{
    tes_vec_of<float> sum = {0, 0, 0};
    TES_UNROLL
    for (int a = 0; a < ORDER; a++) {
        float value = 0, rise = 0;
        TES_UNROLL
        for (int b = 0; b < ORDER; b++) {
            const float potential =
                ((const float *)grid.potential)[plane.place_x[a] + plane.place_y[b]];
            value += plane.weight[1][b] * potential;
            rise += plane.slope[1][b] * potential;
        }
        sum.x += plane.slope[0][a] * value;
        sum.y += plane.weight[0][a] * rise;
        sum.z += plane.weight[0][a] * value;
    }
    return {sum_over_atom<ORDER>(plane.weight_z * sum.x),
            sum_over_atom<ORDER>(plane.weight_z * sum.y),
            sum_over_atom<ORDER>(plane.slope_z * sum.z)};
}

template <int ORDER>
__global__ __launch_bounds__(MOST_THREADS,
                             2) void gather_few_kernel(const __grid_constant__ tes_view view,
                                                       const __grid_constant__ tes_grid grid,
                                                       int atoms)
{
    const int own = atom_of_lane<ORDER>(atoms), atom = max(own, 0), slot = view.slot[atom];
    const float charge = ((const float *)view.charge)[atom];
    const auto plane = plane_of_lane<ORDER, true>(
        *view.box, grid, piece_of_lane<ORDER>(grid.window), view.position[atom]);
    tes_vec_of<float> rate[3];
    TES_UNROLL
    for (int axis = 0; axis < 3; axis++) rate[axis] = tes_grid_rate<float>(&view, &grid, axis);
    // Without this branch, the compiler would move the wait ahead of the weights.
    if (__any_sync(ALL_LANES, own >= 0 && charge != 0)) {
        tes_await_inputs();
        const tes_vec_of<float> gradient = gradient_of_atom(grid, plane);
        if (own >= 0 && lane_id() % ORDER == 0)
            tes_apply_gradient(&view, rate, slot, charge, gradient);
    }
    tes_await_inputs();
    for (int k = (int)(blockIdx.x * blockDim.x + threadIdx.x);
         k < (int)tes_brick_points(&grid.brick); k += (int)(gridDim.x * blockDim.x))
        ((float *)grid.charges)[k] = 0;
}

using few_function = void (*)(tes_view, tes_grid, int);

// `kernels` are those of window orders 4, 5 and 6.
void launch(const few_function (&kernels)[3], tes_queue queue, const tes_view &view,
            const tes_grid &grid, int atoms)
{
    const int threads = queue.is_shared ? MOST_THREADS : FEWEST_THREADS;
    const int order = grid.window.order, per_block = threads / WARP * (WARP / order);
    kernels[order - 4]<<<blocks_for(atoms, per_block), threads, 0, queue.stream>>>(view, grid,
                                                                                   atoms);
    tes_note_dependent_launch(queue, true);
}

int64_t points_of(const tes_grid &grid)
{
    return (int64_t)grid.size[0] * grid.size[1] * grid.size[2];
}

// Exact sums cannot leave the choice of a kernel to a capacity, so the count must be the host's.
// Gathering clears the grid, which must not take each thread long.
bool are_few(tes_queue queue, const tes_grid &grid, tes_item_count atoms, int most)
{
    constexpr int64_t MOST_POINTS_PER_ATOM = 200;
    for (int axis = 0; axis < 3; axis++)
        if (grid.brick.extent[axis] != grid.size[axis]) return false;
    return !queue.wide && !atoms.stored && atoms.capacity <= most &&
           points_of(grid) <= MOST_POINTS_PER_ATOM * atoms.capacity;
}

} // namespace

bool tes_launch_spread_few(tes_queue queue, const tes_view *view, const tes_grid *grid,
                           tes_item_count atoms)
{
    // On a coarse grid, the atoms' sums would queue at each point.
    constexpr int MOST_ATOMS = 6000, FEWEST_POINTS_PER_ATOM = 4;
    // Tiles take longer, but are less work, since they send fewer sums to the grid.
    if (queue.is_shared && !queue.limbs) return false;
    if (!are_few(queue, *grid, atoms, MOST_ATOMS) ||
        points_of(*grid) < FEWEST_POINTS_PER_ATOM * atoms.capacity)
        return false;
    if (view->quantum.size != 0)
        launch({spread_few_kernel<4, true>, spread_few_kernel<5, true>, spread_few_kernel<6, true>},
               queue, *view, *grid, atoms.capacity);
    else
        launch(
            {spread_few_kernel<4, false>, spread_few_kernel<5, false>, spread_few_kernel<6, false>},
            queue, *view, *grid, atoms.capacity);
    return true;
}

bool tes_launch_gather_few(tes_queue queue, const tes_view *view, const tes_grid *grid,
                           tes_item_count atoms)
{
    constexpr int MOST_ATOMS = 12000;
    if (!are_few(queue, *grid, atoms, MOST_ATOMS)) return false;
    launch({gather_few_kernel<4>, gather_few_kernel<5>, gather_few_kernel<6>}, queue, *view, *grid,
           atoms.capacity);
    return true;
}
