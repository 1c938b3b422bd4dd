/* The parts of a checkpoint that only some have (see docs/checkpoint.md). All local. */
#ifndef TES_IO_CHECKPOINT_SECTIONS_H
#define TES_IO_CHECKPOINT_SECTIONS_H

#include "base/memory.h"

/** Any number of sections are of the first kind. Further plug-ins count on from the last. */
enum { TES_KEYED_SECTION = -1, TES_PARAMETERS_SECTION, TES_EDITS_SECTION, TES_PLUGIN_SECTION };

/** The sections end to end, as in the file. */
typedef TES_ARRAY(char) tes_sections;

/** Appends a section, unless it is empty. */
void tes_section_add(tes_sections *sections, int64_t kind, const void *data, size_t bytes);

/** The first section of a kind; or NULL, with 0 bytes. */
const void *tes_section_find(const tes_sections *sections, int64_t kind, size_t *bytes);

/** Whether the sections' sizes add up, and the keyed ones are well formed. */
bool tes_sections_hold(const tes_sections *sections);

enum { TES_KEY_BYTES = 48, TES_MOST_KEYED_COLUMNS = 1 << 10 };

/** The content of a keyed section, as in the file: state that the head has no line for. */
typedef struct {
    char key[TES_KEY_BYTES];
    int64_t columns; /**< Of per-atom vectors, which follow the atoms' other parts. */
    int64_t count;   /**< Of the words. */
    int64_t word[];  /**< Each holds an int64_t or a double. */
} tes_keyed_state;

void tes_add_keyed_state(tes_sections *sections, const char *key, int columns, const void *words,
                         int64_t count);

/** The keyed section after `previous`, or the first if that is NULL. NULL after the last. */
const tes_keyed_state *tes_next_keyed_state(const tes_sections *sections,
                                            const tes_keyed_state *previous);

/** The keyed section with this key, or NULL. */
const tes_keyed_state *tes_find_keyed_state(const tes_sections *sections, const char *key);

#endif
