#include "integrate/baths/chains.h"

#include "integrate/baths/baths.h"
#include "integrate/leapfrog.h"
#include "kernels/pass/thermostats/baths.h"

/* The arrays are by bath, in the back end's memory. */
typedef struct {
    tes_chain *chain;
    double *kinetic, *scale;
    int rest_column;
} chains;

static int bath_count(const tes_stepper *stepper)
{
    return tes_integrator_has(stepper->integrator->kind, TES_HAS_BATH_CHAINS)
               ? 2 * stepper->integrator->baths.thermostats
               : 0;
}

static void *create(tes_stepper *stepper, tes_registry *registry)
{
    const int baths = bath_count(stepper);
    chains *self = tes_allocate(1, sizeof *self);
    if (baths == 0) return self;
    self->chain = tes_upload(stepper->backend, stepper->model->baths.first_chain,
                             (size_t)baths * sizeof *self->chain);
    TES_RESERVE(stepper->backend, self->kinetic, baths);
    TES_RESERVE(stepper->backend, self->scale, baths);
    tes_declare(registry, TES_BATH_CHAINS_KEY,
                (tes_values){self->chain, TES_DOUBLE, (int64_t)baths * 2 * TES_LONGEST_CHAIN, 0},
                TES_SAVED | TES_ROLLED_BACK | TES_ON_DEVICE);
    self->rest_column = tes_declare_per_atom(registry, "baths.rest", 1, 0);
    tes_declare_baths(stepper, registry);
    return self;
}

static tes_thermostat thermostat_of(const tes_stepper *stepper, int bath)
{
    const tes_integrator *integrator = stepper->integrator;
    const tes_chain_settings *chain = &integrator->baths.chain[bath / 2];
    tes_thermostat thermostat = {.thermal_energy =
                                     TES_BOLTZMANN * tes_bath_temperature(integrator, bath),
                                 .freedom = (double)stepper->model->baths.freedom[bath],
                                 .rate = tes_bath_friction(integrator, bath),
                                 .dt = integrator->dt,
                                 .beads = chain->beads,
                                 .substeps = chain->substeps,
                                 .weights = chain->weights};
    tes_find_chain_weights(&thermostat);
    return thermostat;
}

static void queue_chains(tes_stepper *stepper, const chains *self)
{
    tes_local *local = stepper->local;
    const int baths = bath_count(stepper);
    TES_ZERO(stepper->backend, self->kinetic, baths);
    for (int bath = 0; bath < baths; bath += 2)
        stepper->backend->ops->each_counted(stepper->backend, TES_PASS_bath_kinetic, &local->view,
                                            &(tes_bath_kinetic_args){1 + bath / 2},
                                            tes_owned_count(local), self->kinetic + bath);
    tes_local_sum(local, self->kinetic, baths);
    for (int bath = 0; bath < baths; bath += 2) {
        const tes_bath_chain_args args = {
            {thermostat_of(stepper, bath), thermostat_of(stepper, bath + 1)},
            stepper->annealed,
            self->kinetic + bath,
            self->chain + bath,
            self->scale + bath};
        tes_each(local, TES_PASS_bath_chain, &args, 2);
    }
}

/* A pair's particles are in different update groups, so the fused update only drifts and
 * constrains. */
static void queue_update(tes_stepper *stepper)
{
    const chains *self = stepper->data;
    tes_local *local = stepper->local;
    const tes_atom_extras rest = tes_local_extras(local, self->rest_column);
    tes_step_rule rule = tes_leapfrog_rule(stepper);
    tes_coupled_correct_velocities(&stepper->coupled, local, rule.kick, true);
    TES_EACH_COUNTED(local, constrained_kick, tes_group_count(local), rule.kick);
    queue_chains(stepper, self);
    TES_EACH_COUNTED(local, scale_in_baths, tes_owned_count(local), self->scale, rest);
    rule.kick = 0;
    tes_queue_leapfrog(stepper, &rule, NULL);
    tes_queue_finish_in_baths(stepper, rest, INFINITY);
}

const tes_integrator_ops TES_SUBSYSTEM_NOSE_HOOVER_OPS = {
    .create = create, .queue_update = queue_update, .stores_counts = true};
const tes_integrator_ops TES_DRUDE_NOSE_HOOVER_OPS = {
    .create = create, .queue_update = queue_update, .stores_counts = true};

tes_bath_chains tes_get_bath_chains(const tes_stepper *stepper)
{
    tes_bath_chains found = {.count = bath_count(stepper)};
    if (found.count == 0) return found;
    TES_COPY(stepper->backend, &found.chain[0], ((const chains *)stepper->data)->chain,
             found.count);
    for (int bath = 0; bath < found.count; bath++)
        if (stepper->model->baths.freedom[bath] > 0)
            found.beads[bath] = stepper->integrator->baths.chain[bath / 2].beads;
    return found;
}

void tes_set_bath_chains(tes_stepper *stepper, const tes_chain *given)
{
    if (bath_count(stepper) > 0)
        TES_COPY(stepper->backend, ((chains *)stepper->data)->chain, given, bath_count(stepper));
}
