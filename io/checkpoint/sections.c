#include "io/checkpoint/sections.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"

/* Each section is padded to a multiple of this label's size, which aligns the next for any type. */
typedef struct {
    int64_t kind, bytes;
} label;

enum { LABEL = sizeof(label) };

static int64_t size_with(int64_t bytes)
{
    return LABEL + (bytes + LABEL - 1) / LABEL * LABEL;
}

static const label *label_at(const tes_sections *sections, int64_t at)
{
    return (const label *)(sections->at + at);
}

void tes_section_add(tes_sections *sections, int64_t kind, const void *data, size_t bytes)
{
    if (bytes == 0) return;
    const int64_t size = size_with((int64_t)bytes);
    sections->at = tes_make_room(sections->at, &sections->capacity, sections->count + size, 1);
    label *own = memset(sections->at + sections->count, 0, (size_t)size);
    *own = (label){kind, (int64_t)bytes};
    memcpy(own + 1, data, bytes);
    sections->count += size;
}

const void *tes_section_find(const tes_sections *sections, int64_t kind, size_t *bytes)
{
    *bytes = 0;
    for (int64_t at = 0; at < sections->count; at += size_with(label_at(sections, at)->bytes)) {
        if (label_at(sections, at)->kind != kind) continue;
        *bytes = (size_t)label_at(sections, at)->bytes;
        return label_at(sections, at) + 1;
    }
    return NULL;
}

static bool is_keyed_state(const label *section)
{
    const tes_keyed_state *state = (const tes_keyed_state *)(section + 1);
    const int64_t rest = section->bytes - (int64_t)sizeof *state, word = sizeof *state->word;
    return rest >= 0 && rest % word == 0 && state->count == rest / word &&
           memchr(state->key, '\0', sizeof state->key) && state->columns >= 0 &&
           state->columns <= TES_MOST_KEYED_COLUMNS;
}

bool tes_sections_hold(const tes_sections *sections)
{
    int64_t at = 0;
    while (sections->count - at >= LABEL) {
        const int64_t bytes = label_at(sections, at)->bytes;
        if (bytes <= 0 || bytes > sections->count - at - LABEL) return false;
        if (label_at(sections, at)->kind == TES_KEYED_SECTION &&
            !is_keyed_state(label_at(sections, at)))
            return false;
        at += size_with(bytes);
    }
    return at == sections->count;
}

void tes_add_keyed_state(tes_sections *sections, const char *key, int columns, const void *words,
                         int64_t count)
{
    if (strlen(key) >= TES_KEY_BYTES)
        tes_abort("bug: the key %s is too long for a checkpoint", key);
    const size_t word_bytes = (size_t)count * sizeof(int64_t);
    tes_keyed_state *state = tes_allocate(sizeof *state + word_bytes, 1);
    memcpy(state->key, key, strlen(key) + 1);
    state->columns = columns;
    state->count = count;
    if (count > 0) memcpy(state->word, words, word_bytes);
    tes_section_add(sections, TES_KEYED_SECTION, state, sizeof *state + word_bytes);
    free(state);
}

const tes_keyed_state *tes_next_keyed_state(const tes_sections *sections,
                                            const tes_keyed_state *previous)
{
    for (int64_t at = 0; at < sections->count; at += size_with(label_at(sections, at)->bytes)) {
        const tes_keyed_state *state = (const tes_keyed_state *)(label_at(sections, at) + 1);
        if (label_at(sections, at)->kind == TES_KEYED_SECTION && (!previous || state > previous))
            return state;
    }
    return NULL;
}

const tes_keyed_state *tes_find_keyed_state(const tes_sections *sections, const char *key)
{
    const tes_keyed_state *state = tes_next_keyed_state(sections, NULL);
    while (state && strcmp(state->key, key) != 0) state = tes_next_keyed_state(sections, state);
    return state;
}
