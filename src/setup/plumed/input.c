#include "setup/plumed/input.h"

#include <stdlib.h>
#include <strings.h>

#include "io/output.h"
#include "io/source.h"

tes_status tes_read_plumed_input(const char *path, tes_bytes *text, tes_error *err)
{
    tes_source source;
    tes_status status = tes_source_open(&source, path, err);
    for (bool found = true; status == TES_OK && found;) {
        status = tes_source_read_line(&source, &found, err);
        if (status != TES_OK || !found) break;
        tes_put_bytes(text, source.text.at, strlen(source.text.at));
        tes_put_bytes(text, "\n", 1);
    }
    tes_put_bytes(text, "", 1);
    tes_source_close(&source);
    return status;
}

/* Moves to the next word outside a comment, and returns its length, which is 0 at the end. */
static size_t next_word(const char **at, size_t length)
{
    for (*at += length; *(*at += strspn(*at, " \t\n")) == '#';) *at += strcspn(*at, "\n");
    return strcspn(*at, " \t\n#");
}

static bool is_word(const char *at, size_t length, const char *word)
{
    return length == strlen(word) && strncasecmp(at, word, length) == 0;
}

/* Stores the value of a word whose keyword has this ending. */
static bool take_value(const char *at, size_t length, const char *ending, char value[PATH_MAX])
{
    const char *equals = memchr(at, '=', length);
    const size_t own = strlen(ending);
    if (!equals || (size_t)(equals - at) < own || !is_word(equals - own, own, ending)) return false;
    snprintf(value, PATH_MAX, "%.*s", (int)(at + length - equals - 1), equals + 1);
    return true;
}

static bool takes_start(const char *at, size_t length, char value[PATH_MAX])
{
    return take_value(at, length, "_RFILE", value) || take_value(at, length, "_RFILES", value);
}

bool tes_plumed_cannot_restart(const char *text)
{
    char value[PATH_MAX];
    bool follows_restart = false;
    for (size_t length = 0; (length = next_word(&text, length));) {
        if (takes_start(text, length, value) || is_word(text, length, "RESTART=NO") ||
            (follows_restart && is_word(text, length, "NO")))
            return true;
        follows_restart = is_word(text, length, "RESTART");
    }
    return false;
}

static bool is_listed(const char *list, const char *name)
{
    for (const char *at = list; *at; at += strspn(at, ",")) {
        const size_t length = strcspn(at, ",");
        if (length == strlen(name) && strncmp(at, name, length) == 0) return true;
        at += length;
    }
    return false;
}

static bool is_overwritten(const char *text, const char *name)
{
    char value[PATH_MAX];
    for (size_t length = 0; (length = next_word(&text, length));)
        if ((take_value(text, length, "_WFILE", value) ||
             take_value(text, length, "_WFILES", value)) &&
            is_listed(value, name))
            return true;
    return false;
}

typedef tes_status visitor(const char *path, void *context, tes_error *err);

static tes_status visit_overwritten(const char *text, visitor *visit, void *context, tes_error *err)
{
    char value[PATH_MAX], *rest;
    const char *at = text;
    for (size_t length = 0; (length = next_word(&at, length));) {
        if (!takes_start(at, length, value)) continue;
        for (char *name = strtok_r(value, ",", &rest); name; name = strtok_r(NULL, ",", &rest))
            if (is_overwritten(text, name)) TES_TRY(visit(name, context, err));
    }
    return TES_OK;
}

/* A file that is missing is PLUMED's to report. */
static tes_status keep(const char *path, void *journal, TES_UNUSED tes_error *err)
{
    tes_bytes contents = {0};
    char block[BUFSIZ];
    FILE *file = fopen(path, "rbe");
    while (file && !feof(file) && !ferror(file))
        tes_put_bytes(&contents, block, fread(block, 1, sizeof block, file));
    if (file) fclose(file);
    tes_put_word(journal, contents.count);
    tes_put_bytes(journal, contents.at, (size_t)contents.count);
    free(contents.at);
    return TES_OK;
}

void tes_keep_starting_files(const char *text, tes_bytes *journal)
{
    (void)!visit_overwritten(text, keep, journal, &(tes_error){0});
}

static tes_status restore(const char *path, void *journal, tes_error *err)
{
    int64_t left = -1;
    if (fread(&left, sizeof left, 1, journal) == 1 && left == 0) return TES_OK;
    tes_output output = {0};
    TES_TRY(tes_output_replace(&output, path, err));
    for (int byte; left > 0 && (byte = getc(journal)) != EOF; left--) putc(byte, output.file);
    const tes_status status =
        left == 0 ? TES_OK : TES_FAIL(err, TES_EINPUT, "its journal is damaged");
    return tes_output_commit(&output, NULL, status, err);
}

tes_status tes_restore_starting_files(const char *text, FILE *journal, tes_error *err)
{
    return visit_overwritten(text, restore, journal, err);
}
