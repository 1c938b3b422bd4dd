#include "base/activity.h"

#include <stdarg.h>
#include <stdlib.h>
#include <time.h>

#include "base/memory.h"
#include "base/thread.h"

/* Lines get rarer as a wait goes on: the pause grows by this fraction of the time so far. */
static const double SLOWING = 0.25;

struct tes_activity {
    FILE *file;
    double pause;
    pthread_t thread;

    pthread_mutex_t lock; /* Guards the members below. */
    pthread_cond_t changed;
    char what[256]; /* Empty between activities. */
    int64_t done, total;
    double start, next;
    bool closes;
};

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void show(tes_activity *a)
{
    const double elapsed = now() - a->start;
    char fraction[32] = "";
    if (a->total > 0)
        snprintf(fraction, sizeof fraction, ": %.0f%%",
                 fmin(floor(100 * (double)a->done / (double)a->total), 100));
    fprintf(a->file, "tessera: %s%s (%.0f s)\n", a->what, fraction, elapsed);
    fflush(a->file);
    a->next = now() + a->pause + SLOWING * elapsed;
}

static void *watch(void *context)
{
    tes_activity *a = context;
    pthread_mutex_lock(&a->lock);
    while (!a->closes) {
        const struct timespec due = {(time_t)a->next, (long)(1e9 * fmod(a->next, 1))};
        if (!*a->what)
            pthread_cond_wait(&a->changed, &a->lock);
        else if (now() < a->next)
            pthread_cond_timedwait(&a->changed, &a->lock, &due);
        else
            show(a);
    }
    pthread_mutex_unlock(&a->lock);
    return NULL;
}

tes_activity *tes_activity_open(FILE *file, double pause)
{
    tes_activity *a = tes_allocate(1, sizeof *a);
    *a = (tes_activity){.file = file, .pause = pause, .lock = PTHREAD_MUTEX_INITIALIZER};
    pthread_condattr_t steady;
    pthread_condattr_init(&steady);
    pthread_condattr_setclock(&steady, CLOCK_MONOTONIC);
    pthread_cond_init(&a->changed, &steady);
    pthread_condattr_destroy(&steady);
    a->thread = tes_start_thread(watch, a);
    return a;
}

void tes_activity_begin(tes_activity *a, const char *format, ...)
{
    if (!a) return;
    pthread_mutex_lock(&a->lock);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(a->what, sizeof a->what, format, arguments);
    va_end(arguments);
    a->done = a->total = 0;
    a->start = now();
    a->next = a->start + a->pause;
    pthread_cond_signal(&a->changed);
    pthread_mutex_unlock(&a->lock);
}

void tes_activity_add(tes_activity *a, int64_t done, int64_t total)
{
    if (!a) return;
    pthread_mutex_lock(&a->lock);
    a->done += done;
    a->total += total;
    pthread_mutex_unlock(&a->lock);
}

void tes_activity_end(tes_activity *a)
{
    if (!a) return;
    pthread_mutex_lock(&a->lock);
    *a->what = '\0';
    pthread_mutex_unlock(&a->lock);
}

void tes_activity_close(tes_activity *a)
{
    if (!a) return;
    pthread_mutex_lock(&a->lock);
    a->closes = true;
    pthread_cond_signal(&a->changed);
    pthread_mutex_unlock(&a->lock);
    pthread_join(a->thread, NULL);
    pthread_cond_destroy(&a->changed);
    free(a);
}
