/* What the usual modules add to an ATMForce's own accumulators, one for each of TES_ATM_ROWS. */
#ifndef TES_KERNELS_PASS_ATM_SUMS_H
#define TES_KERNELS_PASS_ATM_SUMS_H

#include "kernels/atm.h"
#include "kernels/pass/cvs/values.h"

typedef struct {
    tes_atm_tables tables;
    double *accumulator;
    int sums;                          /**< In each accumulator. */
    int first_energy, energies;        /**< The inner forces' sums. */
    const tes_constant_term *constant; /**< The common part's, or NULL. */
} tes_take_atm_energy_args, tes_weigh_atm_virial_args;

/** For each of TES_ATM_ROWS and each bin: moves its energies to the tables. The first state's
 *  meshes count as common, since the second's energy is found as a difference. */
TES_PASS(take_atm_energy)
{
    const int row = item / TES_BINS;
    double *own = args->accumulator + (row * args->sums + args->first_energy) * TES_BINS;
    for (int k = 0; k < args->energies; k++) {
        double *bin = own + k * TES_BINS + item % TES_BINS;
        tes_add_atm_energy(view, &args->tables, k % 2 ? (int)TES_ATM_COMMON : row, item, *bin);
        *bin = 0;
    }
    if (item == 0 && args->constant)
        tes_add_atm_energy(view, &args->tables, TES_ATM_COMMON, item,
                           args->constant->constant +
                               args->constant->uniform / tes_box_volume(view->box));
}

/** For each limb of each of the two tensors' sums: adds it to the view's times its weights, and
 *  clears it. Where the bins are limbs, like ones add up exactly. */
TES_PASS(weigh_atm_virial)
{
    const double *weight = args->tables.result->weight;
    const int sum = item / TES_LIMBS;
    for (int row = 0; row < TES_ATM_ROWS; row++) {
        double *own = args->accumulator + (row * args->sums + sum) * TES_BINS, total = 0;
        for (int bin = item % TES_LIMBS; bin < TES_BINS; bin += TES_LIMBS) {
            total += own[bin];
            own[bin] = 0;
        }
        if (row == TES_ATM_COMMON && args->constant && item % TES_LIMBS == 0 && sum < 3)
            total += args->constant->uniform / tes_box_volume(view->box);
        const double factor = row == TES_ATM_COMMON ? weight[0] + weight[1] : weight[row];
        if (factor != 0) tes_add_to_sum(view, sum, item, factor * total);
    }
}

#endif
