// The pair kernel. A warp takes one segment and keeps its cluster in registers; each lane takes one
// entry at a time and meets the eight atoms without a shuffle, a branch or a division.
#include <cuda_pipeline_primitives.h>
#include <type_traits>

#include "gpu/cluster.cuh"
#include "gpu/kernels.h"
#include "physics/pair.h"

namespace
{

// 20 warps leave each thread 96 registers. With 80 the loop spills; with 128 it waits longer.
constexpr int WARPS = 2, RESIDENT_WARPS = 20;

template <typename tes_real> struct cluster_sums {
    tes_vec force[TES_CLUSTER];
    double energy;
};

// Returns the force on the entry's atom.
template <int TERMS, bool ENERGY, int LJ_ATOMS, bool MASKED, typename tes_real>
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
        const bool with_lj = k < LJ_ATOMS;
        const tes_real qq = frame.charge[k] * charge;
        const tes_real sigma = with_lj ? own_lj[k].half_sigma + lj.half_sigma : 0;
        const tes_real depth = with_lj ? own_lj[k].root_depth * lj.root_depth : 0;
        const tes_real unmasked =
            tes_pair_force(&split, TERMS, with_lj, r2, inv_r, qq, sigma, depth);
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

// A warp's shared memory. The whole segment is fetched at the start, in one trip to main memory.
template <typename tes_real> struct TES_ALIGNED(16) stage {
    uint32_t entry[MOST_ENTRIES];
    uint8_t mask[MOST_MASKS];
    tes_lj own_lj[TES_CLUSTER];
};

TES_INLINE void start_copy(void *to, const void *from, int bytes)
{
    for (int at = 16 * lane_id(); at < bytes; at += 16 * WARP)
        __pipeline_memcpy_async((char *)to + at, (const char *)from + at, 16);
}

// A lane's entry, ready for use.
template <typename tes_real> struct visitor {
    uint32_t slot;
    tes_vec at;
    tes_real charge;
    tes_lj lj;
};

// Past the end of the segment this follows entry 0, which is safe, and puts it out of reach.
template <bool WITH_LJ, typename tes_real>
TES_INLINE visitor<tes_real> load_visitor(const tes_view &view, const tes_pair_list &list,
                                          const cluster_frame<tes_real> &frame,
                                          const uint32_t *entries, int k, int count)
{
    const uint32_t entry = k < count ? entries[k] : 0, slot = tes_entry_slot(&list, entry);
    const partner<tes_real> other = load_partner<tes_real>(view, list, entry);
    visitor<tes_real> v = {slot, position_in(frame, other), other.point.charge, {0, 0}};
    if (k >= count) v.at.x = -FAR_AWAY;
    if (WITH_LJ) v.lj = ((const tes_lj *)view.lj)[slot];
    return v;
}

template <typename tes_real, int TERMS, bool ENERGY>
__global__
__launch_bounds__(WARPS *WARP, TERMS > 0 && !ENERGY ? RESIDENT_WARPS / WARPS : 1) void pair_kernel(
    const __grid_constant__ tes_view view, const __grid_constant__ tes_pair_list list,
    const __grid_constant__ tes_pair_options options)
{
    __shared__ stage<tes_real> stages[WARPS];
    stage<tes_real> &staged = stages[threadIdx.x / WARP];
    const unsigned number = blockIdx.x * WARPS + threadIdx.x / WARP;
    tes_segment segment;
    if (!load_segment(list, number, segment)) return;
    const int count = segment.inner_count, first_slot = segment.cluster * TES_CLUSTER;
    tes_force_sum *forces = (tes_force_sum *)view.force;

    start_copy(staged.entry, tes_segment_outer(&list, &segment) + segment.inner_at, 4 * count);
    start_copy(staged.mask, tes_segment_masks(&list, &segment), segment.masked * TES_CHUNK);
    start_copy(staged.own_lj, (const tes_lj *)view.lj + first_slot, sizeof staged.own_lj);
    __pipeline_commit();
    const cluster_frame<tes_real> frame = load_cluster<tes_real>(view, segment);
    __pipeline_wait_prior(0);
    __syncwarp();

    visitor<tes_real> v = load_visitor<true>(view, list, frame, staged.entry, lane_id(), count);
    cluster_sums<tes_real> sums = {};
    int first = 0;
    const auto turn = [&](auto lj_atoms, auto masked) {
        constexpr int LJ_ATOMS = decltype(lj_atoms)::value;
        constexpr bool MASKED = decltype(masked)::value;
        const int k = first + lane_id();
        const visitor<tes_real> next =
            load_visitor<(LJ_ATOMS > 0)>(view, list, frame, staged.entry, k + WARP, count);
        const tes_vec reaction = meet<TERMS, ENERGY, LJ_ATOMS, MASKED>(
            options.split, frame, staged.own_lj, v.at, v.charge, v.lj, MASKED ? staged.mask[k] : 0,
            sums);
        if (k < count) tes_force_add(forces + v.slot, reaction);
        v = next;
        first += WARP;
    };
    const auto turns_with_lj = [&](auto lj_atoms) {
        while (first < segment.masked * TES_CHUNK) turn(lj_atoms, std::true_type());
        while (first < segment.inner_lj) turn(lj_atoms, std::false_type());
    };
    // In water, two thirds of the atoms have no Lennard-Jones term.
    if (TERMS > 0 && !ENERGY && segment.lj_atoms <= TES_CLUSTER / 2)
        turns_with_lj(std::integral_constant<int, TES_CLUSTER / 2>());
    else
        turns_with_lj(std::integral_constant<int, TES_CLUSTER>());
    // NOLINTNEXTLINE(bugprone-infinite-loop): a turn advances `first`.
    while (first < count) turn(std::integral_constant<int, 0>(), std::false_type());

    const tes_vec total = sum_by_atom(sums.force);
    if (lane_id() % 4 == 0) tes_force_add(forces + first_slot + lane_id() / 4, total);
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
    if (terms <= TES_UNCENTRED_TERMS) return pair_kernel<float, TES_UNCENTRED_TERMS, ENERGY>;
    return terms <= 11 ? pair_kernel<float, 11, ENERGY> : pair_kernel<float, 14, ENERGY>;
}

} // namespace

void tes_launch_pairs(tes_queue queue, const tes_view *view, const tes_pair_list *list,
                      const tes_pair_options *options)
{
    if (list->segment_capacity == 0) return;
    const pair_function kernel = options->force >= 0
                                     ? choose_kernel<true>(queue.wide, options->split.terms)
                                     : choose_kernel<false>(queue.wide, options->split.terms);
    kernel<<<blocks_for(list->segment_capacity, WARPS), WARPS * WARP, 0, queue.stream>>>(
        *view, *list, *options);
}
