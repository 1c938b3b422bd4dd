/* The versions of CUDA's graph calls that know an edge's kind, under CUDA 13's names. */
#ifndef TES_GPU_GRAPH_EDGES_H
#define TES_GPU_GRAPH_EDGES_H

#include <cuda_runtime_api.h>

#if CUDART_VERSION < 13000
#undef cudaStreamGetCaptureInfo
#define cudaStreamGetCaptureInfo cudaStreamGetCaptureInfo_v3
#define cudaGraphGetEdges cudaGraphGetEdges_v2
#define cudaGraphAddDependencies cudaGraphAddDependencies_v2
#define cudaGraphRemoveDependencies cudaGraphRemoveDependencies_v2
#endif

#endif
