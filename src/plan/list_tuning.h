/* How long pair lists live.
 *
 * The buffers are fixed, and the lifetimes follow from how the atoms are seen to move: a list
 * interval, the steps between two repartitions, is checked when it ends, and run again in shorter
 * ones if the atoms outran a buffer. Nothing here depends on wall time. All local. */
#ifndef TES_PLAN_LIST_TUNING_H
#define TES_PLAN_LIST_TUNING_H

#include "kernels/pass/observe.h"
#include "model/ewald/params.h"
#include "physics/pair.h"

/** The sizes of one vector over all atoms. */
typedef struct {
    /** The deviation, along a line, of the difference between two atoms' vectors. */
    double spread[TES_WEIGHTINGS];
    double largest;
} tes_extent;

typedef struct {
    tes_extent moved, speed;
    /** By how much a change of the box can have brought listed atoms closer, in nm. */
    double squeeze;
} tes_motion;

/** What a list reaches beyond the cutoff, and what it has to achieve. */
typedef struct {
    double width; /**< In nm. */
    double drift; /**< The most energy drift from missed pairs, in kJ/mol/ps for each atom. */
    double tails; /**< Widens the spread, where displacements have longer tails than normal ones. */
    double largest; /**< The width must cover this multiple of the largest displacement. */
    double excess;  /**< Displacements this many times too large repeat the list interval. */
} tes_buffer;

enum { TES_LOSS_DEPTHS = 56 };

typedef struct {
    double dt;
    bool strict;
    tes_buffer outer, inner;
    /** The energy, for each atom, that is lost by missing a thin shell at each depth inside the
     *  cutoff. */
    double loss[TES_WEIGHTINGS][TES_LOSS_DEPTHS];
    double custom_loss[TES_LOSS_DEPTHS]; /**< The custom pair forces' loss, at unit density. */
    int list_interval;                   /**< Steps between repartitions. */
    int prune_every;                     /**< Steps between prunings. */
} tes_list_tuning;

/** An extent, from the sums that `watch` makes for one vector, and its largest square. */
tes_extent tes_extent_of(const double *sums, double largest_square);

/** Chooses the buffers. With `dt` 0 nothing moves, and there are none. Strict lists miss no
 *  pair. */
tes_list_tuning tes_list_tuning_make(const tes_model *model, const tes_pair_rule *rules, double dt,
                                     bool strict);

/** Gives estimated lists a wider outer buffer. */
void tes_list_tuning_widen(tes_list_tuning *list_tuning, double width);

/** Renews the losses, for the model's density. `rules` are those of its nonbonded sets. */
void tes_list_tuning_weigh(tes_list_tuning *list_tuning, const tes_model *model,
                           const tes_pair_rule *rules);

/** Renews the custom pair forces' losses, for tes_list_tuning_weigh() to take in. Returns what
 * `watch` needs as its `custom_work`, to be released with free(), or NULL if they play no part. */
double *tes_list_tuning_weigh_custom_pairs(tes_list_tuning *list_tuning, const tes_model *model);

/** How far a list interval that passes can have moved an atom. */
double tes_list_tuning_travel(const tes_list_tuning *list_tuning);

/** Sets the first lifetimes. */
void tes_list_tuning_start(tes_list_tuning *list_tuning, const tes_extent *speed);

/** Whether the lists have held over the first `steps` of a list interval, and need no retuning
 * before the next. */
bool tes_lists_can_go_on(const tes_list_tuning *list_tuning, const tes_motion *motion, int steps);

/** Whether they have held, and would for `further` steps even if the atoms flew on straight. */
bool tes_lists_last_further(const tes_list_tuning *list_tuning, const tes_motion *motion, int steps,
                            int further);

/** Takes another time step. A longer one shortens the lifetimes. */
void tes_list_tuning_set_dt(tes_list_tuning *list_tuning, double dt);

/** Whether the lists held over a list interval of `steps`. Either way, adjusts the lifetimes.
 * Like the first lifetimes, the results are the same on every host. */
bool tes_list_tuning_review(tes_list_tuning *list_tuning, const tes_motion *motion, int steps);

/** Halves the list interval, after one of `steps` has gone wrong. */
void tes_list_tuning_retreat(tes_list_tuning *list_tuning, int steps);

/** The inner buffer of a list that is not strict, in nm. */
double tes_usual_inner_width(void);

#endif
