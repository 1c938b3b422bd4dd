#include "field.h"

__global__ static void push_all(field own, tes_particles particles)
{
    const int64_t i = (int64_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < particles.count) push(&own, &particles, i);
}

const char *launch_push(const field *own, const tes_particles *particles)
{
    const int threads = 256, blocks = particles->count / threads + 1;
    push_all<<<blocks, threads, 0, (cudaStream_t)particles->stream>>>(*own, *particles);
    const cudaError_t result = cudaGetLastError();
    return result == cudaSuccess ? NULL : cudaGetErrorString(result);
}
