// Prunes the outer pair list to the inner one: one warp for each segment.
#include "gpu/kernels/cluster.cuh"
#include "gpu/kernels/launchers.h"

namespace
{

constexpr int WARPS = 4;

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

// A warp's shared memory. The outer entries arrive at once, and those that are near move up.
template <typename tes_real> struct TES_ALIGNED(16) staged_outer {
    uint32_t entry[MOST_ENTRIES];
    cluster_atoms<tes_real> own;
};

// A lane's entry, on its way from memory.
template <typename tes_real> struct candidate {
    uint32_t entry;
    partner<tes_real> other;
};

// One predicated instruction. Left to itself, the compiler would branch around the address.
TES_INLINE void store_shared_if(bool condition, uint32_t *to, uint32_t value)
{
    asm volatile(
        "{ .reg .pred p; setp.ne.s32 p, %0, 0; @p st.shared.u32 [%1], %2; }" ::"r"((int)condition),
        "r"((uint32_t)__cvta_generic_to_shared(to)), "r"(value)
        : "memory");
}

// Blocks on a multiprocessor, which leave each thread 64 or 128 registers.
template <typename tes_real> constexpr int RESIDENT = sizeof(tes_real) == sizeof(float) ? 8 : 4;

template <typename tes_real, bool HAS_SHELL>
__global__ __launch_bounds__(WARPS *WARP, RESIDENT<tes_real>) void prune_kernel(
    const __grid_constant__ tes_view view, const __grid_constant__ tes_pair_list list)
{
    __shared__ staged_outer<tes_real> staged_by_warp[WARPS];
    const unsigned warp = warp_in_block(), number = blockIdx.x * WARPS + warp;
    staged_outer<tes_real> &staged = staged_by_warp[warp];
    tes_segment segment;
    if (!load_segment(list, number, segment)) return;
    uint32_t *outer = tes_segment_outer(&list, &segment);
    const int count = segment.outer_count, masked = min(segment.masked * TES_CHUNK, count);
    start_copy<true>(staged.entry, outer, 4 * count);
    const tes_real radius2 = squared<tes_real>(list.header->coulomb_radius);
    const tes_real shell_radius2 =
        segment.lj_atoms > 0 ? squared<tes_real>(list.header->inner_radius) : 0;
    const cluster_frame<tes_real> frame = load_cluster(view, segment, staged.own);
    tes_real half_square[TES_CLUSTER];
    TES_UNROLL
    for (int a = 0; a < TES_CLUSTER; a++)
        half_square[a] = tes_dot(frame.position[a], frame.position[a]) / 2;
    finish_copies();

    // Past the end this gives the last place's entry again.
    const auto fetch = [&](int k) {
        const uint32_t entry = staged.entry[min(k, count - 1)];
        return candidate<tes_real>{entry, load_partner<tes_real>(view, list, entry)};
    };
    uint32_t *inner = outer + tes_whole_sectors(count);
    // The entries with masks stay. `shell_end` is a place in the inner list, `near_end` a staged
    // one.
    int first = masked, shell_end = masked, near_end = masked, near_lj = 0;
    candidate<tes_real> next = fetch(first + lane_id());
    const auto test_chunk = [&](auto with_lj) {
        const int k = first + lane_id();
        const uint32_t entry = next.entry;
        const tes_vec at = position_in(frame, next.other);
        next = fetch(k + WARP);
        __syncwarp();
        const nearest_atoms<tes_real> nearest =
            nearest_to(frame, half_square, segment.lj_atoms, at);
        const bool is_near = (k < count) & (nearest.any < radius2), has_lj = k < segment.outer_lj;
        const unsigned near_lanes = __ballot_sync(ALL_LANES, is_near);
        store_shared_if(is_near, staged.entry + near_end + rank_in(near_lanes), entry);
        near_end += __popc(near_lanes);
        first += WARP;
        if constexpr (decltype(with_lj)::value) near_lj += is_near & has_lj;
        if constexpr (decltype(with_lj)::value && HAS_SHELL) {
            const bool is_in_shell = has_lj & !is_near & (nearest.with_lj < shell_radius2);
            const unsigned shell_lanes = __ballot_sync(ALL_LANES, is_in_shell);
            const int place = shell_end + rank_in(shell_lanes);
            if (is_in_shell & (place < segment.room)) store_streaming(inner + place, entry);
            shell_end += __popc(shell_lanes);
        }
    };
    // NOLINTBEGIN(bugprone-infinite-loop): each chunk advances `first`.
    while (first < segment.outer_lj) test_chunk(fixed<true>());
    while (first < count) test_chunk(fixed<false>());
    // NOLINTEND(bugprone-infinite-loop)
    __syncwarp();

    const int shell = shell_end - masked, total = near_end + shell;
    TES_NO_UNROLL
    for (int k = lane_id(); k < near_end && total <= segment.room; k += WARP)
        store_streaming(inner + (k < masked ? k : k + shell), staged.entry[k]);
    const int lj = min(masked, segment.outer_lj) + shell + warp_sum(near_lj);
    if (lane_id() == 0)
        tes_segment_pruned(&list.segment[number], HAS_SHELL ? shell_end : 0, lj, total);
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
