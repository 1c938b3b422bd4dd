/* The inside of a context. Collective unless marked. */
#ifndef TES_API_CONTEXT_H
#define TES_API_CONTEXT_H

#include "base/thread.h"
#include "cli/cli.h"
#include "model/edits.h"

/** What has been done to the input. */
typedef struct {
    double *values;  /**< By global parameter. NaN where none has been set. */
    tes_edits edits; /**< On rank 0. */
} tes_changes;

/** The structs that are handed out, and their arrays. */
typedef struct {
    tes_summary summary;
    tes_measurement measurement;
    const char **names;
    double *numbers;
    bool is_measured; /**< Whether the measurement, and the forces that it left, still hold. */
} tes_display;

struct tes_context {
    tes_request request;
    TES_ARRAY(char *) texts; /**< What the request and the input borrow. */
    tes_input input;         /**< On rank 0, as it was read. */
    tes_changes changes;
    tes_simulation *sim;
    tes_display display;
    bool is_busy;
};

/* context.c */

/** Refuses a call from one of its own plug-ins, or after MPI_Finalize(). Local, like the next. */
TES_NODISCARD tes_status tes_context_enter(tes_context *context, tes_error *err);
void tes_context_leave(tes_context *const *context);

/** Starts each public function that has `err`, and holds until it returns. */
#define TES_ENTER(context)                    \
    TES_USE_C_LOCALE();                       \
    TES_TRY(tes_context_enter(context, err)); \
    TES_UNUSED __attribute__((cleanup(tes_context_leave))) tes_context *const entered = context

static inline bool tes_context_is_root(const tes_context *context)
{
    return tes_rank(context->request.comm) == 0;
}

/* display.c */

/** After any change. Local. */
void tes_display_renew(tes_context *context);

/** Unless that is done. */
TES_NODISCARD tes_status tes_display_measure(tes_context *context, tes_error *err);

/* fields.c */

/** Replaces -1 with the index of the only NonbondedForce. Local. */
TES_NODISCARD tes_status tes_resolve_force(const tes_model *model, int *force, tes_error *err);

/* rebuild.c */

/** A copy with blocks of its own. Local, like the next. */
tes_changes tes_changes_copy(const tes_context *context);
void tes_changes_free(tes_changes *changes);

/** Replaces the simulation with one that has these changes, and goes on from where it is. Takes
 *  them over, also on failure. */
TES_NODISCARD tes_status tes_rebuild(tes_context *context, tes_changes *changes, tes_error *err);

#endif
