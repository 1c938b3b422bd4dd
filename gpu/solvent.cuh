// The kernels of an implicit solvent. As in the pair kernel, a warp holds a cluster and each lane
// takes an entry at a time. In a small system several warps share a segment, by blockIdx.y.
//
// A `kind` has the form's counts, makes a `member` of an atom's traits, and evaluates the stages.
// A kernel that BOOKS serves any yields and exact sums. A kind that CARRIES adds the layer's
// reaction field and Lennard-Jones forces too.
#ifndef TES_GPU_SOLVENT_CUH
#define TES_GPU_SOLVENT_CUH

#include "gpu/cluster.cuh"
#include "gpu/pair_variant.h"
#include "model/solvent.h"

// An entry as it is loaded, and as it is used.
template <typename tes_real, int WIDTH> struct arrival {
    uint32_t entry;
    partner<tes_real> other;
    tes_lj lj;
    tes_real traits[WIDTH];
};

// What a cluster's atom has for the layer's own forces.
template <typename tes_real> struct TES_ALIGNED(16) host {
    tes_lj lj;
    tes_real charge;
};

template <typename tes_real, typename member> struct guest {
    uint32_t entry;
    tes_vec at;
    tes_real charge;
    tes_lj lj;
    member traits;
};

template <typename tes_real> struct cluster_box {
    tes_vec centre, half;
};

TES_GENERIC cluster_box<tes_real> box_around(const cluster_frame<tes_real> &frame, int atoms)
{
    tes_vec low = {0, 0, 0}, high = low;
    TES_UNROLL
    for (int k = 1; k < TES_CLUSTER; k++) {
        if (k >= atoms) continue;
        const tes_vec x = frame.position[k];
        low = {fmin(low.x, x.x), fmin(low.y, x.y), fmin(low.z, x.z)};
        high = {fmax(high.x, x.x), fmax(high.y, x.y), fmax(high.z, x.z)};
    }
    return {tes_scale((tes_real)0.5, tes_add(high, low)),
            tes_scale((tes_real)0.5, tes_subtract(high, low))};
}

template <typename tes_real, int SUMS, int DERIVATIVES> struct solvent_sums {
    tes_vec force[TES_CLUSTER];
    tes_real own[SUMS + 1][TES_CLUSTER];
    double energy, virial[TES_TENSOR], derivative[DERIVATIVES + 1];
};

template <typename kind, typename tes_real>
TES_INLINE void load_traits(const tes_solvent_args &args, uint32_t slot, tes_real *traits)
{
    tes_load_quads((const tes_real *)args.traits + (int64_t)slot * kind::WIDTH, kind::WIDTH,
                   traits);
}

