#include "engine/live/controls.h"

#include <string.h>

#include "engine/list_interval.h"
#include "engine/parts.h"
#include "engine/repartition.h"
#include "integrate/baths/chains.h"
#include "model/dt_limit.h"

_Static_assert(sizeof((tes_integrator_state *)0)->chain_position ==
                       sizeof((tes_chain *)0)->position &&
                   sizeof((tes_integrator_state *)0)->move_size == TES_MOST_MODES * sizeof(double),
               "the public struct cannot grow");

static void follow_clock(tes_simulation *sim)
{
    sim->stepper.annealed.first_step = sim->model.step;
    sim->stepper.annealed.first_time = sim->model.time;
    sim->stepper.annealed.dt = sim->integrator.dt;
    tes_forces_changed(&sim->forces, TES_CHANGED_CLOCK);
    tes_put_off_graphs(sim);
}

static tes_status check_rescaling(const tes_simulation *sim, int every, double dt, tes_error *err)
{
    const tes_barostat *barostat = &sim->model.controls.barostat;
    if (!barostat->rescales || tes_rescaling_is_resolved(barostat->time, every, dt)) return TES_OK;
    return TES_FAIL(err, TES_EINPUT, "the barostat's time of %g ps would be under %d rescalings",
                    barostat->time, TES_FEWEST_RESCALINGS);
}

tes_status tes_set_step_size(tes_simulation *sim, double dt, tes_error *err)
{
    tes_integrator changed = sim->integrator;
    if (changed.dt == dt) return TES_OK;
    changed.dt = dt;
    if (sim->model.live_parameters.schedules.count > 0)
        return TES_FAIL(err, TES_EINPUT, "the step size cannot change under a --schedule");
    if (sim->plan.mesh_every > 1)
        TES_TRY(
            tes_check_impulse_interval(&sim->model.dt_limit, &changed, sim->plan.mesh_every, err));
    TES_TRY(check_rescaling(sim, sim->stepper.barostat.every, dt, err));
    TES_TRY(tes_simulation_end_interval(sim, err)); /* A review takes all its steps to be alike. */
    tes_take_step_size(sim, dt, tes_simulation_time(sim));
    return TES_OK;
}

/* A program reads its step size on the device, and its lists go by how far it moves the atoms. */
void tes_take_step_size(tes_simulation *sim, double dt, double time)
{
    const bool is_program = sim->integrator.kind == TES_CUSTOM_INTEGRATOR;
    sim->model.time = time - (double)tes_simulation_steps(sim) * dt;
    sim->integrator.dt = dt;
    if (dt != 0 && sim->plan.list_tuning.dt > 0) sim->plan.list_tuning.dt = fabs(dt);
    if (!is_program && sim->list_tuning.dt > 0) tes_list_tuning_set_dt(&sim->list_tuning, dt);
    if (!is_program || sim->plugins || sim->model.controls.collisions.exists) follow_clock(sim);
}

void tes_simulation_set_temperature(tes_simulation *sim, double temperature)
{
    if (sim->integrator.temperature == temperature) return;
    sim->integrator.temperature = temperature;
    tes_put_off_graphs(sim);
}

void tes_set_friction(tes_simulation *sim, double friction)
{
    if (sim->integrator.friction == friction) return;
    sim->integrator.friction = friction;
    tes_put_off_graphs(sim);
}

void tes_set_constraint_tolerance(tes_simulation *sim, double tolerance)
{
    if (sim->integrator.tolerance == tolerance) return;
    const tes_coupled_constraints fresh = tes_coupled_make(&sim->model, tolerance);
    sim->integrator.tolerance = tolerance;
    sim->stepper.coupled.tolerance = fresh.tolerance;
    sim->stepper.coupled.iterations = tes_max(sim->stepper.coupled.iterations, fresh.iterations);
    sim->interval.residual = 0;
    tes_put_off_graphs(sim);
}

/* Only the host knows the frequency. But a repartition makes room for the moves, and suits the
 * meshes to a box that has stopped. */
tes_status tes_set_barostat_frequency(tes_simulation *sim, int every, tes_error *err)
{
    TES_TRY(tes_check_partition(&sim->partition, err));
    TES_TRY(check_rescaling(sim, every, sim->integrator.dt, err));
    const bool switches = (every == 0) != (sim->stepper.barostat.every == 0);
    sim->stepper.barostat.every = every;
    if (every) sim->model.controls.barostat.every = every;
    return switches ? tes_repartition(sim, err) : TES_OK;
}

static void set_setting(tes_simulation *sim, tes_setting *setting, double value)
{
    setting->value = value;
    if (!setting->parameter) return;
    sim->model.parameters[setting->parameter - 1].value = value;
    sim->model.formulae.params.at[setting->parameter - 1] = value;
}

