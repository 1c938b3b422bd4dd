#include "engine/pace.h"

#include <string.h>

/* In double precision a buffer covers the two fastest atoms flying at each other. */
static const tes_buffer STRICT_OUTER = {
    .width = 0.3, .drift = INFINITY, .largest = 2.3, .excess = 1.15};
static const tes_buffer STRICT_INNER = {
    .width = 0.1, .drift = INFINITY, .largest = 2.6, .excess = 1.3};

/* The fastest atom's speed varies much from span to span. A strict lifetime therefore grows only
 * to what would hold for displacements this many times as large. */
static const double STRICT_LEEWAY = 1.25;

/* In mixed precision a few pairs are missed, close to the cutoff. The widths balance the costs of
 * building, pruning and computing in water. */
static const tes_buffer OUTER = {
    .width = 0.27, .drift = 5e-6, .tails = 1.15, .largest = 0.6, .excess = 1.15};
static const tes_buffer INNER = {
    .width = 0.056, .drift = 1e-5, .tails = 1, .largest = 0.3, .excess = 1.3};

/* In nm. Ellipsoids have few neighbours, so that a wider buffer costs less than repartitions. */
static const double WIDEST_BUFFER = 0.6;

/* The share of a lone pair's loss that shows as drift. A list keeps an atom that is near any of a
 * cluster's eight, which leaves about 0.15. Unlike charges' losses partly cancel too; their share,
 * and the outer list's tails, are fitted to the drift of a protein in water. */
static const double SHARE_LOST[TES_WEIGHTINGS] = {0.05, 0.15};

static const double DEPTH_STEP = 0.006; /* nm */

enum { FIRST_SPAN = 40, LONGEST_SPAN = 400, LONGEST_PRUNING = 20 };

/* For normal vectors the fourth moment over the second is five times the variance along a line.
 * In a mixture that ratio leans to the fast atoms, which are the ones that matter. */
tes_extent tes_extent_of(const double *sums, double largest_square)
{
    tes_extent extent = {.largest = sqrt(largest_square)};
    for (int weighting = 0; weighting < TES_WEIGHTINGS; weighting++, sums += 2)
        extent.spread[weighting] = sums[0] > 0 ? sqrt(2 * sums[1] / (5 * sums[0])) : 0;
    return extent;
}

static double depth_of(int shell)
{
    return DEPTH_STEP * (shell + 0.5);
}

/* A pair that gets inside the cutoff unnoticed skips the work that its force would have done. */
static void add_losses(tes_pace *pace, const tes_model *model, const tes_layer *layer,
                       const tes_split *split)
{
    const double cutoff = layer->settings.cutoff, atoms = (double)model->atoms;
    const double edge = cutoff * (1 - 1e-9);
    for (int shell = 0; shell < TES_PACE_DEPTHS && depth_of(shell) < cutoff / 2; shell++) {
        const double r = cutoff - depth_of(shell);
        const double pairs = 2 * TES_PI * r * r * DEPTH_STEP * model->structure.density;
        double custom = 0;
        for (int k = layer->first_formula; k < layer->first_formula + layer->formulae; k++) {
            const tes_pair_formula *pair = &model->formulae.pairs.at[k];
            if (r < pair->form.cutoff)
                custom += tes_mean_pair_work(&model->formulae, pair, r, pair->form.cutoff);
        }
        const double coulomb = fabs(tes_split_short(split, r * r, 1 / r) -
                                    tes_split_short(split, edge * edge, 1 / edge));
        const double polar = layer->solvent.exists ? 1 / r - 1 / cutoff : 0;
        const double work[TES_WEIGHTINGS] = {
            layer->charge.squares / atoms * fmax(coulomb, polar),
            pow(layer->attraction.sum / atoms, 2) * (pow(r, -6) - pow(cutoff, -6)) + custom};
        for (int weighting = 0; weighting < TES_WEIGHTINGS; weighting++)
            pace->loss[weighting][shell] += SHARE_LOST[weighting] * pairs * fabs(work[weighting]);
    }
}

void tes_pace_weigh(tes_pace *pace, const tes_model *model, const tes_pair_rule *rules)
{
    memset(pace->loss, 0, sizeof pace->loss);
    for (int k = 0; k < model->layers; k++)
        if (!model->layer[k].settings.no_direct && model->layer[k].settings.method != TES_NO_CUTOFF)
            add_losses(pace, model, &model->layer[k], &rules[k].split);
}

