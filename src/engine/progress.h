/* The progress line of a run. All local. */
#ifndef TES_ENGINE_PROGRESS_H
#define TES_ENGINE_PROGRESS_H

#include <stdio.h>

#include "base/portable.h"

typedef struct {
    FILE *file;           /**< NULL for silence. */
    int64_t first, total; /**< The steps done before this job, and in the end. */
    double dt;
    bool in_place;
    double start, next; /**< Wall times. */
} tes_progress;

double tes_ns_per_day(double dt, int64_t steps, double seconds);

tes_progress tes_progress_start(FILE *file, int64_t first, int64_t total, double dt);

/** Shows the line if that is due: in place on a terminal, and ever more rarely in a batch log. */
void tes_progress_show(tes_progress *progress, int64_t steps);

/** Ends a terminal's line. */
void tes_progress_end(const tes_progress *progress);

#endif
