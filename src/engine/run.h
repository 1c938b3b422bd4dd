/* A run of dynamics with its output folder. */
#ifndef TES_ENGINE_RUN_H
#define TES_ENGINE_RUN_H

#include "engine/simulation.h"

typedef struct {
    const char *folder;
    int64_t steps;
    int64_t report_every, trajectory_every; /**< 0 for never. */
    char *const *command;                   /**< For the log; ends with NULL. */
    FILE *console;                          /**< Where rank 0 shows progress, or NULL. */
    FILE *notices;                          /**< Likewise for warnings. */
} tes_run_options;

/** Writes run.log, energy.csv, trajectory.dcd and final.xml, or last-good.xml if the run becomes
 *  unstable. Refuses a folder that holds any of
 *  them. Collective. */
TES_NODISCARD tes_status tes_run(tes_simulation *sim, const tes_run_options *options,
                                 tes_error *err);

#endif
