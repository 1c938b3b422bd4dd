/* What a pair inside the cutoff adds to the ledger, for both back ends' pair kernels. */
#ifndef TES_MODEL_MEETING_H
#define TES_MODEL_MEETING_H

#include "model/forms.h"
#include "model/view.h"

typedef struct {
    tes_pair_rule rule;
    unsigned yields;
    int force; /**< The index that the energy counts towards. */

    /* For a layer with custom forces. */
    const int32_t *cast; /**< By slot. NULL leaves them out. */
    tes_numbers numbers;
    int layer, first_account; /**< That of the first derivative. */
} tes_pair_options;

/** `tensors` are the virial and the impulse, in the ledger's order. */
TES_GENERIC void tes_add_pair_virial(const tes_pair_rule *rule, tes_vec d, tes_real r2,
                                     tes_real f_over_r, tes_real qq, tes_real sigma, tes_real depth,
                                     tes_real more_impulse, tes_real *tensors)
{
    const tes_real square[TES_TENSOR] = {d.x * d.x, d.y * d.y, d.z * d.z,
                                         d.x * d.y, d.x * d.z, d.y * d.z};
    const tes_real impulse = tes_pair_impulse(rule, r2, qq, sigma, depth) + more_impulse;
    TES_UNROLL
    for (int k = 0; k < TES_TENSOR; k++) {
        tensors[TES_VIRIAL + k] += f_over_r * square[k];
        tensors[TES_IMPULSE + k] += impulse * square[k];
    }
}

TES_INLINE void tes_book_pairs(const tes_view *view, const tes_pair_options *options, int item,
                               double energy, const double *tensors)
{
    if (options->yields & TES_ENERGIES)
        tes_book(view, tes_account_of(options->force, false), item, energy);
    if (!(options->yields & TES_VIRIALS)) return;
    tes_book_tensor(view, TES_VIRIAL, item, tensors + TES_VIRIAL);
    tes_book_tensor(view, TES_IMPULSE, item, tensors + TES_IMPULSE);
}

#endif
