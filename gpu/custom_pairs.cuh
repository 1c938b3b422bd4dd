// The pair kernel with a layer's custom forces. It is compiled at run time, after what
// gpu/generate.c writes: the formulae, the variant, and TES_FORMS(X) with X(number, form...).
#include "gpu/pairs.cuh"

struct customs {
    static constexpr bool EXIST = true, BESIDE_LJ = TES_BESIDE_LJ;

    struct sums {
        double energy[TES_FORM_COUNT], derivative[TES_DERIVATIVES + 1];
    };

    // With `itemises`, adds the energies and derivatives to the sums too.
    template <typename tes_real>
    TES_INLINE custom_pair<tes_real> evaluate(const tes_pair_options &options, int own, int other,
                                              tes_real r2, tes_real inv_r, bool itemises, sums &sum)
    {
        const tes_real variables[] = {r2, inv_r};
        custom_pair<tes_real> total = {0, 0, 0};
        const auto add = [&](int number, const tes_pair_form &form, auto formula) {
            const tes_real *bank[TES_BANKS];
            tes_real out[TES_PAIR_DERIVATIVES + TES_DERIVATIVES];
            tes_find_pair_banks(&form, tes_numbers_in<tes_real>(options.numbers), own, other,
                                variables, bank);
            if (!tes_pair_is_within(&form, r2) || !formula(bank, out)) return;
            tes_finish_pair(&form, r2, inv_r, TES_DERIVATIVES, out);
            total.f_over_r += out[TES_PAIR_FORCE];
            total.energy += out[TES_PAIR_ENERGY];
            total.impulse += out[TES_PAIR_IMPULSE];
            if (!itemises) return;
            sum.energy[number] += out[TES_PAIR_ENERGY];
            TES_UNROLL
            for (int k = 0; k < TES_DERIVATIVES; k++)
                sum.derivative[k] += out[TES_PAIR_DERIVATIVES + k];
        };
#define ADD_FORM(number, ...)                                                   \
    add(number, {__VA_ARGS__}, [](const tes_real *const *bank, tes_real *out) { \
        return tes_formula_##number(bank, out);                                 \
    });
        TES_FORMS(ADD_FORM)
        return total;
    }

    TES_INLINE void book(const tes_view &view, const tes_pair_options &options, int item,
                         const sums &sum)
    {
        if (!(options.yields & TES_ENERGIES)) return;
        const auto enter = [&](int account, double value) {
            value = warp_sum(value);
            if (lane_id() == 0) tes_book(&view, account, item, value);
        };
#define BOOK_FORM(number, force, ...) enter(tes_account_of(force, false), sum.energy[number]);
        TES_FORMS(BOOK_FORM)
        TES_UNROLL
        for (int k = 0; k < TES_DERIVATIVES; k++)
            enter(options.first_account + k, sum.derivative[k]);
    }
};

using kind = variant<TES_TERMS, TES_FORM, (tes_pair_yield)TES_YIELD, customs>;

extern "C" __global__
__launch_bounds__(WARPS *WARP, kind::RESIDENT_WARPS / WARPS) void custom_kernel(
    const __grid_constant__ tes_view view, const __grid_constant__ tes_pair_list list,
    const __grid_constant__ tes_pair_options options)
{
    run_segment<TES_REAL, kind>(view, list, options);
}
