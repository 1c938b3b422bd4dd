/* A file that many ranks write at once, each its own bytes, by a thread of its own. Rank 0 makes
 * and names the file. Local unless marked. */
#ifndef TES_IO_PARALLEL_SHARED_FILE_H
#define TES_IO_PARALLEL_SHARED_FILE_H

#include "base/memory.h"
#include "io/output.h"
#include "io/parallel/holders.h"
#include "io/parallel/write_queue.h"

typedef struct {
    MPI_Comm comm;
    int rank;
    tes_shares shares; /**< Only its holders may write. */
    int64_t size;      /**< Where the next bytes are appended. The same on all ranks. */
    int threads;       /**< How many each rank may use to make text. */

    char path[PATH_MAX];
    int descriptor; /**< Or -1. */
    bool owns_descriptor;
    tes_write_queue *queue;
    TES_ARRAY(char) text;       /**< What tes_shared_print() has not yet passed on. */
    TES_ARRAY(tes_write) later; /**< See tes_shared_write_last(). */
} tes_shared_file;

/** What a shared file is for. */
typedef enum {
    TES_WHOLE_FILE,   /**< It is written once, in the order of its bytes, and may be a pipe. */
    TES_GROWING_FILE, /**< It gets frames while the steps go on, so its queue is long. */
    TES_GROWING_TEXT  /**< The same, but rank 0 alone writes it, as a stream. */
} tes_file_use;

/** Shares an output that is open on rank 0, and whose items are atoms. The output is borrowed, and
 *  must be left alone until this is closed. Collective. */
void tes_shared_file_open(tes_shared_file *file, MPI_Comm comm, const tes_output *output,
                          int64_t items, tes_file_use use);

/** Queues a write, and takes over `data`. */
void tes_shared_write(tes_shared_file *file, int64_t offset, void *data, size_t bytes);

/** Queues a write of a copy. */
void tes_shared_copy(tes_shared_file *file, int64_t offset, const void *data, size_t bytes);

/** The same for bytes that make a frame count for readers. They wait for all ranks' other writes,
 *  until tes_shared_release(). */
void tes_shared_write_last(tes_shared_file *file, int64_t offset, const void *data, size_t bytes);

/** Writes those bytes now. No rank may have any other write left in its queue. */
void tes_shared_release(tes_shared_file *file);

/** Makes room at the end for each rank's bytes, in rank order. Returns this rank's offset.
 *  Collective. */
int64_t tes_shared_extend(tes_shared_file *file, size_t bytes);

/** Appends rank 0's text, ahead of what the next tes_shared_append() adds. */
void tes_shared_print(tes_shared_file *file, const char *format, ...) TES_PRINTF(2);

/** Appends each rank's bytes, in rank order, and takes over `data`. Collective. */
void tes_shared_append(tes_shared_file *file, void *data, size_t bytes);

/** Writes the text of the items from `first` to `end`, and returns its end. It may run on several
 *  threads at once. */
typedef char *tes_line_printer(const void *context, int first, int end, char *text);

/** Appends each rank's lines, which take at most `longest` bytes each. Collective. */
void tes_shared_append_lines(tes_shared_file *file, tes_line_printer *print, const void *context,
                             int lines, size_t longest);

/** Fails if any of this rank's writes has. With `waits`, its queue is finished first. */
TES_NODISCARD tes_status tes_shared_check(const tes_shared_file *file, bool waits, tes_error *err);

/** Waits until this rank's queued writes are on the disk. */
TES_NODISCARD tes_status tes_shared_sync(const tes_shared_file *file, tes_error *err);

/** Waits for this rank's writes, and with `status` TES_OK for the disk. Returns `status` if that is
 *  a failure already. Accepts a zeroed file. */
TES_NODISCARD tes_status tes_shared_file_close(tes_shared_file *file, tes_status status,
                                               tes_error *err);

#endif
