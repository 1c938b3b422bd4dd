#include "engine/list_interval.h"

#include "engine/parts.h"
#include "forces/evaluate.h"
#include "forces/forces.h"
#include "forces/switching.h"
#include "integrate/barostat_step.h"

/* A shorter list interval does not pay for a graph that may end with it. */
enum { FEWEST_STEPS_TO_RECORD = 8 };

/* The moves are steps with a Monte Carlo barostat's. */
typedef enum {
    PLAIN_STEP,
    PRUNING_STEP,
    PRUNE_INTERVAL,
    PLAIN_MOVE,
    PRUNING_MOVE,
    GRAPH_KINDS
} graph_kind;

/* Steps that can be one graph. */
typedef struct {
    tes_simulation *sim;
    graph_kind kind;
    int steps;
    int phase; /* The steps since the meshes' last impulse, as far as that tells graphs apart. */
} step_group;

static step_group group_at(tes_simulation *sim, graph_kind kind, int64_t step)
{
    const int phase = (int)(step % sim->plan.mesh_every);
    if (kind == PRUNE_INTERVAL) return (step_group){sim, kind, sim->list_tuning.prune_every, phase};
    return (step_group){sim, kind, 1, tes_min(phase, 1)};
}

static void queue_group(void *context)
{
    const step_group *group = context;
    tes_stepper *stepper = &group->sim->stepper;
    if (group->kind == PLAIN_MOVE || group->kind == PRUNING_MOVE) {
        tes_queue_move(stepper, group->phase, group->kind == PRUNING_MOVE, NULL);
        return;
    }
    for (int k = 0; k < group->steps; k++)
        tes_queue_step(stepper, group->phase + k, k == 0 && group->kind != PLAIN_STEP);
}

bool tes_graphs_are_stale(const tes_simulation *sim)
{
    return sim->graphs.agreed_epoch != sim->backend->graph_epoch;
}

void tes_settle_graphs(tes_simulation *sim, bool are_stale_anywhere)
{
    if (!sim->plan.exchanges || !are_stale_anywhere) return;
    tes_invalidate_graphs(sim->backend);
    sim->graphs.agreed_epoch = sim->backend->graph_epoch;
    sim->graphs.plain_steps_due = sim->plan.mesh_every;
    sim->graphs.have_lasted = false;
}

void tes_put_off_graphs(tes_simulation *sim)
{
    tes_invalidate_graphs(sim->backend);
    sim->graphs.steps_to_wait = FEWEST_STEPS_TO_RECORD;
}

void tes_agree_on_graphs(tes_simulation *sim)
{
    if (!sim->plan.exchanges) return;
    double are_stale = tes_graphs_are_stale(sim);
    tes_host_max(sim->comm, &are_stale, 1);
    tes_settle_graphs(sim, are_stale != 0);
}

static int number_of(const step_group *group)
{
    return group->phase * GRAPH_KINDS + (int)group->kind;
}

static bool is_recorded(const step_group *group)
{
    const tes_simulation *sim = group->sim;
    const tes_graph_key *key = &sim->graphs.key[number_of(group)];
    if (sim->plan.exchanges && tes_graphs_are_stale(sim))
        tes_abort("bug: the step graphs are stale on one rank, and the others do not know");
    return key->steps == group->steps && key->force_range == sim->forces.force_range &&
           key->graph_epoch == sim->backend->graph_epoch;
}

static void record_group(step_group *group)
{
    tes_simulation *sim = group->sim;
    sim->backend->ops->record(sim->backend, number_of(group), queue_group, group);
    sim->graphs.key[number_of(group)] =
        (tes_graph_key){group->steps, sim->forces.force_range, sim->backend->graph_epoch};
}

/* NCCL connects new peers when it first sends to them, which it must not do while recording. No
 * graph has been recorded since the ranks agreed, so those steps cannot make one stale. */
static void run_group(step_group *group, bool replays)
{
    tes_simulation *sim = group->sim;
    if (sim->graphs.plain_steps_due > 0) {
        queue_group(group);
        sim->graphs.plain_steps_due--;
        sim->graphs.agreed_epoch = sim->backend->graph_epoch;
    } else if (replays) {
        if (!is_recorded(group)) record_group(group);
        sim->backend->ops->replay(sim->backend, number_of(group));
    } else {
        queue_group(group);
    }
}

typedef struct {
    int done;
    int age; /* Steps since the inner list was pruned. At 0 the next step prunes. */
    bool wants_prune_interval[TES_MOST_MESH_EVERY]; /* By phase: whether to record its graph. */
} progress;

/* The steps before the barostat's next, from the step numbered `step` on. */
static int64_t steps_before_move(const tes_simulation *sim, int64_t step)
{
    return sim->stepper.barostat.every
               ? sim->stepper.barostat.every - 1 - step % sim->stepper.barostat.every
               : INT64_MAX;
}

static bool graphs_may_last(const tes_simulation *sim)
{
    return !sim->plan.exchanges || sim->graphs.have_lasted;
}

/* Returns whether the next step must prune. Plug-ins that rule graphs out need the host to know the
 * box at each step. */
