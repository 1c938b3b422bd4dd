/* The settings and the state of a context's integrator. */
#include <inttypes.h>

#include "api/context.h"
#include "engine/live/controls.h"
#include "setup/baths/baths.h"
#include "setup/notices.h"

static bool is_whole(double value, double most)
{
    return value >= 0 && value <= most && value == floor(value);
}

/* What the value of a setting must be, if it is not. */
static const char *fault_of(const tes_integrator *integrator, tes_setting_id setting, double value)
{
    if (setting == TES_SETTING_BAROSTAT_FREQUENCY)
        return is_whole(value, INT32_MAX) ? NULL : "a whole number of steps, or 0";
    if (setting == TES_SETTING_FORCE_GROUPS)
        return is_whole(value, UINT32_MAX) ? NULL : "a mask from 0 to 2^32 - 1";
    if (setting == TES_SETTING_STEP_SIZE && integrator->kind == TES_CUSTOM_INTEGRATOR)
        return isfinite(value) ? NULL : "finite";
    const bool may_be_zero =
        !tes_integrator_has(integrator->kind, TES_HAS_CHAIN | TES_HAS_BATH_CHAINS) &&
        (setting == TES_SETTING_TEMPERATURE ||
         (setting == TES_SETTING_FRICTION &&
          !tes_integrator_has(integrator->kind, TES_IS_OVERDAMPED)));
    if (isfinite(value) && (value > 0 || (value == 0 && may_be_zero))) return NULL;
    return may_be_zero ? "finite, and not negative" : "finite, and above 0";
}

/* A temperature that has come as --temperature, or from GROMACS's files, is the barostat's too. */
static bool has_one_temperature(const tes_context *context, const tes_simulation *sim)
{
    const tes_controls *controls = &tes_simulation_model(sim)->controls;
    return context->request.options.has_temperature ||
           (controls->barostat.kind != TES_NO_BAROSTAT &&
            !controls->barostat.temperature.parameter && !controls->collisions.exists);
}

static tes_status check_setting(const tes_context *context, const tes_simulation *sim,
                                tes_setting_id setting, double value, tes_error *err)
{
    static const char *const NAMES[TES_SETTINGS] = {"step size",
                                                    "temperature",
                                                    "friction",
                                                    "constraint tolerance",
                                                    "barostat's frequency",
                                                    "mask of force groups"};
    const tes_model *model = tes_simulation_model(sim);
    const tes_integrator *integrator = tes_simulation_integrator(sim);
    if ((unsigned)setting >= TES_SETTINGS)
        return TES_FAIL(err, TES_EINPUT, "the setting %d is not known", (int)setting);
    TES_TRY(tes_require_integrator(context, "settings", err));
    if (model->dialect == TES_LAMMPS_DIALECT)
        return TES_FAIL(err, TES_EINPUT, "the settings of a LAMMPS script cannot be changed");
    if ((setting == TES_SETTING_TEMPERATURE || setting == TES_SETTING_FRICTION) &&
        !tes_integrator_has(integrator->kind, TES_HAS_THERMOSTAT))
        return TES_FAIL(err, TES_EINPUT, "the %s integrator has no %s",
                        tes_integrator_info_of(integrator->kind).title, NAMES[setting]);
    if (setting == TES_SETTING_TEMPERATURE && integrator->annealing.points)
        return TES_FAIL(err, TES_EINPUT,
                        "the temperature follows an annealing, so it cannot be set");
    if (setting == TES_SETTING_TEMPERATURE && value == 0 &&
        model->controls.barostat.kind != TES_NO_BAROSTAT && has_one_temperature(context, sim))
        return TES_FAIL(err, TES_EINPUT, "the barostat needs a temperature above 0");
    const char *fault = fault_of(integrator, setting, value);
    if (!fault) return TES_OK;
    return TES_FAIL(err, TES_EINPUT, "the %s is given %g, but must be %s", NAMES[setting], value,
                    fault);
}

tes_status tes_check_setting(const tes_context *context, tes_setting_id setting, double value,
                             tes_error *err)
{
    return check_setting(context, context->sim, setting, value, err);
}

