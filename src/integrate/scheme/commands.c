#include "integrate/scheme/commands.h"

#include "decomp/rehearsal/images.h"
#include "forces/evaluate.h"
#include "forces/sites.h"
#include "forces/sums.h"
#include "integrate/leapfrog.h"
#include "kernels/pass/scheme/passes.h"

typedef struct {
    tes_stepper *stepper;
    const tes_scheme_command *command;
} beginning;

static void queue_beginning(void *context)
{
    const beginning *b = context;
    const uint32_t flags = b->command->flags;
    tes_local *local = b->stepper->local;
    double *momentum = local->view.step_state->momentum;
    if (flags & TES_FINDS_MOMENTUM) {
        TES_ZERO(local->backend, momentum, 3);
        local->backend->ops->each_counted(local->backend, TES_PASS_momentum, &local->view,
                                          &(tes_momentum_args){0}, tes_group_count(local),
                                          momentum);
    }
    tes_queue_beginning(b->stepper,
                        (tes_beginning){.has_begun = !(flags & TES_COUNTS_STEP),
                                        .keeps_velocities = !(flags & TES_UPDATES_VELOCITIES),
                                        .draw = b->command->draw});
}

static void queue_total(tes_scheme_run *run, const tes_scheme_energy *energy)
{
    tes_local *local = run->stepper->local;
    const tes_model *model = local->model;
    const int first_derivative = tes_first_derivative_index(model);
    double *total = run->stored + energy->scalar;
    tes_total_args args = {TES_FIRST_ENERGY, total + 1,
                           local->domain.rank == 0 ? tes_root_weight(local) : 0};
    int sums = energy->parameter < 0 ? first_derivative - TES_FIRST_ENERGY : 0;
    for (int k = 0; k < model->formulae.derivatives.count; k++) {
        if (model->formulae.derivatives.at[k] != energy->parameter) continue;
        args.first_sum = first_derivative + k;
        sums = 1;
    }
    if (sums == 0) return;
    local->backend->ops->each(local->backend, TES_PASS_total, &local->view, &args, sums * TES_LIMBS,
                              total);
    tes_local_sum(local, total, 1);
}

static void queue_evaluation(tes_scheme_run *run, const tes_scheme_command *command)
{
    tes_forces *forces = run->stepper->forces;
    const tes_scheme_energy *energy = run->schemes->energy.at;
    const int64_t energies = command->flags & TES_FINDS_ENERGIES ? run->schemes->energy.count : 0;
    const bool begins = command->flags & TES_COUNTS_STEP;
    if (energies > 0) tes_clear_sums(forces);
    for (int64_t k = 0; k < energies; k++)
        if (energy[k].cache == command->index)
            TES_ZERO(forces->backend, run->stored + energy[k].scalar, 1);
    tes_select_groups(forces, tes_groups_of_cache(forces->model, command->index));
    tes_queue_forces(forces, (tes_force_request){.outputs = energies > 0 ? TES_ENERGIES : 0,
                                                 .prune = command->flags & TES_PRUNES,
                                                 .begin_step = begins ? queue_beginning : NULL,
                                                 .context = &(beginning){run->stepper, command},
                                                 .step_has_begun = !begins});
    tes_select_groups(forces, forces->model->groups);
    for (int64_t k = 0; k < energies; k++)
        if (energy[k].cache == command->index) queue_total(run, &energy[k]);
}

static tes_scheme_args args_of(const tes_scheme_run *run, const tes_scheme_command *command)
{
    const tes_stepper *stepper = run->stepper;
    const tes_scheme_kernel *kernel = &run->schemes->kernel.at[command->index];
    const bool keeps_arms = run->schemes->keeps_arms;
    tes_scheme_args args = {.kernel = command->index,
                            .scalars = run->stored,
                            .tables = run->tables,
                            .params = stepper->forces->params,
                            .per_dof = tes_local_extras(stepper->local, run->first_column),
                            .seed = stepper->integrator->seed,
                            .first_draw = command->draw,
                            .tolerance = tes_leapfrog_rule(stepper).tolerance,
                            .removes_com = command->flags & TES_REMOVES_COM,
                            .starts_early = command->flags & TES_STARTS_EARLY,
                            .arms = tes_local_extras(stepper->local, run->arms_column),
                            .loads_arms = keeps_arms && command->flags & TES_LOADS_ARMS,
                            .stores_arms = keeps_arms && kernel->does & TES_ENDS_UNCONSTRAINED,
                            .watch = run->stored + TES_FIRST_WATCH_SCALAR +
                                     (ptrdiff_t)command->watch * TES_KERNEL_WATCHES,
                            .start_position = stepper->local->start_position,
                            .start_box = run->start_box};
    for (int k = 0; k < kernel->forces; k++) {
        const bool is_in_place = kernel->force_cache[k] == command->in_place;
        args.reads_forces_in_place |= is_in_place;
        args.kept_force[k] = is_in_place ? NULL : run->kept_force[kernel->force_cache[k]];
    }
    return args;
}

