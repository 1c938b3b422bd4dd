#include "base/selection.h"

#include <stdlib.h>

enum { WORD = TES_SELECTION_WORD };

tes_selection tes_select_all(int64_t atoms)
{
    return (tes_selection){.atoms = atoms, .count = atoms};
}

tes_selection tes_select_none(int64_t atoms)
{
    const int64_t words = atoms / WORD + 1;
    return (tes_selection){
        .atoms = atoms, .words = words, .bits = tes_allocate((size_t)words, sizeof(uint64_t))};
}

static uint64_t bits_below(int64_t count)
{
    return count >= WORD ? UINT64_MAX : (UINT64_C(1) << (count & (WORD - 1))) - 1;
}

void tes_selection_add(tes_selection *selection, tes_id_range range)
{
    for (int64_t id = range.first; id < range.end; id += WORD - id % WORD)
        selection->bits[id / WORD] |= bits_below(range.end - id) << id % WORD;
}

void tes_selection_invert(tes_selection *selection)
{
    for (int64_t k = 0; k < selection->words; k++)
        selection->bits[k] = ~selection->bits[k] & bits_below(selection->atoms - k * WORD);
}

void tes_selection_combine(tes_selection *selection, const tes_selection *other, bool in_both)
{
    for (int64_t k = 0; k < selection->words; k++)
        selection->bits[k] =
            in_both ? selection->bits[k] & other->bits[k] : selection->bits[k] | other->bits[k];
}

/* The first id from one on whose bit has this value, or else the end of the words. */
static int64_t find_bit(const tes_selection *selection, int64_t from, bool value)
{
    const int64_t start = selection->first_word * WORD, end = selection->words * WORD;
    for (int64_t at = from > start ? from - start : 0; at < end; at += WORD - at % WORD) {
        const uint64_t word = selection->bits[at / WORD],
                       rest = (value ? word : ~word) >> at % WORD;
        if (rest) return start + at + __builtin_ctzll(rest);
    }
    return start + end;
}

tes_id_range tes_selection_next(const tes_selection *selection, int64_t from)
{
    if (!selection->bits) return (tes_id_range){from, selection->atoms};
    const int64_t first = find_bit(selection, from, true);
    return (tes_id_range){first, find_bit(selection, first, false)};
}

void tes_selection_repeat(tes_selection *selection, int64_t period)
{
    if (period == selection->atoms) return;
    tes_selection first = *selection;
    first.words = period / WORD + 1;
    first.bits = tes_duplicate(selection->bits, first.words, sizeof *first.bits);
    for (int64_t start = period; start < selection->atoms; start += period)
        for (tes_id_range r = tes_selection_next(&first, 0); r.first < r.end;
             r = tes_selection_next(&first, r.end))
            tes_selection_add(selection, (tes_id_range){start + r.first, start + r.end});
    free(first.bits);
}

void tes_selection_finish(tes_selection *selection)
{
    uint64_t *all = selection->bits;
    int64_t first = 0, end = selection->words;
    while (end > 0 && !all[end - 1]) end--;
    while (first < end && !all[first]) first++;
    selection->first_word = first;
    selection->words = end - first;
    selection->bits = tes_duplicate(all + first, end - first, sizeof *all);
    selection->before = tes_allocate((size_t)(end - first), sizeof *selection->before);
    free(all);
    for (int64_t k = 0; k < selection->words; k++) {
        selection->before[k] = selection->count;
        selection->count += __builtin_popcountll(selection->bits[k]);
    }
    if (selection->count < selection->atoms) return;
    const int64_t atoms = selection->atoms;
    tes_selection_free(selection);
    *selection = tes_select_all(atoms);
}

void tes_selection_free(tes_selection *selection)
{
    free(selection->bits);
    free(selection->before);
    *selection = (tes_selection){0};
}
