#include "integrate/leapfrog.h"

/* Tighter than any usual setting, because looser constraints make the energy drift, and another
 * digit costs under one iteration. */
static const double LOOSEST_CONSTRAINTS = 1e-8;

/* Rounding can keep a double from getting closer. */
static const double TIGHTEST_CONSTRAINTS = 1e-14;

tes_step_rule tes_leapfrog_rule(const tes_stepper *stepper)
{
    const tes_integrator *integrator = stepper->integrator;
    return (tes_step_rule){
        .dt = integrator->dt,
        .inv_dt = 1 / integrator->dt,
        .tolerance = fmax(fmin(integrator->tolerance, LOOSEST_CONSTRAINTS), TIGHTEST_CONSTRAINTS),
        .kick = integrator->dt,
        .decay = exp(-integrator->friction * integrator->dt),
        .seed = integrator->seed,
    };
}

void tes_queue_leapfrog(tes_stepper *stepper, const tes_step_rule *rule,
                        void (*before)(tes_stepper *stepper, const tes_step_rule *rule))
{
    tes_local *local = stepper->local;
    if (rule->middle)
        tes_coupled_correct_velocities(&stepper->coupled, local, rule->kick, true);
    else
        tes_coupled_take_directions(&stepper->coupled, local);
    if (before) before(stepper, rule);
    stepper->backend->ops->advance(stepper->backend, &local->view, rule, tes_group_count(local),
                                   tes_owned_count(local));
    tes_coupled_correct_positions(&stepper->coupled, local, rule->inv_dt);
}

/* As OpenMM has them. All but the middle one come twice. */
void tes_find_chain_weights(tes_thermostat *thermostat)
{
    static const double OUTER[][3] = {{0},
                                      {0.828981543588751},
                                      {0.2967324292201065, 0.2967324292201065},
                                      {0.784513610477560, 0.235573213359357, -1.17767998417887}};
    const int others = thermostat->weights - 1;
    thermostat->weight[others / 2] = 1;
    for (int k = 0; k < others / 2; k++) {
        thermostat->weight[k] = thermostat->weight[others - k] = OUTER[others / 2][k];
        thermostat->weight[others / 2] -= 2 * thermostat->weight[k];
    }
}
