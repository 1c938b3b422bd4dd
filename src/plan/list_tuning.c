#include "plan/list_tuning.h"

#include <stdlib.h>
#include <string.h>

#include "model/custom/pair_work.h"

/* In double precision a buffer covers the two fastest atoms flying at each other. */
static const tes_buffer STRICT_OUTER = {
    .width = 0.3, .drift = INFINITY, .largest = 2.3, .excess = 1.15};
static const tes_buffer STRICT_INNER = {
    .width = 0.1, .drift = INFINITY, .largest = 2.6, .excess = 1.3};

/* The fastest atom's speed varies much from one list interval to the next. A strict lifetime
 * therefore grows only to what would hold for displacements this many times as large. */
static const double STRICT_LEEWAY = 1.25;

/* In mixed precision a few pairs are missed, close to the cutoff. The widths balance the costs of
 * building, pruning and computing in water. */
static const tes_buffer OUTER = {
    .width = 0.27, .drift = 5e-6, .tails = 1.15, .largest = 0.6, .excess = 1.15};
static const tes_buffer INNER = {
    .width = 0.056, .drift = 1e-5, .tails = 1, .largest = 0.3, .excess = 1.3};

/* The widest outer buffer, in nm. Ellipsoids have few neighbours, so that a wider buffer costs less
 * than repartitions. */
static const double WIDEST_BUFFER = 0.6;

/* The fraction of a lone pair's loss that shows as energy drift. A list keeps an atom that is near
 * any of a cluster's eight, which leaves about 0.15. Unlike charges' losses partly cancel too;
 * their fraction, and the outer list's tails, are fitted to the drift of a protein in water. */
static const double FRACTION_LOST[TES_WEIGHTINGS] = {0.05, 0.15, 0.15};

/* The shells' depths, in nm. Thin shells hold nearly all missed pairs. Thick ones go on as deep as
 * any pair can get, for forces that begin well inside their cutoff. */
static const double THIN_SHELL = 0.006, THICK_SHELL = 0.024;
enum { THIN_SHELLS = 32 };

enum { FIRST_LIST_INTERVAL = 40, LONGEST_LIST_INTERVAL = 400, LONGEST_PRUNING = 20 };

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
    return shell < THIN_SHELLS ? THIN_SHELL * (shell + 0.5)
                               : THIN_SHELL * (double)THIN_SHELLS +
                                     THICK_SHELL * ((double)(shell - THIN_SHELLS) + 0.5);
}

/* The pairs in a shell for each atom, at unit density. */
static double pairs_in(int shell, double cutoff)
{
    const double r = cutoff - depth_of(shell);
    return r < cutoff / 4 ? 0
                          : 2 * TES_PI * r * r * (shell < THIN_SHELLS ? THIN_SHELL : THICK_SHELL);
}

static bool has_cutoff(const tes_nb_set *nb_set)
{
    return !nb_set->settings.no_direct && nb_set->stated_cutoff < TES_LONGEST_LENGTH;
}

/* In a shell, only the cluster's atoms with a Lennard-Jones term keep an entry in the list. */
static double fraction_lost(int weighting, const tes_nb_set *nb_set, const tes_pair_rule *rule)
{
    const bool is_in_shell = weighting == TES_BY_ROOT_C6 && tes_has_lj_shell(rule);
    return fmin(FRACTION_LOST[weighting] / (is_in_shell ? nb_set->lj_share : 1), 1);
}

/* A pair that gets inside the cutoff unnoticed skips the work that its force would have done.
 * Atoms that attract may have gathered, so a few among many count for more than their share. */
static void add_losses(tes_list_tuning *list_tuning, const tes_model *model,
                       const tes_nb_set *nb_set, const tes_pair_rule *rule)
{
    const tes_split *split = &rule->split;
    const double cutoff = nb_set->stated_cutoff, atoms = (double)model->atoms;
    const double coulomb_cutoff =
        tes_has_lj_shell(rule) ? sqrt(split->cutoff_squared.wide) : cutoff;
    const double edge = coulomb_cutoff * (1 - 1e-9);
    const double c6 =
        fmax(pow(nb_set->root_c6.sum / atoms, 2), nb_set->root_c6.squares / atoms / 4);
    for (int shell = 0; shell < TES_LOSS_DEPTHS && pairs_in(shell, cutoff) > 0; shell++) {
        const double r = cutoff - depth_of(shell);
        const double near = fmax(coulomb_cutoff - depth_of(shell), coulomb_cutoff / 4);
        const double coulomb = fabs(tes_split_short(split, near * near, 1 / near) -
                                    tes_split_short(split, edge * edge, 1 / edge));
        const double polar = nb_set->gb.exists ? 1 / r - 1 / cutoff : 0;
        const double work[] = {pairs_in(shell, coulomb_cutoff) * nb_set->charge.squares / atoms *
                                   fmax(coulomb, polar),
                               pairs_in(shell, cutoff) * c6 * (pow(r, -6) - pow(cutoff, -6))};
        for (int weighting = 0; weighting < TES_COUNT_OF(work); weighting++)
            list_tuning->loss[weighting][shell] += fraction_lost(weighting, nb_set, rule) *
                                                   model->structure.density * fabs(work[weighting]);
    }
}

