// The pair kernel's variants that yield more than forces. Monte Carlo moves take energies often
// enough to have unrolled ones.
#include "gpu/pairs.cuh"

pair_function choose_summing_kernel(bool wide, const tes_pair_options &options)
{
    if (wide) return pair_kernel<double, variant<ANY, ANY, ALL_ASKED>>;
    const int terms = options.rule.split.terms;
    const tes_lj_form form = options.rule.lj.form;
    if (options.yields != TES_ENERGIES || terms == 0 || terms > 14 || form == TES_LJ_MESHED)
        return pair_kernel<float, variant<ANY, ANY, ALL_ASKED>>;
    return terms <= TES_UNCENTRED_TERMS ? kernel_for_form<TES_UNCENTRED_TERMS, FITTED_ENERGY>(form)
                                        : kernel_for_form<14, FITTED_ENERGY>(form);
}
