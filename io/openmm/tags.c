#include "io/openmm/tags.h"

#include <expat.h>
#include <stdlib.h>
#include <string.h>

#include "base/thread.h"
#include "io/source.h"

/* Older expats rescan an unfinished tag with each block, so without a limit on tags, time could
 * grow with the square of the size. Newer ones wait until it has doubled, so keep this a power of
 * two. */
enum { BLOCK_BYTES = 1 << 20, LONGEST_TAG_BLOCKS = 16 };

enum { PAST_ASCII = 0x80 };

struct tes_tag_reader {
    tes_source source;
    XML_Parser parser;
    int depth, quiet_blocks;
    bool has_root;

    tes_batch *filling, *spare;
    pthread_t thread;
    pthread_barrier_t swap; /* The threads meet twice to swap the batches. */
    bool is_over;
};

/* The line in the file. The source has counted the blank lines before the prologue, which expat
 * would refuse. */
static int64_t line_of(const tes_tag_reader *r)
{
    return r->source.line + (int64_t)XML_GetCurrentLineNumber(r->parser);
}

static TES_PRINTF(2) void fail(tes_tag_reader *r, const char *format, ...)
{
    if (r->filling->error.status != TES_OK) return;
    va_list arguments;
    va_start(arguments, format);
    tes_fail_at_line(&r->filling->error, r->source.path, line_of(r), format, arguments);
    va_end(arguments);
    XML_StopParser(r->parser, XML_FALSE);
}

/* Most strings are a few bytes, for which the C library's calls take longer than this loop. */
static void add_string(tes_batch *batch, const char *text)
{
    for (;;) {
        char *const strings = batch->strings.at;
        const int64_t room = batch->strings.capacity;
        for (int64_t k = 0, at = batch->strings.count; at < room; k++) {
            strings[at++] = text[k];
            if (text[k]) continue;
            batch->strings.count = at;
            return;
        }
        batch->strings.at = tes_make_room(strings, &batch->strings.capacity, room + 1, 1);
    }
}

static void XMLCALL on_start(void *data, const char *name, const char **attributes)
{
    tes_tag_reader *r = data;
    const tes_tag tag = {line_of(r), ++r->depth, XML_GetSpecifiedAttributeCount(r->parser) / 2};
    r->quiet_blocks = 0;
    r->has_root = true;
    if (tag.depth > TES_DEEPEST_TAG) fail(r, "elements nest over %d deep", TES_DEEPEST_TAG);
    if (tag.attributes > TES_MOST_ATTRIBUTES)
        fail(r, "<%.64s> has over %d attributes", name, TES_MOST_ATTRIBUTES);
    if (r->filling->error.status != TES_OK) return;
    TES_APPEND(r->filling->tags, tag);
    add_string(r->filling, name);
    for (int k = 0; k < 2 * tag.attributes; k++) add_string(r->filling, attributes[k]);
}

static void XMLCALL on_end(void *data, TES_UNUSED const char *name)
{
    ((tes_tag_reader *)data)->depth--;
}

/* expat lets no other control character through than white space. */
static void XMLCALL on_text(void *data, const char *text, int length)
{
    tes_tag_reader *r = data;
    int blanks = 0;
    while (blanks < length && (unsigned char)text[blanks] <= ' ') blanks++;
    if (blanks < length) TES_APPEND(r->filling->tags, ((tes_tag){line_of(r), r->depth + 1, -1}));
}

static void XMLCALL on_doctype(void *data, TES_UNUSED const char *name,
                               TES_UNUSED const char *system, TES_UNUSED const char *public,
                               TES_UNUSED int internal)
{
    fail(data, "a DOCTYPE is not allowed; OpenMM writes none");
}

/* expat knows few encodings, and each by one name, where Python's libraries declare "utf8" or
 * "ASCII". What OpenMM writes is ASCII but for names, and reads alike in all of them. */
static int XMLCALL on_other_encoding(TES_UNUSED void *data, TES_UNUSED const char *name,
                                     XML_Encoding *encoding)
{
    for (int byte = 0; byte < TES_COUNT_OF(encoding->map); byte++)
        encoding->map[byte] = byte < PAST_ASCII ? byte : -1;
    return XML_STATUS_OK;
}

static bool stands_past_ascii(XML_Parser parser)
{
    int offset, size;
    const char *text = XML_GetInputContext(parser, &offset, &size);
    return text && offset < size && (unsigned char)text[offset] >= PAST_ASCII;
}

