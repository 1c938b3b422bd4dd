/* A thread that writes to one file while its caller goes on. All local. */
#ifndef TES_IO_PARALLEL_WRITE_QUEUE_H
#define TES_IO_PARALLEL_WRITE_QUEUE_H

#include <stdio.h>

#include "base/portable.h"

typedef struct {
    void *data; /**< The queue frees it. */
    size_t bytes;
    int64_t offset;
    /** If not NULL, this writes to the stream in place of the bytes as they are. */
    void (*print)(const void *data, FILE *stream);
} tes_write;

typedef struct tes_write_queue tes_write_queue;

/** Starts the thread, which writes at the offsets to a descriptor, or else in turn to `stream`.
 *  Callers wait while it holds over `most_bytes`. */
tes_write_queue *tes_write_queue_start(int descriptor, FILE *stream, size_t most_bytes);

void tes_write_queue_add(tes_write_queue *queue, tes_write write);

/* The functions below accept NULL. */

bool tes_write_queue_is_empty(tes_write_queue *queue);

/** The errno of the first failure, after which nothing more is written, or 0. With `waits`, the
 *  queue is finished first. */
int tes_write_queue_check(tes_write_queue *queue, bool waits);

/** Finishes the queue, and ends the thread. */
void tes_write_queue_stop(tes_write_queue *queue);

#endif