/* Coupled constraints follow the kernel, which ends with a stage of constraints if it has one. */
static void queue_kernel(tes_scheme_run *run, const tes_scheme_command *command)
{
    tes_local *local = run->stepper->local;
    const tes_coupled_constraints *coupled = &run->stepper->coupled;
    const tes_scheme_kernel *kernel = &run->schemes->kernel.at[command->index];
    const tes_scheme_args args = args_of(run, command);
    if (coupled->exists && run->schemes->keeps_arms && kernel->does & TES_SETS_POSITIONS &&
        !args.loads_arms) {
        tes_coupled_take_directions(coupled, local);
        TES_EACH_COUNTED(local, keep_start, tes_owned_count(local), args.arms, coupled->field.start,
                         false);
    }
    local->backend->ops->scheme_kernel(local->backend, &local->view, &args, tes_group_count(local),
                                       tes_owned_count(local));
    if (kernel->sums > 0) tes_local_sum(local, run->stored + TES_FIRST_SUM_SCALAR, kernel->sums);
    if (kernel->does & TES_CONSTRAINS_VELOCITIES)
        tes_coupled_correct_velocities(coupled, local, 0, false);
    if (!coupled->exists || !(kernel->does & TES_CONSTRAINS_POSITIONS)) return;
    TES_EACH_COUNTED(local, keep_start, tes_owned_count(local), args.arms, coupled->field.start,
                     true);
    tes_coupled_correct_positions(coupled, local, 0);
}

static void queue_command(tes_scheme_run *run, const tes_scheme_command *command)
{
    tes_stepper *stepper = run->stepper;
    tes_local *local = stepper->local;
    switch ((tes_command_kind)command->kind) {
    case TES_COMMAND_BEGIN: queue_beginning(&(beginning){stepper, command}); break;
    case TES_COMMAND_EVALUATE: queue_evaluation(run, command); break;
    case TES_COMMAND_TAKE_FORCE:
        TES_EACH_COUNTED(local, take_force, tes_owned_count(local),
                         command->index < 0 ? NULL : run->kept_force[command->index]);
        break;
    case TES_COMMAND_KERNEL: queue_kernel(run, command); break;
    case TES_COMMAND_REMOVE_COM:
        TES_EACH_COUNTED(local, remove_com, tes_group_count(local), 0);
        break;
    case TES_COMMAND_PLACE_SITES: tes_place_all_sites(stepper->partition); break;
    case TES_COMMAND_END_STEP: break;
    }
}

void tes_queue_commands(tes_scheme_run *run, const tes_scheme_command *commands, int64_t count)
{
    tes_profile *profile = &run->stepper->partition->profile;
    for (int64_t k = 0; k < count; k++) {
        const bool updates =
            commands[k].kind != TES_COMMAND_EVALUATE && commands[k].kind != TES_COMMAND_END_STEP;
        if (updates) tes_profile_mark(profile, TES_NO_PHASE);
        queue_command(run, &commands[k]);
        if (updates) tes_profile_mark(profile, TES_PHASE_UPDATE);
    }
}

double tes_scheme_kinetic_energy(tes_scheme_run *run)
{
    double sum;
    tes_store_scalars(run);
    queue_kernel(run, &(tes_scheme_command){.index = tes_current_scheme(run)->kinetic_kernel});
    TES_COPY(run->stepper->backend, &sum, run->stored + TES_FIRST_SUM_SCALAR, 1);
    return sum;
}
