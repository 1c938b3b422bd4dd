#include "model/custom/pair_work.h"

#include <stdlib.h>

/* The knots' depths, in nm. Lines between these lie above the usual, convex curves. */
static const double KNOT_DEPTH[TES_WORK_KNOTS] = {0.012, 0.036, 0.084, 0.19, 0.38, 0.77};

/* In kJ/mol. One missed pair of this size ruins a run, so a core's larger values add nothing. */
static const double MOST_WORK = 1e4;

/* In nm: how fast a missed pair gets rarer with depth, for weighing custom types against each
 * other. */
static const double DECAY_DEPTH = 0.05;

/* Multiples of the golden ratio fill the unit interval evenly, and resonate with no period. */
static const double GOLDEN = 0.6180339887498949;

/* Pairs of custom types that are tried. A force with live parameters is weighed again at each
 * change. */
enum { PAIRS_IF_FIXED = 1 << 18, PAIRS_IF_VARYING = 1 << 14, FEWEST_PARTNERS = 4 };

/* Times of the schedules that are tried. */
enum { FEWEST_TIMES = 16, MOST_TIMES = 256 };

typedef struct {
    const tes_formulae *formulae;
    const tes_pair_formula *pair;
    double *params, *scratch;
    double *fraction_below; /* By custom type, and one more: the particles in earlier types. */
    int partners;           /* How many are tried for each custom type. */
} sampling;

static double knot_distance(double cutoff, int knot)
{
    return fmax(cutoff - KNOT_DEPTH[knot], cutoff / 4);
}

static double fraction_of(const sampling *s, int custom_type)
{
    return s->fraction_below[custom_type + 1] - s->fraction_below[custom_type];
}

static double energy_at(const sampling *s, const int custom_types[2], double r)
{
    double out[TES_PAIR_OUTPUTS];
    if (!tes_run_pair(s->formulae, s->params, s->pair, custom_types, r * r, 1 / r, s->scratch, out))
        return 0;
    tes_finish_pair(&s->pair->descriptor, r * r, 1 / r, 0, out);
    return out[TES_PAIR_ENERGY];
}

/* The work never falls with depth, since a pair that is deep inside has passed the rest. */
static void find_work(const sampling *s, const int custom_types[2], double *work)
{
    const double cutoff = s->pair->descriptor.cutoff,
                 edge = energy_at(s, custom_types, cutoff * (1 - 1e-9));
    double most = 0;
    for (int knot = 0; knot < TES_WORK_KNOTS; knot++) {
        most = fmax(most, fabs(energy_at(s, custom_types, knot_distance(cutoff, knot)) - edge));
        work[knot] = fmin(most, MOST_WORK);
    }
}

static int custom_type_at_quantile(const sampling *s, double quantile)
{
    int low = 0, high = s->pair->descriptor.custom_types;
    while (high - low > 1) {
        const int middle = (low + high) / 2;
        *(s->fraction_below[middle] <= quantile ? &low : &high) = middle;
    }
    return low;
}

/* For one particle of a custom type: the work with its mean partner if all are mixed, and that with
 * its strongest, as far as there are enough of those. A sample of partners always includes its
 * own. */
static void work_with_partners(const sampling *s, int custom_type, double *mixed, double *gathered)
{
    const bool tries_all = s->partners == s->pair->descriptor.custom_types;
    for (int k = tries_all ? 0 : -1; k < s->partners; k++) {
        const double quantile = (k + fmod(custom_type * GOLDEN, 1)) / s->partners;
        const int other = tries_all ? k
                          : k < 0   ? custom_type
                                    : custom_type_at_quantile(s, quantile);
        const double chance = tries_all ? fraction_of(s, other)
                              : k < 0   ? 0
                                        : 1.0 / s->partners,
                     supply = fmin(fraction_of(s, other) / fraction_of(s, custom_type), 1);
        double work[TES_WORK_KNOTS];
        find_work(s, (int[]){custom_type, other}, work);
        for (int knot = 0; knot < TES_WORK_KNOTS; knot++) {
            mixed[knot] += chance * work[knot];
            gathered[knot] = fmax(gathered[knot], supply * work[knot]);
        }
    }
}

