/* Bringing atoms that have been put somewhere to where steps can start. All collective. */
#ifndef TES_ENGINE_START_CONSTRAINTS_H
#define TES_ENGINE_START_CONSTRAINTS_H

#include "engine/simulation.h"

/** For atoms that have just been dealt out: meets the constraints, places the sites, draws the
 * velocities if asked to, and sets the lists' first lifetimes. A repartition must follow. */
TES_NODISCARD tes_status tes_start_dynamics(tes_simulation *sim, bool draws, tes_error *err);

/** Suits the momentum, the lists' lifetimes and the rollback to the velocities as they are. */
void tes_follow_velocities(tes_simulation *sim);

/** Takes rigid ellipsoids' velocities and angular momenta back by half a step. */
TES_NODISCARD tes_status tes_start_rigid(tes_simulation *sim, tes_error *err);

#endif
