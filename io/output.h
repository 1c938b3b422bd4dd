/* A file being written. Write to `file` with stdio, and learn of any failure on flushing or
 * closing. All local. */
#ifndef TES_IO_OUTPUT_H
#define TES_IO_OUTPUT_H

#include <limits.h>
#include <stdio.h>
#include <sys/types.h>

#include "base/error.h"

typedef struct {
    FILE *file;
    char path[PATH_MAX];
} tes_output;

/** Opens `name` in `folder`, or as it stands if that is NULL. Replaces a file that is there. */
TES_NODISCARD tes_status tes_output_open(tes_output *output, const char *folder, const char *name,
                                         tes_error *err);

/** Opens it to add to. With `bytes` not negative, first cuts it to that size. */
TES_NODISCARD tes_status tes_output_reopen(tes_output *output, const char *folder, const char *name,
                                           int64_t bytes, tes_error *err);

/** Opens a draft, which only tes_output_commit() puts under that name. */
TES_NODISCARD tes_status tes_output_draft(tes_output *output, const char *folder, const char *name,
                                          tes_error *err);

/** Closes a draft, and removes it unless `status` is TES_OK and all of it has reached the disk. It
 *  then takes its name in one move, and the file that had the name is kept as `backup`, unless that
 * is NULL. Accepts an output that is not open. */
TES_NODISCARD tes_status tes_output_commit(tes_output *output, const char *backup,
                                           tes_status status, tes_error *err);

/** Flushes it, and waits for the disk. */
TES_NODISCARD tes_status tes_output_sync(const tes_output *output, tes_error *err);

TES_NODISCARD tes_status tes_output_flush(const tes_output *output, tes_error *err);

/** Returns `status` if that is a failure already. Accepts an output that is not open. */
TES_NODISCARD tes_status tes_output_close(tes_output *output, tes_status status, tes_error *err);

/** Makes a folder, and those above it, where they are missing. */
TES_NODISCARD tes_status tes_make_folder(const char *path, tes_error *err);

/** Only those above it. A failure leaves `path` cut to the folder at fault. */
TES_NODISCARD tes_status tes_make_folders_above(char *path, mode_t mode, tes_error *err);

/** False, with errno set, if the path is too long. `folder` may be NULL. */
bool tes_join_path(char path[PATH_MAX], const char *folder, const char *name);

/** Fails with the reason in errno. */
TES_NODISCARD tes_status tes_cannot_write(const char *path, tes_error *err);

TES_NODISCARD tes_status tes_rename(const char *folder, const char *from, const char *to,
                                    tes_error *err);

bool tes_file_exists(const char *folder, const char *name);

#endif
