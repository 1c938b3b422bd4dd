/* A run's log, to which every job adds. Local. On ranks other than 0 it has no files, and does
 * nothing. */
#ifndef TES_ENGINE_JOURNAL_H
#define TES_ENGINE_JOURNAL_H

#include "engine/run.h"

typedef struct {
    tes_output log;
    FILE *console, *notices; /**< Each may be NULL. */
} tes_journal;

/** A line for the log and the console. */
void tes_journal_note(const tes_journal *journal, const char *topic, const char *format, ...)
    TES_PRINTF(3);

/** A line for the log and the notices. */
void tes_journal_warn(const tes_journal *journal, const char *format, ...) TES_PRINTF(2);

/** Starts a job's part: the program, the machine, the input and every setting. `inputs` are by kind
 * of file. */
void tes_journal_begin(const tes_journal *journal, const tes_simulation *sim,
                       const tes_run_options *options, const char *const *inputs,
                       const tes_checkpoint *identity);

/** The time in each phase. Collective. */
void tes_journal_timing(const tes_journal *journal, tes_simulation *sim);

/** Ends a job's part, in which it took so many steps and seconds. */
void tes_journal_end(const tes_journal *journal, const tes_simulation *sim, tes_status status,
                     const tes_error *err, int64_t steps, double seconds);

#endif
