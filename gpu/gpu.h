/* The GPU back end: CUDA, cuFFT and NCCL, one device a rank. */
#ifndef TES_GPU_GPU_H
#define TES_GPU_GPU_H

#include <mpi.h>
#include <stdio.h>

#include "backend/backend.h"
#include "decomp/mpi/watchdog.h"

/** Fails with TES_EDEVICE, and the reason, unless this rank can use a GPU. Local. */
TES_NODISCARD tes_status tes_gpu_probe(tes_error *err);

/** Whether an NVIDIA driver is there, and fails for another reason than having no GPU. Local. */
bool tes_gpu_driver_is_faulty(void);

/** Writes the versions of CUDA, the driver and NCCL, as for tes_backend's `software`. Local. */
void tes_gpu_name_software(char software[TES_NAME_BYTES]);

typedef struct {
    size_t real_bytes;
    bool connects;       /**< Whether there will be messages through NCCL. */
    bool sums_top_grid;  /**< Whether there will be some on the top grid's stream. */
    bool sums_cvs;       /**< Likewise on that of the collective variables. */
    bool rehearses;      /**< Whether there will be a rehearsal's transfers instead. */
    bool reserves;       /**< Whether to keep some multiprocessors free for messages. */
    bool mesh_leads;     /**< Whether the mesh's latency counts for more than what it takes from the
                            pairs. */
    bool is_shared;      /**< Whether other threads' simulations use the GPU at the same time. */
    bool has_one_stream; /**< Whether nothing will run side by side. */
    bool exact;          /**< Whether tallies must not depend on their order. */
    FILE *notices;       /**< Takes warnings and notes. May be NULL. */
    tes_watchdog *watchdog; /**< Gets to look for NCCL's errors. May be NULL. */
} tes_gpu_options;

/** Creates the back end, after tes_gpu_probe() has passed on every rank. It borrows `comm`.
 *  Collective. */
tes_backend *tes_gpu_create(MPI_Comm comm, const tes_gpu_options *options);

#endif
