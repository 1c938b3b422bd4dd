#include "integrate/scheme/walk.h"

#include "forces/modules/plugins.h"
#include "integrate/barostat_step.h"

enum { JUMPS_BETWEEN_LOOKS = 256 };

/* Returns from the caller on an event. It is asked again, and must then repeat nothing. */
#define YIELD(call)                                  \
    do {                                             \
        const tes_walk_event event = (call);         \
        if (event != TES_WALK_GOES_ON) return event; \
    } while (0)

static void add(tes_scheme_run *run, tes_scheme_command command)
{
    TES_APPEND(run->commands, command);
}

static void empty_caches(tes_scheme_walk *walk)
{
    walk->valid = walk->with_energy = 0;
    walk->in_place = -1;
}

void tes_start_walk(tes_scheme_run *run, bool is_new, int prune_age, int prune_every,
                    bool checks_lists)
{
    const tes_scheme_walk before = run->walk;
    run->walk =
        (tes_scheme_walk){.action = -1,
                          .in_place = -1,
                          .has_moved = is_new || before.has_moved || prune_age != before.prune_age,
                          .list_uses = is_new ? 0 : before.list_uses,
                          .moves = is_new ? 0 : before.moves,
                          .prune_age = prune_age,
                          .prune_every = checks_lists ? 1 : prune_every,
                          .checks_lists = checks_lists};
    run->commands.count = 0;
}

void tes_walk_after_repartition(tes_scheme_run *run)
{
    empty_caches(&run->walk);
    run->walk.slots_hold_forces = false;
    run->walk.has_moved = true;
    tes_follow_partition(run);
}

/* Plug-ins and schedules go by the evaluation that begins a time step. */
static void begin_time_step(tes_scheme_run *run)
{
    tes_scheme_walk *walk = &run->walk;
    const tes_stepper *stepper = run->stepper;
    walk->action = tes_current_scheme(run)->first_action;
    walk->draws = walk->updates = walk->jumps = 0;
    walk->put_off = TES_COUNTS_STEP;
    walk->has_moved_unconstrained = false;
    walk->must_evaluate_first = stepper->forces->needs_host ||
                                tes_module_data(stepper->forces, &TES_PLUGIN_MODULE) ||
                                stepper->model->live_parameters.schedules.count > 0;
    if (walk->must_evaluate_first) empty_caches(walk);
}

static void add_beginning(tes_scheme_run *run)
{
    tes_scheme_walk *walk = &run->walk;
    if (walk->put_off) add(run, (tes_scheme_command){TES_COMMAND_BEGIN, .flags = walk->put_off});
    walk->put_off = 0;
}

static void add_com_removal(tes_scheme_run *run)
{
    if (!run->walk.removes_com) return;
    add_beginning(run);
    add(run, (tes_scheme_command){.kind = TES_COMMAND_REMOVE_COM});
    run->walk.removes_com = false;
}

static void add_sites(tes_scheme_run *run)
{
    if (run->walk.has_stale_sites) add(run, (tes_scheme_command){.kind = TES_COMMAND_PLACE_SITES});
    run->walk.has_stale_sites = false;
}

/* The host gives the device all parameters at once, so it must know those that it need not apply
 * too. */
static tes_walk_event apply_parameters(tes_scheme_run *run)
{
    if (!run->walk.has_stale_parameters) return TES_WALK_GOES_ON;
    for (int k = 0; k < run->schemes->parameter_use.count; k++)
        if (!run->is_known[TES_FIRST_PARAMETER_SCALAR + k]) return TES_WALK_NEEDS_SCALARS;
    run->walk.has_stale_parameters = false;
    return TES_WALK_SETS_PARAMETERS;
}

static tes_walk_event prepare_evaluation(tes_scheme_run *run)
{
    tes_scheme_walk *walk = &run->walk;
    YIELD(apply_parameters(run));
    add_sites(run);
    if (walk->needs_check) {
        walk->needs_check = false;
        return TES_WALK_NEEDS_LISTS;
    }
    const bool is_kept = walk->in_place >= 0 && run->kept_force[walk->in_place];
    if (walk->slots_hold_forces)
        add(run,
            (tes_scheme_command){TES_COMMAND_TAKE_FORCE, .index = is_kept ? walk->in_place : -1});
    walk->slots_hold_forces = false;
    walk->in_place = -1;
    return TES_WALK_GOES_ON;
}

/* Returns whether the lists must be pruned first. */
static bool use_lists(tes_scheme_walk *walk)
{
    if (!walk->has_moved) return false;
    const bool prunes = walk->prune_age == 0;
    walk->has_moved = false;
    walk->list_uses++;
    walk->moves = 0;
    walk->prune_age = (walk->prune_age + 1) % walk->prune_every;
    return prunes;
}

static void forget_energies(tes_scheme_run *run, int cache)
{
    for (int64_t k = 0; k < run->schemes->energy.count; k++)
        if (run->schemes->energy.at[k].cache == cache)
            run->is_known[run->schemes->energy.at[k].scalar] = run->are_all_known = false;
}

