/* A text file being read, plain or gzipped, within limits on its size. All local. */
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
    const char *next, *end; /**< Without a file: what is left of a text in memory. */
    int64_t file_bytes;     /**< Or -1 for a pipe. */
    int64_t bytes;          /**< Of text so far. */
    bool is_vetted;         /**< Whether all of it is known to unpack within the limit. */

    int64_t line;         /**< The number of the last one read by tes_source_read_line()... */
    TES_ARRAY(char) text; /**< ...and that, with a terminator in place of its end. */
} tes_source;

/** Close it also on failure. */
TES_NODISCARD tes_status tes_source_open(tes_source *source, const char *path, tes_error *err);

/** The same, but it may be in memory, and then cannot be read by lines. */
TES_NODISCARD tes_status tes_source_open_file(tes_source *source, const tes_file *file,
                                              tes_error *err);

/** Passes up to so many bytes of white space, and returns how many lines end there. */
int64_t tes_source_skip_blanks(tes_source *source, int most);

/** Stores how many bytes it has read, which is 0 at the end. An error names `line`. */
TES_NODISCARD tes_status tes_source_read(tes_source *source, void *block, int room, int *length,
                                         int64_t line, tes_error *err);

/** Takes any line ending, and drops a byte order mark. Stores whether there was another line. */
TES_NODISCARD tes_status tes_source_read_line(tes_source *source, bool *found, tes_error *err);

/** Cuts that line where one of `marks` starts a comment. Refuses one that may hide values. */
TES_NODISCARD tes_status tes_source_drop_comment(tes_source *source, const char *marks,
                                                 tes_error *err);

void tes_source_close(tes_source *source);

/** Fails with the file and the line before the message. */
tes_status tes_fail_at_line(tes_error *err, const char *path, int64_t line, const char *format,
                            va_list arguments);

#endif
