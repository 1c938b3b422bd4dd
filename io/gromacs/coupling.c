/* An .mdp file's thermostat, annealing and barostat. */
#include <inttypes.h>
#include <stdlib.h>

#include "io/gromacs/parts.h"

/* Cell rescaling gets this many steps in its relaxation time, if it can, and at least the fewest.
 */
enum { RESCALINGS = 20, FEWEST_RESCALINGS = 5, LONGEST_RESCALING_PERIOD = 25 };

/* Reads one number for each of so many things. The result always has that many. */
static tes_numbers read_each(tes_mdp *mdp, const char *key, int64_t count, const char *thing)
{
    tes_numbers numbers = tes_mdp_numbers(mdp, key);
    if (numbers.count != count)
        tes_mdp_fail(mdp, key, "needs %" PRId64 " number(s): %s", count, thing);
    while (numbers.count < count) TES_APPEND(numbers, 1);
    return numbers;
}

/* Whether the numbers repeat with this period. */
static bool repeats(const tes_numbers *numbers, int64_t period)
{
    for (int64_t k = period; k < numbers->count; k++)
        if (numbers->at[k] != numbers->at[k - period]) return false;
    return true;
}

static int64_t count_groups(tes_gromacs *g)
{
    tes_id_ranges atoms = {0};
    int64_t size;
    const int64_t groups = tes_gather_groups(g, "tc-grps", &atoms, &size),
                  covered = tes_count_in_ranges(&atoms);
    free(atoms.at);
    if (covered < g->top.atoms)
        tes_mdp_fail(&g->mdp, "tc-grps", "leaves %" PRId64 " atoms without a thermostat",
                     g->top.atoms - covered);
    if (size > covered)
        tes_mdp_fail(&g->mdp, "tc-grps", "has %" PRId64 " atoms in two groups", size - covered);
    return groups > 0 ? groups : 1;
}

static void take_points(tes_mdp *mdp, int64_t groups, tes_annealing *annealing)
{
    static const char SAME[] = "must be the same for all groups, since they share one thermostat";
    tes_numbers counts = read_each(mdp, "annealing-npoints", groups, "one for each of tc-grps");
    const double count = counts.at[0];
    if (!repeats(&counts, 1)) tes_mdp_fail(mdp, "annealing-npoints", SAME);
    free(counts.at);
    if (count != round(count) || count < 2 || count > (double)TES_MOST_ANNEALING_POINTS) {
        tes_mdp_fail(mdp, "annealing-npoints", "should be from 2 to %d", TES_MOST_ANNEALING_POINTS);
        return;
    }
    annealing->points = (int)count;
    for (int k = 0; k < 2; k++) {
        const char *key = k ? "annealing-temp" : "annealing-time";
        tes_numbers numbers =
            read_each(mdp, key, groups * annealing->points, "one for each point of each group");
        if (!repeats(&numbers, annealing->points)) tes_mdp_fail(mdp, key, SAME);
        for (int point = 0; point < annealing->points; point++) {
            (k ? annealing->temperature : annealing->time)[point] = numbers.at[point];
            if (k ? numbers.at[point] < 0 : point > 0 && numbers.at[point] < numbers.at[point - 1])
                tes_mdp_fail(mdp, key, k ? "must not be negative" : "must not fall");
        }
        free(numbers.at);
    }
}

