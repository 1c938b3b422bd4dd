// The pair kernel's variants that have outputs besides forces, or round the forces to a quantum.
// Barostats and reports need them often enough to have unrolled ones.
#include "gpu/kernels/pair_choice.cuh"

namespace
{

template <tes_pair_output OUTPUT> pair_function unrolled_kernel(const tes_pair_rule &rule)
{
    return rule.split.terms <= TES_UNCENTRED_TERMS
               ? kernel_for_form<TES_UNCENTRED_TERMS, OUTPUT>(rule.lj.form)
               : kernel_for_form<TES_MOST_UNROLLED_TERMS, OUTPUT>(rule.lj.form);
}

} // namespace

pair_function choose_summing_kernel(bool wide, const tes_pair_options &options)
{
    switch (tes_pair_output_for(&options.rule, wide, options.outputs, true)) {
    case TES_OUTPUT_ROUNDED_FORCES: return unrolled_kernel<TES_OUTPUT_ROUNDED_FORCES>(options.rule);
    case TES_OUTPUT_FITTED_ENERGY: return unrolled_kernel<TES_OUTPUT_FITTED_ENERGY>(options.rule);
    case TES_OUTPUT_VIRIAL: return unrolled_kernel<TES_OUTPUT_VIRIAL>(options.rule);
    default: break;
    }
    if (wide) return pair_kernel<double, variant<TES_ANY, TES_ANY, TES_OUTPUT_ALL_ASKED>>;
    if (!tes_rule_unrolls(&options.rule))
        return pair_kernel<float, variant<TES_ANY, TES_ANY, TES_OUTPUT_ALL_ASKED>>;
    if ((options.outputs | TES_VIRIALS) == (TES_ENERGIES | TES_UNFITTED | TES_VIRIALS) &&
        options.rule.split.smooth_terms > 0 && options.rule.lj.form != TES_LJ_FITTED)
        return unrolled_kernel<TES_OUTPUT_REPORT>(options.rule);
    return options.rule.split.terms <= TES_UNCENTRED_TERMS
               ? pair_kernel<float, variant<TES_UNCENTRED_TERMS, TES_ANY, TES_OUTPUT_ALL_ASKED>>
               : pair_kernel<float,
                             variant<TES_MOST_UNROLLED_TERMS, TES_ANY, TES_OUTPUT_ALL_ASKED>>;
}