/* Only charges tell what a sweep loses with a pair. */
static bool has_unknown_losses(const tes_model *model)
{
    for (const tes_layer *layer = model->layer; layer < model->layer + model->layers; layer++)
        if (layer->settings.has_sweep && layer->settings.method != TES_NO_CUTOFF &&
            layer->charge.squares == 0)
            return true;
    return false;
}

tes_pace tes_pace_make(const tes_model *model, const tes_pair_rule *rules, double dt, bool strict)
{
    strict = strict || has_unknown_losses(model);
    tes_pace pace = {.dt = dt,
                     .strict = strict,
                     .outer = strict ? STRICT_OUTER : OUTER,
                     .inner = strict ? STRICT_INNER : INNER,
                     .span = 1,
                     .prune_every = 1};
    if (model->ellipsoids.exists)
        pace.outer.width = fmin(fmax(pace.outer.width, tes_model_cutoff(model) / 4), WIDEST_BUFFER);
    if (dt == 0) pace.outer.width = pace.inner.width = 0;
    tes_pace_weigh(&pace, model, rules);
    return pace;
}

double tes_pace_travel(const tes_pace *pace)
{
    return pace->outer.excess * pace->outer.width / pace->outer.largest;
}

/* Whether a list does for `steps` steps, if they move the atoms by `scale` times an extent. */
static bool holds(const tes_pace *pace, const tes_buffer *buffer, const tes_extent *extent,
                  double scale, int steps)
{
    if (steps == 1) return true; /* A list is fresh on its first step. */
    if (buffer->largest * scale * extent->largest > buffer->width) return false;
    double lost = 0;
    for (int weighting = 0; weighting < TES_WEIGHTINGS; weighting++) {
        const double spread = buffer->tails * scale * extent->spread[weighting];
        for (int shell = 0; shell < TES_PACE_DEPTHS; shell++) {
            const double approach = buffer->width + depth_of(shell);
            if (approach >= 8 * spread) break;
            lost += pace->loss[weighting][shell] * erfc(approach / (sqrt(2) * spread)) / 2;
        }
    }
    return lost <= buffer->drift * steps * pace->dt;
}

/* The most steps, up to `most`, that a list does for, if each moves the atoms by `scale` times an
 * extent. Displacements grow no faster than that. */
static int lifetime(const tes_pace *pace, const tes_buffer *buffer, const tes_extent *extent,
                    double scale, int most)
{
    int good = 1, bad = most + 1;
    while (bad - good > 1) {
        const int steps = (good + bad) / 2;
        *(holds(pace, buffer, extent, scale * (steps - 1), steps) ? &good : &bad) = steps;
    }
    return good;
}

void tes_pace_start(tes_pace *pace, const tes_extent *speed)
{
    pace->prune_every = lifetime(pace, &pace->inner, speed, pace->dt, LONGEST_PRUNING);
    pace->span = lifetime(pace, &pace->outer, speed, pace->dt, FIRST_SPAN);
}

static bool inner_holds(const tes_pace *pace, const tes_extent *speed, int steps, double excess)
{
    return holds(pace, &pace->inner, speed, (steps - 1) * pace->dt / excess, steps);
}

bool tes_pace_review(tes_pace *pace, const tes_motion *motion, int steps)
{
    tes_buffer outer = pace->outer;
    outer.width -= motion->squeeze;
    const bool held =
        holds(pace, &outer, &motion->moved, 1 / pace->outer.excess, steps) &&
        inner_holds(pace, &motion->speed, tes_min(pace->prune_every, steps), pace->inner.excess);

    const double leeway = pace->strict ? STRICT_LEEWAY : 1;

    /* Noise alone must not change the pruning, since a change costs a new recording of the steps.
     */
    const bool must_prune_sooner = !inner_holds(pace, &motion->speed, pace->prune_every, 1.04);
    const int pruning = lifetime(pace, &pace->inner, &motion->speed,
                                 pace->dt * (must_prune_sooner ? 1 : leeway), LONGEST_PRUNING);
    if (must_prune_sooner || pruning > pace->prune_every) pace->prune_every = pruning;

    /* A span cut short by a report says little about longer ones. */
    const bool must_end_sooner = !holds(pace, &outer, &motion->moved, (steps - 1.0) / steps, steps);
    const int span = lifetime(pace, &outer, &motion->moved, (must_end_sooner ? 1 : leeway) / steps,
                              tes_min(2 * steps, LONGEST_SPAN));
    if (must_end_sooner || span > pace->span) pace->span = span;
    if (!held) tes_pace_retreat(pace, steps);
    return held;
}

void tes_pace_retreat(tes_pace *pace, int steps)
{
    pace->span = tes_max(1, steps / 2);
}
