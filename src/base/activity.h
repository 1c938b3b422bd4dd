/* Tells what a long wait is for. A thread prints a line now and then, so the work need not. Every
 * function accepts NULL, and then does nothing. All local, and safe on any thread. */
#ifndef TES_BASE_ACTIVITY_H
#define TES_BASE_ACTIVITY_H

#include <stdio.h>

#include "base/portable.h"

typedef struct tes_activity tes_activity;

/** An activity that ends within `pause` seconds is never shown. */
tes_activity *tes_activity_open(FILE *file, double pause);

/** Starts an activity in place of any other. */
void tes_activity_begin(tes_activity *activity, const char *format, ...) TES_PRINTF(2);

/** Adds to how much of it is done, and to how much there is to do, in any one unit. */
void tes_activity_add(tes_activity *activity, int64_t done, int64_t total);

void tes_activity_end(tes_activity *activity);

void tes_activity_close(tes_activity *activity);

#endif
