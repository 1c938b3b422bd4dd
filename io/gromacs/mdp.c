#include "io/gromacs/mdp.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { KEY_BYTES = 128, MOST_KEYS = 100000 };

static const char BLANKS[] = " \t\v\f";

/* Older names, and what they are called now. */
static const char *const RENAMED[][2] = {{"nstxtcout", "nstxoutcompressed"},
                                         {"xtcgrps", "compressedxgrps"},
                                         {"xtcprecision", "compressedxprecision"},
                                         {"unconstrainedstart", "continuation"}};

static void simplify(const char *text, size_t length, char simple[KEY_BYTES])
{
    size_t used = 0;
    for (size_t k = 0; k < length && used + 1 < KEY_BYTES; k++)
        if (text[k] != '-' && text[k] != '_')
            simple[used++] = (char)tolower((unsigned char)text[k]);
    simple[used] = '\0';
}

int tes_mdp_find(const char *word, size_t length, const char *choices)
{
    char own[KEY_BYTES], choice[KEY_BYTES];
    simplify(word, length, own);
    for (int index = 0;; index++) {
        const size_t bytes = strcspn(choices, "|");
        simplify(choices, bytes, choice);
        const size_t stem = strcspn(choice, "*");
        if (strncmp(own, choice, choice[stem] ? stem : KEY_BYTES) == 0) return index;
        if (!choices[bytes]) return -1;
        choices += bytes + 1;
    }
}

size_t tes_next_word(const char **text, size_t length)
{
    *text += length;
    *text += strspn(*text, BLANKS);
    return strcspn(*text, BLANKS);
}

static char *trimmed(char *text)
{
    text += strspn(text, BLANKS);
    for (char *end = text + strlen(text); end > text && strchr(BLANKS, end[-1]);) *--end = '\0';
    return text;
}

static char *copy_of(const char *text)
{
    return tes_duplicate(text, (int64_t)strlen(text) + 1, 1);
}

static tes_status take_line(tes_mdp *mdp, const tes_source *source, tes_error *err)
{
    char *line = source->text.at;
    line[strcspn(line, ";")] = '\0';
    char *equals = strchr(line, '=');
    if (!equals && !*trimmed(line)) return TES_OK;
    if (equals) *equals = '\0';
    const char *key = trimmed(line);
    if (!equals || !*key)
        return TES_FAIL_AT(source, source->line, "%s",
                           "write a setting as key = value, and start a comment with ;");
    const char *value = trimmed(equals + 1);
    if (!*value) return TES_OK;

    char simple[KEY_BYTES];
    simplify(key, strlen(key), simple);
    for (int k = 0; k < TES_COUNT_OF(RENAMED); k++)
        if (strcmp(simple, RENAMED[k][0]) == 0)
            simplify(RENAMED[k][1], strlen(RENAMED[k][1]), simple);
    const int32_t number = tes_intern(&mdp->keys, simple, strlen(simple));
    if (number < mdp->entries.count)
        return TES_FAIL_AT(source, source->line, "%.100s is set on line %" PRId64 " already", key,
                           mdp->entries.at[number].line);
    TES_APPEND(mdp->entries, ((tes_mdp_entry){copy_of(key), copy_of(value), source->line, false}));
    if (number < MOST_KEYS) return TES_OK;
    return TES_FAIL_AT(source, source->line, "there are over %d keys, which is the limit",
                       MOST_KEYS);
}

tes_status tes_read_mdp(tes_mdp *mdp, const tes_file *file, tes_error *err)
{
    mdp->path = file->name;
    tes_source source;
    tes_status status = tes_source_open_file(&source, file, err);
    for (bool found = true; status == TES_OK && found;) {
        status = tes_source_read_line(&source, &found, err);
        if (status == TES_OK) status = take_line(mdp, &source, err);
    }
    tes_source_close(&source);
    return status;
}

void tes_mdp_free(tes_mdp *mdp)
{
    for (int64_t k = 0; k < mdp->entries.count; k++) {
        free(mdp->entries.at[k].key);
        free(mdp->entries.at[k].value);
    }
    free(mdp->entries.at);
    free(tes_interner_finish(&mdp->keys));
}

