// Mixed-radix FFTs, in place in a block's shared memory. The forward transform leaves its
// frequencies in digit-reversed order, and the backward one takes them so.
#ifndef TES_GPU_KERNELS_FFT_CUH
#define TES_GPU_KERNELS_FFT_CUH

#include "base/units.h"
#include "gpu/kernels/mesh/convolve_plan.h"

TES_INLINE float2 operator+(float2 a, float2 b)
{
    return {a.x + b.x, a.y + b.y};
}

TES_INLINE float2 operator-(float2 a, float2 b)
{
    return {a.x - b.x, a.y - b.y};
}

TES_INLINE float2 operator*(float a, float2 b)
{
    return {a * b.x, a * b.y};
}

TES_INLINE float2 operator*(float2 a, float2 b)
{
    return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x};
}

TES_INLINE float2 conjugate(float2 a)
{
    return {a.x, -a.y};
}

TES_INLINE float2 times_i(float2 a)
{
    return {-a.y, a.x};
}

TES_INLINE int operator/(int number, tes_divisor divisor)
{
    return (int)__umulhi(2 * (unsigned)number, divisor.inverse);
}

template <typename action> TES_INLINE void each_item(int count, action visit)
{
    TES_NO_UNROLL
    for (int item = (int)threadIdx.x; item < count; item += (int)blockDim.x) visit(item);
}

// exp(-2 pi i k / N), summed as a series by the compiler.
template <int N> struct roots_of_unity {
    float re[N] = {}, im[N] = {};
    __device__ constexpr roots_of_unity()
    {
        for (int k = 0; k < N; k++) {
            const double angle = -2 * TES_PI * k / N;
            double part[2] = {}, term = 1;
            for (int power = 0; power < 48; power++) {
                part[power % 2] += power % 4 < 2 ? term : -term;
                term *= angle / (power + 1);
            }
            re[k] = (float)part[0];
            im[k] = (float)part[1];
        }
    }
};

template <int N> TES_INLINE float2 times_root(float2 value, int k)
{
    constexpr roots_of_unity<N> ROOTS;
    if (k == 0) return value;
    if (4 * k == N) return {value.y, -value.x};
    return value * float2{ROOTS.re[k], ROOTS.im[k]};
}

// Inputs j and N - j share their products, and so do outputs k and N - k.
template <int N> TES_INLINE void transform_odd(float2 (&x)[N])
{
    constexpr roots_of_unity<N> ROOTS;
    const float2 first = x[0];
    float2 sum[N / 2 + 1], difference[N / 2 + 1];
    TES_UNROLL
    for (int j = 1; j <= N / 2; j++) {
        sum[j] = x[j] + x[N - j];
        difference[j] = x[j] - x[N - j];
        x[0] = x[0] + sum[j];
    }
    TES_UNROLL
    for (int k = 1; k <= N / 2; k++) {
        float2 even = first + ROOTS.re[k] * sum[1], odd = ROOTS.im[k] * difference[1];
        TES_UNROLL
        for (int j = 2; j <= N / 2; j++) {
            even = even + ROOTS.re[j * k % N] * sum[j];
            odd = odd + ROOTS.im[j * k % N] * difference[j];
        }
        x[k] = even + times_i(odd);
        x[N - k] = even - times_i(odd);
    }
}

// The forward DFT of a few numbers in registers.
template <int N> TES_INLINE void transform_small(float2 (&x)[N])
{
    if constexpr (N % 2 == 0) {
        float2 even[N / 2], odd[N / 2];
        TES_UNROLL
        for (int j = 0; j < N / 2; j++) {
            even[j] = x[j] + x[j + N / 2];
            odd[j] = times_root<N>(x[j] - x[j + N / 2], j);
        }
        transform_small(even);
        transform_small(odd);
        TES_UNROLL
        for (int k = 0; k < N / 2; k++) {
            x[2 * k] = even[k];
            x[2 * k + 1] = odd[k];
        }
    } else if constexpr (N > 1) {
        transform_odd(x);
    }
}

// A warp's lanes take neighbouring lines, so they share their twiddle factors.
template <int RADIX, bool FORWARD>
TES_INLINE void run_butterflies(const tes_butterfly_stage &stage, const float2 *roots, float2 *data)
{
    const int stride = stage.span.value * stage.element_stride;
    each_item(stage.butterflies, [&](int item) {
        const int in_line = item / stage.lines, line = item - in_line * stage.lines.value;
        const int group = in_line / stage.span, j = in_line - group * stage.span.value;
        float2 *first =
            data + line * stage.line_stride + j * stage.element_stride + group * RADIX * stride;
        const auto twiddle = [&](int r) {
            return roots[stage.first_root + r * j * stage.root_stride];
        };
        float2 x[RADIX];
        TES_UNROLL
        for (int r = 0; r < RADIX; r++) {
            x[r] = first[r * stride];
            if (!FORWARD && r > 0) x[r] = x[r] * conjugate(twiddle(r));
        }
        transform_small(x);
        TES_UNROLL
        for (int r = 0; r < RADIX; r++)
            first[r * stride] = r == 0 ? x[0] : FORWARD ? x[r] * twiddle(r) : x[RADIX - r];
    });
}

template <bool FORWARD, int RADIX = TES_LARGEST_RADIX>
TES_INLINE void run_stage(const tes_butterfly_stage &stage, const float2 *roots, float2 *data)
{
    if (stage.radix == RADIX)
        run_butterflies<RADIX, FORWARD>(stage, roots, data);
    else if constexpr (RADIX > 2)
        run_stage<FORWARD, RADIX - 1>(stage, roots, data);
}

// The whole block must call this. It waits for all threads before and after.
template <bool FORWARD>
TES_INLINE void transform(const tes_butterfly_stage *stage, int stages, const float2 *roots,
                          float2 *data)
{
    TES_NO_UNROLL
    for (int k = 0; k < stages; k++) {
        __syncthreads();
        run_stage<FORWARD>(stage[FORWARD ? k : stages - 1 - k], roots, data);
    }
    __syncthreads();
}

// Fills roots[k] with exp(-2 pi i k / n).
TES_INLINE void fill_roots(float2 *roots, int n)
{
    each_item(n, [&](int k) { sincospif(-2.0F * (float)k / (float)n, &roots[k].y, &roots[k].x); });
}

// Stores where the forward transform along one axis leaves each frequency, with the stride.
TES_INLINE void fill_places(const tes_butterfly_stage *stage, int stages, int n, int32_t *place)
{
    each_item(n, [&](int element) {
        int frequency = 0;
        for (int k = 0, rest = element, weight = 1; k < stages; weight *= stage[k++].radix) {
            const int digit = rest / stage[k].span;
            frequency += digit * weight;
            rest -= digit * stage[k].span.value;
        }
        place[frequency] = stages > 0 ? element * stage->element_stride : 0;
    });
}

#endif