template <typename tes_real, typename kind, int STAGE, bool BOOKS> struct solvent_warp {
    using member = typename kind::template member<STAGE, tes_real>;
    static constexpr int SUMS = STAGE == TES_SOLVENT_CHAIN       ? 0
                                : STAGE == TES_SOLVENT_INTEGRALS ? 1
                                                                 : kind::SUMS;
    static constexpr bool PUSHES = STAGE != TES_SOLVENT_INTEGRALS;

    const tes_view &view;
    const tes_pair_list &list;
    const tes_solvent_args &args;
    const member *own;
    const host<tes_real> *hosts;
    cluster_frame<tes_real> frame;
    cluster_box<tes_real> box;
    solvent_sums<tes_real, SUMS, kind::DERIVATIVES> sums;

    // Nothing here waits for a load, so that they arrive during the turn before.
    __device__ arrival<tes_real, kind::WIDTH> fetch(uint32_t entry) const
    {
        const uint32_t slot = tes_entry_slot(&list, entry);
        arrival<tes_real, kind::WIDTH> a = {entry, load_partner<tes_real>(view, list, entry)};
        load_traits<kind>(args, slot, a.traits);
        if (kind::CARRIES) a.lj = ((const tes_lj *)view.lj)[slot];
        return a;
    }

    __device__ guest<tes_real, member> receive(const arrival<tes_real, kind::WIDTH> &a,
                                               bool exists) const
    {
        guest<tes_real, member> g = {a.entry, position_in(frame, a.other), a.other.point.charge,
                                     a.lj, member::make(a.traits)};
        // This adds 0. The register of a word that is loaded but not used would be taken for other
        // work, which then has to wait for the load.
        g.at.x += a.other.shift.charge * (g.charge + kind::template spare<STAGE>(a.traits));
        if (!exists) g.at.x = -FAR_AWAY;
        return g;
    }

    __device__ tes_vec apart(int k, tes_vec at) const
    {
        return k == 0 ? tes_negate(at) : tes_subtract(frame.position[k], at);
    }

    __device__ bool are_all_far(tes_vec at) const
    {
        const tes_vec d = tes_subtract(at, box.centre);
        const tes_real zero = 0;
        const tes_vec gap = {fmax(fabs(d.x) - box.half.x, zero), fmax(fabs(d.y) - box.half.y, zero),
                             fmax(fabs(d.z) - box.half.z, zero)};
        if (__all_sync(ALL_LANES, tes_dot(gap, gap) > TES_REAL_OF(args.form.far_squared)))
            return true;
        tes_real nearest = INFINITY;
        TES_UNROLL
        for (int k = 0; k < TES_CLUSTER; k++)
            nearest = fmin(nearest, tes_pair_distance_squared(apart(k, at)));
        return __all_sync(ALL_LANES, nearest > TES_REAL_OF(args.form.far_squared));
    }

    __device__ tes_real layers_force(int k, const guest<tes_real, member> &g, tes_real r2) const
    {
        const tes_real inv_r = TES_RSQRT(r2), qq = hosts[k].charge * g.charge;
        const tes_real virial = tes_lj_virial(hosts[k].lj.half_sigma + g.lj.half_sigma,
                                              hosts[k].lj.root_depth * g.lj.root_depth, inv_r);
        return (qq * inv_r + virial) * (inv_r * inv_r) - qq * TES_REAL_OF(args.reaction);
    }

    __device__ void add(int64_t slot, int column, tes_real value) const
    {
        double *sum = args.sum + slot * kind::SUMS + column;
        if (BOOKS)
            tes_accumulate(&view, tes_sweep_grain(), sum, (double)value);
        else
            atomicAdd(sum, (double)value);
    }

    __device__ void push(int slot, tes_vec force) const
    {
        tes_force_add(BOOKS ? view.grain : tes_grain{0, 0}, (tes_force_sum *)view.force + slot,
                      force);
    }

    template <bool QUICK>
    __device__ __forceinline__ void meet(const guest<tes_real, member> &g, bool exists,
                                         unsigned partners, unsigned included)
    {
        tes_vec reaction = {0, 0, 0};
        tes_real other[SUMS + 1] = {}, virial[TES_TENSOR] = {};
        TES_UNROLL
        for (int k = 0; k < TES_CLUSTER; k++) {
            const tes_vec d = apart(k, g.at);
            const tes_real r2 = tes_pair_distance_squared(d);
            const bool counts = r2 < TES_REAL_OF(args.sweep.cutoff_squared) && partners >> k & 1;
            tes_real out[TES_SWEPT_SUMS + 2 + 2 * SUMS + kind::DERIVATIVES];
            kind::template pair<STAGE, QUICK>(args, counts, included >> k & 1, r2, own[k], g.traits,
                                              out);
            TES_UNROLL
            for (int s = 0; s < SUMS; s++) {
                sums.own[s][k] += out[TES_SWEPT_SUMS + s];
                other[s] += out[TES_SWEPT_SUMS + SUMS + s];
            }
            if (!PUSHES) continue;
            if (kind::CARRIES) {
                const tes_real carried = layers_force(k, g, r2);
                out[TES_SWEPT_FORCE] += counts && included >> k & 1 ? carried : 0;
            }
            sums.force[k] = tes_add_scaled(sums.force[k], out[TES_SWEPT_FORCE], d);
            reaction = tes_add_scaled(reaction, -out[TES_SWEPT_FORCE], d);
            if (!BOOKS) continue;
            sums.energy += out[TES_SWEPT_ENERGY];
            tes_add_outer(virial, tes_scale(out[TES_SWEPT_FORCE], d), d);
            TES_UNROLL
            for (int s = 0; s < kind::DERIVATIVES; s++)
                sums.derivative[s] += out[TES_SWEPT_SUMS + 2 * SUMS + s];
        }
        TES_UNROLL
        for (int k = 0; BOOKS && k < TES_TENSOR; k++) sums.virial[k] += virial[k];
        if (!exists) return;
        const int slot = (int)tes_entry_slot(&list, g.entry);
        if (PUSHES) push(slot, reaction);
        TES_UNROLL
        for (int s = 0; s < SUMS; s++) add(slot, s, other[s]);
    }

    __device__ __forceinline__ void walk(const tes_segment &segment)
    {
        constexpr unsigned ALL = (1U << TES_CLUSTER) - 1;
        const int count = segment.inner_count, stride = (int)gridDim.y * WARP;
        int k = (int)blockIdx.y * WARP + lane_id();
        const uint32_t *entry = tes_segment_outer(&list, &segment) + segment.inner_at + k;
        auto next = fetch(k < count ? *entry : 0);
        uint32_t coming = k + stride < count ? entry[stride] : 0;
        for (; k - lane_id() < count; k += stride) {
            const guest<tes_real, member> g = receive(next, k < count);
            next = fetch(coming);
            entry += stride;
            coming = k + 2 * stride < count ? entry[stride] : 0;
            const bool masked = k < segment.masked * TES_CHUNK;
            if (kind::template has_quick_way<tes_real>() && !masked &&
                (STAGE == TES_SOLVENT_ENERGIES || are_all_far(g.at)))
                meet<true>(g, k < count, ALL, ALL);
            else
                meet<false>(
                    g, k < count,
                    masked ? tes_entry_partners(&args.sweep, &list, segment.cluster, g.entry) : ALL,
                    masked ? tes_segment_masks(&list, &segment)[k] : ALL);
        }
    }

    __device__ __forceinline__ void finish(const tes_segment &segment, int item)
    {
        const int atom = lane_id() / 4, slot = segment.cluster * TES_CLUSTER + atom;
        const bool stores = lane_id() % 4 == 0 && atom < segment.atoms;
        if (PUSHES) {
            const tes_vec force = sum_by_atom(sums.force);
            if (stores) push(slot, force);
        }
        TES_UNROLL
        for (int s = 0; s < SUMS; s++) {
            const tes_real sum = sum_by_atom(sums.own[s]);
            if (stores) add(slot, s, sum);
        }
        if (!BOOKS) return;
        book_sweep(view, args.sweep, item, sums.energy, sums.virial);
        TES_UNROLL
        for (int s = 0; s < kind::DERIVATIVES; s++) {
            const double sum = warp_sum(sums.derivative[s]);
            if (lane_id() == 0 && args.sweep.yields & TES_ENERGIES)
                tes_book(&view, args.first_account + s, item, sum);
        }
    }
};

