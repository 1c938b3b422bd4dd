/* Multiprocessors that pairs stay off. An NCCL kernel needs whole ones, and would otherwise wait
 * for them to drain at each of the mesh's exchanges. The others form a green context, with a twin
 * of each lane's stream. */
#include <cuda.h>

#include "gpu/context.h"

/* Enough for the transforms between the exchanges too. A small GPU cannot spare them. */
enum { RESERVED = 16, FEWEST_IN_ALL = 100 };

/* The program must start without a driver, so it cannot link to one. */
static void *find_in_driver(const char *name)
{
    void *function = NULL;
    TES_CUDA(
        cudaGetDriverEntryPointByVersion(name, &function, CUDA_VERSION, cudaEnableDefault, NULL));
    if (!function) tes_abort("the NVIDIA driver lacks %s", name);
    return function;
}

#define DRIVER(name) ((__typeof__(&(name)))find_in_driver(#name))

static bool make_context(CUdevice device, CUgreenCtx *context)
{
    CUdevResource all = {0}, few = {0}, rest = {0};
    CUdevResourceDesc description;
    unsigned groups = 1;
    return DRIVER(cuDeviceGetDevResource)(device, &all, CU_DEV_RESOURCE_TYPE_SM) == CUDA_SUCCESS &&
           all.sm.smCount >= FEWEST_IN_ALL &&
           DRIVER(cuDevSmResourceSplitByCount)(&few, &groups, &all, &rest, 0, RESERVED) ==
               CUDA_SUCCESS &&
           DRIVER(cuDevResourceGenerateDesc)(&description, &rest, 1) == CUDA_SUCCESS &&
           DRIVER(cuGreenCtxCreate)(context, description, device, CU_GREEN_CTX_DEFAULT_STREAM) ==
               CUDA_SUCCESS;
}

void tes_reserve_multiprocessors(tes_gpu *gpu)
{
    int driver;
    CUgreenCtx context;
    TES_CUDA(cudaDriverGetVersion(&driver));
    if (driver < CUDA_VERSION || !make_context(gpu->base.device, &context)) return;
    gpu->reserve.context = context;
    for (int lane = 0; lane < TES_LANES; lane++) {
        int priority;
        TES_CUDA(cudaStreamGetPriority(gpu->stream[lane], &priority));
        const CUresult result = DRIVER(cuGreenCtxStreamCreate)(&gpu->reserve.twin[lane], context,
                                                               CU_STREAM_NON_BLOCKING, priority);
        if (result != CUDA_SUCCESS) tes_abort("error %d, in cuGreenCtxStreamCreate", (int)result);
    }
}

void tes_swap_with_twin(tes_gpu *gpu)
{
    if (!gpu->reserve.context) return;
    const tes_lane lane = gpu->base.lane;
    cudaStream_t left = gpu->stream[lane], entered = gpu->reserve.twin[lane];
    tes_stream_wait(entered, left, gpu->event[lane]);
    gpu->stream[lane] = entered;
    gpu->reserve.twin[lane] = left;
}

void tes_release_multiprocessors(tes_gpu *gpu)
{
    if (!gpu->reserve.context) return;
    for (int lane = 0; lane < TES_LANES; lane++)
        TES_CUDA(cudaStreamDestroy(gpu->reserve.twin[lane]));
    DRIVER(cuGreenCtxDestroy)(gpu->reserve.context);
}
