// The pair kernel's variants that yield more than forces, or round them to a grain. Barostats and
// reports need them often enough to have unrolled ones.
#include "gpu/pair_choice.cuh"

namespace
{

template <tes_pair_yield YIELD> pair_function unrolled_kernel(const tes_pair_rule &rule)
{
    return rule.split.terms <= TES_UNCENTRED_TERMS
               ? kernel_for_form<TES_UNCENTRED_TERMS, YIELD>(rule.lj.form)
               : kernel_for_form<TES_MOST_UNROLLED_TERMS, YIELD>(rule.lj.form);
}

} // namespace

pair_function choose_summing_kernel(bool wide, const tes_pair_options &options)
{
    switch (tes_pair_yield_for(&options.rule, wide, options.yields, true)) {
    case TES_YIELD_ROUNDED_FORCES: return unrolled_kernel<TES_YIELD_ROUNDED_FORCES>(options.rule);
    case TES_YIELD_FITTED_ENERGY: return unrolled_kernel<TES_YIELD_FITTED_ENERGY>(options.rule);
    case TES_YIELD_VIRIAL: return unrolled_kernel<TES_YIELD_VIRIAL>(options.rule);
    default: break;
    }
    if (wide) return pair_kernel<double, variant<TES_ANY, TES_ANY, TES_YIELD_ALL_ASKED>>;
    if (!tes_rule_unrolls(&options.rule))
        return pair_kernel<float, variant<TES_ANY, TES_ANY, TES_YIELD_ALL_ASKED>>;
    if (options.yields == (TES_ENERGIES | TES_UNFITTED | TES_VIRIALS) &&
        options.rule.split.smooth_terms > 0 && options.rule.lj.form != TES_LJ_FITTED)
        return unrolled_kernel<TES_YIELD_REPORT>(options.rule);
    return options.rule.split.terms <= TES_UNCENTRED_TERMS
               ? pair_kernel<float, variant<TES_UNCENTRED_TERMS, TES_ANY, TES_YIELD_ALL_ASKED>>
               : pair_kernel<float, variant<TES_MOST_UNROLLED_TERMS, TES_ANY, TES_YIELD_ALL_ASKED>>;
}
