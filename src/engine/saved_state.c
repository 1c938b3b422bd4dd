#include "engine/saved_state.h"

#include <stdlib.h>
#include <string.h>

#include "io/checkpoint/head.h"

static bool is_rigid(const tes_per_atom_entry *entry)
{
    return strcmp(entry->key, TES_RIGID_KEY) == 0;
}

static void *head_line_of(tes_checkpoint *head, const tes_state_entry *entry)
{
    int64_t room;
    void *words = tes_head_line(head, entry->key, &room);
    if (words && room < entry->values.count) tes_abort("bug: %s has outgrown its line", entry->key);
    return words;
}

static void store_entry(const tes_registry *registry, const tes_state_entry *entry,
                        tes_checkpoint *head, tes_sections *sections)
{
    void *line = head_line_of(head, entry);
    if (line) {
        tes_entry_read(registry, entry, line);
        return;
    }
    int64_t *words = tes_allocate((size_t)entry->values.count, sizeof *words);
    tes_entry_read(registry, entry, words);
    tes_add_keyed_state(sections, entry->key, 0, words, entry->values.count);
    free(words);
}

void tes_store_state(const tes_registry *registry, tes_checkpoint *head, tes_sections *sections)
{
    for (int64_t k = 0; k < registry->entries.count; k++)
        if (registry->entries.at[k].flags & TES_SAVED)
            store_entry(registry, &registry->entries.at[k], head, sections);
    head->is_rigid = false;
    for (int64_t k = 0; k < registry->per_atom.count; k++) {
        const tes_per_atom_entry *entry = &registry->per_atom.at[k];
        head->is_rigid |= is_rigid(entry);
        if (entry->is_saved && !is_rigid(entry))
            tes_add_keyed_state(sections, entry->key, entry->columns, NULL, 0);
    }
}

static const tes_state_entry *entry_for(const tes_registry *registry, const tes_keyed_state *state)
{
    for (int64_t k = 0; k < registry->entries.count && state->columns == 0; k++) {
        const tes_state_entry *entry = &registry->entries.at[k];
        if (strcmp(entry->key, state->key) == 0 && entry->values.count == state->count)
            return entry;
    }
    return NULL;
}

static const tes_per_atom_entry *per_atom_entry_for(const tes_registry *registry, const char *key,
                                                    int64_t columns)
{
    for (int64_t k = 0; k < registry->per_atom.count; k++) {
        const tes_per_atom_entry *entry = &registry->per_atom.at[k];
        if (strcmp(entry->key, key) == 0 && entry->columns == columns) return entry;
    }
    return NULL;
}

static bool is_restored(const tes_state_entry *entry, bool has_same_plan)
{
    return entry->flags & TES_SAVED && (has_same_plan || !(entry->flags & TES_ONLY_SAME_PLAN));
}

/* Whether it belongs to the run or the context that has the simulation. */
static bool is_callers(const tes_keyed_state *state)
{
    return state->columns == 0 && (strncmp(state->key, TES_RUN_KEYS, strlen(TES_RUN_KEYS)) == 0 ||
                                   strcmp(state->key, TES_CONTEXT_KEY) == 0);
}

tes_status tes_load_state(const tes_registry *registry, const tes_checkpoint_reader *saved,
                          bool has_same_plan, tes_error *err)
{
    tes_checkpoint head = saved->head;
    const bool wants_rigid = registry->per_atom.count > 0 && is_rigid(registry->per_atom.at);
    if (wants_rigid != (head.is_rigid != 0))
        return TES_FAIL(err, TES_EINPUT,
                        "only one of the checkpoint and the input has rigid ellipsoids");
    for (int64_t k = 0; k < registry->entries.count; k++) {
        const tes_state_entry *entry = &registry->entries.at[k];
        const void *line = is_restored(entry, has_same_plan) ? head_line_of(&head, entry) : NULL;
        if (line) tes_entry_write(registry, entry, line);
    }
    for (const tes_keyed_state *state = NULL;
         (state = tes_next_keyed_state(&saved->sections, state));) {
        if (is_callers(state)) continue;
        const tes_state_entry *entry = entry_for(registry, state);
        if (entry && is_restored(entry, has_same_plan))
            tes_entry_write(registry, entry, state->word);
        if (!entry && !per_atom_entry_for(registry, state->key, state->columns))
            return TES_FAIL(
                err, TES_EINPUT,
                "the checkpoint holds the state \"%s\", which this run has no place for; "
                "it may need a later Tessera",
                state->key);
    }
    return TES_OK;
}

/* Returns the file's next column. */
static int load_columns(const tes_checkpoint_reader *saved, const tes_per_atom_entry *entry,
                        int column, int64_t first, int count, tes_atom_extras extras)
{
    for (int k = 0; entry && k < entry->columns; k++)
        tes_checkpoint_fill_column(
            saved, column++, first, count,
            (tes_atom_extras){extras.at + entry->first_column + k, extras.width});
    return column;
}

void tes_load_extras(const tes_registry *registry, const tes_checkpoint_reader *saved,
                     int64_t first, int count, tes_atom_extras extras)
{
    int column = 0;
    if (saved->head.is_rigid)
        column = load_columns(saved, registry->per_atom.at, 0, first, count, extras);
    for (const tes_keyed_state *state = NULL;
         (state = tes_next_keyed_state(&saved->sections, state));)
        column = load_columns(saved, per_atom_entry_for(registry, state->key, state->columns),
                              column, first, count, extras);
}
