/* The log of a job of replicas. Each replica has that of a lone run besides. */
#ifndef TES_RUN_REPLICAS_LOG_H
#define TES_RUN_REPLICAS_LOG_H

#include "run/replicas/job.h"

/** Writes how so many replicas lie on so many ranks, as the rest of a line. Local. */
void tes_describe_replicas(int replicas, int ranks, FILE *file);

/** Opens the log, and starts this job's part. For rank 0. */
TES_NODISCARD tes_status tes_begin_replica_log(tes_replica_job *job, tes_error *err);

/** Tells at once that a replica has blown up. Local. */
void tes_warn_of_loss(const tes_replica_run *run, const tes_error *cause);

/** Ends this job's part, with how the exchanges have fared and the speed of all replicas together.
 *  Collective over the job. */
void tes_end_replica_log(const tes_replica_job *job, tes_status status, const tes_error *err,
                         double seconds);

#endif
