/* How many items a kernel takes, in a form that a step graph can keep through repartitions. */
#ifndef TES_KERNELS_ITEM_COUNT_H
#define TES_KERNELS_ITEM_COUNT_H

#include "base/portable.h"

typedef struct {
    int capacity; /**< What the kernel is launched for. */
    /** The count, in the back end's memory. NULL if it is the capacity, which spares the load. */
    const int32_t *stored;
} tes_item_count;

TES_INLINE int tes_items_in(tes_item_count count)
{
    return count.stored ? *count.stored : count.capacity;
}

#endif
