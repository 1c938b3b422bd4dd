/* Recording and replaying step graphs, as CUDA graphs. */
#include <stdlib.h>

#include "gpu/context.h"
#include "gpu/graph_edges.h"

enum { FIRST_DEPENDENT_LAUNCH_CAPABILITY = 90 };

void tes_note_dependent_launch(tes_queue queue, bool starts_early)
{
    if (!queue.dependent_launches) return;
    enum cudaStreamCaptureStatus status;
    const cudaGraphNode_t *last;
    size_t count;
    TES_CUDA(cudaStreamGetCaptureInfo(queue.stream, &status, NULL, NULL, &last, NULL, &count));
    if (count != 1) return;
    TES_APPEND(queue.dependent_launches->releasing, *last);
    if (starts_early) TES_APPEND(queue.dependent_launches->waiting, *last);
}

static bool is_among(const tes_nodes *nodes, cudaGraphNode_t node)
{
    for (int64_t k = 0; k < nodes->count; k++)
        if (nodes->at[k] == node) return true;
    return false;
}

/* Makes the edges between the noted kernels programmatic, so that each can start as soon as those
 * ahead of it have their inputs. */
static void make_edges_programmatic(cudaGraph_t graph, const tes_dependent_launches *noted)
{
    static const cudaGraphEdgeData PROGRAMMATIC = {.from_port = cudaGraphKernelNodePortProgrammatic,
                                                   .type = cudaGraphDependencyTypeProgrammatic};
    size_t edges;
    TES_CUDA(cudaGraphGetEdges(graph, NULL, NULL, NULL, &edges));
    if (edges == 0 || noted->waiting.count == 0) return;
    cudaGraphNode_t *from = tes_allocate(2 * edges, sizeof(cudaGraphNode_t)), *to = from + edges;
    cudaGraphEdgeData *kind = tes_allocate(edges, sizeof *kind);
    TES_CUDA(cudaGraphGetEdges(graph, from, to, kind, &edges));
    for (size_t k = 0; k < edges; k++) {
        if (!is_among(&noted->releasing, from[k]) || !is_among(&noted->waiting, to[k])) continue;
        TES_CUDA(cudaGraphRemoveDependencies(graph, from + k, to + k, kind + k, 1));
        TES_CUDA(cudaGraphAddDependencies(graph, from + k, to + k, &PROGRAMMATIC, 1));
    }
    free(kind);
    free(from);
}

/* Most step graphs differ from the last in their counts alone, and an update is much faster than a
 * new instance. */
static void instantiate(cudaGraphExec_t *step_graph, cudaGraph_t graph)
{
    if (*step_graph) {
        cudaGraphExecUpdateResultInfo outcome;
        if (cudaGraphExecUpdate(*step_graph, graph, &outcome) == cudaSuccess) return;
        cudaGetLastError(); /* Clears the refusal. */
        TES_CUDA(cudaGraphExecDestroy(*step_graph));
    }
    TES_CUDA(
        cudaGraphInstantiateWithFlags(step_graph, graph, cudaGraphInstantiateFlagUseNodePriority));
}

/* An event cannot be waited for across a graph's ends, where all streams have joined anyway. */
void tes_record_gpu(tes_backend *backend, int number, void (*work)(void *), void *context)
{
    tes_gpu *gpu = (tes_gpu *)backend;
    cudaGraph_t graph;
    tes_use_transport(&gpu->transport, TES_RECORDING);
    TES_CUDA(
        cudaStreamBeginCapture(gpu->stream[TES_STREAM_MAIN], cudaStreamCaptureModeThreadLocal));
    tes_dependent_launches noted = {0};
    /* A kernel that starts early would wait in the place of another simulation's. */
    const bool starts_early =
        gpu->kernel_paths >= FIRST_DEPENDENT_LAUNCH_CAPABILITY && !gpu->is_shared;
    gpu->dependent_launches = starts_early ? &noted : NULL;
    gpu->transport.has_operation = false;
    gpu->recorded_work = &gpu->host_work[number];
    tes_clear_host_work(gpu->recorded_work);
    work(context);
    gpu->recorded_work = NULL;
    gpu->dependent_launches = NULL;
    gpu->transport.has_operation = false;
    TES_CUDA(cudaStreamEndCapture(gpu->stream[TES_STREAM_MAIN], &graph));
    make_edges_programmatic(graph, &noted);
    free(noted.releasing.at);
    free(noted.waiting.at);
    instantiate(&gpu->step_graph[number], graph);
    TES_CUDA(cudaGraphDestroy(graph));
}

void tes_replay_gpu(tes_backend *backend, int number)
{
    tes_gpu *gpu = (tes_gpu *)backend;
    tes_use_transport(&gpu->transport, TES_REPLAYING);
    TES_CUDA(cudaGraphLaunch(gpu->step_graph[number], gpu->stream[TES_STREAM_MAIN]));
    const tes_host_work *calls = &gpu->host_work[number];
    for (int64_t k = 0; k < calls->count; k++) calls->at[k].work(calls->at[k].args);
}
