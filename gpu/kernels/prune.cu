// Prunes the outer pair list to the inner one: one warp for each segment.
#include "gpu/kernels/cluster.cuh"
#include "gpu/kernels/launchers.h"

namespace
{

constexpr int WARPS = 4;

// Several chunks in each iteration keep more loads in flight.
constexpr int CHUNKS = 4;

TES_GENERIC tes_real squared(double radius)
{
    return (tes_real)(radius * radius);
}

template <typename tes_real> struct nearest_atoms {
    tes_real any, with_lj; // Squared distances.
};

// |a - b|^2 = |b|^2 - 2 (a.b - |a|^2 / 2) takes three instructions for each atom instead of six.
TES_GENERIC nearest_atoms<tes_real> nearest_to(const cluster_frame<tes_real> &frame,
                                               const tes_real *half_square, int lj_atoms, tes_vec b)
{
    tes_real most = 0, most_with_lj = 0; // The first atom is the origin.
    TES_UNROLL
    for (int k = 1; k < TES_CLUSTER; k++) {
        const tes_vec a = frame.position[k];
        most = fmax(most, a.z * b.z + (a.y * b.y + (a.x * b.x - half_square[k])));
        if (k < TES_CLUSTER / 2 ? k < lj_atoms : k == TES_CLUSTER - 1 && lj_atoms > TES_CLUSTER / 2)
            most_with_lj = most;
    }
    return {tes_dot(b, b) - 2 * most, tes_dot(b, b) - 2 * most_with_lj};
}

// Appends entries to a segment's inner list. The whole warp must call this, with the same values.
struct inner_list {
    uint32_t *outer;
    unsigned inner_at;
    int room, count;

    __device__ void store(int place, uint32_t entry) const
    {
        if (place < room) store_streaming(outer + (inner_at + place), entry);
    }

    __device__ void append(uint32_t entry, bool kept)
    {
        const unsigned kept_lanes = __ballot_sync(ALL_LANES, kept);
        if (kept) store(count + rank_in(kept_lanes), entry);
        count += __popc(kept_lanes);
    }
};

// The near entries come after the shell, so they are held back until that is complete. If there
// are more than fit, the rest of the shell counts as near.
constexpr int MOST_HELD = 3 * CHUNKS * WARP;

// Blocks on a multiprocessor, which leave each thread 64 or 128 registers.
template <typename tes_real> constexpr int RESIDENT = sizeof(tes_real) == sizeof(float) ? 8 : 4;

template <typename tes_real, bool HAS_SHELL>
__global__ __launch_bounds__(WARPS *WARP, RESIDENT<tes_real>) void prune_kernel(
    const __grid_constant__ tes_view view, const __grid_constant__ tes_pair_list list)
{
    __shared__ cluster_atoms<tes_real> clusters[WARPS];
    const unsigned warp = warp_in_block(), number = blockIdx.x * WARPS + warp;
    tes_segment segment;
    if (!load_segment(list, number, segment)) return;
    uint32_t *outer = tes_segment_outer(&list, &segment);
    const tes_real radius2 = squared<tes_real>(list.header->coulomb_radius);
    const tes_real shell_radius2 =
        segment.lj_atoms > 0 ? squared<tes_real>(list.header->inner_radius) : 0;

    // Lists are too large to stay cached, and streaming them leaves the cache to positions and
    // forces. Past the end this gives the last entry again.
    const auto entry_at = [&](int k) {
        return __ldcs(outer + (unsigned)min(k + lane_id(), segment.outer_count - 1));
    };
    uint32_t next[CHUNKS];
    TES_UNROLL
    for (int c = 0; c < CHUNKS; c++) next[c] = entry_at(c * WARP);

    const cluster_frame<tes_real> frame = load_cluster(view, segment, clusters[warp]);
    tes_real half_square[TES_CLUSTER];
    TES_UNROLL
    for (int a = 0; a < TES_CLUSTER; a++)
        half_square[a] = tes_dot(frame.position[a], frame.position[a]) / 2;

    const int masked = segment.masked * TES_CHUNK;
    inner_list inner = {outer, (unsigned)tes_whole_sectors(segment.outer_count), segment.room, 0};
    __shared__ uint32_t held_by_warp[WARPS][HAS_SHELL ? MOST_HELD : 1];
    uint32_t *held = held_by_warp[warp];
    bool is_shell_open = HAS_SHELL;
    int held_count = 0, shell = 0, lj = 0;
    for (int first = 0; first < segment.outer_count; first += CHUNKS * WARP) {
        uint32_t entry[CHUNKS];
        partner<tes_real> other[CHUNKS];
        TES_UNROLL
        for (int c = 0; c < CHUNKS; c++) {
            entry[c] = next[c];
            other[c] = load_partner<tes_real>(view, list, entry[c]);
            next[c] = entry_at(first + (CHUNKS + c) * WARP);
        }
        TES_UNROLL
        for (int c = 0; c < CHUNKS; c++) {
            const int k = first + c * WARP + lane_id();
            const nearest_atoms<tes_real> nearest =
                nearest_to(frame, half_square, segment.lj_atoms, position_in(frame, other[c]));
            const bool exists = k < segment.outer_count, has_lj = k < segment.outer_lj;
            const bool kept = exists & ((k < masked) | (nearest.any < radius2) |
                                        (HAS_SHELL & has_lj & (nearest.with_lj < shell_radius2)));
            lj += kept & has_lj;
            const bool is_held = is_shell_open & kept & (k >= masked) & (nearest.any < radius2);
            if (HAS_SHELL && is_shell_open) {
                const unsigned held_lanes = __ballot_sync(ALL_LANES, is_held);
                if (is_held) held[held_count + rank_in(held_lanes)] = entry[c];
                held_count += __popc(held_lanes);
            }
            inner.append(entry[c], kept & !is_held);
        }
        if (is_shell_open &&
            (first + CHUNKS * WARP >= segment.outer_lj || held_count > MOST_HELD - CHUNKS * WARP)) {
            __syncwarp();
            shell = inner.count;
            for (int k = lane_id(); k < held_count; k += WARP) inner.store(shell + k, held[k]);
            inner.count += held_count;
            is_shell_open = false;
        }
    }
    lj = warp_sum(lj);
    if (lane_id() == 0) tes_segment_pruned(&list.segment[number], shell, lj, inner.count);
}

template <typename real> auto kernel_for(const tes_pair_list &list)
{
    return list.has_shell ? prune_kernel<real, true> : prune_kernel<real, false>;
}

} // namespace

void tes_launch_prune_list(tes_queue queue, const tes_view *view, const tes_pair_list *list)
{
    if (list->segment_capacity == 0) return;
    const auto kernel = queue.wide ? kernel_for<double>(*list) : kernel_for<float>(*list);
    kernel<<<blocks_for(list->segment_capacity, WARPS), WARPS * WARP, 0, queue.stream>>>(*view,
                                                                                         *list);
}
