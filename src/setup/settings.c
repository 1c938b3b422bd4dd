#include "setup/settings.h"

#include "backend/backend.h"
#include "base/hash.h"
#include "model/dt_limit.h"
#include "model/validate.h"
#include "setup/baths/baths.h"
#include "setup/dialect.h"
#include "setup/fingerprint.h"
#include "setup/live_parameters.h"
#include "setup/notices.h"
#include "setup/plugins.h"
#include "setup/remarks.h"
#include "setup/schedules.h"
#include "setup/schemes.h"
#include "setup/seed.h"
#include "system/origin.h"

/* OpenMM's default barostat period in steps, which is also the longest for cell rescaling.
 * Rescaling's relaxation time in ps is GROMACS's. */
enum { BAROSTAT_EVERY = 25 };
static const double RESCALING_TIME = 5;

/* Takes the global parameters of the State and the options. The States that a run writes carry
 * those that differ from the System's defaults, or that an option names. */
static tes_status take_parameters(const tes_options *options, tes_input *input, tes_error *err)
{
    tes_parameters *own = &input->system.parameters;
    const tes_parameters *saved = &input->state.parameters;
    for (int k = 0; k < saved->count; k++) {
        const int index = tes_find_parameter(own, saved->at[k].name);
        if (index < 0) continue;
        own->at[index].value = saved->at[k].value;
        own->at[index].is_carried = saved->at[k].value != own->at[index].default_value;
    }
    for (int k = 0; k < options->parameters.count; k++) {
        const tes_parameter *given = &options->parameters.at[k];
        const int index = tes_find_parameter(own, given->name);
        if (index < 0)
            return TES_FAIL(err, TES_EINPUT, "--set: %s has no global parameter %s",
                            input->system.path, given->name);
        own->at[index].value = given->value;
        own->at[index].is_carried = true;
    }
    for (int k = 0; k < options->schedules.count; k++) {
        const tes_ramp *ramp = &options->schedules.at[k];
        const int index = tes_find_parameter(own, ramp->name);
        if (index < 0) continue;
        own->at[index].value = ramp->value[0];
        own->at[index].is_carried = true;
    }
    return TES_OK;
}

/* Gives a thermostat's or barostat's setting its value. An option overrides the global parameter,
 * but holds for this run alone. */
static void resolve_setting(tes_system *system, tes_setting *setting, bool has_option,
                            double option)
{
    if (has_option) setting->value = option;
    if (!setting->parameter) return;
    tes_parameter *parameter = &system->parameters.at[setting->parameter - 1];
    if (has_option) {
        parameter->value = option;
        parameter->is_carried = false;
    }
    setting->value = parameter->value;
}

/* A State's temperature that is not the thermostat's is left over from an earlier stage. */
static void drop_stale_temperature(const tes_options *options, const tes_input *input,
                                   tes_parameter *own)
{
    const double held = input->integrator.temperature;
    if (!own->is_carried || own->value == held || held < 0 ||
        tes_find_parameter(&options->parameters, own->name) >= 0 ||
        tes_find_ramp(options, own->name))
        return;
    tes_note(options->notices, "%s: its %s of %g K is left out, since the thermostat holds %g K",
             input->state.path, own->name, own->value, held);
    own->value = own->default_value;
    own->is_carried = false;
}

static void resolve_temperature(const tes_options *options, tes_input *input, tes_setting *setting,
                                bool has_thermostat)
{
    if (setting->parameter && has_thermostat && options->dynamics && !options->has_temperature)
        drop_stale_temperature(options, input,
                               &input->system.parameters.at[setting->parameter - 1]);
    resolve_setting(&input->system, setting, options->has_temperature, options->temperature);
}

/* Refuses to drop a program, and refuses a State from aMD or GaMD unless an Integrator file shows
 * that the next stage is meant to have no boost. */
static tes_status check_boost(const tes_options *options, const tes_input *input, tes_error *err)
{
    if (options->dynamics && input->schemes && options->integrator != TES_NO_INTEGRATOR)
        return TES_FAIL(err, TES_EINPUT,
                        "--integrator would drop the program in %s, with any boost of aMD or GaMD; "
                        "leave out one of the two",
                        input->integrator_path);
    if (!options->dynamics || !input->state.has_boost || input->integrator_path) return TES_OK;
    return TES_FAIL(err, TES_EINPUT,
                    "%s is from an aMD or GaMD integrator, whose boost --integrator would drop; "
                    "for dynamics without a boost, give an Integrator file",
                    input->state.path);
}

