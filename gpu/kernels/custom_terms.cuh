// A pass of kernels/pass/formulae.h as a kernel. It is compiled at run time, after what
// gpu/generate.c writes: the formulae, TES_ITEM, and TES_DESCRIPTORS(X) with X(number, precision,
// places).
#include "kernels/item_count.h"
#include "kernels/pass/atm/formulae.h"
#include "kernels/pass/cvs/formulae.h"

template <typename tes_real, int PLACES, typename function>
TES_INLINE void evaluate(const tes_formula_args *args, int first_parameter, tes_evaluation *e,
                         function formula)
{
    tes_real variable[TES_FIRST_COORDINATE + 3 * PLACES],
        out[TES_TERM_FORCES + 3 * PLACES + TES_DERIVATIVES];
    TES_UNROLL
    for (int k = 0; k < TES_COUNT_OF(variable); k++) variable[k] = (tes_real)e->variable[k];
    const tes_real *params = tes_params_in<tes_real>(args->params);
    const tes_real *const inputs[TES_INPUT_SOURCES] = {variable, params, params + first_parameter};
    formula(inputs, out);
    tes_take_outputs(out, PLACES, TES_DERIVATIVES, e);
}

TES_INLINE void tes_evaluate_descriptor(const tes_formula_args *args, int descriptor_index,
                                        int first_parameter, tes_evaluation *e)
{
#define PROGRAM_CASE(number, real, places)                                                    \
    case number:                                                                              \
        evaluate<real, places>(                                                               \
            args, first_parameter, e,                                                         \
            [](const real *const *inputs, real *out) { tes_formula_##number(inputs, out); }); \
        break;
    switch (args->descriptor[descriptor_index].program_id) {
        TES_DESCRIPTORS(PROGRAM_CASE)
    default: __builtin_unreachable();
    }
}

extern "C" __global__
__launch_bounds__(TES_THREADS) void custom_kernel(const __grid_constant__ tes_view view,
                                                  const __grid_constant__ tes_formula_args args,
                                                  tes_item_count count)
{
    const unsigned item = blockIdx.x * TES_THREADS + threadIdx.x;
    if (item < (unsigned)tes_items_in(count)) TES_ITEM<TES_REAL>(&view, &args, (int)item, nullptr);
}
