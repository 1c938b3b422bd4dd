#include "model/dispersion.h"

#include "base/units.h"
#include "physics/lennard_jones.h"

enum { HIGHEST_POWER = 12 };

/* The sum of epsilon sigma^power over pairs i <= j, as OpenMM counts them. Expanding the mixed
 * sigma binomially makes it a sum over atoms, so the cost is linear however many types there are.
 */
static double pair_sum(const tes_input_nonbonded *first, int64_t atoms, const tes_repeats *repeats,
                       int64_t all_copies, int power)
{
    double moment[HIGHEST_POWER + 1] = {0}, diagonal = 0;
    for (const tes_input_nonbonded *atom = first; atom < first + atoms; atom++) {
        if (atom->epsilon <= 0) continue;
        const int64_t copies = all_copies * tes_instances_of(repeats, atom - first);
        double term = (double)copies * sqrt(atom->epsilon);
        for (int k = 0; k <= power; k++) {
            moment[k] += term;
            term *= atom->sigma / 2;
        }
        diagonal += (double)copies * atom->epsilon * pow(atom->sigma, power);
    }
    double all = 0, binomial = 1;
    for (int k = 0; k <= power; k++) {
        all += binomial * moment[k] * moment[power - k];
        binomial *= (double)(power - k) / (k + 1);
    }
    return (all + diagonal) / 2;
}

/* The integral of r^2 / r^power, wherever and as far as pairs lack it. Within the switch, by
 * Simpson's rule. */
static double missing_integral(const tes_nonbonded *settings, int power)
{
    enum { INTERVALS = 4096 };
    const double from = settings->switch_from, width = settings->cutoff - from;
    const tes_lj_rule rule = {.switch_from.wide = from,
                              .inv_switch_width.wide = settings->switches ? 1 / width : 0};
    double sum = 0, unused;
    for (int k = 1; k <= INTERVALS && settings->switches; k++) {
        const double r = from + width * k / (double)INTERVALS,
                     weight = k == INTERVALS ? 1 : 2 + 2 * (k % 2);
        sum += weight * (1 - tes_lj_switch(&rule, r, &unused)) * pow(r, 2 - power);
    }
    return sum * width / (3 * INTERVALS) + pow(settings->cutoff, 3 - power) / (power - 3);
}

double tes_dispersion_coefficient(const tes_nonbonded *settings, const tes_input_nonbonded *atom,
                                  int64_t atoms, const tes_repeats *repeats, int64_t copies)
{
    if (!settings->dispersion_correction || settings->method < TES_CUTOFF_PERIODIC ||
        settings->method == TES_LJPME)
        return 0;
    double all = 0;
    for (int64_t i = 0; i < atoms; i++) all += (double)(copies * tes_instances_of(repeats, i));
    const double integral =
        pair_sum(atom, atoms, repeats, copies, 12) * missing_integral(settings, 12) -
        pair_sum(atom, atoms, repeats, copies, 6) * missing_integral(settings, 6);
    return 8 * TES_PI * all * all * integral / (all * (all + 1) / 2);
}
