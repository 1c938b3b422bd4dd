/* The progress line of a run. All local. */
#ifndef TES_ENGINE_PROGRESS_H
#define TES_ENGINE_PROGRESS_H

#include <stdio.h>

#include "model/units.h"

/** The time of a step, in the unit in which speeds are told: ns, or tau if time is reduced. */
typedef struct {
    double time;
    const char *unit;
    bool is_ns;
} tes_stride;

tes_stride tes_stride_of(tes_unit_choice units, double dt);

double tes_per_day(tes_stride stride, int64_t steps, double seconds);

typedef struct {
    FILE *file;           /**< NULL for silence. */
    int64_t first, total; /**< The steps done before this job, and in the end. */
    tes_stride stride;
    bool in_place;
    double start, next; /**< Wall times. */
} tes_progress;

tes_progress tes_progress_start(FILE *file, int64_t first, int64_t total, tes_stride stride);

/** Shows the line if that is due: in place on a terminal, and ever more rarely in a batch log. */
void tes_progress_show(tes_progress *progress, int64_t steps);

/** Ends a terminal's line. */
void tes_progress_end(const tes_progress *progress);

#endif
