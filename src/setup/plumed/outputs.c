#include "setup/plumed/outputs.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"
#include "io/output.h"

enum { HASHED_BYTES = 4096 };

static const char OPEN_FILES[] = "/proc/self/fd";

/* The mark at a length, or with -1 bytes if the file is shorter. */
static tes_output_mark mark_at(const char *path, int64_t bytes)
{
    unsigned char tail[HASHED_BYTES];
    const int64_t count = bytes < HASHED_BYTES ? bytes : HASHED_BYTES;
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return (tes_output_mark){bytes == 0 ? 0 : -1, TES_EMPTY_HASH};
    tes_output_mark mark = {pread(file, tail, (size_t)count, bytes - count) == count ? bytes : -1,
                            TES_EMPTY_HASH};
    close(file);
    for (int64_t k = 0; k < count && mark.bytes >= 0; k++)
        mark.hash = tes_hash_byte(mark.hash, tail[k]);
    return mark;
}

static bool has_mark(const char *path, tes_output_mark mark)
{
    const tes_output_mark found = mark_at(path, mark.bytes);
    return found.bytes == mark.bytes && found.hash == mark.hash;
}

static bool is_among(const tes_plumed_outputs *outputs, const char *path)
{
    for (int64_t k = 0; outputs && k < outputs->count; k++)
        if (strcmp(outputs->at[k].path, path) == 0) return true;
    return false;
}

static void make_relative(char path[PATH_MAX])
{
    char folder[PATH_MAX];
    if (!getcwd(folder, sizeof folder)) return;
    const size_t length = strlen(folder);
    if (strncmp(path, folder, length) == 0 && path[length] == '/')
        memmove(path, path + length + 1, strlen(path + length));
}

/* Python's files close on exec, so those that its other threads open meanwhile are left out. */
tes_plumed_outputs tes_find_open_outputs(const tes_plumed_outputs *but_for)
{
    tes_plumed_outputs found = {0};
    DIR *folder = opendir(OPEN_FILES);
    if (!folder) tes_abort("--plumed needs /proc, to find the files that PLUMED writes");
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (*entry->d_name == '.') continue;
        const int file = (int)strtol(entry->d_name, NULL, 10), flags = fcntl(file, F_GETFL);
        struct stat status;
        char link[PATH_MAX];
        tes_plumed_output own = {.is_appended = flags & O_APPEND};
        if (flags < 0 || (flags & O_ACCMODE) != O_WRONLY || fcntl(file, F_GETFD) != 0 ||
            fstat(file, &status) != 0 || !S_ISREG(status.st_mode) ||
            !tes_join_path(link, OPEN_FILES, entry->d_name) ||
            readlink(link, own.path, sizeof own.path - 1) < 0)
            continue;
        make_relative(own.path);
        if (is_among(but_for, own.path) || is_among(&found, own.path)) continue;
        own.first = own.saved = mark_at(own.path, own.is_appended ? status.st_size : 0);
        TES_APPEND(found, own);
    }
    closedir(folder);
    return found;
}

tes_status tes_mark_outputs(tes_plumed_outputs *outputs, tes_error *err)
{
    for (tes_plumed_output *own = outputs->at; own < outputs->at + outputs->count; own++) {
        struct stat status;
        const int file = open(own->path, O_RDONLY | O_CLOEXEC);
        if (file < 0) return tes_cannot_write(own->path, err);
        const bool is_written = fsync(file) == 0 && fstat(file, &status) == 0;
        close(file);
        if (!is_written) return tes_cannot_write(own->path, err);
        own->saved = mark_at(own->path, status.st_size);
    }
    return TES_OK;
}

void tes_save_outputs(const tes_plumed_outputs *outputs, tes_bytes *bytes)
{
    tes_put_word(bytes, outputs->count);
    for (int64_t k = 0; k < outputs->count; k++) {
        const tes_plumed_output *own = &outputs->at[k];
        const int64_t words[] = {own->is_appended,         own->first.bytes,
                                 (int64_t)own->first.hash, own->saved.bytes,
                                 (int64_t)own->saved.hash, (int64_t)strlen(own->path)};
        tes_put_bytes(bytes, words, sizeof words);
        tes_put_bytes(bytes, own->path, strlen(own->path));
    }
}

static tes_output_mark take_mark(tes_byte_reader *saved)
{
    const int64_t bytes = tes_take_word(saved);
    saved->has_failed |= bytes < 0;
    return (tes_output_mark){bytes, (uint64_t)tes_take_word(saved)};
}

void tes_load_outputs(tes_plumed_outputs *outputs, tes_byte_reader *saved)
{
    outputs->count = 0;
    for (int64_t count = tes_take_word(saved); count > 0 && !saved->has_failed; count--) {
        tes_plumed_output own = {.is_appended = tes_take_word(saved) != 0};
        own.first = take_mark(saved);
        own.saved = take_mark(saved);
        const int64_t length = tes_take_word(saved);
        const char *path = tes_take_bytes(saved, length < PATH_MAX ? length : -1, 1);
        if (!path) return;
        memcpy(own.path, path, (size_t)length);
        TES_APPEND(*outputs, own);
    }
}

/* PLUMED writes a grid or a state anew each time, and keeps the one before under this name. */
static bool is_rewritten(const char *path)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    char before[PATH_MAX + 16];
    snprintf(before, sizeof before, "%.*sbck.last.%s", (int)(name - path), path, name);
    return access(before, F_OK) == 0;
}

static tes_status refuse_changed(const char *path, tes_output_mark mark, tes_error *err)
{
    return TES_FAIL(err, TES_EINPUT,
                    "%.900s no longer begins with the %" PRId64
                    " bytes that the checkpoint needs; resume in the same working directory, with "
                    "PLUMED's files as the run left them",
                    path, mark.bytes);
}

static tes_status cut(const char *path, tes_output_mark mark, tes_error *err)
{
    if (mark.bytes == 0 && access(path, F_OK) != 0) return TES_OK;
    return truncate(path, mark.bytes) == 0 ? TES_OK : tes_cannot_write(path, err);
}

tes_status tes_cut_outputs(const tes_plumed_outputs *outputs, tes_error *err)
{
    const tes_plumed_output *end = outputs->at + outputs->count;
    for (const tes_plumed_output *own = outputs->at; own < end; own++)
        if (!is_rewritten(own->path) && !has_mark(own->path, own->saved))
            return refuse_changed(own->path, own->saved, err);
    for (const tes_plumed_output *own = outputs->at; own < end; own++)
        if (!is_rewritten(own->path)) TES_TRY(cut(own->path, own->saved, err));
    return TES_OK;
}

tes_status tes_drop_appended(const tes_plumed_outputs *outputs, tes_error *err)
{
    for (const tes_plumed_output *own = outputs->at; own < outputs->at + outputs->count; own++) {
        if (!own->is_appended || is_rewritten(own->path)) continue;
        if (!has_mark(own->path, own->first)) return refuse_changed(own->path, own->first, err);
        TES_TRY(cut(own->path, own->first, err));
    }
    return TES_OK;
}

/* A file that has changed may be another run's, and is left for PLUMED to back up. */
tes_status tes_undo_outputs(const tes_plumed_outputs *outputs, tes_error *err)
{
    TES_TRY(tes_drop_appended(outputs, err));
    for (const tes_plumed_output *own = outputs->at; own < outputs->at + outputs->count; own++)
        if (!own->is_appended && has_mark(own->path, own->saved)) unlink(own->path);
    return TES_OK;
}
