// Prunes the outer pair list to the inner one: one warp for each segment.
#include "gpu/cluster.cuh"
#include "gpu/kernels.h"

namespace
{

constexpr int WARPS = 4;

template <typename tes_real>
__global__ __launch_bounds__(WARPS *WARP) void prune_kernel(const __grid_constant__ tes_view view,
                                                            const __grid_constant__ tes_pair_list list)
{
    const unsigned number = blockIdx.x * WARPS + threadIdx.x / WARP;
    if (number >= list.header->segments) return;
    const tes_segment segment = list.segment[number];
    uint32_t *outer = tes_segment_outer(&list, &segment);
    uint32_t *inner = outer + tes_whole_sectors(segment.outer_count);
    uint32_t entry = load_entry(outer, lane_id(), segment.outer_count);
    uint32_t next = load_entry(outer, lane_id() + WARP, segment.outer_count);
    const cluster_frame<tes_real> frame = load_cluster<tes_real>(view, segment);
    const tes_real radius2 = (tes_real)(list.header->inner_radius * list.header->inner_radius);

    // |a - b|^2 - |b|^2 = |a|^2 - 2 a.b takes three instructions for each atom instead of six.
    tes_real square[TES_CLUSTER];
    TES_UNROLL
    for (int a = 0; a < TES_CLUSTER; a++) square[a] = tes_dot(frame.position[a], frame.position[a]);

    partner<tes_real> other = load_partner<tes_real>(view, list, entry);
    int count = 0, lj = 0;
    for (int k = lane_id(); k - lane_id() < segment.outer_count; k += WARP) {
        const tes_vec at = position_in(frame, other), twice = tes_scale((tes_real)-2, at);
        const uint32_t current = entry;
        entry = next;
        next = load_entry(outer, k + 2 * WARP, segment.outer_count);
        other = load_partner<tes_real>(view, list, entry);

        tes_real nearest = 0; // The first atom is the origin.
        TES_UNROLL
        for (int a = 1; a < TES_CLUSTER; a++) {
            const tes_vec own = frame.position[a];
            nearest = fmin(nearest, own.z * twice.z + (own.y * twice.y + (own.x * twice.x + square[a])));
        }
        const bool kept = k < segment.outer_count &&
                          (k < segment.masked * TES_CHUNK || nearest + tes_dot(at, at) < radius2);
        const unsigned keepers = __ballot_sync(ALL_LANES, kept);
        const int place = count + rank_in(keepers);
        if (kept && place < segment.room) inner[place] = current;
        count += __popc(keepers);
        lj += kept && k < segment.outer_lj;
    }
    lj = warp_sum(lj);
    if (lane_id() == 0) tes_segment_pruned(&list.segment[number], lj, count);
}

} // namespace

void tes_launch_prune_list(tes_queue queue, const tes_view *view, const tes_pair_list *list)
{
    if (list->segment_capacity == 0) return;
    const auto kernel = queue.wide ? prune_kernel<double> : prune_kernel<float>;
    kernel<<<blocks_for(list->segment_capacity, WARPS), WARPS * WARP, 0, queue.stream>>>(*view, *list);
}
