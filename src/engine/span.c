/* The steps between two repartitions, replayed from recordings where that pays. A *round* is the
 * steps that share one inner list. */
#include "engine/state.h"

/* A shorter span does not pay for a recording that ends with it. */
enum { FEWEST_STEPS_TO_RECORD = 8 };

enum { PLAIN_STEP, PRUNING_STEP, WHOLE_ROUND };

static void queue_plain_step(void *sim)
{
    tes_queue_step(sim, false);
}

static void queue_pruning_step(void *sim)
{
    tes_queue_step(sim, true);
}

static void queue_whole_round(void *context)
{
    tes_simulation *sim = context;
    for (int step = 0; step < sim->pace.prune_every; step++) tes_queue_step(sim, step == 0);
}

static void (*const QUEUE[TES_RECORDINGS])(void *) = {queue_plain_step, queue_pruning_step,
                                                      queue_whole_round};

static void record_if_stale(tes_simulation *sim, int which)
{
    tes_recorded *recorded = &sim->recorded[which];
    const int steps = which == WHOLE_ROUND ? sim->pace.prune_every : 1;
    if (recorded->steps == steps && recorded->grain == sim->grain &&
        recorded->moves == sim->backend->moves)
        return;
    sim->backend->ops->record(sim->backend, which, QUEUE[which], sim);
    *recorded = (tes_recorded){steps, sim->grain, sim->backend->moves};
}

typedef struct {
    int done;
    int age; /* Of the inner list. At 0 the next step prunes. */
} progress;

/* From the step numbered `step`, which is itself counted. */
static int64_t steps_before_move(const tes_simulation *sim, int64_t step)
{
    return sim->piston.every ? sim->piston.every - 1 - step % sim->piston.every : INT64_MAX;
}

/* NCCL has all ranks replay recordings that they made together. So where a box step has made one
 * rank's stale, by moving an array, it makes everyone's. */
static int take_box_step(tes_simulation *sim, int64_t step, int age)
{
    const int64_t moves = sim->backend->moves;
    age = tes_take_box_step(sim, step, age);
    int has_moved = sim->backend->moves != moves;
    MPI_Allreduce(MPI_IN_PLACE, &has_moved, 1, MPI_INT, MPI_MAX, sim->comm);
    sim->backend->moves += has_moved;
    return age;
}

static void queue_until(tes_simulation *sim, progress *p, int end, bool replays)
{
    const int round = sim->pace.prune_every;
    while (p->done < end) {
        const int64_t step = tes_simulation_step(sim) + p->done,
                      free = steps_before_move(sim, step);
        if (free == 0) {
            p->age = take_box_step(sim, step, p->age);
            p->done++;
            continue;
        }
        int which = p->age == 0 ? PRUNING_STEP : PLAIN_STEP;
        if (replays && !sim->layout.exchanges && p->age == 0 && free >= round &&
            end - p->done >= round)
            which = WHOLE_ROUND;
        if (replays) {
            record_if_stale(sim, which);
            sim->backend->ops->replay(sim->backend, which);
        } else {
            QUEUE[which](sim);
        }
        const int steps = which == WHOLE_ROUND ? round : 1;
        p->done += steps;
        p->age = (p->age + steps) % round;
    }
}

/* Without messages no count changes at a repartition, so a recording outlives it. With them each
 * span makes its own, after a step that opens every connection. Each is made when it is first
 * needed, while the device works on the steps before. */
static void queue_steps(tes_simulation *sim, progress *p, int steps)
{
    bool replays = sim->layout.records && !sim->profile.isolates;
    if (sim->layout.exchanges) replays = replays && steps >= FEWEST_STEPS_TO_RECORD;
    if (sim->layout.exchanges && replays) {
        queue_until(sim, p, 1, false);
        sim->recorded[PLAIN_STEP].steps = sim->recorded[PRUNING_STEP].steps = 0;
    }
    queue_until(sim, p, steps, replays);
}

/* The sample is the last round, so that the host is ahead by then. Messages would make it wait in
 * the middle of a phase, so there it waits first. It leaves out the barostat's steps. */
void tes_queue_span(tes_simulation *sim, int steps)
{
    const int round = sim->pace.prune_every;
    int sampled = tes_profile_wants_sample(&sim->profile) ? (steps - 1) % round + 1 : 0;
    const int64_t end = tes_simulation_step(sim) + steps;
    if (sim->piston.every) sampled = tes_min(sampled, (int)(end % sim->piston.every));
    progress p = {0, 0};
    tes_clear_forces(sim);
    queue_steps(sim, &p, steps - sampled);
    if (sampled == 0) return;

    if (sim->layout.exchanges) sim->backend->ops->finish(sim->backend);
    tes_profile_begin_sample(&sim->profile);
    if (!sim->layout.deterministic) p.age = 0; /* A pruning changes how forces round. */
    queue_until(sim, &p, steps, false);
    tes_profile_end_sample(&sim->profile, sampled, round);
}
