// The pair kernel. A warp takes one segment and keeps its cluster in registers; each lane takes one
// entry at a time and meets the eight atoms without a shuffle, a branch or a division.
#ifndef TES_GPU_PAIRS_CUH
#define TES_GPU_PAIRS_CUH

#include "gpu/cluster.cuh"
#include "gpu/pair_variant.h"

constexpr int WARPS = TES_PAIR_WARPS;

// The hook for custom forces, empty. gpu/custom_pairs.cuh has the other.
struct no_customs {
    static constexpr bool EXIST = false, BESIDE_LJ = true;
    struct sums {
    };
};

template <typename tes_real> struct custom_pair {
    tes_real f_over_r, energy, impulse;
};

template <int TERMS_, int FORM_, tes_pair_yield YIELD_, typename customs_ = no_customs>
struct variant {
    using customs = customs_;
    static constexpr int TERMS = TERMS_, FORM = FORM_;
    static constexpr tes_pair_yield YIELD = YIELD_;
    static constexpr bool UNROLLED = TERMS > 0;
    static constexpr bool IS_PLAIN = FORM == TES_LJ_PLAIN && !customs::EXIST;
    // As many as the loop's registers allow without spilling: 28 warps leave each thread 72.
    static constexpr int RESIDENT_WARPS = !UNROLLED                          ? WARPS
                                          : YIELD >= TES_YIELD_VIRIAL        ? 16
                                          : customs::EXIST                   ? 20
                                          : YIELD == TES_YIELD_FITTED_ENERGY ? (IS_PLAIN ? 24 : 20)
                                          : IS_PLAIN                         ? 28
                                                                             : 24;
};

// A constant as a type, for a lambda's argument.
template <int VALUE> struct fixed {
    static constexpr int value = VALUE;
};

// A warp's shared memory. The whole segment is fetched at the start, in one trip to main memory.
template <typename tes_real> struct TES_ALIGNED(16) stage {
    uint32_t entry[MOST_ENTRIES];
    uint8_t mask[MOST_MASKS];
    cluster_atoms<tes_real> own;
    tes_lj own_lj[TES_CLUSTER];
    int32_t own_cast[TES_CLUSTER];
};

// A lane's entry, on its way from memory.
template <typename tes_real> struct arrival {
    uint32_t slot;
    partner<tes_real> other;
    tes_lj lj;
    int32_t cast;
};

// The same, ready for use.
template <typename tes_real> struct visitor {
    uint32_t slot;
    tes_vec at;
    tes_real charge;
    tes_lj lj;
    int32_t cast;
};

template <typename tes_real, typename kind> struct cluster_sums {
    tes_vec force[TES_CLUSTER];
    double energy;
    tes_real tensors[2 * TES_TENSOR];
    typename kind::customs::sums customs;
};

