#include "io/source.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* 2^31 particles take about half of LARGEST_TIB. Molecular systems pack 3 to 30 times. */
enum { LARGEST_TIB = 2, FREELY_UNPACKED_MIB = 256, HIGHEST_PACKING = 100, LONGEST_LINE_MIB = 128 };
enum { MIB = 1 << 20, ZLIB_BUFFER = 1 << 17 };
enum { GZIP_FIRST_BYTE = 0x1f }; /* No text starts with it. */

static tes_status check_size(const tes_source *source, int64_t bytes, tes_error *err)
{
    if (bytes <= (int64_t)LARGEST_TIB << 40) return TES_OK;
    return TES_FAIL(err, TES_EINPUT, "%s: it is past the limit of %d TiB", source->path,
                    LARGEST_TIB);
}

/* zlib's gzread() is not used, since it drops whatever follows the gzip data. */
static void start_inflating(tes_source *source)
{
    enum { GZIP_WINDOW_BITS = 16 + MAX_WBITS };
    source->packed = tes_allocate(ZLIB_BUFFER, 1);
    source->inflater = tes_allocate(1, sizeof *source->inflater);
    if (inflateInit2(source->inflater, GZIP_WINDOW_BITS) != Z_OK) tes_abort("out of host memory");
}

tes_status tes_source_open(tes_source *source, const char *path, tes_error *err)
{
    *source = (tes_source){.path = path, .file = fopen(path, "rb")};
    struct stat found;
    if (!source->file || stat(path, &found) != 0)
        return TES_FAIL(err, TES_EINPUT, "%s: cannot open it: %s", path, strerror(errno));
    source->next = source->end = source->block = tes_allocate(MIB, 1);
    source->file_bytes = S_ISREG(found.st_mode) ? found.st_size : -1;
    if (ungetc(getc(source->file), source->file) == GZIP_FIRST_BYTE) start_inflating(source);
    return check_size(source, source->file_bytes, err);
}

tes_status tes_source_open_file(tes_source *source, const tes_file *file, tes_error *err)
{
    if (!file->text) return tes_source_open(source, file->name, err);
    *source = (tes_source){.path = file->name, .next = file->text, .end = file->text + file->bytes};
    return TES_OK;
}

/* A System starts with its most repetitive part, so only the whole file shows how it packs. */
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
    if (source->packing_is_checked || source->bytes <= (int64_t)FREELY_UNPACKED_MIB * MIB ||
        !source->inflater)
        return TES_OK;
    if (source->file_bytes < 0)
        return TES_FAIL(err, TES_EINPUT,
                        "%s: this unpacks to over %d MiB, which is the limit for a pipe; give the "
                        "file itself, or unpack it on its way in",
                        source->path, FREELY_UNPACKED_MIB);
    if (source->bytes <= HIGHEST_PACKING * (source->packed_bytes - source->inflater->avail_in))
        return TES_OK;
    source->packing_is_checked = unpacks_within_limit(source->path, source->file_bytes);
    if (source->packing_is_checked) return TES_OK;
    return TES_FAIL(err, TES_EINPUT,
                    "%s: this unpacks to over %d MiB and %d times its size, which is the limit; if "
                    "that is intended, unpack it first",
                    source->path, FREELY_UNPACKED_MIB, HIGHEST_PACKING);
}

