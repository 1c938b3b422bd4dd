/* Updates that several GPU threads may make at once. A CPU rank has one thread, so there they are
 * plain arithmetic. */
#ifndef TES_BASE_ATOMIC_H
#define TES_BASE_ATOMIC_H

#include "base/vector.h"

/** Adds to the sum, and returns its value before. */
TES_GENERIC tes_real tes_atomic_add(tes_real *sum, tes_real value)
{
#ifdef __CUDA_ARCH__
    return atomicAdd(sum, value);
#else
    const tes_real before = *sum;
    *sum += value;
    return before;
#endif
}

/** Adds to a sum that whole warps tend to add to at once, where their additions would queue. */
TES_INLINE void tes_atomic_add_crowded(double *sum, double value)
{
#ifdef __CUDA_ARCH__
    const unsigned all = 0xffffffff;
    if (__activemask() == all && __match_any_sync(all, (unsigned long long)sum) == all) {
        for (int distance = 16; distance > 0; distance /= 2)
            value += __shfl_xor_sync(all, value, distance);
        if (threadIdx.x % 32 != 0) return;
    }
#endif
    if (value != 0) tes_atomic_add(sum, value);
}

/** Advances the counter and returns its value before. */
TES_INLINE int64_t tes_atomic_take(int64_t *counter, int64_t amount)
{
#ifdef __CUDA_ARCH__
    return (int64_t)atomicAdd((unsigned long long *)counter, (unsigned long long)amount);
#else
    *counter += amount;
    return *counter - amount;
#endif
}

/** Advances a 32-bit counter and returns its value before. */
TES_INLINE int32_t tes_atomic_count(int32_t *counter, int32_t amount)
{
#ifdef __CUDA_ARCH__
    return atomicAdd(counter, amount);
#else
    *counter += amount;
    return *counter - amount;
#endif
}

/** Adds one to a counter that several lanes of a warp tend to share, and returns its value before.
 */
TES_INLINE int32_t tes_atomic_count_crowded(int32_t *counter)
{
#ifdef __CUDA_ARCH__
    const unsigned sharing = __match_any_sync(__activemask(), (unsigned long long)counter);
    const int rank = __popc(sharing & ((1U << threadIdx.x % 32) - 1));
    const int32_t before = rank == 0 ? atomicAdd(counter, __popc(sharing)) : 0;
    return __shfl_sync(sharing, before, __ffs((int)sharing) - 1) + rank;
#else
    return tes_atomic_count(counter, 1);
#endif
}

/** Makes the place hold at least this value. */
TES_INLINE void tes_atomic_raise(int32_t *place, int32_t value)
{
#ifdef __CUDA_ARCH__
    atomicMax(place, value);
#else
    *place = tes_max(*place, value);
#endif
}

TES_INLINE void tes_atomic_set_bit(uint32_t *word, int bit)
{
#ifdef __CUDA_ARCH__
    atomicOr(word, 1U << bit);
#else
    *word |= 1U << bit;
#endif
}

/** Stores the value, and returns the one before. */
TES_INLINE int32_t tes_atomic_swap(int32_t *place, int32_t value)
{
#ifdef __CUDA_ARCH__
    return atomicExch(place, value);
#else
    const int32_t before = *place;
    *place = value;
    return before;
#endif
}

/** Stores the value if the place holds zero, and says whether it did. */
TES_INLINE bool tes_atomic_claim(int32_t *place, int32_t value)
{
#ifdef __CUDA_ARCH__
    return atomicCAS(place, 0, value) == 0;
#else
    if (*place != 0) return false;
    *place = value;
    return true;
#endif
}

#endif
