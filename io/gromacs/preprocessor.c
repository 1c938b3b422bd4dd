#include "io/gromacs/preprocessor.h"

#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/choice.h"

enum { DEEPEST_INCLUDE = 64, MOST_INCLUDES = 100000, DEEPEST_MACRO = 16, LONGEST_LINE = 1 << 24 };

/* Macros may give this many bytes, and as many again for each line that is read. */
enum { FREELY_EXPANDED = 1 << 24, EXPANDED_PER_LINE = 1 << 10 };

static const char BLANKS[] = " \t\v\f";

static char *copy_of(const char *text, size_t length)
{
    return memcpy(tes_allocate(length + 1, 1), text, length);
}

void tes_define_macro(tes_preprocessor *p, const char *name, size_t name_length, const char *value)
{
    const int32_t number = tes_intern(&p->macro_names, name, name_length);
    if (number == p->macros.count) TES_APPEND(p->macros, NULL);
    free(p->macros.at[number]);
    p->macros.at[number] = value ? copy_of(value, strlen(value)) : NULL;
}

static const char *value_of(const tes_preprocessor *p, const char *name, size_t length)
{
    const int32_t number = tes_intern_find(&p->macro_names, name, length);
    return number < 0 ? NULL : p->macros.at[number];
}

bool tes_is_defined(const tes_preprocessor *p, const char *name)
{
    return value_of(p, name, strlen(name)) != NULL;
}

void tes_add_include_folder(tes_preprocessor *p, const char *folder, size_t length,
                            const char *suffix)
{
    const size_t bytes = length + strlen(suffix) + 1;
    char *path = tes_allocate(bytes, 1);
    snprintf(path, bytes, "%.*s%s", (int)length, folder, suffix);
    TES_APPEND(p->folders, path);
}

static void add_folders_of(tes_preprocessor *p, const char *variable, const char *suffix)
{
    const char *value = getenv(variable);
    if (!value) return;
    char *list = copy_of(value, strlen(value)), *rest;
    for (char *folder = strtok_r(list, ":", &rest); folder; folder = strtok_r(NULL, ":", &rest))
        tes_add_include_folder(p, folder, strlen(folder), suffix);
    free(list);
}

static tes_source *innermost(const tes_preprocessor *p)
{
    return &p->files.at[p->files.count - 1];
}

tes_status tes_preprocessor_open(tes_preprocessor *p, const tes_file *file, tes_error *err)
{
    add_folders_of(p, "GMXLIB", "");
    add_folders_of(p, "GMXDATA", "/top");
    add_folders_of(p, "PATH", "/../share/gromacs/top");
    TES_APPEND(p->files, (tes_source){0});
    return tes_source_open_file(innermost(p), file, err);
}

static bool is_file(char path[PATH_MAX], const char *folder, int folder_length, const char *name)
{
    struct stat found;
    const int length = snprintf(path, PATH_MAX, "%.*s%s%s", folder_length, folder,
                                folder_length && folder[folder_length - 1] != '/' ? "/" : "", name);
    return length < PATH_MAX && stat(path, &found) == 0 && S_ISREG(found.st_mode);
}

static bool find_include(const tes_preprocessor *p, const char *name, char path[PATH_MAX])
{
    if (*name == '/') return is_file(path, "", 0, name);
    const char *own = innermost(p)->path, *slash = strrchr(own, '/');
    if (is_file(path, own, slash ? (int)(slash - own) + 1 : 0, name)) return true;
    for (int64_t k = 0; k < p->folders.count; k++)
        if (is_file(path, p->folders.at[k], (int)strlen(p->folders.at[k]), name)) return true;
    return false;
}

