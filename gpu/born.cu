// The kernels of a GBSAOBCForce. Most pairs are far apart, and in single precision a warp whose
// pairs all are takes the series for their integrals.
#include "gpu/kernels.h"
#include "gpu/solvent.cuh"

namespace
{

struct born {
    static constexpr int PARAMETERS = TES_BORN_PARAMETERS, VALUES = TES_BORN_VALUES,
                         WIDTH = TES_BORN_TRAITS, SUMS = 1, DERIVATIVES = 0;

    // What a stage does not read costs no register.
    template <int STAGE, typename tes_real> struct TES_ALIGNED(16) member {
        tes_real traits[WIDTH], series[TES_BORN_TERMS];

        static __device__ member make(const tes_real *traits)
        {
            member m;
            TES_UNROLL
            for (int k = 0; k < WIDTH; k++) m.traits[k] = traits[k];
            tes_descreening_series(m.traits[TES_BORN_SCREEN], STAGE == TES_SOLVENT_CHAIN, m.series);
            return m;
        }
    };

    // The trait among its four that a stage does not read.
    template <int STAGE, typename tes_real> TES_INLINE tes_real spare(const tes_real *traits)
    {
        if (STAGE == TES_SOLVENT_ENERGIES) return traits[TES_BORN_GROWTH];
        return traits[STAGE == TES_SOLVENT_CHAIN ? (int)TES_BORN_INV_CORE : (int)TES_SLOPE_TRAIT];
    }

    template <typename tes_real> static constexpr __device__ bool has_quick_way()
    {
        return sizeof(tes_real) == sizeof(float);
    }

    template <int STAGE, bool QUICK, typename tes_real>
    TES_INLINE void pair(const tes_solvent_args &args, bool counts, bool /*included*/, tes_real r2,
                         const member<STAGE, tes_real> &own, const member<STAGE, tes_real> &other,
                         tes_real *out)
    {
        if (!QUICK || STAGE == TES_SOLVENT_ENERGIES) {
            tes_born_pair_stage(&args.form, STAGE, counts, r2, own.traits, other.traits, out);
            return;
        }
        const tes_real u = counts ? tes_quick_inverse(r2) : 0, square = u * u;
        const tes_real series[2] = {tes_series_value(other.series, u),
                                    tes_series_value(own.series, u)};
        out[TES_SWEPT_ENERGY] = 0;
        out[TES_SWEPT_FORCE] =
            -square * u *
            (own.traits[TES_SLOPE_TRAIT] * series[0] + other.traits[TES_SLOPE_TRAIT] * series[1]);
        out[TES_SWEPT_SUMS] = square * series[0];
        out[TES_SWEPT_SUMS + 1] = square * series[1];
    }

    template <int STAGE, typename tes_real>
    TES_INLINE void atom(const tes_solvent_args &args, const tes_real *variables,
                         const tes_real *traits, tes_real *out)
    {
        tes_born_atom_stage(&args.form, STAGE, variables, traits, out);
    }
};

template <bool CARRIES_> struct born_kind : born {
    static constexpr bool CARRIES = CARRIES_;
};

// 16 warps leave each thread 128 registers. Kernels that steps do not use take what they need.
template <typename tes_real, bool BOOKS>
constexpr int RESIDENT_BLOCKS =
    sizeof(tes_real) == sizeof(float) && !BOOKS ? 16 / TES_PAIR_WARPS : 1;

template <typename tes_real, int STAGE, bool BOOKS, bool CARRIES = false>
__global__ __launch_bounds__(TES_SWEEP_THREADS, RESIDENT_BLOCKS<tes_real, BOOKS>) void born_kernel(
    const __grid_constant__ tes_view view, const __grid_constant__ tes_pair_list list,
    const __grid_constant__ tes_solvent_args args)
{
    solvate<tes_real, born_kind<CARRIES>, STAGE, BOOKS>(view, list, args);
}

template <typename real, bool BOOKS> auto choose_kernel(const tes_solvent_args &args)
{
    switch (args.stage) {
    case TES_SOLVENT_INTEGRALS: return born_kernel<real, TES_SOLVENT_INTEGRALS, BOOKS>;
    case TES_SOLVENT_VALUES: return born_kernel<real, TES_SOLVENT_VALUES, true>;
    case TES_SOLVENT_SLOPES: return born_kernel<real, TES_SOLVENT_SLOPES, true>;
    case TES_SOLVENT_ENERGIES:
        return args.carries ? born_kernel<float, TES_SOLVENT_ENERGIES, false, true>
                            : born_kernel<real, TES_SOLVENT_ENERGIES, BOOKS>;
    default: return born_kernel<real, TES_SOLVENT_CHAIN, BOOKS>;
    }
}

} // namespace

void tes_launch_born(tes_queue queue, dim3 grid, const tes_view *view, const tes_pair_list *list,
                     const tes_solvent_args *args)
{
    const bool books = args->sweep.yields || view->grain.size != 0;
    const auto kernel = queue.wide ? choose_kernel<double, true>(*args)
                        : books    ? choose_kernel<float, true>(*args)
                                   : choose_kernel<float, false>(*args);
    kernel<<<grid, TES_SWEEP_THREADS, 0, queue.stream>>>(*view, *list, *args);
}
