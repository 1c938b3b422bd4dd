// Clearing memory.
#include "gpu/kernels/launchers.h"
#include "gpu/kernels/warp.cuh"

namespace
{

constexpr int THREADS = 256, WORDS_PER_THREAD = 4;

template <typename word> __global__ void zero_kernel(word *data, size_t count)
{
    for (size_t k = (size_t)blockIdx.x * THREADS + threadIdx.x; k < count;
         k += (size_t)gridDim.x * THREADS)
        data[k] = word{};
}

template <typename word> bool launch_if_aligned(tes_queue queue, void *data, size_t bytes)
{
    if (((size_t)data | bytes) % sizeof(word) != 0) return false;
    const size_t count = bytes / sizeof(word);
    zero_kernel<<<blocks_for((int64_t)count, THREADS * WORDS_PER_THREAD), THREADS, 0,
                  queue.stream>>>((word *)data, count);
    return true;
}

} // namespace

void tes_launch_zero(tes_queue queue, void *data, size_t bytes)
{
    if (!launch_if_aligned<uint4>(queue, data, bytes) &&
        !launch_if_aligned<uint32_t>(queue, data, bytes))
        launch_if_aligned<uint8_t>(queue, data, bytes);
}
