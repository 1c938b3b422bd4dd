#include "io/scribe.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/thread.h"

/* A task holds at most a chunk of 1.5 MB, so this is the positions of 8 million atoms. */
enum { QUEUE_LENGTH = 128 };

typedef struct {
    enum { BEGIN, PUT, END, STOP } kind;
    tes_frame frame;
    tes_field field;
    int64_t first;
    int count;
    tes_dvec *values;
} task;

struct tes_scribe {
    tes_trajectory *trajectory;
    int trajectories;
    pthread_t thread;

    pthread_mutex_t lock; /* Guards the rest. */
    pthread_cond_t changed;
    task queue[QUEUE_LENGTH];
    int64_t given, done;
    tes_error failure;
    TES_ARRAY(void *) spare; /* Rooms are used again, since fresh pages are slow to get. */
};

static tes_status carry_out(const task *t, tes_trajectory *trajectory, tes_error *err)
{
    const tes_format *format = trajectory->format;
    if (t->kind == BEGIN) {
        trajectory->frame = t->frame;
        if (format->begin) format->begin(trajectory);
    } else if (t->kind == PUT) {
        if (t->count > 0 && trajectory->fields >> t->field & 1)
            format->put(trajectory, t->field, t->first, t->count, t->values);
    } else {
        if (format->end) TES_TRY(format->end(trajectory, err));
        return tes_output_flush(&trajectory->output, err);
    }
    return TES_OK;
}

static void *work(void *context)
{
    tes_scribe *scribe = context;
    tes_error err = {TES_OK, ""};
    for (;;) {
        pthread_mutex_lock(&scribe->lock);
        while (scribe->done == scribe->given) pthread_cond_wait(&scribe->changed, &scribe->lock);
        const task t = scribe->queue[scribe->done % QUEUE_LENGTH];
        pthread_mutex_unlock(&scribe->lock);
        if (t.kind == STOP) return NULL;

        for (int k = 0; k < scribe->trajectories && err.status == TES_OK; k++)
            err.status = carry_out(&t, &scribe->trajectory[k], &err);

        pthread_mutex_lock(&scribe->lock);
        if (t.values) TES_APPEND(scribe->spare, t.values);
        scribe->done++;
        scribe->failure = err;
        pthread_cond_broadcast(&scribe->changed);
        pthread_mutex_unlock(&scribe->lock);
    }
}

static void give(tes_scribe *scribe, task t)
{
    pthread_mutex_lock(&scribe->lock);
    while (scribe->given - scribe->done == QUEUE_LENGTH)
        pthread_cond_wait(&scribe->changed, &scribe->lock);
    scribe->queue[scribe->given++ % QUEUE_LENGTH] = t;
    pthread_cond_broadcast(&scribe->changed);
    pthread_mutex_unlock(&scribe->lock);
}

tes_scribe *tes_scribe_start(tes_trajectory *trajectories, int count)
{
    tes_scribe *scribe = tes_allocate(1, sizeof *scribe);
    *scribe = (tes_scribe){.trajectory = trajectories,
                           .trajectories = count,
                           .lock = PTHREAD_MUTEX_INITIALIZER,
                           .changed = PTHREAD_COND_INITIALIZER};
    scribe->thread = tes_start_thread(work, scribe);
    return scribe;
}

tes_dvec *tes_scribe_room(tes_scribe *scribe)
{
    pthread_mutex_lock(&scribe->lock);
    void *room = scribe->spare.count ? scribe->spare.at[--scribe->spare.count] : NULL;
    pthread_mutex_unlock(&scribe->lock);
    return room ? room : tes_allocate(TES_SCRIBE_ROOM, sizeof(tes_dvec));
}

void tes_scribe_begin(tes_scribe *scribe, const tes_frame *frame)
{
    give(scribe, (task){.kind = BEGIN, .frame = *frame});
}

void tes_scribe_put(tes_scribe *scribe, tes_field field, int64_t first, int count, tes_dvec *values)
{
    give(scribe,
         (task){.kind = PUT, .field = field, .first = first, .count = count, .values = values});
}

void tes_scribe_end(tes_scribe *scribe)
{
    give(scribe, (task){.kind = END});
}

tes_status tes_scribe_check(tes_scribe *scribe, bool waits, tes_error *err)
{
    if (!scribe) return TES_OK;
    pthread_mutex_lock(&scribe->lock);
    while (waits && scribe->done < scribe->given)
        pthread_cond_wait(&scribe->changed, &scribe->lock);
    const tes_status status = scribe->failure.status;
    if (status != TES_OK) *err = scribe->failure;
    pthread_mutex_unlock(&scribe->lock);
    return status;
}

void tes_scribe_stop(tes_scribe *scribe)
{
    if (!scribe) return;
    give(scribe, (task){.kind = STOP});
    pthread_join(scribe->thread, NULL);
    while (scribe->spare.count) free(scribe->spare.at[--scribe->spare.count]);
    free(scribe->spare.at);
    free(scribe);
}