/* Only the error code tells whether the text ran out: expat may defer a long tag to the end. */
static void explain_syntax_error(tes_tag_reader *r)
{
    const enum XML_Error code = XML_GetErrorCode(r->parser);
    const bool ran_out = code == XML_ERROR_NO_ELEMENTS || code == XML_ERROR_UNCLOSED_TOKEN ||
                         code == XML_ERROR_PARTIAL_CHAR;
    if (!r->has_root)
        fail(r, "this is not an OpenMM XML file (%s), nor a LAMMPS script", XML_ErrorString(code));
    else if (ran_out && r->depth > 0)
        fail(r, "the file is cut short: it ends inside an element");
    else if (code == XML_ERROR_INVALID_TOKEN && stands_past_ascii(r->parser))
        fail(r,
             "a character outside ASCII cannot be read here; save the file in UTF-8, and declare "
             "that encoding as \"UTF-8\" or not at all");
    else
        fail(r, "malformed XML (%s)", XML_ErrorString(code));
}

static void fill(tes_tag_reader *r)
{
    tes_batch *batch = r->filling;
    batch->tags.count = batch->strings.count = 0;
    void *block = XML_GetBuffer(r->parser, BLOCK_BYTES);
    if (!block) tes_abort("out of host memory while reading %s", r->source.path);
    int length;
    if (tes_source_read(&r->source, block, BLOCK_BYTES, &length, &batch->error) == TES_OK) {
        if (XML_ParseBuffer(r->parser, length, length == 0) != XML_STATUS_OK)
            explain_syntax_error(r);
        else if (++r->quiet_blocks > LONGEST_TAG_BLOCKS)
            fail(r, "no element starts for over %d MiB", LONGEST_TAG_BLOCKS - 1);
    }
    batch->is_last = length == 0 || batch->error.status != TES_OK;
}

static void *keep_filling(void *context)
{
    tes_tag_reader *r = context;
    while (!r->is_over) {
        if (!r->filling->is_last) fill(r);
        pthread_barrier_wait(&r->swap);
        pthread_barrier_wait(&r->swap);
    }
    return NULL;
}

tes_tag_reader *tes_tags_open(const tes_file *file, tes_activity *activity)
{
    tes_tag_reader *r = tes_allocate(1, sizeof *r);
    *r = (tes_tag_reader){.parser = XML_ParserCreate(NULL),
                          .filling = tes_allocate(1, sizeof(tes_batch)),
                          .spare = tes_allocate(1, sizeof(tes_batch))};
    if (!r->parser) tes_abort("out of host memory while reading %s", file->name);
    XML_SetUserData(r->parser, r);
    XML_SetElementHandler(r->parser, on_start, on_end);
    XML_SetCharacterDataHandler(r->parser, on_text);
    XML_SetUnknownEncodingHandler(r->parser, on_other_encoding, NULL);
    XML_SetStartDoctypeDeclHandler(r->parser, on_doctype);
    r->filling->is_last = tes_source_open_file(&r->source, file, &r->filling->error) != TES_OK ||
                          tes_source_skip_blanks(&r->source, &r->filling->error) != TES_OK;
    tes_source_report_to(&r->source, activity);
    if (pthread_barrier_init(&r->swap, NULL, 2) != 0) tes_abort("out of host memory");
    r->thread = tes_start_thread(keep_filling, r);
    return r;
}

static const tes_batch *swap_batches(tes_tag_reader *r, bool is_over)
{
    pthread_barrier_wait(&r->swap);
    tes_batch *full = r->filling;
    r->filling = r->spare;
    r->spare = full;
    r->is_over = is_over || full->is_last;
    pthread_barrier_wait(&r->swap);
    return full;
}

const tes_batch *tes_tags_next(tes_tag_reader *r)
{
    return swap_batches(r, false);
}

static void free_batch(tes_batch *batch)
{
    free(batch->tags.at);
    free(batch->strings.at);
    free(batch);
}

void tes_tags_close(tes_tag_reader *r)
{
    if (!r->is_over) swap_batches(r, true);
    pthread_join(r->thread, NULL);
    pthread_barrier_destroy(&r->swap);
    XML_ParserFree(r->parser);
    tes_source_close(&r->source);
    free_batch(r->filling);
    free_batch(r->spare);
    free(r);
}

bool tes_is_attribute_name(const char *text)
{
    XML_Parser parser = XML_ParserCreate(NULL);
    if (!parser) tes_abort("out of host memory");
    const bool is_name = !strpbrk(text, " \t\r\n>") && XML_Parse(parser, "<", 1, false) &&
                         XML_Parse(parser, text, (int)strlen(text), false) &&
                         XML_Parse(parser, "/>", 2, true);
    XML_ParserFree(parser);
    return is_name;
}
