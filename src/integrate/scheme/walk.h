/* The host's walk through a CustomIntegrator's program (see integrate/scheme/run.h). */
#ifndef TES_INTEGRATE_SCHEME_WALK_H
#define TES_INTEGRATE_SCHEME_WALK_H

#include "integrate/scheme/run.h"

/** Why a walk has stopped. For all but the first two, the caller queues the commands so far, does
 *  as it says, and walks on. */
typedef enum {
    TES_WALK_GOES_ON, /**< Never returned. */
    TES_WALK_ENDS_STEP,
    TES_WALK_NEEDS_SCALARS,   /**< tes_take_scalars() */
    TES_WALK_SETS_PARAMETERS, /**< Apply the foreseen ones. */
    TES_WALK_NEEDS_LISTS,     /**< Repartition if need be, and then tes_walk_after_repartition(). */
    TES_WALK_MOVES_BOX,       /**< tes_take_scheme_move() */
    TES_WALK_LOOPS            /**< The time step has gone on for long: look for a signal. */
} tes_walk_event;

/** Starts with empty caches and slots. Unless the partition `is_new`, it goes on counting the uses
 *  of the lists. Local. */
void tes_start_walk(tes_scheme_run *run, bool is_new, int prune_age, int prune_every,
                    bool checks_lists);

/** Appends commands, within the time step numbered `step`. Collective. */
tes_walk_event tes_walk(tes_scheme_run *run, int64_t step);

/** What is still due after the last time step, or TES_WALK_GOES_ON. Local, like the next. */
tes_walk_event tes_end_walk(tes_scheme_run *run);

void tes_walk_after_repartition(tes_scheme_run *run);

/** Queues the barostat's move. Collective. */
void tes_take_scheme_move(tes_scheme_run *run, int64_t step);

#endif
