#include "io/selection/index.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "io/source.h"

static const char BLANKS[] = " \t", SEPARATORS[] = " \t,";

typedef struct {
    tes_selection *selection;
    int64_t atoms;
    int base; /* The first atom's number. */
    bool has_numbers;
} parser;

/* Reads a count. Returns the text after it, or NULL. */
static const char *after_number(const char *text, int64_t *number)
{
    char *end;
    *number = strtoll(text, &end, 10);
    return isdigit((unsigned char)*text) ? end : NULL;
}

bool tes_parse_range(const char *word, size_t length, tes_id_range *range)
{
    int64_t first, last;
    const char *rest = after_number(word, &first);
    last = first;
    if (rest && *rest == '-') rest = after_number(rest + 1, &last);
    *range = (tes_id_range){first, last < INT64_MAX ? last + 1 : last};
    return rest == word + length && last >= first;
}

tes_status tes_add_numbered(const char *word, size_t length, int base, int64_t atoms,
                            tes_selection *selection, tes_error *err)
{
    const int shown = length < 40 ? (int)length : 40;
    tes_id_range range;
    if (!tes_parse_range(word, length, &range))
        return TES_FAIL(err, TES_EINPUT,
                        "\"%.*s\" is neither a particle's number nor a range such as 0-99", shown,
                        word);
    if (range.first < base || range.end - base > atoms)
        return TES_FAIL(err, TES_EINPUT,
                        "\"%.*s\" is not among the particles, which are %d-%" PRId64, shown, word,
                        base, atoms - 1 + base);
    tes_selection_add(selection, (tes_id_range){range.first - base, range.end - base});
    return TES_OK;
}

static tes_status add_words(parser *p, const char *text, tes_error *err)
{
    while (*(text += strspn(text, SEPARATORS))) {
        const size_t length = strcspn(text, SEPARATORS);
        TES_TRY(tes_add_numbered(text, length, p->base, p->atoms, p->selection, err));
        p->has_numbers = true;
        text += length;
    }
    return TES_OK;
}

/* The name in "[ name ]", or NULL if the bracket is not closed at the end of the line. */
static const char *heading_in(char *line)
{
    char *name = line + 1 + strspn(line + 1, BLANKS), *end = strrchr(name, ']');
    if (!end || end[1 + strspn(end + 1, BLANKS)]) return NULL;
    while (end > name && strchr(BLANKS, end[-1])) end--;
    *end = '\0';
    return name;
}

typedef struct {
    const char *wanted;
    int64_t seen;
    bool found, is_open;
    char names[512];
} groups;

/* Of two groups with one name, the first counts. */
static void enter_group(groups *g, const char *name)
{
    const size_t used = strlen(g->names);
    snprintf(g->names + used, sizeof g->names - used, "%s%s", g->seen++ ? ", " : "", name);
    g->is_open = !g->found && (!g->wanted || strcasecmp(name, g->wanted) == 0);
    g->found |= g->is_open;
}

static tes_status read_lines(tes_source *source, parser *p, groups *g, tes_error *err)
{
    for (;;) {
        bool found;
        TES_TRY(tes_source_read_line(source, &found, err));
        if (!found) return TES_OK;
        TES_TRY(tes_source_drop_comment(source, "#;", err));
        char *line = source->text.at + strspn(source->text.at, BLANKS);
        if (*line != '[') {
            tes_error problem;
            if (g->is_open && add_words(p, line, &problem) != TES_OK)
                return TES_FAIL_AT(source, source->line, "%.200s", problem.message);
            continue;
        }
        const char *name = heading_in(line);
        if (!name)
            return TES_FAIL_AT(source, source->line, "%s", "write a group's heading as [ name ]");
        if (g->seen == 0 && p->has_numbers)
            return TES_FAIL_AT(source, source->line, "%s",
                               "this first heading follows numbers, so it is unclear whether they "
                               "count from 0 or 1");
        enter_group(g, name);
        p->base = 1;
    }
}

tes_status tes_read_index(const tes_index_file *index, const char *group, tes_selection *selection,
                          bool *is_found, tes_error *err)
{
    const char *path = index->path;
    parser p = {.selection = selection, .atoms = index->atoms};
    groups g = {.wanted = group, .is_open = true};
    tes_source source;
    tes_status status = tes_source_open(&source, path, err);
    if (status == TES_OK) status = read_lines(&source, &p, &g, err);
    tes_source_close(&source);
    TES_TRY(status);
    if (is_found) *is_found = g.found;
    if (group && !g.found && !is_found)
        return TES_FAIL(err, TES_EINPUT, "%s: there is no group \"%s\"; it has %s", path, group,
                        g.seen ? g.names : "none");
    if (!group && g.seen > 1)
        return TES_FAIL(err, TES_EINPUT, "%s: choose one of its groups with --index-group: %s",
                        path, g.names);
    if (!group || g.found) tes_selection_repeat(selection, index->atoms);
    return TES_OK;
}
