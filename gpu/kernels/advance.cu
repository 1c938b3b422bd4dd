// The update kernel: a thread for each update group. A block's atoms are consecutive, so it moves
// them through shared memory in whole lines; a thread reading its own would take half as long
// again.
#include <cuda_pipeline_primitives.h>

#include "gpu/kernels/launchers.h"
#include "gpu/kernels/warp.cuh"
#include "kernels/dependent_launch.h"

namespace
{

// A warp runs the constraint kinds among its groups one after another. In a system too small to
// fill the GPU that latency is all that counts, so there several warps share the same groups by
// kind.
constexpr int FEW_GROUPS = 20000, SHARING_WARPS = 4;

TES_INLINE int warp_for(int constraint_kind)
{
    if (constraint_kind == TES_GROUP_SETTLE || constraint_kind == TES_GROUP_TRIANGLE) return 0;
    return constraint_kind <= TES_GROUP_STAR2
               ? 1
               : min(constraint_kind - TES_GROUP_STAR3 + 2, SHARING_WARPS - 1);
}

template <int THREADS, typename value>
__device__ void start_loading(value *to, const value *from, int count)
{
    for (int k = (int)threadIdx.x; k < count; k += THREADS)
        __pipeline_memcpy_async(to + k, from + k, sizeof(value));
}

template <int THREADS> __device__ void store(tes_dvec *to, const tes_dvec *from, int atoms)
{
    for (int k = (int)threadIdx.x; k < 3 * atoms; k += THREADS)
        store_streaming((double *)to + k, ((const double *)from)[k]);
}

// 512 threads of 128 registers fill a multiprocessor. The USUAL kernel has no code for limbs or for
// thermostats that scale.
template <typename tes_real, int GROUPS, int THREADS, bool USUAL>
__global__ __launch_bounds__(THREADS, GROUPS == THREADS ? 512 / THREADS : 1) void advance_kernel(
    const __grid_constant__ tes_view view, const __grid_constant__ tes_step_rule rule,
    tes_item_count group_count, tes_item_count atom_count, double *limbs)
{
    constexpr int TRIPS = (GROUPS * TES_GROUP_ATOMS + THREADS - 1) / THREADS;
    __shared__ tes_dvec position[GROUPS * TES_GROUP_ATOMS], velocity[GROUPS * TES_GROUP_ATOMS];
    __shared__ tes_vec force[TRIPS * THREADS], noise[GROUPS * TES_GROUP_ATOMS];
    __shared__ int32_t slot[GROUPS * TES_GROUP_ATOMS]; // In registers, these two would spill.
    __shared__ tes_real charge[GROUPS * TES_GROUP_ATOMS];
    const int thread = (int)threadIdx.x, first_group = (int)blockIdx.x * GROUPS;
    const int all_groups = tes_items_in(group_count), all_atoms = tes_items_in(atom_count);
    if (first_group >= all_groups) {
        tes_await_inputs();
        return;
    }
    const int own_group = first_group + thread % GROUPS;
    const tes_group group = view.group[min(own_group, all_groups - 1)];
    const int first = view.group[first_group].first_atom;
    const int atoms =
        (first_group + GROUPS < all_groups ? view.group[first_group + GROUPS].first_atom
                                           : all_atoms) -
        first;
    start_loading<THREADS>(slot, view.slot + first, atoms);
    __pipeline_commit();
    start_loading<THREADS>((double *)position, (const double *)(view.position + first), 3 * atoms);
    start_loading<THREADS>((double *)velocity, (const double *)(view.velocity + first), 3 * atoms);
    start_loading<THREADS>(charge, (const tes_real *)view.charge + first, atoms);
    __pipeline_commit();

    const tes_group_type *group_type = &view.topology.group_type[group.group_type];
    const int constraint_kind = group_type->constraint_kind, own = group.first_atom - first;
    __builtin_assume(!USUAL || !rule.scales);
    if (own_group < all_groups && tes_rule_is_noisy(&rule)) { // While the loads are on their way.
        TES_NO_UNROLL
        for (int a = thread / GROUPS; a < group_type->size; a += THREADS / GROUPS)
            noise[own + a] = tes_noise_on<tes_real>(&view, &rule, group, a);
    }
    __pipeline_wait_prior(1);
    int own_slot[TRIPS];
    TES_UNROLL
    for (int trip = 0; trip < TRIPS; trip++)
        own_slot[trip] = trip * THREADS + thread < atoms ? slot[trip * THREADS + thread] : 0;
    tes_await_inputs();
    TES_UNROLL
    for (int trip = 0; trip < TRIPS; trip++)
        force[trip * THREADS + thread] =
            tes_force_value(((const tes_force_sum *)view.force)[own_slot[trip]]);
    __pipeline_wait_prior(0);
    __syncthreads();

    double momentum[3] = {};
    if (own_group < all_groups && (GROUPS == THREADS || warp_for(constraint_kind) == thread / WARP))
        tes_advance_group(&view, &rule, group, constraint_kind, force + own, noise + own,
                          position + own, velocity + own, momentum);
    __syncthreads();

    for (int k = thread; k < atoms; k += THREADS)
        tes_renew_slot(&view, slot[k], position[k], charge[k]);
    store<THREADS>(view.position + first, position, atoms);
    store<THREADS>(view.velocity + first, velocity, atoms);
    add_tallies<THREADS, 3, 0>(momentum, view.step_state->momentum, USUAL ? nullptr : limbs);
}

template <typename real, int GROUPS, int THREADS, bool USUAL>
void launch(tes_queue queue, const tes_view *view, const tes_step_rule *rule, tes_item_count groups,
            tes_item_count atoms)
{
    advance_kernel<real, GROUPS, THREADS, USUAL>
        <<<blocks_for(groups.capacity, GROUPS), THREADS, 0, queue.stream>>>(*view, *rule, groups,
                                                                            atoms, queue.limbs);
    tes_note_dependent_launch(queue, true);
    tes_launch_fold(queue, 3, view->step_state->momentum);
}

} // namespace

void tes_launch_advance(tes_queue queue, const tes_view *view, const tes_step_rule *rule,
                        tes_item_count groups, tes_item_count atoms)
{
    if (groups.capacity == 0) return;
    // The kernels round differently, so exact sums cannot leave the choice to a capacity, nor to
    // whether the GPU is shared.
    const bool are_few =
        groups.capacity < FEW_GROUPS && (queue.limbs ? !groups.stored : !queue.is_shared);
    const bool usual = !queue.limbs && !rule->scales;
    if (queue.wide)
        launch<double, 64, 64, false>(queue, view, rule, groups, atoms);
    else if (are_few)
        launch<float, WARP, SHARING_WARPS * WARP, false>(queue, view, rule, groups, atoms);
    else
        (usual ? launch<float, 64, 64, true> : launch<float, 64, 64, false>)(queue, view, rule,
                                                                             groups, atoms);
}