/* Fills the block, unless the file ends. Zeros and blanks may pad the gzip data. */
static tes_status unpack(tes_source *source, int *length, tes_error *err)
{
    z_stream *z = source->inflater;
    z->next_out = (unsigned char *)source->block;
    z->avail_out = MIB;
    while (z->avail_out > 0) {
        if (z->avail_in == 0) {
            z->next_in = source->packed;
            z->avail_in = (uInt)fread(source->packed, 1, ZLIB_BUFFER, source->file);
            source->packed_bytes += z->avail_in;
        }
        if (ferror(source->file) || (z->avail_in == 0 && !source->is_in_member)) break;
        if (!source->is_in_member && *z->next_in != GZIP_FIRST_BYTE) {
            if (*z->next_in && !isspace(*z->next_in))
                return TES_FAIL(err, TES_EINPUT,
                                "%s: something else follows the gzip data; to add to the file, "
                                "unpack it first",
                                source->path);
            z->next_in++;
            z->avail_in--;
            continue;
        }
        if (!source->is_in_member) inflateReset(z);
        const int code = inflate(z, Z_NO_FLUSH);
        source->is_in_member = code != Z_STREAM_END;
        if (code != Z_OK && code != Z_STREAM_END)
            return TES_FAIL(err, TES_EINPUT, "%s: the gzip data are %s", source->path,
                            code == Z_BUF_ERROR ? "cut short" : "damaged");
    }
    *length = MIB - (int)z->avail_out;
    return TES_OK;
}

/* Reads the next block if this one is used up. It stays empty only at the end of the file. */
static tes_status refill(tes_source *source, tes_error *err)
{
    static const char MARK[] = "\xef\xbb\xbf";
    if (source->next < source->end || !source->file) return TES_OK;
    int length = 0;
    const int64_t packed_before = source->packed_bytes;
    if (source->inflater)
        TES_TRY(unpack(source, &length, err));
    else
        length = (int)fread(source->block, 1, MIB, source->file);
    if (ferror(source->file))
        return TES_FAIL(err, TES_EINPUT, "cannot read %s: %s", source->path, strerror(errno));
    const bool is_marked = source->bytes == 0 && length >= 3 && memcmp(source->block, MARK, 3) == 0;
    source->next = source->block + (is_marked ? 3 : 0);
    source->end = source->block + length;
    source->bytes += length;
    tes_activity_add(source->activity,
                     source->inflater ? source->packed_bytes - packed_before : length, 0);
    TES_TRY(check_packing(source, err));
    return check_size(source, source->bytes, err);
}

void tes_source_report_to(tes_source *source, tes_activity *activity)
{
    if (source->file_bytes <= 0) return;
    source->activity = activity;
    tes_activity_add(activity, source->inflater ? source->packed_bytes : source->bytes,
                     source->file_bytes);
}

int64_t tes_source_offset(const tes_source *source)
{
    return source->bytes - (source->end - source->next);
}

bool tes_source_seek(tes_source *source, int64_t offset, int64_t lines)
{
    if (fseeko(source->file, offset, SEEK_SET) != 0) return false;
    source->next = source->end;
    source->bytes = offset;
    source->line = lines;
    return true;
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

/* Takes a line at once if it ends within the block, and is nothing but text. */
static bool take_plain_line(tes_source *source)
{
    enum { LONGEST = 4096 };
    const int64_t left = source->end - source->next;
    const char *end = memchr(source->next, '\n', (size_t)(left < LONGEST ? left : LONGEST));
    if (!end) return false;
    const size_t length = (size_t)(end - source->next) - (end > source->next && end[-1] == '\r');
    if (memchr(source->next, '\r', length) || memchr(source->next, 0, length)) return false;
    source->text.count = (int64_t)length + 1;
    source->text.at = tes_make_room(source->text.at, &source->text.capacity, source->text.count, 1);
    memcpy(source->text.at, source->next, length);
    source->text.at[length] = '\0';
    source->next = end + 1;
    return true;
}

tes_status tes_source_read_line(tes_source *source, bool *found, tes_error *err)
{
    source->line++;
    source->text.count = 0;
    TES_TRY(refill(source, err));
    *found = source->next < source->end;
    if (*found && take_plain_line(source)) return TES_OK;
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

/* A spreadsheet's error is #N/A, or capitals and a mark, as in #DIV/0! and #NAME? */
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
    if (source->file) fclose(source->file);
    if (source->inflater) inflateEnd(source->inflater);
    free(source->inflater);
    free(source->packed);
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
