/* A run of replicas in its folder, from the start or from its checkpoints. */
#ifndef TES_RUN_REPLICAS_RUN_H
#define TES_RUN_REPLICAS_RUN_H

#include "run/replicas/table.h"
#include "run/run.h"

/** tes_run() for replicas. If some blow up, the others go on to the end, and then it gives
 *  TES_EUNSTABLE. Collective. */
TES_NODISCARD tes_status tes_run_replicas(MPI_Comm comm, const tes_options *options,
                                          const tes_run_options *run_options,
                                          const tes_replica_options *replicas, tes_error *err);

#endif
