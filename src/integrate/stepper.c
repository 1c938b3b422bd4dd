#include "integrate/stepper.h"

#include <stdlib.h>
#include <string.h>

#include "decomp/scaling_groups.h"
#include "forces/evaluate.h"
#include "forces/sites.h"
#include "integrate/rigid.h"

#define DECLARE_OPS(kind, option, title, flags) extern const tes_integrator_ops TES_##kind##_OPS;
TES_INTEGRATORS(DECLARE_OPS)
extern const tes_integrator_ops TES_CUSTOM_INTEGRATOR_OPS, TES_SUBSYSTEM_NOSE_HOOVER_OPS;

#define OPS_ROW(kind, option, title, flags) [TES_##kind] = &TES_##kind##_OPS,
static const tes_integrator_ops *const INTEGRATORS[] = {
    [TES_NO_INTEGRATOR] = NULL,
    [TES_CUSTOM_INTEGRATOR] = &TES_CUSTOM_INTEGRATOR_OPS,
    [TES_SUBSYSTEM_NOSE_HOOVER] = &TES_SUBSYSTEM_NOSE_HOOVER_OPS,
    TES_INTEGRATORS(OPS_ROW)};

const tes_integrator_ops *tes_ops_of(tes_integrator_kind kind)
{
    return INTEGRATORS[kind];
}

static tes_coupled_constraints fresh_coupled(const tes_stepper *stepper)
{
    return tes_coupled_make(stepper->model, stepper->integrator->tolerance);
}

/* The chain is rolled back with the rest of the step state. */
static void declare_state(tes_stepper *stepper, tes_registry *registry)
{
    tes_chain *chain = &stepper->partition->start_state.chain;
    tes_declare(registry, "chain_position",
                (tes_values){chain->position, TES_DOUBLE, TES_LONGEST_CHAIN, 0}, TES_SAVED);
    tes_declare(registry, "chain_velocity",
                (tes_values){chain->velocity, TES_DOUBLE, TES_LONGEST_CHAIN, 0}, TES_SAVED);
    tes_declare(registry, "network_iterations", TES_VALUE(stepper->coupled.iterations), TES_SAVED);
    tes_declare(registry, "network_bound", TES_VALUE(stepper->coupled.eigenvalues[1]), TES_SAVED);
    tes_barostat_declare(&stepper->barostat, registry);
    if (!stepper->forces->switching.work) return;
    tes_declare(registry, "work", TES_VALUE(stepper->work), TES_SAVED | TES_ROLLED_BACK);
    tes_declare(registry, "work.steps", TES_VALUE(stepper->work_steps),
                TES_SAVED | TES_ROLLED_BACK);
}

void tes_stepper_init(tes_stepper *stepper, const tes_integrator *integrator, tes_forces *forces,
                      bool has_barostat, tes_registry *registry)
{
    *stepper = (tes_stepper){
        .integrator = integrator,
        .forces = forces,
        .model = forces->model,
        .plan = forces->plan,
        .partition = forces->partition,
        .local = forces->local,
        .backend = forces->backend,
        .ops = forces->model->ellipsoids.is_rigid ? &TES_RIGID_OPS : INTEGRATORS[integrator->kind]};
    stepper->coupled = fresh_coupled(stepper);
    if (integrator->annealing.points)
        stepper->annealed = (tes_annealing_args){
            tes_upload(stepper->backend, &integrator->annealing, sizeof integrator->annealing),
            stepper->model->step, stepper->model->time, integrator->dt};
    if (has_barostat)
        stepper->barostat =
            tes_barostat_state_make(stepper->model, stepper->plan->list_tuning.inner.width);
    declare_state(stepper, registry);
    if (stepper->ops && stepper->ops->create)
        stepper->data = stepper->ops->create(stepper, registry);
}

void tes_stepper_free(tes_stepper *stepper)
{
    tes_coupled_free(&stepper->coupled);
    free(stepper->data);
}

