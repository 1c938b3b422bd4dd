/* How long pair lists live.
 *
 * The buffers are fixed, and the lifetimes follow from how the atoms are seen to move: a span of
 * steps between two repartitions is checked when it ends, and run again in shorter spans if the
 * atoms outran a buffer. Nothing here depends on the clock. All local. */
#ifndef TES_ENGINE_PACE_H
#define TES_ENGINE_PACE_H

#include "base/portable.h"

/** The sizes of one vector over all atoms. */
typedef struct {
    double spread;  /**< The deviation, along a line, of the difference between two fast atoms'. */
    double largest;
} tes_extent;

typedef struct {
    tes_extent moved, speed;
} tes_motion;

typedef struct {
    double dt;
    double outer_buffer, inner_buffer;
    double leeway;   /**< How far the single fastest atom may pass a buffer. */
    int span;        /**< Steps between repartitions. */
    int prune_every; /**< Steps between prunings. */
} tes_pace;

/** From the sums of the second and fourth powers of the lengths, and the largest square. */
tes_extent tes_extent_of(double squares, double fourth_powers, double largest_square);

/** With `dt` 0 nothing moves, and there are no buffers. */
tes_pace tes_pace_make(double dt, double cutoff);

/** How far a span that passes can have moved an atom. */
double tes_pace_travel(const tes_pace *pace);

/** Sets the first lifetimes. */
void tes_pace_start(tes_pace *pace, tes_extent speed);

/** Whether the lists held over a span of `steps`. Either way, adjusts the lifetimes. */
bool tes_pace_review(tes_pace *pace, const tes_motion *motion, int steps);

/** Halves the span, after one of `steps` has gone wrong. */
void tes_pace_retreat(tes_pace *pace, int steps);

#endif
