/* Steps under the schedules of forces. A step *switches* if it has other parameters than the step
 * before. It then applies their offsets, and adds the change in energy to the work. All local. */
#ifndef TES_FORCES_SWITCHING_H
#define TES_FORCES_SWITCHING_H

#include "forces/module.h"

/** Gives the back end the schedules, and declares their state. */
void tes_start_switching(tes_forces *forces, const tes_force_setup *setup);

/** Whether a step switches, by its number. */
bool tes_step_switches(const tes_forces *forces, int64_t step);

/** Whether so many steps from `step` on all switch, or none does. */
bool tes_steps_switch_alike(const tes_forces *forces, int64_t step, int steps);

/** Before a step is queued or replayed. Returns whether it has made the step graphs stale. */
bool tes_prepare_switch(tes_forces *forces, int64_t step);

/** Queues the passes that set the scheduled parameters for the step state's step. */
void tes_queue_schedules(tes_forces *forces, const tes_force_request *request);

/** Zeroes the sums before and after a switch, and returns the first. */
double *tes_clear_switching_sums(tes_forces *forces);

/** Queues the pass that adds the difference of their energies to the work. */
void tes_queue_work(tes_forces *forces);

#endif
