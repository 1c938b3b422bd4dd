// The kernel of the many-body forces. It is compiled at run time, after what gpu/generate.c writes:
// the formulae, TES_HAS_OUTPUTS, and TES_FORMS(X) with X(number, precision, the members of a
// tes_many_body_form).
#include "kernels/item_count.h"
#include "kernels/pass/many_body/sets.h"

template <typename tes_real, int PLACES, typename function>
TES_INLINE void evaluate_with(const tes_formula_args *args, const int32_t *row, tes_evaluation *e,
                              function formula)
{
    tes_real variable[TES_FIRST_COORDINATE + 3 * PLACES],
        out[TES_TERM_FORCES + 3 * PLACES + TES_DERIVATIVES];
    TES_UNROLL
    for (int k = 0; k < TES_COUNT_OF(variable); k++) variable[k] = (tes_real)e->variable[k];
    const tes_real *params = tes_params_in<tes_real>(args->params);
    const tes_real *inputs[TES_OWN + PLACES] = {variable, params};
    TES_UNROLL
    for (int a = 0; a < PLACES; a++) inputs[TES_OWN + a] = params + row[a];
    formula(inputs, out);
    tes_take_outputs(out, PLACES, 0, e);
}

#define DEFINE_KIND(number, real, program, places, ...)                                          \
    struct kind_##number {                                                                       \
        static constexpr __device__ tes_many_body_form form()                                    \
        {                                                                                        \
            return {program, places, __VA_ARGS__};                                               \
        }                                                                                        \
        TES_INLINE void evaluate(const tes_formula_args *args, const int32_t *row,               \
                                 tes_evaluation *e)                                              \
        {                                                                                        \
            evaluate_with<real, places>(args, row, e, [](const real *const *inputs, real *out) { \
                tes_formula_##program(inputs, out);                                              \
            });                                                                                  \
        }                                                                                        \
    };
TES_FORMS(DEFINE_KIND)

extern "C" __global__
__launch_bounds__(TES_THREADS) void custom_kernel(const __grid_constant__ tes_view view,
                                                  const __grid_constant__ tes_formula_args args,
                                                  tes_item_count count)
{
    const int item = (int)(blockIdx.x * TES_THREADS + threadIdx.x);
    if (item >= tes_items_in(count)) return;
    const int part = tes_part_of_lane(&args.many_bodies, item);
#define FORM_CASE(number, ...)                                                             \
    case number: {                                                                         \
        tes_lane_of<TES_REAL, kind_##number> lane = {};                                    \
        tes_run_lane(&lane, &view, &args, part, TES_HAS_OUTPUTS ? args.outputs : 0, item); \
        break;                                                                             \
    }
    switch (args.many_bodies.part[part].of.form_id) {
        TES_FORMS(FORM_CASE)
    default: __builtin_unreachable();
    }
}
