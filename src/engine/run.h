/* A run of dynamics in its folder, from the start or from its checkpoint. */
#ifndef TES_ENGINE_RUN_H
#define TES_ENGINE_RUN_H

#include <signal.h>

#include "engine/simulation.h"

/** What a run records. Only `report_every` may change when it goes on. */
typedef struct {
    int64_t report_every, trajectory_every; /**< 0 for never; negative for the default. */
    bool by_force;
    bool xtc, unwrapped, velocities, forces;
    const char *select, *index, *index_group; /**< Each may be NULL. */
} tes_record_options;

typedef struct {
    const tes_file *files;
    int file_count;
    const char *folder;
    int64_t steps; /**< Since the input State, or negative to go by... */
    double time;   /**< ...this, in ps, or if that is 0 by the default. */
    tes_record_options records;
    const char *topology; /**< A PDB file to cut to the selection, or NULL. */

    double checkpoint_every, max_time;   /**< In seconds; the second may be infinite. */
    double start;                        /**< The job's, by MPI_Wtime(). */
    const volatile sig_atomic_t *signal; /**< Not 0 once this rank has been told to stop. */

    const char *const *command; /**< For the log; ends with NULL. */
    FILE *console;              /**< Where rank 0 shows progress, or NULL. */
} tes_run_options;

/** Gives TES_STOPPED if a signal or the time ends it early. Collective. */
TES_NODISCARD tes_status tes_run(MPI_Comm comm, const tes_options *options,
                                 const tes_run_options *run_options, tes_error *err);

#endif