static tes_status take_integrator(const tes_options *options, tes_integrator *integrator,
                                  tes_error *err)
{
    if (options->integrator != TES_NO_INTEGRATOR) integrator->kind = options->integrator;
    if (options->dt > 0) integrator->dt = options->dt;
    if (options->has_temperature) integrator->temperature = options->temperature;
    if (options->has_friction) integrator->friction = options->friction;
    if (integrator->kind != TES_NO_INTEGRATOR && integrator->dt == 0)
        return TES_FAIL(err, TES_EINPUT, "--integrator needs --dt, or an Integrator file");
    if (integrator->kind == TES_NO_INTEGRATOR && integrator->dt != 0)
        return TES_FAIL(err, TES_EINPUT, "--dt needs --integrator, or an Integrator file");
    return TES_OK;
}

/* A minimised State starts a new history, whose origin is a hash of all the input that it is found
 * from. */
static uint64_t origin_of_minimum(const tes_options *options, const tes_input *input)
{
    tes_checkpoint head = {0};
    tes_fingerprint_input(input, options, &head);
    uint64_t origin = TES_EMPTY_HASH;
    for (int k = 0; k < TES_FINGERPRINTS; k++) origin = tes_hash_word(origin, head.fingerprint[k]);
    return origin | TES_ORIGIN_BIT;
}

/* A resumed run keeps its seed, also if it began before origins offset the seeds. */
static tes_status take_seed(const tes_options *options, uint64_t saved, tes_input *input,
                            tes_error *err)
{
    tes_integrator *integrator = &input->integrator;
    if (!saved || saved & TES_ORIGIN_BIT)
        integrator->origin =
            options->minimizes ? origin_of_minimum(options, input) : input->state.origin;
    if (options->has_seed)
        integrator->seed = input->reader_seed ? input->reader_seed : options->seed;
    if (!saved && integrator->seed == 0) TES_TRY(tes_pick_seed(&integrator->seed, err));
    integrator->seed = saved ? saved : integrator->seed ^ integrator->origin;
    return TES_OK;
}

/* The input may state a temperature and a seed for the velocities alone. If both its seeds are
 * random they are one, which --seed can give again. */
static tes_status take_drawing(const tes_options *options, bool has_own_seed,
                               tes_integrator *integrator, tes_error *err)
{
    tes_drawn_velocities *drawn = &integrator->drawn;
    if (!drawn->is_stated || options->has_temperature) drawn->temperature = integrator->temperature;
    if (!drawn->is_stated || options->has_seed || (drawn->seed == 0 && !has_own_seed)) {
        drawn->seed = integrator->seed;
        return TES_OK;
    }
    if (drawn->seed == 0) TES_TRY(tes_pick_seed(&drawn->seed, err));
    drawn->seed ^= integrator->origin;
    return TES_OK;
}

static uint64_t seed_of_force(const tes_options *options, const tes_integrator *integrator,
                              uint64_t own)
{
    return options->has_seed || own == 0 ? integrator->seed : own ^ integrator->origin;
}

/* Drops the State's velocities for --draw-velocities, and the Nose-Hoover chain that belongs to
 * them. */
static tes_status take_velocities(const tes_options *options, tes_input *input, tes_error *err)
{
    tes_state *state = &input->state;
    if (!options->draws_velocities) return TES_OK;
    if (!options->dynamics || input->integrator.kind == TES_NO_INTEGRATOR)
        return TES_FAIL(err, TES_EINPUT, "--draw-velocities needs an integrator");
    if (input->integrator.temperature < 0)
        return TES_FAIL(err, TES_EINPUT,
                        "--draw-velocities needs --temperature, since the integrator has none");
    state->velocities.count = state->velocities_line = 0;
    state->chains = state->beads = 0;
    state->chain = (tes_chain){0};
    state->bath_chains = (tes_bath_chains){0};
    return TES_OK;
}

static void take_com_removal(const tes_options *options, tes_input *input)
{
    int *every = &input->system.controls.com_removal_every;
    if (!options->dynamics || !tes_integrator_has(input->integrator.kind, TES_IS_OVERDAMPED) ||
        *every == 0 || input->schemes)
        return;
    tes_note(options->notices,
             "the CMMotionRemover has no effect, since a Brownian step forgets the velocities");
    *every = 0;
}

