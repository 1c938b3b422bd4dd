#include "io/openmm/xml.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "io/openmm/tags.h"
#include "io/source.h"

/* A System repeats a few hundred numbers millions of times, and strtod() is slow. */
enum { KNOWN_NUMBERS = 1024 };

typedef struct {
    char text[24];
    double value;
} known_number;

typedef struct {
    const char *name, *text;
    uint64_t hash;
    bool used;
} attribute;

struct tes_xml {
    const char *path;
    tes_xml_handler *root;
    void *context;
    tes_error *err;
    tes_status status;
    uint64_t fingerprint, fingerprint_before; /* With the element at hand, and without. */
    int skip_depth;                           /* The depth of the element being skipped, or 0. */
    const tes_xml_rule *rules[TES_DEEPEST_TAG + 1];
    known_number known[KNOWN_NUMBERS];

    tes_tag tag;
    const char *name;
    attribute attribute[TES_MOST_ATTRIBUTES];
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
    return xml->tag.line;
}

int tes_xml_depth(const tes_xml *xml)
{
    return xml->tag.depth;
}

bool tes_xml_failed(const tes_xml *xml)
{
    return xml->status != TES_OK;
}

void tes_xml_fail(tes_xml *xml, const char *format, ...)
{
    if (tes_xml_failed(xml)) return;
    va_list arguments;
    va_start(arguments, format);
    xml->status = tes_fail_at_line(xml->err, xml->path, tes_xml_line(xml), format, arguments);
    va_end(arguments);
}

void tes_xml_expect(tes_xml *xml, const tes_xml_rule *children)
{
    xml->rules[xml->tag.depth] = children;
}

void tes_xml_leave_unhashed(tes_xml *xml)
{
    xml->fingerprint = xml->fingerprint_before;
}

void tes_xml_skip(tes_xml *xml)
{
    xml->skip_depth = xml->tag.depth;
}

const char *tes_xml_attribute(const tes_xml *xml, int index)
{
    return index < xml->tag.attributes ? xml->attribute[index].name : NULL;
}

static const attribute *find(tes_xml *xml, const char *name)
{
    for (attribute *a = xml->attribute; a < xml->attribute + xml->tag.attributes; a++)
        if (*a->name == *name && strcmp(a->name, name) == 0) {
            a->used = true;
            return a;
        }
    return NULL;
}

const char *tes_xml_text(tes_xml *xml, const char *name)
{
    const attribute *found = find(xml, name);
    return found ? found->text : NULL;
}

static const attribute *require(tes_xml *xml, const char *name)
{
    const attribute *found = find(xml, name);
    if (!found) tes_xml_fail(xml, "<%.64s> lacks the attribute %s", xml->name, name);
    return tes_xml_failed(xml) ? NULL : found;
}

const char *tes_xml_required_text(tes_xml *xml, const char *name)
{
    const attribute *found = require(xml, name);
    return found ? found->text : "";
}

static bool was_read_whole(const char *text, const char *end)
{
    return end != text && (*end == '\0' || end[strspn(end, " ")] == '\0');
}

double tes_xml_number(tes_xml *xml, const char *name)
{
    const attribute *found = require(xml, name);
    if (!found) return 0;
    const char *text = found->text;
    known_number *known = &xml->known[(found->hash >> 32) % KNOWN_NUMBERS];
    if (*text && strcmp(known->text, text) == 0) return known->value;
    char *end;
    const double value = strtod(text, &end);
    if (was_read_whole(text, end) && isfinite(value)) {
        known->value = value;
        if (!memccpy(known->text, text, '\0', sizeof known->text)) known->text[0] = '\0';
        return value;
    }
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
    const attribute *found = require(xml, name);
    if (!found) return 0;
    const char *text = found->text;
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
    const tes_xml_rule *rule = xml->rules[xml->tag.depth - 1];
    while (rule && rule->name && strcmp(rule->name, xml->name) != 0 && rule->name[0] != '*') rule++;
    if (!rule || !rule->name) {
        tes_xml_fail(xml, "the element <%.64s> does not belong here", xml->name);
        return;
    }
    tes_xml_expect(xml, rule->children);
    if (rule->handler) rule->handler(xml, xml->context);
}

/* Takes a tag's name and attributes, and returns the next tag's strings. In the fingerprint,
 * attributes count in any order, and the root's name and the writer's version mean nothing. */
static const char *take_tag(tes_xml *xml, const char *strings)
{
    const bool is_root = xml->tag.depth == 1;
    uint64_t sum = TES_EMPTY_HASH;
    xml->name = strings;
    strings = tes_hash_past(&sum, strings);
    if (is_root) sum = 0;
    for (attribute *a = xml->attribute; a < xml->attribute + xml->tag.attributes; a++) {
        *a = (attribute){.name = strings, .hash = TES_EMPTY_HASH};
        a->text = tes_hash_past(&a->hash, a->name);
        strings = tes_hash_past(&a->hash, a->text);
        if (!is_root || strcmp(a->name, "openmmVersion") != 0) sum += a->hash;
    }
    xml->fingerprint_before = xml->fingerprint;
    xml->fingerprint = tes_hash_word(xml->fingerprint, sum);
    return strings;
}

static void handle(tes_xml *xml)
{
    if (xml->tag.depth <= xml->skip_depth) xml->skip_depth = 0;
    if (xml->skip_depth) return;
    if (xml->tag.attributes < 0)
        tes_xml_fail(xml, "stray text between elements");
    else if (xml->tag.depth == 1)
        xml->root(xml, xml->context);
    else
        follow_rule(xml);
    for (int k = 0; k < xml->tag.attributes && !xml->skip_depth; k++)
        if (!xml->attribute[k].used)
            tes_xml_fail(xml, "<%.64s> has the unknown attribute %.64s", xml->name,
                         xml->attribute[k].name);
}

static void handle_batch(tes_xml *xml, const tes_batch *batch)
{
    const char *strings = batch->strings.at;
    for (int64_t k = 0; k < batch->tags.count && !tes_xml_failed(xml); k++) {
        xml->tag = batch->tags.at[k];
        if (xml->tag.attributes >= 0) strings = take_tag(xml, strings);
        handle(xml);
    }
    if (tes_xml_failed(xml) || batch->error.status == TES_OK) return;
    *xml->err = batch->error;
    xml->status = batch->error.status;
}

tes_status tes_xml_read(const tes_file *file, tes_activity *activity, tes_xml_handler *root,
                        void *context, uint64_t *fingerprint, tes_error *err)
{
    tes_xml xml = {.path = file->name,
                   .root = root,
                   .context = context,
                   .err = err,
                   .fingerprint = TES_EMPTY_HASH};
    tes_tag_reader *reader = tes_tags_open(file, activity);
    for (bool is_last = false; !is_last && !tes_xml_failed(&xml);) {
        const tes_batch *batch = tes_tags_next(reader);
        handle_batch(&xml, batch);
        is_last = batch->is_last;
    }
    tes_tags_close(reader);
    *fingerprint = xml.fingerprint;
    return xml.status;
}
