/* OpenMM's Brownian integrator, as a leapfrog step whose velocities are drawn anew each time. */
#include "integrate/leapfrog.h"
#include "kernels/pass/update.h"

static void draw_velocities(tes_stepper *stepper, const tes_step_rule *rule)
{
    const bool anneals = stepper->annealed.annealing != NULL;
    if (anneals) tes_each(stepper->local, TES_PASS_anneal_noise, &stepper->annealed, 1);
    const double twice_kt = anneals ? 2 : 2 * TES_BOLTZMANN * stepper->integrator->temperature;
    TES_EACH_COUNTED(stepper->local, brownian_noise, tes_group_count(stepper->local),
                     sqrt(twice_kt * rule->kick / rule->dt), rule->seed, anneals);
}

static void queue_update(tes_stepper *stepper)
{
    tes_step_rule rule = tes_leapfrog_rule(stepper);
    rule.kick = 1 / stepper->integrator->friction;
    tes_queue_leapfrog(stepper, &rule, draw_velocities);
}

const tes_integrator_ops TES_BROWNIAN_OPS = {.queue_update = queue_update, .stores_counts = true};
