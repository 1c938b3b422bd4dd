/* Ranges of atoms' ids. */
#ifndef TES_BASE_RANGES_H
#define TES_BASE_RANGES_H

#include "base/memory.h"

typedef struct {
    int64_t first, end;
} tes_id_range;

typedef TES_ARRAY(tes_id_range) tes_id_ranges;

#endif