static tes_status include(tes_preprocessor *p, tes_place at, char *argument, tes_error *err)
{
    if (*argument != '"' && *argument != '<')
        return TES_FAIL_AT(&at, at.line, "%s",
                           "write the file's name in quotes: #include \"a.itp\"");
    char *name = argument + 1, path[PATH_MAX];
    name[strcspn(name, "\">")] = '\0';
    if (!find_include(p, name, path))
        return TES_FAIL_AT(&at, at.line,
                           "cannot find \"%.300s\" beside this file, in the .mdp file's include "
                           "folders or among GROMACS's; set GMXLIB to the folder that holds it",
                           name);
    if (p->files.count == DEEPEST_INCLUDE || p->paths.count == MOST_INCLUDES)
        return TES_FAIL_AT(&at, at.line,
                           "includes nest over %d deep, or are over %d in all, which is the "
                           "limit; does \"%.300s\" include itself?",
                           DEEPEST_INCLUDE, MOST_INCLUDES, name);
    TES_APPEND(p->paths, copy_of(path, strlen(path)));
    TES_APPEND(p->files, (tes_source){0});
    return tes_source_open(innermost(p), p->paths.at[p->paths.count - 1], err);
}

static tes_status end_branch(tes_preprocessor *p, tes_place at, bool is_else, tes_error *err)
{
    tes_condition *last = p->conditions.count ? &p->conditions.at[p->conditions.count - 1] : NULL;
    if (!last || (is_else && last->has_else))
        return TES_FAIL_AT(&at, at.line, "this #%s has no #ifdef or #ifndef of its own",
                           is_else ? "else" : "endif");
    p->unmet -= !last->is_met;
    if (is_else) {
        *last = (tes_condition){last->place, !last->is_met, true};
        p->unmet += !last->is_met;
    } else {
        p->conditions.count--;
    }
    return TES_OK;
}

static size_t length_without_blanks(const char *text, size_t length)
{
    while (length > 0 && strchr(BLANKS, text[length - 1])) length--;
    return length;
}

/* `text` follows the #. */
static tes_status follow_directive(tes_preprocessor *p, char *text, tes_error *err)
{
    enum { IFDEF, IFNDEF, ELSE, ENDIF, INCLUDE, DEFINE, UNDEF, ERROR };
    const tes_place at = {innermost(p)->path, innermost(p)->line};
    text[length_without_blanks(text, strcspn(text, ";"))] = '\0';
    text += strspn(text, BLANKS);
    char word[16], *argument = text + strcspn(text, " \t\v\f\"<");
    snprintf(word, sizeof word, "%.*s", (int)(argument - text), text);
    argument += strspn(argument, BLANKS);
    const size_t name = strcspn(argument, BLANKS);
    const int directive = tes_find_word(word, "ifdef|ifndef|else|endif|include|define|undef|error");

    if (directive == ELSE || directive == ENDIF) return end_branch(p, at, directive == ELSE, err);
    const bool is_condition = directive == IFDEF || directive == IFNDEF;
    if (p->unmet && !is_condition && tes_find_word(word, "if|elif") < 0) return TES_OK;
    if (directive < 0)
        return TES_FAIL_AT(&at, at.line,
                           "#%s is not known; there are #include, #define, #undef, #ifdef, "
                           "#ifndef, #else, #endif and #error, and a comment starts with ;",
                           word);
    if (directive == ERROR) return TES_FAIL_AT(&at, at.line, "#error %.300s", argument);
    if (name == 0) return TES_FAIL_AT(&at, at.line, "#%s needs a name", word);
    if (directive == INCLUDE) return include(p, at, argument, err);
    if (!is_condition) {
        const char *value = argument + name + strspn(argument + name, BLANKS);
        tes_define_macro(p, argument, name, directive == DEFINE ? value : NULL);
        return TES_OK;
    }
    const bool is_met = (value_of(p, argument, name) != NULL) == (directive == IFDEF);
    TES_APPEND(p->conditions, ((tes_condition){at, is_met, false}));
    p->unmet += !is_met;
    return TES_OK;
}

static void append_text(tes_preprocessor *p, const char *text, size_t length)
{
    p->text.at = tes_make_room(p->text.at, &p->text.capacity, p->text.count + (int64_t)length, 1);
    memcpy(p->text.at + p->text.count, text, length);
    p->text.count += (int64_t)length;
}

