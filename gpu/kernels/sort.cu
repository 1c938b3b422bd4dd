// Sorting and scanning, by CUB.
#include <cub/block/block_scan.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

#include "gpu/kernels/launchers.h"

namespace
{

// CUB's scan takes two launches, which is longer than one block takes for so many values.
constexpr int SCAN_THREADS = 1024, SCAN_ITEMS = 8, FEW_VALUES = SCAN_THREADS * SCAN_ITEMS;

__global__ __launch_bounds__(SCAN_THREADS) void scan_few_kernel(int32_t *values, int count)
{
    using block_scan = cub::BlockScan<int32_t, SCAN_THREADS, cub::BLOCK_SCAN_WARP_SCANS>;
    __shared__ block_scan::TempStorage storage;
    const int first = (int)threadIdx.x * SCAN_ITEMS;
    int32_t own[SCAN_ITEMS];
    TES_UNROLL
    for (int k = 0; k < SCAN_ITEMS; k++) own[k] = first + k < count ? values[first + k] : 0;
    block_scan(storage).ExclusiveSum(own, own);
    TES_UNROLL
    for (int k = 0; k < SCAN_ITEMS; k++)
        if (first + k < count) values[first + k] = own[k];
}

} // namespace

cudaError_t tes_launch_sort(tes_queue queue, void *work, size_t *bytes, const tes_sorting *sorting,
                            int count, int bits)
{
    return cub::DeviceRadixSort::SortPairs(work, *bytes, sorting->key, sorting->sorted_key,
                                           sorting->value, sorting->sorted_value, count, 0, bits,
                                           queue.stream);
}

cudaError_t tes_launch_scan(tes_queue queue, void *work, size_t *bytes, int32_t *values, int count)
{
    if (count > FEW_VALUES)
        return cub::DeviceScan::ExclusiveSum(work, *bytes, values, count, queue.stream);
    *bytes = 1;
    if (work) scan_few_kernel<<<1, SCAN_THREADS, 0, queue.stream>>>(values, count);
    return cudaGetLastError();
}
