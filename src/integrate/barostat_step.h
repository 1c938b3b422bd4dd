/* A step on which the barostat acts. Collective unless marked.
 *
 * A Monte Carlo move is judged on the device, so the host can go on queueing steps. It calls these
 * four functions in turn, and the last one as late as it can. */
#ifndef TES_INTEGRATE_BAROSTAT_STEP_H
#define TES_INTEGRATE_BAROSTAT_STEP_H

#include "integrate/stepper.h"

/** Draws the move of the step numbered `step`. Returns whether it strains the box so much that both
 *  this step and the next must prune the inner lists. */
bool tes_propose_move(tes_stepper *stepper, int64_t step);

/** Queues that step, as tes_queue_step() does a plain one. Unless it is NULL, `known_force` has
 *  the owned atoms' forces from before the move, which a refusal restores bit for bit. */
void tes_queue_move(tes_stepper *stepper, int64_t step, bool prune, void *known_force);

/** Queues the verdict's way to the host. Local. */
void tes_request_verdict(tes_stepper *stepper);

/** Waits for any verdict that is on its way. Until then the host has the box, and the barostat's
 *  state, from before the move. Local. */
void tes_take_verdict(tes_stepper *stepper);

/** Whether a step graph of tes_queue_move() can outlast a repartition. Local. */
bool tes_moves_can_be_recorded(const tes_stepper *stepper);

/** Makes room for the moves, so that they allocate nothing. Call it in each repartition. */
void tes_prepare_moves(tes_stepper *stepper);

/** Takes a step of stochastic cell rescaling, and waits for the device. Returns whether the next
 *  step must prune the inner lists. */
bool tes_take_rescaling_step(tes_stepper *stepper, int64_t step, bool prune);

#endif
