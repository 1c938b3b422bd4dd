/* A file being read, plain or gzipped, within limits on its size. A byte order mark of UTF-8 is
 * dropped. All local. */
#ifndef TES_IO_SOURCE_H
#define TES_IO_SOURCE_H

#include <stdarg.h>
#include <zlib.h>

#include "base/error.h"
#include "base/memory.h"
#include "tessera.h"

typedef struct {
    const char *path;
    gzFile file;
    char *block;
    const char *next, *end; /**< What is left of that, or of a text in memory. */
    int64_t file_bytes;     /**< Or -1 for a pipe. */
    int64_t bytes;          /**< Read into the block so far. */
    bool is_vetted;         /**< Whether all of it is known to unpack within the limit. */

    int64_t line;         /**< The number of the last one read by tes_source_read_line()... */
    TES_ARRAY(char) text; /**< ...and that, with a terminator in place of its end. */
} tes_source;

/** Close it also on failure. */
TES_NODISCARD tes_status tes_source_open(tes_source *source, const char *path, tes_error *err);

/** The same, but it may be in memory. */
TES_NODISCARD tes_status tes_source_open_file(tes_source *source, const tes_file *file,
                                              tes_error *err);

/** Passes white space at the start, up to a MiB of it in a file, and counts its lines. */
TES_NODISCARD tes_status tes_source_skip_blanks(tes_source *source, tes_error *err);

/** Stores how many bytes it has read, which is under `room` only at the end. */
TES_NODISCARD tes_status tes_source_read(tes_source *source, char *block, int room, int *length,
                                         tes_error *err);

/** Takes any line ending. Stores whether there was another line. */
TES_NODISCARD tes_status tes_source_read_line(tes_source *source, bool *found, tes_error *err);

/** Cuts that line where one of `marks` starts a comment. Refuses one that may hide values. */
TES_NODISCARD tes_status tes_source_drop_comment(tes_source *source, const char *marks,
                                                 tes_error *err);

void tes_source_close(tes_source *source);

/** Fails with the file and the line before the message. */
tes_status tes_fail_at_line(tes_error *err, const char *path, int64_t line, const char *format,
                            va_list arguments);

#endif
