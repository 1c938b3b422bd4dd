/* The rows of a table of replicas as thermodynamic states, for one replica's simulation. Collective
 * over that replica's ranks unless marked. */
#ifndef TES_RUN_REPLICAS_STATES_H
#define TES_RUN_REPLICAS_STATES_H

#include "engine/simulation.h"
#include "run/replicas/table.h"

typedef struct {
    const tes_replica_table *table;
    tes_simulation *sim;
    int present;
    double temperature; /**< Of the states, unless the table has a column for that. */
    double *values;     /**< By state, then parameter of the model. */
} tes_replica_states;

/** For a simulation that has been made with the options of row `present`. Local. */
tes_replica_states tes_replica_states_make(const tes_replica_table *table, tes_simulation *sim,
                                           int present);

/** Accepts zeroed ones. Local. */
void tes_replica_states_free(tes_replica_states *states);

/** A state's temperature, or 0 if the dynamics hold none. Local. */
double tes_state_temperature(const tes_replica_states *states, int state);

/** Whether the table has states, and the dynamics sample each in equilibrium. Local. */
bool tes_states_are_sampled(const tes_replica_states *states);

/** Whether a column gives a global parameter its value, as its own or as a barostat's or a
 * thermostat's setting. Local. */
bool tes_table_sets(const tes_replica_states *states, int parameter);

/** Refuses states that cannot be exchanged. Else readies the simulation, and puts it in the state
 * in which its velocities were saved or drawn. */
TES_NODISCARD tes_status tes_start_exchanging(tes_replica_states *states, int state,
                                              tes_error *err);

/** Changes to a state, and scales the velocities to its temperature. */
TES_NODISCARD tes_status tes_enter_state(tes_replica_states *states, int state, tes_error *err);

/** Stores the reduced potentials, (U + pV) / kT, in some states, less a constant. */
TES_NODISCARD tes_status tes_weigh_states(tes_replica_states *states, const int *chosen, int count,
                                          double *reduced, tes_error *err);

/** Stores the reduced potential in every state, given the potential energy in the present one. */
TES_NODISCARD tes_status tes_find_reduced_potentials(tes_replica_states *states, double potential,
                                                     double *reduced, tes_error *err);

#endif
