/* The GPU back end's state, and its operations that have files of their own. */
#ifndef TES_GPU_CONTEXT_H
#define TES_GPU_CONTEXT_H

#include <nccl.h>

#include "gpu/gpu.h"
#include "gpu/kernels.h"

typedef struct {
    tes_backend base;
    cudaStream_t stream[TES_LANES];
    cudaEvent_t event[TES_LANES];
    cudaGraphExec_t recording;
    ncclComm_t nccl; /**< NULL on one rank. */
    void *work;      /**< For CUB. */
} tes_gpu;

/** End the job if a call has failed. */
void tes_check_cuda(cudaError_t result, const char *call);
#define TES_CUDA(call) tes_check_cuda(call, #call)

/** The current lane's. */
tes_queue tes_queue_of(const tes_backend *backend);

/** Makes one of the host's devices current for this rank, and names it. Collective. */
void tes_select_device(MPI_Comm comm, FILE *notices, char name[TES_NAME_BYTES]);

/** Collective. */
ncclComm_t tes_connect(MPI_Comm comm);
void tes_disconnect(ncclComm_t nccl);
void tes_exchange_gpu(tes_backend *backend, const tes_message *sends, int send_count,
                      const tes_message *receives, int receive_count);
void tes_sum_gpu(tes_backend *backend, double *values, int count);

tes_fft *tes_fft_create_gpu(tes_backend *backend, const tes_fft_shape *shape);
void tes_fft_gpu(tes_backend *backend, tes_fft *fft, tes_fft_stage stage);
void tes_fft_destroy_gpu(tes_backend *backend, tes_fft *fft);

#endif
