/* GROMACS's correction for what the cutoff and the modifier take from Lennard-Jones. */
#include <stdlib.h>

#include "io/gromacs/parts.h"

void tes_find_force_switch(const tes_lj_shape *shape, int power, double abc[3])
{
    const double n = power, c = shape->cutoff, s = shape->switch_from, d = c - s;
    const double scale = n / (pow(c, n + 2) * d * d);
    abc[0] = -scale * ((n + 4) * c - (n + 1) * s) / 3;
    abc[1] = scale * ((n + 3) * c - (n + 1) * s) / (4 * d);
    abc[2] = pow(c, -n) - d * d * d * (abc[0] + abc[1] * d);
}

/* What the modifier takes from r^-power inside the cutoff. */
static double taken(const tes_lj_shape *shape, int power, double r)
{
    const double t = fmax(r - shape->switch_from, 0), x = t / (shape->cutoff - shape->switch_from);
    double abc[3];
    switch (shape->modifier) {
    case TES_POTENTIAL_SHIFT: return pow(shape->cutoff, -power);
    case TES_POTENTIAL_SWITCH:
        return t > 0 ? pow(r, -power) * x * x * x * (10 + x * (6 * x - 15)) : 0;
    case TES_FORCE_SWITCH:
        tes_find_force_switch(shape, power, abc);
        return t * t * t * (abc[0] + abc[1] * t) + abc[2];
    default: return 0;
    }
}

/* The integral over all space of what pairs lack of r^-power. Within a switch, by Simpson's rule.
 */
static double missing_integral(const tes_lj_shape *shape, int power)
{
    enum { INTERVALS = 2048 };
    const double from = shape->switch_from, step = (shape->cutoff - from) / (double)INTERVALS;
    double sum = 0;
    for (int k = 0; k <= INTERVALS; k++) {
        const double r = from + k * step, weight = k % INTERVALS ? 2 + 2 * (k % 2) : 1;
        sum += weight * r * r * taken(shape, power, r);
    }
    return 4 * TES_PI *
           (taken(shape, power, 0) * pow(from, 3) / 3 + sum * step / 3 +
            pow(shape->cutoff, 3 - power) / (power - 3));
}

static void include_pairs(tes_lj_pair *sum, double *pairs, tes_lj_pair lj, double count)
{
    sum->c6 += count * lj.c6;
    sum->c12 += count * lj.c12;
    *pairs += count;
}

/* The mean over all pairs that are not excluded. */
static tes_lj_pair mean_pair(const tes_gromacs *g)
{
    const tes_lj_classes *classes = &g->classes;
    double *population = tes_allocate((size_t)classes->count, sizeof *population), pairs = 0;
    tes_lj_pair sum = {0, 0};
    for (const tes_molecule *m = g->top.molecules.at;
         m < g->top.molecules.at + g->top.molecules.count; m++) {
        if (m->count == 0) continue;
        const double count = (double)m->count * g->options->copies;
        for (int64_t i = 0; i < m->atoms.count; i++)
            population[classes->of_type[m->atoms.at[i].type]] += count;
        for (const tes_top_term *term = m->terms.at; term < m->terms.at + m->terms.count; term++) {
            if (term->function != TES_F_EXCEPTION) continue;
            const int a = classes->of_type[m->atoms.at[term->atom[0]].type],
                      b = classes->of_type[m->atoms.at[term->atom[1]].type];
            include_pairs(&sum, &pairs, classes->table[a * classes->count + b], -count);
        }
    }
    for (int a = 0; a < classes->count; a++)
        for (int b = 0; b < classes->count; b++)
            include_pairs(&sum, &pairs, classes->table[a * classes->count + b],
                          population[a] * (population[b] - (a == b)) / 2);
    free(population);
    return pairs > 0 ? (tes_lj_pair){sum.c6 / pairs, sum.c12 / pairs} : (tes_lj_pair){0, 0};
}

tes_stated_tail tes_dispersion_correction(tes_gromacs *g, const tes_lj_shape *shape)
{
    enum { NONE, WITH_PRESSURE, ENERGY, ALL_WITH_PRESSURE, ALL_ENERGY };
    const int choice = tes_mdp_choice(&g->mdp, "DispCorr", "no|EnerPres|Ener|AllEnerPres|AllEner");
    tes_stated_tail tail = {0, 0, 0};
    if (choice == NONE) return tail;
    if (shape->modifier >= TES_POTENTIAL_SWITCH && shape->switch_from == 0)
        tes_mdp_fail(&g->mdp, "DispCorr", "needs an rvdw-switch above 0");

    /* Without a modifier the forces, and so the pressure, are those of the shifted potential. */
    tes_lj_shape continuous = *shape;
    if (shape->modifier == TES_NO_MODIFIER) continuous.modifier = TES_POTENTIAL_SHIFT;
    const tes_lj_pair mean = mean_pair(g);
    const double atoms = (double)g->top.atoms * g->options->copies;
    for (int power = 6; power <= (choice >= ALL_WITH_PRESSURE ? 12 : 6); power += 6) {
        const double scale = (power == 6 ? -mean.c6 : mean.c12) * atoms / 2;
        tail.energy += scale * atoms * missing_integral(shape, power);
        tail.constant -= scale * taken(shape, power, 0);
        if (choice == WITH_PRESSURE || choice == ALL_WITH_PRESSURE)
            tail.virial += scale * atoms * missing_integral(&continuous, power);
    }
    return tail;
}
