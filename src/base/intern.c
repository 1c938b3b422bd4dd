#include "base/intern.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

static int64_t start_of(const tes_interner *set, int32_t number)
{
    return number ? set->ends.at[number - 1] : 0;
}

static size_t size_of(const tes_interner *set, int32_t number)
{
    return (size_t)(set->ends.at[number] - start_of(set, number));
}

/* The table entry that holds the string, or the empty one where it belongs. */
static int32_t *entry_for(const tes_interner *set, const void *data, size_t size)
{
    for (size_t at = crc32_z(0, data, size);; at++) {
        int32_t *entry = &set->table[at & (set->table_size - 1)];
        const int32_t number = *entry - 1;
        if (number < 0) return entry;
        if (size_of(set, number) == size &&
            memcmp(set->bytes.at + start_of(set, number), data, size) == 0)
            return entry;
    }
}

static void double_table(tes_interner *set)
{
    free(set->table);
    set->table_size = set->table_size ? 2 * set->table_size : 64;
    set->table = tes_allocate(set->table_size, sizeof *set->table);
    for (int32_t number = 0; number < set->ends.count; number++)
        *entry_for(set, set->bytes.at + start_of(set, number), size_of(set, number)) = number + 1;
}

int32_t tes_intern(tes_interner *set, const void *data, size_t size)
{
    if (2 * (size_t)set->ends.count >= set->table_size) double_table(set);
    int32_t *entry = entry_for(set, data, size);
    if (*entry == 0) {
        const int64_t end = set->bytes.count + (int64_t)size;
        set->bytes.at = tes_make_room(set->bytes.at, &set->bytes.capacity, end, 1);
        memcpy(set->bytes.at + set->bytes.count, data, size);
        set->bytes.count = end;
        TES_APPEND(set->ends, end);
        *entry = (int32_t)set->ends.count;
    }
    return *entry - 1;
}

int32_t tes_intern_find(const tes_interner *set, const void *data, size_t size)
{
    return set->table ? *entry_for(set, data, size) - 1 : -1;
}

void *tes_interner_finish(tes_interner *set)
{
    free(set->ends.at);
    free(set->table);
    return set->bytes.at;
}
