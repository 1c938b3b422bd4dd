/* A simulation's force modules as a whole. Collective unless marked. */
#ifndef TES_FORCES_FORCES_H
#define TES_FORCES_FORCES_H

#include "forces/module.h"

/** Makes the modules that the model needs. The arguments are borrowed. */
void tes_forces_init(tes_forces *forces, tes_model *model, tes_run_plan *plan,
                     tes_partition *partition, const tes_force_setup *setup);

/** Call it before the back end is destroyed. Accepts a zeroed one. Local. */
void tes_forces_free(tes_forces *forces);

/** Once the owned atoms and the ghosts have new slots, with no force on them. */
TES_NODISCARD tes_status tes_forces_repartition(tes_forces *forces, tes_error *err);

/** Changes the box, and leaves the atoms where they are. Local. */
void tes_set_box(tes_forces *forces, const tes_box *box);

/** The part of that which suits the lists and the modules to the view's box. It may be recorded in
 * a step graph. Local. */
void tes_follow_box(tes_forces *forces);

/** Tells of any module's failure since the last call. */
TES_NODISCARD tes_status tes_forces_check(tes_forces *forces, tes_error *err);

/** Readies the schedules and the modules for a step. Returns whether the step graphs have gone
 * stale. */
bool tes_forces_before_step(tes_forces *forces, int64_t step);

#endif
