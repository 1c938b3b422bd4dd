/* A run's log, to which every job adds. Local. On ranks other than 0 it has no files, and does
 * nothing. */
#ifndef TES_RUN_LOG_H
#define TES_RUN_LOG_H

#include "run/run.h"

typedef struct {
    tes_output log;
    FILE *console, *notices; /**< Each may be NULL. */
} tes_run_log;

/** Writes a line to the log and the console. */
void tes_run_log_note(const tes_run_log *run_log, const char *topic, const char *format, ...)
    TES_PRINTF(3);

/** Writes a warning to the notices, and so to the log. */
void tes_run_log_warn(const tes_run_log *run_log, const char *format, ...) TES_PRINTF(2);

/** Writes the program's versions, the date, the host and the command to a log. */
void tes_describe_job(const char *software, const char *const *command, FILE *file);

/** Starts a job's part of the log: the program, the machine, the input, every setting and the
 * notices. `inputs` are by kind of file. */
void tes_run_log_begin(const tes_run_log *run_log, const tes_simulation *sim,
                       const tes_run_options *options, const char *const *inputs,
                       const tes_checkpoint *head);

/** Logs the time in each phase, unless the simulation shares its device. Collective. */
void tes_run_log_timing(const tes_run_log *run_log, tes_simulation *sim);

/** Ends a job's part of the log, with the steps and seconds that it took. */
void tes_run_log_end(const tes_run_log *run_log, const tes_simulation *sim, tes_status status,
                     const tes_error *err, int64_t steps, double seconds);

#endif
