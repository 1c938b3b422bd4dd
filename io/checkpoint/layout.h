/* What the checkpoint's reader and writer share. */
#ifndef TES_IO_CHECKPOINT_LAYOUT_H
#define TES_IO_CHECKPOINT_LAYOUT_H

#include <zlib.h>

#include "base/portable.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numbers are written as they are held");

#define TES_CHECKPOINT_MAGIC "Tessera checkpoint "

/** The lowest format that will do is written. */
enum { TES_PLAIN_FORMAT = 1, TES_RIGID_FORMAT, TES_SECTIONS_FORMAT, TES_KEYED_FORMAT };

typedef struct {
    int32_t edges[3];
} tes_saved_image;

/** What the checksum of some bytes adds, by XOR, to that of a file with so many more after them. */
static inline uint32_t tes_checksum_before(uint32_t checksum, int64_t later_bytes)
{
    return (uint32_t)crc32_combine(checksum, 0, later_bytes);
}

#endif
