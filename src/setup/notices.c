#define _GNU_SOURCE /* NOLINT: the C library's switch for fopencookie(). */
#include "setup/notices.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "decomp/mpi/collective.h"

void tes_note(FILE *notices, const char *format, ...)
{
    if (!notices) return;
    va_list arguments;
    va_start(arguments, format);
    fputs("tessera: note: ", notices);
    vfprintf(notices, format, arguments);
    fputc('\n', notices);
    va_end(arguments);
}

/* The log has a line's kind, note or warning, in a column of its own. */
static void log_line(const char *line, FILE *log)
{
    char kind[16];
    int start = 0;
    if (sscanf(line, "tessera: %15[a-z]: %n", kind, &start) != 1 || start == 0) *kind = '\0';
    fprintf(log, "%-12s %s\n", kind, line + start);
    fflush(log);
}

static void hold(tes_notices *n, const char *text, size_t bytes)
{
    for (size_t k = 0; k < bytes; k++) TES_APPEND(n->held, text[k]);
    if (!n->log || n->held.count == 0) return;
    char *line = n->held.at, *const end = line + n->held.count;
    for (char *stop; (stop = memchr(line, '\n', (size_t)(end - line))); line = stop + 1) {
        *stop = '\0';
        log_line(line, n->log);
    }
    n->held.count = end - line;
    memmove(n->held.at, line, (size_t)n->held.count);
}

/* The stream is buffered by lines. */
static void show_once(const tes_notices *n, const char *text, size_t bytes)
{
    static const char WARNING[] = "tessera: warning: ";
    tes_shown_notices *shown = n->shown;
    const int opening = (int)strlen(WARNING);
    if (bytes < (size_t)opening || memcmp(text, WARNING, (size_t)opening) != 0) {
        if (n->replica == 0) fwrite(text, 1, bytes, shown->terminal);
        return;
    }
    pthread_mutex_lock(&shown->mutex);
    const int64_t before = shown->texts.ends.count;
    if (tes_intern(&shown->texts, text, bytes) == before)
        fprintf(shown->terminal, "%sreplica %d: %.*s", WARNING, n->replica, (int)bytes - opening,
                text + opening);
    pthread_mutex_unlock(&shown->mutex);
}

static ssize_t write_and_hold(void *notices, const char *text, size_t bytes)
{
    tes_notices *n = notices;
    if (n->shown)
        show_once(n, text, bytes);
    else
        fwrite(text, 1, bytes, n->terminal);
    hold(n, text, bytes);
    return (ssize_t)bytes;
}

void tes_notices_open(tes_notices *n, FILE *terminal)
{
    *n = (tes_notices){.stream =
                           fopencookie(n, "w", (cookie_io_functions_t){.write = write_and_hold}),
                       .terminal = terminal};
    if (!n->stream || setvbuf(n->stream, NULL, _IOLBF, 0) != 0) tes_abort("out of host memory");
}

void tes_notices_open_for_replica(tes_notices *n, tes_shown_notices *shown, int replica)
{
    tes_notices_open(n, NULL);
    n->shown = shown;
    n->replica = replica;
}

/* The stream's lock guards all of the struct, since other threads may write to it. */
void tes_notices_log_to(tes_notices *n, FILE *log)
{
    flockfile(n->stream);
    n->log = log;
    hold(n, NULL, 0);
    funlockfile(n->stream);
}

void tes_notices_gather(tes_notices *n, MPI_Comm comm)
{
    const int ranks = tes_rank_count(comm);
    const bool is_root = tes_rank(comm) == 0;
    flockfile(n->stream);
    const int bytes = is_root ? 0 : (int)n->held.count;
    char *own = tes_duplicate(n->held.at, bytes, 1);
    n->held.count -= bytes;
    funlockfile(n->stream);

    int *counts = tes_allocate((size_t)ranks, sizeof *counts);
    int *starts = tes_allocate((size_t)ranks + 1, sizeof *starts);
    MPI_Gather(&bytes, 1, MPI_INT, counts, 1, MPI_INT, 0, comm);
    for (int k = 0; k < ranks; k++) starts[k + 1] = starts[k] + counts[k];
    char *all = tes_allocate((size_t)starts[ranks], 1);
    MPI_Gatherv(own, bytes, MPI_CHAR, all, counts, starts, MPI_CHAR, 0, comm);
    flockfile(n->stream);
    hold(n, all, (size_t)starts[ranks]);
    funlockfile(n->stream);
    free(all);
    free(starts);
    free(counts);
    free(own);
}

void tes_notices_close(tes_notices *n)
{
    if (n->stream) fclose(n->stream);
    free(n->held.at);
}
