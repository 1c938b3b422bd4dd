/* Pair forces that are not periodic, in a System that needs its box for something else.
 *
 * Such pairs are neighbours by true position, and so may lie on any two ranks. Their atoms are
 * therefore global atoms, and every rank lists and evaluates all their pairs on a copy of those, as
 * a lone rank does for an open system. It keeps the forces on its own atoms. */
#ifndef TES_FORCES_NONPERIODIC_H
#define TES_FORCES_NONPERIODIC_H

#include "forces/module.h"

/** The atoms that a nonbonded set's pairs run over: the rank's own, or the copy. Local. */
tes_local *tes_local_for(tes_forces *forces, int nb_set);

/** The neighbour lists of the atoms that tes_local_for() gives. Local. */
tes_neighbours *tes_neighbours_for(tes_forces *forces, int nb_set);

/** The lever arms of the atoms that tes_local_for() gives, by slot. Local. */
const void *tes_lever_arms_for(const tes_forces *forces, int nb_set);

/** Makes the copy and its lists anew, once the global atoms have been found. Collective. */
TES_NODISCARD tes_status tes_nonperiodic_repartition(tes_forces *forces, tes_error *err);

/** Brings the copy up to date, once the global atoms' positions have been summed. Collective. */
void tes_queue_nonperiodic_positions(tes_forces *forces, unsigned outputs);

/** Adds the copy's forces to the owned atoms. Local. */
void tes_queue_nonperiodic_forces(tes_forces *forces);

/** Takes the owned atoms' new patterns, and the tables that go with them, ahead of a repartition.
 * Collective. */
void tes_nonperiodic_follow_model(tes_forces *forces);

#endif