void tes_list_tuning_weigh(tes_list_tuning *list_tuning, const tes_model *model,
                           const tes_pair_rule *rules)
{
    memset(list_tuning->loss, 0, sizeof list_tuning->loss);
    for (int k = 0; k < model->nb_sets; k++)
        if (has_cutoff(&model->nb_set[k]))
            add_losses(list_tuning, model, &model->nb_set[k], &rules[k]);
    for (int shell = 0; shell < TES_LOSS_DEPTHS; shell++)
        list_tuning->loss[TES_BY_CUSTOM_WORK][shell] =
            model->structure.density * list_tuning->custom_loss[shell];
}

static void add_custom_losses(tes_list_tuning *list_tuning, const tes_model *model, int nb_set,
                              const tes_pair_formula *pair, double *by_pattern)
{
    double *by_custom_type =
        tes_allocate((size_t)pair->descriptor.custom_types, sizeof *by_custom_type);
    const tes_pair_work work = tes_find_pair_work(model, pair, by_custom_type);
    const double cutoff = model->nb_set[nb_set].stated_cutoff;
    for (int shell = 0; shell < TES_LOSS_DEPTHS; shell++)
        list_tuning->custom_loss[shell] += FRACTION_LOST[TES_BY_CUSTOM_WORK] *
                                           pairs_in(shell, cutoff) *
                                           tes_pair_work_at(&work, cutoff - depth_of(shell));
    const tes_pattern *pattern = model->topology.pattern + (int64_t)nb_set * model->patterns;
    for (int k = 0; k < model->patterns; k++)
        by_pattern[k] += by_custom_type[pattern[k].nb_index.custom_type];
    free(by_custom_type);
}

double *tes_list_tuning_weigh_custom_pairs(tes_list_tuning *list_tuning, const tes_model *model)
{
    if (list_tuning->strict || list_tuning->dt == 0 || model->formulae.pairs.count == 0)
        return NULL;
    memset(list_tuning->custom_loss, 0, sizeof list_tuning->custom_loss);
    double *by_pattern = tes_allocate((size_t)model->patterns, sizeof *by_pattern), most = 0;
    for (int k = 0; k < model->nb_sets; k++) {
        const tes_nb_set *nb_set = &model->nb_set[k];
        for (int f = 0; f < nb_set->formulae && has_cutoff(nb_set); f++)
            add_custom_losses(list_tuning, model, k,
                              &model->formulae.pairs.at[nb_set->first_formula + f], by_pattern);
    }
    for (int k = 0; k < model->patterns; k++) most = fmax(most, by_pattern[k]);
    for (int k = 0; k < model->patterns; k++)
        by_pattern[k] = tes_ratio_or_zero(by_pattern[k], most);
    return by_pattern;
}

static bool gb_varies(const tes_model *model, const tes_gb *gb)
{
    for (int stage = 0; stage < TES_GB_STAGES && gb->descriptor.is_custom; stage++)
        if (tes_program_varies(model, &gb->program[stage])) return true;
    return false;
}

/* Only charges tell what a multi-pass force loses with a pair, and a parameter can make that any
 * size. So can the weight of a collective variable, and a many-body force. */
static bool has_unknown_losses(const tes_model *model)
{
    for (int64_t k = 0; k < model->formulae.many_body.forces.count; k++)
        if (isfinite(model->formulae.many_body.forces.at[k].cutoff)) return true;
    for (const tes_nb_set *nb_set = model->nb_set; nb_set < model->nb_set + model->nb_sets;
         nb_set++) {
        const tes_nonbonded *settings = &nb_set->settings;
        if (settings->method == TES_NO_CUTOFF) continue;
        if (model->inner_forces + model->atm_forces > 0 &&
            tes_is_evaluated_apart(&model->formulae.atm, &model->forces[settings->force]) &&
            !settings->no_direct)
            return true;
        if (settings->has_multipass &&
            (nb_set->charge.squares == 0 || gb_varies(model, &nb_set->gb)))
            return true;
    }
    return false;
}

