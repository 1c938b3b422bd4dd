// Solves coupled constraints: one block for each patch.
#include "gpu/kernels/launchers.h"
#include "gpu/kernels/warp.cuh"
#include "kernels/patch_solver.h"

namespace
{

constexpr int UNUSUAL_THREADS = 512;

// Doubles that are not negative order like their bits.
__device__ void raise_residual(double *residual, double own)
{
    if (!residual) return;
    const double largest = warp_max(own);
    if (lane_id() == 0) atomicMax((long long *)residual, __double_as_longlong(largest));
}

// A thread keeps its atom and its constraint in registers.
template <typename real>
__global__ __launch_bounds__(TES_LARGEST_USUAL_PATCH) void patch_kernel(
    const __grid_constant__ tes_view view, const __grid_constant__ tes_patch_round round)
{
    extern __shared__ tes_dvec vectors[];
    tes_patch_atom_state atom = {};
    tes_patch_constraint_state constraint = {};
    const tes_patch_team team = {(int)threadIdx.x,
                                 TES_LARGEST_USUAL_PATCH,
                                 true,
                                 vectors,
                                 vectors + round.loaded.rows.patches.atoms,
                                 &atom,
                                 &constraint};
    raise_residual(round.residual, tes_solve_patch<real>(&view, &round, (int)blockIdx.x, &team));
}

template <typename real>
__global__ __launch_bounds__(UNUSUAL_THREADS) void large_patch_kernel(
    const __grid_constant__ tes_view view, const __grid_constant__ tes_patch_round round,
    size_t work_bytes)
{
    const tes_patch_team team =
        tes_patch_team_in((char *)round.work + blockIdx.x * work_bytes, round.loaded.rows.patches,
                          (int)threadIdx.x, UNUSUAL_THREADS);
    raise_residual(round.residual, tes_solve_patch<real>(&view, &round, (int)blockIdx.x, &team));
}

template <typename real>
void launch(tes_queue queue, const tes_view *view, const tes_patch_round *round)
{
    const tes_patch_class patches = round->loaded.rows.patches;
    const unsigned rows = (unsigned)round->loaded.rows.held.count;
    if (!tes_patch_class_is_usual(patches)) {
        large_patch_kernel<real><<<rows, UNUSUAL_THREADS, 0, queue.stream>>>(
            *view, *round, tes_patch_work_bytes(patches));
        return;
    }
    const int items = patches.atoms > patches.constraints ? patches.atoms : patches.constraints;
    const size_t shared_bytes = (size_t)(patches.atoms + patches.constraints) * sizeof(tes_dvec);
    patch_kernel<real>
        <<<rows, WARP * blocks_for(items, WARP), shared_bytes, queue.stream>>>(*view, *round);
}

} // namespace

void tes_launch_solve_patches(tes_queue queue, const tes_view *view, const tes_patch_round *round)
{
    if (round->loaded.rows.held.count > 0)
        (queue.wide ? launch<double> : launch<float>)(queue, view, round);
}
