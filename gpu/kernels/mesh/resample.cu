// Resampling a piece of a multilevel mesh: a block for each x plane of the result.
#include "gpu/kernels/launchers.h"
#include "kernels/dependent_launch.h"

namespace
{

constexpr int THREADS = 512;

template <typename real, bool IN_SHARED>
__global__
__launch_bounds__(THREADS,
                  2) void resample_kernel(const __grid_constant__ tes_resampling resampling)
{
    extern __shared__ double2 shared[];
    real *scratch = IN_SHARED ? (real *)shared
                              : (real *)resampling.scratch +
                                    (int64_t)blockIdx.x * tes_lay_out_resampling(&resampling).reals;
    const auto run = [&](tes_resampling_stage stage) {
        TES_NO_UNROLL
        for (int item = (int)threadIdx.x; item < tes_resampling_items(&resampling, stage);
             item += THREADS)
            tes_resample_item(&resampling, stage, (int)blockIdx.x, item, scratch);
    };
    run(TES_COPY_ENTRIES);
    __syncthreads();
    tes_await_inputs();
    run(TES_ALONG_X);
    __syncthreads();
    run(TES_ALONG_Y);
    __syncthreads();
    run(TES_ALONG_Z);
}

template <typename real> void launch(tes_queue queue, const tes_resampling &resampling)
{
    const auto kernel =
        resampling.scratch ? resample_kernel<real, false> : resample_kernel<real, true>;
    const size_t bytes =
        resampling.scratch ? 0 : sizeof(real) * tes_lay_out_resampling(&resampling).reals;
    kernel<<<resampling.after[0], THREADS, bytes, queue.stream>>>(resampling);
}

} // namespace

void tes_launch_resample(tes_queue queue, const tes_resampling *resampling)
{
    (queue.wide ? launch<double> : launch<float>)(queue, *resampling);
    tes_note_dependent_launch(queue, true);
}
