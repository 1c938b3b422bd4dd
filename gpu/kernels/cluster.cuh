// A warp's view of one segment of the pair list.
#ifndef TES_GPU_KERNELS_CLUSTER_CUH
#define TES_GPU_KERNELS_CLUSTER_CUH

#include "gpu/kernels/warp.cuh"
#include "kernels/multipass.h"

// What a segment may hold, so that it fits in shared memory. A cluster with more gets several.
constexpr int MOST_ENTRIES = 1024, MOST_MASKS = 5 * TES_CHUNK;

// Where padding is put, in nm, out of reach of any atom and of other padding.
#define FAR_AWAY ((tes_real)(sizeof(tes_real) == sizeof(float) ? 1e4 : 1e9))

// A constant as a type, for a lambda's argument.
template <int VALUE> struct fixed {
    static constexpr int value = VALUE;
};

// Loads a segment. False if there is no such segment, or it is empty.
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

// A warp's shared memory, through which eight lanes pass an atom each to all.
template <typename tes_real> struct cluster_atoms {
    struct TES_ALIGNED(16) {
        tes_vec position;
        tes_real charge;
    } atom[TES_CLUSTER];
};

// Loads a segment's cluster into every lane. The whole warp must call this.
TES_GENERIC cluster_frame<tes_real> load_cluster(const tes_view &view, const tes_segment &segment,
                                                 cluster_atoms<tes_real> &shared)
{
    const tes_point *points =
        (const tes_point *)view.point + (int64_t)segment.cluster * TES_CLUSTER;
    cluster_frame<tes_real> frame;
    frame.origin = points[0];
    if (lane_id() < TES_CLUSTER) {
        const tes_point point = points[lane_id()];
        tes_vec position = tes_point_difference(point, frame.origin);
        if (lane_id() >= segment.atoms) position.x = FAR_AWAY;
        shared.atom[lane_id()] = {position, point.charge};
    }
    __syncwarp();
    TES_UNROLL
    for (int k = 0; k < TES_CLUSTER; k++) {
        frame.position[k] = k == 0 ? tes_vec{0, 0, 0} : shared.atom[k].position;
        frame.charge[k] = shared.atom[k].charge;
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

TES_GENERIC tes_real plus_from_lane(tes_real own, tes_real sent, int distance)
{
    return own + __shfl_xor_sync(ALL_LANES, sent, distance);
}

TES_GENERIC tes_vec plus_from_lane(tes_vec own, tes_vec sent, int distance)
{
    return tes_vector(plus_from_lane(own.x, sent.x, distance),
                      plus_from_lane(own.y, sent.y, distance),
                      plus_from_lane(own.z, sent.z, distance));
}

// Sums over the warp, halving the atoms that a lane keeps at each step. Lane 4k ends with atom k's.
template <typename value> TES_INLINE value sum_by_atom(value *sum)
{
    TES_UNROLL
    for (int half = TES_CLUSTER / 2; half > 0; half /= 2) {
        const bool upper = lane_id() & (4 * half);
        TES_UNROLL
        for (int k = 0; k < TES_CLUSTER / 2; k++) {
            if (k >= half) continue;
            const value low = sum[k], high = sum[k + half];
            sum[k] = plus_from_lane(upper ? high : low, upper ? low : high, 4 * half);
        }
    }
    const value pair = plus_from_lane(sum[0], sum[0], 2);
    return plus_from_lane(pair, pair, 1);
}

// Sums the lanes' energies and virials, and adds them to the accumulator.
TES_INLINE void add_multipass_to_sums(const tes_view &view, const tes_multipass &multipass,
                                      int item, double energy, const double *virial)
{
    if (!multipass.outputs) return;
    double total[TES_TENSOR];
    TES_UNROLL
    for (int k = 0; k < TES_TENSOR; k++) total[k] = warp_sum(virial[k]);
    energy = warp_sum(energy);
    if (lane_id() == 0) tes_add_multipass_to_sums(&view, &multipass, item, energy, total);
}

#endif
