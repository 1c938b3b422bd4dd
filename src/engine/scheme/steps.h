/* The time steps of a CustomIntegrator, within the list intervals and reviews of
 * engine/dynamics.c. Collective unless marked.
 *
 * The lists' lifetimes count list uses (see integrate/scheme/run.h), of which a time step can have
 * any number. */
#ifndef TES_ENGINE_SCHEME_STEPS_H
#define TES_ENGINE_SCHEME_STEPS_H

#include "engine/inspection.h"

/** Whether the present integrator is a CustomIntegrator. Local, like the next. */
bool tes_runs_scheme(const tes_simulation *sim);

/** Whether its next time step will check the lists itself, which takes a new partition. */
bool tes_next_step_is_checked(const tes_simulation *sim);

/** Queues at most `*steps`, and stores how many have ended. After a failure they must be rolled
 * back. */
TES_NODISCARD tes_status tes_queue_scheme_steps(tes_simulation *sim, int *steps, tes_error *err);

/** After such a failure, and before its rollback: whether that may be the lists' fault, or lie
 *  beyond steps that are good. If so, shortens the next try. Local. */
bool tes_retreat_from_failure(tes_simulation *sim, int steps_done);

/** How old the lists are at a review. */
typedef struct {
    int uses;
    bool are_sure;  /**< Whether they have been right, whatever the atoms have done. */
    bool are_spent; /**< Whether the list interval must end. */
} tes_list_age;

/** Adds to the findings what the atoms have done within the steps, of which the list interval has
 *  had so many. */
tes_list_age tes_review_scheme_steps(tes_simulation *sim, int steps, tes_findings *found);

/** Takes the variables, the parameters and the step size that `steps` have left, which the
 *  partition has counted. */
TES_NODISCARD tes_status tes_accept_scheme_steps(tes_simulation *sim, int steps, tes_error *err);

/** The part of a rollback that comes before the atoms return. */
void tes_roll_back_scheme_steps(tes_simulation *sim);

#endif
