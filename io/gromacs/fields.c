/* The words of a topology's line, as numbers and names. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "io/gromacs/topology.h"

/* Far above any parameter, and low enough for sigma^12 and the like to stay finite. */
static const double LARGEST_NUMBER = 1e20;

tes_status tes_top_expect(const tes_top *top, int64_t words, const char *form, tes_error *err)
{
    return top->text.words.count >= words ? TES_OK : TES_TOP_FAIL(top, "this line needs %s", form);
}

tes_status tes_top_integer(const tes_top *top, int64_t word, int64_t least, int64_t most,
                           const char *noun, int64_t *value, tes_error *err)
{
    const char *text = top->text.words.at[word];
    char *end;
    *value = strtoll(text, &end, 10);
    if (!*end && *value >= least && *value <= most) return TES_OK;
    return TES_TOP_FAIL(top, "\"%.60s\" should be %s, from %" PRId64 " to %" PRId64, text, noun,
                        least, most);
}

/* Martini's elastic networks end their lines with "K*0.5", of which GROMACS reads the K. */
static void note_product(tes_top *top, const char *text, const char *factor)
{
    if (strtod(factor, NULL) == 1 || top->has_noted_product || !top->text.notices) return;
    top->has_noted_product = true;
    fprintf(top->text.notices,
            "tessera: warning: %s:%" PRId64 ": as in GROMACS, \"%.60s\" and its like count as the "
            "number before the *\n",
            top->text.place.path, top->text.place.line, text);
}

tes_status tes_top_numbers(tes_top *top, int64_t first, int64_t count, double *values,
                           tes_error *err)
{
    for (int64_t k = 0; k < count; k++) {
        const char *text = top->text.words.at[first + k];
        char *end;
        values[k] = strtod(text, &end);
        if (end == text)
            return TES_TOP_FAIL(top,
                                "\"%.60s\" should be a number; if it is a macro, define it, as "
                                "with define = -D%.60s=1000 in the .mdp file",
                                text, text);
        const bool is_product = *end == '*' && k + 1 == count;
        if ((*end && !is_product) || !(fabs(values[k]) <= LARGEST_NUMBER))
            return TES_TOP_FAIL(top,
                                "\"%.60s\" should be a number of up to %g, with a decimal point",
                                text, LARGEST_NUMBER);
        if (is_product) note_product(top, text, end + 1);
    }
    return TES_OK;
}

tes_status tes_top_parameters(tes_top *top, int64_t first, const char *names, double *values,
                              tes_error *err)
{
    const int64_t count = tes_count_words(names), given = top->text.words.count - first;
    TES_TRY(tes_top_numbers(top, first, given < count ? given : count, values, err));
    if (given >= count) return TES_OK;
    return TES_TOP_FAIL(top, "this function takes %" PRId64 " parameter(s) (%s), but has %" PRId64,
                        count, names, given > 0 ? given : 0);
}

tes_status tes_top_atom_index(const tes_top *top, int64_t word, int64_t atoms, int32_t *index,
                              tes_error *err)
{
    int64_t number;
    TES_TRY(tes_top_integer(top, word, 1, atoms, "the number of an atom of this molecule type",
                            &number, err));
    *index = (int32_t)(number - 1);
    return TES_OK;
}

tes_status tes_top_type_index(const tes_top *top, int64_t word, int32_t *type, tes_error *err)
{
    const char *name = top->text.words.at[word];
    *type = tes_intern_find(&top->force_field.type_names, name, strlen(name));
    return *type >= 0 ? TES_OK : TES_TOP_FAIL(top, "[ atomtypes ] has no type %.60s", name);
}
