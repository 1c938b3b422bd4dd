#include "decomp/mpi/watchdog.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/thread.h"
#include "decomp/mpi/collective.h"

/* Time is counted in ticks of the thread, so that a job that is suspended as a whole survives. */
#define TICK_SECONDS 0.02
static const struct timespec TICK = {.tv_nsec = (long)(1e9 * TICK_SECONDS)};

enum { BEATS_PER_TIMEOUT = 8 };

/* Tags of empty messages. */
enum { BEAT, FAREWELL, INTRODUCTION };

typedef struct {
    int rank; /* In MPI_COMM_WORLD. */
    char host[MPI_MAX_PROCESSOR_NAME];
} rank_name;

struct tes_watchdog {
    MPI_Comm comm;
    int listener, speaker;
    rank_name watched;
    double timeout;
    pthread_t thread;
    int key; /* Of its attribute on MPI_COMM_SELF. */

    pthread_mutex_t lock; /* Guards the rest. */
    void (*check)(void *);
    void *context;
    double working; /* For how long, or negative. */
    bool stopping;
};

/* A wait could block on a silent listener. */
static void beat(const tes_watchdog *watchdog)
{
    MPI_Request request;
    MPI_Isend(NULL, 0, MPI_BYTE, watchdog->listener, BEAT, watchdog->comm, &request);
    MPI_Request_free(&request);
} // NOLINT(clang-analyzer-optin.mpi.MPI-Checker)

/* Returns the last tag that has arrived, or -1. */
static int listen_once(const tes_watchdog *watchdog)
{
    for (int tag = -1;;) {
        int arrived;
        MPI_Status status;
        MPI_Iprobe(watchdog->speaker, MPI_ANY_TAG, watchdog->comm, &arrived, &status);
        if (!arrived) return tag;
        tag = status.MPI_TAG;
        MPI_Recv(NULL, 0, MPI_BYTE, watchdog->speaker, tag, watchdog->comm, MPI_STATUS_IGNORE);
    }
}

/* Returns whether this rank is done. */
static bool check_own_rank(tes_watchdog *watchdog)
{
    pthread_mutex_lock(&watchdog->lock);
    if (watchdog->check) watchdog->check(watchdog->context);
    if (watchdog->working >= 0) watchdog->working += TICK_SECONDS;
    if (watchdog->working > TES_TIMEOUTS_FOR_WORK * watchdog->timeout)
        tes_abort(
            "the GPU's work has not finished in %.3g s, so a GPU or the network hangs; if the "
            "steps are just slow, raise --timeout",
            watchdog->working);
    const bool stopping = watchdog->stopping;
    pthread_mutex_unlock(&watchdog->lock);
    return stopping;
}

static void *keep_watch(void *context)
{
    tes_watchdog *watchdog = context;
    double unsaid = 0, unheard = 0;
    MPI_Request farewell = MPI_REQUEST_NULL;
    for (bool speaking = true, listening = true; speaking || listening;) {
        nanosleep(&TICK, NULL);
        unsaid += TICK_SECONDS;
        if (check_own_rank(watchdog) && speaking) {
            MPI_Isend(NULL, 0, MPI_BYTE, watchdog->listener, FAREWELL, watchdog->comm, &farewell);
            speaking = false;
        }
        if (speaking && unsaid > watchdog->timeout / (double)BEATS_PER_TIMEOUT) {
            beat(watchdog);
            unsaid = 0;
        }
        if (!listening) continue;
        const int heard = listen_once(watchdog);
        listening = heard != FAREWELL;
        unheard = heard < 0 ? unheard + TICK_SECONDS : 0;
        if (unheard > watchdog->timeout)
            // NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): an abort needs no wait.
            tes_abort("rank %d (%s) has not answered for %g s", watchdog->watched.rank,
                      watchdog->watched.host, watchdog->timeout);
    }
    /* It need not leave before the next call of MPI, which the host may be long in making. */
    MPI_Wait(&farewell, MPI_STATUS_IGNORE);
    return NULL;
}

static void *watch_own_rank(void *context)
{
    while (!check_own_rank(context)) nanosleep(&TICK, NULL);
    return NULL;
}

/* Runs when the attribute is deleted, which is also the first thing that MPI_Finalize() does. */
static int stand_down(TES_UNUSED MPI_Comm self, TES_UNUSED int key, void *value,
                      TES_UNUSED void *extra)
{
    tes_watchdog *watchdog = value;
    MPI_Barrier(watchdog->comm); /* No rank goes unwatched while another still works. */
    pthread_mutex_lock(&watchdog->lock);
    watchdog->stopping = true;
    pthread_mutex_unlock(&watchdog->lock);
    pthread_join(watchdog->thread, NULL);
    return MPI_Comm_free(&watchdog->comm);
}

tes_watchdog *tes_watchdog_start(MPI_Comm comm, double timeout)
{
    const int rank = tes_rank(comm), ranks = tes_rank_count(comm);
    tes_watchdog *watchdog = tes_allocate(1, sizeof *watchdog);
    *watchdog = (tes_watchdog){.listener = (rank + ranks - 1) % ranks,
                               .speaker = (rank + 1) % ranks,
                               .timeout = timeout,
                               .lock = PTHREAD_MUTEX_INITIALIZER,
                               .working = -1};
    MPI_Comm_dup(comm, &watchdog->comm);
    rank_name own = {.rank = tes_rank(MPI_COMM_WORLD)};
    int length;
    MPI_Get_processor_name(own.host, &length);
    MPI_Sendrecv(&own, sizeof own, MPI_BYTE, watchdog->listener, INTRODUCTION, &watchdog->watched,
                 sizeof own, MPI_BYTE, watchdog->speaker, INTRODUCTION, watchdog->comm,
                 MPI_STATUS_IGNORE);
    int threading;
    MPI_Query_thread(&threading);
    MPI_Allreduce(MPI_IN_PLACE, &threading, 1, MPI_INT, MPI_MIN, comm);
    watchdog->thread =
        tes_start_thread(threading == MPI_THREAD_MULTIPLE ? keep_watch : watch_own_rank, watchdog);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, stand_down, &watchdog->key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, watchdog->key, watchdog);
    return watchdog;
}

void tes_watchdog_add_check(tes_watchdog *watchdog, void (*check)(void *), void *context)
{
    if (!watchdog) return;
    pthread_mutex_lock(&watchdog->lock);
    watchdog->check = check;
    watchdog->context = context;
    pthread_mutex_unlock(&watchdog->lock);
}

void tes_watchdog_expect(tes_watchdog *watchdog, bool working)
{
    if (!watchdog) return;
    pthread_mutex_lock(&watchdog->lock);
    watchdog->working = working ? 0 : -1;
    pthread_mutex_unlock(&watchdog->lock);
}

bool tes_watchdog_expects(tes_watchdog *watchdog)
{
    if (!watchdog) return false;
    pthread_mutex_lock(&watchdog->lock);
    const bool working = watchdog->working >= 0;
    pthread_mutex_unlock(&watchdog->lock);
    return working;
}

void tes_watchdog_stop(tes_watchdog *watchdog)
{
    if (!watchdog) return;
    /* A host may come here from a hook of its own within MPI_Finalize(). */
    if (!watchdog->stopping) MPI_Comm_delete_attr(MPI_COMM_SELF, watchdog->key);
    MPI_Comm_free_keyval(&watchdog->key);
    free(watchdog);
}
