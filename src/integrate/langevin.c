/* OpenMM's LangevinMiddle integrator: friction and noise between two half drifts. */
#include "integrate/leapfrog.h"

static void queue_annealing(tes_stepper *stepper, TES_UNUSED const tes_step_rule *rule)
{
    tes_each(stepper->local, TES_PASS_anneal_noise, &stepper->annealed, 1);
}

static void queue_update(tes_stepper *stepper)
{
    const bool anneals = stepper->annealed.annealing != NULL;
    const double thermal_energy = anneals ? 1 : TES_BOLTZMANN * stepper->integrator->temperature;
    tes_step_rule rule = tes_leapfrog_rule(stepper);
    rule.middle = true;
    rule.scales = rule.scales_noise = anneals;
    rule.noise = sqrt(thermal_energy * (1 - rule.decay * rule.decay));
    /* An exchange of temperatures sets the scale itself. */
    tes_queue_leapfrog(stepper, &rule,
                       stepper->integrator->annealing.points ? queue_annealing : NULL);
}

const tes_integrator_ops TES_LANGEVIN_MIDDLE_OPS = {.queue_update = queue_update,
                                                    .stores_counts = true};
