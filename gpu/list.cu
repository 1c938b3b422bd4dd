// Builds the outer pair list: one warp for each cluster, one lane for each candidate.
#include "gpu/cluster.cuh"
#include "gpu/kernels.h"
#include "model/search.h"

namespace
{

constexpr int WARPS = 4;

// A Bloom filter of the ids that the cluster excludes. Only candidates that it flags, a few dozen,
// have their masks worked out.
constexpr int FILTER_BITS = 8192;
static_assert(FILTER_BITS <= TES_TAG_ID + 1, "the filter reads ids from tags");

struct draft_storage {
    uint32_t entry[MOST_ENTRIES]; // With Lennard-Jones from the front, without from the back.
    uint32_t suspect[MOST_MASKS];
    int32_t suspect_target[MOST_MASKS];
    uint32_t filter[FILTER_BITS / 32];
};

// Every lane holds the same values.
struct draft {
    draft_storage &storage;
    int cluster;
    tes_cluster span;
    int suspects, lj, plain, near;
};

__device__ void flag(draft &d, int64_t id)
{
    const unsigned bit = (unsigned)id % FILTER_BITS;
    atomicOr(&d.storage.filter[bit / 32], 1U << bit % 32);
}

// The cluster's own atoms are flagged too, since they meet each other only one way round.
__device__ void fill_filter(const tes_view &view, const tes_search &search, draft &d)
{
    for (int k = lane_id(); k < FILTER_BITS / 32; k += WARP) d.storage.filter[k] = 0;
    __syncwarp();
    constexpr int LANES_PER_ATOM = WARP / TES_CLUSTER;
    const int member = lane_id() / LANES_PER_ATOM;
    if (member < d.span.count) {
        const tes_atom *atom = &view.atom[search.owned.atom[d.span.first + member]];
        const tes_pattern *pattern = &view.topology.pattern[atom->pattern];
        flag(d, atom->id);
        for (int k = lane_id() % LANES_PER_ATOM; k < pattern->exclusions; k += LANES_PER_ATOM)
            flag(d, atom->id + view.topology.exclusion[pattern->first_exclusion + k]);
    }
    __syncwarp();
}

// Eight lanes for each suspect, one for each cluster atom.
__device__ void write_masks(const tes_view &view, const tes_search &search, const draft &d,
                            uint32_t *words, int count)
{
    for (int word = 0; word < count; word++) {
        const int k = word * 4 + lane_id() / TES_CLUSTER;
        const bool meets =
            k >= d.suspects ||
            tes_target_meets(&view, &search, d.cluster, lane_id() % TES_CLUSTER,
                             d.storage.suspect_target[k],
                             (int)(d.storage.suspect[k] & ((1U << search.images.bits) - 1)));
        const unsigned masks = __ballot_sync(ALL_LANES, meets);
        if (lane_id() == 0) words[word] = masks;
    }
}

__device__ void flush(const tes_view &view, const tes_search &search, const tes_pair_list &list,
                      draft &d, bool numbered)
{
    const int with_lj = d.suspects + d.lj, count = with_lj + d.plain;
    __syncwarp();
    tes_segment segment = {};
    if (lane_id() == 0 && !tes_segment_open(&list, d.cluster, d.span, d.suspects, with_lj, count,
                                            d.near, numbered, &segment))
        segment.at = -1;
    segment.at = __shfl_sync(ALL_LANES, segment.at, 0);
    segment.masked = __shfl_sync(ALL_LANES, segment.masked, 0);
    if (segment.at >= 0) {
        write_masks(view, search, d, list.pool + segment.at, segment.masked * (TES_CHUNK / 4));
        uint32_t *out = tes_segment_outer(&list, &segment);
        for (int k = lane_id(); k < count; k += WARP) {
            const int at = k < with_lj ? k - d.suspects : MOST_ENTRIES - 1 - (k - with_lj);
            out[k] = k < d.suspects ? d.storage.suspect[k] : d.storage.entry[at];
        }
    }
    __syncwarp();
    d.suspects = d.lj = d.plain = d.near = 0;
}

__device__ void consider(const tes_search &search, draft &d, const tes_probe *atom, bool valid,
                         int target, int image, tes_probe offset)
{
    const tes_probe probe = search.targets.probe[target];
    const unsigned tag = search.targets.tag[target], bit = tag % FILTER_BITS;
    const float r2 = valid ? tes_nearest_squared(atom, probe, offset) : INFINITY;
    const bool taken = r2 < search.outer_radius * search.outer_radius;
    const bool suspect = taken && ((d.storage.filter[bit / 32] >> bit % 32 & 1) |
                                   (r2 < search.close_radius * search.close_radius));
    const bool lj = taken && !suspect && (tag & TES_TAG_LJ), plain = taken && !suspect && !lj;
    const unsigned suspects = __ballot_sync(ALL_LANES, suspect);
    const unsigned ljs = __ballot_sync(ALL_LANES, lj), plains = __ballot_sync(ALL_LANES, plain);

    const uint32_t entry = (uint32_t)probe.slot << search.images.bits | (uint32_t)image;
    if (lj || plain)
        d.storage.entry[lj ? d.lj + rank_in(ljs) : MOST_ENTRIES - 1 - d.plain - rank_in(plains)] =
            entry;
    if (suspect) {
        d.storage.suspect[d.suspects + rank_in(suspects)] = entry;
        d.storage.suspect_target[d.suspects + rank_in(suspects)] = target;
    }
    d.suspects += __popc(suspects);
    d.lj += __popc(ljs);
    d.plain += __popc(plains);
    d.near += __popc(__ballot_sync(ALL_LANES, r2 < search.room_radius * search.room_radius));
}

// Each lane finds the run of one column. The runs are then walked as one, to keep all lanes busy.
__device__ void search_image(const tes_view &view, const tes_search &search,
                             const tes_pair_list &list, draft &d, const tes_probe *atom,
                             const tes_bounds &bounds, int image)
{
    const tes_probe offset = search.images.offset[image];
    const tes_bounds moved = tes_bounds_against(&bounds, offset);
    const tes_columns columns = tes_columns_near(&search, &moved);
    const int first_target = tes_first_target(&search, d.cluster, image);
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
            consider(search, d, atom, done + lane_id() < total,
                     k + __shfl_sync(ALL_LANES, rebase, run), image, offset);
            if (d.suspects + d.lj + d.plain > MOST_ENTRIES - WARP || d.suspects > MOST_MASKS - WARP)
                flush(view, search, list, d, false);
        }
    }
}

