// One direct exchange (kernels/direct.h) in one launch. Each block sends its chunks, and then
// receives its chunks. A send waits only for an earlier exchange, so all are made in the end.
#include "gpu/kernels/clock.cuh"
#include "gpu/kernels/launchers.h"
#include "gpu/kernels/warp.cuh"
#include "kernels/direct.h"

namespace
{

constexpr int THREADS = 256;

// Only the first thread polls. All get the same answer.
__device__ bool wait_for(const tes_direct_exchange *exchange, int peer, const uint64_t *counter,
                         uint64_t wanted)
{
    bool has_failed = false;
    if (threadIdx.x == 0 && exchange->testing.time_limit == 0) {
        while (tes_load_acquire(counter) < wanted) continue;
    } else if (threadIdx.x == 0) {
        const int64_t start = nanoseconds(), delay = tes_chunk_delay(exchange, start);
        while (delay > 0 && nanoseconds() - start < delay) continue;
        while (!has_failed && tes_load_acquire(counter) < wanted)
            has_failed = tes_wait_has_failed(exchange, peer, nanoseconds() - start);
    }
    return !__syncthreads_or(has_failed);
}

// Returns the sum to the first thread, once all have copied. The barrier of the next wait_for()
// keeps the shared words until then.
__device__ uint64_t copy_and_sum(char *to, const char *from, int bytes)
{
    __shared__ uint64_t of_warp[THREADS / WARP];
    uint64_t sum = warp_sum(tes_copy_chunk(to, from, bytes, (int)threadIdx.x, THREADS));
    if (lane_id() == 0) of_warp[threadIdx.x / WARP] = sum;
    __syncthreads();
    for (int warp = 1; warp < THREADS / WARP && threadIdx.x == 0; warp++) sum += of_warp[warp];
    return sum;
}

__device__ void send_chunk(const tes_direct_exchange *exchange, const tes_direct_message chunk)
{
    const uint64_t number = chunk.own->sent + 1;
    if (!wait_for(exchange, chunk.peer, &chunk.own->acknowledged, number - 1)) return;
    const uint64_t sum =
        copy_and_sum(tes_chunk_destination(exchange, &chunk, number), chunk.data, chunk.bytes);
    if (threadIdx.x == 0) tes_signal_chunk(&chunk, number, sum);
}

__device__ void poison(const tes_direct_message *chunk)
{
    for (int k = (int)threadIdx.x; k < chunk->bytes / (int)sizeof(uint32_t); k += THREADS)
        ((uint32_t *)chunk->own->payload)[k] = ~0u;
    __threadfence_system();
    __syncthreads();
}

__device__ void receive_chunk(const tes_direct_exchange *exchange, const tes_direct_message chunk)
{
    const uint64_t number = chunk.own->received + 1;
    if (!wait_for(exchange, chunk.peer, &chunk.own->arrived, number)) return;
    const uint64_t sum = copy_and_sum(chunk.data, chunk.own->payload, chunk.bytes);
    if (exchange->testing.poisons) poison(&chunk);
    if (threadIdx.x == 0) tes_acknowledge_chunk(exchange, &chunk, number, sum);
}

__global__
__launch_bounds__(THREADS) void direct_kernel(const __grid_constant__ tes_direct_exchange exchange)
{
    const int blocks = (int)gridDim.x, block = (int)blockIdx.x;
    for (int k = block; k < exchange.sends.chunks; k += blocks)
        send_chunk(&exchange, tes_chunk_at(&exchange.sends, k));
    // From the other end, so that the blocks with the least to send receive the most.
    for (int k = blocks - 1 - block; k < exchange.receives.chunks; k += blocks)
        receive_chunk(&exchange, tes_chunk_at(&exchange.receives, k));
}

} // namespace

// In a domain of its own, a sender's fence does not wait for the pair kernel's atomics.
cudaError_t tes_launch_direct(cudaStream_t stream, const tes_direct_exchange *exchange,
                              int most_blocks)
{
    const int chunks = exchange->sends.chunks + exchange->receives.chunks;
    cudaLaunchAttribute domain = {};
    domain.id = cudaLaunchAttributeMemSyncDomain;
    domain.val.memSyncDomain = cudaLaunchMemSyncDomainRemote;
    cudaLaunchConfig_t config = {};
    config.gridDim = dim3((unsigned)(chunks < most_blocks ? chunks : most_blocks));
    config.blockDim = dim3(THREADS);
    config.stream = stream;
    config.attrs = &domain;
    config.numAttrs = 1;
    return cudaLaunchKernelEx(&config, direct_kernel, *exchange);
}
