/* A set of atoms, with each one's place among them. All local. */
#ifndef TES_BASE_SELECTION_H
#define TES_BASE_SELECTION_H

#include "base/ranges.h"

enum { TES_SELECTION_WORD = 64 };

/** A finished selection takes two bits for each id from its first to its last, or nothing if it has
 *  all atoms. */
typedef struct {
    int64_t atoms; /**< How many there are to choose from. */
    int64_t count; /**< How many are chosen, once it is finished. */
    int64_t first_word, words;
    uint64_t *bits;  /**< NULL if it has all atoms. */
    int64_t *before; /**< By word: how many are chosen in the earlier ones. */
} tes_selection;

/** A finished selection. */
tes_selection tes_select_all(int64_t atoms);

/** An unfinished selection, which the next four functions change. */
tes_selection tes_select_none(int64_t atoms);

void tes_selection_add(tes_selection *selection, tes_id_range range);
void tes_selection_invert(tes_selection *selection);

/** Keeps the atoms that are in both selections, or else those in either. */
void tes_selection_combine(tes_selection *selection, const tes_selection *other, bool in_both);

/** Repeats the choice among the first `period` atoms, which are all that it has, for the others. */
void tes_selection_repeat(tes_selection *selection, int64_t period);

void tes_selection_finish(tes_selection *selection);

/** Accepts a zeroed selection. */
void tes_selection_free(tes_selection *selection);

/** The first range of chosen ids from one on. It is empty if there is none. */
tes_id_range tes_selection_next(const tes_selection *selection, int64_t from);

/** How many chosen atoms come before this one in a finished selection, or -1 if it is not chosen.
 */
static inline int64_t tes_selection_place(const tes_selection *selection, int64_t id)
{
    if (!selection->bits) return id;
    const int64_t word = id / TES_SELECTION_WORD - selection->first_word;
    const uint64_t bit = UINT64_C(1) << id % TES_SELECTION_WORD;
    if (word < 0 || word >= selection->words || !(selection->bits[word] & bit)) return -1;
    return selection->before[word] + __builtin_popcountll(selection->bits[word] & (bit - 1));
}

#endif
