#include "engine/scheme/steps.h"

#include <inttypes.h>
#include <string.h>

#include "engine/list_interval.h"
#include "engine/live/controls.h"
#include "engine/parts.h"
#include "engine/scheme/checked_steps.h"
#include "engine/scheme/graphs.h"
#include "engine/scheme/variables.h"
#include "forces/evaluate.h"
#include "forces/forces.h"
#include "forces/switching.h"
#include "integrate/barostat_step.h"
#include "integrate/scheme/walk.h"
#include "model/schedules.h"

/* A time step gets so long to end by itself after a signal, so that the run can save its work. */
static const double SECONDS_OF_GRACE = 2;

/* Moves that are this many times what the speeds or the last positions suggest are not thermal. */
static const double UNEXPLAINED = 1.5;

enum { MOST_WAITING_COMMANDS = 256 };

bool tes_runs_scheme(const tes_simulation *sim)
{
    return sim->integrator.kind == TES_CUSTOM_INTEGRATOR;
}

bool tes_next_step_is_checked(const tes_simulation *sim)
{
    return tes_runs_scheme(sim) && sim->list_tuning.list_interval < sim->scheme.most_list_uses;
}

/* `signalled` is when this rank first saw a signal in this time step, or 0. */
static tes_status look_for_signal(tes_simulation *sim, int64_t step, double *signalled,
                                  tes_error *err)
{
    const int caught = sim->stop ? *sim->stop : 0;
    if (caught && *signalled == 0) *signalled = MPI_Wtime();
    double signal = *signalled != 0 && MPI_Wtime() - *signalled > SECONDS_OF_GRACE ? caught : 0;
    tes_host_max(sim->comm, &signal, 1);
    if (signal == 0) return TES_OK;
    sim->scheme.was_interrupted = true;
    const tes_scheme_run *run = &sim->scheme.run;
    int jump = run->walk.action;
    while (run->schemes->action.at[jump].kind != TES_ACTION_BRANCH) jump++;
    return TES_FAIL(err, TES_STOPPED,
                    "stopped (%s) in time step %" PRId64
                    ", where the loop from step %d of the CustomIntegrator has not ended",
                    strsignal((int)signal), step + 1, run->schemes->action.at[jump].step);
}

static tes_status serve(tes_simulation *sim, tes_walk_event event, int64_t step, double *signalled,
                        tes_error *err)
{
    tes_scheme_run *run = &sim->scheme.run;
    tes_flush_commands(sim, event == TES_WALK_LOOPS ? TES_WITHOUT_GRAPHS : TES_GRAPH_FOR_EACH_STEP);
    sim->scheme.has_run_plain |= event != TES_WALK_NEEDS_SCALARS;
    switch (event) {
    case TES_WALK_NEEDS_SCALARS:
        tes_request_scalars(run);
        tes_take_scalars(run);
        return TES_OK;
    case TES_WALK_SETS_PARAMETERS:
        TES_TRY(tes_apply_scheme_parameters(sim, run->foreseen, false, err));
        tes_store_constant_terms(run);
        return TES_OK;
    case TES_WALK_NEEDS_LISTS: return tes_check_lists(sim, err);
    case TES_WALK_MOVES_BOX: tes_take_scheme_move(run, step); return TES_OK;
    default: return look_for_signal(sim, step, signalled, err);
    }
}

/* The host gives a program's energies their self terms and tails, and renews all parameters when
 * the program sets one. */
static void follow_schedules(tes_simulation *sim, int64_t step)
{
    if (!tes_step_switches(&sim->forces, step)) return;
    tes_follow_schedules(&sim->model, step - sim->model.step);
    if (sim->forces.switching.reach >= TES_REACHES_PAIRS)
        tes_store_constant_terms(&sim->scheme.run);
}

