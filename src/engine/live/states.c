#include "engine/live/states.h"

#include "engine/parameters.h"
#include "engine/parts.h"
#include "forces/exact_sums.h"
#include "forces/forces.h"
#include "forces/states.h"
#include "model/schedules.h"

/* The thermostats read an annealing from the back end's memory, so one of a single point is a
 * temperature that can change under a step graph. */
static void hold_temperature_on_device(tes_simulation *sim)
{
    const double temperature = tes_simulation_held_temperature(sim);
    tes_annealing held = {.points = 1, .temperature = {temperature}};
    sim->stepper.annealed.annealing = tes_upload(sim->backend, &held, sizeof held);
    tes_invalidate_graphs(sim->backend);
    tes_change_temperature(sim, temperature, 1);
}

void tes_expect_states(tes_simulation *sim, tes_state_values states, bool temperatures_differ)
{
    tes_make_room_for_states(&sim->forces, states.values, states.count);
    tes_weigh_custom_pairs_in_states(sim, states.values, states.count);
    if (temperatures_differ) hold_temperature_on_device(sim);
}

tes_status tes_find_state_energies(tes_simulation *sim, tes_state_values states, bool is_whole,
                                   double *energies, tes_error *err)
{
    TES_TRY(tes_check_partition(&sim->partition, err));
    tes_watchdog_expect(sim->watchdog, true);
    tes_state_energies found =
        tes_evaluate_states(&sim->forces, states.values, states.count,
                            is_whole ? TES_WHOLE_ENERGIES : TES_DIFFERING_ENERGIES, !sim->plugins);
    tes_watchdog_expect(sim->watchdog, false);
    for (int k = 0; k < states.count; k++) energies[k] = tes_energy_of_state(&found, k, NULL);
    tes_state_energies_free(&found);
    const bool overflowed = tes_take_exactness(&sim->forces).overflowed;
    TES_TRY(tes_forces_check(&sim->forces, err));
    return overflowed ? tes_fail_inexact(&sim->forces, err) : TES_OK;
}

/* A Nose-Hoover chain stays as it is: its masses go with the temperature, so its velocities' spread
 * does not. */
void tes_change_temperature(tes_simulation *sim, double temperature, double factor)
{
    tes_local *local = &sim->partition.local;
    tes_step_state *start = &sim->partition.start_state;
    sim->integrator.temperature = temperature;
    tes_set_controls(&sim->model, TES_SCHEDULED_TEMPERATURE, temperature);
    tes_barostat_follow_settings(&sim->stepper.barostat, &sim->model.controls.barostat);
    start->scale = sqrt(TES_BOLTZMANN * temperature);
    for (int axis = 0; axis < 3; axis++) start->momentum[axis] *= factor;
    TES_EACH(local, change_temperature, tes_max(local->owned, 1), temperature, start->scale, factor,
             (tes_annealing *)sim->stepper.annealed.annealing, local->start_velocity, local->owned);
}

void tes_change_pressure(tes_simulation *sim, double pressure)
{
    tes_set_controls(&sim->model, TES_SCHEDULED_PRESSURE, pressure);
    tes_barostat_follow_settings(&sim->stepper.barostat, &sim->model.controls.barostat);
}

double tes_enthalpy_at(const tes_simulation *sim, double pressure)
{
    tes_barostat barostat = sim->model.controls.barostat;
    for (int axis = 0; axis < 3 && !isnan(pressure); axis++)
        barostat.pressure[axis].value = pressure;
    return tes_barostat_enthalpy(&barostat, &sim->model.box);
}
