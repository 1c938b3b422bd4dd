/* New parameters for a context's forces. They take the cheapest of three ways that is exact: a few
 * numbers are overwritten, the model's tables are replaced, or the simulation is built anew. */
#include <inttypes.h>
#include <stdlib.h>

#include "api/context.h"
#include "engine/live/revision.h"

_Static_assert((int)TES_PARTICLE_OFFSETS == TES_PART_PARTICLE_OFFSETS &&
                   (int)TES_EXCEPTION_OFFSETS == TES_PART_EXCEPTION_OFFSETS &&
                   (int)TES_FORCE_CONSTANT == TES_PART_FORCE_CONSTANT &&
                   (int)TES_ACCEPTORS == TES_PART_ACCEPTORS &&
                   (int)TES_FIRST_TABLE == TES_PART_FIRST_TABLE,
               "the interface numbers the parts as checkpoints do");

typedef TES_ARRAY(tes_revision) revisions;

/* Any other number than those that have a name stands for true. */
static int part_of(const tes_update *update)
{
    const int part = update->exceptions;
    const bool is_named =
        (part >= TES_PARTICLE_OFFSETS && part <= TES_ACCEPTORS) || part >= TES_FIRST_TABLE;
    return is_named ? part : part != 0;
}

static tes_status revise(tes_context *context, const tes_update *update, revisions *made,
                         tes_error *err)
{
    int force = update->force;
    if (context->input.dialect == TES_GROMACS_DIALECT)
        return TES_FAIL(err, TES_EINPUT,
                        "updating the parameters of GROMACS input is not supported");
    if (context->input.dialect == TES_LAMMPS_DIALECT)
        return TES_FAIL(err, TES_EINPUT,
                        "updating the parameters of a LAMMPS script is not supported");
    TES_TRY(tes_resolve_force(tes_simulation_model(context->sim), &force, err));
    if (!context->revised) {
        const tes_input copy = tes_input_copy(&context->input);
        context->revised = tes_duplicate(&copy, 1, sizeof copy);
    }
    tes_revision revision = {0};
    TES_TRY(
        tes_find_items(&context->revised->system, force, part_of(update), &revision.items, err));
    if (update->count < 0 || update->width != revision.items.width)
        return TES_FAIL(err, TES_EINPUT,
                        "force %d takes %d numbers for each item, but is given %" PRId64 " by %d",
                        force, revision.items.width, update->count, update->width);
    const tes_status status =
        tes_revise(&revision, update->indices, update->values, update->count, err);
    if (revision.changed.count > 0) TES_APPEND(*made, revision);
    return status;
}

static tes_status overwrite(const tes_context *context, tes_simulation *sim, const revisions *made,
                            bool *is_done, tes_error *err)
{
    return tes_overwrite_values(sim, context->revised ? &context->revised->system : NULL, made->at,
                                (int)made->count, is_done, err);
}

/* An evaluator that cannot follow so is built again when it is next needed. */
static void update_evaluators(tes_context *context, const revisions *made)
{
    int64_t kept = 0;
    for (int64_t k = 0; k < context->evaluators.count; k++) {
        const tes_evaluator own = context->evaluators.at[k];
        bool is_done;
        if (overwrite(context, own.sim, made, &is_done, &(tes_error){0}) == TES_OK && is_done)
            context->evaluators.at[kept++] = own;
        else
            tes_simulation_destroy(own.sim);
    }
    context->evaluators.count = kept;
}

static tes_status follow(tes_context *context, const revisions *made, tes_error *err)
{
    bool is_done;
    TES_TRY(overwrite(context, context->sim, made, &is_done, err));
    if (!is_done) {
        tes_recipe recipe = tes_recipe_of(context, &context->changes, context->revised);
        const tes_status status =
            tes_replace_tables(context->sim, &recipe.input, &recipe.options, &is_done, err);
        tes_recipe_free(&recipe);
        TES_TRY(status);
        context->replaced.tables += is_done;
    }
    if (is_done) {
        update_evaluators(context, made);
        return TES_OK;
    }
    tes_changes changes = tes_changes_copy(context);
    return tes_rebuild(context, &changes, err);
}

tes_status tes_context_update(tes_context *context, const tes_update *updates, int count,
                              tes_error *err)
{
    TES_ENTER(context);
    revisions made = {0};
    tes_status status = TES_OK;
    for (int k = 0; k < count && status == TES_OK && tes_context_is_root(context); k++)
        status = revise(context, &updates[k], &made, err);
    status = tes_agree(context->request.comm, status, err);
    bool has_changed = made.count > 0;
    tes_broadcast(context->request.comm, &has_changed, sizeof has_changed);
    if (status == TES_OK && has_changed) {
        status = follow(context, &made, err);
        tes_state_cache_renew(context);
    }
    for (int64_t k = made.count - 1; k >= 0; k--) {
        if (status != TES_OK) tes_undo_revision(&made.at[k]);
        tes_revision_free(&made.at[k]);
    }
    free(made.at);
    return status;
}
