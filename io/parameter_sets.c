#include "io/parameter_sets.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "io/source.h"

#define SEPARATORS " \t,\""
#define FAIL(format, ...) TES_FAIL_AT(&t->source, t->source.line, format, __VA_ARGS__)

enum { MOST_STATES = 10000, MOST_NAMES = 10000, PATHS = -1 };

/* A name or a value, and how many commas and tabs come before it in its line. */
typedef struct {
    const char *text;
    int commas, tabs;
} word;

typedef struct {
    TES_ARRAY(word) words;
    bool has_comma, has_tab;
    bool has_decimal_comma; /* Whether a comma stands between digits. */
} row;

typedef struct {
    tes_source source;
    tes_parameters *parameters;
    TES_ARRAY(int) columns;
    row names, values; /* The names' texts last only as long as their line. */
    tes_live_parameters *live_parameters;
    tes_named_table *named; /* If not NULL, any name is taken, and added to `parameters`. */
} table;

/* Splits a line into words. What is in quotes is one word. */
static void split(char *line, row *r)
{
    r->words.count = 0;
    r->has_decimal_comma = false;
    word next = {0};
    bool is_quoted = false;
    char before = '\0';
    for (char *c = line; *c; c++) {
        const char own = *c;
        is_quoted ^= own == '"';
        if (own == '"' || (strchr(SEPARATORS, own) && (!is_quoted || (own == ' ' && !next.text)))) {
            r->has_decimal_comma |=
                own == ',' && isdigit((unsigned char)before) && isdigit((unsigned char)c[1]);
            next = (word){NULL, next.commas + (own == ','), next.tabs + (own == '\t')};
            *c = '\0';
        } else if (!next.text) {
            next.text = c;
            TES_APPEND(r->words, next);
        }
        before = own;
    }
    r->has_comma = next.commas > 0;
    r->has_tab = next.tabs > 0;
}

/* Whether commas, or else tabs, part all of a row's words. */
static bool has_cells(const row *r, bool by_commas)
{
    for (const word *w = r->words.at + 1; w < r->words.at + r->words.count; w++)
        if (by_commas ? w[0].commas == w[-1].commas : w[0].tabs == w[-1].tabs) return false;
    return by_commas ? r->has_comma : r->has_tab;
}

static bool has_paths(const table *t)
{
    for (int64_t k = 0; k < t->columns.count; k++)
        if (t->columns.at[k] == PATHS) return true;
    return false;
}

static tes_status add_name(table *t, const char *name, tes_error *err)
{
    tes_parameter added = {0};
    if (strlen(name) >= sizeof added.name) return FAIL("the name %.64s... is too long", name);
    if (t->parameters->count == MOST_NAMES)
        return FAIL("a table holds at most %d names", MOST_NAMES);
    memcpy(added.name, name, strlen(name) + 1);
    if (tes_find_parameter(t->parameters, name) < 0) TES_APPEND(*t->parameters, added);
    return TES_OK;
}

static tes_status read_names(table *t, char *line, tes_error *err)
{
    split(line, &t->names);
    for (int k = 0; k < t->names.words.count; k++) {
        const char *name = t->names.words.at[k].text;
        if (t->named && strcasecmp(name, TES_PATH_COLUMN) == 0) {
            if (has_paths(t)) return FAIL("%.64s is named twice", name);
            TES_APPEND(t->columns, PATHS);
            continue;
        }
        if (t->named) TES_TRY(add_name(t, name, err));
        const int index = tes_find_parameter(t->parameters, name);
        if (index < 0)
            return FAIL(
                "the System has no global parameter \"%.64s\"; the first line must name those",
                name);
        if (t->parameters->at[index].varies) return FAIL("%.64s is named twice", name);
        t->parameters->at[index].varies = true;
        TES_APPEND(t->columns, index);
    }
    return TES_OK;
}

