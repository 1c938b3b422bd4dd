/* The ranks write with pwrite() rather than through MPI-IO, so that they can do it beside the steps
 * whatever MPI's level of threading is, and so that a kill leaves none of MPI's own files. */
#define _GNU_SOURCE /* NOLINT: the C library's switch for vasprintf(). */
#include "io/parallel/shared_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/thread.h"
#include "io/parallel/writers_lock.h"

enum { SHORT_QUEUE_BYTES = 16 << 20, LONG_QUEUE_BYTES = 200 << 20 };
enum { MOST_THREADS = 8, FEWEST_LINES_FOR_THREAD = 4096 };

void tes_shared_file_open(tes_shared_file *file, MPI_Comm comm, const tes_output *output,
                          int64_t items, tes_file_use use)
{
    int ranks;
    *file = (tes_shared_file){.comm = comm, .threads = 1};
    MPI_Comm_rank(comm, &file->rank);
    MPI_Comm_size(comm, &ranks);
    file->shares = tes_shares_of(items, use == TES_GROWING_TEXT ? 1 : ranks);
    const bool is_root = file->rank == 0;
    if (is_root) {
        memcpy(file->path, output->path, sizeof file->path);
        file->size = use == TES_WHOLE_FILE ? 0 : ftello(output->file);
    }
    MPI_Bcast(file->path, sizeof file->path, MPI_CHAR, 0, comm);
    MPI_Bcast(&file->size, 1, MPI_INT64_T, 0, comm);

    const char *path = !is_root                ? NULL
                       : use != TES_WHOLE_FILE ? output->path
                       : output->temporary[0]  ? output->temporary
                                               : NULL;
    const int roots = is_root ? fileno(output->file) : -1;
    file->descriptor = tes_open_on_holders(comm, path, roots, O_RDWR, &file->shares);
    file->owns_descriptor = file->descriptor >= 0;
    if (file->owns_descriptor)
        tes_lock_as_writer(file->descriptor);
    else if (use == TES_GROWING_FILE)
        file->descriptor = roots;
    if (tes_holder_number(&file->shares, file->rank) < 0) return;
    file->queue =
        tes_write_queue_start(file->descriptor, file->descriptor < 0 ? output->file : NULL,
                              use == TES_WHOLE_FILE ? SHORT_QUEUE_BYTES : LONG_QUEUE_BYTES);
}

void tes_shared_write(tes_shared_file *file, int64_t offset, void *data, size_t bytes)
{
    if (bytes > 0)
        tes_write_queue_add(file->queue, (tes_write){data, bytes, offset, NULL});
    else
        free(data);
}

void tes_shared_copy(tes_shared_file *file, int64_t offset, const void *data, size_t bytes)
{
    if (bytes == 0) return;
    tes_shared_write(file, offset, memcpy(tes_reallocate(NULL, bytes, 1), data, bytes), bytes);
}

void tes_shared_write_last(tes_shared_file *file, int64_t offset, const void *data, size_t bytes)
{
    if (file->shares.holders == 1)
        tes_shared_copy(file, offset, data, bytes);
    else
        TES_APPEND(file->later,
                   ((tes_write){tes_duplicate(data, (int64_t)bytes, 1), bytes, offset, NULL}));
}

void tes_shared_release(tes_shared_file *file)
{
    for (int64_t k = 0; k < file->later.count; k++)
        tes_write_queue_add(file->queue, file->later.at[k]);
    file->later.count = 0;
}

int64_t tes_shared_extend(tes_shared_file *file, size_t bytes)
{
    const int64_t own = (int64_t)bytes, start = file->size;
    int64_t through, all;
    MPI_Scan(&own, &through, 1, MPI_INT64_T, MPI_SUM, file->comm);
    MPI_Allreduce(&own, &all, 1, MPI_INT64_T, MPI_SUM, file->comm);
    file->size += all;
    return start + through - own;
}

void tes_shared_print(tes_shared_file *file, const char *format, ...)
{
    if (file->rank != 0) return;
    char *text;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0) tes_abort("out of host memory");
    for (int k = 0; k < length; k++) TES_APPEND(file->text, text[k]);
    free(text);
}

/* Makes room for the waiting text and so many bytes more. Returns the offset of those. */
static int64_t append_text(tes_shared_file *file, size_t bytes)
{
    const int64_t waiting = file->text.count;
    const int64_t offset = tes_shared_extend(file, (size_t)waiting + bytes);
    tes_shared_copy(file, offset, file->text.at, (size_t)waiting);
    file->text.count = 0;
    return offset + waiting;
}

void tes_shared_append(tes_shared_file *file, void *data, size_t bytes)
{
    tes_shared_write(file, append_text(file, bytes), data, bytes);
}

typedef struct {
    tes_line_printer *print;
    const void *context;
    int first, end;
    char *text;
    size_t bytes;
    pthread_t thread;
} lines_part;

static void *print_part(void *context)
{
    lines_part *part = context;
    part->bytes =
        (size_t)(part->print(part->context, part->first, part->end, part->text) - part->text);
    return NULL;
}

void tes_shared_append_lines(tes_shared_file *file, tes_line_printer *print, const void *context,
                             int lines, size_t longest)
{
    const int parts =
        tes_max(1, tes_min(tes_min(file->threads, MOST_THREADS), lines / FEWEST_LINES_FOR_THREAD));
    lines_part part[MOST_THREADS];
    for (int k = 0; k < parts; k++) {
        const int first = k * lines / parts, end = (k + 1) * lines / parts;
        part[k] = (lines_part){print, context, first, end,
                               .text = tes_reallocate(NULL, (size_t)(end - first), longest)};
        if (k > 0) part[k].thread = tes_start_thread(print_part, &part[k]);
    }
    print_part(part);
    size_t bytes = 0;
    for (int k = 0; k < parts; k++) {
        if (k > 0) pthread_join(part[k].thread, NULL);
        bytes += part[k].bytes;
    }
    int64_t offset = append_text(file, bytes);
    for (int k = 0; k < parts; k++) {
        tes_shared_write(file, offset, part[k].text, part[k].bytes);
        offset += (int64_t)part[k].bytes;
    }
}

tes_status tes_shared_check(const tes_shared_file *file, bool waits, tes_error *err)
{
    const int failure = tes_write_queue_check(file->queue, waits);
    errno = failure;
    return failure ? tes_cannot_write(file->path, err) : TES_OK;
}

/* Rank 0's own descriptor is its output's, which is synchronised there. */
tes_status tes_shared_sync(const tes_shared_file *file, tes_error *err)
{
    TES_TRY(tes_shared_check(file, true, err));
    return file->owns_descriptor && fsync(file->descriptor) != 0 ? tes_cannot_write(file->path, err)
                                                                 : TES_OK;
}

tes_status tes_shared_file_close(tes_shared_file *file, tes_status status, tes_error *err)
{
    if (status == TES_OK) status = tes_shared_sync(file, err);
    tes_write_queue_stop(file->queue);
    if (file->owns_descriptor && close(file->descriptor) != 0 && status == TES_OK)
        status = tes_cannot_write(file->path, err);
    for (int64_t k = 0; k < file->later.count; k++) free(file->later.at[k].data);
    free(file->later.at);
    free(file->text.at);
    *file = (tes_shared_file){0};
    return status;
}
