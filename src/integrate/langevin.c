/* OpenMM's LangevinMiddle integrator: friction and noise between two half drifts. */
#include "integrate/leapfrog.h"

static void queue_update(tes_stepper *stepper)
{
    tes_step_rule rule = tes_leapfrog_rule(stepper);
    rule.middle = true;
    rule.noise =
        sqrt(TES_BOLTZMANN * stepper->integrator->temperature * (1 - rule.decay * rule.decay));
    tes_queue_leapfrog(stepper, &rule, NULL);
}

const tes_integrator_ops TES_LANGEVIN_MIDDLE_OPS = {.queue_update = queue_update,
                                                    .stores_counts = true};
