#include "model/dispersion.h"

#include "base/units.h"

enum { HIGHEST_POWER = 12 };

/* The sum of epsilon sigma^power over pairs i <= j, as OpenMM counts them. Expanding the mixed
 * sigma binomially makes it a sum over atoms, so the cost is linear however many types there are.
 */
static double pair_sum(const tes_system *system, int64_t copies, int power)
{
    double moment[HIGHEST_POWER + 1] = {0}, diagonal = 0;
    for (int64_t i = 0; i < system->charges.count; i++) {
        const tes_input_nonbonded *atom = &system->charges.at[i];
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

double tes_dispersion_coefficient(const tes_system *system, int64_t copies)
{
    if (!system->nonbonded.dispersion_correction) return 0;
    const double atoms = (double)(system->charges.count * copies);
    const double cutoff = system->nonbonded.cutoff;
    const double integral = pair_sum(system, copies, 12) / (9 * pow(cutoff, 9)) -
                            pair_sum(system, copies, 6) / (3 * pow(cutoff, 3));
    return 8 * TES_PI * atoms * atoms * integral / (atoms * (atoms + 1) / 2);
}