/* A cell that reads as two values could make up the count beside an empty one. */
static tes_status check_cells(const table *t, tes_error *err)
{
    const row *names = &t->names, *values = &t->values;
    if (values->has_decimal_comma && !names->has_comma)
        return FAIL("%s", "this line has a comma, but the names are not parted by commas; write "
                          "decimals with a point, and leave no cell empty");
    bool is_aligned = values->has_comma || !values->has_tab || !has_cells(names, false) ||
                      has_cells(values, false);
    if (values->has_comma && has_cells(names, true))
        for (int k = 0; k < names->words.count; k++)
            is_aligned &= values->words.at[k].commas == names->words.at[k].commas;
    return is_aligned ? TES_OK : FAIL("%s", "each name needs one value, in the cell below it");
}

static tes_status read_values(table *t, char *line, tes_error *err)
{
    tes_live_parameters *live_parameters = t->live_parameters;
    if (live_parameters->states == MOST_STATES)
        return FAIL("a table holds at most %d states", MOST_STATES);
    for (int64_t k = 0; k < t->parameters->count; k++) TES_APPEND(live_parameters->values, NAN);
    const int64_t first = live_parameters->states++ * t->parameters->count;
    split(line, &t->values);
    const int count = (int)t->values.words.count;
    for (int k = 0; k < count; k++) {
        const char *text = t->values.words.at[k].text;
        if (t->named && k < t->columns.count && t->columns.at[k] == PATHS) {
            for (size_t c = 0; c <= strlen(text); c++) TES_APPEND(t->named->paths, text[c]);
            continue;
        }
        char *end;
        const double value = strtod(text, &end);
        if (end[strspn(end, " ")] || !isfinite(value))
            return FAIL("\"%.64s\" is not a finite number%s", text,
                        strchr(text, ',') ? "; write decimals with a point" : "");
        if (k < t->columns.count) live_parameters->values.at[first + t->columns.at[k]] = value;
    }
    if (count != t->columns.count)
        return FAIL("this line has %d values for %d names%s", count, (int)t->columns.count,
                    count > t->columns.count ? "; write decimals with a point" : "");
    return check_cells(t, err);
}

static tes_status read_lines(table *t, tes_error *err)
{
    for (;;) {
        bool found;
        TES_TRY(tes_source_read_line(&t->source, &found, err));
        if (!found) break;
        TES_TRY(tes_source_drop_comment(&t->source, "#", err));
        char *line = t->source.text.at;
        if (strchr(line, ';'))
            return FAIL("%s", "part the columns by commas or spaces, not semicolons, and write "
                              "decimals with a point");
        if (line[strspn(line, SEPARATORS)] == '\0') continue;
        if (t->named) TES_APPEND(t->named->lines, t->source.line);
        TES_TRY((t->columns.count ? read_values : read_names)(t, line, err));
    }
    return t->live_parameters->states
               ? TES_OK
               : FAIL("%s", "a line of names and a line for each state are needed");
}

static tes_status read_table(table *t, const char *path, tes_error *err)
{
    tes_status status = tes_source_open(&t->source, path, err);
    if (status == TES_OK) status = read_lines(t, err);
    tes_source_close(&t->source);
    free(t->columns.at);
    free(t->names.words.at);
    free(t->values.words.at);
    return status;
}

tes_status tes_read_parameter_sets(const char *path, tes_parameters *parameters,
                                   tes_live_parameters *live_parameters, tes_error *err)
{
    return read_table(&(table){.parameters = parameters, .live_parameters = live_parameters}, path,
                      err);
}

tes_status tes_read_named_table(const char *path, tes_named_table *named, tes_error *err)
{
    tes_live_parameters rows = {0};
    const tes_status status = read_table(
        &(table){.parameters = &named->names, .live_parameters = &rows, .named = named}, path, err);
    named->values.at = rows.values.at;
    named->values.count = named->values.capacity = rows.values.count;
    return status;
}

void tes_named_table_free(tes_named_table *named)
{
    free(named->names.at);
    free(named->values.at);
    free(named->paths.at);
    free(named->lines.at);
}
