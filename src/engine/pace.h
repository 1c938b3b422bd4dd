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

/** What a list reaches beyond the cutoff, and the displacements that this is good for. */
typedef struct {
    double width;           /**< In nm. */
    double spread, largest; /**< It should cover these multiples of their extent. */
    double excess;          /**< A span that needed this many widths is run again. */
} tes_buffer;

typedef struct {
    double dt;
    tes_buffer outer, inner;
    int span;        /**< Steps between repartitions. */
    int prune_every; /**< Steps between prunings. */
} tes_pace;

/** From the sums of the second and fourth powers of the lengths, and the largest square. */
tes_extent tes_extent_of(double squares, double fourth_powers, double largest_square);

/** With `dt` 0 nothing moves, and there are no buffers. A strict pace misses no pair. */
tes_pace tes_pace_make(double dt, bool strict);

/** How far a span that passes can have moved an atom. */
double tes_pace_travel(const tes_pace *pace);

/** Sets the first lifetimes. */
void tes_pace_start(tes_pace *pace, tes_extent speed);

/** Whether the lists held over a span of `steps`. Either way, adjusts the lifetimes. */
bool tes_pace_review(tes_pace *pace, const tes_motion *motion, int steps);

/** Halves the span, after one of `steps` has gone wrong. */
void tes_pace_retreat(tes_pace *pace, int steps);

#endif
