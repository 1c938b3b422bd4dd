/* Thermostats that scale all velocities by one factor between two half drifts: Nose-Hoover chains,
 * and stochastic velocity rescaling. */
#include "integrate/leapfrog.h"
#include "kernels/pass/update.h"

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
    tes_find_chain_weights(&args.thermostat);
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