static tes_walk_event evaluate(tes_scheme_run *run, const tes_scheme_action *action)
{
    tes_scheme_walk *walk = &run->walk;
    const uint64_t bit = UINT64_C(1) << action->index;
    if ((action->needs_energy ? walk->with_energy : walk->valid) & bit) return TES_WALK_GOES_ON;
    YIELD(prepare_evaluation(run));
    tes_scheme_command command = {TES_COMMAND_EVALUATE, action->index, .flags = walk->put_off};
    if (run->list_caches & bit && use_lists(walk)) command.flags |= TES_PRUNES;
    if (action->wants_energy) {
        command.flags |= TES_FINDS_ENERGIES;
        walk->with_energy |= bit;
        forget_energies(run, action->index);
    }
    add(run, command);
    walk->put_off = 0;
    walk->valid |= bit;
    walk->in_place = action->index;
    walk->slots_hold_forces = true;
    return TES_WALK_GOES_ON;
}

static void note_move(tes_scheme_run *run, const tes_scheme_kernel *kernel,
                      tes_scheme_command *command)
{
    tes_scheme_walk *walk = &run->walk;
    if (walk->has_moved_unconstrained) command->flags |= TES_LOADS_ARMS;
    command->watch = tes_min(walk->moves++, TES_WATCHED_KERNELS - 1);
    walk->most_moves = tes_max(walk->most_moves, walk->moves);
    walk->has_moved_unconstrained = kernel->does & TES_ENDS_UNCONSTRAINED;
    walk->list_uses = tes_max(walk->list_uses, 1);
    walk->has_moved = true;
    walk->needs_check = walk->checks_lists;
    walk->has_stale_sites = run->stepper->model->sites > 0;
    walk->slots_hold_forces = false;
    empty_caches(walk);
}

static void foresee_kernel(tes_scheme_run *run, const tes_scheme_kernel *kernel)
{
    for (int k = 0; k < kernel->sums; k++)
        run->is_known[TES_FIRST_SUM_SCALAR + k] = run->are_all_known = false;
    if (!(kernel->does & TES_IS_GLOBAL)) return;
    const tes_scheme_stage *stage = &run->schemes->stage.at[kernel->first_stage];
    const bool *is_known;
    const double *value = tes_foresee(run, stage, &is_known);
    for (int k = 0; k < stage->stores; k++) {
        const int scalar = run->schemes->operand.at[stage->first_store + k].index;
        run->foreseen[scalar] = value[k];
        run->is_known[scalar] = is_known[k];
        run->are_all_known &= is_known[k];
    }
}

static bool follows_mesh(const tes_scheme_run *run)
{
    if (run->commands.count == 0) return false;
    const tes_scheme_command *last = &run->commands.at[run->commands.count - 1];
    return last->kind == TES_COMMAND_EVALUATE && run->mesh_caches >> last->index & 1;
}

static void add_kernel(tes_scheme_run *run, int number)
{
    tes_scheme_walk *walk = &run->walk;
    const tes_scheme_kernel *kernel = &run->schemes->kernel.at[number];
    if (kernel->draws > 0 || kernel->does & TES_READS_VELOCITIES) add_beginning(run);
    if (kernel->does & TES_READS_VELOCITIES && !(kernel->does & TES_SETS_VELOCITIES))
        add_com_removal(run);
    tes_scheme_command command = {TES_COMMAND_KERNEL, number,
                                  follows_mesh(run) ? TES_STARTS_EARLY : 0,
                                  kernel->draws > 0 ? walk->draws : 0, .in_place = walk->in_place};
    walk->draws = (walk->draws + kernel->draws) & (INT32_MAX >> 1);
    if (kernel->does & TES_SETS_VELOCITIES && walk->removes_com) {
        command.flags |= TES_REMOVES_COM;
        walk->removes_com = false;
    }
    if (kernel->does & TES_SETS_POSITIONS) note_move(run, kernel, &command);
    if (kernel->does & TES_SETS_PARAMETERS) empty_caches(walk);
    if (kernel->does & TES_SETS_HOST_PARAMETERS) walk->has_stale_parameters = true;
    add(run, command);
    foresee_kernel(run, kernel);
}

/* Until a time step has begun, its momentum is that which the last one has left. */
static void update_velocities(tes_scheme_run *run)
{
    tes_scheme_walk *walk = &run->walk;
    const tes_controls *controls = &run->stepper->model->controls;
    if (!controls->com_removal_every && !controls->collisions.exists) return;
    add_com_removal(run);
    if (walk->put_off & TES_UPDATES_VELOCITIES) add_beginning(run);
    const bool has_momentum = walk->put_off && tes_current_scheme(run)->does & TES_TALLIES_MOMENTUM;
    const uint32_t flags = TES_UPDATES_VELOCITIES |
                           (controls->com_removal_every && !has_momentum ? TES_FINDS_MOMENTUM : 0);
    if (walk->put_off)
        walk->put_off |= flags;
    else
        add(run,
            (tes_scheme_command){TES_COMMAND_BEGIN, .flags = flags, .draw = 1 + walk->updates});
    walk->removes_com = controls->com_removal_every != 0;
}

