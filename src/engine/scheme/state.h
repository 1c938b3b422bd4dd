/* What the engine keeps for a CustomIntegrator or a CompoundIntegrator. */
#ifndef TES_ENGINE_SCHEME_STATE_H
#define TES_ENGINE_SCHEME_STATE_H

#include "integrate/scheme/run.h"

/** Commands that have been queued before, and have the step graph of their place. */
typedef struct {
    tes_scheme_command *commands;
    int64_t count, graph_epoch, last_use;
    int force_range;
    bool is_recorded;
} tes_known_commands;

typedef struct {
    tes_scheme_run run;
    tes_known_commands known[TES_STEP_GRAPHS];
    int64_t uses;       /**< Of those, so far. */
    bool has_run_plain; /**< Since the ranks last agreed whether their graphs are stale. */

    int most_list_uses; /**< In one time step, among those that were last reviewed. */
    int list_uses[2];   /**< The same for the steps that are queued, and in the last of them. */
    bool has_backup; /**< Whether those have repartitioned, so that a rollback needs the backup. */
    tes_box backup_box;
    bool was_interrupted; /**< By a signal, inside a time step. */
} tes_scheme_state;

#endif
