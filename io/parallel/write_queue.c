#define _GNU_SOURCE /* NOLINT: the C library's switch for sync_file_range(). */
#include "io/parallel/write_queue.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/thread.h"

enum { LENGTH = 1024 };

/* A write of this size starts for the disk at once, so that a later fsync() has little left. */
enum { LARGE_BYTES = 1 << 18 };

struct tes_write_queue {
    int descriptor;
    FILE *stream;
    size_t most_bytes;
    pthread_t thread;

    pthread_mutex_t lock; /* Guards the members below. */
    pthread_cond_t changed;
    tes_write write[LENGTH];
    int64_t queued, done;
    size_t bytes;
    int failure;
    bool stops;
};

static int write_to_stream(FILE *stream, const tes_write *w)
{
    errno = 0;
    if (w->print)
        w->print(w->data, stream);
    else
        fwrite(w->data, 1, w->bytes, stream);
    if (fflush(stream) == 0 && !ferror(stream)) return 0;
    return errno ? errno : EIO;
}

static int write_at_offset(int descriptor, const tes_write *w)
{
    for (size_t done = 0; done < w->bytes;) {
        const ssize_t part =
            pwrite(descriptor, (char *)w->data + done, w->bytes - done, w->offset + (off_t)done);
        if (part < 0 && errno != EINTR) return errno;
        if (part > 0) done += (size_t)part;
    }
    if (w->bytes >= LARGE_BYTES)
        sync_file_range(descriptor, w->offset, (off_t)w->bytes, SYNC_FILE_RANGE_WRITE);
    return 0;
}

static void *work(void *context)
{
    tes_write_queue *queue = context;
    pthread_mutex_lock(&queue->lock);
    for (int failure = 0;;) {
        while (queue->done == queue->queued && !queue->stops)
            pthread_cond_wait(&queue->changed, &queue->lock);
        if (queue->done == queue->queued) break;
        const tes_write w = queue->write[queue->done % LENGTH];
        pthread_mutex_unlock(&queue->lock);

        if (!failure)
            failure = queue->stream ? write_to_stream(queue->stream, &w)
                                    : write_at_offset(queue->descriptor, &w);
        free(w.data);

        pthread_mutex_lock(&queue->lock);
        queue->done++;
        queue->bytes -= w.bytes;
        queue->failure = failure;
        pthread_cond_broadcast(&queue->changed);
    }
    pthread_mutex_unlock(&queue->lock);
    return NULL;
}

tes_write_queue *tes_write_queue_start(int descriptor, FILE *stream, size_t most_bytes)
{
    tes_write_queue *queue = tes_allocate(1, sizeof *queue);
    *queue = (tes_write_queue){.descriptor = descriptor,
                               .stream = stream,
                               .most_bytes = most_bytes,
                               .lock = PTHREAD_MUTEX_INITIALIZER,
                               .changed = PTHREAD_COND_INITIALIZER};
    queue->thread = tes_start_thread(work, queue);
    return queue;
}

void tes_write_queue_add(tes_write_queue *queue, tes_write write)
{
    pthread_mutex_lock(&queue->lock);
    while (queue->queued - queue->done == LENGTH || queue->bytes > queue->most_bytes)
        pthread_cond_wait(&queue->changed, &queue->lock);
    queue->write[queue->queued++ % LENGTH] = write;
    queue->bytes += write.bytes;
    pthread_cond_broadcast(&queue->changed);
    pthread_mutex_unlock(&queue->lock);
}

bool tes_write_queue_is_empty(tes_write_queue *queue)
{
    if (!queue) return true;
    pthread_mutex_lock(&queue->lock);
    const bool is_empty = queue->done == queue->queued;
    pthread_mutex_unlock(&queue->lock);
    return is_empty;
}

int tes_write_queue_check(tes_write_queue *queue, bool waits)
{
    if (!queue) return 0;
    pthread_mutex_lock(&queue->lock);
    while (waits && queue->done < queue->queued) pthread_cond_wait(&queue->changed, &queue->lock);
    const int failure = queue->failure;
    pthread_mutex_unlock(&queue->lock);
    return failure;
}

void tes_write_queue_stop(tes_write_queue *queue)
{
    if (!queue) return;
    pthread_mutex_lock(&queue->lock);
    queue->stops = true;
    pthread_cond_broadcast(&queue->changed);
    pthread_mutex_unlock(&queue->lock);
    pthread_join(queue->thread, NULL);
    free(queue);
}
