// The device's clock, which also runs within a replayed graph.
#ifndef TES_GPU_KERNELS_CLOCK_CUH
#define TES_GPU_KERNELS_CLOCK_CUH

#include "base/portable.h"

TES_INLINE int64_t nanoseconds()
{
    int64_t now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    return now;
}

#endif
