/* What is known of the releases of NCCL and of the NVIDIA driver. Needs neither. Local.
 *
 * Versions are numbered as by ncclGetVersion() and cudaDriverGetVersion(). */
#ifndef TES_GPU_RELEASES_H
#define TES_GPU_RELEASES_H

#include "base/error.h"

/** Fails with TES_EDEVICE if the driver is too old for a build with that CUDA runtime. */
TES_NODISCARD tes_status tes_check_driver(int driver, int runtime, tes_error *err);

/** Sets those of NCCL's variables that avoid a hang in this release, unless they are set. Returns
 *  a warning if messages over a network can still hang, or else NULL. */
const char *tes_avoid_nccl_hangs(int nccl);

/** Whether NCCL_LAUNCH_ORDER_IMPLICIT lets two communicators overlap within a graph. */
bool tes_nccl_overlaps_in_graphs(int nccl, int driver);

/** Whether a kernel in a graph can wait for another to start, rather than to finish. */
bool tes_graphs_order_launches(int driver);

#endif
