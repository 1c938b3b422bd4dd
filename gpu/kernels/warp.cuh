// What the threads of one warp or block do together.
#ifndef TES_GPU_KERNELS_WARP_CUH
#define TES_GPU_KERNELS_WARP_CUH

#include "base/exact.h"

constexpr int WARP = 32;
constexpr unsigned ALL_LANES = 0xffffffff;

inline unsigned blocks_for(int64_t items, int per_block)
{
    return (unsigned)((items + per_block - 1) / per_block);
}

TES_INLINE int lane_id()
{
    return (int)(threadIdx.x % WARP);
}

// The shuffle tells the compiler that all lanes agree. What follows from this number, such as a
// whole cluster, can then be held once for the warp, in its uniform registers.
TES_INLINE unsigned warp_in_block()
{
    return __shfl_sync(ALL_LANES, threadIdx.x / WARP, 0);
}

// How many lanes below this one have their bit set.
TES_INLINE int rank_in(unsigned ballot)
{
    return __popc(ballot & ((1U << lane_id()) - 1));
}

template <typename number> TES_INLINE number warp_sum(number value)
{
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        value += __shfl_xor_sync(ALL_LANES, value, distance);
    return value;
}

TES_INLINE double warp_max(double value)
{
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        value = fmax(value, __shfl_xor_sync(ALL_LANES, value, distance));
    return value;
}

// The sum over this lane and those below it.
TES_INLINE int warp_running_sum(int value)
{
    for (int distance = 1; distance < WARP; distance *= 2) {
        const int below = __shfl_up_sync(ALL_LANES, value, distance);
        if (lane_id() >= distance) value += below;
    }
    return value;
}

// Adds a block's tallies to the totals, with one atomic each, or its sums to the limbs if there are
// any. Every thread must call this.
template <int THREADS, int SUMS, int MAXIMA>
TES_INLINE void add_tallies(const double *tally, double *totals, double *limbs)
{
    if constexpr (SUMS + MAXIMA > 0) {
        __shared__ double by_warp[SUMS + MAXIMA][THREADS / WARP];
        TES_UNROLL
        for (int k = 0; k < SUMS + MAXIMA; k++) {
            const double value = k < SUMS ? warp_sum(tally[k]) : warp_max(tally[k]);
            if (lane_id() == 0) by_warp[k][threadIdx.x / WARP] = value;
        }
        __syncthreads();
        const int k = (int)threadIdx.x;
        if (k >= SUMS + MAXIMA) return;
        double value = 0;
        for (const double part : by_warp[k]) value = k < SUMS ? value + part : fmax(value, part);
        if (value == 0) return;
        if (k < SUMS && limbs)
            tes_add_to_limbs(limbs + k * TES_LIMBS, value);
        else if (k < SUMS)
            atomicAdd(&totals[k], value);
        else // Doubles that are not negative order like their bits.
            atomicMax((long long *)&totals[k], __double_as_longlong(value));
    }
}

// Starts a copy to shared memory in pieces of 16 bytes, which arrive by finish_copies(). NVRTC
// lacks the header for asynchronous copies. What is STREAMED is the first to leave the cache.
template <bool STREAMED = false> TES_INLINE void start_copy(void *to, const void *from, int bytes)
{
#if __CUDA_ARCH__ >= 800
    uint64_t policy = 0;
    if (STREAMED) asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(policy));
#endif
    TES_NO_UNROLL
    for (int at = 16 * lane_id(); at < bytes; at += 16 * WARP) {
#if __CUDA_ARCH__ >= 800
        const uint32_t place = (uint32_t)__cvta_generic_to_shared((char *)to + at);
        const char *source = (const char *)from + at;
        if (STREAMED)
            asm volatile(
                "cp.async.cg.shared.global.L2::cache_hint [%0], [%1], 16, %2;" ::"r"(place),
                "l"(source), "l"(policy)
                : "memory");
        else
            asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(place), "l"(source)
                         : "memory");
#else
        *(uint4 *)((char *)to + at) = *(const uint4 *)((const char *)from + at);
#endif
    }
}

TES_INLINE void finish_copies()
{
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_all;" ::: "memory");
#endif
    __syncwarp();
}

// Stores data that would be evicted from the cache before it is read again.
template <typename value_type> TES_INLINE void store_streaming(value_type *to, value_type value)
{
#ifdef __NVCC__
    __stcs(to, value);
#else
    *to = value; // clang-tidy lacks the intrinsic.
#endif
}

#endif
