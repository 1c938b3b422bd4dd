#include "io/parameter_sets.h"

#include <stdlib.h>
#include <string.h>

#include "io/source.h"

#define SEPARATORS " \t,\""
#define FAIL(format, ...) TES_FAIL_AT(&t->source, t->source.line, format, __VA_ARGS__)

enum { MOST_STATES = 1000 };

typedef struct {
    tes_source source;
    tes_parameters *parameters;
    TES_ARRAY(int) columns;
    tes_variation *variation;
} table;

static tes_status read_names(table *t, char *line, tes_error *err)
{
    for (char *rest, *name = strtok_r(line, SEPARATORS, &rest); name;
         name = strtok_r(NULL, SEPARATORS, &rest)) {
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

static tes_status read_values(table *t, char *line, tes_error *err)
{
    tes_variation *variation = t->variation;
    if (variation->states == MOST_STATES)
        return FAIL("a table holds at most %d states", MOST_STATES);
    for (int64_t k = 0; k < t->parameters->count; k++) TES_APPEND(variation->values, NAN);
    double *values = variation->values.at + variation->states++ * t->parameters->count;
    int count = 0;
    for (char *rest, *word = strtok_r(line, SEPARATORS, &rest); word;
         word = strtok_r(NULL, SEPARATORS, &rest)) {
        char *end;
        const double value = strtod(word, &end);
        if (*end || !isfinite(value)) return FAIL("\"%.64s\" is not a finite number", word);
        if (count < t->columns.count) values[t->columns.at[count]] = value;
        count++;
    }
    if (count != t->columns.count)
        return FAIL("this line has %d values for %d names%s", count, (int)t->columns.count,
                    count > t->columns.count ? "; write decimals with a point" : "");
    return TES_OK;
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
        if (line[strspn(line, SEPARATORS)] != '\0')
            TES_TRY((t->columns.count ? read_values : read_names)(t, line, err));
    }
    return t->variation->states
               ? TES_OK
               : FAIL("%s", "a line of names and a line for each state are needed");
}

tes_status tes_read_parameter_sets(const char *path, tes_parameters *parameters,
                                   tes_variation *variation, tes_error *err)
{
    table t = {.parameters = parameters, .variation = variation};
    tes_status status = tes_source_open(&t.source, path, err);
    if (status == TES_OK) status = read_lines(&t, err);
    tes_source_close(&t.source);
    free(t.columns.at);
    return status;
}
