// The pair kernel. A warp takes one segment and keeps its cluster in registers; each lane takes one
// entry at a time and meets the eight atoms without a shuffle, a branch or a division.
#ifndef TES_GPU_PAIRS_CUH
#define TES_GPU_PAIRS_CUH

#include <cuda_pipeline_primitives.h>
#include <type_traits>

#include "gpu/cluster.cuh"
#include "gpu/kernels.h"

constexpr int WARPS = 2;

// A kernel's variant. Where TERMS or FORM is ANY, it is read from the rule. A REPORT has the virial
// and the exact energy of a split that is a polynomial.
constexpr int ANY = -1;
enum yield { FORCES, ROUNDED_FORCES, FITTED_ENERGY, VIRIAL, REPORT, ALL_ASKED };

template <int TERMS_, int FORM_, yield YIELD_> struct variant {
    static constexpr int TERMS = TERMS_, FORM = FORM_;
    static constexpr yield YIELD = YIELD_;
    static constexpr bool UNROLLED = TERMS > 0;
    // 20 warps leave each thread 96 registers. With fewer the loop spills, as any longer one does
    // with those; with 128 it waits longer.
    static constexpr int RESIDENT_WARPS = !UNROLLED                                         ? WARPS
                                          : YIELD >= VIRIAL                                 ? 12
                                          : FORM == TES_LJ_PLAIN && YIELD <= ROUNDED_FORCES ? 20
                                                                                            : 16;
};

template <typename tes_real> struct cluster_sums {
    tes_vec force[TES_CLUSTER];
    double energy;
    tes_real tensors[2 * TES_TENSOR];
};

