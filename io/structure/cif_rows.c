#include "io/structure/cif_rows.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MOST_COLUMNS = 4096 };

static const char BLANKS[] = " \t";

typedef struct {
    tes_source *source;
    tes_cif_row_taker *take;
    void *context;
    tes_cif_row row;
    bool is_loop, has_block, has_ended;
    bool is_in_text; /* Between the two semicolons of a value of several lines. */
} reader;

static void extend(tes_cif_texts *texts, const char *text, size_t length)
{
    texts->bytes.at = tes_make_room(texts->bytes.at, &texts->bytes.capacity,
                                    texts->bytes.count + (int64_t)length + 1, 1);
    memcpy(texts->bytes.at + texts->bytes.count, text, length);
    texts->bytes.count += (int64_t)length;
    texts->bytes.at[texts->bytes.count] = '\0';
}

static void add_text(tes_cif_texts *texts, const char *text, size_t length)
{
    if (texts->start.count > 0) texts->bytes.count++;
    TES_APPEND(texts->start, texts->bytes.count);
    extend(texts, text, length);
}

static void clear(tes_cif_texts *texts)
{
    texts->bytes.count = texts->start.count = 0;
}

static tes_status end_category(reader *r, tes_error *err)
{
    tes_cif_row *row = &r->row;
    const int64_t values = row->values.start.count;
    if (values != (r->is_loop ? 0 : row->tags.start.count))
        return TES_FAIL_AT(r->source, r->source->line,
                           "the last row of the table with %.100s lacks values",
                           tes_cif_text(&row->tags, 0));
    if (values > 0) TES_TRY(r->take(r->context, row, err));
    clear(&row->tags);
    clear(&row->values);
    row->number = 0;
    r->is_loop = false;
    return TES_OK;
}

static tes_status take_tag(reader *r, const char *tag, size_t length, tes_error *err)
{
    tes_cif_row *row = &r->row;
    const size_t category = strcspn(tag, ". \t") + 1;
    const bool goes_on = r->is_loop
                             ? row->number == 0 && row->values.start.count == 0
                             : row->tags.start.count > 0 &&
                                   strncasecmp(tag, tes_cif_text(&row->tags, 0), category) == 0;
    if (!goes_on) TES_TRY(end_category(r, err));
    if (row->tags.start.count == MOST_COLUMNS)
        return TES_FAIL_AT(r->source, r->source->line, "the table is past the limit of %d columns",
                           MOST_COLUMNS);
    add_text(&row->tags, tag, length);
    return TES_OK;
}

static tes_status end_value(reader *r, tes_error *err)
{
    tes_cif_row *row = &r->row;
    if (row->values.start.count > row->tags.start.count)
        return TES_FAIL_AT(r->source, r->source->line, "%s", "this value belongs to no item");
    if (!r->is_loop || row->values.start.count < row->tags.start.count) return TES_OK;
    TES_TRY(r->take(r->context, row, err));
    clear(&row->values);
    row->number++;
    return TES_OK;
}

static tes_status take_word(reader *r, const char *word, size_t length, tes_error *err)
{
    if (*word == '_') return take_tag(r, word, length, err);
    const bool is_block = strncasecmp(word, "data_", 5) == 0;
    if (!is_block && (length != 5 || strncasecmp(word, "loop_", 5) != 0)) {
        add_text(&r->row.values, word, length);
        return end_value(r, err);
    }
    TES_TRY(end_category(r, err));
    r->is_loop = !is_block;
    r->has_ended = is_block && r->has_block;
    r->has_block = true;
    return TES_OK;
}

/* A quote ends only where a blank follows it. Returns 0 if it never does. */
static size_t word_length(const char *word)
{
    if (*word != '\'' && *word != '"') return strcspn(word, BLANKS);
    const char *end = strchr(word + 1, *word);
    while (end && end[1] && !strchr(BLANKS, end[1])) end = strchr(end + 1, *word);
    return end ? (size_t)(end + 1 - word) : 0;
}

static tes_status take_line(reader *r, const char *line, tes_error *err)
{
    tes_cif_texts *values = &r->row.values;
    if (r->is_in_text || *line == ';') {
        const bool ends = r->is_in_text && *line == ';';
        if (!r->is_in_text) add_text(values, "\n", 1);
        extend(values, line, ends ? 1 : strlen(line));
        extend(values, "\n", 1);
        r->is_in_text = !ends;
        if (!ends) return TES_OK;
        TES_TRY(end_value(r, err));
        line++;
    }
    while (*(line += strspn(line, BLANKS)) && *line != '#' && !r->has_ended) {
        const size_t length = word_length(line);
        if (length == 0)
            return TES_FAIL_AT(r->source, r->source->line, "%s", "a quote is not closed");
        TES_TRY(take_word(r, line, length, err));
        line += length;
    }
    return TES_OK;
}

static tes_status read_lines(reader *r, tes_error *err)
{
    for (bool found = true; found && !r->has_ended;) {
        TES_TRY(tes_source_read_line(r->source, &found, err));
        if (found) TES_TRY(take_line(r, r->source->text.at, err));
    }
    if (r->is_in_text)
        return TES_FAIL_AT(r->source, r->source->line, "%s",
                           "the file ends within a text between semicolons");
    return end_category(r, err);
}

tes_status tes_read_cif_rows(tes_source *source, tes_cif_row_taker *take, void *context,
                             tes_error *err)
{
    reader r = {.source = source, .take = take, .context = context};
    const tes_status status = read_lines(&r, err);
    free(r.row.tags.bytes.at);
    free(r.row.tags.start.at);
    free(r.row.values.bytes.at);
    free(r.row.values.start.at);
    return status;
}