static bool is_in_name(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

/* Appends text with its macros replaced. `own` is the value that the text is, whose name stays.
 * False past a limit. */
static bool expand(tes_preprocessor *p, const char *text, size_t length, const char *own, int depth)
{
    const char *copied = text, *end = text + length;
    for (const char *name = text, *past; name < end && p->macros.count > 0; name = past) {
        for (past = name; past < end && is_in_name(*past);) past++;
        if (past == name) past++;
        if (!is_in_name(*name) || isdigit((unsigned char)*name)) continue;
        const char *value = value_of(p, name, (size_t)(past - name));
        if (!value || !*value || value == own) continue;
        append_text(p, copied, (size_t)(name - copied));
        copied = past;
        p->expanded += (int64_t)strlen(value);
        if (depth == DEEPEST_MACRO || p->expanded > FREELY_EXPANDED ||
            !expand(p, value, strlen(value), value, depth + 1))
            return false;
    }
    append_text(p, copied, (size_t)(end - copied));
    return p->text.count <= LONGEST_LINE;
}

/* Stores the next line that is no directive and that the conditions keep, or NULL at the end. */
static tes_status read_kept_line(tes_preprocessor *p, char **line, tes_error *err)
{
    *line = NULL;
    while (p->files.count > 0) {
        tes_source *file = innermost(p);
        bool found;
        TES_TRY(tes_source_read_line(file, &found, err));
        if (!found) {
            tes_source_close(file);
            p->files.count--;
            continue;
        }
        p->expanded = p->expanded > EXPANDED_PER_LINE ? p->expanded - EXPANDED_PER_LINE : 0;
        char *text = file->text.at + strspn(file->text.at, BLANKS);
        if (*text == '#') {
            TES_TRY(follow_directive(p, text + 1, err));
        } else if (!p->unmet) {
            *line = text;
            return TES_OK;
        }
    }
    if (p->conditions.count == 0) return TES_OK;
    const tes_place at = p->conditions.at[p->conditions.count - 1].place;
    return TES_FAIL_AT(&at, at.line, "%s", "this condition has no #endif");
}

/* Joins a line and its continuations in `text`. As in GROMACS, a comment can be continued too. */
static tes_status read_whole_line(tes_preprocessor *p, tes_error *err)
{
    p->text.count = 0;
    for (bool goes_on = true, is_comment = false; goes_on;) {
        char *line;
        TES_TRY(read_kept_line(p, &line, err));
        if (!line) break;
        const tes_source *file = innermost(p);
        if (p->text.count == 0) p->place = (tes_place){file->path, file->line};
        size_t length = length_without_blanks(line, strlen(line));
        goes_on = length > 0 && line[length - 1] == '\\';
        length -= goes_on;
        const char *comment = memchr(line, ';', length);
        if (comment) length = (size_t)(comment - line);
        if (is_comment && length > 0 && p->notices)
            fprintf(p->notices,
                    "tessera: warning: %s:%" PRId64 ": as in GROMACS, this line is part of the "
                    "comment before it, which ends in a backslash\n",
                    file->path, file->line);
        if (!is_comment && !expand(p, line, length, NULL, 0))
            return TES_FAIL_AT(file, file->line,
                               "macros nest over %d deep, or they or this line come to over %d "
                               "MiB, which is the limit",
                               DEEPEST_MACRO, LONGEST_LINE >> 20);
        is_comment |= comment != NULL;
        if (p->text.count > 0) TES_APPEND(p->text, ' ');
    }
    TES_APPEND(p->text, '\0');
    return TES_OK;
}

tes_status tes_preprocessor_next(tes_preprocessor *p, tes_error *err)
{
    for (p->words.count = 0; p->words.count == 0 && p->files.count > 0;) {
        TES_TRY(read_whole_line(p, err));
        char *rest;
        for (char *word = strtok_r(p->text.at, BLANKS, &rest); word;
             word = strtok_r(NULL, BLANKS, &rest))
            TES_APPEND(p->words, word);
    }
    return TES_OK;
}

void tes_preprocessor_close(tes_preprocessor *p)
{
    for (int64_t k = 0; k < p->files.count; k++) tes_source_close(&p->files.at[k]);
    for (int64_t k = 0; k < p->paths.count; k++) free(p->paths.at[k]);
    for (int64_t k = 0; k < p->folders.count; k++) free(p->folders.at[k]);
    for (int64_t k = 0; k < p->macros.count; k++) free(p->macros.at[k]);
    free(p->files.at);
    free(p->paths.at);
    free(p->folders.at);
    free(p->macros.at);
    free(p->conditions.at);
    free(tes_interner_finish(&p->macro_names));
    free(p->text.at);
    free(p->words.at);
}
