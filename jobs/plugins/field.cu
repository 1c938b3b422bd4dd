#include "field.h"

constexpr int THREADS = 256;

// A block's forces go out in the array's order, so that a warp writes whole lines of the cache.
__global__ static void push_all(field own, tes_particles particles)
{
    __shared__ double forces[3 * THREADS];
    const int64_t first = (int64_t)blockIdx.x * THREADS, thread = threadIdx.x;
    const int64_t count = min((int64_t)THREADS, particles.count - first);
    if (thread < count) push(&own, &particles, first + thread, forces + 3 * thread);
    __syncthreads();
    for (int64_t k = thread; k < 3 * count; k += THREADS)
        particles.forces[3 * first + k] = forces[k];
}

const char *launch_push(const field *own, const tes_particles *particles)
{
    const int blocks = particles->count / THREADS + 1;
    push_all<<<blocks, THREADS, 0, (cudaStream_t)particles->stream>>>(*own, *particles);
    const cudaError_t result = cudaGetLastError();
    return result == cudaSuccess ? NULL : cudaGetErrorString(result);
}
