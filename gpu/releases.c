#include "gpu/releases.h"

#include <stdlib.h>
#include <string.h>

/* Graphs are edited through calls that came with CUDA 12.3. */
enum { OLDEST_DRIVER = 12030 };

tes_status tes_check_driver(int driver, int runtime, tes_error *err)
{
    const int needed = tes_max(OLDEST_DRIVER, runtime - runtime % 1000);
    if (driver >= needed) return TES_OK;
    return TES_FAIL(err, TES_EDEVICE,
                    "the NVIDIA driver is for CUDA %d.%d, and this build needs one for %d.%d or "
                    "later",
                    driver / 1000, driver % 1000 / 10, needed / 1000, needed % 1000 / 10);
}

const char *tes_avoid_nccl_hangs(int nccl)
{
    /* 2.28.7 mends uneven groups of sends, and 2.28.9 a race with NCCL's proxy thread. No setting
     * is known to avoid either. */
    if (nccl < 22809)
        return "NCCL before 2.28.9 can hang between nodes; use 2.28.9, or 2.30.7 or later";
    /* From 2.29.7 until 2.30.7, a first message hangs if it is relayed through a GPU (PXN) that
     * takes no part in the exchange. */
    if (nccl < 22907 || nccl >= 23007) return NULL;
    setenv("NCCL_P2P_PXN_LEVEL", "0", 0);
    const char *level = getenv("NCCL_P2P_PXN_LEVEL");
    if (level && strcmp(level, "0") == 0) return NULL;
    return "this NCCL can hang between nodes unless NCCL_P2P_PXN_LEVEL is 0; unset that, or use "
           "2.30.7 or later";
}

bool tes_graphs_order_launches(int driver)
{
    return driver >= 12090;
}

bool tes_nccl_overlaps_in_graphs(int nccl, int driver)
{
    return nccl > 22602 && tes_graphs_order_launches(driver);
}
