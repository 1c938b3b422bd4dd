/* The tables that a job of replicas writes for analysis (see docs/replicas.md). Local unless
 * marked.
 */
#ifndef TES_RUN_REPLICAS_TABLES_H
#define TES_RUN_REPLICAS_TABLES_H

#include "run/replicas/job.h"

extern const char TES_SAMPLES[], TES_REPLICA_TABLE[], TES_PATHS[];

/** Gives a replica's table of samples its heading, if it has one that is empty. */
void tes_start_samples(const tes_replica_run *run);

/** Adds a row to that, after a measurement. `run` is a tes_replica_run. Collective over its ranks.
 */
TES_NODISCARD tes_status tes_add_sample(void *run, tes_error *err);

/* The rest are for rank 0. */

/** Writes each row's seed, temperature and other values. */
TES_NODISCARD tes_status tes_write_replica_table(const tes_replica_job *job, tes_error *err);

/** Refuses a file that has fewer bytes than at the checkpoint. If it is gone, zeroes those. */
TES_NODISCARD tes_status tes_check_growing_file(tes_replica_job *job, const char *folder,
                                                const char *name, int64_t *bytes, tes_error *err);

/** Opens the table of the replicas' paths through the states, and cuts it back to the checkpoint.
 */
TES_NODISCARD tes_status tes_open_paths(tes_replica_job *job, tes_error *err);

/** Adds each replica's state after so many steps. A failure shows when the file is flushed. */
void tes_add_to_paths(const tes_replica_job *job, int64_t steps);

#endif
