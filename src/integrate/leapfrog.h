/* The fused update that most integrators share: one kernel kicks, thermostats, drifts and
 * constrains each update group (see kernels/advance.h). */
#ifndef TES_INTEGRATE_LEAPFROG_H
#define TES_INTEGRATE_LEAPFROG_H

#include "integrate/stepper.h"

/** The rule of a plain leapfrog step, for an integrator to adjust. Local. */
tes_step_rule tes_leapfrog_rule(const tes_stepper *stepper);

/** Queues the fused update, with the coupled constraints around it. `before`, which may be NULL,
 * queues what comes just ahead of the fused kernel. Collective. */
void tes_queue_leapfrog(tes_stepper *stepper, const tes_step_rule *rule,
                        void (*before)(tes_stepper *stepper, const tes_step_rule *rule));

/** Fills in a Nose-Hoover chain's Suzuki-Yoshida weights from their count. Local. */
void tes_find_chain_weights(tes_thermostat *thermostat);

#endif
