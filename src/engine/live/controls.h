/* Changing what steers the steps of a live simulation. Collective unless marked. After a failure
 * the simulation is as it was. */
#ifndef TES_ENGINE_LIVE_CONTROLS_H
#define TES_ENGINE_LIVE_CONTROLS_H

#include "engine/simulation.h"

/** The time goes on from where it is. */
TES_NODISCARD tes_status tes_set_step_size(tes_simulation *sim, double dt, tes_error *err);

/** The part of that which cannot fail. Only a CustomIntegrator's `dt` may be 0 or less. */
void tes_take_step_size(tes_simulation *sim, double dt, double time);

void tes_set_friction(tes_simulation *sim, double friction);
void tes_set_constraint_tolerance(tes_simulation *sim, double tolerance);

/** For a simulation that has been made with a barostat. 0 switches that off. */
TES_NODISCARD tes_status tes_set_barostat_frequency(tes_simulation *sim, int every, tes_error *err);

/** Gives a value to a global parameter that only a barostat or an AndersenThermostat uses. */
void tes_set_control_parameter(tes_simulation *sim, int parameter, double value);

/** Gives a temperature to the barostat and the AndersenThermostat, as --temperature does. */
void tes_set_control_temperatures(tes_simulation *sim, double temperature);

/** Has the present step count as this one, at this time. */
void tes_set_clock(tes_simulation *sim, int64_t step, double time);

/** Local. */
tes_integrator_state tes_get_integrator_state(const tes_simulation *sim);

/** The state must be valid. */
void tes_set_integrator_state(tes_simulation *sim, const tes_integrator_state *state);

/** Whether the constraints are still to be met before the next step. Local. */
bool tes_is_unconstrained(const tes_simulation *sim);
void tes_mark_unconstrained(tes_simulation *sim);

tes_bath_chains tes_simulation_bath_chains(const tes_simulation *sim);

/** Takes a chain for each bath. The thermostats' count and chain settings must stay. */
void tes_simulation_set_baths(tes_simulation *sim, const tes_bath_settings *settings,
                              const tes_chain *chains);

#endif
