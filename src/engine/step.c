/* One time step, as work queued on the back end. */
#include "engine/state.h"
#include "pass/update.h"

/* Tighter than any usual setting, because looser constraints make the energy drift, and another
 * digit costs under one iteration. */
static const double LOOSEST_CONSTRAINTS = 1e-8;

/* Rounding can keep a double from getting closer. */
static const double TIGHTEST_CONSTRAINTS = 1e-14;

/* In most steps the momentum is the one sum besides the mesh's; displacements and failures wait for
 * the end of the span. */
void tes_queue_tick(tes_simulation *sim)
{
    tes_local *local = &sim->local;
    const tes_collisions *collisions = &sim->model.controls.collisions;
    double *momentum = local->view.clock->momentum;
    if (collisions->exists) {
        const tes_collide_args args = {tes_bodies_of(sim, TES_CLUSTERS),
                                       -expm1(-collisions->frequency.value * sim->integrator.dt),
                                       sqrt(TES_BOLTZMANN * collisions->temperature.value),
                                       collisions->seed};
        sim->backend->ops->each(sim->backend, TES_PASS_collide, &local->view, &args, local->groups,
                                momentum);
    }
    const int recentre_every = sim->model.controls.recentre_every;
    if (recentre_every) tes_local_sum(local, momentum, 3);
    TES_EACH(local, tick, 1, recentre_every, tes_ratio_or_zero(1, sim->model.mass));
}

/* As OpenMM has them. All but the middle one come twice. */
static void find_weights(tes_bath *bath)
{
    static const double OUTER[][3] = {{0},
                                      {0.828981543588751},
                                      {0.2967324292201065, 0.2967324292201065},
                                      {0.784513610477560, 0.235573213359357, -1.17767998417887}};
    const int others = bath->weights - 1;
    bath->weight[others / 2] = 1;
    for (int k = 0; k < others / 2; k++) {
        bath->weight[k] = bath->weight[others - k] = OUTER[others / 2][k];
        bath->weight[others / 2] -= 2 * bath->weight[k];
    }
}

/* Finds the factor by which this step scales the velocities. */
static void queue_bath(tes_simulation *sim)
{
    tes_local *local = &sim->local;
    const tes_integrator *integrator = &sim->integrator;
    tes_bath_args args = {
        .is_chain = integrator->kind == TES_NOSE_HOOVER,
        .bath = {.thermal_energy = TES_BOLTZMANN * integrator->temperature,
                 .freedom = fmax((double)tes_model_degrees_of_freedom(&sim->model), 1),
                 .rate = integrator->friction,
                 .dt = integrator->dt,
                 .beads = integrator->beads,
                 .substeps = integrator->substeps,
                 .weights = integrator->weights,
                 .seed = integrator->seed}};
    find_weights(&args.bath);
    double *kinetic = &local->view.clock->kinetic;
    sim->backend->ops->each(sim->backend, TES_PASS_kinetic, &local->view,
                            &(tes_kinetic_args){.lag = integrator->dt, .drifts = true},
                            local->groups, kinetic);
    tes_local_sum(local, kinetic, 1);
    tes_each(local, TES_PASS_bath, &args, 1);
}

static tes_step_rule rule_of(const tes_integrator *integrator)
{
    const bool langevin = integrator->kind == TES_LANGEVIN_MIDDLE;
    const bool scales =
        integrator->kind == TES_NOSE_HOOVER || integrator->kind == TES_VELOCITY_RESCALING;
    const double decay = exp(-integrator->friction * integrator->dt);
    return (tes_step_rule){
        .dt = integrator->dt,
        .inv_dt = 1 / integrator->dt,
        .tolerance = fmax(fmin(integrator->tolerance, LOOSEST_CONSTRAINTS), TIGHTEST_CONSTRAINTS),
        .kick = integrator->kind == TES_BROWNIAN ? 1 / integrator->friction : integrator->dt,
        .middle = langevin || scales,
        .scales = scales,
        .decay = decay,
        .noise = langevin ? sqrt(TES_BOLTZMANN * integrator->temperature * (1 - decay * decay)) : 0,
        .seed = integrator->seed,
    };
}

void tes_queue_update(tes_simulation *sim)
{
    tes_local *local = &sim->local;
    const tes_integrator *integrator = &sim->integrator;
    const tes_step_rule rule = rule_of(integrator);
    tes_network_aim(&sim->network, local);
    if (rule.middle) tes_network_correct_velocities(&sim->network, local, rule.kick, true);
    if (rule.scales) queue_bath(sim);
    if (integrator->kind == TES_BROWNIAN)
        TES_EACH(local, jostle, local->groups,
                 sqrt(2 * TES_BOLTZMANN * integrator->temperature * rule.kick / rule.dt),
                 rule.seed);
    if (sim->model.ellipsoids.is_rigid)
        tes_queue_tumble(sim);
    else
        sim->backend->ops->advance(sim->backend, &local->view, &rule, local->groups, local->owned);
    tes_network_correct_positions(&sim->network, local, rule.inv_dt);
    tes_place_all_sites(&sim->roll, local);
    tes_profile_mark(&sim->profile, TES_PHASE_UPDATE);
}

void tes_queue_step(tes_simulation *sim, bool prune)
{
    tes_queue_forces(sim, (tes_extras){.prune = prune, .tick = true});
    tes_queue_update(sim);
}
