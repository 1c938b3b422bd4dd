/* OpenMM's leapfrog Verlet integrator. */
#include "integrate/leapfrog.h"

static void queue_update(tes_stepper *stepper)
{
    const tes_step_rule rule = tes_leapfrog_rule(stepper);
    tes_queue_leapfrog(stepper, &rule, NULL);
}

/* As in OpenMM, the kinetic energy is that at the time of the positions. */
static double velocity_lag(const tes_stepper *stepper)
{
    return stepper->integrator->dt / 2;
}

const tes_integrator_ops TES_VERLET_OPS = {
    .queue_update = queue_update, .velocity_lag = velocity_lag, .stores_counts = true};