static tes_status walk_step(tes_simulation *sim, int64_t step, tes_error *err)
{
    tes_scheme_state *state = &sim->scheme;
    const int before = state->run.walk.list_uses;
    double signalled = 0;
    tes_status status = TES_OK;
    tes_settle_graphs(sim, tes_forces_before_step(&sim->forces, step));
    follow_schedules(sim, step);
    for (tes_walk_event event;
         status == TES_OK && (event = tes_walk(&state->run, step)) != TES_WALK_ENDS_STEP;)
        status = serve(sim, event, step, &signalled, err);
    state->list_uses[1] = state->run.walk.list_uses - before;
    state->list_uses[0] = tes_max(state->list_uses[0], state->list_uses[1]);
    return status;
}

static bool lists_last_for(const tes_simulation *sim, int steps)
{
    const tes_scheme_state *state = &sim->scheme;
    return !state->run.walk.checks_lists &&
           state->run.walk.list_uses + (int64_t)steps * state->list_uses[1] <=
               sim->list_tuning.list_interval;
}

static bool first_step_prunes(const tes_scheme_run *run)
{
    const tes_scheme_command *command = run->commands.at;
    while (command->kind != TES_COMMAND_END_STEP && !(command->flags & TES_PRUNES)) command++;
    return command->flags & TES_PRUNES;
}

/* As for the built-in integrators, the steps from one pruning to the next are one graph. */
static void flush_after_step(tes_simulation *sim)
{
    const tes_scheme_run *run = &sim->scheme.run;
    const tes_scheme_walk *walk = &run->walk;
    const bool prunes_next =
        walk->prune_age == 0 || walk->prune_age + sim->scheme.list_uses[1] > walk->prune_every;
    const bool may_join = !sim->plugins && sim->model.live_parameters.schedules.count == 0 &&
                          (!sim->plan.exchanges || sim->graphs.have_lasted);
    if (prunes_next || !may_join || run->commands.count > MOST_WAITING_COMMANDS)
        tes_flush_commands(sim, may_join && prunes_next && first_step_prunes(run)
                                    ? TES_GRAPH_FOR_ALL
                                    : TES_GRAPH_FOR_EACH_STEP);
}

/* A pruning changes how forces round. */
static tes_status walk_sampled_step(tes_simulation *sim, int64_t step, tes_error *err)
{
    tes_scheme_walk *walk = &sim->scheme.run.walk;
    tes_flush_commands(sim, TES_GRAPH_FOR_EACH_STEP);
    if (sim->plan.exchanges) sim->backend->ops->finish(sim->backend);
    if (!sim->plan.deterministic) walk->prune_age = 0;
    tes_profile_begin_sample(&sim->partition.profile);
    const tes_status status = walk_step(sim, step, err);
    tes_flush_commands(sim, TES_WITHOUT_GRAPHS);
    tes_profile_end_sample(&sim->partition.profile, 1, walk->prune_every);
    return status;
}

static void start_steps(tes_simulation *sim)
{
    tes_scheme_state *state = &sim->scheme;
    tes_clear_forces(&sim->forces);
    tes_store_scalars(&state->run);
    tes_follow_partition(&state->run);
    tes_start_walk(&state->run, sim->interval.steps == 0, sim->interval.prune_age,
                   sim->list_tuning.prune_every, tes_next_step_is_checked(sim));
    state->list_uses[0] = 0;
    state->list_uses[1] = state->most_list_uses;
    state->has_run_plain = true;
}

tes_status tes_queue_scheme_steps(tes_simulation *sim, int *steps, tes_error *err)
{
    tes_scheme_run *run = &sim->scheme.run;
    const int64_t first = tes_simulation_step(sim);
    bool samples = tes_profile_wants_sample(&sim->partition.profile);
    const int most = *steps;
    *steps = 0;
    start_steps(sim);
    do {
        if (samples && (*steps + 1 == most || !lists_last_for(sim, 2))) {
            samples = false;
            TES_TRY(walk_sampled_step(sim, first + *steps, err));
        } else {
            TES_TRY(walk_step(sim, first + *steps, err));
            flush_after_step(sim);
        }
    } while (++*steps < most && lists_last_for(sim, 1));
    tes_flush_commands(sim, TES_GRAPH_FOR_EACH_STEP);
    for (tes_walk_event event; (event = tes_end_walk(run)) != TES_WALK_GOES_ON;)
        TES_TRY(serve(sim, event, first + *steps - 1, &(double){0}, err));
    tes_request_scalars(run);
    sim->interval.prune_age = run->walk.prune_age;
    sim->graphs.have_lasted = true;
    tes_take_verdict(&sim->stepper);
    return TES_OK;
}

