/* Capacities: sizes of messages, launches and arrays that step graphs take by value, and that
 * therefore leave room for the counts to change. Local. */
#ifndef TES_BACKEND_CAPACITY_H
#define TES_BACKEND_CAPACITY_H

#include "backend/backend.h"

/** The room to leave in a message of so many atoms. Every host finds the same. */
int tes_message_margin(int atoms);

/** The room to leave in a launch for so many items. */
int tes_launch_margin(int items);

/** A first capacity for a count, which is 0 for 0. */
int tes_capacity_for(int count, int margin);

/** Replaces a capacity that the count has outgrown or fallen far below, and then makes the step
 *  graphs stale. */
void tes_fit_capacity(tes_backend *backend, int *capacity, int count, int margin);

#endif