static void take_annealing(tes_gromacs *g, int64_t groups)
{
    enum { NONE, SINGLE, PERIODIC };
    tes_mdp *mdp = &g->mdp;
    tes_integrator *integrator = &g->input->integrator;
    const char *word = tes_mdp_text(mdp, "annealing");
    int64_t count = 0;
    int kind = NONE;
    for (size_t length = 0; (length = tes_next_word(&word, length)); count++) {
        const int own = tes_mdp_find(word, length, "no|single|periodic");
        if (own < 0 || (count > 0 && own != kind))
            tes_mdp_fail(mdp, "annealing",
                         "should be no, single or periodic, and the same for all groups");
        kind = own;
    }
    if (kind <= NONE) return;
    if (count != groups) tes_mdp_fail(mdp, "annealing", "needs a word for each of tc-grps");
    if (g->options->has_temperature)
        tes_mdp_fail(mdp, "annealing", "does not go with --temperature");
    tes_annealing *annealing = &integrator->annealing;
    annealing->is_periodic = kind == PERIODIC;
    take_points(mdp, groups, annealing);
    if (annealing->points == 0) return;
    if (annealing->time[0] > g->input->state.time)
        tes_mdp_fail(mdp, "annealing-time", "must not start after tinit");
    double end = 0;
    integrator->temperature = 0;
    for (int k = 0; k < annealing->points; k++) {
        end = annealing->time[k];
        integrator->temperature = fmax(integrator->temperature, annealing->temperature[k]);
        if (annealing->temperature[k] == 0 && integrator->kind == TES_NOSE_HOOVER)
            tes_mdp_fail(mdp, "annealing-temp", "must stay above 0 for Nose-Hoover");
    }
    if (annealing->is_periodic && end <= 0)
        tes_mdp_fail(mdp, "annealing-time", "must end after 0 to be periodic");
}

/* Returns the shortest of the groups' coupling times. */
static double take_temperature(tes_gromacs *g, int64_t groups)
{
    tes_mdp *mdp = &g->mdp;
    tes_numbers times = read_each(mdp, "tau-t", groups, "one for each of tc-grps");
    tes_numbers temperatures = read_each(mdp, "ref-t", groups, "one for each of tc-grps");
    double shortest = INFINITY;
    for (int64_t k = 0; k < groups; k++) shortest = fmin(shortest, times.at[k]);
    if (shortest < 1e-9) tes_mdp_fail(mdp, "tau-t", "must be above 0 for every group");
    if (temperatures.at[0] < 0) tes_mdp_fail(mdp, "ref-t", "must not be negative");
    if (!repeats(&temperatures, 1) && !g->options->has_temperature)
        tes_mdp_fail(mdp, "ref-t", "is not supported: all groups must have one temperature");
    if (groups > 1)
        tes_mdp_note(mdp, "tc-grps", "share one thermostat, with a tau-t of %g ps", shortest);
    g->input->integrator.temperature = temperatures.at[0];
    free(times.at);
    free(temperatures.at);
    return shortest;
}

void tes_take_thermostat(tes_gromacs *g, bool is_stochastic)
{
    enum { NONE, RESCALING, NOSE_HOOVER, BERENDSEN };
    tes_mdp *mdp = &g->mdp;
    tes_integrator *integrator = &g->input->integrator;
    const int kind = is_stochastic
                         ? NONE
                         : tes_mdp_choice(mdp, "tcoupl", "no|V-rescale|Nose-Hoover|Berendsen|yes");
    if (kind == NONE && !is_stochastic) return;
    const int64_t groups = count_groups(g);
    const double time = take_temperature(g, groups);
    integrator->kind = is_stochastic         ? TES_LANGEVIN_MIDDLE
                       : kind == NOSE_HOOVER ? TES_NOSE_HOOVER
                                             : TES_VELOCITY_RESCALING;
    /* Nose-Hoover's tau-t is the period of its oscillation. */
    integrator->friction = (kind == NOSE_HOOVER ? 2 * TES_PI : 1) / time;
    if (kind >= BERENDSEN)
        tes_mdp_note(mdp, "tcoupl", "runs as V-rescale, which samples the canonical ensemble");
    if (kind == NOSE_HOOVER) {
        integrator->beads =
            (int)tes_mdp_integer(mdp, "nh-chain-length", integrator->beads, 1, TES_LONGEST_CHAIN);
        tes_mdp_note(mdp, "tcoupl", "runs as a chain of length %d", integrator->beads);
    }
    take_annealing(g, groups);
}