// Returns the force on the entry's atom.
template <typename kind, int LJ_ATOMS, bool MASKED, typename tes_real>
TES_INLINE tes_vec meet(const tes_pair_options &options, const cluster_frame<tes_real> &frame,
                        const stage<tes_real> &staged, const visitor<tes_real> &v, unsigned mask,
                        cluster_sums<tes_real, kind> &sums)
{
    using customs = typename kind::customs;
    const tes_lj *own_lj = staged.own_lj, lj = v.lj;
    const tes_vec at = v.at;
    const tes_real charge = v.charge;
    const tes_pair_rule &rule = options.rule;
    const int terms = kind::TERMS == TES_ANY ? rule.split.terms : kind::TERMS;
    const int form = kind::FORM == TES_ANY ? (int)rule.lj.form : kind::FORM;
    tes_vec reaction = {0, 0, 0};
    tes_real energy = 0;
    TES_UNROLL
    for (int k = 0; k < TES_CLUSTER; k++) {
        const tes_vec d = k == 0 ? tes_negate(at) : tes_subtract(frame.position[k], at);
        const tes_real r2 = tes_pair_distance_squared(d), inv_r = TES_RSQRT(r2);
        const bool counts =
            r2 < TES_REAL_OF(rule.split.cutoff_squared) && (!MASKED || (mask & 1U << k));
        if (kind::YIELD == TES_YIELD_ALL_ASKED && options.yields & TES_POTENTIALS) {
            const tes_real potential = counts ? tes_split_short(&rule.split, r2, inv_r) : 0;
            sums.force[k].x += potential * charge;
            reaction.x += potential * frame.charge[k];
            continue;
        }
        const bool with_lj = k < LJ_ATOMS && customs::BESIDE_LJ;
        const tes_real qq = frame.charge[k] * charge;
        const tes_real sigma = with_lj ? own_lj[k].half_sigma + lj.half_sigma : 0;
        const tes_real depth = with_lj ? own_lj[k].root_depth * lj.root_depth : 0;
        const tes_real c6 = with_lj ? tes_lj_c6(own_lj[k].half_sigma, lj.half_sigma, depth) : 0;
        tes_real f_over_r = tes_coulomb_force(&rule.split, terms, r2, inv_r, qq);
        if (with_lj) f_over_r += tes_lj_pair_force(&rule.lj, form, r2, inv_r, sigma, depth, c6);
        custom_pair<tes_real> custom = {0, 0, 0};
        if constexpr (customs::EXIST) {
            if (k < LJ_ATOMS) {
                custom = customs::evaluate(options, staged.own_cast[k], v.cast, r2, inv_r,
                                           kind::YIELD >= TES_YIELD_REPORT && counts, sums.customs);
                f_over_r += custom.f_over_r;
            }
        }
        if (counts) { // The compiler makes these conditional, without a branch.
            sums.force[k] = tes_add_scaled(sums.force[k], f_over_r, d);
            reaction = tes_add_scaled(reaction, -f_over_r, d);
        }

        if (kind::YIELD == TES_YIELD_FITTED_ENERGY) {
            tes_real own = tes_coulomb_energy(&rule.split, terms, r2, inv_r, qq);
            if (with_lj) own += tes_lj_pair_energy(&rule.lj, form, r2, inv_r, sigma, depth, c6);
            if (customs::EXIST) own += custom.energy;
            energy += counts ? own : 0;
        } else if (kind::YIELD == TES_YIELD_REPORT) {
            __builtin_assume(rule.split.smooth_terms != 0);
            const tes_real own = tes_pair_energy(&rule, form, r2, inv_r, qq, sigma, depth, c6);
            energy += counts ? own : 0;
        }
        if ((kind::YIELD == TES_YIELD_VIRIAL || kind::YIELD == TES_YIELD_REPORT) && counts) {
            tes_add_pair_virial(&rule, d, r2, f_over_r, qq, sigma, depth, custom.impulse,
                                sums.tensors);
        } else if (kind::YIELD == TES_YIELD_ALL_ASKED && counts) {
            if (options.yields & TES_ENERGIES)
                sums.energy += tes_pair_energy(&rule, form, r2, inv_r, qq, sigma, depth, c6);
            if (options.yields & TES_VIRIALS)
                tes_add_pair_virial(&rule, d, r2, f_over_r, qq, sigma, depth, custom.impulse,
                                    sums.tensors);
        }
    }
    if (kind::YIELD == TES_YIELD_FITTED_ENERGY || kind::YIELD == TES_YIELD_REPORT)
        sums.energy += energy;
    return reaction;
}

// In pieces of 16 bytes, which arrive by finish_copies(). NVRTC lacks the header for these.
TES_INLINE void start_copy(void *to, const void *from, int bytes)
{
    TES_NO_UNROLL
    for (int at = 16 * lane_id(); at < bytes; at += 16 * WARP) {
#if __CUDA_ARCH__ >= 800
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(
                         (uint32_t)__cvta_generic_to_shared((char *)to + at)),
                     "l"((const char *)from + at)
                     : "memory");
#else
        *(uint4 *)((char *)to + at) = *(const uint4 *)((const char *)from + at);
#endif
    }
}

TES_INLINE void finish_copies()
{
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
    __syncwarp();
}

template <bool WITH_LJ, typename customs, typename tes_real>
TES_INLINE arrival<tes_real> fetch(const tes_view &view, const tes_pair_list &list,
                                   const int32_t *cast, uint32_t entry)
{
    arrival<tes_real> a = {tes_entry_slot(&list, entry), load_partner<tes_real>(view, list, entry)};
    if (WITH_LJ && customs::BESIDE_LJ) a.lj = ((const tes_lj *)view.lj)[a.slot];
    if (WITH_LJ && customs::EXIST) a.cast = cast[a.slot];
    return a;
}

TES_GENERIC visitor<tes_real> receive(const cluster_frame<tes_real> &frame,
                                      const arrival<tes_real> &a, bool exists)
{
    visitor<tes_real> v = {a.slot, position_in(frame, a.other), a.other.point.charge, a.lj, a.cast};
    if (!exists) v.at.x = -FAR_AWAY;
    return v;
}

