/* The inside of a context. Collective unless marked. */
#ifndef TES_API_CONTEXT_H
#define TES_API_CONTEXT_H

#include "base/thread.h"
#include "options/request.h"
#include "system/edits/edits.h"

enum { TES_SETTINGS = TES_SETTING_FORCE_GROUPS + 1 };

/** What the caller has changed since the input was read. */
typedef struct {
    double *values;               /**< By global parameter. NaN where none has been set. */
    double setting[TES_SETTINGS]; /**< Likewise, by tes_setting_id. */
    bool has_own_clock;           /**< Whether the integrator's state has been set. */
} tes_changes;

/** A second simulation, which has other force groups and takes no steps. */
typedef struct {
    tes_simulation *sim;
    uint32_t groups;
    int64_t version; /**< The context's, when it was last evaluated. */
    tes_energies energies;
} tes_evaluator;

/** The summary and the measurement that the caller is given, and their arrays. */
typedef struct {
    tes_summary summary;
    tes_measurement measurement;
    const char **names;
    double *values;
    int32_t *carried;
    tes_integrator_variable *variables;
    const char **integrator_types;
    tes_energies energies; /**< As far as `is_evaluated` says. */
    bool is_evaluated; /**< Whether the potential energies, and the forces in place, still hold. */
    bool is_measured;  /**< Whether the whole measurement does too. */
    tes_group_energy group_energy;
} tes_state_cache;

struct tes_context {
    tes_request request;
    TES_ARRAY(char *) texts; /**< The strings that the request and the input borrow. */
    tes_input input;         /**< On rank 0, as it was read. */
    tes_input *revised;      /**< On rank 0: that with the updates. NULL before the first. */
    tes_changes changes;
    tes_simulation *sim;
    TES_ARRAY(tes_evaluator) evaluators; /**< The one that was used last comes last. */
    tes_state_cache state_cache;
    int64_t version; /**< Counts the changes. */
    struct {
        int64_t tables, simulations;
    } replaced; /**< How often those have been, since a change could not be made more cheaply. */
    bool is_busy;
};

/* context.c */

/** Marks the context as busy. Refuses a call from one of its own plug-ins, or after MPI_Finalize().
 * Local. */
TES_NODISCARD tes_status tes_context_enter(tes_context *context, tes_error *err);
/** Undoes tes_context_enter(). Local. */
void tes_context_leave(tes_context *const *context);

/** Waits for any queued steps. */
TES_NODISCARD tes_status tes_context_catch_up(tes_context *context, tes_error *err);

/** Starts a public function that leaves queued steps alone. The context is busy until it returns.
 */
#define TES_ENTER_AT_ONCE(context)            \
    TES_USE_C_LOCALE();                       \
    TES_TRY(tes_context_enter(context, err)); \
    TES_UNUSED __attribute__((cleanup(tes_context_leave))) tes_context *const entered = context

/** Starts each other public function that has `err`. */
#define TES_ENTER(context)      \
    TES_ENTER_AT_ONCE(context); \
    TES_TRY(tes_context_catch_up(context, err))

/** Refuses what needs an integrator, in a context without one. Local. */
TES_NODISCARD tes_status tes_require_integrator(const tes_context *context, const char *what,
                                                tes_error *err);

/* start.c */

/** Gives an input that has just been read the arrays and the flags of a start. Local. */
TES_NODISCARD tes_status tes_take_start(const tes_start *start, tes_input *input, tes_error *err);

/* changes.c */

/** Refuses vectors that are not finite. Local, like the next. */
TES_NODISCARD tes_status tes_check_vectors(const double *values, int64_t count, const char *noun,
                                           tes_error *err);
TES_NODISCARD tes_status tes_take_box(const double *values, tes_box *box, tes_error *err);

static inline bool tes_context_is_root(const tes_context *context)
{
    return tes_rank(context->request.comm) == 0;
}

/* state_cache.c */

/** Renews the summary and drops the cached measurement, after any change to the context. Local. */
void tes_state_cache_renew(tes_context *context);

/** The part of that which a new value of an integrator's variable needs. Local. */
void tes_follow_variables(tes_context *context);

/** Evaluates energies and forces, unless the cached ones are still valid. */
TES_NODISCARD tes_status tes_state_cache_measure(tes_context *context, tes_error *err);

/** The same for the potential energies and the forces alone, which need not be finite. */
TES_NODISCARD tes_status tes_state_cache_evaluate(tes_context *context, tes_error *err);

/** Lists an evaluation's derivatives by global parameter. Local. */
void tes_list_derivatives(const tes_model *model, const tes_energies *energies,
                          double *derivatives);

/* fields.c */

/** Fills `values` on each rank where that is not NULL, from one of the context's simulations.
 * TES_FIELD_CHARGES stands for the energy's derivatives by the charges. */
void tes_deliver_field(const tes_context *context, tes_simulation *sim, uint32_t field,
                       double *values);

/** Gives rank 0's numbers to each other rank whose `rows` is not NULL. */
void tes_share_rows(MPI_Comm comm, double *rows, size_t count);

/** Replaces -1 with the index of the only NonbondedForce. Local. */
TES_NODISCARD tes_status tes_resolve_force(const tes_model *model, int *force, tes_error *err);

/* settings.c */

/** Gives a simulation that has just been built the settings that it did not take while loading. */
TES_NODISCARD tes_status tes_apply_settings(const tes_context *context, const tes_changes *changes,
                                            tes_simulation *sim, tes_error *err);

/** Local. */
TES_NODISCARD tes_status tes_check_setting(const tes_context *context, tes_setting_id setting,
                                           double value, tes_error *err);

/* groups.c */

/** Builds a simulation of some force groups that takes no steps, with the context's positions, box
 * and parameters. */
TES_NODISCARD tes_status tes_make_companion(tes_context *context, uint32_t groups, bool minimizes,
                                            tes_simulation **sim, tes_error *err);

/** Destroys the evaluators. */
void tes_drop_evaluators(tes_context *context);

/* rebuild.c */

/** A deep copy of the context's changes. Local. */
tes_changes tes_changes_copy(const tes_context *context);

/** What a simulation is built from. Only the options count on ranks other than 0. */
typedef struct {
    tes_input input;
    tes_options options;
} tes_recipe;

/** The input with these changes. `revised` is NULL for the input as it was read. Local. */
tes_recipe tes_recipe_of(const tes_context *context, const tes_changes *changes,
                         const tes_input *revised);
void tes_recipe_free(tes_recipe *recipe);

/** Frees an input that has been allocated, or NULL. Local. */
void tes_revised_free(tes_input *revised);

/** Goes on in double precision, for good, since the particles have spread too far for mixed. */
TES_NODISCARD tes_status tes_change_to_double(tes_context *context, tes_error *err);

/** Replaces the simulation with one that has these changes, and goes on from where it is. Takes the
 * changes over, also on failure. */
TES_NODISCARD tes_status tes_rebuild(tes_context *context, tes_changes *changes, tes_error *err);

#endif
