/* A file being written. Write to `file` with stdio, and learn of any failure on flushing or
 * closing. All local. */
#ifndef TES_IO_OUTPUT_H
#define TES_IO_OUTPUT_H

#include <limits.h>
#include <stdio.h>

#include "base/error.h"

typedef struct {
    FILE *file;
    char path[PATH_MAX];
} tes_output;

/** Opens `name` in `folder`, or as it stands if that is NULL. Replaces a file that is there. */
TES_NODISCARD tes_status tes_output_open(tes_output *output, const char *folder, const char *name,
                                         tes_error *err);

TES_NODISCARD tes_status tes_output_flush(const tes_output *output, tes_error *err);

/** Returns `status` if that is a failure already. Accepts an output that is not open. */
TES_NODISCARD tes_status tes_output_close(tes_output *output, tes_status status, tes_error *err);

/** Makes an empty file where there is none, and fails if it could not be written. */
TES_NODISCARD tes_status tes_touch(const char *path, tes_error *err);

/** Makes a folder, and those above it, where they are missing. */
TES_NODISCARD tes_status tes_make_folder(const char *path, tes_error *err);

bool tes_file_exists(const char *folder, const char *name);

/** Writes UTF-8 text as a JSON string. */
void tes_write_json_string(FILE *file, const char *text);

#endif
