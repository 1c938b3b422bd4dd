// The pair kernel with a nonbonded set's custom forces. It is compiled at run time, after what
// gpu/generate.c writes: the formulae, the variant, and TES_DESCRIPTORS(X) with X(number, the
// members of its descriptor).
#include "gpu/kernels/pairs.cuh"

constexpr int WIDEST_COPIED_ROW = 16;

// Copies a row of the table in vectors, of which the compiler drops the unused. Left to itself, it
// would load one by one the values that a formula chooses between.
TES_GENERIC const tes_real *copied(const tes_real *row, int width, tes_real *copy)
{
    if (sizeof(tes_real) != sizeof(float) || width % 4 != 0 || width > WIDEST_COPIED_ROW)
        return row;
    TES_UNROLL
    for (int k = 0; k < width; k += 4) {
        const float4 four = *(const float4 *)(row + k);
        copy[k] = four.x, copy[k + 1] = four.y, copy[k + 2] = four.z, copy[k + 3] = four.w;
    }
    return copy;
}

struct custom_forces {
    static constexpr bool EXIST = true, BESIDE_LJ = TES_BESIDE_LJ,
                          BESIDE_COULOMB = TES_BESIDE_COULOMB;
    // A lone polynomial needs few registers.
    static constexpr int RESIDENT_WARPS = !TES_IS_POLYNOMIAL || BESIDE_LJ ? 20
                                          : BESIDE_COULOMB                ? 24
                                                                          : 28;

    struct sums {
        double energy[TES_DESCRIPTOR_COUNT], derivative[TES_DERIVATIVES + 1];
    };

    // Evaluates a pair's custom forces. With `itemises`, adds their energies and derivatives to
    // `sum` too.
    template <typename tes_real>
    TES_INLINE custom_pair<tes_real> evaluate(const tes_pair_options &options, int own, int other,
                                              tes_real r2, tes_real inv_r, bool itemises, sums &sum)
    {
        const tes_real variables[] = {r2, inv_r};
        custom_pair<tes_real> total = {EMPTY_SUM, EMPTY_SUM, EMPTY_SUM};
        const auto add = [&](int number, const tes_pair_descriptor &descriptor, auto formula) {
            const tes_real *inputs[TES_INPUT_SOURCES];
            tes_real out[TES_PAIR_DERIVATIVES + TES_DERIVATIVES];
            tes_find_pair_inputs(&descriptor, tes_params_in<tes_real>(options.params), own, other,
                                 variables, inputs);
            tes_real row[WIDEST_COPIED_ROW];
            inputs[TES_SHARED] = copied(inputs[TES_SHARED], descriptor.shared_width, row);
            if (!tes_pair_is_within(&descriptor, r2) || !formula(inputs, out)) return;
            tes_finish_pair(&descriptor, r2, inv_r, TES_DERIVATIVES, out);
            total.f_over_r += out[TES_PAIR_FORCE];
            total.energy += out[TES_PAIR_ENERGY];
            total.impulse += out[TES_PAIR_IMPULSE];
            if (!itemises) return;
            sum.energy[number] += out[TES_PAIR_ENERGY];
            TES_UNROLL
            for (int k = 0; k < TES_DERIVATIVES; k++)
                sum.derivative[k] += out[TES_PAIR_DERIVATIVES + k];
        };
#define ADD_DESCRIPTOR(number, ...)                                               \
    add(number, {__VA_ARGS__}, [](const tes_real *const *inputs, tes_real *out) { \
        return tes_formula_##number(inputs, out);                                 \
    });
        TES_DESCRIPTORS(ADD_DESCRIPTOR)
        return total;
    }

    TES_INLINE void add_to_sums(const tes_view &view, const tes_pair_options &options, int item,
                                const sums &sum)
    {
        if (!(options.outputs & TES_ENERGIES)) return;
        const auto add_warp_sum = [&](int sum_index, double value) {
            value = warp_sum(value);
            if (lane_id() == 0) tes_add_to_sum(&view, sum_index, item, value);
        };
#define SUM_DESCRIPTOR(number, force, ...) \
    add_warp_sum(tes_energy_index(force, false), sum.energy[number]);
        TES_DESCRIPTORS(SUM_DESCRIPTOR)
        TES_UNROLL
        for (int k = 0; k < TES_DERIVATIVES; k++)
            add_warp_sum(options.first_derivative_index + k, sum.derivative[k]);
    }
};

using kind = variant<TES_TERMS, TES_FORM, (tes_pair_output)TES_OUTPUT, TES_SHELL, custom_forces>;

extern "C" __global__
__launch_bounds__(WARPS *WARP, kind::RESIDENT_WARPS / WARPS) void custom_kernel(
    const __grid_constant__ tes_view view, const __grid_constant__ tes_pair_list list,
    const __grid_constant__ tes_pair_options options)
{
    run_segment<TES_REAL, kind>(view, list, options);
}
