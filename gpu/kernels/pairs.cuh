// The pair kernel. A warp takes one segment and keeps its cluster in registers; each lane takes one
// entry at a time and pairs it with the eight atoms without a shuffle, a branch or a division.
#ifndef TES_GPU_KERNELS_PAIRS_CUH
#define TES_GPU_KERNELS_PAIRS_CUH

#include "gpu/kernels/cluster.cuh"
#include "gpu/kernels/pair_variant.h"

constexpr int WARPS = TES_PAIR_WARPS;

// The compiler drops an addition to this zero, but not to the other.
constexpr float EMPTY_SUM = -0.0F;

// The hook for custom forces, empty. gpu/kernels/custom_pairs.cuh has the one that evaluates them.
struct no_custom_pairs {
    static constexpr bool EXIST = false, BESIDE_LJ = true, BESIDE_COULOMB = true;
    static constexpr int RESIDENT_WARPS = 0;
    struct sums {
    };
};

template <typename tes_real> struct custom_pair {
    tes_real f_over_r, energy, impulse;
};

// A variant without SHELL_ spares a comparison, but needs Coulomb to reach as far as the rest.
template <int TERMS_, int FORM_, tes_pair_output OUTPUT_, bool SHELL_ = true,
          typename custom_forces_ = no_custom_pairs>
struct variant {
    using custom_forces = custom_forces_;
    static constexpr int TERMS = TERMS_, FORM = FORM_;
    static constexpr tes_pair_output OUTPUT = OUTPUT_;
    static constexpr bool UNROLLED = TERMS > 0, SHELL = SHELL_;
    static constexpr bool IS_PLAIN = FORM == TES_LJ_PLAIN && !custom_forces::EXIST;
    // As many warps as the loop's registers allow without spilling: 28 leave each thread 72.
    static constexpr int RESIDENT_WARPS =
        !UNROLLED                     ? WARPS
        : OUTPUT >= TES_OUTPUT_VIRIAL ? 16
        : custom_forces::EXIST ? (OUTPUT == TES_OUTPUT_FORCES ? custom_forces::RESIDENT_WARPS : 20)
        : OUTPUT == TES_OUTPUT_FITTED_ENERGY ? (IS_PLAIN ? 24 : 20)
        : IS_PLAIN                           ? 28
                                             : 24;
};

// A warp's shared memory. The whole segment is fetched at the start, in one trip to main memory.
template <typename tes_real> struct TES_ALIGNED(16) staged_segment {
    uint32_t entry[MOST_ENTRIES];
    uint8_t mask[MOST_MASKS];
    cluster_atoms<tes_real> own;
    tes_lj own_lj[TES_CLUSTER];
    int32_t own_custom_type[TES_CLUSTER];
};

// A lane's entry, on its way from memory.
template <typename tes_real> struct loaded_entry {
    uint32_t slot;
    partner<tes_real> other;
    tes_lj lj;
    int32_t custom_type;
};

// A lane's entry, ready for use.
template <typename tes_real> struct entry_atom {
    uint32_t slot;
    tes_vec at;
    tes_real charge;
    tes_lj lj;
    int32_t custom_type;
};

template <typename tes_real, typename kind> struct cluster_sums {
    tes_vec force[TES_CLUSTER];
    double energy;
    tes_real tensors[2 * TES_TENSOR];
    const tes_lever_arm *own_arm; // In shared memory, if the virial is wanted.
    typename kind::custom_forces::sums custom_forces;
};

template <typename kind> TES_INLINE bool wants_virial(const tes_pair_options &options)
{
    return kind::OUTPUT == TES_OUTPUT_VIRIAL ||
           (kind::OUTPUT > TES_OUTPUT_VIRIAL && options.outputs & TES_VIRIALS);
}

// One predicated instruction. Left to itself, the compiler would branch around the factors.
TES_INLINE void add_product_if(bool condition, float a, float b, float &sum)
{
    asm("{ .reg .pred p; setp.ne.s32 p, %1, 0; @p fma.rn.ftz.f32 %0, %2, %3, %0; }"
        : "+f"(sum)
        : "r"((int)condition), "f"(a), "f"(b));
}

TES_INLINE void add_product_if(bool condition, double a, double b, double &sum)
{
    if (condition) sum += a * b;
}

