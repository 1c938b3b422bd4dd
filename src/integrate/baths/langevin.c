/* OpenMM's DrudeLangevinIntegrator: the forces, friction and noise act together, before a whole
 * drift. */
#include "kernels/pass/thermostats/langevin.h"

#include "integrate/baths/baths.h"
#include "integrate/leapfrog.h"

static void *create(tes_stepper *stepper, tes_registry *registry)
{
    tes_declare_baths(stepper, registry);
    return NULL;
}

static tes_langevin_bath bath_of(double thermal_energy, double friction, double dt)
{
    return (tes_langevin_bath){exp(-friction * dt),
                               friction > 0 ? -expm1(-friction * dt) / friction : dt,
                               sqrt(-thermal_energy * expm1(-2 * friction * dt))};
}

static void queue_update(tes_stepper *stepper)
{
    const tes_integrator *integrator = stepper->integrator;
    const tes_bath_settings *baths = &integrator->baths;
    const bool anneals = stepper->annealed.annealing != NULL;
    if (anneals) tes_each(stepper->local, TES_PASS_anneal_noise, &stepper->annealed, 1);
    const tes_langevin_in_baths_args args = {
        {bath_of(anneals ? 1 : TES_BOLTZMANN * integrator->temperature, integrator->friction,
                 integrator->dt),
         bath_of(TES_BOLTZMANN * baths->temperature[1], baths->friction[1], integrator->dt)},
        integrator->seed,
        anneals};
    stepper->backend->ops->each_counted(stepper->backend, TES_PASS_langevin_in_baths,
                                        &stepper->local->view, &args,
                                        tes_owned_count(stepper->local), NULL);
    tes_step_rule rule = tes_leapfrog_rule(stepper);
    rule.kick = 0;
    tes_queue_leapfrog(stepper, &rule, NULL);
    if (baths->wall > 0) tes_queue_finish_in_baths(stepper, (tes_atom_extras){0}, 2 * baths->wall);
}

/* As in OpenMM, the kinetic energy is that at the time of the positions. */
static double velocity_lag(const tes_stepper *stepper)
{
    return stepper->integrator->dt / 2;
}

const tes_integrator_ops TES_DRUDE_LANGEVIN_OPS = {.create = create,
                                                   .queue_update = queue_update,
                                                   .velocity_lag = velocity_lag,
                                                   .stores_counts = true};
