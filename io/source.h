/* A file being read, plain or gzipped, within limits on its size. A byte order mark of UTF-8 is
 * dropped. All local. */
#ifndef TES_IO_SOURCE_H
#define TES_IO_SOURCE_H

#include <stdarg.h>
#include <stdio.h>
#include <zlib.h>

#include "base/activity.h"
#include "base/error.h"
#include "base/memory.h"
#include "tessera.h"

typedef struct {
    const char *path;
    FILE *file;
    z_stream *inflater; /**< NULL unless the file is gzipped. */
    unsigned char *packed;
    int64_t packed_bytes; /**< Read from the file so far. */
    bool is_in_member;    /**< Within one of the gzip data's members. */
    char *block;
    const char *next, *end;  /**< What is left of the block, or of a text in memory. */
    int64_t file_bytes;      /**< Or -1 for a pipe. */
    int64_t bytes;           /**< Read into the block so far. */
    bool packing_is_checked; /**< The whole file is known to unpack within the limit. */
    tes_activity *activity;  /**< Is told how much of the file has been read. May be NULL. */

    int64_t line;         /**< The number of the line that tes_source_read_line() read last. */
    TES_ARRAY(char) text; /**< That line's text, with a terminator in place of its end. */
} tes_source;

/** Opens a file. Close the source also on failure. */
TES_NODISCARD tes_status tes_source_open(tes_source *source, const char *path, tes_error *err);

/** Opens a file, or a text in memory. Close the source also on failure. */
TES_NODISCARD tes_status tes_source_open_file(tes_source *source, const tes_file *file,
                                              tes_error *err);

/** Tells an activity of the file's size, and of what is read from now on. */
void tes_source_report_to(tes_source *source, tes_activity *activity);

/** How many bytes of a file have been taken, once unpacked. */
int64_t tes_source_offset(const tes_source *source);

/** Goes on at an offset of a plain file, after so many lines. False if that fails. */
bool tes_source_seek(tes_source *source, int64_t offset, int64_t lines);

/** Passes white space at the start, up to a MiB of it in a file, and counts its lines. */
TES_NODISCARD tes_status tes_source_skip_blanks(tes_source *source, tes_error *err);

/** Reads into `block`, and stores the length, which is under `room` only at the end. */
TES_NODISCARD tes_status tes_source_read(tes_source *source, char *block, int room, int *length,
                                         tes_error *err);

/** Reads a line with any ending into `text`. Stores whether there was another line. */
TES_NODISCARD tes_status tes_source_read_line(tes_source *source, bool *found, tes_error *err);

/** Cuts the line in `text` where one of `marks` starts a comment. Refuses a comment that may hide
 * values. */
TES_NODISCARD tes_status tes_source_drop_comment(tes_source *source, const char *marks,
                                                 tes_error *err);

void tes_source_close(tes_source *source);

/** Fails with the file and the line before the message. */
tes_status tes_fail_at_line(tes_error *err, const char *path, int64_t line, const char *format,
                            va_list arguments);

#endif
