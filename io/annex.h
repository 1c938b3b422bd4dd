/* The parts of a checkpoint that only some have (see docs/checkpoint.md). All local. */
#ifndef TES_IO_ANNEX_H
#define TES_IO_ANNEX_H

#include "base/memory.h"

/** Further plug-ins count on from the last. */
enum { TES_PARAMETERS_ANNEX, TES_EDITS_ANNEX, TES_PLUGIN_ANNEX };

/** End to end, as in the file. */
typedef TES_ARRAY(char) tes_annexes;

/** Leaves out one that is empty. */
void tes_annex_add(tes_annexes *annexes, int64_t kind, const void *data, size_t bytes);

/** NULL, with 0 bytes, if there is none. */
const void *tes_annex_find(const tes_annexes *annexes, int64_t kind, size_t *bytes);

/** Whether their sizes add up. */
bool tes_annexes_hold(const tes_annexes *annexes);

#endif
