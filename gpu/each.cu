// One kernel for each pass: a thread per item, and a block's tallies added in one atomic each.
#include "gpu/kernels.h"
#include "gpu/warp.cuh"
#include "pass/all.h"

namespace
{

constexpr int THREADS = 128;

#define DEFINE_KERNEL(name, sums, maxima)                                                      \
    template <typename real>                                                                   \
    __global__ __launch_bounds__(THREADS) void name##_kernel(                                  \
        const __grid_constant__ tes_view view, const __grid_constant__ tes_##name##_args args, \
        int count, double *totals)                                                             \
    {                                                                                          \
        const unsigned item = blockIdx.x * THREADS + threadIdx.x;                              \
        double tally[(sums) + (maxima) + 1] = {};                                              \
        if (item < (unsigned)count) tes_##name##_item<real>(&view, &args, (int)item, tally);   \
        add_tallies<THREADS, sums, maxima>(tally, totals);                                     \
    }
TES_PASSES(DEFINE_KERNEL)

template <typename real>
void launch(cudaStream_t stream, tes_pass pass, const tes_view *view, const void *args, int count,
            double *totals)
{
#define LAUNCH_CASE(name, sums, maxima)                                          \
    case TES_PASS_##name:                                                        \
        name##_kernel<real><<<blocks_for(count, THREADS), THREADS, 0, stream>>>( \
            *view, *(const tes_##name##_args *)args, count, totals);             \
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
