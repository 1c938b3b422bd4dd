/* The variables of CustomIntegrators in a State. */
#ifndef TES_ENGINE_SCHEME_SNAPSHOT_H
#define TES_ENGINE_SCHEME_SNAPSHOT_H

#include "engine/simulation.h"
#include "io/openmm/state_writer.h"

/** Writes the <IntegratorParameters>, if the integrator has any. Collective. */
void tes_write_integrator_state(tes_simulation *sim, tes_state_writer *writer);

#endif
