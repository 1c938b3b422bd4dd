#include "gpu/launch_order.h"

#include "gpu/context.h"
#include "gpu/graph_edges.h"

/* What the next node of a stream would depend on. Empty unless it is being recorded. */
typedef struct {
    unsigned long long recording;
    cudaGraph_t graph;
    const cudaGraphNode_t *node;
    size_t count;
} stream_end;

static stream_end end_of(cudaStream_t stream)
{
    stream_end end = {0};
    enum cudaStreamCaptureStatus status;
    const cudaGraphEdgeData *edges;
    TES_CUDA(cudaStreamGetCaptureInfo(stream, &status, &end.recording, &end.graph, &end.node,
                                      &edges, &end.count));
    return status == cudaStreamCaptureStatusActive ? end : (stream_end){0};
}

static bool is_kernel(cudaGraphNode_t node)
{
    enum cudaGraphNodeType type;
    TES_CUDA(cudaGraphNodeGetType(node, &type));
    return type == cudaGraphNodeTypeKernel;
}

void tes_before_message_kernel(tes_launch_order *order, cudaStream_t stream)
{
    const stream_end end = end_of(stream);
    if (end.recording != order->recording) order->last = NULL;
    order->recording = end.recording;
    order->ahead = end.count == 1 ? end.node[0] : NULL;
    order->follows_last = !order->last || stream == order->last_stream;
    for (size_t k = 0; k < end.count; k++) order->follows_last |= end.node[k] == order->last;
}

void tes_after_message_kernel(tes_launch_order *order, cudaStream_t stream, bool is_direct)
{
    const stream_end end = end_of(stream);
    /* NCCL queues no kernel for an empty exchange, nor for a lone rank's sum. */
    if (end.count != 1 || end.node[0] == order->ahead || !is_kernel(end.node[0])) return;
    cudaGraphNode_t kernel = end.node[0];
    const cudaGraphEdgeData edge = {.from_port = order->overlaps
                                                     ? cudaGraphKernelNodePortLaunchCompletion
                                                     : cudaGraphKernelNodePortDefault};
    if (!order->follows_last && (is_direct || order->last_is_direct))
        TES_CUDA(cudaGraphAddDependencies(end.graph, &order->last, &kernel, &edge, 1));
    order->last = kernel;
    order->last_stream = stream;
    order->last_is_direct = is_direct;
}
