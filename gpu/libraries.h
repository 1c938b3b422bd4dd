/* The kernels that a process has loaded at run time. Simulations with the same code share them.
 * Local, and safe on any thread. */
#ifndef TES_GPU_LIBRARIES_H
#define TES_GPU_LIBRARIES_H

#include <cuda_runtime_api.h>

/** Loads compiled code, unless it is loaded already. Takes the code over. */
cudaLibrary_t tes_open_library(void *code, size_t bytes);

/** Unloads a library once each opening has been closed. */
void tes_close_library(cudaLibrary_t library);

#endif
