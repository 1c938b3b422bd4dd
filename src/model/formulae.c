#include "model/formulae.h"

#include <stdlib.h>
#include <string.h>

enum { SAMPLED_ATOMS = 24 };

int32_t tes_reserve_numbers(tes_formulae *formulae, int64_t count)
{
    const int64_t start = (formulae->numbers.count + 3) / 4 * 4;
    if (start + count > TES_MOST_NUMBERS) return -1;
    while (formulae->numbers.count < start + count) TES_APPEND(formulae->numbers, 0);
    return (int32_t)start;
}

int32_t tes_enter_row(tes_rows *rows, tes_formulae *formulae, const double *values, int64_t count)
{
    if (count == 0) return 0;
    const size_t bytes = (size_t)count * sizeof *values;
    const int32_t number = tes_intern(&rows->seen, values, bytes);
    if (number < rows->first.count) return rows->first.at[number];
    const int32_t first = tes_reserve_numbers(formulae, (count + 3) / 4 * 4);
    if (first >= 0) memcpy(formulae->numbers.at + first, values, bytes);
    TES_APPEND(rows->first, first);
    return first;
}

void tes_rows_free(tes_rows *rows)
{
    free(tes_interner_finish(&rows->seen));
    free(rows->first.at);
}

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