template <typename tes_real, typename kind, int STAGE, bool BOOKS>
TES_INLINE void solvate_pairs(const tes_view &view, const tes_pair_list &list,
                              const tes_solvent_args &args)
{
    using warp = solvent_warp<tes_real, kind, STAGE, BOOKS>;
    __shared__ typename warp::member members[TES_PAIR_WARPS][TES_CLUSTER];
    __shared__ host<tes_real> all_hosts[TES_PAIR_WARPS][TES_CLUSTER];
    __shared__ cluster_atoms<tes_real> clusters[TES_PAIR_WARPS];
    const unsigned place = warp_in_block(), number = blockIdx.x * TES_PAIR_WARPS + place;
    tes_segment segment;
    if (!load_segment(list, number, segment) || (int)blockIdx.y * WARP >= segment.inner_count)
        return;
    typename warp::member *own = members[place];
    host<tes_real> *hosts = all_hosts[place];
    if (lane_id() < TES_CLUSTER) {
        const int slot = segment.cluster * TES_CLUSTER + lane_id();
        tes_real traits[kind::WIDTH];
        load_traits<kind>(args, slot, traits);
        own[lane_id()] = warp::member::make(traits);
        if (kind::CARRIES)
            hosts[lane_id()] = {((const tes_lj *)view.lj)[slot],
                                ((const tes_point *)view.point)[slot].charge};
    }
    const cluster_frame<tes_real> frame = load_cluster(view, segment, clusters[place]);
    warp w = {view, list, args, own, hosts, frame, box_around(frame, segment.atoms), {}};
    w.walk(segment);
    w.finish(segment, (int)(number % TES_BINS) * WARP);
}

template <typename tes_real, typename kind, int STAGE>
TES_INLINE void solvate_atoms(const tes_view &view, const tes_solvent_args &args)
{
    const unsigned item = blockIdx.x * blockDim.x + threadIdx.x;
    if (item >= (unsigned)args.sweep.owned) return;
    const tes_solvent_form form = {kind::PARAMETERS, kind::VALUES, kind::WIDTH,
                                   kind::SUMS,       false,        kind::DERIVATIVES};
    tes_real variables[TES_FIRST_SUM + kind::SUMS],
        out[TES_SWEPT_DERIVATIVES + kind::VALUES + kind::DERIVATIVES];
    tes_real *traits = tes_solvent_load_atom(&view, &args, &form, (int)item, variables);
    kind::template atom<STAGE>(args, variables, traits, out);
    tes_solvent_store_atom(&view, &args, &form, STAGE, (int)item, out, traits);
}

template <typename tes_real, typename kind, int STAGE, bool BOOKS>
TES_INLINE void solvate(const tes_view &view, const tes_pair_list &list,
                        const tes_solvent_args &args)
{
    if constexpr (STAGE == TES_SOLVENT_VALUES || STAGE == TES_SOLVENT_SLOPES)
        solvate_atoms<tes_real, kind, STAGE>(view, args);
    else
        solvate_pairs<tes_real, kind, STAGE, BOOKS>(view, list, args);
}

#endif
