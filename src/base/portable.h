/* Lets one header compile as C11 for the CPU and as CUDA for the GPU.
 *
 * A TES_GENERIC function does its arithmetic in `tes_real`: double in C, and a template parameter
 * (float or double) in CUDA. Call one through TES_AS_REAL when no argument shows the type. */
#ifndef TES_BASE_PORTABLE_H
#define TES_BASE_PORTABLE_H

#ifdef __CUDACC_RTC__ /* NVRTC has no system headers. */
typedef signed char int8_t;
typedef unsigned char uint8_t;
typedef short int16_t;
typedef unsigned short uint16_t;
typedef int int32_t;
typedef unsigned uint32_t;
typedef long int64_t;
typedef unsigned long uint64_t;
#define NULL nullptr
#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fffffff)
#else
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#endif

#ifdef __cplusplus
#define TES_BEGIN_C extern "C" {
#define TES_END_C }
#define TES_INLINE static __device__ __forceinline__
#define TES_ON_BOTH_SIDES static __host__ __device__ __forceinline__
#define TES_GENERIC template <typename tes_real> TES_INLINE
#define TES_AS_REAL(function) function<tes_real>
#define TES_UNROLL _Pragma("unroll")
#define TES_NO_UNROLL _Pragma("unroll 1")
#define TES_RSQRT(x) rsqrt(x)
#define TES_LOWEST_BIT(word) (__ffsll((long long)(word)) - 1)
#define TES_LOAD_READ_ONLY(address) __ldg(address)
#define TES_PREFETCH(address) asm volatile("prefetch.L1 [%0];" ::"l"(address))
#define TES_CONVERGE_WARP() __syncwarp()
#define TES_NOINLINE template <typename tes_real> static __device__ __noinline__
#else
#define TES_BEGIN_C
#define TES_END_C
#define TES_INLINE static inline __attribute__((always_inline))
/** Declares a function like TES_INLINE, but one that launchers call too. */
#define TES_ON_BOTH_SIDES TES_INLINE
#define TES_GENERIC TES_INLINE
#define TES_AS_REAL(function) function
#define TES_UNROLL
#define TES_NO_UNROLL
#define TES_RSQRT(x) (1 / sqrt(x))
#define TES_LOWEST_BIT(word) __builtin_ctzll(word)
/** Loads a value that does not change during a kernel, so that the kernel may load it once. */
#define TES_LOAD_READ_ONLY(address) (*(address))
#define TES_PREFETCH(address) __builtin_prefetch(address)
/** Makes a warp wait for all its threads, so that it can add up their values first. */
#define TES_CONVERGE_WARP() ((void)0)
/** Declares a function like TES_GENERIC, but one that kernels call rather than inline. */
#define TES_NOINLINE static inline
typedef double tes_real;
#endif

#define TES_ASSUME_ALIGNED(address, bytes) __builtin_assume_aligned(address, bytes)
#define TES_ALIGNED(bytes) __attribute__((aligned(bytes)))
/** Makes the compiler load values again, rather than hold them in registers. */
#define TES_FORGET_MEMORY() __asm__ volatile("" ::: "memory")

/** Keeps the code for a rare case out of the way of the common one. */
#define TES_RARELY(condition) __builtin_expect(!!(condition), 0)

#define TES_UNUSED __attribute__((unused))
#define TES_NODISCARD __attribute__((warn_unused_result))
#define TES_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define TES_COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))

TES_INLINE int tes_min(int a, int b)
{
    return a < b ? a : b;
}

TES_INLINE int tes_max(int a, int b)
{
    return a > b ? a : b;
}

TES_INLINE int tes_clamp(int value, int low, int high)
{
    return tes_max(low, tes_min(value, high));
}

/** The remainder in [0, period), also for a negative value. */
TES_INLINE int tes_modulo(int value, int period)
{
    const int remainder = value % period;
    return remainder < 0 ? remainder + period : remainder;
}

/** The last of `count` rising values that is at most `wanted`, or 0 if there is none. */
TES_INLINE int tes_last_at_most(const int32_t *rising, int count, int64_t wanted)
{
    int low = 0, high = count;
    while (high - low > 1) {
        const int middle = low + (high - low) / 2;
        if (rising[middle] <= wanted)
            low = middle;
        else
            high = middle;
    }
    return low;
}

/** The number of bits that hold every value below `count`. */
TES_INLINE int tes_bits_for(int64_t count)
{
    int bits = 0;
    while (((int64_t)1 << bits) < count) bits++;
    return bits;
}

#endif