// Returns the force on the entry's atom.
template <typename kind, int LJ_ATOMS, bool MASKED, typename tes_real>
TES_INLINE tes_vec meet(const tes_pair_options &options, const cluster_frame<tes_real> &frame,
                        const tes_lj *own_lj, tes_vec at, tes_real charge, tes_lj lj, unsigned mask,
                        cluster_sums<tes_real> &sums)
{
    const tes_pair_rule &rule = options.rule;
    const int terms = kind::TERMS == ANY ? rule.split.terms : kind::TERMS;
    const int form = kind::FORM == ANY ? (int)rule.lj.form : kind::FORM;
    tes_vec reaction = {0, 0, 0};
    tes_real energy = 0;
    TES_UNROLL
    for (int k = 0; k < TES_CLUSTER; k++) {
        const tes_vec d = k == 0 ? tes_negate(at) : tes_subtract(frame.position[k], at);
        const tes_real r2 = tes_pair_distance_squared(d), inv_r = TES_RSQRT(r2);
        const bool counts =
            r2 < TES_REAL_OF(rule.split.cutoff_squared) && (!MASKED || (mask >> k & 1));
        if (kind::YIELD == ALL_ASKED && options.yields & TES_POTENTIALS) {
            const tes_real potential = counts ? tes_split_short(&rule.split, r2, inv_r) : 0;
            sums.force[k].x += potential * charge;
            reaction.x += potential * frame.charge[k];
            continue;
        }
        const bool with_lj = k < LJ_ATOMS;
        const tes_real qq = frame.charge[k] * charge;
        const tes_real sigma = with_lj ? own_lj[k].half_sigma + lj.half_sigma : 0;
        const tes_real depth = with_lj ? own_lj[k].root_depth * lj.root_depth : 0;
        const tes_real c6 = with_lj ? tes_lj_c6(own_lj[k].half_sigma, lj.half_sigma, depth) : 0;
        tes_real unmasked = tes_coulomb_force(&rule.split, terms, r2, inv_r, qq);
        if (with_lj) unmasked += tes_lj_pair_force(&rule.lj, form, r2, inv_r, sigma, depth, c6);
        const tes_real f_over_r = counts ? unmasked : 0;
        sums.force[k] = tes_add_scaled(sums.force[k], f_over_r, d);
        reaction = tes_add_scaled(reaction, -f_over_r, d);

        if (kind::YIELD == FITTED_ENERGY) {
            tes_real own = tes_coulomb_energy(&rule.split, terms, r2, inv_r, qq);
            if (with_lj) own += tes_lj_pair_energy(&rule.lj, form, r2, inv_r, sigma, depth, c6);
            energy += counts ? own : 0;
        } else if (kind::YIELD == REPORT) {
            __builtin_assume(rule.split.smooth_terms != 0);
            const tes_real own = tes_pair_energy(&rule, form, r2, inv_r, qq, sigma, depth, c6);
            energy += counts ? own : 0;
        }
        if ((kind::YIELD == VIRIAL || kind::YIELD == REPORT) && counts) {
            tes_add_pair_virial(&rule, d, r2, f_over_r, qq, sigma, depth, sums.tensors);
        } else if (kind::YIELD == ALL_ASKED && counts) {
            if (options.yields & TES_ENERGIES)
                sums.energy += tes_pair_energy(&rule, form, r2, inv_r, qq, sigma, depth, c6);
            if (options.yields & TES_VIRIALS)
                tes_add_pair_virial(&rule, d, r2, f_over_r, qq, sigma, depth, sums.tensors);
        }
    }
    if (kind::YIELD == FITTED_ENERGY || kind::YIELD == REPORT) sums.energy += energy;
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

template <typename tes_real, typename kind>
__global__ __launch_bounds__(WARPS *WARP, kind::RESIDENT_WARPS / WARPS) void pair_kernel(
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
    const tes_grain grain = kind::YIELD == FORCES ? tes_grain{0, 0} : view.grain;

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
        const tes_vec reaction = meet<kind, LJ_ATOMS, MASKED>(
            options, frame, staged.own_lj, v.at, v.charge, v.lj, MASKED ? staged.mask[k] : 0, sums);
        if (k < count) tes_force_add(grain, forces + v.slot, reaction);
        v = next;
        first += WARP;
    };
    const auto turns_with_lj = [&](auto lj_atoms) {
        while (first < segment.masked * TES_CHUNK) turn(lj_atoms, std::true_type());
        while (first < segment.inner_lj) turn(lj_atoms, std::false_type());
    };
    // In water, two thirds of the atoms have no Lennard-Jones term.
    if (kind::UNROLLED && kind::YIELD < VIRIAL && segment.lj_atoms <= TES_CLUSTER / 2)
        turns_with_lj(std::integral_constant<int, TES_CLUSTER / 2>());
    else
        turns_with_lj(std::integral_constant<int, TES_CLUSTER>());
    // NOLINTNEXTLINE(bugprone-infinite-loop): a turn advances `first`.
    while (first < count) turn(std::integral_constant<int, 0>(), std::false_type());

    const tes_vec total = sum_by_atom(sums.force);
    if (lane_id() % 4 == 0) tes_force_add(grain, forces + first_slot + lane_id() / 4, total);
    if (kind::YIELD <= ROUNDED_FORCES) return;
    const double energy = warp_sum(sums.energy);
    double tensors[2 * TES_TENSOR] = {};
    if (kind::YIELD >= VIRIAL && options.yields & TES_VIRIALS) {
        TES_UNROLL
        for (int k = 0; k < 2 * TES_TENSOR; k++) tensors[k] = warp_sum((double)sums.tensors[k]);
    }
    if (lane_id() == 0)
        tes_book_pairs(&view, &options, (int)(number % TES_BINS) * WARP, energy, tensors);
}

using pair_function = void (*)(tes_view, tes_pair_list, tes_pair_options);

constexpr int MOST_UNROLLED_TERMS = 14;

inline bool unrolls(const tes_pair_rule &rule)
{
    return rule.split.terms > 0 && rule.split.terms <= MOST_UNROLLED_TERMS &&
           rule.lj.form != TES_LJ_MESHED;
}

// An unrolled kernel for this form of Lennard-Jones, or none.
template <int TERMS, yield YIELD> pair_function kernel_for_form(tes_lj_form form)
{
    if (form == TES_LJ_PLAIN) return pair_kernel<float, variant<TERMS, TES_LJ_PLAIN, YIELD>>;
    if (form == TES_LJ_SWITCHED) return pair_kernel<float, variant<TERMS, TES_LJ_SWITCHED, YIELD>>;
    if constexpr (TERMS >= TES_UNCENTRED_TERMS && YIELD != REPORT)
        if (form == TES_LJ_FITTED) return pair_kernel<float, variant<TERMS, TES_LJ_FITTED, YIELD>>;
    return nullptr;
}

// The kernels that yield more than forces, or round them. They are compiled apart, which shortens
// the build.
pair_function choose_summing_kernel(bool wide, const tes_pair_options &options);

#endif