static tes_status take_andersen(const tes_options *options, tes_input *input, tes_error *err)
{
    tes_collisions *collisions = &input->system.controls.collisions;
    if (!collisions->exists) return TES_OK;
    resolve_temperature(options, input, &collisions->temperature,
                        tes_integrator_has(input->integrator.kind, TES_HAS_THERMOSTAT));
    resolve_setting(&input->system, &collisions->frequency, false, 0);
    collisions->seed = seed_of_force(options, &input->integrator, collisions->seed);
    if (input->integrator.temperature < 0)
        input->integrator.temperature = collisions->temperature.value;
    if (collisions->temperature.value < 0 || collisions->frequency.value < 0)
        return TES_FAIL(err, TES_EINPUT,
                        "the AndersenThermostat's temperature and frequency must not be negative");
    return TES_OK;
}

static tes_status take_rescaling(const tes_options *options, tes_input *input, tes_error *err)
{
    tes_barostat *barostat = &input->system.controls.barostat;
    if (!barostat->rescales) {
        barostat->rescales = true;
        barostat->every = tes_min(barostat->every, BAROSTAT_EVERY);
        barostat->time = RESCALING_TIME;
    }
    if (options->barostat_time > 0) barostat->time = options->barostat_time;
    if (barostat->kind == TES_FLEXIBLE)
        return TES_FAIL(err, TES_EINPUT,
                        "--barostat rescale cannot stand in for a MonteCarloFlexibleBarostat");
    if (!tes_rescaling_is_resolved(barostat->time, barostat->every, input->integrator.dt))
        return TES_FAIL(
            err, TES_EINPUT, "--barostat-time must be at least %g ps, which is %d rescalings",
            TES_FEWEST_RESCALINGS * barostat->every * input->integrator.dt, TES_FEWEST_RESCALINGS);
    return TES_OK;
}

static tes_status take_barostat(const tes_options *options, tes_input *input, tes_error *err)
{
    tes_barostat *barostat = &input->system.controls.barostat;
    if (options->barostat == TES_CONSTANT_VOLUME && options->has_pressure)
        return TES_FAIL(err, TES_EINPUT, "--pressure does not go with --barostat off");
    if (options->barostat != TES_AS_GIVEN && options->barostat != TES_CELL_RESCALING)
        barostat->rescales = false;
    const bool rescales = barostat->rescales || options->barostat == TES_CELL_RESCALING;
    if (options->barostat_time > 0 && !rescales)
        return TES_FAIL(err, TES_EINPUT, "--barostat-time needs --barostat rescale");
    if (options->barostat == TES_CONSTANT_VOLUME) barostat->kind = TES_NO_BAROSTAT;
    if (barostat->kind == TES_NO_BAROSTAT && options->has_pressure)
        *barostat = (tes_barostat){.kind = TES_ISOTROPIC,
                                   .every = BAROSTAT_EVERY,
                                   .temperature.value = input->integrator.temperature};
    if (barostat->kind == TES_NO_BAROSTAT)
        return options->barostat == TES_MONTE_CARLO || options->barostat == TES_CELL_RESCALING
                   ? TES_FAIL(err, TES_EINPUT,
                              "--barostat needs --pressure, or a barostat in the System")
                   : TES_OK;

    for (int axis = 0; axis < 3; axis++)
        resolve_setting(&input->system, &barostat->pressure[axis], options->has_pressure,
                        options->pressure);
    resolve_setting(&input->system, &barostat->tension, false, 0);
    resolve_temperature(options, input, &barostat->temperature,
                        tes_integrator_has(input->integrator.kind, TES_HAS_THERMOSTAT) ||
                            input->system.controls.collisions.exists);
    barostat->seed = seed_of_force(options, &input->integrator, barostat->seed);
    if (options->dynamics && barostat->temperature.value <= 0)
        return TES_FAIL(err, TES_EINPUT,
                        "the barostat needs a temperature above 0; give --temperature");
    return rescales ? take_rescaling(options, input, err) : TES_OK;
}

