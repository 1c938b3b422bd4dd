/* The device's work for a CustomIntegrator. Collective. */
#ifndef TES_INTEGRATE_SCHEME_COMMANDS_H
#define TES_INTEGRATE_SCHEME_COMMANDS_H

#include "integrate/scheme/run.h"

/** Queues commands, which may be recorded as a step graph. */
void tes_queue_commands(tes_scheme_run *run, const tes_scheme_command *commands, int64_t count);

/** The sum of the current scheme's own expression for the kinetic energy, with any forces that it
 *  needs in place. */
double tes_scheme_kinetic_energy(tes_scheme_run *run);

#endif
