/* Thermostats that scale all velocities by one factor between two half drifts: Nose-Hoover chains,
 * and stochastic velocity rescaling. */
#include "integrate/leapfrog.h"
#include "kernels/pass/update.h"

/* The chain's Suzuki-Yoshida weights, as OpenMM has them. All but the middle one come twice. */
static void find_weights(tes_thermostat *thermostat)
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

/* Finds the factor by which this step scales the velocities. */
static void queue_thermostat(tes_stepper *stepper, TES_UNUSED const tes_step_rule *rule)
{
    tes_local *local = stepper->local;
    const tes_integrator *integrator = stepper->integrator;
    tes_thermostat_args args = {
        .is_chain = tes_integrator_has(integrator->kind, TES_HAS_CHAIN),
        .thermostat = {.thermal_energy = TES_BOLTZMANN * integrator->temperature,
                       .freedom = fmax((double)tes_model_degrees_of_freedom(stepper->model), 1),
                       .rate = integrator->friction,
                       .dt = integrator->dt,
                       .beads = integrator->beads,
                       .substeps = integrator->substeps,
                       .weights = integrator->weights,
                       .seed = integrator->seed},
        .annealed = stepper->annealed};
    find_weights(&args.thermostat);
    double *kinetic = &local->view.step_state->kinetic;
    stepper->backend->ops->each_counted(
        stepper->backend, TES_PASS_kinetic, &local->view,
        &(tes_kinetic_args){.lag = integrator->dt, .removes_com = true}, tes_group_count(local),
        kinetic);
    tes_local_sum(local, kinetic, 1);
    tes_each(local, TES_PASS_thermostat, &args, 1);
}

static void queue_update(tes_stepper *stepper)
{
    tes_step_rule rule = tes_leapfrog_rule(stepper);
    rule.middle = rule.scales = true;
    tes_queue_leapfrog(stepper, &rule, queue_thermostat);
}

const tes_integrator_ops TES_NOSE_HOOVER_OPS = {.queue_update = queue_update,
                                                .stores_counts = true};
const tes_integrator_ops TES_VELOCITY_RESCALING_OPS = {.queue_update = queue_update,
                                                       .stores_counts = true};
