/* Recordings, as CUDA graphs. */
#include "gpu/context.h"

/* Most recordings differ from the last in their counts alone, and an update is much faster. */
static void instantiate(cudaGraphExec_t *recording, cudaGraph_t graph)
{
    if (*recording) {
        cudaGraphExecUpdateResultInfo outcome;
        if (cudaGraphExecUpdate(*recording, graph, &outcome) == cudaSuccess) return;
        cudaGetLastError(); /* Clears the refusal. */
        TES_CUDA(cudaGraphExecDestroy(*recording));
    }
    TES_CUDA(
        cudaGraphInstantiateWithFlags(recording, graph, cudaGraphInstantiateFlagUseNodePriority));
}

/* An event cannot be waited for across a recording's ends, where all lanes have joined anyway. */
void tes_record_gpu(tes_backend *backend, int number, void (*work)(void *), void *context)
{
    tes_gpu *gpu = (tes_gpu *)backend;
    cudaGraph_t graph;
    tes_transport_replaying(&gpu->transport, false);
    TES_CUDA(cudaStreamBeginCapture(gpu->stream[TES_LANE_MAIN], cudaStreamCaptureModeThreadLocal));
    gpu->transport.has_operation = false;
    work(context);
    gpu->transport.has_operation = false;
    TES_CUDA(cudaStreamEndCapture(gpu->stream[TES_LANE_MAIN], &graph));
    instantiate(&gpu->recording[number], graph);
    TES_CUDA(cudaGraphDestroy(graph));
}

void tes_replay_gpu(tes_backend *backend, int number)
{
    tes_gpu *gpu = (tes_gpu *)backend;
    tes_transport_replaying(&gpu->transport, true);
    TES_CUDA(cudaGraphLaunch(gpu->recording[number], gpu->stream[TES_LANE_MAIN]));
}
