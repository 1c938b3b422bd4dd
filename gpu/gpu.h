/* The GPU back end: CUDA, cuFFT and NCCL, one device a rank. */
#ifndef TES_GPU_GPU_H
#define TES_GPU_GPU_H

#include <mpi.h>
#include <stdio.h>

#include "model/backend.h"

/** Fails with TES_EDEVICE, and the reason, unless this rank can use a GPU. Local. */
TES_NODISCARD tes_status tes_gpu_probe(tes_error *err);

/** After tes_gpu_probe() has passed on every rank. `comm` is borrowed; `notices` may be NULL.
 *  Collective. */
tes_backend *tes_gpu_create(MPI_Comm comm, bool double_precision, FILE *notices);

#endif
