/* The steps between two repartitions, replayed from recordings where that pays. A *round* is the
 * steps that share one inner list. */
#include "engine/state.h"

/* A shorter span does not pay for a recording that ends with it. */
enum { FEWEST_STEPS_TO_RECORD = 8 };

static void queue_round(tes_simulation *sim, int steps)
{
    for (int step = 0; step < steps; step++) tes_queue_step(sim, step == 0);
}

static void queue_whole_round(void *context)
{
    tes_simulation *sim = context;
    queue_round(sim, sim->pace.prune_every);
}

/* Without messages no count changes at a repartition, so a recording outlives it. */
static void replay_rounds(tes_simulation *sim, int steps)
{
    tes_backend *backend = sim->backend;
    const int round = sim->pace.prune_every;
    if (steps >= round && (sim->recorded_steps != round || sim->recorded_moves != backend->moves)) {
        backend->ops->record(backend, 0, queue_whole_round, sim);
        sim->recorded_steps = round;
        sim->recorded_moves = backend->moves;
    }
    for (; steps >= round; steps -= round) backend->ops->replay(backend, 0);
    queue_round(sim, steps);
}

static void queue_plain_step(void *sim)
{
    tes_queue_step(sim, false);
}

static void queue_pruning_step(void *sim)
{
    tes_queue_step(sim, true);
}

/* A recording holds the sizes of its messages, so each span makes its own, of single steps. The
 * step before them opens every connection, and keeps the device busy meanwhile. */
static void replay_steps(tes_simulation *sim, int steps)
{
    enum { PLAIN, PRUNING };
    tes_backend *backend = sim->backend;
    const int round = sim->pace.prune_every;
    queue_pruning_step(sim);
    if (round > 1) backend->ops->record(backend, PLAIN, queue_plain_step, sim);
    if (steps > round) backend->ops->record(backend, PRUNING, queue_pruning_step, sim);
    for (int step = 1; step < steps; step++)
        backend->ops->replay(backend, step % round == 0 ? PRUNING : PLAIN);
}

static void queue_steps(tes_simulation *sim, int steps)
{
    const bool records = sim->layout.records && !sim->profile.isolates;
    if (records && !sim->layout.exchanges)
        replay_rounds(sim, steps);
    else if (records && steps >= FEWEST_STEPS_TO_RECORD)
        replay_steps(sim, steps);
    else
        for (int step = 0; step < steps; step++)
            tes_queue_step(sim, step % sim->pace.prune_every == 0);
}

/* The sample is the last round, so that the host is ahead by then. Messages would make it wait in
 * the middle of a phase, so there it waits first. */
void tes_queue_span(tes_simulation *sim, int steps)
{
    const int round = sim->pace.prune_every;
    const int sampled = tes_profile_wants_sample(&sim->profile) ? (steps - 1) % round + 1 : 0;
    tes_clear_forces(sim);
    queue_steps(sim, steps - sampled);
    if (sampled == 0) return;
    if (sim->layout.exchanges) sim->backend->ops->finish(sim->backend);
    tes_profile_begin_sample(&sim->profile);
    queue_round(sim, sampled);
    tes_profile_end_sample(&sim->profile, sampled, round);
}
