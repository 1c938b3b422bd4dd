/* How a job of replicas starts, or resumes. Collective over the job unless marked. */
#ifndef TES_RUN_REPLICAS_START_H
#define TES_RUN_REPLICAS_START_H

#include "run/replicas/job.h"

/** Loads every replica and checks every folder, and only then changes any file. Stores whether
 * there is anything left to do. */
TES_NODISCARD tes_status tes_replica_job_start(tes_replica_job *job,
                                               const tes_replica_options *replicas, bool *has_work,
                                               tes_error *err);

/** Closes a replica's run, and starts it again from its checkpoint. Collective over its ranks. */
TES_NODISCARD tes_status tes_restart_replica(tes_replica_run *run, tes_error *err);

/** Closes a replica's run, unless it is closed. Gives `status` if that is a failure already.
 *  Collective over its ranks. */
TES_NODISCARD tes_status tes_close_replica(tes_replica_run *run, tes_status status, tes_error *err);

/** Writes the job's own checkpoint. For rank 0. */
TES_NODISCARD tes_status tes_save_replica_job(tes_replica_job *job, tes_error *err);

#endif