void tes_stepper_restored(tes_stepper *stepper)
{
    double *bound = &stepper->coupled.eigenvalues[1];
    *bound = fmax(*bound, fresh_coupled(stepper).eigenvalues[1]);
    /* A checkpoint from before the barostat was switched on has moves of size 0. */
    const tes_barostat_state fresh =
        tes_barostat_state_make(stepper->model, stepper->plan->list_tuning.inner.width);
    for (int k = 0; k < stepper->barostat.modes; k++) {
        tes_mode *mode = &stepper->barostat.mode[k];
        mode->step = mode->step > 0 ? fmin(mode->step, mode->longest_step) : fresh.mode[k].step;
    }
}

void tes_stepper_repartition(tes_stepper *stepper)
{
    stepper->interval_strain = 0;
    if (stepper->plan->exchanges && stepper->ops && !stepper->ops->stores_counts)
        tes_invalidate_graphs(stepper->backend);
    tes_coupled_repartition(&stepper->coupled, stepper->local);
}

double tes_velocity_lag(const tes_stepper *stepper)
{
    return stepper->ops && stepper->ops->velocity_lag ? stepper->ops->velocity_lag(stepper) : 0;
}

/* In most steps the momentum is the only sum over the ranks besides the mesh's. */
void tes_queue_beginning(tes_stepper *stepper, tes_beginning how)
{
    tes_local *local = stepper->local;
    const tes_collisions *collisions = &stepper->model->controls.collisions;
    double *momentum = local->view.step_state->momentum;
    if (collisions->exists && !how.keeps_velocities) {
        const double frequency = (1 + collisions->repeats) * collisions->frequency.value;
        const tes_collide_args args = {tes_scaling_table_of(local, TES_CONSTRAINED_GROUPS),
                                       -expm1(-frequency * fabs(stepper->integrator->dt)),
                                       sqrt(TES_BOLTZMANN * collisions->temperature.value),
                                       tes_seed_of_draw(collisions->seed, how.draw),
                                       stepper->annealed};
        stepper->backend->ops->each_counted(stepper->backend, TES_PASS_collide, &local->view, &args,
                                            tes_group_count(local), momentum);
    }
    const bool removes_com =
        !how.keeps_velocities && !tes_integrator_has(stepper->integrator->kind, TES_IS_OVERDAMPED);
    tes_begin_step_args args = {.com_removal_every =
                                    removes_com ? stepper->model->controls.com_removal_every : 0,
                                .has_begun = how.has_begun,
                                .inv_total_mass = tes_ratio_or_zero(1, stepper->model->mass)};
    memcpy(args.com_removal_also, stepper->model->controls.com_removal_also,
           sizeof args.com_removal_also);
    if (args.com_removal_every) tes_local_sum(local, momentum, 3);
    tes_each(local, TES_PASS_begin_step, &args, 1);
}

static void begin_step(void *stepper)
{
    tes_queue_beginning(stepper, (tes_beginning){0});
}

/* The impulse method of Grubmueller et al. and of Tuckerman et al. (r-RESPA), as leapfrog. */
static tes_mesh_part mesh_part_of(const tes_stepper *stepper, int64_t step)
{
    if (stepper->plan->mesh_every == 1) return TES_MESH_FORCES;
    return step % stepper->plan->mesh_every == 0 ? TES_MESH_IMPULSE : TES_NO_MESH_FORCES;
}

tes_force_request tes_step_request(tes_stepper *stepper, int64_t step, bool prune, unsigned outputs)
{
    /* Only a barostat asks this of a CustomIntegrator, within a step. */
    if (stepper->integrator->kind == TES_CUSTOM_INTEGRATOR)
        return (tes_force_request){.outputs = outputs, .prune = prune, .step_has_begun = true};
    return (tes_force_request){.outputs = outputs,
                               .prune = prune,
                               .mesh_part = mesh_part_of(stepper, step),
                               .begin_step = begin_step,
                               .context = stepper};
}

void tes_queue_update(tes_stepper *stepper)
{
    stepper->ops->queue_update(stepper);
    tes_place_all_sites(stepper->partition);
    tes_profile_mark(&stepper->partition->profile, TES_PHASE_UPDATE);
}

void tes_queue_step(tes_stepper *stepper, int64_t step, bool prune)
{
    tes_queue_forces(stepper->forces, tes_step_request(stepper, step, prune, 0));
    tes_queue_update(stepper);
}
