// What stands in for NCCL in a rehearsal: copies that take as long as the stated links would. The
// times are read on the device, so that they hold when a graph replays them.
#include "gpu/kernels/clock.cuh"
#include "gpu/kernels/launchers.h"

namespace
{

constexpr int THREADS = 256, BLOCKS_PER_COPY = 8, COPIES_PER_LAUNCH = 64;

struct copy_batch {
    tes_copy at[COPIES_PER_LAUNCH];
};

__global__ void begin_transfer_kernel(tes_link_clock *clock, tes_transfer_time time,
                                      int64_t *ends_at)
{
    *ends_at = tes_book_transfer(clock, &time, nanoseconds());
}

template <typename word> __device__ void copy_words(const tes_copy &copy)
{
    for (size_t k = blockIdx.x * THREADS + threadIdx.x; k < copy.bytes / sizeof(word);
         k += (size_t)gridDim.x * THREADS)
        ((word *)copy.to)[k] = copy.from ? ((const word *)copy.from)[k] : word{};
}

// A row of blocks for each copy. With `ends_at`, one thread then waits for that time.
__global__
__launch_bounds__(THREADS) void end_transfer_kernel(const __grid_constant__ copy_batch batch,
                                                    const int64_t *ends_at)
{
    const tes_copy copy = batch.at[blockIdx.y];
    const size_t bits = (size_t)copy.to | (size_t)copy.from | copy.bytes;
    if (bits % sizeof(uint4) == 0)
        copy_words<uint4>(copy);
    else if (bits % sizeof(uint32_t) == 0)
        copy_words<uint32_t>(copy);
    else
        copy_words<uint8_t>(copy);
    if (!ends_at || blockIdx.x != 0 || blockIdx.y != 0 || threadIdx.x != 0) return;
    const int64_t end = *ends_at;
    while (nanoseconds() < end) continue;
}

} // namespace

void tes_launch_begin_transfer(tes_queue queue, tes_link_clock *clock,
                               const tes_transfer_time *time, int64_t *ends_at)
{
    begin_transfer_kernel<<<1, 1, 0, queue.stream>>>(clock, *time, ends_at);
}

void tes_launch_end_transfer(tes_queue queue, const tes_copies *copies, const int64_t *ends_at)
{
    int64_t done = 0;
    do {
        copy_batch batch = {};
        unsigned count = 0;
        while (count < COPIES_PER_LAUNCH && done < copies->count)
            batch.at[count++] = copies->at[done++];
        const dim3 grid = count > 0 ? dim3(BLOCKS_PER_COPY, count) : dim3(1);
        end_transfer_kernel<<<grid, THREADS, 0, queue.stream>>>(
            batch, done == copies->count ? ends_at : nullptr);
    } while (done < copies->count);
}
