#include "engine/links.h"

#include <stdlib.h>

#include "decomp/collective.h"
#include "engine/device.h"

enum { SMALL_BYTES = 1024, LARGE_BYTES = 16 << 20, MANY_MESSAGES = 32, MOST_REPEATS = 200 };

static const double ENOUGH_SECONDS = 0.2;

/* Each rank sends to the next of a ring, and receives from the one before. */
typedef struct {
    MPI_Comm comm;
    tes_backend *backend;
    int next, previous;
    char *out, *in;
    tes_messages sends, receives;
    int repeats;
} ring;

static void queue_exchanges(void *context)
{
    const ring *r = context;
    for (int k = 0; k < r->repeats; k++) tes_exchange(r->backend, &r->sends, &r->receives);
}

/* Replayed where steps are, so that the host's time to queue them does not count. */
static double slowest_seconds(ring *r, int repeats, bool replayed)
{
    tes_backend *backend = r->backend;
    r->repeats = repeats;
    if (replayed) {
        backend->ops->record(backend, 0, queue_exchanges, r);
        backend->ops->replay(backend, 0); /* The first replay also uploads it. */
        backend->ops->finish(backend);
    }
    MPI_Barrier(r->comm);
    backend->ops->stamp(backend, 0);
    if (replayed)
        backend->ops->replay(backend, 0);
    else
        queue_exchanges(r);
    backend->ops->stamp(backend, 1);
    backend->ops->finish(backend);
    double seconds = backend->ops->stamped(backend, 1) / repeats;
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, r->comm);
    return seconds;
}

static double exchange_seconds(ring *r, int messages, size_t bytes)
{
    r->sends.count = r->receives.count = 0;
    for (size_t at = 0; at < (size_t)messages * bytes; at += bytes) {
        TES_APPEND(r->sends, ((tes_message){r->next, r->out + at, bytes}));
        TES_APPEND(r->receives, ((tes_message){r->previous, r->in + at, bytes}));
    }
    slowest_seconds(r, 1, false); /* Connects. */
    const double repeats = fmin(ENOUGH_SECONDS / slowest_seconds(r, 1, false), MOST_REPEATS);
    return slowest_seconds(r, tes_max((int)repeats, 2), r->backend->ops->record);
}

static tes_link measure(ring *r)
{
    const double one = exchange_seconds(r, 1, SMALL_BYTES);
    const double many = exchange_seconds(r, MANY_MESSAGES, SMALL_BYTES);
    const double large = exchange_seconds(r, 1, LARGE_BYTES);
    const double per_message = fmin(fmax(many - one, 0) / (MANY_MESSAGES - 1), one);
    return (tes_link){one - per_message, per_message,
                      fmax(large - one, large / 2) / (double)LARGE_BYTES};
}

static void measure_both(MPI_Comm by_node, const tes_options *options, tes_machine *machine)
{
    const int rank = tes_rank(by_node), ranks = machine->ranks, per_node = machine->per_node;
    const tes_layout layout = {.machine = *machine, .exchanges = true};
    ring r = {.comm = by_node, .backend = tes_open_backend(by_node, options, &layout)};
    r.out = tes_reserve(r.backend, NULL, LARGE_BYTES);
    r.in = tes_reserve(r.backend, NULL, LARGE_BYTES);
    TES_ZERO(r.backend, r.out, LARGE_BYTES);

    const int first = rank - rank % per_node;
    r.next = first + (rank + 1) % per_node;
    r.previous = first + (rank + per_node - 1) % per_node;
    machine->link[TES_WITHIN_NODE] = per_node > 1 || ranks == 1 ? measure(&r) : (tes_link){0};
    r.next = (rank + per_node) % ranks;
    r.previous = (rank + ranks - per_node) % ranks;
    machine->link[TES_BETWEEN_NODES] = ranks > per_node ? measure(&r) : (tes_link){0};

    free(r.sends.at);
    free(r.receives.at);
    tes_backend_destroy(r.backend);
}

tes_status tes_measure_links(MPI_Comm comm, const tes_options *options, tes_machine *machine,
                             tes_error *err)
{
    MPI_Comm by_node;
    TES_TRY(tes_find_machine(comm, options, machine, &by_node, err));
    tes_watchdog_expect(options->watchdog, machine->is_gpu);
    measure_both(by_node, options, machine);
    tes_watchdog_expect(options->watchdog, false);
    MPI_Comm_free(&by_node);
    return TES_OK;
}
