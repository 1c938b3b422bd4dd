// A warp's view of one segment of the pair list.
#ifndef TES_GPU_CLUSTER_CUH
#define TES_GPU_CLUSTER_CUH

#include "gpu/warp.cuh"
#include "model/pair_list.h"

// What a segment may hold, so that it fits in shared memory. A cluster with more gets several.
constexpr int MOST_ENTRIES = 1024, MOST_MASKS = 5 * TES_CHUNK;

// In nm: where padding is put, out of reach of any atom and of other padding.
constexpr float FAR_AWAY = 1e4F;

// False if there is no such segment, or it is empty.
TES_INLINE bool load_segment(const tes_pair_list &list, unsigned number, tes_segment &segment)
{
    // These two loads do not wait for each other.
    const int64_t segments = list.header->segments;
    segment = list.segment[min(number, (unsigned)list.segment_capacity - 1)];
    return (number < segments) & (segment.outer_count > 0);
}

// The cluster's atoms, the same in every lane, measured from the first.
template <typename tes_real> struct cluster_frame {
    tes_point origin;
    tes_vec position[TES_CLUSTER];
    tes_real charge[TES_CLUSTER];
};

TES_GENERIC cluster_frame<tes_real> load_cluster(const tes_view &view, const tes_segment &segment)
{
    const tes_point *points =
        (const tes_point *)view.point + (int64_t)segment.cluster * TES_CLUSTER;
    cluster_frame<tes_real> frame;
    frame.origin = points[0];
    TES_UNROLL
    for (int k = 0; k < TES_CLUSTER; k++) {
        const tes_point point = points[k];
        frame.position[k] = tes_point_difference(point, frame.origin);
        frame.charge[k] = point.charge;
        if (k > 0 && k >= segment.atoms) frame.position[k].x = FAR_AWAY;
    }
    return frame;
}

// What a lane loads for one entry.
template <typename tes_real> struct partner {
    tes_point point, shift;
};

TES_GENERIC partner<tes_real> load_partner(const tes_view &view, const tes_pair_list &list,
                                           uint32_t entry)
{
    return {((const tes_point *)view.point)[tes_entry_slot(&list, entry)],
            tes_entry_shift<tes_real>(&list, entry)};
}

TES_GENERIC tes_vec position_in(const cluster_frame<tes_real> &frame,
                                const partner<tes_real> &other)
{
    return tes_point_difference(tes_point_shift(other.point, other.shift), frame.origin);
}

#endif