__global__ __launch_bounds__(WARPS *WARP,
                             5) void build_kernel(const __grid_constant__ tes_view view,
                                                  const __grid_constant__ tes_search search,
                                                  const __grid_constant__ tes_pair_list list)
{
    __shared__ draft_storage storage[WARPS];
    const unsigned warp = warp_in_block();
    const int cluster = (int)(blockIdx.x * WARPS + warp);
    if (cluster >= search.clusters) return;
    draft d = {storage[warp], cluster, search.cluster[cluster], 0, 0, 0, 0};
    tes_probe atom[TES_CLUSTER];
    const tes_bounds bounds = tes_cluster_load(&search, cluster, atom);

    bool filled = false;
    for (int first = 0; first < search.images.count; first += WARP) {
        const int image = first + lane_id();
        unsigned wanted = __ballot_sync(ALL_LANES, image < search.images.count &&
                                                       tes_image_matters(&search, &bounds, image));
        if (wanted && !filled) fill_filter(view, search, d);
        filled = filled || wanted;
        for (; wanted; wanted &= wanted - 1)
            search_image(view, search, list, d, atom, bounds, first + __ffs((int)wanted) - 1);
    }
    flush(view, search, list, d, search.half);
}

} // namespace

void tes_launch_build_list(tes_queue queue, const tes_view *view, const tes_search *search,
                           const tes_pair_list *list)
{
    build_kernel<<<blocks_for(search->clusters, WARPS), WARPS * WARP, 0, queue.stream>>>(
        *view, *search, *list);
}
