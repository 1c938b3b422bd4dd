/* One evaluation of the forces, as work queued on the back end's streams. Collective unless marked.
 */
#ifndef TES_FORCES_EVALUATE_H
#define TES_FORCES_EVALUATE_H

#include "forces/module.h"

/** Queues an evaluation that adds to the forces in place, and to the sums. */
void tes_queue_forces(tes_forces *forces, tes_force_request request);

/** Removes the forces and torques that an evaluation outside a step has left. Local. */
void tes_clear_forces(tes_forces *forces);

/** Claims TES_SET_CONSTRAINED, unless that has been done since the repartition. */
void tes_claim_constrained_terms(tes_forces *forces);

/** Queues all forces anew, with fresh lists and sums. `nb_set` is as in tes_force_request. */
void tes_queue_forces_afresh(tes_forces *forces, unsigned outputs, int nb_set);

/** Evaluates all forces anew, and returns their sums, to be released with free(). */
double *tes_evaluate(tes_forces *forces, unsigned outputs);

/** tes_evaluate() with the scheduled parameters of the step before, but for the constant terms.
 *  Another evaluation must follow before any step. */
double *tes_evaluate_before_switch(tes_forces *forces, unsigned outputs);

#endif