static tes_status apply(const tes_context *context, tes_simulation *sim, tes_setting_id setting,
                        double value, tes_error *err)
{
    switch (setting) {
    case TES_SETTING_STEP_SIZE: return tes_set_step_size(sim, value, err);
    case TES_SETTING_TEMPERATURE:
        tes_simulation_set_temperature(sim, value);
        if (has_one_temperature(context, sim)) tes_set_control_temperatures(sim, value);
        return TES_OK;
    case TES_SETTING_FRICTION: tes_set_friction(sim, value); return TES_OK;
    case TES_SETTING_CONSTRAINT_TOLERANCE: tes_set_constraint_tolerance(sim, value); return TES_OK;
    case TES_SETTING_BAROSTAT_FREQUENCY:
        if (tes_simulation_model(sim)->controls.barostat.kind != TES_NO_BAROSTAT)
            return tes_set_barostat_frequency(sim, (int)value, err);
        return value == 0
                   ? TES_OK
                   : TES_FAIL(err, TES_EINPUT,
                              "a barostat's frequency needs just one barostat in the System, "
                              "and no --barostat off");
    default: return TES_OK; /* The force groups are taken while loading. */
    }
}

tes_status tes_apply_settings(const tes_context *context, const tes_changes *changes,
                              tes_simulation *sim, tes_error *err)
{
    for (tes_setting_id k = 0; (int)k < TES_SETTINGS; k++) {
        if (isnan(changes->setting[k])) continue;
        TES_TRY(check_setting(context, sim, k, changes->setting[k], err));
        TES_TRY(apply(context, sim, k, changes->setting[k], err));
    }
    return TES_OK;
}

/* The lists and the meshes are planned for the groups, and for whether the box can change. */
static bool needs_rebuild(const tes_model *model, tes_setting_id setting, double value)
{
    if (setting == TES_SETTING_FORCE_GROUPS) return (uint32_t)value != model->groups;
    return setting == TES_SETTING_BAROSTAT_FREQUENCY && value > 0 &&
           model->controls.barostat.kind == TES_NO_BAROSTAT;
}

/* Queued steps note their temperatures, but nothing else. */
tes_status tes_context_set_setting(tes_context *context, tes_setting_id setting, double value,
                                   tes_error *err)
{
    TES_ENTER_AT_ONCE(context);
    TES_TRY(tes_check_setting(context, setting, value, err));
    if (setting == TES_SETTING_FORCE_GROUPS &&
        tes_simulation_integrator(context->sim)->kind == TES_DRUDE_LANGEVIN) {
        tes_note(context->request.options.notices, TES_DRUDE_GROUPS_NOTE);
        return TES_OK;
    }
    if (setting != TES_SETTING_TEMPERATURE || has_one_temperature(context, context->sim))
        TES_TRY(tes_context_catch_up(context, err));
    if (needs_rebuild(tes_simulation_model(context->sim), setting, value)) {
        tes_changes changes = tes_changes_copy(context);
        changes.setting[setting] = value;
        return tes_rebuild(context, &changes, err);
    }
    const tes_status status = apply(context, context->sim, setting, value, err);
    if (status == TES_OK) context->changes.setting[setting] = value;
    tes_state_cache_renew(context);
    return status;
}

tes_status tes_context_get_integrator_state(tes_context *context, tes_integrator_state *out,
                                            tes_error *err)
{
    TES_ENTER(context);
    *out = tes_get_integrator_state(context->sim);
    tes_broadcast(context->request.comm, out, sizeof *out);
    return TES_OK;
}

static bool is_valid(const tes_integrator_state *state)
{
    bool holds = state->step >= 0 && state->step <= INT64_MAX / 2 && state->barostat_modes >= 0 &&
                 state->barostat_modes <= TES_COUNT_OF(state->move_size) && state->beads >= 0 &&
                 state->beads <= TES_COUNT_OF(state->chain_position);
    for (int k = 0; holds && k < state->barostat_modes; k++)
        holds = state->move_size[k] > 0 && state->moves_accepted[k] >= 0 &&
                state->moves[k] >= state->moves_accepted[k];
    for (int k = 0; holds && k < state->beads; k++)
        holds = isfinite(state->chain_position[k]) && isfinite(state->chain_velocity[k]);
    return holds;
}

tes_status tes_context_set_integrator_state(tes_context *context, const tes_integrator_state *state,
                                            tes_error *err)
{
    TES_ENTER(context);
    TES_TRY(tes_require_integrator(context, "steps and seeds", err));
    if (tes_simulation_model(context->sim)->dialect == TES_LAMMPS_DIALECT)
        return TES_FAIL(err, TES_EINPUT, "setting the state of a LAMMPS script is not supported");
    if (!is_valid(state)) return TES_FAIL(err, TES_EINPUT, "the integrator's state is not valid");
    tes_set_integrator_state(context->sim, state);
    context->changes.has_own_clock = true;
    tes_state_cache_renew(context);
    return TES_OK;
}
