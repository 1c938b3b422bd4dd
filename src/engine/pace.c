#include "engine/pace.h"

/* In nm. */
static const double OUTER_BUFFER = 0.25, INNER_BUFFER = 0.05;

/* A buffer covers this many deviations of a pair's approach. */
static const double OUTER_DEVIATIONS = 3, INNER_DEVIATIONS = 2;

/* A span is run again if it needed this much more than a buffer. */
static const double OUTER_EXCESS = 1.15, INNER_EXCESS = 1.3;

enum { FIRST_SPAN = 40, LONGEST_SPAN = 400, LONGEST_PRUNING = 20 };

/* For normal vectors the fourth moment over the second is five times the variance along a line.
 * In a mixture that ratio leans to the fast atoms, which are the ones that matter. */
tes_extent tes_extent_of(double squares, double fourth_powers, double largest_square)
{
    const double variance = squares > 0 ? fourth_powers / (5 * squares) : 0;
    return (tes_extent){sqrt(2 * variance), sqrt(largest_square)};
}

tes_pace tes_pace_make(double dt, double cutoff)
{
    return (tes_pace){.dt = dt,
                      .outer_buffer = dt > 0 ? OUTER_BUFFER : 0,
                      .inner_buffer = dt > 0 ? INNER_BUFFER : 0,
                      .leeway = 0.15 * cutoff,
                      .span = 1,
                      .prune_every = 1};
}

double tes_pace_travel(const tes_pace *pace)
{
    return OUTER_EXCESS * (pace->outer_buffer + pace->leeway);
}

/* The share of a buffer that `scale` times an extent uses up. */
static double use_of(const tes_pace *pace, double buffer, double deviations, tes_extent extent,
                     double scale)
{
    return scale * fmax(deviations * extent.spread / buffer, extent.largest / (buffer + pace->leeway));
}

/* Over so few steps atoms fly straight, or less far. */
static double inner_use_per_step(const tes_pace *pace, tes_extent speed)
{
    return use_of(pace, pace->inner_buffer, INNER_DEVIATIONS, speed, pace->dt);
}

static int steps_within(double steps, int most)
{
    return (int)fmax(1, fmin(steps, most));
}

void tes_pace_start(tes_pace *pace, tes_extent speed)
{
    pace->prune_every = steps_within(1 + 1 / inner_use_per_step(pace, speed), LONGEST_PRUNING);
    pace->span = steps_within(1 / use_of(pace, pace->outer_buffer, OUTER_DEVIATIONS, speed, pace->dt),
                              FIRST_SPAN);
}

/* Changes only for a clear reason, since a change costs a new recording of the steps. */
static void adjust_pruning(tes_pace *pace, double use_per_step)
{
    const int fitting = steps_within(1 + 1 / use_per_step, LONGEST_PRUNING);
    if ((pace->prune_every - 1) * use_per_step > 1.05 || fitting > pace->prune_every)
        pace->prune_every = fitting;
}

bool tes_pace_review(tes_pace *pace, const tes_motion *motion, int steps)
{
    const double outer_use = use_of(pace, pace->outer_buffer, OUTER_DEVIATIONS, motion->moved, 1);
    const double per_step = inner_use_per_step(pace, motion->speed);
    const double inner_use = (tes_min(pace->prune_every, steps) - 1) * per_step;
    adjust_pruning(pace, per_step);
    if (steps > 1 && (outer_use > OUTER_EXCESS || inner_use > INNER_EXCESS)) {
        tes_pace_retreat(pace, steps);
        return false;
    }
    /* Displacements grow no faster than time, so scaling the span is safe. A span cut short by a
     * report says little about longer ones. */
    const int fitting = steps_within(steps * fmin(2, 1 / outer_use), LONGEST_SPAN);
    if (outer_use > 1 || fitting > pace->span) pace->span = fitting;
    return true;
}

void tes_pace_retreat(tes_pace *pace, int steps)
{
    pace->span = tes_max(1, steps / 2);
}