/* A barostat counts these updates, and not time steps. */
static tes_walk_event update_state(tes_scheme_run *run, int64_t step)
{
    tes_scheme_walk *walk = &run->walk;
    tes_stepper *stepper = run->stepper;
    const int every = stepper->barostat.every;
    YIELD(apply_parameters(run));
    if (!walk->has_updated_velocities) update_velocities(run);
    walk->has_updated_velocities = true;
    if (every && (step + stepper->extra_updates + 1) % every == 0 && !walk->has_tried_move) {
        YIELD(prepare_evaluation(run));
        add_beginning(run);
        walk->has_tried_move = true;
        return TES_WALK_MOVES_BOX;
    }
    walk->has_updated_velocities = walk->has_tried_move = false;
    walk->updates = (walk->updates + 1) & (INT32_MAX >> 1);
    stepper->extra_updates++;
    return TES_WALK_GOES_ON;
}

/* Every move prunes, so that no list lasts through two. */
void tes_take_scheme_move(tes_scheme_run *run, int64_t step)
{
    tes_scheme_walk *walk = &run->walk;
    tes_stepper *stepper = run->stepper;
    bool ages_list;
    void *const known_force = walk->valid & 1 ? run->kept_force[0] : NULL;
    use_lists(walk);
    empty_caches(walk);
    if (stepper->model->controls.barostat.rescales) {
        ages_list = tes_take_rescaling_step(stepper, step, true);
        walk->has_moved = true;
    } else {
        ages_list = tes_propose_move(stepper, step);
        tes_queue_move(stepper, step, true, known_force);
        tes_request_verdict(stepper);
        if (!stepper->plan->uses_graphs) tes_take_verdict(stepper);
        walk->valid = 1;
        walk->in_place = 0;
    }
    walk->slots_hold_forces = true;
    walk->prune_age = ages_list ? 0 : 1 % walk->prune_every;
}

static tes_walk_event branch(tes_scheme_run *run, const tes_scheme_action *action, int *next)
{
    const bool *is_known;
    double holds = *tes_foresee(run, &run->schemes->stage.at[action->index], &is_known);
    if (!*is_known && !run->are_all_known) return TES_WALK_NEEDS_SCALARS;
    if (!*is_known) tes_broadcast(run->stepper->local->comm, &holds, sizeof holds);
    if (holds == 0) *next = action->target;
    return TES_WALK_GOES_ON;
}

static tes_walk_event act(tes_scheme_run *run, int64_t step)
{
    tes_scheme_walk *walk = &run->walk;
    const tes_scheme_action *action = &run->schemes->action.at[walk->action];
    int next = action->kind == TES_ACTION_JUMP ? action->target : walk->action + 1;
    if (action->kind == TES_ACTION_EVALUATE) YIELD(evaluate(run, action));
    if (action->kind == TES_ACTION_KERNEL) add_kernel(run, action->index);
    if (action->kind == TES_ACTION_UPDATE_STATE) YIELD(update_state(run, step));
    if (action->kind == TES_ACTION_BRANCH) YIELD(branch(run, action, &next));
    walk->action = next;
    if (action->kind != TES_ACTION_JUMP) return TES_WALK_GOES_ON;
    walk->jumps = (walk->jumps + 1) % JUMPS_BETWEEN_LOOKS;
    return walk->jumps == 0 ? TES_WALK_LOOPS : TES_WALK_GOES_ON;
}

static bool reads_whole_energy(const tes_schemes *schemes)
{
    for (int64_t k = 0; k < schemes->energy.count; k++)
        if (schemes->energy.at[k].cache == 0) return true;
    return false;
}

tes_walk_event tes_walk(tes_scheme_run *run, int64_t step)
{
    tes_scheme_walk *walk = &run->walk;
    if (walk->action < 0) begin_time_step(run);
    if (walk->must_evaluate_first)
        YIELD(
            evaluate(run, &(tes_scheme_action){.wants_energy = reads_whole_energy(run->schemes)}));
    walk->must_evaluate_first = false;
    while (walk->action < tes_current_scheme(run)->end_action) YIELD(act(run, step));
    add_beginning(run);
    add_com_removal(run);
    add_sites(run);
    add(run, (tes_scheme_command){.kind = TES_COMMAND_END_STEP});
    run->stepper->extra_updates--;
    walk->action = -1;
    return TES_WALK_ENDS_STEP;
}

tes_walk_event tes_end_walk(tes_scheme_run *run)
{
    run->stepper->forces->are_in_place = true;
    return apply_parameters(run);
}
