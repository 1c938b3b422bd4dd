/* Makes a graph start its kernels for messages in the order in which they were recorded.
 *
 * CUDA cannot see that such a kernel waits for another rank's, and may run a graph's branches one
 * after the other. Two ranks that did so in different orders would deadlock. NCCL orders its own
 * kernels, so this adds only the edges to and from those of direct exchange. Outside a graph the
 * order of the calls is enough. Local. */
#ifndef TES_GPU_LAUNCH_ORDER_H
#define TES_GPU_LAUNCH_ORDER_H

#include <cuda_runtime_api.h>
#include <stdbool.h>

/** Zero-initialise it. */
typedef struct {
    /** Whether a kernel waits only for the one before to start, and not for it to finish. */
    bool overlaps;

    unsigned long long recording; /**< CUDA's number for the one that `last` is in. */
    cudaGraphNode_t last;
    cudaStream_t last_stream;
    bool last_is_direct;

    cudaGraphNode_t ahead; /**< What was at the end of the stream before the kernel, or NULL. */
    bool follows_last;     /**< Whether the kernel depends on `last` anyway. */
} tes_launch_order;

/** Call these around whatever may queue such a kernel. */
void tes_before_message_kernel(tes_launch_order *order, cudaStream_t stream);
void tes_after_message_kernel(tes_launch_order *order, cudaStream_t stream, bool is_direct);

#endif