template <typename kind, typename tes_real>
TES_INLINE void add_coulomb(tes_real of_unit_charges, tes_real product, bool with_lj, bool acts,
                            tes_real &f_over_r)
{
    if (!with_lj)
        f_over_r = (acts ? product : 0) * of_unit_charges;
    else if (!kind::SHELL)
        f_over_r += product * of_unit_charges;
    else
        add_product_if(acts, product, of_unit_charges, f_over_r);
}

enum chunk_kind { WITH_MASKS, IN_SHELL, NEAR };

// Adds the forces between an entry and the cluster to `sums`, and returns the force on the entry's
// atom. Only the cluster's first LJ_ATOMS have a Lennard-Jones term with it.
template <typename kind, int LJ_ATOMS, chunk_kind CHUNK, typename tes_real>
TES_INLINE tes_vec add_entry_forces(const tes_pair_options &options,
                                    const cluster_frame<tes_real> &frame,
                                    const staged_segment<tes_real> &staged,
                                    const entry_atom<tes_real> &v, unsigned mask,
                                    cluster_sums<tes_real, kind> &sums)
{
    using custom_forces = typename kind::custom_forces;
    const tes_lj *own_lj = staged.own_lj, lj = v.lj;
    const tes_pair_rule &rule = options.rule;
    const int terms = kind::TERMS == TES_ANY ? rule.split.terms : kind::TERMS;
    const int form = kind::FORM == TES_ANY ? (int)rule.lj.form : kind::FORM;
    tes_vec reaction = {0, 0, 0};
    tes_real energy = 0;
    const bool with_virial = wants_virial<kind>(options);
    const tes_vec arm =
        with_virial ? tes_lever_arm_at<tes_real>(options.lever_arm, v.slot) : tes_vec{};
    TES_UNROLL
    for (int k = 0; k < (CHUNK == IN_SHELL ? LJ_ATOMS : TES_CLUSTER); k++) {
        const tes_vec d = k == 0 ? tes_negate(v.at) : tes_subtract(frame.position[k], v.at);
        const tes_real r2 = tes_pair_distance_squared(d), inv_r = TES_RSQRT(r2);
        const bool is_near = CHUNK != IN_SHELL && r2 < TES_REAL_OF(rule.split.cutoff_squared);
        const bool counts =
            (kind::SHELL && k < LJ_ATOMS ? r2 < TES_REAL_OF(rule.cutoff_squared) : is_near) &&
            (CHUNK != WITH_MASKS || (mask & 1U << k));
        const bool with_coulomb = !kind::SHELL || k >= LJ_ATOMS || is_near; // Else see `counts`.
        if (kind::OUTPUT == TES_OUTPUT_ALL_ASKED && options.outputs & TES_POTENTIALS) {
            const tes_real potential =
                counts && is_near ? tes_split_short(&rule.split, r2, inv_r) : 0;
            sums.force[k].x += potential * v.charge;
            reaction.x += potential * frame.charge[k];
            continue;
        }
        const bool with_lj = k < LJ_ATOMS && custom_forces::BESIDE_LJ;
        const tes_real product = frame.charge[k] * v.charge, qq = with_coulomb ? product : 0;
        const tes_real sigma = with_lj ? own_lj[k].half_sigma + lj.half_sigma : 0;
        const tes_real depth = with_lj ? own_lj[k].root_depth * lj.root_depth : 0;
        const tes_real c6 = with_lj ? tes_lj_c6(own_lj[k].half_sigma, lj.half_sigma, depth) : 0;
        tes_real f_over_r =
            with_lj ? tes_lj_pair_force(&rule.lj, form, r2, inv_r, sigma, depth, c6) : EMPTY_SUM;
        if (CHUNK != IN_SHELL && custom_forces::BESIDE_COULOMB)
            add_coulomb<kind>(tes_coulomb_force(&rule.split, terms, r2, inv_r, (tes_real)1),
                              product, with_lj, with_coulomb, f_over_r);
        custom_pair<tes_real> custom = {0, 0, 0};
        if constexpr (custom_forces::EXIST)
            if (k < LJ_ATOMS) {
                custom = custom_forces::evaluate(
                    options, staged.own_custom_type[k], v.custom_type, r2, inv_r,
                    kind::OUTPUT >= TES_OUTPUT_REPORT && counts, sums.custom_forces);
                f_over_r += custom.f_over_r;
            }
        if (counts) { // The compiler makes these conditional, without a branch.
            sums.force[k] = tes_add_scaled(sums.force[k], f_over_r, d);
            reaction = tes_add_scaled(reaction, -f_over_r, d);
        }

        if (kind::OUTPUT == TES_OUTPUT_FITTED_ENERGY) {
            tes_real own =
                CHUNK == IN_SHELL ? 0 : tes_coulomb_energy(&rule.split, terms, r2, inv_r, qq);
            if (with_lj) own += tes_lj_pair_energy(&rule.lj, form, r2, inv_r, sigma, depth, c6);
            if (custom_forces::EXIST) own += custom.energy;
            energy += counts ? own : 0;
        } else if (kind::OUTPUT == TES_OUTPUT_REPORT) {
            __builtin_assume(rule.split.smooth_terms != 0);
            const tes_real own = tes_pair_energy(&rule, form, r2, inv_r, qq, sigma, depth, c6);
            energy += counts ? own : 0;
        }
        if (kind::OUTPUT == TES_OUTPUT_ALL_ASKED && counts && options.outputs & TES_ENERGIES)
            sums.energy += tes_pair_energy(&rule, form, r2, inv_r, qq, sigma, depth, c6);
        if (with_virial && counts)
            tes_add_pair_virial(&rule, d, tes_subtract(sums.own_arm[k].from_centre, arm), r2,
                                f_over_r, qq, sigma, depth, custom.impulse, sums.tensors);
    }
    if (kind::OUTPUT == TES_OUTPUT_FITTED_ENERGY || kind::OUTPUT == TES_OUTPUT_REPORT)
        sums.energy += energy;
    return reaction;
}

