// One kernel for each pass: a thread per item, and a block's tallies added in one atomic each.
#include "gpu/kernels/launchers.h"
#include "gpu/kernels/warp.cuh"
#include "kernels/pass/all.h"

namespace
{

constexpr int THREADS = 128;

#define DEFINE_KERNEL(name, sums, maxima)                                                      \
    template <typename real>                                                                   \
    __global__ __launch_bounds__(THREADS) void name##_kernel(                                  \
        const __grid_constant__ tes_view view, const __grid_constant__ tes_##name##_args args, \
        tes_item_count count, double *totals, double *limbs)                                   \
    {                                                                                          \
        const unsigned item = blockIdx.x * THREADS + threadIdx.x;                              \
        double tally[(sums) + (maxima) + 1] = {};                                              \
        if (item < (unsigned)tes_items_in(count))                                              \
            tes_##name##_item<real>(&view, &args, (int)item, tally);                           \
        add_tallies<THREADS, sums, maxima>(tally, totals, limbs);                              \
    }
TES_PASSES(DEFINE_KERNEL)

__global__ void fold_kernel(double *limbs, double *totals)
{
    double *own = limbs + (int)threadIdx.x * TES_LIMBS, sum = 0;
    for (int k = 0; k < TES_LIMBS; k++) {
        sum += own[k];
        own[k] = 0;
    }
    totals[threadIdx.x] += sum;
}

template <typename real>
void launch(tes_queue queue, tes_pass pass, const tes_view *view, const void *args,
            tes_item_count count, double *totals)
{
#define LAUNCH_CASE(name, sums, maxima)                                                         \
    case TES_PASS_##name:                                                                       \
        name##_kernel<real><<<blocks_for(count.capacity, THREADS), THREADS, 0, queue.stream>>>( \
            *view, *(const tes_##name##_args *)args, count, totals, queue.limbs);               \
        tes_launch_fold(queue, sums, totals);                                                   \
        break;
    switch (pass) {
        TES_PASSES(LAUNCH_CASE)
    case TES_PASS_COUNT: break;
    }
}

} // namespace

cudaError_t tes_find_kernel_paths(int *capability)
{
    cudaFuncAttributes attributes = {};
    const cudaError_t result = cudaFuncGetAttributes(&attributes, begin_step_kernel<float>);
    *capability = attributes.ptxVersion;
    return result;
}

void tes_launch_each(tes_queue queue, tes_pass pass, const tes_view *view, const void *args,
                     tes_item_count count, double *totals)
{
    if (count.capacity == 0) return;
    (queue.wide ? launch<double> : launch<float>)(queue, pass, view, args, count, totals);
#define IS_PASS(name) pass == TES_PASS_##name ||
    if (TES_EARLY_PASSES(IS_PASS) false) tes_note_dependent_launch(queue, true);
}

void tes_launch_fold(tes_queue queue, int sums, double *totals)
{
    if (queue.limbs && sums > 0) fold_kernel<<<1, sums, 0, queue.stream>>>(queue.limbs, totals);
}
