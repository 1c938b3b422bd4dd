#include "io/output.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool join(char path[PATH_MAX], const char *folder, const char *name)
{
    errno = ENAMETOOLONG;
    return snprintf(path, PATH_MAX, "%s%s%s", folder ? folder : "", folder ? "/" : "", name) <
           PATH_MAX;
}

static tes_status cannot_write(const char *path, tes_error *err)
{
    return TES_FAIL(err, TES_EIO, "%.900s: cannot write it: %s", path, strerror(errno));
}

tes_status tes_output_open(tes_output *output, const char *folder, const char *name, tes_error *err)
{
    output->file = join(output->path, folder, name) ? fopen(output->path, "wb") : NULL;
    return output->file ? TES_OK : cannot_write(output->path, err);
}

tes_status tes_output_flush(const tes_output *output, tes_error *err)
{
    if (fflush(output->file) != 0 || ferror(output->file)) return cannot_write(output->path, err);
    return TES_OK;
}

tes_status tes_output_close(tes_output *output, tes_status status, tes_error *err)
{
    if (!output->file) return status;
    if (status == TES_OK) status = tes_output_flush(output, err);
    if (fclose(output->file) != 0 && status == TES_OK) status = cannot_write(output->path, err);
    output->file = NULL;
    return status;
}

tes_status tes_touch(const char *path, tes_error *err)
{
    struct stat found; /* Closing a pipe would end it for its reader. */
    if (stat(path, &found) == 0 && S_ISFIFO(found.st_mode)) return TES_OK;
    FILE *file = fopen(path, "ab");
    return file && fclose(file) == 0 ? TES_OK : cannot_write(path, err);
}

tes_status tes_make_folder(const char *path, tes_error *err)
{
    char partial[PATH_MAX];
    if (!join(partial, path, "")) return cannot_write(path, err);
    for (char *slash = strchr(partial + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(partial, 0777) != 0 && errno != EEXIST) return cannot_write(partial, err);
        *slash = '/';
    }
    return TES_OK;
}

bool tes_file_exists(const char *folder, const char *name)
{
    char path[PATH_MAX];
    return join(path, folder, name) && access(path, F_OK) == 0;
}

void tes_write_json_string(FILE *file, const char *text)
{
    fputc('"', file);
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        if (*c == '"' || *c == '\\' || *c < ' ')
            fprintf(file, "\\u%04x", *c);
        else
            fputc(*c, file);
    }
    fputc('"', file);
}