template <bool WITH_LJ, typename custom_forces, typename tes_real>
TES_INLINE loaded_entry<tes_real> fetch(const tes_view &view, const tes_pair_list &list,
                                        const int32_t *custom_type, uint32_t entry)
{
    loaded_entry<tes_real> a = {tes_entry_slot(&list, entry),
                                load_partner<tes_real>(view, list, entry)};
    if (WITH_LJ && custom_forces::BESIDE_LJ) a.lj = ((const tes_lj *)view.lj)[a.slot];
    if (WITH_LJ && custom_forces::EXIST) a.custom_type = custom_type[a.slot];
    return a;
}

TES_GENERIC entry_atom<tes_real> unpack(const cluster_frame<tes_real> &frame,
                                        const loaded_entry<tes_real> &a, bool exists)
{
    entry_atom<tes_real> v = {a.slot, position_in(frame, a.other), a.other.point.charge, a.lj,
                              a.custom_type};
    if (!exists) v.at.x = -FAR_AWAY;
    return v;
}

// Adds the energy and the virial of the warp's segment to the view's sums.
template <typename tes_real, typename kind>
TES_INLINE void add_outputs(const tes_view &view, const tes_pair_options &options, unsigned number,
                            cluster_sums<tes_real, kind> &sums)
{
    const double energy = warp_sum(sums.energy);
    double tensors[2 * TES_TENSOR] = {};
    if (wants_virial<kind>(options)) {
        TES_UNROLL
        for (int k = 0; k < 2 * TES_TENSOR; k++) tensors[k] = warp_sum((double)sums.tensors[k]);
    }
    const int item = (int)(number % TES_BINS) * WARP;
    if (lane_id() == 0) tes_add_pairs_to_sums(&view, &options, item, energy, tensors);
    if constexpr (kind::custom_forces::EXIST && kind::OUTPUT >= TES_OUTPUT_REPORT)
        kind::custom_forces::add_to_sums(view, options, item, sums.custom_forces);
}

