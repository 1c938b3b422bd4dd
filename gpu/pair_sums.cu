// The pair kernel's variants that yield more than forces, or round them to a grain. Barostats and
// reports need them often enough to have unrolled ones.
#include "gpu/pairs.cuh"

namespace
{

template <yield YIELD> pair_function unrolled_kernel(const tes_pair_rule &rule)
{
    return rule.split.terms <= TES_UNCENTRED_TERMS
               ? kernel_for_form<TES_UNCENTRED_TERMS, YIELD>(rule.lj.form)
               : kernel_for_form<MOST_UNROLLED_TERMS, YIELD>(rule.lj.form);
}

} // namespace

pair_function choose_summing_kernel(bool wide, const tes_pair_options &options)
{
    if (wide) return pair_kernel<double, variant<ANY, ANY, ALL_ASKED>>;
    if (unrolls(options.rule) && !options.yields)
        return unrolled_kernel<ROUNDED_FORCES>(options.rule);
    if (unrolls(options.rule) && options.yields == TES_ENERGIES)
        return unrolled_kernel<FITTED_ENERGY>(options.rule);
    if (unrolls(options.rule) && options.yields == TES_VIRIALS)
        return unrolled_kernel<VIRIAL>(options.rule);
    if (!unrolls(options.rule)) return pair_kernel<float, variant<ANY, ANY, ALL_ASKED>>;
    if (options.yields == (TES_ENERGIES | TES_UNFITTED | TES_VIRIALS) &&
        options.rule.split.smooth_terms > 0 && options.rule.lj.form != TES_LJ_FITTED)
        return unrolled_kernel<REPORT>(options.rule);
    return options.rule.split.terms <= TES_UNCENTRED_TERMS
               ? pair_kernel<float, variant<TES_UNCENTRED_TERMS, ANY, ALL_ASKED>>
               : pair_kernel<float, variant<MOST_UNROLLED_TERMS, ANY, ALL_ASKED>>;
}