/* The barostat's odds are worked out on the host, but a step graph holds those of collisions. */
static void follow_controls(tes_simulation *sim)
{
    tes_barostat_follow_settings(&sim->stepper.barostat, &sim->model.controls.barostat);
    if (sim->model.controls.collisions.exists) tes_put_off_graphs(sim);
}

void tes_set_control_parameter(tes_simulation *sim, int parameter, double value)
{
    tes_setting *settings[TES_CONTROL_SETTINGS];
    tes_list_settings(&sim->model.controls, settings);
    for (int k = 0; k < TES_CONTROL_SETTINGS; k++)
        if (settings[k]->parameter == parameter + 1) set_setting(sim, settings[k], value);
    sim->model.parameters[parameter].is_carried = true;
    follow_controls(sim);
}

void tes_set_control_temperatures(tes_simulation *sim, double temperature)
{
    set_setting(sim, &sim->model.controls.barostat.temperature, temperature);
    set_setting(sim, &sim->model.controls.collisions.temperature, temperature);
    follow_controls(sim);
}

static void set_step(tes_simulation *sim, int64_t step)
{
    sim->model.step = step - tes_simulation_steps(sim);
    sim->partition.start_state.step = step;
    TES_COPY(sim->backend, sim->partition.local.view.step_state, &sim->partition.start_state, 1);
}

void tes_set_clock(tes_simulation *sim, int64_t step, double time)
{
    set_step(sim, step);
    sim->model.time = time - (double)tes_simulation_steps(sim) * sim->integrator.dt;
    follow_clock(sim);
}

static int beads_of(const tes_simulation *sim)
{
    const tes_schemes *schemes = &sim->model.schemes;
    for (int64_t k = 0; k < schemes->member.count; k++)
        if (tes_integrator_has(schemes->member.at[k].settings.kind, TES_HAS_CHAIN))
            return schemes->member.at[k].settings.beads;
    return tes_integrator_has(sim->integrator.kind, TES_HAS_CHAIN) ? sim->integrator.beads : 0;
}

tes_integrator_state tes_get_integrator_state(const tes_simulation *sim)
{
    const tes_barostat_state *barostat = &sim->stepper.barostat;
    const tes_chain *chain = &sim->partition.start_state.chain;
    tes_integrator_state state = {.step = tes_simulation_step(sim),
                                  .seed = sim->integrator.seed,
                                  .barostat_seed = sim->model.controls.barostat.seed,
                                  .collision_seed = sim->model.controls.collisions.seed,
                                  .barostat_modes = barostat->modes,
                                  .beads = beads_of(sim)};
    for (int k = 0; k < barostat->modes; k++) {
        state.move_size[k] = barostat->mode[k].step;
        state.moves[k] = barostat->mode[k].tries;
        state.moves_accepted[k] = barostat->mode[k].successes;
    }
    memcpy(state.chain_position, chain->position, sizeof chain->position);
    memcpy(state.chain_velocity, chain->velocity, sizeof chain->velocity);
    return state;
}

/* A seed of 0 comes from a System without that barostat or thermostat. */
void tes_set_integrator_state(tes_simulation *sim, const tes_integrator_state *state)
{
    tes_barostat_state *barostat = &sim->stepper.barostat;
    tes_chain *chain = &sim->partition.start_state.chain;
    if (state->seed) sim->integrator.seed = state->seed;
    if (state->barostat_seed) sim->model.controls.barostat.seed = state->barostat_seed;
    if (state->collision_seed) sim->model.controls.collisions.seed = state->collision_seed;
    for (int k = 0; k < barostat->modes && state->barostat_modes == barostat->modes; k++) {
        barostat->mode[k].step = fmin(state->move_size[k], barostat->mode[k].longest_step);
        barostat->mode[k].tries = state->moves[k];
        barostat->mode[k].successes = state->moves_accepted[k];
    }
    for (int k = 0; k < state->beads && state->beads == beads_of(sim); k++) {
        chain->position[k] = state->chain_position[k];
        chain->velocity[k] = state->chain_velocity[k];
    }
    set_step(sim, state->step);
    follow_clock(sim);
}

tes_bath_chains tes_simulation_bath_chains(const tes_simulation *sim)
{
    return tes_get_bath_chains(&sim->stepper);
}

void tes_simulation_set_baths(tes_simulation *sim, const tes_bath_settings *settings,
                              const tes_chain *chains)
{
    sim->integrator.baths = *settings;
    tes_set_bath_chains(&sim->stepper, chains);
    tes_put_off_graphs(sim);
}

bool tes_is_unconstrained(const tes_simulation *sim)
{
    return sim->is_unconstrained;
}

void tes_mark_unconstrained(tes_simulation *sim)
{
    sim->is_unconstrained = true;
}
