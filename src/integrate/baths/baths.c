#include "integrate/baths/baths.h"

#include "kernels/pass/thermostats/baths.h"

void tes_declare_baths(tes_stepper *stepper, tes_registry *registry)
{
    /* The simulation owns the integrator, and lets a checkpoint write it. */
    tes_bath_settings *baths = (tes_bath_settings *)&stepper->integrator->baths;
    const int64_t later = 2 * baths->thermostats - 1;
    if (baths->thermostats == 0) return;
    tes_declare(registry, "baths.temperature",
                (tes_values){baths->temperature + 1, TES_DOUBLE, later, 0}, TES_SAVED);
    tes_declare(registry, "baths.friction", (tes_values){baths->friction + 1, TES_DOUBLE, later, 0},
                TES_SAVED);
    tes_declare(registry, "baths.wall", TES_VALUE(baths->wall), TES_SAVED);
}

void tes_queue_drawing_in_baths(tes_stepper *stepper, bool is_again)
{
    const tes_integrator *integrator = stepper->integrator;
    tes_draw_in_baths_args args = {.seed = integrator->drawn.seed, .is_again = is_again};
    args.speed[0] = args.speed[2] = sqrt(TES_BOLTZMANN * integrator->drawn.temperature);
    for (int bath = 1; bath < 2 * integrator->baths.thermostats; bath++)
        args.speed[2 + bath] = sqrt(TES_BOLTZMANN * tes_bath_temperature(integrator, bath));
    tes_each(stepper->local, TES_PASS_draw_in_baths, &args, stepper->local->owned);
}

void tes_queue_finish_in_baths(tes_stepper *stepper, tes_atom_extras rest, double limit)
{
    const tes_integrator *integrator = stepper->integrator;
    tes_local *local = stepper->local;
    tes_finish_in_baths_args args = {
        .rest = rest, .wall = integrator->baths.wall, .dt = integrator->dt, .limit = limit};
    for (int k = 0; k < integrator->baths.thermostats; k++)
        args.speed[k] = sqrt(TES_BOLTZMANN * tes_bath_temperature(integrator, 2 * k + 1));
    stepper->backend->ops->each_counted(stepper->backend, TES_PASS_finish_in_baths, &local->view,
                                        &args, tes_owned_count(local),
                                        local->view.step_state->momentum);
}

tes_bath_energies tes_measure_baths(tes_stepper *stepper)
{
    tes_bath_energies found = {0};
    for (int k = 0; k <= stepper->integrator->baths.thermostats; k++) {
        double tally[TES_TALLIES];
        tes_tally_all(stepper->local, TES_PASS_bath_kinetic, &(tes_bath_kinetic_args){k},
                      stepper->local->owned, tally);
        *(k ? &found.in_thermostats : &found.outside) += tally[0];
        found.relative += tally[1];
    }
    return found;
}
