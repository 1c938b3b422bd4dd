// Builds the outer pair list: one warp for each cluster, one lane for each candidate.
#include "gpu/kernels/cluster.cuh"
#include "gpu/kernels/launchers.h"
#include "kernels/search.h"

namespace
{

constexpr int WARPS = 4;

// A Bloom filter of the ids that the cluster excludes. Only candidates that it flags, a few dozen,
// have their masks worked out.
constexpr int FILTER_BITS = 8192;
static_assert(FILTER_BITS <= TES_TAG_ID + 1, "the filter reads ids from tags");

struct builder_storage {
    uint32_t entry[MOST_ENTRIES]; // With Lennard-Jones from the front, without from the back.
    uint32_t flagged_entry[MOST_MASKS];
    int32_t flagged_target[MOST_MASKS];
    uint32_t filter[FILTER_BITS / 32];
};

// One cluster's list while it is built. Every lane holds the same values.
struct list_builder {
    builder_storage &storage;
    int cluster;
    tes_cluster extent;
    int flagged, lj, plain, near;
};

__device__ void flag(list_builder &builder, int64_t id)
{
    const unsigned bit = (unsigned)id % FILTER_BITS;
    atomicOr(&builder.storage.filter[bit / 32], 1U << bit % 32);
}

// The cluster's own atoms are flagged too, since they pair with each other only one way round.
__device__ void fill_filter(const tes_view &view, const tes_search &search, list_builder &builder)
{
    for (int k = lane_id(); k < FILTER_BITS / 32; k += WARP) builder.storage.filter[k] = 0;
    __syncwarp();
    constexpr int LANES_PER_ATOM = WARP / TES_CLUSTER;
    const int member = lane_id() / LANES_PER_ATOM;
    if (member < builder.extent.count) {
        const tes_atom *atom = &view.atom[search.owned.atom[builder.extent.first + member]];
        const tes_pattern *pattern = &view.topology.pattern[atom->pattern];
        flag(builder, atom->id);
        for (int k = lane_id() % LANES_PER_ATOM; k < pattern->exclusions; k += LANES_PER_ATOM)
            flag(builder, atom->id + view.topology.exclusion[pattern->first_exclusion + k]);
    }
    __syncwarp();
}

// Works out the masks, with eight lanes for each flagged entry, one for each cluster atom.
__device__ void write_masks(const tes_view &view, const tes_search &search,
                            const list_builder &builder, uint32_t *words, int count)
{
    for (int word = 0; word < count; word++) {
        const int k = word * 4 + lane_id() / TES_CLUSTER;
        const bool interacts =
            k >= builder.flagged ||
            tes_target_interacts(
                &view, &search, builder.cluster, lane_id() % TES_CLUSTER,
                builder.storage.flagged_target[k],
                (int)(builder.storage.flagged_entry[k] & ((1U << search.images.bits) - 1)));
        const unsigned masks = __ballot_sync(ALL_LANES, interacts);
        if (lane_id() == 0) words[word] = masks;
    }
}

__device__ void flush(const tes_view &view, const tes_search &search, const tes_pair_list &list,
                      list_builder &builder, bool numbered)
{
    const int with_lj = builder.flagged + builder.lj, count = with_lj + builder.plain;
    __syncwarp();
    tes_segment segment = {};
    if (lane_id() == 0 && !tes_segment_open(&list, builder.cluster, builder.extent, builder.flagged,
                                            with_lj, count, builder.near, numbered, &segment))
        segment.at = -1;
    segment.at = __shfl_sync(ALL_LANES, segment.at, 0);
    segment.masked = __shfl_sync(ALL_LANES, segment.masked, 0);
    if (segment.at >= 0) {
        write_masks(view, search, builder, list.pool + segment.at,
                    segment.masked * (TES_CHUNK / 4));
        uint32_t *out = tes_segment_outer(&list, &segment);
        for (int k = lane_id(); k < count; k += WARP) {
            const int at = k < with_lj ? k - builder.flagged : MOST_ENTRIES - 1 - (k - with_lj);
            out[k] =
                k < builder.flagged ? builder.storage.flagged_entry[k] : builder.storage.entry[at];
        }
    }
    __syncwarp();
    builder.flagged = builder.lj = builder.plain = builder.near = 0;
}

__device__ void consider(const tes_search &search, list_builder &builder,
                         const tes_search_point *atom, bool valid, int target, int image,
                         tes_search_point offset)
{
    const tes_search_point search_point = search.targets.search_point[target];
    const unsigned tag = search.targets.tag[target], bit = tag % FILTER_BITS;
    const float r2 = valid ? tes_nearest_squared(atom, search_point, offset) : INFINITY;
    const bool taken = r2 < tes_reach_squared(&search, search.outer_radius, tag);
    const bool is_flagged = taken && ((builder.storage.filter[bit / 32] >> bit % 32 & 1) |
                                      (r2 < search.close_radius * search.close_radius));
    const bool lj = taken && !is_flagged && (tag & TES_TAG_LJ), plain = taken && !is_flagged && !lj;
    const unsigned flagged_lanes = __ballot_sync(ALL_LANES, is_flagged);
    const unsigned ljs = __ballot_sync(ALL_LANES, lj), plains = __ballot_sync(ALL_LANES, plain);

    const uint32_t entry = (uint32_t)search_point.slot << search.images.bits | (uint32_t)image;
    if (lj || plain)
        builder.storage.entry[lj ? builder.lj + rank_in(ljs)
                                 : MOST_ENTRIES - 1 - builder.plain - rank_in(plains)] = entry;
    if (is_flagged) {
        builder.storage.flagged_entry[builder.flagged + rank_in(flagged_lanes)] = entry;
        builder.storage.flagged_target[builder.flagged + rank_in(flagged_lanes)] = target;
    }
    builder.flagged += __popc(flagged_lanes);
    builder.lj += __popc(ljs);
    builder.plain += __popc(plains);
    builder.near +=
        __popc(__ballot_sync(ALL_LANES, r2 < tes_reach_squared(&search, search.room_radius, tag)));
}

// Each lane finds the run of one column. The runs are then walked as one, to keep all lanes busy.
__device__ void search_image(const tes_view &view, const tes_search &search,
                             const tes_pair_list &list, list_builder &builder,
                             const tes_search_point *atom, const tes_bounds &bounds, int image)
{
    const tes_search_point offset = search.images.offset[image];
    const tes_bounds moved = tes_bounds_against(&bounds, offset);
    const tes_columns columns = tes_columns_near(&search, &moved);
    const int first_target = tes_first_target(&search, builder.cluster, image);
    const int longest = search.longest_segment ? search.longest_segment : MOST_ENTRIES;
    const int column_count = columns.count[0] * columns.count[1];
    for (int first = 0; first < column_count; first += WARP) {
        int begin = 0, count = 0;
        if (first + lane_id() < column_count)
            count =
                tes_column_run(&search, &moved, &columns, first + lane_id(), first_target, &begin);
        const int end = warp_running_sum(count), total = __shfl_sync(ALL_LANES, end, WARP - 1);
        const int rebase = begin - (end - count);
        for (int done = 0; done < total; done += WARP) {
            const int k = min(done + lane_id(), total - 1);
            int run = 0;
            TES_UNROLL
            for (int step = WARP / 2; step > 0; step /= 2)
                if (__shfl_sync(ALL_LANES, end, run + step - 1) <= k) run += step;
            consider(search, builder, atom, done + lane_id() < total,
                     k + __shfl_sync(ALL_LANES, rebase, run), image, offset);
            if (builder.flagged + builder.lj + builder.plain > longest - WARP ||
                builder.flagged > MOST_MASKS - WARP)
                flush(view, search, list, builder, false);
        }
    }
}

__global__ __launch_bounds__(WARPS *WARP,
                             5) void build_kernel(const __grid_constant__ tes_view view,
                                                  const __grid_constant__ tes_search search,
                                                  const __grid_constant__ tes_pair_list list)
{
    __shared__ builder_storage storage[WARPS];
    const unsigned warp = warp_in_block();
    const int cluster = (int)(blockIdx.x * WARPS + warp);
    if (cluster >= search.clusters) return;
    list_builder builder = {storage[warp], cluster, search.cluster[cluster], 0, 0, 0, 0};
    tes_search_point atom[TES_CLUSTER];
    const tes_bounds bounds = tes_cluster_load(&search, cluster, atom);

    bool filled = false;
    for (int first = 0; first < search.images.count; first += WARP) {
        const int image = first + lane_id();
        unsigned wanted = __ballot_sync(ALL_LANES, image < search.images.count &&
                                                       tes_image_matters(&search, &bounds, image));
        if (wanted && !filled) fill_filter(view, search, builder);
        filled = filled || wanted;
        for (; wanted; wanted &= wanted - 1)
            search_image(view, search, list, builder, atom, bounds, first + __ffs((int)wanted) - 1);
    }
    flush(view, search, list, builder, search.half);
}

} // namespace

void tes_launch_build_list(tes_queue queue, const tes_view *view, const tes_search *search,
                           const tes_pair_list *list)
{
    build_kernel<<<blocks_for(search->clusters, WARPS), WARPS * WARP, 0, queue.stream>>>(
        *view, *search, *list);
}
