/* A run of dynamics in its folder, from the start or from its checkpoint. */
#ifndef TES_RUN_RUN_H
#define TES_RUN_RUN_H

#include <signal.h>

#include "engine/simulation.h"
#include "setup/notices.h"

typedef struct {
    const tes_file *files;
    int file_count;
    const char *folder;
    int64_t steps; /**< The run's length since the input State, or negative to go by `time`. */
    double time;   /**< The run's length in ps, or 0 for the default. */
    tes_record_options records;
    const char *topology; /**< A structure file to cut to the selections, or NULL. */

    double checkpoint_every, max_time;   /**< In seconds. `max_time` may be infinite. */
    double start;                        /**< When the job began, by MPI_Wtime(). */
    const volatile sig_atomic_t *signal; /**< Not 0 once this rank has been told to stop. */

    const char *const *command; /**< For the log; ends with NULL. */
    FILE *console;              /**< Where rank 0 shows progress, or NULL. */
    tes_notices *notices;       /**< The owner of the stream in tes_options. */
} tes_run_options;

/** Starts or resumes a run. Gives TES_STOPPED if a signal or the wall time ends it early.
 * Collective. */
TES_NODISCARD tes_status tes_run(MPI_Comm comm, const tes_options *options,
                                 const tes_run_options *run_options, tes_error *err);

#endif
