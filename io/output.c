#include "io/output.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/parallel/writers_lock.h"

static const char TEMPORARY[] = ".new";

bool tes_join_path(char path[PATH_MAX], const char *folder, const char *name)
{
    errno = ENAMETOOLONG;
    return snprintf(path, PATH_MAX, "%s%s%s", folder ? folder : "", folder ? "/" : "", name) <
           PATH_MAX;
}

tes_status tes_cannot_write(const char *path, tes_error *err)
{
    return TES_FAIL(err, TES_EIO, "%.900s: cannot write it: %s", path, strerror(errno));
}

tes_status tes_output_reopen(tes_output *output, const char *folder, const char *name,
                             int64_t bytes, tes_error *err)
{
    /* A program that the host or a plug-in starts must not keep a lock on the file alive. */
    const int descriptor = tes_join_path(output->path, folder, name)
                               ? open(output->path, O_RDWR | O_CREAT | O_CLOEXEC, 0666)
                               : -1;
    if (descriptor < 0) return tes_cannot_write(output->path, err);
    output->file = fdopen(descriptor, "r+b");
    if (!output->file) tes_abort("out of host memory");
    if (bytes >= 0) tes_wait_for_writers(output->path);
    const bool cuts = bytes >= 0 && lseek(descriptor, 0, SEEK_END) > bytes;
    if ((cuts && ftruncate(descriptor, bytes) != 0) || fseeko(output->file, 0, SEEK_END) != 0)
        return tes_cannot_write(output->path, err);
    return TES_OK;
}

tes_status tes_output_open_temporary(tes_output *output, const char *folder, const char *name,
                                     tes_error *err)
{
    /* A name that is cut here is still too long to be opened. */
    char temporary[PATH_MAX + sizeof TEMPORARY];
    snprintf(temporary, sizeof temporary, "%s%s", name, TEMPORARY);
    tes_join_path(output->target, folder, name);
    const bool has_path = tes_join_path(output->path, folder, temporary);
    if (has_path) tes_wait_for_writers(output->path);
    output->file = has_path ? fopen(output->path, "wb") : NULL;
    memcpy(output->temporary, output->path, sizeof output->temporary);
    return output->file ? TES_OK : tes_cannot_write(output->path, err);
}

/* Replaces the last part of `path`, unless `name` is absolute. */
static bool move_beside(char path[PATH_MAX], const char *name)
{
    char folder[PATH_MAX];
    memcpy(folder, path, sizeof folder);
    return tes_join_path(path, *name == '/' ? NULL : dirname(folder), name);
}

/* Follows symbolic links. False for a link to an open descriptor, such as /dev/stdout, whose file
 * must stay the same. */
static bool follow_links(char path[PATH_MAX])
{
    enum { MOST_LINKS = 40 };
    for (int k = 0; k < MOST_LINKS; k++) {
        char next[PATH_MAX] = "";
        if (readlink(path, next, sizeof next - 1) < 0) return true;
        if (strncmp(path, "/proc/", 6) == 0 || strncmp(path, "/dev/fd/", 8) == 0 ||
            !move_beside(path, next))
            return false;
    }
    return false;
}

static FILE *open_unique_temporary(tes_output *output)
{
    for (int k = 0;; k++) {
        char name[64];
        snprintf(name, sizeof name, ".tessera-%ld-%d%s", (long)getpid(), k, TEMPORARY);
        memcpy(output->temporary, output->target, sizeof output->temporary);
        FILE *file = move_beside(output->temporary, name) ? fopen(output->temporary, "wbx") : NULL;
        if (file || errno != EEXIST) return file;
    }
}

tes_status tes_output_replace(tes_output *output, const char *path, tes_error *err)
{
    *output = (tes_output){0};
    if (!tes_join_path(output->path, NULL, path)) return tes_cannot_write(path, err);
    memcpy(output->target, output->path, sizeof output->target);
    struct stat found;
    const bool exists = stat(path, &found) == 0;
    const bool is_in_place = (exists && !S_ISREG(found.st_mode)) || !follow_links(output->target);
    output->file = is_in_place ? fopen(path, "wb") : open_unique_temporary(output);
    if (!output->file) return tes_cannot_write(path, err);
    if (exists && !is_in_place) fchmod(fileno(output->file), found.st_mode & ACCESSPERMS);
    return TES_OK;
}

/* Keeps a file as `backup`. With a hard link its name never goes missing, but some file systems
 * have none. */
static bool keep_as(const char *path, const char *backup)
{
    if (access(path, F_OK) != 0) return true;
    unlink(backup);
    return link(path, backup) == 0 || rename(path, backup) == 0;
}

static tes_status move_into_place(const char *temporary, const char path[PATH_MAX],
                                  const char *backup, tes_error *err)
{
    char copy[PATH_MAX], kept[PATH_MAX];
    const char *folder = dirname(memcpy(copy, path, sizeof copy));
    if ((backup && !(tes_join_path(kept, folder, backup) && keep_as(path, kept))) ||
        rename(temporary, path) != 0)
        return tes_cannot_write(path, err);
    const int descriptor = open(folder, O_RDONLY); /* So that the names outlast a power cut. */
    if (descriptor >= 0) {
        fsync(descriptor);
        close(descriptor);
    }
    return TES_OK;
}

tes_status tes_output_commit(tes_output *output, const char *backup, tes_status status,
                             tes_error *err)
{
    if (!output->file) return status;
    if (!*output->temporary) return tes_output_close(output, status, err);
    if (status == TES_OK) status = tes_output_sync(output, err);
    status = tes_output_close(output, status, err);
    if (status == TES_OK) status = move_into_place(output->temporary, output->target, backup, err);
    if (status != TES_OK) unlink(output->temporary);
    return status;
}

tes_status tes_output_sync(const tes_output *output, tes_error *err)
{
    TES_TRY(tes_output_flush(output, err));
    return fsync(fileno(output->file)) == 0 ? TES_OK : tes_cannot_write(output->path, err);
}

tes_status tes_output_flush(const tes_output *output, tes_error *err)
{
    if (fflush(output->file) != 0 || ferror(output->file))
        return tes_cannot_write(output->path, err);
    return TES_OK;
}

tes_status tes_output_close(tes_output *output, tes_status status, tes_error *err)
{
    if (!output->file) return status;
    if (status == TES_OK) status = tes_output_flush(output, err);
    if (fclose(output->file) != 0 && status == TES_OK) status = tes_cannot_write(output->path, err);
    output->file = NULL;
    return status;
}

tes_status tes_make_folders_above(char *path, mode_t mode, tes_error *err)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(path, mode) != 0 && errno != EEXIST) return tes_cannot_write(path, err);
        *slash = '/';
    }
    return TES_OK;
}

tes_status tes_make_folder(const char *path, tes_error *err)
{
    char within[PATH_MAX];
    return tes_join_path(within, path, "") ? tes_make_folders_above(within, 0777, err)
                                           : tes_cannot_write(path, err);
}

tes_status tes_rename(const char *folder, const char *from, const char *to, tes_error *err)
{
    char before[PATH_MAX], after[PATH_MAX];
    const bool moved = tes_join_path(after, folder, to) && tes_join_path(before, folder, from) &&
                       rename(before, after) == 0;
    return moved ? TES_OK : tes_cannot_write(after, err);
}

bool tes_file_exists(const char *folder, const char *name)
{
    char path[PATH_MAX];
    return tes_join_path(path, folder, name) && access(path, F_OK) == 0;
}