static bool take_move(tes_simulation *sim, int64_t step, bool *prunes, bool replays)
{
    const bool ages_list = tes_propose_move(&sim->stepper, step);
    *prunes |= ages_list;
    step_group group = group_at(sim, *prunes ? PRUNING_MOVE : PLAIN_MOVE, step);
    run_group(&group, replays && graphs_may_last(sim) && tes_moves_can_be_recorded(&sim->stepper) &&
                          (sim->graphs.has_moved || !sim->plan.exchanges));
    /* The first evaluation with energies may allocate what later ones reuse. */
    if (!sim->graphs.has_moved) tes_agree_on_graphs(sim);
    sim->graphs.has_moved = true;
    tes_request_verdict(&sim->stepper);
    if (!sim->plan.uses_graphs) tes_take_verdict(&sim->stepper);
    return ages_list;
}

static void take_barostat_step(tes_simulation *sim, progress *p, int64_t step, bool replays)
{
    const int prune_interval = sim->list_tuning.prune_every;
    /* No list lasts through two moves. */
    bool prunes = p->age == 0 || sim->stepper.barostat.every < prune_interval, ages_list;
    if (sim->model.controls.barostat.rescales) {
        ages_list = tes_take_rescaling_step(&sim->stepper, step, prunes);
        tes_agree_on_graphs(sim); /* It may have moved an array on one rank. */
    } else {
        ages_list = take_move(sim, step, &prunes, replays);
    }
    p->age = ages_list ? 0 : ((prunes ? 0 : p->age) + 1) % prune_interval;
    p->done++;
}

/* With messages, the graph of a whole prune interval is long to record. So that waits until graphs
 * are seen to last, and then until the device has all the list interval's steps to work on. It
 * is also long to launch, which the device would wait for at the start. */
static bool can_replay_prune_interval(tes_simulation *sim, progress *p, int64_t step)
{
    if (!sim->plan.exchanges) return true;
    if (p->done == 0 || !sim->graphs.have_lasted || sim->graphs.plain_steps_due > 0) return false;
    const step_group group = group_at(sim, PRUNE_INTERVAL, step);
    p->wants_prune_interval[group.phase] = !is_recorded(&group);
    return !p->wants_prune_interval[group.phase];
}

static void record_prune_intervals(tes_simulation *sim, const progress *p)
{
    for (int phase = 0; phase < sim->plan.mesh_every && sim->graphs.plain_steps_due == 0; phase++) {
        step_group group = group_at(sim, PRUNE_INTERVAL, phase);
        if (p->wants_prune_interval[phase]) record_group(&group);
    }
}

/* Each graph is made when it is first needed, while the device works on the steps before. */
static void queue_until(tes_simulation *sim, progress *p, int end, bool replays)
{
    const int prune_interval = sim->list_tuning.prune_every;
    const bool may_last = graphs_may_last(sim) && sim->graphs.steps_to_wait == 0;
    replays = replays && (may_last || end >= FEWEST_STEPS_TO_RECORD);
    while (p->done < end) {
        const int64_t step = tes_simulation_step(sim) + p->done,
                      plain_steps = steps_before_move(sim, step);
        tes_settle_graphs(sim, tes_forces_before_step(&sim->forces, step));
        if (plain_steps == 0) {
            take_barostat_step(sim, p, step, replays);
            continue;
        }
        graph_kind kind = p->age == 0 ? PRUNING_STEP : PLAIN_STEP;
        if (replays && !sim->forces.needs_host && p->age == 0 && plain_steps >= prune_interval &&
            end - p->done >= prune_interval &&
            tes_steps_switch_alike(&sim->forces, step, prune_interval) &&
            can_replay_prune_interval(sim, p, step))
            kind = PRUNE_INTERVAL;
        step_group group = group_at(sim, kind, step);
        run_group(&group, replays);
        p->done += group.steps;
        p->age = (p->age + group.steps) % prune_interval;
    }
}

/* The profile's sample is the last prune interval, so that the host is ahead by then. Messages
 * would make it wait in the middle of a phase, so there it waits first. It leaves out the
 * barostat's steps. */
int tes_queue_list_interval(tes_simulation *sim, int steps)
{
    const int prune_interval = sim->list_tuning.prune_every;
    int sampled =
        tes_profile_wants_sample(&sim->partition.profile) ? (steps - 1) % prune_interval + 1 : 0;
    const int64_t end = tes_simulation_step(sim) + steps;
    if (sim->stepper.barostat.every)
        sampled = tes_min(sampled, (int)(end % sim->stepper.barostat.every));
    progress p = {.age = sim->interval.prune_age};
    tes_clear_forces(&sim->forces);
    queue_until(sim, &p, steps - sampled,
                sim->plan.uses_graphs && !sim->partition.profile.isolates);
    record_prune_intervals(sim, &p);
    sim->graphs.have_lasted = true;
    sim->graphs.steps_to_wait = tes_max(sim->graphs.steps_to_wait - steps, 0);
    tes_take_verdict(&sim->stepper);
    if (sampled == 0) return p.age;

    if (sim->plan.exchanges) sim->backend->ops->finish(sim->backend);
    tes_profile_begin_sample(&sim->partition.profile);
    if (!sim->plan.deterministic) p.age = 0; /* A pruning changes how forces round. */
    queue_until(sim, &p, steps, false);
    tes_profile_end_sample(&sim->partition.profile, sampled, prune_interval);
    return p.age;
}
