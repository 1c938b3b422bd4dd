/* The energies of the present positions in other states, which are sets of global parameters.
 *
 * A force is evaluated once for each set of values that its own parameters take. All evaluations
 * are queued at once, as a graph if they recur, and the host waits once. Collective unless marked.
 */
#ifndef TES_FORCES_STATES_H
#define TES_FORCES_STATES_H

#include "forces/module.h"

/** Which energies are evaluated. */
typedef enum {
    TES_WHOLE_ENERGIES,
    /** Forces that are the same in all the states are left out. */
    TES_DIFFERING_ENERGIES,
    /** So are those that a state shares with the present one, whose sums the caller will have. */
    TES_ENERGIES_BEYOND_PRESENT
} tes_state_coverage;

typedef struct {
    int states, energies; /**< The second counts an evaluation's sums of energy. */
    /** By state, then energy: the state that it is taken from. Negative if none is evaluated. */
    int *source;
    double *sums; /**< By state, then energy. */
} tes_state_energies;

/** Readies the back end for states. Call it before any parameter changes. Local. */
void tes_start_states(tes_forces *forces);

/** Scales the meshes' sums to suit all these states, so that graphs outlast a change from one to
 *  another. Local. */
void tes_make_room_for_states(tes_forces *forces, const double *values, int states);

/**
 * Evaluates the states, and spoils the forces in place.
 *
 * @param values      By state, then parameter. NaN keeps the present value.
 * @param may_record  False if a module cannot be replayed from a graph.
 */
tes_state_energies tes_evaluate_states(tes_forces *forces, const double *values, int states,
                                       tes_state_coverage coverage, bool may_record);

/** A state's energy. What was not evaluated comes from the sums of a present evaluation, or is left
 *  out if those are NULL. Local. */
double tes_energy_of_state(const tes_state_energies *energies, int state, const double *present);

void tes_state_energies_free(tes_state_energies *energies);

#endif
