#include "engine/pace.h"

/* In double precision a buffer covers the two fastest atoms flying at each other. */
static const tes_buffer STRICT_OUTER = {.width = 0.3, .largest = 2.3, .excess = 1.15};
static const tes_buffer STRICT_INNER = {.width = 0.1, .largest = 2.6, .excess = 1.3};

/* In mixed precision it covers nearly all pairs, and the rest are missed close to the cutoff. */
static const tes_buffer OUTER = {.width = 0.25, .spread = 3, .largest = 0.65, .excess = 1.15};
static const tes_buffer INNER = {.width = 0.05, .spread = 2, .largest = 0.3, .excess = 1.3};

enum { FIRST_SPAN = 40, LONGEST_SPAN = 400, LONGEST_PRUNING = 20 };

/* For normal vectors the fourth moment over the second is five times the variance along a line.
 * In a mixture that ratio leans to the fast atoms, which are the ones that matter. */
tes_extent tes_extent_of(double squares, double fourth_powers, double largest_square)
{
    const double variance = squares > 0 ? fourth_powers / (5 * squares) : 0;
    return (tes_extent){sqrt(2 * variance), sqrt(largest_square)};
}

tes_pace tes_pace_make(double dt, bool strict)
{
    tes_pace pace = {.dt = dt,
                     .outer = strict ? STRICT_OUTER : OUTER,
                     .inner = strict ? STRICT_INNER : INNER,
                     .span = 1,
                     .prune_every = 1};
    if (dt == 0) pace.outer.width = pace.inner.width = 0;
    return pace;
}

double tes_pace_travel(const tes_pace *pace)
{
    return pace->outer.excess * pace->outer.width / pace->outer.largest;
}

/* The share of a buffer that these displacements use up. */
static double use_of(const tes_buffer *buffer, tes_extent moved)
{
    return fmax(buffer->spread * moved.spread, buffer->largest * moved.largest) / buffer->width;
}

static int steps_within(double steps, int most)
{
    return (int)fmax(1, fmin(steps, most));
}

/* Over so few steps atoms fly straight, or less far. A list is fresh on its first step. */
static int fitting_pruning(const tes_pace *pace, tes_extent speed)
{
    return steps_within(1 + 1 / (pace->dt * use_of(&pace->inner, speed)), LONGEST_PRUNING);
}

static double inner_use(const tes_pace *pace, tes_extent speed, int steps)
{
    return (tes_min(pace->prune_every, steps) - 1) * pace->dt * use_of(&pace->inner, speed);
}

void tes_pace_start(tes_pace *pace, tes_extent speed)
{
    pace->prune_every = fitting_pruning(pace, speed);
    pace->span = steps_within(1 / (pace->dt * use_of(&pace->outer, speed)), FIRST_SPAN);
}

bool tes_pace_review(tes_pace *pace, const tes_motion *motion, int steps)
{
    const double outer_use = use_of(&pace->outer, motion->moved);
    const bool held = steps == 1 || (outer_use <= pace->outer.excess &&
                                     inner_use(pace, motion->speed, steps) <= pace->inner.excess);

    /* Noise alone must not change the pruning, since a change costs a new recording of the steps. */
    const int pruning = fitting_pruning(pace, motion->speed);
    if (pruning > pace->prune_every || inner_use(pace, motion->speed, LONGEST_PRUNING) > 1.05)
        pace->prune_every = pruning;

    /* Displacements grow no faster than time, so scaling the span is safe. A span cut short by a
     * report says little about longer ones. */
    const int span = steps_within(steps * fmin(2, 1 / outer_use), LONGEST_SPAN);
    if (outer_use > 1 || span > pace->span) pace->span = span;
    if (!held) tes_pace_retreat(pace, steps);
    return held;
}

void tes_pace_retreat(tes_pace *pace, int steps)
{
    pace->span = tes_max(1, steps / 2);
}
