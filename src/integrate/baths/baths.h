/* What the integrators with baths share (see system/baths/baths.h). Collective unless marked. */
#ifndef TES_INTEGRATE_BATHS_BATHS_H
#define TES_INTEGRATE_BATHS_BATHS_H

#include "integrate/stepper.h"

/** Lets checkpoints carry the settings, which a context may change. Local. */
void tes_declare_baths(tes_stepper *stepper, tes_registry *registry);

/** Queues new velocities. Once those are constrained, `is_again` restores the pairs' relative
 * ones. Local. */
void tes_queue_drawing_in_baths(tes_stepper *stepper, bool is_again);

/** Queues what follows the fused update: the `rest` of the velocities, whose address may be NULL,
 * and the wall. A pair that is longer than `limit` fails the step. Local. */
void tes_queue_finish_in_baths(tes_stepper *stepper, tes_atom_extras rest, double limit);

typedef struct {
    double in_thermostats, outside; /**< Both without the pairs' relative motion. */
    double relative;
} tes_bath_energies;

/** The kinetic energies of the velocities as they are. */
tes_bath_energies tes_measure_baths(tes_stepper *stepper);

#endif
