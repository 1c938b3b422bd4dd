// The whole convolution of a tiny grid in three kernels. At this size only latency counts, and a
// plain sum for each output is done sooner than the stages of an FFT.
#include "gpu/kernels/launchers.h"
#include "gpu/kernels/warp.cuh"
#include "kernels/dependent_launch.h"

namespace
{

constexpr int LONGEST = TES_TINY_GRID, DEEPEST = LONGEST / 2 + 1;

// Fills twiddle[k] with exp(-2 pi i k / n).
__device__ void fill_twiddles(float2 *twiddle, int n)
{
    for (int k = (int)threadIdx.x; k < n; k += (int)blockDim.x)
        sincospif(-2.0F * (float)k / (float)n, &twiddle[k].y, &twiddle[k].x);
}

// Calls add(j, factor) for j < count, with the twiddle factor of j times the frequency.
template <typename action>
__device__ void each_twiddle(const float2 *twiddle, int n, int frequency, int count, action add)
{
#pragma unroll 4
    for (int j = 0, phase = 0; j < count; j++) {
        add(j, twiddle[phase]);
        phase += frequency;
        if (phase >= n) phase -= n;
    }
}

// One output of a complex transform along the rows of `in`; `sign` is 1 forwards and -1 backwards.
__device__ float2 transform(const float2 *in, int depth, const float2 *twiddle, int n, int item,
                            float sign)
{
    const float2 *column = in + item % depth;
    float2 by_cosine = {0, 0}, by_sine = {0, 0};
    each_twiddle(twiddle, n, item / depth, n, [&](int j, float2 t) {
        const float2 value = column[j * depth];
        by_cosine = {by_cosine.x + t.x * value.x, by_cosine.y + t.x * value.y};
        by_sine = {by_sine.x + t.y * value.x, by_sine.y + t.y * value.y};
    });
    return {by_cosine.x - sign * by_sine.y, by_cosine.y + sign * by_sine.x};
}

template <typename action> __device__ void each_item(int count, action visit)
{
    for (int item = (int)threadIdx.x; item < count; item += (int)blockDim.x) visit(item);
}

// A block for each x: along z, then y.
__global__ void forward_kernel(const __grid_constant__ tes_fft_shape shape)
{
    __shared__ float plane[LONGEST * LONGEST];
    __shared__ float2 half[LONGEST * DEEPEST], twiddle_y[LONGEST], twiddle_z[LONGEST];
    const int ny = shape.size[1], nz = shape.size[2], depth = nz / 2 + 1;
    fill_twiddles(twiddle_y, ny);
    fill_twiddles(twiddle_z, nz);
    tes_await_inputs();
    each_item(ny * nz,
              [&](int k) { plane[k] = ((const float *)shape.charges)[blockIdx.x * ny * nz + k]; });
    __syncthreads();
    each_item(ny * depth, [&](int k) {
        const float *row = plane + k / depth * nz;
        float2 sum = {0, 0};
        each_twiddle(twiddle_z, nz, k % depth, nz,
                     [&](int z, float2 t) { sum = {sum.x + row[z] * t.x, sum.y + row[z] * t.y}; });
        half[k] = sum;
    });
    __syncthreads();
    float2 *out = (float2 *)shape.by_plane + blockIdx.x * ny * depth;
    each_item(ny * depth, [&](int k) { out[k] = transform(half, depth, twiddle_y, ny, k, 1); });
}

// A block for each y: along x, times the influence function, and back.
__global__ void middle_kernel(const __grid_constant__ tes_fft_shape shape, const float *influence)
{
    __shared__ float2 before[LONGEST * DEEPEST], after[LONGEST * DEEPEST], twiddle[LONGEST];
    const int nx = shape.size[0], depth = shape.size[2] / 2 + 1;
    float2 *modes = (float2 *)shape.by_plane;
    const auto place = [&](int k) {
        return (k / depth * shape.size[1] + (int)blockIdx.x) * depth + k % depth;
    };
    fill_twiddles(twiddle, nx);
    tes_await_inputs();
    each_item(nx * depth, [&](int k) {
        before[k] = modes[place(k)];
        after[k].x = influence[place(k)];
    });
    __syncthreads();
    each_item(nx * depth, [&](int k) {
        const float2 mode = transform(before, depth, twiddle, nx, k, 1);
        after[k] = {after[k].x * mode.x, after[k].x * mode.y};
    });
    __syncthreads();
    each_item(nx * depth,
              [&](int k) { modes[place(k)] = transform(after, depth, twiddle, nx, k, -1); });
}

// A block for each x: back along y, then z.
__global__ void backward_kernel(const __grid_constant__ tes_fft_shape shape)
{
    __shared__ float2 modes[LONGEST * DEEPEST], half[LONGEST * DEEPEST], twiddle_y[LONGEST],
        twiddle_z[LONGEST];
    const int ny = shape.size[1], nz = shape.size[2], depth = nz / 2 + 1;
    fill_twiddles(twiddle_y, ny);
    fill_twiddles(twiddle_z, nz);
    tes_await_inputs();
    each_item(ny * depth, [&](int k) {
        modes[k] = ((const float2 *)shape.by_plane)[blockIdx.x * ny * depth + k];
    });
    __syncthreads();
    each_item(ny * depth, [&](int k) {
        const float2 mode = transform(modes, depth, twiddle_y, ny, k, -1);
        const float multiplicity = k % depth == 0 || 2 * (k % depth) == nz ? 1 : 2;
        half[k] = {multiplicity * mode.x, multiplicity * mode.y};
    });
    __syncthreads();
    // Points z and -z share their sums.
    each_item(ny * depth, [&](int k) {
        const int y = k / depth, z = k % depth;
        float even = 0, odd = 0;
        each_twiddle(twiddle_z, nz, z, depth, [&](int j, float2 t) {
            even += half[y * depth + j].x * t.x;
            odd += half[y * depth + j].y * t.y;
        });
        float *row = (float *)shape.potential + (blockIdx.x * ny + y) * nz;
        row[(nz - z) % nz] = even - odd;
        row[z] = even + odd;
    });
}

int threads_for(int rows, int size_z)
{
    return (int)blocks_for((int64_t)rows * (size_z / 2 + 1), WARP) * WARP;
}

} // namespace

void tes_launch_convolve_tiny(tes_queue queue, const tes_fft_shape *shape, const void *influence)
{
    const int *size = shape->size;
    forward_kernel<<<size[0], threads_for(size[1], size[2]), 0, queue.stream>>>(*shape);
    tes_note_dependent_launch(queue, true);
    middle_kernel<<<size[1], threads_for(size[0], size[2]), 0, queue.stream>>>(
        *shape, (const float *)influence);
    tes_note_dependent_launch(queue, true);
    backward_kernel<<<size[0], threads_for(size[1], size[2]), 0, queue.stream>>>(*shape);
    tes_note_dependent_launch(queue, true);
}
