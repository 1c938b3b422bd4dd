// One kernel for each pass: a thread per item, and a block's tallies added in one atomic each.
#include "gpu/kernels.h"
#include "gpu/warp.cuh"
#include "pass/all.h"

namespace
{

constexpr int THREADS = 128;

template <int SUMS, int MAXIMA> __device__ void add_tallies(const double *tally, double *totals)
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
        if (k < SUMS)
            atomicAdd(&totals[k], value);
        else // Doubles that are not negative order like their bits.
            atomicMax((long long *)&totals[k], __double_as_longlong(value));
    }
}

// Four blocks of 128 threads leave each 128 registers, which only `advance` would exceed.
#define DEFINE_KERNEL(name, sums, maxima)                                                       \
    template <typename real>                                                                    \
    __global__ __launch_bounds__(THREADS, 4) void name##_kernel(                                \
        const __grid_constant__ tes_view view, const __grid_constant__ tes_##name##_args args,  \
        int count, double *totals)                                                              \
    {                                                                                           \
        const unsigned item = blockIdx.x * THREADS + threadIdx.x;                               \
        double tally[(sums) + (maxima) + 1] = {};                                               \
        if (item < (unsigned)count) tes_##name##_item<real>(&view, &args, (int)item, tally);    \
        add_tallies<sums, maxima>(tally, totals);                                               \
    }
TES_PASSES(DEFINE_KERNEL)

template <typename real>
void launch(cudaStream_t stream, tes_pass pass, const tes_view *view, const void *args, int count,
            double *totals)
{
#define LAUNCH_CASE(name, sums, maxima)                                            \
    case TES_PASS_##name:                                                          \
        name##_kernel<real><<<blocks_for(count, THREADS), THREADS, 0, stream>>>(   \
            *view, *(const tes_##name##_args *)args, count, totals);               \
        break;
    switch (pass) {
        TES_PASSES(LAUNCH_CASE)
    case TES_PASS_COUNT: break;
    }
}

} // namespace

cudaError_t tes_kernels_loadable(void)
{
    cudaFuncAttributes attributes;
    return cudaFuncGetAttributes(&attributes, tick_kernel<float>);
}

void tes_launch_each(tes_queue queue, tes_pass pass, const tes_view *view, const void *args,
                     int count, double *totals)
{
    if (count == 0) return;
    (queue.wide ? launch<double> : launch<float>)(queue.stream, pass, view, args, count, totals);
}