tes_list_tuning tes_list_tuning_make(const tes_model *model, const tes_pair_rule *rules, double dt,
                                     bool strict)
{
    const double scale = fmax(model->buffer_scale, 1);
    strict = strict || scale > 1 || has_unknown_losses(model); /* The shells suit atoms. */
    tes_list_tuning list_tuning = {.dt = dt,
                                   .strict = strict,
                                   .outer = strict ? STRICT_OUTER : OUTER,
                                   .inner = strict ? STRICT_INNER : INNER,
                                   .list_interval = 1,
                                   .prune_every = 1};
    if (model->ellipsoids.exists)
        list_tuning.outer.width =
            fmin(fmax(list_tuning.outer.width, tes_model_cutoff(model) / 4), WIDEST_BUFFER);
    list_tuning.outer.width *= scale;
    list_tuning.inner.width *= scale;
    if (dt == 0) list_tuning.outer.width = list_tuning.inner.width = 0;
    tes_list_tuning_weigh(&list_tuning, model, rules);
    return list_tuning;
}

/* The fastest atom may pass the buffer by no more than before, or it would miss stronger pairs. */
void tes_list_tuning_widen(tes_list_tuning *list_tuning, double width)
{
    tes_buffer *outer = &list_tuning->outer;
    const double beyond = outer->width / outer->largest - outer->width;
    outer->width = width;
    outer->largest = width / (width + beyond);
}

double tes_usual_inner_width(void)
{
    return INNER.width;
}

double tes_list_tuning_travel(const tes_list_tuning *list_tuning)
{
    return list_tuning->outer.excess * list_tuning->outer.width / list_tuning->outer.largest;
}

/* The C library's erfc() may round differently on another processor, and plain arithmetic does not.
 * This is formula 7.1.26 of Abramowitz and Stegun, which is within 2% up to x = 6. */
static double reproducible_erfc(double x)
{
    enum { SQUARINGS = 8 };
    const double y = -x * x / (1 << SQUARINGS), t = 1 / (1 + 0.3275911 * x);
    double gaussian = 1 + y * (1 + y * (0.5 + y * (1.0 / 6 + y * (1.0 / 24 + y * (1.0 / 120)))));
    for (int k = 0; k < SQUARINGS; k++) gaussian *= gaussian;
    return gaussian * t *
           (0.254829592 +
            t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429))));
}

/* Whether a list does for `steps` steps, if they move the atoms by `scale` times an extent. */
static bool holds(const tes_list_tuning *list_tuning, const tes_buffer *buffer,
                  const tes_extent *extent, double scale, int steps)
{
    if (steps == 1) return true; /* A list is fresh on its first step. */
    if (buffer->largest * scale * extent->largest > buffer->width) return false;
    double allowed = buffer->drift * steps * list_tuning->dt;
    for (int weighting = 0; weighting < TES_WEIGHTINGS; weighting++) {
        const double spread = buffer->tails * scale * extent->spread[weighting];
        for (int shell = 0; shell < TES_LOSS_DEPTHS; shell++) {
            const double approach = buffer->width + depth_of(shell),
                         loss = list_tuning->loss[weighting][shell];
            if (approach >= 8 * spread) break;
            if (loss > 0) allowed -= loss * reproducible_erfc(approach / (sqrt(2) * spread)) / 2;
            if (allowed < 0) return false;
        }
    }
    return true;
}

/* The most steps, up to `most`, that a list does for, if each moves the atoms by `scale` times an
 * extent. Displacements grow no faster than that. */
static int lifetime(const tes_list_tuning *list_tuning, const tes_buffer *buffer,
                    const tes_extent *extent, double scale, int most)
{
    int good = 1, bad = most + 1;
    while (bad - good > 1) {
        const int steps = (good + bad) / 2;
        *(holds(list_tuning, buffer, extent, scale * (steps - 1), steps) ? &good : &bad) = steps;
    }
    return good;
}

void tes_list_tuning_start(tes_list_tuning *list_tuning, const tes_extent *speed)
{
    list_tuning->prune_every =
        lifetime(list_tuning, &list_tuning->inner, speed, list_tuning->dt, LONGEST_PRUNING);
    list_tuning->list_interval =
        lifetime(list_tuning, &list_tuning->outer, speed, list_tuning->dt, FIRST_LIST_INTERVAL);
}

