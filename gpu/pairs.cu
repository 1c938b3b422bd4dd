// The pair kernel. A warp takes one segment and keeps its cluster in registers; each lane takes one
// entry at a time and meets the eight atoms without a shuffle, a branch or a division.
#include <type_traits>

#include "gpu/cluster.cuh"
#include "gpu/kernels.h"
#include "physics/pair.h"

#ifndef PAIR_WARPS
#define PAIR_WARPS 2
#endif
#ifndef PAIR_RESIDENT
#define PAIR_RESIDENT 20
#endif

namespace
{

constexpr int WARPS = PAIR_WARPS, RESIDENT_WARPS = PAIR_RESIDENT;

template <typename tes_real> struct cluster_sums {
    tes_vec force[TES_CLUSTER];
    double energy;
};

// Returns the force on the entry's atom.
template <int TERMS, bool ENERGY, bool LJ, bool MASKED, typename tes_real>
TES_INLINE tes_vec meet(const tes_split &split, const cluster_frame<tes_real> &frame,
                        const tes_lj *own_lj, tes_vec at, tes_real charge, tes_lj lj, unsigned mask,
                        cluster_sums<tes_real> &sums)
{
    tes_vec reaction = {0, 0, 0};
    TES_UNROLL
    for (int k = 0; k < TES_CLUSTER; k++) {
        const tes_vec d = k == 0 ? tes_negate(at) : tes_subtract(frame.position[k], at);
        const tes_real r2 = tes_pair_distance_squared(d), inv_r = TES_RSQRT(r2);
        const bool counts = r2 < TES_REAL_OF(split.cutoff_squared) && (!MASKED || (mask >> k & 1));
        const tes_real qq = frame.charge[k] * charge;
        const tes_real sigma = LJ ? own_lj[k].half_sigma + lj.half_sigma : 0;
        const tes_real depth = LJ ? own_lj[k].root_depth * lj.root_depth : 0;
        const tes_real unmasked = tes_pair_force(&split, TERMS, LJ, r2, inv_r, qq, sigma, depth);
        const tes_real f_over_r = counts ? unmasked : 0;
        sums.force[k] = tes_add_scaled(sums.force[k], f_over_r, d);
        reaction = tes_add_scaled(reaction, -f_over_r, d);
        if (ENERGY && counts) sums.energy += tes_pair_energy(&split, r2, inv_r, qq, sigma, depth);
    }
    return reaction;
}

TES_GENERIC tes_vec from_lane(tes_vec value, int distance)
{
    return tes_vector(__shfl_xor_sync(ALL_LANES, value.x, distance),
                      __shfl_xor_sync(ALL_LANES, value.y, distance),
                      __shfl_xor_sync(ALL_LANES, value.z, distance));
}

// Sums over the warp, halving the atoms that a lane keeps at each turn. Lane 4k ends with atom k's.
TES_GENERIC tes_vec sum_by_atom(tes_vec *force)
{
    TES_UNROLL
    for (int half = TES_CLUSTER / 2; half > 0; half /= 2) {
        const bool upper = lane_id() & (4 * half);
        TES_UNROLL
        for (int k = 0; k < TES_CLUSTER / 2; k++) {
            if (k >= half) continue;
            const tes_vec low = force[k], high = force[k + half];
            force[k] = tes_add(upper ? high : low, from_lane(upper ? low : high, 4 * half));
        }
    }
    const tes_vec pair = tes_add(force[0], from_lane(force[0], 2));
    return tes_add(pair, from_lane(pair, 1));
}

template <typename tes_real, int TERMS, bool ENERGY>
__global__ __launch_bounds__(WARPS *WARP, TERMS > 0 && !ENERGY ? RESIDENT_WARPS / WARPS : 1) void pair_kernel(
    const __grid_constant__ tes_view view, const __grid_constant__ tes_pair_list list,
    const __grid_constant__ tes_pair_options options)
{
    __shared__ TES_ALIGNED(16) tes_lj shared_lj[WARPS][TES_CLUSTER];
    const unsigned number = blockIdx.x * WARPS + threadIdx.x / WARP;
    if (number >= list.header->segments) return;
    const tes_segment segment = list.segment[number];
    const int count = segment.inner_count;
    const uint32_t *entries = tes_segment_outer(&list, &segment) + segment.inner_at;
    const tes_lj *all_lj = (const tes_lj *)view.lj;
    tes_force_sum *forces = (tes_force_sum *)view.force;

    // Entries are loaded two turns ahead, and what they point to one turn ahead.
    uint32_t entry = load_entry(entries, lane_id(), count);
    uint32_t next = load_entry(entries, lane_id() + WARP, count);
    tes_lj *own_lj = shared_lj[threadIdx.x / WARP];
    if (lane_id() < TES_CLUSTER) own_lj[lane_id()] = all_lj[segment.cluster * TES_CLUSTER + lane_id()];
    const cluster_frame<tes_real> frame = load_cluster<tes_real>(view, segment);
    partner<tes_real> other = load_partner<tes_real>(view, list, entry);
    tes_lj other_lj = all_lj[tes_entry_slot(&list, entry)];
    __syncwarp();

    cluster_sums<tes_real> sums = {};
    int first = 0;
    const auto turn = [&](auto lj_wanted, auto mask_wanted) {
        constexpr bool LJ = decltype(lj_wanted)::value, MASKED = decltype(mask_wanted)::value;
        const int k = first + lane_id();
        const unsigned mask = MASKED ? tes_segment_masks(&list, &segment)[k] : 0;
        const uint32_t slot = tes_entry_slot(&list, entry);
        const tes_real charge = other.point.charge;
        const tes_lj lj = other_lj;
        tes_vec at = position_in(frame, other);
        if (k >= count) at.x = -FAR_AWAY;

        entry = next;
        next = load_entry(entries, k + 2 * WARP, count);
        other = load_partner<tes_real>(view, list, entry);
        if (LJ) other_lj = all_lj[tes_entry_slot(&list, entry)];

        const tes_vec reaction =
            meet<TERMS, ENERGY, LJ, MASKED>(options.split, frame, own_lj, at, charge, lj, mask, sums);
        if (k < count) tes_force_add(forces + slot, reaction);
        first += WARP;
    };
    while (first < segment.masked * TES_CHUNK) turn(std::true_type(), std::true_type());
    while (first < segment.inner_lj) turn(std::true_type(), std::false_type());
    while (first < count) turn(std::false_type(), std::false_type());

    const tes_vec total = sum_by_atom(sums.force);
    if (lane_id() % 4 == 0) tes_force_add(forces + segment.cluster * TES_CLUSTER + lane_id() / 4, total);
    if (ENERGY) {
        const double energy = warp_sum(sums.energy);
        if (lane_id() == 0) tes_energy_add(&view, options.force, (int)number, energy);
    }
}

using pair_function = void (*)(tes_view, tes_pair_list, tes_pair_options);

// Polynomials are padded to the next length compiled. Past the last, the split is evaluated itself.
template <bool ENERGY> pair_function choose_kernel(bool wide, int terms)
{
    if (wide) return pair_kernel<double, 0, ENERGY>;
    if (terms == 0 || terms > 14) return pair_kernel<float, 0, ENERGY>;
    if (terms <= 7) return pair_kernel<float, 7, ENERGY>;
    return terms <= 10 ? pair_kernel<float, 10, ENERGY> : pair_kernel<float, 14, ENERGY>;
}

} // namespace

void tes_launch_pairs(tes_queue queue, const tes_view *view, const tes_pair_list *list,
                      const tes_pair_options *options)
{
    if (list->segment_capacity == 0) return;
    const pair_function kernel = options->force >= 0
                                     ? choose_kernel<true>(queue.wide, options->split.terms)
                                     : choose_kernel<false>(queue.wide, options->split.terms);
    kernel<<<blocks_for(list->segment_capacity, WARPS), WARPS * WARP, 0, queue.stream>>>(*view, *list,
                                                                                      *options);
}