/* Raises the work and the custom types' measures to what they are at the sampling's parameters. */
static void include_parameters(const sampling *s, tes_pair_work *work, double *by_custom_type)
{
    double mean[TES_WORK_KNOTS] = {0};
    for (int custom_type = 0; custom_type < s->pair->descriptor.custom_types; custom_type++) {
        double mixed[TES_WORK_KNOTS] = {0}, gathered[TES_WORK_KNOTS] = {0}, measure = 0;
        work_with_partners(s, custom_type, mixed, gathered);
        for (int knot = 0; knot < TES_WORK_KNOTS; knot++) {
            const double own = fmax(mixed[knot], gathered[knot]);
            mean[knot] += fraction_of(s, custom_type) * own;
            measure += own * exp(-KNOT_DEPTH[knot] / DECAY_DEPTH);
        }
        by_custom_type[custom_type] = fmax(by_custom_type[custom_type], measure);
    }
    for (int knot = 0; knot < TES_WORK_KNOTS; knot++)
        work->at[knot] = fmax(work->at[knot], mean[knot]);
}

static void set_time(const tes_live_parameters *live_parameters, double steps, double *params)
{
    for (int64_t k = 0; k < live_parameters->schedules.count; k++) {
        const tes_schedule *schedule = &live_parameters->schedules.at[k];
        if (schedule->reach == TES_REACHES_CONTROLS) continue;
        params[schedule->parameter] = tes_scheduled_value(schedule, (int64_t)ceil(steps));
    }
}

/* Tries the legs' ends of each schedule that the force reads, and times between. False if none. */
static bool include_schedules(const sampling *s, const tes_live_parameters *live_parameters,
                              tes_pair_work *work, double *by_custom_type)
{
    const int64_t affordable =
        PAIRS_IF_FIXED / ((int64_t)s->partners * s->pair->descriptor.custom_types);
    const int times = tes_min(tes_max((int)affordable, FEWEST_TIMES), MOST_TIMES);
    bool found = false;
    for (int64_t k = 0; k < live_parameters->schedules.count; k++) {
        const tes_schedule *schedule = &live_parameters->schedules.at[k];
        if (schedule->reach == TES_REACHES_CONTROLS ||
            !tes_program_reads(&s->formulae->code, &s->pair->program, schedule->parameter))
            continue;
        found = true;
        const int legs = schedule->legs;
        for (int time = -legs; time < times; time++) {
            const double steps =
                time < 0 ? schedule->steps[-time] : fmod(time * GOLDEN, 1) * schedule->steps[legs];
            set_time(live_parameters, steps, s->params);
            include_parameters(s, work, by_custom_type);
        }
    }
    return found;
}

tes_pair_work tes_find_pair_work(const tes_model *model, const tes_pair_formula *pair,
                                 double *by_custom_type)
{
    const tes_formulae *formulae = &model->formulae;
    const int custom_types = pair->descriptor.custom_types,
              pairs = tes_program_varies(model, &pair->program) ? PAIRS_IF_VARYING : PAIRS_IF_FIXED;
    const sampling s = {.formulae = formulae,
                        .pair = pair,
                        .params = TES_DUPLICATE(formulae->params),
                        .scratch = tes_allocate((size_t)formulae->longest, sizeof(double)),
                        .fraction_below = tes_allocate((size_t)custom_types + 1, sizeof(double)),
                        .partners =
                            tes_min(custom_types, tes_max(pairs / custom_types, FEWEST_PARTNERS))};
    const double atoms = (double)tes_model_atoms_per_copy(model);
    for (int custom_type = 0; custom_type < custom_types; custom_type++) {
        s.fraction_below[custom_type + 1] =
            s.fraction_below[custom_type] + s.params[pair->first_population + custom_type] / atoms;
        by_custom_type[custom_type] = 0;
    }
    tes_pair_work work = {.cutoff = pair->descriptor.cutoff};
    if (!include_schedules(&s, &model->live_parameters, &work, by_custom_type))
        include_parameters(&s, &work, by_custom_type);
    free(s.params);
    free(s.scratch);
    free(s.fraction_below);
    return work;
}

double tes_pair_work_at(const tes_pair_work *work, double r)
{
    double outer = work->cutoff, before = 0;
    if (r >= outer) return 0;
    for (int knot = 0; knot < TES_WORK_KNOTS; knot++) {
        const double inner = knot_distance(work->cutoff, knot);
        if (r >= inner) return before + (work->at[knot] - before) * (outer - r) / (outer - inner);
        outer = inner;
        before = work->at[knot];
    }
    return before;
}

bool tes_program_varies(const tes_model *model, const tes_program *program)
{
    for (int k = 0; k < model->parameter_count; k++)
        if (model->parameters[k].varies && tes_program_reads(&model->formulae.code, program, k))
            return true;
    return false;
}