static bool inner_holds(const tes_list_tuning *list_tuning, const tes_extent *speed, int steps,
                        double excess)
{
    return holds(list_tuning, &list_tuning->inner, speed, (steps - 1) * list_tuning->dt / excess,
                 steps);
}

/* Virtual sites have no velocities, but have moved at least as fast as they have come far. */
static tes_extent speed_of(const tes_motion *motion, double time)
{
    tes_extent speed = motion->speed;
    speed.largest = fmax(speed.largest, motion->moved.largest / time);
    for (int k = 0; k < TES_WEIGHTINGS; k++)
        speed.spread[k] = fmax(speed.spread[k], motion->moved.spread[k] / time);
    return speed;
}

static tes_buffer squeezed(const tes_buffer *buffer, const tes_motion *motion)
{
    tes_buffer rest = *buffer;
    rest.width -= motion->squeeze;
    return rest;
}

static bool have_held(const tes_list_tuning *list_tuning, const tes_motion *motion, int steps)
{
    const tes_extent speed = speed_of(motion, steps * list_tuning->dt);
    const tes_buffer outer = squeezed(&list_tuning->outer, motion);
    return holds(list_tuning, &outer, &motion->moved, 1 / list_tuning->outer.excess, steps) &&
           inner_holds(list_tuning, &speed, tes_min(list_tuning->prune_every, steps),
                       list_tuning->inner.excess);
}

/* Noise alone must not change the pruning, since a change costs a new step graph. */
static bool is_pruned_too_late(const tes_list_tuning *list_tuning, const tes_extent *speed)
{
    return !inner_holds(list_tuning, speed, list_tuning->prune_every, 1.04);
}

bool tes_lists_can_go_on(const tes_list_tuning *list_tuning, const tes_motion *motion, int steps)
{
    const tes_extent speed = speed_of(motion, steps * list_tuning->dt);
    const tes_buffer outer = squeezed(&list_tuning->outer, motion);
    return have_held(list_tuning, motion, steps) && !is_pruned_too_late(list_tuning, &speed) &&
           holds(list_tuning, &outer, &motion->moved, 1, steps + 1);
}

bool tes_lists_last_further(const tes_list_tuning *list_tuning, const tes_motion *motion, int steps,
                            int further)
{
    const tes_buffer outer = squeezed(&list_tuning->outer, motion);
    const double growth = (double)(steps + further) / steps;
    return have_held(list_tuning, motion, steps) &&
           holds(list_tuning, &outer, &motion->moved, fmax(growth / outer.excess, 1), steps);
}

bool tes_list_tuning_review(tes_list_tuning *list_tuning, const tes_motion *motion, int steps)
{
    const tes_extent speed = speed_of(motion, steps * list_tuning->dt);
    const tes_buffer outer = squeezed(&list_tuning->outer, motion);
    const bool held = have_held(list_tuning, motion, steps);

    const double leeway = list_tuning->strict ? STRICT_LEEWAY : 1;

    const bool must_prune_sooner = is_pruned_too_late(list_tuning, &speed);
    const int pruning =
        lifetime(list_tuning, &list_tuning->inner, &speed,
                 list_tuning->dt * (must_prune_sooner ? 1 : leeway), LONGEST_PRUNING);
    if (must_prune_sooner || pruning > list_tuning->prune_every) list_tuning->prune_every = pruning;

    /* A list interval cut short by a report says little about longer ones. */
    const bool must_end_sooner =
        !holds(list_tuning, &outer, &motion->moved, (steps - 1.0) / steps, steps);
    const int list_interval =
        lifetime(list_tuning, &outer, &motion->moved, (must_end_sooner ? 1 : leeway) / steps,
                 tes_min(2 * steps, LONGEST_LIST_INTERVAL));
    if (must_end_sooner || list_interval > list_tuning->list_interval)
        list_tuning->list_interval = list_interval;
    if (!held) tes_list_tuning_retreat(list_tuning, steps);
    return held;
}

void tes_list_tuning_set_dt(tes_list_tuning *list_tuning, double dt)
{
    const double ratio = fmin(list_tuning->dt / dt, 1);
    list_tuning->dt = dt;
    list_tuning->list_interval = 1 + (int)(ratio * (list_tuning->list_interval - 1));
    list_tuning->prune_every = 1 + (int)(ratio * (list_tuning->prune_every - 1));
}

void tes_list_tuning_retreat(tes_list_tuning *list_tuning, int steps)
{
    list_tuning->list_interval = tes_max(1, steps / 2);
}
