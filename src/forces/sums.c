#include "forces/sums.h"

#include <stdlib.h>

int tes_first_derivative_index(const tes_model *model)
{
    return tes_energy_index(model->force_count, false);
}

int tes_sum_count(const tes_model *model)
{
    return tes_first_derivative_index(model) + (int)model->formulae.derivatives.count;
}

void tes_clear_sums(tes_forces *forces)
{
    const int bins = TES_SUM_BUFFERS * tes_sum_count(forces->model) * TES_BINS;
    TES_RESERVE(forces->backend, forces->local->view.accumulator, bins);
    TES_ZERO(forces->backend, forces->local->view.accumulator, bins);
}

void tes_add_constant_terms(tes_forces *forces, double *sums)
{
    for (int64_t k = 0; k < forces->active.count; k++) {
        const tes_active_module *active = &forces->active.at[k];
        if (active->module->add_constant_terms)
            active->module->add_constant_terms(forces, active->self, sums);
    }
}

void tes_add_uniform_energy(double *sums, int sum_index, double energy)
{
    sums[sum_index] += energy;
    for (int axis = 0; axis < 3; axis++) sums[TES_VIRIAL + axis] += energy;
}

void tes_add_bins(const double *bins, int count, double *sums)
{
    for (int k = 0; k < count * TES_LIMBS; k++) {
        double limb = 0; /* Where the bins are limbs, like ones add up exactly. */
        for (int bin = k % TES_LIMBS; bin < TES_BINS; bin += TES_LIMBS)
            limb += bins[k / TES_LIMBS * TES_BINS + bin];
        sums[k / TES_LIMBS] += limb;
    }
}

void tes_read_sums(tes_forces *forces, double *sums)
{
    const int sum_count = tes_sum_count(forces->model);
    double *own = tes_allocate((size_t)sum_count * (TES_BINS + 1), sizeof *own),
           *bins = own + sum_count;
    TES_COPY(forces->backend, bins, forces->local->view.accumulator, sum_count * TES_BINS);
    tes_add_bins(bins, sum_count, own);
    tes_host_sum(forces->local->comm, own, sum_count);
    for (int k = 0; k < sum_count; k++) sums[k] += own[k];
    free(own);
}

double tes_total_energy(const tes_model *model, const double *sums)
{
    double total = 0;
    for (int k = TES_FIRST_ENERGY; k < tes_first_derivative_index(model); k++) total += sums[k];
    return total;
}
