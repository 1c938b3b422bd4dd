#include "io/source.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* 2^31 particles take about half of the first. Molecular systems pack 3 to 30 times. */
enum { LARGEST_TIB = 2, FREELY_UNPACKED_MIB = 256, HIGHEST_PACKING = 100, LONGEST_LINE_MIB = 128 };
enum { MIB = 1 << 20, ZLIB_BUFFER = 1 << 17 };

static tes_status check_size(const tes_source *source, int64_t bytes, tes_error *err)
{
    if (bytes <= (int64_t)LARGEST_TIB << 40) return TES_OK;
    return TES_FAIL(err, TES_EINPUT, "%s: it is past the limit of %d TiB", source->path,
                    LARGEST_TIB);
}

tes_status tes_source_open(tes_source *source, const char *path, tes_error *err)
{
    *source = (tes_source){.path = path, .file = gzopen(path, "rb")};
    struct stat found;
    if (!source->file || stat(path, &found) != 0)
        return TES_FAIL(err, TES_EINPUT, "%s: cannot open it: %s", path, strerror(errno));
    gzbuffer(source->file, ZLIB_BUFFER);
    source->next = source->end = source->block = tes_allocate(MIB, 1);
    source->file_bytes = S_ISREG(found.st_mode) ? found.st_size : -1;
    return check_size(source, source->file_bytes, err);
}

tes_status tes_source_open_file(tes_source *source, const tes_file *file, tes_error *err)
{
    if (!file->text) return tes_source_open(source, file->name, err);
    *source = (tes_source){.path = file->name, .next = file->text, .end = file->text + file->bytes};
    return TES_OK;
}

/* A System starts with its most repetitive part, so only the whole file can tell. */
static bool unpacks_within_limit(const char *path, int64_t packed_bytes)
{
    gzFile file = gzopen(path, "rb");
    if (!file) return false;
    const bool ends =
        gzseek(file, HIGHEST_PACKING * packed_bytes, SEEK_SET) < 0 || gzgetc(file) < 0;
    gzclose(file);
    return ends;
}

static tes_status check_packing(tes_source *source, tes_error *err)
{
    if (source->is_vetted || source->bytes <= (int64_t)FREELY_UNPACKED_MIB * MIB ||
        gzdirect(source->file))
        return TES_OK;
    if (source->file_bytes < 0) /* Nor can zlib say how much of it has been read. */
        return TES_FAIL(err, TES_EINPUT,
                        "%s: this unpacks to over %d MiB, which is the limit for a pipe; give the "
                        "file itself, or unpack it on its way in",
                        source->path, FREELY_UNPACKED_MIB);
    if (source->bytes <= HIGHEST_PACKING * gzoffset(source->file)) return TES_OK;
    source->is_vetted = unpacks_within_limit(source->path, source->file_bytes);
    if (source->is_vetted) return TES_OK;
    return TES_FAIL(err, TES_EINPUT,
                    "%s: this unpacks to over %d MiB and %d times its size, which is the limit; if "
                    "that is intended, unpack it first",
                    source->path, FREELY_UNPACKED_MIB, HIGHEST_PACKING);
}

/* Leaves nothing at hand only at the end. Since zlib 1.3.2, each read forgets that the one before
 * met a cut, so this is the only place that reads, and it asks at once. */
static tes_status refill(tes_source *source, tes_error *err)
{
    static const char MARK[] = "\xef\xbb\xbf";
    if (source->next < source->end || !source->file) return TES_OK;
    const int length = gzread(source->file, source->block, MIB);
    int code;
    const char *path_and_reason = gzerror(source->file, &code);
    if (code == Z_ERRNO) return TES_FAIL(err, TES_EINPUT, "cannot read %s", path_and_reason);
    if (code != Z_OK || length < 0)
        return TES_FAIL(err, TES_EINPUT, "%s: the gzip data are %s", source->path,
                        code == Z_BUF_ERROR ? "cut short" : "damaged");
    const bool is_marked = source->bytes == 0 && length >= 3 && memcmp(source->block, MARK, 3) == 0;
    source->next = source->block + (is_marked ? 3 : 0);
    source->end = source->block + length;
    source->bytes += length;
    TES_TRY(check_packing(source, err));
    return check_size(source, source->bytes, err);
}

tes_status tes_source_skip_blanks(tes_source *source, tes_error *err)
{
    TES_TRY(refill(source, err));
    while (source->next < source->end && isspace((unsigned char)*source->next))
        source->line += *source->next++ == '\n';
    return TES_OK;
}

tes_status tes_source_read(tes_source *source, char *block, int room, int *length, tes_error *err)
{
    for (*length = 0; *length < room;) {
        TES_TRY(refill(source, err));
        const int64_t left = source->end - source->next;
        if (left == 0) break;
        const int part = left < room - *length ? (int)left : room - *length;
        memcpy(block + *length, source->next, (size_t)part);
        source->next += part;
        *length += part;
    }
    return TES_OK;
}

tes_status tes_source_read_line(tes_source *source, bool *found, tes_error *err)
{
    source->line++;
    source->text.count = 0;
    TES_TRY(refill(source, err));
    *found = source->next < source->end;
    while (source->next < source->end) {
        const char c = *source->next++;
        TES_TRY(refill(source, err));
        if (c == '\r' && source->next < source->end && *source->next == '\n') source->next++;
        if (c == '\n' || c == '\r') break;
        if (c == 0) return TES_FAIL_AT(source, source->line, "%s", "this is not text in UTF-8");
        if (source->text.count == (int64_t)LONGEST_LINE_MIB * MIB)
            return TES_FAIL_AT(source, source->line, "the line is past the limit of %d MiB",
                               LONGEST_LINE_MIB);
        TES_APPEND(source->text, c);
    }
    TES_APPEND(source->text, '\0');
    return TES_OK;
}

/* #N/A, or capitals and a mark, as in #DIV/0! and #NAME? */
static bool is_spreadsheet_error(const char *text)
{
    const size_t length = strspn(text + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ/0");
    if (*text != '#' || length < 3) return false;
    return strspn(text + 1 + length, "!?") > 0 || (length == 3 && strncmp(text, "#N/A", 4) == 0);
}

tes_status tes_source_drop_comment(tes_source *source, const char *marks, tes_error *err)
{
    char *mark = source->text.at + strcspn(source->text.at, marks);
    if (!*mark) return TES_OK;
    if (is_spreadsheet_error(mark))
        return TES_FAIL_AT(source, source->line,
                           "\"%.16s\" looks like a spreadsheet's error; if it is a comment, put a "
                           "space after the #",
                           mark);
    if (*mark == ';' && mark > source->text.at && isdigit((unsigned char)mark[-1]) &&
        isdigit((unsigned char)mark[1]))
        return TES_FAIL_AT(source, source->line, "%s",
                           "a semicolon starts a comment; part numbers by commas or spaces");
    *mark = '\0';
    return TES_OK;
}

void tes_source_close(tes_source *source)
{
    if (source->file) gzclose(source->file);
    free(source->block);
    free(source->text.at);
}

tes_status tes_fail_at_line(tes_error *err, const char *path, int64_t line, const char *format,
                            va_list arguments)
{
    char what[sizeof err->message];
    vsnprintf(what, sizeof what, format, arguments);
    return TES_FAIL(err, TES_EINPUT, "%s:%" PRId64 ": %s", path, line, what);
}
