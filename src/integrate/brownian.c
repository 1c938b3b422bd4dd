/* OpenMM's Brownian integrator, as a leapfrog step whose velocities are drawn anew each time. */
#include "integrate/leapfrog.h"
#include "kernels/pass/update.h"

static void draw_velocities(tes_stepper *stepper, const tes_step_rule *rule)
{
    TES_EACH_COUNTED(
        stepper->local, brownian_noise, tes_group_count(stepper->local),
        sqrt(2 * TES_BOLTZMANN * stepper->integrator->temperature * rule->kick / rule->dt),
        rule->seed);
}

static void queue_update(tes_stepper *stepper)
{
    tes_step_rule rule = tes_leapfrog_rule(stepper);
    rule.kick = 1 / stepper->integrator->friction;
    tes_queue_leapfrog(stepper, &rule, draw_velocities);
}

const tes_integrator_ops TES_BROWNIAN_OPS = {.queue_update = queue_update, .stores_counts = true};