bool tes_retreat_from_failure(tes_simulation *sim, int steps_done)
{
    tes_scheme_state *state = &sim->scheme;
    const tes_scheme_walk *walk = &state->run.walk;
    const int steps = sim->interval.steps + steps_done + (walk->action >= 0),
              uses = tes_max(walk->list_uses, steps);
    if (walk->checks_lists || uses == 1) return false;
    state->most_list_uses = state->list_uses[0];
    tes_list_tuning_retreat(&sim->list_tuning, tes_min(uses, 2 * sim->list_tuning.list_interval));
    return true;
}

static void raise_extent(tes_extent *extent, double largest)
{
    for (int k = 0; k < TES_WEIGHTINGS && largest > UNEXPLAINED * extent->largest; k++)
        extent->spread[k] = fmax(extent->spread[k], largest / 2);
    extent->largest = fmax(extent->largest, largest);
}

tes_list_age tes_review_scheme_steps(tes_simulation *sim, int steps, tes_findings *found)
{
    tes_scheme_state *state = &sim->scheme;
    const tes_scheme_walk *walk = &state->run.walk;
    double watch[TES_WATCHED_KERNELS][TES_KERNEL_WATCHES], stride = 0, peak = 0;
    memcpy(watch, tes_take_scalars(&state->run) + TES_FIRST_WATCH_SCALAR, sizeof watch);
    tes_host_max(sim->comm, (double *)watch, TES_WATCHED_KERNELS * TES_KERNEL_WATCHES);
    for (int k = 0; k < TES_WATCHED_KERNELS; k++) {
        const int kernels = k + 1 < TES_WATCHED_KERNELS ? 1 : tes_max(walk->most_moves - k, 1);
        stride += kernels * sqrt(watch[k][TES_WATCH_STRIDE]);
        peak = fmax(peak, sqrt(watch[k][TES_WATCH_PEAK]));
    }
    const int uses = tes_max(walk->list_uses, steps);
    const double dt = sim->list_tuning.dt = sim->plan.list_tuning.dt * steps / uses;
    const double speed = found->motion.speed.largest;
    found->step_length = isfinite(speed) ? fmin(speed * dt, stride) : speed;
    if (!walk->checks_lists || (!state->has_backup && isfinite(peak)))
        raise_extent(&found->motion.moved, peak);
    if (isfinite(stride)) raise_extent(&found->motion.speed, stride / dt);
    state->most_list_uses = state->list_uses[0];
    return (tes_list_age){uses, walk->checks_lists || uses == 1, !lists_last_for(sim, 1)};
}

tes_status tes_accept_scheme_steps(tes_simulation *sim, int steps, tes_error *err)
{
    tes_scheme_state *state = &sim->scheme;
    tes_scheme_run *run = &state->run;
    memcpy(run->scalars, run->foreseen, (size_t)run->schemes->scalars.count * sizeof *run->scalars);
    if (state->has_backup) sim->list_tuning.list_interval = 1;
    state->has_backup = false;
    if (tes_current_scheme(run)->sets_step_size) {
        const double time =
            tes_simulation_time(sim) - steps * sim->integrator.dt + run->scalars[TES_ELAPSED_TIME];
        if (!isfinite(time))
            return TES_FAIL(err, TES_EUNSTABLE,
                            "by step %" PRId64 ", the CustomIntegrator has set dt to %g",
                            tes_simulation_step(sim), run->scalars[TES_STEP_SIZE]);
        tes_take_step_size(sim, run->scalars[TES_STEP_SIZE], time);
    }
    return tes_apply_scheme_parameters(sim, run->scalars, true, err);
}

void tes_roll_back_scheme_steps(tes_simulation *sim)
{
    tes_take_verdict(&sim->stepper);
    tes_restore_backup(sim);
    /* These values have been applied before. */
    (void)!tes_apply_scheme_parameters(sim, sim->scheme.run.scalars, false, &(tes_error){0});
}
