#include "io/xml.h"

#include <ctype.h>
#include <expat.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "io/source.h"

/* Limits far above real files. expat rescans an unfinished tag with each block, so without the one
 * on tags, time could grow with the square of the size. */
enum { DEEPEST = 32, MOST_ATTRIBUTES = 1024, BLOCK_BYTES = 1 << 20, LONGEST_TAG_BLOCKS = 16 };

struct tes_xml {
    const char *path;
    XML_Parser parser;
    int64_t skipped_lines; /* Blank ones before the prologue, which expat would refuse. */
    tes_xml_handler *root;
    void *context;
    tes_error *err;
    tes_status status;
    int quiet_blocks;
    uint64_t fingerprint;

    int depth;
    int skip_depth; /* The depth of the element being skipped, or 0. */
    const tes_xml_rule *rules[DEEPEST + 1];

    const char *name;
    const char **attributes;
    bool used[MOST_ATTRIBUTES];
};

const char *tes_xml_path(const tes_xml *xml)
{
    return xml->path;
}

const char *tes_xml_name(const tes_xml *xml)
{
    return xml->name;
}

int64_t tes_xml_line(const tes_xml *xml)
{
    return xml->skipped_lines + (int64_t)XML_GetCurrentLineNumber(xml->parser);
}

bool tes_xml_failed(const tes_xml *xml)
{
    return xml->status != TES_OK;
}

