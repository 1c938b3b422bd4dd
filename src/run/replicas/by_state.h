/* The trajectories by state. They are put together from the replicas' files whenever those are on
 * the disk, which is at each checkpoint and at the end. */
#ifndef TES_RUN_REPLICAS_BY_STATE_H
#define TES_RUN_REPLICAS_BY_STATE_H

#include "run/replicas/job.h"

/** Once a replica's files are open. Local. */
void tes_start_segments(tes_replica_run *run);

/** Notes the frames that a replica has written since the last call, all in its present state.
 * Local.
 */
void tes_end_segments(tes_replica_run *run);

/** Refuses states' files that have less than at the checkpoint. Collective over the job. */
TES_NODISCARD tes_status tes_check_state_files(tes_replica_job *job, tes_error *err);

/** Cuts the states' files back to `state_bytes`, adds the frames that have been noted, and counts
 *  those too. Collective over the job. */
TES_NODISCARD tes_status tes_extend_state_files(tes_replica_job *job, tes_error *err);

#endif
