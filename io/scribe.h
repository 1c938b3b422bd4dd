/* A thread that writes frames to trajectories while the steps go on. Callers wait only when its
 * queue is full. All local. */
#ifndef TES_IO_SCRIBE_H
#define TES_IO_SCRIBE_H

#include "io/trajectory.h"

typedef struct tes_scribe tes_scribe;

/** The trajectories are borrowed, and the thread's alone from a frame's start until a wait. */
tes_scribe *tes_scribe_start(tes_trajectory *trajectories, int count);

enum { TES_SCRIBE_ROOM = 1 << 16 };

/** Room for that many values. */
tes_dvec *tes_scribe_room(tes_scribe *scribe);

/* As in tes_format. Each trajectory gets the fields that it has. `values` are from
 * tes_scribe_room(), and go back with the call. */
void tes_scribe_begin(tes_scribe *scribe, const tes_frame *frame);
void tes_scribe_put(tes_scribe *scribe, tes_field field, int64_t first, int count,
                    tes_dvec *values);
void tes_scribe_end(tes_scribe *scribe);

/** The first failure so far, after which nothing more is written. Accepts NULL, like the next. */
TES_NODISCARD tes_status tes_scribe_check(tes_scribe *scribe, bool waits, tes_error *err);

/** Finishes the queue first. */
void tes_scribe_stop(tes_scribe *scribe);

#endif
