// A pass of pass/formulae.h as a kernel. It is compiled at run time, after what gpu/generate.c
// writes: the formulae, TES_ITEM, and TES_FORMS(X) with X(number, precision, places).
#include "pass/formulae.h"

template <typename tes_real, int PLACES, typename function>
TES_INLINE void evaluate(const tes_formula_args *args, int first_parameter, tes_evaluation *e,
                         function formula)
{
    tes_real variable[TES_FIRST_COORDINATE + 3 * PLACES],
        out[TES_TERM_FORCES + 3 * PLACES + TES_DERIVATIVES];
    TES_UNROLL
    for (int k = 0; k < TES_COUNT_OF(variable); k++) variable[k] = (tes_real)e->variable[k];
    const tes_real *numbers = tes_numbers_in<tes_real>(args->numbers);
    const tes_real *const bank[TES_BANKS] = {variable, numbers, numbers + first_parameter};
    formula(bank, out);
    tes_take_outputs(out, PLACES, TES_DERIVATIVES, e);
}

TES_INLINE void tes_evaluate_form(const tes_formula_args *args, int form, int first_parameter,
                                  tes_evaluation *e)
{
#define FORM_CASE(number, real, places)                                                           \
    case number:                                                                                  \
        evaluate<real, places>(args, first_parameter, e, [](const real *const *bank, real *out) { \
            tes_formula_##number(bank, out);                                                      \
        });                                                                                       \
        break;
    switch (args->form[form].shape) {
        TES_FORMS(FORM_CASE)
    default: __builtin_unreachable();
    }
}

extern "C" __global__ __launch_bounds__(TES_THREADS) void custom_kernel(
    const __grid_constant__ tes_view view, const __grid_constant__ tes_formula_args args, int count)
{
    const unsigned item = blockIdx.x * TES_THREADS + threadIdx.x;
    if (item < (unsigned)count) TES_ITEM<TES_REAL>(&view, &args, (int)item, nullptr);
}