template <typename tes_real, typename kind>
TES_INLINE void run_segment(const tes_view &view, const tes_pair_list &list,
                            const tes_pair_options &options)
{
    using customs = typename kind::customs;
    __shared__ stage<tes_real> stages[WARPS];
    const unsigned warp = warp_in_block(), number = blockIdx.x * WARPS + warp;
    stage<tes_real> &staged = stages[warp];
    tes_segment segment;
    if (!load_segment(list, number, segment) || segment.inner_count == 0) return;
    const int count = segment.inner_count, first_slot = segment.cluster * TES_CLUSTER;
    tes_force_sum *forces = (tes_force_sum *)view.force;
    const tes_grain grain = kind::YIELD == TES_YIELD_FORCES ? tes_grain{0, 0} : view.grain;

    start_copy(staged.entry, tes_segment_outer(&list, &segment) + segment.inner_at, 4 * count);
    start_copy(staged.mask, tes_segment_masks(&list, &segment), segment.masked * TES_CHUNK);
    if (customs::BESIDE_LJ)
        start_copy(staged.own_lj, (const tes_lj *)view.lj + first_slot, sizeof staged.own_lj);
    if (customs::EXIST)
        start_copy(staged.own_cast, options.cast + first_slot, sizeof staged.own_cast);
    const cluster_frame<tes_real> frame = load_cluster(view, segment, staged.own);
    finish_copies();

    // Past the end of the segment this follows the last entry again.
    const auto send_for = [&](auto lj_atoms, int k) {
        return fetch<(decltype(lj_atoms)::value > 0), customs, tes_real>(
            view, list, options.cast, staged.entry[min(k, count - 1)]);
    };
    const arrival<tes_real> earliest = send_for(fixed<TES_CLUSTER>(), lane_id());
    arrival<tes_real> next = send_for(fixed<TES_CLUSTER>(), lane_id() + WARP);
    visitor<tes_real> v = receive(frame, earliest, lane_id() < count);
    cluster_sums<tes_real, kind> sums = {};
    int first = 0;
    const auto turn = [&](auto lj_atoms, auto masked) {
        constexpr int LJ_ATOMS = decltype(lj_atoms)::value;
        constexpr bool MASKED = decltype(masked)::value;
        const int k = first + lane_id();
        const tes_vec reaction = meet<kind, LJ_ATOMS, MASKED>(options, frame, staged, v,
                                                              MASKED ? staged.mask[k] : 0, sums);
        if (k < count) tes_force_add(grain, forces + v.slot, reaction);
        // Before that branch, the compiler would put the loads off until just before their use.
        v = receive(frame, next, k + WARP < count);
        next = send_for(lj_atoms, k + 2 * WARP);
        first += WARP;
    };
    const auto turns_with_lj = [&](auto lj_atoms) {
        while (first < segment.masked * TES_CHUNK) turn(lj_atoms, fixed<true>());
        while (first < segment.inner_lj) turn(lj_atoms, fixed<false>());
    };
    // In water, two thirds of the atoms have no Lennard-Jones term.
    if (kind::UNROLLED && kind::YIELD < TES_YIELD_VIRIAL && segment.lj_atoms <= TES_CLUSTER / 2)
        turns_with_lj(fixed<TES_CLUSTER / 2>());
    else
        turns_with_lj(fixed<TES_CLUSTER>());
    // NOLINTNEXTLINE(bugprone-infinite-loop): a turn advances `first`.
    while (first < count) turn(fixed<0>(), fixed<false>());

    const tes_vec total = sum_by_atom(sums.force);
    if (lane_id() % 4 == 0) tes_force_add(grain, forces + first_slot + lane_id() / 4, total);
    if (kind::YIELD <= TES_YIELD_ROUNDED_FORCES) return;
    const double energy = warp_sum(sums.energy);
    double tensors[2 * TES_TENSOR] = {};
    if (kind::YIELD >= TES_YIELD_VIRIAL && options.yields & TES_VIRIALS) {
        TES_UNROLL
        for (int k = 0; k < 2 * TES_TENSOR; k++) tensors[k] = warp_sum((double)sums.tensors[k]);
    }
    const int item = (int)(number % TES_BINS) * WARP;
    if (lane_id() == 0) tes_book_pairs(&view, &options, item, energy, tensors);
    if constexpr (customs::EXIST && kind::YIELD >= TES_YIELD_REPORT)
        customs::book(view, options, item, sums.customs);
}

#endif
