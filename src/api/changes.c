/* Changing the state and the parameters of a context. */
#include <inttypes.h>
#include <string.h>

#include "api/context.h"
#include "engine/live/controls.h"
#include "model/schedules.h"
#include "model/validate.h"
#include "setup/dialect.h"
#include "setup/live_parameters.h"

tes_status tes_check_vectors(const double *values, int64_t count, const char *noun, tes_error *err)
{
    static const double LARGEST = 1e100;
    for (int64_t k = 0; values && k < 3 * count; k++)
        if (!(fabs(values[k]) < LARGEST))
            return TES_FAIL(err, TES_EINPUT, "the %s %" PRId64 " has a component of %g", noun,
                            k / 3, values[k]);
    return TES_OK;
}

tes_status tes_take_box(const double *values, tes_box *box, tes_error *err)
{
    TES_TRY(tes_check_vectors(values, 3, "box vector", err));
    const tes_dvec *edge = (const tes_dvec *)values;
    for (int axis = 0; axis < 3; axis++) TES_TRY(tes_check_edge(axis, edge[axis], err));
    *box = tes_box_make(edge[0], edge[1], edge[2]);
    return TES_OK;
}

typedef struct {
    const tes_context *context;
    tes_new_state state;
} state_change;

static tes_status check_geometry(const state_change *change, tes_error *err)
{
    const tes_model *model = tes_simulation_model(change->context->sim);
    const tes_new_state *state = &change->state;
    for (int64_t first = 0; state->has_positions && first < model->atoms;
         first += tes_model_atoms_per_copy(model))
        TES_TRY(tes_validate_positions(&change->context->input, "the new positions", &state->box,
                                       state->positions + first, err));
    return TES_OK;
}

static tes_status agree_on_geometry(void *data, tes_error *err)
{
    const state_change *change = data;
    return TES_ON_ROOT(change->context->request.comm, check_geometry(change, err), err);
}

static tes_status check_state(const tes_context *context, const double *positions,
                              const double *velocities, const double *box, tes_new_state *new_state,
                              tes_error *err)
{
    const tes_model *model = tes_simulation_model(context->sim);
    *new_state = (tes_new_state){.has_positions = positions,
                                 .has_velocities = velocities,
                                 .has_box = box,
                                 .positions = (const tes_dvec *)positions,
                                 .velocities = (const tes_dvec *)velocities,
                                 .box = model->box,
                                 .is_as_given = context->request.options.takes_state_as_given};
    const tes_dialect *dialect = tes_dialect_of(model->dialect);
    if (!dialect->can_set_state)
        return TES_FAIL(err, TES_EINPUT, "setting the state of a %s is not supported",
                        dialect->noun);
    TES_TRY(tes_check_vectors(positions, model->atoms, "position of particle", err));
    TES_TRY(tes_check_vectors(velocities, model->atoms, "velocity of particle", err));
    return box ? tes_take_box(box, &new_state->box, err) : TES_OK;
}

tes_status tes_context_set_state(tes_context *context, const double *positions,
                                 const double *velocities, const double *box, tes_error *err)
{
    TES_ENTER(context);
    state_change change = {.context = context};
    tes_new_state *state = &change.state;
    TES_TRY(TES_ON_ROOT(context->request.comm,
                        check_state(context, positions, velocities, box, state, err), err));
    tes_broadcast(context->request.comm, state, sizeof *state);
    state->check_far = agree_on_geometry;
    state->context = &change;
    /* The least move can spoil an ellipsoid's frame. */
    if (tes_simulation_model(context->sim)->ellipsoids.exists)
        TES_TRY(agree_on_geometry(&change, err));
    tes_status status = tes_simulation_set_state(context->sim, state, err);
    tes_state_cache_renew(context);
    if (!tes_simulation_needs_double(context->sim)) return status;
    TES_TRY(tes_change_to_double(context, err));
    if (status != TES_OK) status = tes_simulation_set_state(context->sim, state, err);
    tes_state_cache_renew(context);
    return status;
}

tes_status tes_context_constrain(tes_context *context, uint32_t field, tes_error *err)
{
    TES_ENTER(context);
    if (field != TES_FIELD_POSITIONS && field != TES_FIELD_VELOCITIES)
        return TES_FAIL(err, TES_EINPUT, "only positions or velocities can be constrained");
    const tes_status status = field == TES_FIELD_POSITIONS
                                  ? tes_simulation_constrain_positions(context->sim, err)
                                  : tes_simulation_constrain_velocities(context->sim, err);
    tes_state_cache_renew(context);
    return status;
}

tes_status tes_context_place_sites(tes_context *context, tes_error *err)
{
    TES_ENTER(context);
    const tes_status status = tes_simulation_place_sites(context->sim, err);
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
    if (tes_follows_schedule(model, *index))
        return TES_FAIL(err, TES_EINPUT, "%s follows a --schedule, so it cannot be set", name);
    return TES_OK;
}

/* Whether a barostat's or an AndersenThermostat's parameter can take this value at once. If not,
 * loading either folds it into the forces that use it too, or says why it is refused. */
static bool is_plain_control(const tes_context *context, int index, double value)
{
    const tes_options *options = &context->request.options;
    const tes_controls *controls = &tes_simulation_model(context->sim)->controls;
    const tes_barostat *barostat = &controls->barostat;
    bool is_plain =
        tes_is_control(controls, index) && !tes_forces_use_parameter(&context->input.system, index);
    for (int axis = 0; axis < 3; axis++)
        if (barostat->pressure[axis].parameter == index + 1) is_plain &= !options->has_pressure;
    if (barostat->temperature.parameter == index + 1)
        is_plain &= !options->has_temperature && value > 0;
    if (controls->collisions.temperature.parameter == index + 1)
        is_plain &= !options->has_temperature && value >= 0;
    if (controls->collisions.frequency.parameter == index + 1) is_plain &= value >= 0;
    is_plain |= tes_schemes_set(&tes_simulation_model(context->sim)->schemes, index);
    tes_broadcast(context->request.comm, &is_plain, sizeof is_plain);
    return is_plain;
}

static tes_status set_control(tes_context *context, int index, double value, tes_error *err)
{
    if (is_plain_control(context, index, value)) {
        tes_set_control_parameter(context->sim, index, value);
        context->changes.values[index] = value;
        tes_state_cache_renew(context);
        return TES_OK;
    }
    tes_changes changes = tes_changes_copy(context);
    changes.values[index] = value;
    return tes_rebuild(context, &changes, err);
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
    if (!model->parameters[index].varies) return set_control(context, index, value, err);
    double *values = context->changes.values;
    const double before = values[index];
    values[index] = value;
    const tes_status status = tes_simulation_set_parameters(context->sim, values, err);
    if (status != TES_OK) values[index] = before;
    tes_state_cache_renew(context);
    return status;
}
