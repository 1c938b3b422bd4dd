#include "model/formulae.h"

#include <stdlib.h>

enum { SAMPLED_ATOMS = 24 };

void tes_run_term(const tes_formulae *formulae, const double *numbers, int form,
                  int first_parameter, const double *variables, double *work, double *out)
{
    const double *const bank[TES_BANKS] = {variables, numbers, numbers + first_parameter};
    tes_program_run(&formulae->code, &formulae->terms.at[form].program, bank, work, out);
}

bool tes_run_pair(const tes_formulae *formulae, const double *numbers, const tes_pair_formula *pair,
                  const int casts[2], double r2, double inv_r, double *work, double *out)
{
    const double variables[] = {r2, inv_r}, *bank[TES_BANKS];
    tes_find_pair_banks(&pair->form, numbers, casts[0], casts[1], variables, bank);
    return tes_program_run(&formulae->code, &pair->program, bank, work, out);
}

static double energy_at(const tes_formulae *formulae, const tes_pair_formula *pair,
                        const int casts[2], double r, double *work)
{
    double out[TES_PAIR_OUTPUTS];
    if (!tes_run_pair(formulae, formulae->numbers.at, pair, casts, r * r, 1 / r, work, out))
        return 0;
    tes_finish_pair(&pair->form, r * r, 1 / r, 0, out);
    return out[TES_PAIR_ENERGY];
}

double tes_mean_pair_work(const tes_formulae *formulae, const tes_pair_formula *pair, double from,
                          double to)
{
    const double *population = formulae->numbers.at + pair->first_population;
    double atoms = 0, below = 0, sum = 0;
    for (int cast = 0; cast < pair->form.casts; cast++) atoms += population[cast];
    int sample[SAMPLED_ATOMS];
    for (int k = 0, cast = 0; k < SAMPLED_ATOMS; k++) {
        while (below + population[cast] < (k + 0.5) / (double)SAMPLED_ATOMS * atoms)
            below += population[cast++];
        sample[k] = cast;
    }
    double *work = tes_allocate((size_t)formulae->longest, sizeof *work);
    for (int k = 0; k < SAMPLED_ATOMS * SAMPLED_ATOMS; k++) {
        const int casts[] = {sample[k / SAMPLED_ATOMS], sample[k % SAMPLED_ATOMS]};
        const double change = energy_at(formulae, pair, casts, from, work) -
                              energy_at(formulae, pair, casts, to, work);
        if (isfinite(change)) sum += fabs(change);
    }
    free(work);
    return sum / (SAMPLED_ATOMS * SAMPLED_ATOMS);
}
