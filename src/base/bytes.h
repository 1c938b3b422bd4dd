/* Bytes that are put together for a file, and taken apart again. All local. */
#ifndef TES_BASE_BYTES_H
#define TES_BASE_BYTES_H

#include <string.h>

#include "base/memory.h"

typedef TES_ARRAY(char) tes_bytes;

static inline void tes_put_bytes(tes_bytes *bytes, const void *data, size_t count)
{
    if (count == 0) return;
    bytes->at = tes_make_room(bytes->at, &bytes->capacity, bytes->count + (int64_t)count, 1);
    memcpy(bytes->at + bytes->count, data, count);
    bytes->count += (int64_t)count;
}

static inline void tes_put_word(tes_bytes *bytes, int64_t word)
{
    tes_put_bytes(bytes, &word, sizeof word);
}

typedef struct {
    const char *at;
    size_t left;
    bool has_failed; /**< Whether more was asked for than was left. */
} tes_byte_reader;

/** The next `count` items, or NULL if they are not all there. They may be unaligned. */
static inline const void *tes_take_bytes(tes_byte_reader *reader, int64_t count, size_t size)
{
    reader->has_failed |= !reader->at || count < 0 || (uint64_t)count > reader->left / size;
    if (reader->has_failed) return NULL;
    const char *taken = reader->at;
    reader->at += (size_t)count * size;
    reader->left -= (size_t)count * size;
    return taken;
}

/** The next word, or 0. */
static inline int64_t tes_take_word(tes_byte_reader *reader)
{
    int64_t word = 0;
    const void *taken = tes_take_bytes(reader, 1, sizeof word);
    if (taken) memcpy(&word, taken, sizeof word);
    return word;
}

#endif
