#include "engine/list_interval.h"

#include "engine/parts.h"
#include "forces/evaluate.h"
#include "integrate/barostat_step.h"

/* A shorter list interval does not pay for a graph that may end with it. */
enum { FEWEST_STEPS_TO_RECORD = 8 };

typedef enum { PLAIN_STEP, PRUNING_STEP, PRUNE_INTERVAL, GRAPH_KINDS } graph_kind;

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
    for (int k = 0; k < group->steps; k++)
        tes_queue_step(&group->sim->stepper, group->phase + k, k == 0 && group->kind != PLAIN_STEP);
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

void tes_agree_on_graphs(tes_simulation *sim)
{
    if (!sim->plan.exchanges) return;
    double are_stale = tes_graphs_are_stale(sim);
    tes_host_max(sim->comm, &are_stale, 1);
    tes_settle_graphs(sim, are_stale != 0);
}

static void replay_group(step_group *group)
{
    tes_simulation *sim = group->sim;
    const int number = group->phase * GRAPH_KINDS + (int)group->kind;
    tes_graph_key *key = &sim->graphs.key[number];
    if (sim->plan.exchanges && tes_graphs_are_stale(sim))
        tes_abort("bug: the step graphs are stale on one rank, and the others do not know");
    if (key->steps != group->steps || key->force_range != sim->forces.force_range ||
        key->graph_epoch != sim->backend->graph_epoch) {
        sim->backend->ops->record(sim->backend, number, queue_group, group);
        *key = (tes_graph_key){group->steps, sim->forces.force_range, sim->backend->graph_epoch};
    }
    sim->backend->ops->replay(sim->backend, number);
}

typedef struct {
    int done;
    int age; /* Steps since the inner list was pruned. At 0 the next step prunes. */
} progress;

/* The steps before the barostat's next, from the step numbered `step` on. */
static int64_t steps_before_move(const tes_simulation *sim, int64_t step)
{
    return sim->stepper.barostat.every
               ? sim->stepper.barostat.every - 1 - step % sim->stepper.barostat.every
               : INT64_MAX;
}

/* A barostat's step may move an array on one rank. */
static int take_barostat_step(tes_simulation *sim, int64_t step, int age)
{
    age = tes_take_barostat_step(&sim->stepper, step, age, sim->list_tuning.prune_every);
    tes_agree_on_graphs(sim);
    return age;
}

/* NCCL connects new peers when it first sends to them, which it must not do while recording. No
 * graph has been recorded since the ranks agreed, so these steps cannot make one stale. */
static void queue_connecting_step(step_group *group)
{
    tes_simulation *sim = group->sim;
    queue_group(group);
    sim->graphs.plain_steps_due--;
    sim->graphs.agreed_epoch = sim->backend->graph_epoch;
}

/* Each graph is made when it is first needed, while the device works on the steps before. That of a
 * whole prune interval is long to record, and so waits until graphs are seen to last. */
static void queue_until(tes_simulation *sim, progress *p, int end, bool replays)
{
    const int prune_interval = sim->list_tuning.prune_every;
    while (p->done < end) {
        const int64_t step = tes_simulation_step(sim) + p->done,
                      plain_steps = steps_before_move(sim, step);
        if (plain_steps == 0) {
            p->age = take_barostat_step(sim, step, p->age);
            p->done++;
            continue;
        }
        const bool connects = sim->graphs.plain_steps_due > 0,
                   may_last = !sim->plan.exchanges || sim->graphs.have_lasted;
        graph_kind kind = p->age == 0 ? PRUNING_STEP : PLAIN_STEP;
        if (replays && may_last && !connects && p->age == 0 && plain_steps >= prune_interval &&
            end - p->done >= prune_interval)
            kind = PRUNE_INTERVAL;
        step_group group = group_at(sim, kind, step);
        if (connects)
            queue_connecting_step(&group);
        else if (replays && (may_last || end >= FEWEST_STEPS_TO_RECORD))
            replay_group(&group);
        else
            queue_group(&group);
        p->done += group.steps;
        p->age = (p->age + group.steps) % prune_interval;
    }
}

/* The profile's sample is the last prune interval, so that the host is ahead by then. Messages
 * would make it wait in the middle of a phase, so there it waits first. It leaves out the
 * barostat's steps. */
void tes_queue_list_interval(tes_simulation *sim, int steps)
{
    const int prune_interval = sim->list_tuning.prune_every;
    int sampled =
        tes_profile_wants_sample(&sim->partition.profile) ? (steps - 1) % prune_interval + 1 : 0;
    const int64_t end = tes_simulation_step(sim) + steps;
    if (sim->stepper.barostat.every)
        sampled = tes_min(sampled, (int)(end % sim->stepper.barostat.every));
    progress p = {0, 0};
    tes_clear_forces(&sim->forces);
    queue_until(sim, &p, steps - sampled,
                sim->plan.uses_graphs && !sim->partition.profile.isolates);
    sim->graphs.have_lasted = true;
    if (sampled == 0) return;

    if (sim->plan.exchanges) sim->backend->ops->finish(sim->backend);
    tes_profile_begin_sample(&sim->partition.profile);
    if (!sim->plan.deterministic) p.age = 0; /* A pruning changes how forces round. */
    queue_until(sim, &p, steps, false);
    tes_profile_end_sample(&sim->partition.profile, sampled, prune_interval);
}