static bool uses_seed(const tes_input *input)
{
    const tes_integrator *integrator = &input->integrator;
    const tes_controls *controls = &input->system.controls;
    const tes_collisions *collisions = &controls->collisions;
    const bool adds_noise =
        tes_integrator_has(integrator->kind, TES_ADDS_NOISE) && integrator->friction > 0;
    return (integrator->temperature > 0 && (adds_noise || input->state.velocities.count == 0)) ||
           (collisions->exists && collisions->frequency.value > 0) ||
           controls->barostat.kind != TES_NO_BAROSTAT;
}

static tes_status check_mesh_every(const tes_options *options, const tes_input *input,
                                   const tes_model *model, tes_error *err)
{
    if (options->mesh_every <= 1) return TES_OK;
    if (options->mesh_every > TES_MOST_MESH_EVERY)
        return TES_FAIL(err, TES_EINPUT, "--mesh-every takes at most %d steps",
                        TES_MOST_MESH_EVERY);
    if (input->integrator.kind == TES_NO_INTEGRATOR)
        return TES_FAIL(err, TES_EINPUT, "--mesh-every needs an integrator");
    for (int k = 0; k < model->nb_sets; k++)
        if (model->nb_set[k].settings.method >= TES_EWALD &&
            !model->nb_set[k].settings.no_reciprocal)
            return tes_check_impulse_interval(&model->dt_limit, &input->integrator,
                                              options->mesh_every, err);
    tes_note(options->notices, "--mesh-every has no effect, since no force takes an Ewald sum");
    return TES_OK;
}

static tes_status build(tes_input *input, const tes_options *given, uint64_t saved_seed,
                        tes_model *model, tes_atom_record **atom_records, tes_error *err)
{
    tes_options own = *given;
    const tes_options *options = &own;
    TES_TRY(tes_start_scheduled_controls(&input->system, &own, err));
    TES_TRY(tes_validate_input(input, options->minimizes, err));
    TES_TRY(take_parameters(options, input, err));
    if (!saved_seed) TES_TRY(check_boost(options, input, err));
    tes_take_schemes(options, saved_seed != 0, input);
    TES_TRY(take_integrator(options, &input->integrator, err));
    TES_TRY(tes_take_baths(options, input, err));
    const bool has_seed = options->has_seed || (input->integrator.seed &&
                                                !tes_dialect_of(input->dialect)->always_has_seed);
    TES_TRY(take_seed(options, saved_seed, input, err));
    take_com_removal(options, input);
    TES_TRY(take_andersen(options, input, err));
    TES_TRY(take_barostat(options, input, err));
    TES_TRY(take_drawing(options, has_seed, &input->integrator, err));
    TES_TRY(take_velocities(options, input, err));
    input->integrator.uses_seed |= options->dynamics && uses_seed(input);
    TES_TRY(tes_plugins_add_to_system(options, input, err));
    for (int64_t i = 0; i < input->system.particles.count && options->minimizes; i++)
        if (input->system.particles.at[i].mass > 0) input->system.particles.at[i].mass = 1;

    int copies[3];
    for (int axis = 0; axis < 3; axis++) copies[axis] = tes_max(1, options->copies[axis]);
    uint32_t groups =
        options->dynamics || options->minimizes ? input->integrator.groups : UINT32_MAX;
    if (options->groups) groups = options->groups;
    TES_TRY(tes_take_live_parameters(options, input, &model->live_parameters, err));
    TES_TRY(tes_build_with_schemes(options, input, copies, groups, model, atom_records, err));
    TES_TRY(tes_check_states(options, model, err));
    TES_TRY(tes_check_scheduled_offsets(model, err));
    if (options->dynamics) TES_TRY(tes_validate_dynamics(input, err));
    TES_TRY(check_mesh_every(options, input, model, err));
    tes_remark_on_settings(options, input, model);
    if (!saved_seed) tes_remark_on_start(options, input, has_seed);
    return TES_OK;
}

tes_status tes_take_input(tes_input *input, const tes_options *options, uint64_t saved_seed,
                          tes_model *model, tes_integrator *integrator,
                          tes_atom_record **atom_records, tes_error *err)
{
    *model = (tes_model){.dialect = input->dialect,
                         .units = input->units,
                         .lammps = input->lammps,
                         .gromacs = input->gromacs};
    input->gromacs = (tes_gromacs_notes){0};
    input->lammps = NULL;
    *atom_records = NULL;
    const tes_status status = build(input, options, saved_seed, model, atom_records, err);
    *integrator = input->integrator;
    tes_input_free(input);
    return status;
}
