// Launches the pair kernel, and compiles its variants for forces alone.
#include "gpu/kernels/pair_choice.cuh"

namespace
{

// Polynomials are padded to the next length compiled. Only ESP has a shell, and its polynomials are
// seldom long.
template <bool SHELL> pair_function unrolled_kernel(int terms, tes_lj_form form)
{
    constexpr tes_pair_output FORCES = TES_OUTPUT_FORCES;
    if (terms == 1 && form != TES_LJ_FITTED && !SHELL)
        return kernel_for_form<1, FORCES, false>(form);
    if (terms <= 7 && form != TES_LJ_FITTED) return kernel_for_form<7, FORCES, SHELL>(form);
    if (terms <= TES_UNCENTRED_TERMS)
        return kernel_for_form<TES_UNCENTRED_TERMS, FORCES, SHELL>(form);
    return terms <= 11 && !SHELL ? kernel_for_form<11, FORCES, false>(form)
                                 : kernel_for_form<TES_MOST_UNROLLED_TERMS, FORCES>(form);
}

// Past the longest polynomial, the split is evaluated itself.
pair_function choose_kernel(bool wide, const tes_pair_rule &rule)
{
    if (wide) return pair_kernel<double, variant<0, TES_ANY, TES_OUTPUT_FORCES>>;
    if (!tes_rule_unrolls(&rule)) return pair_kernel<float, variant<0, TES_ANY, TES_OUTPUT_FORCES>>;
    return (tes_has_lj_shell(&rule) ? unrolled_kernel<true>
                                    : unrolled_kernel<false>)(rule.split.terms, rule.lj.form);
}

} // namespace

void tes_launch_pairs(tes_queue queue, const tes_view *view, const tes_pair_list *list,
                      const tes_pair_options *options)
{
    if (list->segment_capacity == 0) return;
    const pair_function kernel = options->outputs || view->quantum.size != 0
                                     ? choose_summing_kernel(queue.wide, *options)
                                     : choose_kernel(queue.wide, options->rule);
    kernel<<<blocks_for(list->segment_capacity, WARPS), WARPS * WARP, 0, queue.stream>>>(
        *view, *list, *options);
}
