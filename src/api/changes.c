/* Changing the state and the parameters of a context. */
#include <inttypes.h>
#include <string.h>

#include "api/context.h"
#include "model/validate.h"
#include "setup/dialect.h"

static tes_status check_finite(const double *values, int64_t count, const char *noun,
                               tes_error *err)
{
    static const double LARGEST = 1e100;
    for (int64_t k = 0; values && k < 3 * count; k++)
        if (!(fabs(values[k]) < LARGEST))
            return TES_FAIL(err, TES_EINPUT, "the %s %" PRId64 " has a component of %g", noun,
                            k / 3, values[k]);
    return TES_OK;
}

static tes_status take_box(const double *values, tes_box *box, tes_error *err)
{
    TES_TRY(check_finite(values, 3, "box vector", err));
    const tes_dvec *edge = (const tes_dvec *)values;
    for (int axis = 0; axis < 3; axis++) TES_TRY(tes_check_edge(axis, edge[axis], err));
    *box = tes_box_make(edge[0], edge[1], edge[2]);
    return TES_OK;
}

static tes_status check_state(const tes_context *context, const double *positions,
                              const double *velocities, const double *box, tes_new_state *new_state,
                              tes_error *err)
{
    const tes_model *model = tes_simulation_model(context->sim);
    *new_state = (tes_new_state){
        positions, velocities, box, (const tes_dvec *)positions, (const tes_dvec *)velocities,
        model->box};
    const tes_dialect *dialect = tes_dialect_of(model->dialect);
    if (!dialect->can_set_state)
        return TES_FAIL(err, TES_EINPUT, "setting the state of a %s is not supported",
                        dialect->noun);
    TES_TRY(check_finite(positions, model->atoms, "position of particle", err));
    TES_TRY(check_finite(velocities, model->atoms, "velocity of particle", err));
    if (box) TES_TRY(take_box(box, &new_state->box, err));
    for (int64_t first = 0; positions && first < model->atoms;
         first += tes_model_atoms_per_copy(model))
        TES_TRY(tes_validate_positions(&context->input, "the new positions", &new_state->box,
                                       new_state->positions + first, err));
    return TES_OK;
}

tes_status tes_context_set_state(tes_context *context, const double *positions,
                                 const double *velocities, const double *box, tes_error *err)
{
    TES_ENTER(context);
    tes_new_state new_state;
    TES_TRY(TES_ON_ROOT(context->request.comm,
                        check_state(context, positions, velocities, box, &new_state, err), err));
    tes_broadcast(context->request.comm, &new_state, sizeof new_state);
    const tes_status status = tes_simulation_set_state(context->sim, &new_state, err);
    tes_state_cache_renew(context);
    return status;
}

static tes_status find_parameter(const tes_model *model, const char *name, int *index,
                                 tes_error *err)
{
    *index = tes_find_parameter(&(tes_parameters){model->parameters, model->parameter_count, 0},
                                name ? name : "");
    if (*index < 0)
        return TES_FAIL(err, TES_EINPUT, "there is no global parameter %.200s",
                        name ? name : "without a name");
    if (tes_is_scheduled(&model->live_parameters, *index))
        return TES_FAIL(err, TES_EINPUT, "%s follows a --schedule, so it cannot be set", name);
    return TES_OK;
}

tes_status tes_context_set_parameter(tes_context *context, const char *name, double value,
                                     tes_error *err)
{
    TES_ENTER(context);
    const tes_model *model = tes_simulation_model(context->sim);
    int index;
    TES_TRY(find_parameter(model, name, &index, err));
    if (!isfinite(value))
        return TES_FAIL(err, TES_EINPUT, "%s is given %g, but must be finite", name, value);
    if (!model->parameters[index].varies) {
        tes_changes changes = tes_changes_copy(context);
        changes.values[index] = value;
        return tes_rebuild(context, &changes, err);
    }
    double *values = context->changes.values;
    const double before = values[index];
    values[index] = value;
    const tes_status status = tes_simulation_set_parameters(context->sim, values, err);
    if (status != TES_OK) values[index] = before;
    tes_state_cache_renew(context);
    return status;
}

static tes_status add_edits(const tes_context *context, const tes_update *update, tes_edits *edits,
                            tes_error *err)
{
    int force = update->force, width;
    if (context->input.dialect == TES_GROMACS_DIALECT)
        return TES_FAIL(err, TES_EINPUT,
                        "updating the parameters of GROMACS input is not supported");
    TES_TRY(tes_resolve_force(tes_simulation_model(context->sim), &force, err));
    TES_TRY(tes_edit_width(&context->input.system, force, update->exceptions, &width, err));
    if (update->count < 0 || update->width != width)
        return TES_FAIL(err, TES_EINPUT,
                        "force %d takes %d numbers for each item, but is given %" PRId64 " by %d",
                        force, width, update->count, update->width);
    for (int64_t k = 0; k < update->count * width; k++) {
        const tes_edit edit = {force, update->exceptions != 0, update->indices[k / width],
                               k % width, update->values[k]};
        TES_APPEND(*edits, edit);
    }
    return TES_OK;
}

tes_status tes_context_update(tes_context *context, const tes_update *updates, int count,
                              tes_error *err)
{
    TES_ENTER(context);
    tes_changes changes = tes_changes_copy(context);
    tes_status status = TES_OK;
    for (int k = 0; k < count && status == TES_OK && tes_context_is_root(context); k++)
        status = add_edits(context, &updates[k], &changes.edits, err);
    tes_condense_edits(&changes.edits);
    status = tes_agree(context->request.comm, status, err);
    if (status == TES_OK) return tes_rebuild(context, &changes, err);
    tes_changes_free(&changes);
    return status;
}
