/* A simulation among the thermodynamic states of a set of replicas. Collective unless marked. */
#ifndef TES_ENGINE_LIVE_STATES_H
#define TES_ENGINE_LIVE_STATES_H

#include "engine/simulation.h"

/** Several states' global parameters. Those that they give must vary, and have no schedule. */
typedef struct {
    const double *values; /**< By state, then parameter. NaN keeps the present value. */
    int count;
} tes_state_values;

/** Lets the step graphs outlast any change between these states, and of the temperature if
 *  `temperatures_differ`. Call it once, before any step. */
void tes_expect_states(tes_simulation *sim, tes_state_values states, bool temperatures_differ);

/** Stores the potential energy in each state, which need not be finite. Unless `is_whole`, it
 * leaves out the forces that are the same in all. It takes the pair lists that the next step would,
 * and spoils the last measurement's forces. */
TES_NODISCARD tes_status tes_find_state_energies(tes_simulation *sim, tes_state_values states,
                                                 bool is_whole, double *energies, tes_error *err);

/** Gives the thermostats and the barostat a temperature, and multiplies the velocities by a factor.
 *  Needs tes_expect_states(). */
void tes_change_temperature(tes_simulation *sim, double temperature, double factor);

/** Gives the barostat a pressure along all axes, in bar. */
void tes_change_pressure(tes_simulation *sim, double pressure);

/** pV in the present box, as tes_barostat_enthalpy() has it, at a pressure in bar. NaN stands for
 *  the barostat's own. Local. */
double tes_enthalpy_at(const tes_simulation *sim, double pressure);

#endif