template <typename tes_real, typename kind>
TES_INLINE void run_segment(const tes_view &view, const tes_pair_list &list,
                            const tes_pair_options &options)
{
    using custom_forces = typename kind::custom_forces;
    __shared__ staged_segment<tes_real> staged_by_warp[WARPS];
    const unsigned warp = warp_in_block(), number = blockIdx.x * WARPS + warp;
    staged_segment<tes_real> &staged = staged_by_warp[warp];
    tes_segment segment;
    if (!load_segment(list, number, segment) || segment.inner_count == 0) return;
    const int count = segment.inner_count, first_slot = segment.cluster * TES_CLUSTER;
    tes_force_sum *forces = (tes_force_sum *)view.force;
    const tes_quantum quantum =
        kind::OUTPUT == TES_OUTPUT_FORCES ? tes_quantum{0, 0} : view.quantum;

    start_copy(staged.entry, tes_segment_outer(&list, &segment) + segment.inner_at, 4 * count);
    start_copy(staged.mask, tes_segment_masks(&list, &segment), segment.masked * TES_CHUNK);
    if (custom_forces::BESIDE_LJ)
        start_copy(staged.own_lj, (const tes_lj *)view.lj + first_slot, sizeof staged.own_lj);
    if (custom_forces::EXIST)
        start_copy(staged.own_custom_type, options.custom_type + first_slot,
                   sizeof staged.own_custom_type);
    cluster_sums<tes_real, kind> sums = {};
    if constexpr (kind::OUTPUT >= TES_OUTPUT_VIRIAL) {
        __shared__ tes_lever_arm own_arms[WARPS][TES_CLUSTER];
        sums.own_arm = own_arms[warp];
        if (wants_virial<kind>(options))
            start_copy(own_arms[warp], (const tes_lever_arm *)options.lever_arm + first_slot,
                       sizeof own_arms[warp]);
    }
    const cluster_frame<tes_real> frame = load_cluster(view, segment, staged.own);
    finish_copies();

    // Past the end of the segment this follows the last entry again.
    const auto prefetch = [&](auto lj_atoms, int k) {
        return fetch<(decltype(lj_atoms)::value > 0), custom_forces, tes_real>(
            view, list, options.custom_type, staged.entry[min(k, count - 1)]);
    };
    const loaded_entry<tes_real> earliest = prefetch(fixed<TES_CLUSTER>(), lane_id());
    loaded_entry<tes_real> next = prefetch(fixed<TES_CLUSTER>(), lane_id() + WARP);
    entry_atom<tes_real> v = unpack(frame, earliest, lane_id() < count);
    int first = 0;
    const auto run_chunk = [&](auto lj_atoms, auto chunk) {
        constexpr int LJ_ATOMS = decltype(lj_atoms)::value;
        constexpr auto CHUNK = (chunk_kind) decltype(chunk)::value;
        const int k = first + lane_id();
        const tes_vec reaction = add_entry_forces<kind, LJ_ATOMS, CHUNK>(
            options, frame, staged, v, CHUNK == WITH_MASKS ? staged.mask[k] : 0, sums);
        if (k < count) tes_force_add(quantum, forces + v.slot, reaction);
        // These loads follow the branch above. Ahead of it, the compiler would put them off until
        // just before their use.
        v = unpack(frame, next, k + WARP < count);
        next = prefetch(lj_atoms, k + 2 * WARP);
        first += WARP;
    };
    const auto run_lj_chunks = [&](auto lj_atoms) {
        while (first < segment.masked * TES_CHUNK) run_chunk(lj_atoms, fixed<WITH_MASKS>());
        if constexpr (kind::SHELL && kind::UNROLLED && kind::OUTPUT < TES_OUTPUT_VIRIAL)
            while (first + WARP <= segment.inner_shell) run_chunk(lj_atoms, fixed<IN_SHELL>());
        while (first < segment.inner_lj) run_chunk(lj_atoms, fixed<NEAR>());
    };
    // In water, two thirds of the atoms have no Lennard-Jones term.
    if (kind::UNROLLED && kind::OUTPUT < TES_OUTPUT_VIRIAL && segment.lj_atoms <= TES_CLUSTER / 2)
        run_lj_chunks(fixed<TES_CLUSTER / 2>());
    else
        run_lj_chunks(fixed<TES_CLUSTER>());
    // NOLINTNEXTLINE(bugprone-infinite-loop): each chunk advances `first`.
    while (first < count) run_chunk(fixed<0>(), fixed<NEAR>());

    const tes_vec total = sum_by_atom(sums.force);
    if (lane_id() % 4 == 0) tes_force_add(quantum, forces + first_slot + lane_id() / 4, total);
    if (kind::OUTPUT > TES_OUTPUT_ROUNDED_FORCES) add_outputs(view, options, number, sums);
}

#endif
