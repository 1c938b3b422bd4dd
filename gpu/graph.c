/* Recordings, as CUDA graphs. */
#include <stdlib.h>

#include "gpu/context.h"

#if CUDART_VERSION < 13000 /* The forms that know an edge's kind. */
#undef cudaStreamGetCaptureInfo
#define cudaStreamGetCaptureInfo cudaStreamGetCaptureInfo_v3
#define cudaGraphGetEdges cudaGraphGetEdges_v2
#define cudaGraphAddDependencies cudaGraphAddDependencies_v2
#define cudaGraphRemoveDependencies cudaGraphRemoveDependencies_v2
#endif

enum { FIRST_EAGER_CAPABILITY = 90 };

void tes_note_eager(tes_queue queue)
{
    if (!queue.eager) return;
    enum cudaStreamCaptureStatus status;
    const cudaGraphNode_t *last;
    size_t count;
    TES_CUDA(cudaStreamGetCaptureInfo(queue.stream, &status, NULL, NULL, &last, NULL, &count));
    if (count == 1) TES_APPEND(*queue.eager, *last);
}

static bool is_among(const tes_nodes *nodes, cudaGraphNode_t node)
{
    for (int64_t k = 0; k < nodes->count; k++)
        if (nodes->at[k] == node) return true;
    return false;
}

/* Lets each eager kernel start as soon as the eager ones ahead of it have their inputs. */
static void loosen(cudaGraph_t graph, const tes_nodes *eager)
{
    static const cudaGraphEdgeData LOOSE = {.from_port = cudaGraphKernelNodePortProgrammatic,
                                            .type = cudaGraphDependencyTypeProgrammatic};
    size_t edges;
    TES_CUDA(cudaGraphGetEdges(graph, NULL, NULL, NULL, &edges));
    if (edges == 0 || eager->count == 0) return;
    cudaGraphNode_t *from = tes_allocate(2 * edges, sizeof(cudaGraphNode_t)), *to = from + edges;
    cudaGraphEdgeData *kind = tes_allocate(edges, sizeof *kind);
    TES_CUDA(cudaGraphGetEdges(graph, from, to, kind, &edges));
    for (size_t k = 0; k < edges; k++) {
        if (!is_among(eager, from[k]) || !is_among(eager, to[k])) continue;
        TES_CUDA(cudaGraphRemoveDependencies(graph, from + k, to + k, kind + k, 1));
        TES_CUDA(cudaGraphAddDependencies(graph, from + k, to + k, &LOOSE, 1));
    }
    free(kind);
    free(from);
}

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
    tes_use_transport(&gpu->transport, TES_RECORDING);
    TES_CUDA(cudaStreamBeginCapture(gpu->stream[TES_LANE_MAIN], cudaStreamCaptureModeThreadLocal));
    tes_nodes eager = {0};
    gpu->eager = gpu->kernel_paths >= FIRST_EAGER_CAPABILITY ? &eager : NULL;
    gpu->transport.has_operation = false;
    work(context);
    gpu->eager = NULL;
    gpu->transport.has_operation = false;
    TES_CUDA(cudaStreamEndCapture(gpu->stream[TES_LANE_MAIN], &graph));
    loosen(graph, &eager);
    free(eager.at);
    instantiate(&gpu->recording[number], graph);
    TES_CUDA(cudaGraphDestroy(graph));
}

void tes_replay_gpu(tes_backend *backend, int number)
{
    tes_gpu *gpu = (tes_gpu *)backend;
    tes_use_transport(&gpu->transport, TES_REPLAYING);
    TES_CUDA(cudaGraphLaunch(gpu->recording[number], gpu->stream[TES_LANE_MAIN]));
}