static tes_mdp_entry *entry_of(const tes_mdp *mdp, const char *key)
{
    char simple[KEY_BYTES];
    simplify(key, strlen(key), simple);
    const int32_t number = tes_intern_find(&mdp->keys, simple, strlen(simple));
    return number < 0 ? NULL : &mdp->entries.at[number];
}

static void describe(const tes_mdp *mdp, const char *key, const char *format, va_list arguments,
                     tes_error *text)
{
    char what[sizeof text->message];
    vsnprintf(what, sizeof what, format, arguments);
    const tes_mdp_entry *entry = entry_of(mdp, key);
    if (entry)
        tes_error_set(text, TES_EINPUT, "%s:%" PRId64 ": %.100s = %.100s %s", mdp->path,
                      entry->line, entry->key, entry->value, what);
    else
        tes_error_set(text, TES_EINPUT, "%s: %s, which is not set, %s", mdp->path, key, what);
}

void tes_mdp_fail(tes_mdp *mdp, const char *key, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (mdp->fault.status == TES_OK) describe(mdp, key, format, arguments, &mdp->fault);
    va_end(arguments);
}

void tes_mdp_note(tes_mdp *mdp, const char *key, const char *format, ...)
{
    if (!mdp->notices || mdp->fault.status != TES_OK) return;
    tes_error text;
    va_list arguments;
    va_start(arguments, format);
    describe(mdp, key, format, arguments, &text);
    va_end(arguments);
    fprintf(mdp->notices, "tessera: note: %s\n", text.message);
}

tes_status tes_mdp_status(const tes_mdp *mdp, tes_error *err)
{
    if (mdp->fault.status != TES_OK) *err = mdp->fault;
    return mdp->fault.status;
}

const char *tes_mdp_text(tes_mdp *mdp, const char *key)
{
    tes_mdp_entry *entry = entry_of(mdp, key);
    if (!entry) return "";
    entry->is_used = true;
    return entry->value;
}

double tes_mdp_number(tes_mdp *mdp, const char *key, double absent, double least, double most)
{
    const char *text = tes_mdp_text(mdp, key);
    if (!*text) return absent;
    char *end;
    const double value = strtod(text, &end);
    if (!*end && value >= least && value <= most) return value;
    tes_mdp_fail(mdp, key, "should be one number, from %g to %g", least, most);
    return absent;
}

int64_t tes_mdp_integer(tes_mdp *mdp, const char *key, int64_t absent, int64_t least, int64_t most)
{
    const char *text = tes_mdp_text(mdp, key);
    if (!*text) return absent;
    char *end;
    const double value = strtod(text, &end);
    if (!*end && value == round(value) && value >= (double)least && value <= (double)most)
        return (int64_t)value;
    tes_mdp_fail(mdp, key, "should be one whole number, from %" PRId64 " to %" PRId64, least, most);
    return absent;
}

tes_numbers tes_mdp_numbers(tes_mdp *mdp, const char *key)
{
    static const double LARGEST = 1e15;
    tes_numbers numbers = {0};
    const char *word = tes_mdp_text(mdp, key);
    for (size_t length = 0; (length = tes_next_word(&word, length));) {
        char *end;
        const double value = strtod(word, &end);
        const bool is_valid = end == word + length && fabs(value) <= LARGEST;
        if (!is_valid) tes_mdp_fail(mdp, key, "should be numbers, with blanks between them");
        TES_APPEND(numbers, is_valid ? value : 0);
    }
    return numbers;
}

int tes_mdp_choice(tes_mdp *mdp, const char *key, const char *choices)
{
    const char *text = tes_mdp_text(mdp, key);
    const int index = *text ? tes_mdp_find(text, strlen(text), choices) : 0;
    if (index < 0) tes_mdp_fail(mdp, key, "is not supported; the choices are %s", choices);
    return tes_max(index, 0);
}

bool tes_mdp_flag(tes_mdp *mdp, const char *key)
{
    return tes_mdp_choice(mdp, key, "no|yes|false|true") % 2;
}
