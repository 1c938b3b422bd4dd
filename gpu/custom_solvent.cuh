// The kernels of a CustomGBForce. They are compiled at run time, after what gpu/generate.c writes:
// a formula for each stage, the form's counts, and TES_KERNELS(X) with X(stage, whether it books).
#include "gpu/solvent.cuh"

struct custom {
    static constexpr int PARAMETERS = TES_PARAMETERS, VALUES = TES_VALUES, WIDTH = TES_WIDTH,
                         SUMS = TES_SUMS, DERIVATIVES = TES_DERIVATIVES;

    static constexpr bool CARRIES = false;

    template <int STAGE, typename tes_real> struct TES_ALIGNED(16) member {
        tes_real traits[WIDTH];

        static __device__ member make(const tes_real *traits)
        {
            member m;
            TES_UNROLL
            for (int k = 0; k < WIDTH; k++) m.traits[k] = traits[k];
            return m;
        }
    };

    template <int STAGE, typename tes_real> TES_INLINE tes_real spare(const tes_real * /*traits*/)
    {
        return 0;
    }

    template <typename tes_real> static constexpr __device__ bool has_quick_way()
    {
        return false;
    }

    template <int STAGE, typename tes_real>
    TES_INLINE void run(const tes_solvent_args &args, const tes_real *variables,
                        const tes_real *own, const tes_real *other, tes_real *out)
    {
        const tes_real *const bank[TES_BANKS] = {
            variables, tes_numbers_in<tes_real>(args.sweep.numbers), own, other};
        if constexpr (STAGE == 0) tes_formula_0(bank, out);
        if constexpr (STAGE == 1) tes_formula_1(bank, out);
        if constexpr (STAGE == 2) tes_formula_2(bank, out);
        if constexpr (STAGE == 3) tes_formula_3(bank, out);
        if constexpr (STAGE == 4) tes_formula_4(bank, out);
    }

    template <int STAGE, bool QUICK, typename tes_real, int OUTPUTS>
    TES_INLINE void pair(const tes_solvent_args &args, bool counts, bool included, tes_real r2,
                         const member<STAGE, tes_real> &own, const member<STAGE, tes_real> &other,
                         tes_real (&out)[OUTPUTS])
    {
        const tes_real variables[TES_SOLVENT_PAIR_VARIABLES] = {r2, TES_RSQRT(r2), 0,
                                                                (tes_real)included};
        TES_UNROLL
        for (tes_real &value : out) value = 0;
        if (counts) run<STAGE>(args, variables, own.traits, other.traits, out);
    }

    template <int STAGE, typename tes_real>
    TES_INLINE void atom(const tes_solvent_args &args, const tes_real *variables,
                         const tes_real *traits, tes_real *out)
    {
        run<STAGE>(args, variables, traits, traits, out);
    }
};

#define DEFINE_KERNEL(stage, books)                                                            \
    extern "C" __global__ __launch_bounds__(TES_SWEEP_THREADS) void solvent_##stage##_##books( \
        const __grid_constant__ tes_view view, const __grid_constant__ tes_pair_list list,     \
        const __grid_constant__ tes_solvent_args args)                                         \
    {                                                                                          \
        solvate<TES_REAL, custom, stage, books>(view, list, args);                             \
    }
TES_KERNELS(DEFINE_KERNEL)
