/* How long pair lists live.
 *
 * The buffers are fixed, and the lifetimes follow from how the atoms are seen to move: a span of
 * steps between two repartitions is checked when it ends, and run again in shorter spans if the
 * atoms outran a buffer. Nothing here depends on the clock. All local. */
#ifndef TES_ENGINE_PACE_H
#define TES_ENGINE_PACE_H

#include "model/scheme.h"
#include "pass/observe.h"
#include "physics/pair.h"

/** The sizes of one vector over all atoms. */
typedef struct {
    /** The deviation, along a line, of the difference between two atoms' vectors. */
    double spread[TES_WEIGHTINGS];
    double largest;
} tes_extent;

typedef struct {
    tes_extent moved, speed;
    double squeeze; /**< By how much a change of the box can have brought listed atoms closer, in
                       nm. */
} tes_motion;

/** What a list reaches beyond the cutoff, and what it has to achieve. */
typedef struct {
    double width; /**< In nm. */
    double drift; /**< The most that missed pairs may cause, in kJ/mol/ps for each atom. */
    double tails; /**< Widens the spread, where displacements have longer tails than normal ones. */
    double largest; /**< The width must cover this multiple of the largest displacement. */
    double excess;  /**< A span is run again if its displacements are this many times too large. */
} tes_buffer;

enum { TES_PACE_DEPTHS = 32 };

typedef struct {
    double dt;
    bool strict;
    tes_buffer outer, inner;
    /** The energy, for each atom, that is lost by missing a thin shell at each depth inside the
     *  cutoff. */
    double loss[TES_WEIGHTINGS][TES_PACE_DEPTHS];
    int span;        /**< Steps between repartitions. */
    int prune_every; /**< Steps between prunings. */
} tes_pace;

/** From the sums that `watch` makes for one vector, and its largest square. */
tes_extent tes_extent_of(const double *sums, double largest_square);

/** With `dt` 0 nothing moves, and there are no buffers. A strict pace misses no pair. */
tes_pace tes_pace_make(const tes_model *model, const tes_pair_rule *rules, double dt, bool strict);

/** Renews the losses, for the model's density. `rules` are its layers'. */
void tes_pace_weigh(tes_pace *pace, const tes_model *model, const tes_pair_rule *rules);

/** How far a span that passes can have moved an atom. */
double tes_pace_travel(const tes_pace *pace);

/** Sets the first lifetimes. */
void tes_pace_start(tes_pace *pace, const tes_extent *speed);

/** Whether the lists held over a span of `steps`. Either way, adjusts the lifetimes. */
bool tes_pace_review(tes_pace *pace, const tes_motion *motion, int steps);

/** Halves the span, after one of `steps` has gone wrong. */
void tes_pace_retreat(tes_pace *pace, int steps);

#endif