/* Fills the barostat's kind, and its pressure and compressibility along each axis. */
static void take_axes(tes_mdp *mdp, tes_barostat *barostat)
{
    enum { ISOTROPIC, SEMIISOTROPIC, SURFACE_TENSION, ANISOTROPIC };
    static const int COUNT[] = {1, 2, 2, 6},
                     PLACE[][3] = {{0, 0, 0}, {0, 0, 1}, {0, 0, 1}, {0, 1, 2}};
    const int type =
        tes_mdp_choice(mdp, "pcoupltype", "isotropic|semiisotropic|surface-tension|anisotropic");
    tes_numbers softness = read_each(mdp, "compressibility", COUNT[type], "as pcoupltype asks");
    tes_numbers pressure = read_each(mdp, "ref-p", COUNT[type], "as pcoupltype asks");
    for (int k = 0; k < COUNT[type]; k++)
        if (softness.at[k] < 0 || (k >= 3 && softness.at[k] > 0))
            tes_mdp_fail(mdp, "compressibility",
                         k < 3 ? "must not be negative" : "is not supported: the box cannot shear");
    for (int axis = 0; axis < 3; axis++) {
        barostat->compressibility[axis] = softness.at[PLACE[type][axis]];
        barostat->fixed[axis] = barostat->compressibility[axis] == 0;
        barostat->pressure[axis].value =
            pressure.at[type == SURFACE_TENSION ? 1 : PLACE[type][axis]];
    }
    if (type == SURFACE_TENSION) barostat->tension.value = pressure.at[0];
    barostat->kind = type == ISOTROPIC                           ? TES_ISOTROPIC
                     : type == ANISOTROPIC || barostat->fixed[0] ? TES_ANISOTROPIC
                                                                 : TES_MEMBRANE;
    barostat->z_mode = barostat->fixed[2] ? TES_Z_FIXED : TES_Z_FREE;
    if (barostat->fixed[0] && barostat->fixed[1] && barostat->fixed[2]) {
        tes_mdp_note(mdp, "compressibility", "keeps the box as it is");
        barostat->kind = TES_NO_BAROSTAT;
    }
    free(softness.at);
    free(pressure.at);
}

void tes_take_barostat(tes_gromacs *g)
{
    enum { NONE, RESCALING };
    tes_mdp *mdp = &g->mdp;
    const tes_integrator *integrator = &g->input->integrator;
    const int kind = tes_mdp_choice(mdp, "pcoupl", "no|C-rescale|Parrinello-Rahman|Berendsen|MTTK");
    if (kind == NONE) return;
    tes_barostat *barostat = &g->input->system.controls.barostat;
    *barostat = (tes_barostat){.rescales = true,
                               .time = tes_mdp_number(mdp, "tau-p", 5, 1e-9, 1e15),
                               .temperature.value = integrator->temperature,
                               .line = g->top.blocks.at[0].line};
    take_axes(mdp, barostat);
    if (integrator->temperature <= 0 && !g->options->has_temperature)
        tes_mdp_fail(mdp, "pcoupl",
                     "needs a temperature above 0: set tcoupl, or give --temperature");
    const double steps = barostat->time / integrator->dt * (1 + 1e-9);
    const int64_t given = tes_mdp_integer(mdp, "nstpcouple", -1, -1, INT32_MAX);
    barostat->every =
        (int)(given > 0 ? (double)given
                        : fmin(fmax(steps / (double)RESCALINGS, 1), LONGEST_RESCALING_PERIOD));
    if (steps < (double)FEWEST_RESCALINGS * barostat->every)
        tes_mdp_fail(mdp, "tau-p", "must be at least %d times nstpcouple times dt",
                     FEWEST_RESCALINGS);
    if (kind != RESCALING)
        tes_mdp_note(mdp, "pcoupl", "runs as C-rescale, with tau-p as its relaxation time");
}
