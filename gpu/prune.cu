// Prunes the outer pair list to the inner one: one warp for each segment.
#include "gpu/cluster.cuh"
#include "gpu/kernels.h"

namespace
{

constexpr int WARPS = 4;

// A lane's entries, one from each chunk.
struct entry_stream {
    const uint32_t *at;
    int left;

    __device__ entry_stream(const uint32_t *entries, int count)
        : at(entries + lane_id()), left(count - lane_id())
    {
    }

    // Past the end this gives entry 0, which is safe to follow. Lists are too large to stay cached,
    // and streaming them leaves the cache to positions and forces.
    __device__ uint32_t next()
    {
        const uint32_t entry = left > 0 ? __ldcs(at) : 0;
        at += WARP;
        left -= WARP;
        return entry;
    }
};

template <typename tes_real>
__global__
__launch_bounds__(WARPS *WARP) void prune_kernel(const __grid_constant__ tes_view view,
                                                 const __grid_constant__ tes_pair_list list)
{
    const unsigned number = blockIdx.x * WARPS + threadIdx.x / WARP;
    tes_segment segment;
    if (!load_segment(list, number, segment)) return;
    uint32_t *outer = tes_segment_outer(&list, &segment);
    uint32_t *inner = outer + tes_whole_sectors(segment.outer_count);
    const cluster_frame<tes_real> frame = load_cluster<tes_real>(view, segment);
    const tes_real radius2 = (tes_real)(list.header->inner_radius * list.header->inner_radius);

    // |a - b|^2 - |b|^2 = |a|^2 - 2 a.b takes three instructions for each atom instead of six.
    tes_real square[TES_CLUSTER];
    tes_vec twice[TES_CLUSTER];
    TES_UNROLL
    for (int a = 0; a < TES_CLUSTER; a++) {
        square[a] = tes_dot(frame.position[a], frame.position[a]);
        twice[a] = tes_scale((tes_real)-2, frame.position[a]);
    }

    // Two chunks a turn keep twice the loads in flight.
    constexpr int CHUNKS = 2;
    entry_stream stream(outer, segment.outer_count);
    uint32_t next[CHUNKS];
    for (uint32_t &entry : next) entry = stream.next();
    const int masked = segment.masked * TES_CHUNK;
    unsigned count = 0;
    int lj = 0;
    for (int first = 0; first < segment.outer_count; first += CHUNKS * WARP) {
        uint32_t entry[CHUNKS];
        partner<tes_real> other[CHUNKS];
        TES_UNROLL
        for (int c = 0; c < CHUNKS; c++) {
            entry[c] = next[c];
            other[c] = load_partner<tes_real>(view, list, entry[c]);
            next[c] = stream.next();
        }
        TES_UNROLL
        for (int c = 0; c < CHUNKS; c++) {
            const tes_vec at = position_in(frame, other[c]);
            tes_real nearest = 0; // The first atom is the origin.
            TES_UNROLL
            for (int a = 1; a < TES_CLUSTER; a++)
                nearest = fmin(nearest, twice[a].z * at.z +
                                            (twice[a].y * at.y + (twice[a].x * at.x + square[a])));
            const int k = first + c * WARP + lane_id();
            const bool near = at.z * at.z + (at.y * at.y + (at.x * at.x + nearest)) < radius2;
            const bool kept = (k < segment.outer_count) & ((k < masked) | near);
            const unsigned keepers = __ballot_sync(ALL_LANES, kept);
            const unsigned place = count + rank_in(keepers);
            if (kept && place < (unsigned)segment.room) store_streaming(inner + place, entry[c]);
            count += __popc(keepers);
            lj += kept && k < segment.outer_lj;
        }
    }
    lj = warp_sum(lj);
    if (lane_id() == 0) tes_segment_pruned(&list.segment[number], lj, (int)count);
}

} // namespace

void tes_launch_prune_list(tes_queue queue, const tes_view *view, const tes_pair_list *list)
{
    if (list->segment_capacity == 0) return;
    const auto kernel = queue.wide ? prune_kernel<double> : prune_kernel<float>;
    kernel<<<blocks_for(list->segment_capacity, WARPS), WARPS * WARP, 0, queue.stream>>>(*view,
                                                                                         *list);
}