void tes_xml_fail(tes_xml *xml, const char *format, ...)
{
    if (tes_xml_failed(xml)) return;
    char what[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    xml->status =
        TES_FAIL(xml->err, TES_EINPUT, "%s:%" PRId64 ": %s", xml->path, tes_xml_line(xml), what);
    XML_StopParser(xml->parser, XML_FALSE);
}

void tes_xml_expect(tes_xml *xml, const tes_xml_rule *children)
{
    xml->rules[xml->depth] = children;
}

void tes_xml_skip(tes_xml *xml)
{
    xml->skip_depth = xml->depth;
}

const char *tes_xml_attribute(const tes_xml *xml, int index)
{
    return xml->attributes[2 * (size_t)index];
}

const char *tes_xml_text(tes_xml *xml, const char *name)
{
    for (int k = 0; tes_xml_attribute(xml, k); k++)
        if (*tes_xml_attribute(xml, k) == *name && strcmp(tes_xml_attribute(xml, k), name) == 0) {
            xml->used[k] = true;
            return xml->attributes[2 * k + 1];
        }
    return NULL;
}

static const char *required_text(tes_xml *xml, const char *name)
{
    const char *text = tes_xml_text(xml, name);
    if (!text) tes_xml_fail(xml, "<%.64s> lacks the attribute %s", xml->name, name);
    return tes_xml_failed(xml) ? NULL : text;
}

static bool was_read_whole(const char *text, const char *end)
{
    return end != text && (*end == '\0' || end[strspn(end, " ")] == '\0');
}

double tes_xml_number(tes_xml *xml, const char *name)
{
    const char *text = required_text(xml, name);
    if (!text) return 0;
    char *end;
    const double value = strtod(text, &end);
    if (was_read_whole(text, end) && isfinite(value)) return value;
    tes_xml_fail(xml, "%s=\"%.64s\" is not a finite number%s", name, text,
                 *end == ',' ? "; write decimals with a point, not a comma" : "");
    return 0;
}

double tes_xml_number_or(tes_xml *xml, const char *name, double absent)
{
    return tes_xml_text(xml, name) ? tes_xml_number(xml, name) : absent;
}

double tes_xml_positive(tes_xml *xml, const char *name)
{
    const double value = tes_xml_number(xml, name);
    if (value <= 0) tes_xml_fail(xml, "%s is %g, but must be positive", name, value);
    return value;
}

double tes_xml_not_negative(tes_xml *xml, const char *name)
{
    const double value = tes_xml_number(xml, name);
    if (value < 0) tes_xml_fail(xml, "%s is %g, but must not be negative", name, value);
    return value;
}

int64_t tes_xml_integer(tes_xml *xml, const char *name, int64_t low, int64_t high)
{
    const char *text = required_text(xml, name);
    if (!text) return 0;
    char *end;
    const int64_t value = strtoll(text, &end, 10);
    if (was_read_whole(text, end) && value >= low && value <= high) return value;
    tes_xml_fail(xml, "%s=\"%.64s\" is not a whole number from %" PRId64 " to %" PRId64, name, text,
                 low, high);
    return 0;
}

int64_t tes_xml_integer_or(tes_xml *xml, const char *name, int64_t low, int64_t high,
                           int64_t absent)
{
    return tes_xml_text(xml, name) ? tes_xml_integer(xml, name, low, high) : absent;
}

bool tes_xml_flag_or(tes_xml *xml, const char *name, bool absent)
{
    return tes_xml_integer_or(xml, name, 0, 1, absent);
}

static void follow_rule(tes_xml *xml)
{
    const tes_xml_rule *rule = xml->rules[xml->depth - 1];
    while (rule && rule->name && strcmp(rule->name, xml->name) != 0 && rule->name[0] != '*') rule++;
    if (!rule || !rule->name) {
        tes_xml_fail(xml, "the element <%.64s> does not belong here", xml->name);
        return;
    }
    tes_xml_expect(xml, rule->children);
    if (rule->handler) rule->handler(xml, xml->context);
}

/* Attributes count in any order. The root's name and the writer's version mean nothing. */
static void take_fingerprint(tes_xml *xml, const char *name, const char **attributes)
{
    const bool is_root = xml->depth == 0;
    uint64_t sum = is_root ? 0 : tes_hash_text(TES_EMPTY_HASH, name);
    for (const char **pair = attributes; *pair; pair += 2)
        if (!is_root || strcmp(pair[0], "openmmVersion") != 0)
            sum += tes_hash_text(tes_hash_text(TES_EMPTY_HASH, pair[0]), pair[1]);
    xml->fingerprint = tes_hash_word(xml->fingerprint, sum);
}

static void XMLCALL on_start(void *data, const char *name, const char **attributes)
{
    tes_xml *xml = data;
    xml->quiet_blocks = 0;
    take_fingerprint(xml, name, attributes);
    if (++xml->depth > DEEPEST) tes_xml_fail(xml, "elements nest over %d deep", DEEPEST);
    if (tes_xml_failed(xml) || xml->skip_depth) return;
    xml->name = name;
    xml->attributes = attributes;
    for (int k = 0; tes_xml_attribute(xml, k) && !tes_xml_failed(xml); k++)
        if (k < MOST_ATTRIBUTES)
            xml->used[k] = false;
        else
            tes_xml_fail(xml, "<%.64s> has over %d attributes", name, MOST_ATTRIBUTES);
    if (tes_xml_failed(xml)) return;
    if (xml->depth == 1)
        xml->root(xml, xml->context);
    else
        follow_rule(xml);

    for (int k = 0; !xml->skip_depth && !tes_xml_failed(xml) && tes_xml_attribute(xml, k); k++)
        if (!xml->used[k])
            tes_xml_fail(xml, "<%.64s> has the unknown attribute %.64s", name,
                         tes_xml_attribute(xml, k));
}

static void XMLCALL on_end(void *data, TES_UNUSED const char *name)
{
    tes_xml *xml = data;
    if (xml->depth-- == xml->skip_depth) xml->skip_depth = 0;
}

static void XMLCALL on_text(void *data, const char *text, int length)
{
    tes_xml *xml = data;
    for (int k = 0; k < length && !xml->skip_depth; k++)
        if (!isspace((unsigned char)text[k])) {
            tes_xml_fail(xml, "stray text between elements");
            return;
        }
}

static void XMLCALL on_doctype(void *data, TES_UNUSED const char *name,
                               TES_UNUSED const char *system, TES_UNUSED const char *public,
                               TES_UNUSED int internal)
{
    tes_xml_fail(data, "a DOCTYPE is not allowed; OpenMM writes none");
}

static void skip_blank_start(tes_xml *xml, gzFile file)
{
    int c, blanks = 0;
    while (isspace(c = gzgetc(file)) && ++blanks < BLOCK_BYTES) xml->skipped_lines += c == '\n';
    if (c >= 0) gzungetc(c, file);
}

static void explain_syntax_error(tes_xml *xml, bool at_end)
{
    const enum XML_Error code = XML_GetErrorCode(xml->parser);
    if (!xml->name)
        tes_xml_fail(xml, "this is not an OpenMM XML file (%s)", XML_ErrorString(code));
    else if (at_end && xml->depth > 0)
        tes_xml_fail(xml, "the file is cut short: it ends inside an element");
    else
        tes_xml_fail(xml, "malformed XML (%s)", XML_ErrorString(code));
}

static void parse(tes_xml *xml, tes_source *source)
{
    skip_blank_start(xml, source->file);
    for (int length = 1; length > 0 && !tes_xml_failed(xml);) {
        void *block = XML_GetBuffer(xml->parser, BLOCK_BYTES);
        if (!block) tes_abort("out of host memory while reading %s", xml->path);
        xml->status =
            tes_source_read(source, block, BLOCK_BYTES, &length, tes_xml_line(xml), xml->err);
        if (tes_xml_failed(xml)) return;
        if (XML_ParseBuffer(xml->parser, length, length == 0) != XML_STATUS_OK)
            explain_syntax_error(xml, length == 0);
        else if (++xml->quiet_blocks > LONGEST_TAG_BLOCKS)
            tes_xml_fail(xml, "no element starts for over %d MiB", LONGEST_TAG_BLOCKS - 1);
    }
}

tes_status tes_xml_read(const char *path, tes_xml_handler *root, void *context,
                        uint64_t *fingerprint, tes_error *err)
{
    tes_source source;
    tes_xml xml = {.path = path,
                   .parser = XML_ParserCreate(NULL),
                   .root = root,
                   .context = context,
                   .err = err,
                   .status = tes_source_open(&source, path, err),
                   .fingerprint = TES_EMPTY_HASH};
    if (!xml.parser) tes_abort("out of host memory while reading %s", path);
    XML_SetUserData(xml.parser, &xml);
    XML_SetElementHandler(xml.parser, on_start, on_end);
    XML_SetCharacterDataHandler(xml.parser, on_text);
    XML_SetStartDoctypeDeclHandler(xml.parser, on_doctype);
    if (!tes_xml_failed(&xml)) parse(&xml, &source);
    XML_ParserFree(xml.parser);
    tes_source_close(&source);
    *fingerprint = xml.fingerprint;
    return xml.status;
}

bool tes_xml_is_name(const char *text)
{
    XML_Parser parser = XML_ParserCreate(NULL);
    if (!parser) tes_abort("out of host memory");
    const bool is_name = !strpbrk(text, " \t\r\n>") && XML_Parse(parser, "<", 1, false) &&
                         XML_Parse(parser, text, (int)strlen(text), false) &&
                         XML_Parse(parser, "/>", 2, true);
    XML_ParserFree(parser);
    return is_name;
}
