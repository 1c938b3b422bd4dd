// The custom pairs of an ATMForce's states. It is compiled at run time, after what gpu/generate.c
// writes: the formulae, and TES_DESCRIPTORS(X) with X(number, nonbonded set, the members of its
// descriptor).
#include "kernels/item_count.h"
#include "kernels/pass/atm/custom_pairs.h"

TES_INLINE void tes_evaluate_atm_pair(const tes_formula_args *args, const int custom_types[2],
                                      double r2, double inv_r, tes_atm_pair *pair)
{
    const double variables[] = {r2, inv_r};
    const auto add = [&](int nb_set, const tes_pair_descriptor &descriptor, auto formula) {
        if (nb_set != args->atm.nb_set || !tes_atm_pair_is_within(&descriptor, r2)) return;
        const double *inputs[TES_INPUT_SOURCES];
        double out[TES_PAIR_DERIVATIVES + TES_DERIVATIVES];
        tes_find_pair_inputs<double>(&descriptor, args->params.wide, custom_types[0],
                                     custom_types[1], variables, inputs);
        if (formula(inputs, out)) tes_take_atm_pair(&descriptor, r2, inv_r, out, pair);
    };
#define ADD_DESCRIPTOR(number, nb_set, ...)                                   \
    add(nb_set, {__VA_ARGS__}, [](const double *const *inputs, double *out) { \
        return tes_formula_##number(inputs, out);                             \
    });
    TES_DESCRIPTORS(ADD_DESCRIPTOR)
}

extern "C" __global__
__launch_bounds__(TES_THREADS) void custom_kernel(const __grid_constant__ tes_view view,
                                                  const __grid_constant__ tes_formula_args args,
                                                  tes_item_count count)
{
    const unsigned item = blockIdx.x * TES_THREADS + threadIdx.x;
    if (item < (unsigned)tes_items_in(count))
        tes_custom_atm_pairs_item<TES_REAL>(&view, &args, (int)item, nullptr);
}
