#include "io/gromacs/ndx.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char BLANKS[] = " \t\v\f";

tes_id_ranges *tes_add_index_group(tes_index_groups *groups, const char *name)
{
    TES_APPEND(*groups,
               (tes_index_group){.name = tes_duplicate(name, (int64_t)strlen(name) + 1, 1)});
    return &groups->at[groups->count - 1].atoms;
}

void tes_append_range(tes_id_ranges *atoms, tes_id_range range)
{
    if (atoms->count > 0 && atoms->at[atoms->count - 1].end == range.first)
        atoms->at[atoms->count - 1].end = range.end;
    else
        TES_APPEND(*atoms, range);
}

static int by_first(const void *a, const void *b)
{
    const int64_t left = ((const tes_id_range *)a)->first, right = ((const tes_id_range *)b)->first;
    return (left > right) - (left < right);
}

void tes_join_ranges(tes_id_ranges *atoms)
{
    if (atoms->count == 0) return;
    qsort(atoms->at, (size_t)atoms->count, sizeof *atoms->at, by_first);
    tes_id_range *last = atoms->at;
    for (const tes_id_range *next = last + 1; next < atoms->at + atoms->count; next++) {
        if (next->first > last->end)
            *++last = *next;
        else if (next->end > last->end)
            last->end = next->end;
    }
    atoms->count = last - atoms->at + 1;
}

int64_t tes_count_in_ranges(const tes_id_ranges *atoms)
{
    int64_t count = 0;
    for (int64_t k = 0; k < atoms->count; k++) count += atoms->at[k].end - atoms->at[k].first;
    return count;
}

static tes_status read_heading(const tes_source *source, char *line, tes_index_groups *groups,
                               tes_error *err)
{
    char *name = line + 1 + strspn(line + 1, BLANKS), *end = strrchr(name, ']');
    if (!end || end[1 + strspn(end + 1, BLANKS)])
        return TES_FAIL_AT(source, source->line, "%s", "write a group's heading as [ name ]");
    while (end > name && strchr(BLANKS, end[-1])) end--;
    *end = '\0';
    tes_add_index_group(groups, name);
    return TES_OK;
}

static tes_status read_atoms(const tes_source *source, const char *word, int64_t atoms,
                             tes_id_ranges *group, tes_error *err)
{
    for (char *end; *word; word = end + strspn(end, BLANKS)) {
        const int64_t number = strtoll(word, &end, 10);
        if (!strchr(BLANKS, *end) || number < 1 || number > atoms)
            return TES_FAIL_AT(source, source->line,
                               "\"%.*s\" should be an atom's number, from 1 to %" PRId64,
                               (int)fmin((double)strcspn(word, BLANKS), 40), word, atoms);
        tes_append_range(group, (tes_id_range){number - 1, number});
    }
    return TES_OK;
}

static tes_status read_lines(tes_source *source, int64_t atoms, tes_index_groups *groups,
                             tes_error *err)
{
    for (const int64_t before = groups->count;;) {
        bool found;
        TES_TRY(tes_source_read_line(source, &found, err));
        if (!found) return TES_OK;
        TES_TRY(tes_source_drop_comment(source, ";", err));
        char *line = source->text.at + strspn(source->text.at, BLANKS);
        if (*line == '[')
            TES_TRY(read_heading(source, line, groups, err));
        else if (groups->count > before)
            TES_TRY(read_atoms(source, line, atoms, &groups->at[groups->count - 1].atoms, err));
        else if (*line)
            return TES_FAIL_AT(source, source->line, "%s",
                               "a heading, as [ name ], must come first");
    }
}

tes_status tes_read_ndx(const tes_file *file, int64_t atoms, tes_index_groups *groups,
                        tes_error *err)
{
    tes_source source;
    tes_status status = tes_source_open_file(&source, file, err);
    if (status == TES_OK) status = read_lines(&source, atoms, groups, err);
    tes_source_close(&source);
    for (int64_t k = 0; k < groups->count; k++) tes_join_ranges(&groups->at[k].atoms);
    return status;
}

const tes_index_group *tes_find_index_group(const tes_index_groups *groups, const char *name)
{
    for (int64_t k = 0; k < groups->count; k++)
        if (strcasecmp(groups->at[k].name, name) == 0) return &groups->at[k];
    return NULL;
}

void tes_index_groups_free(tes_index_groups *groups)
{
    for (int64_t k = 0; k < groups->count; k++) {
        free(groups->at[k].name);
        free(groups->at[k].atoms.at);
    }
    free(groups->at);
    *groups = (tes_index_groups){0};
}
