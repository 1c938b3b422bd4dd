/* Saving a simulation between two list intervals, and restoring it. On the same ranks, in the same
 * precision and with the same mesh, the steps then go on exactly as they would have. */
#ifndef TES_ENGINE_CHECKPOINT_H
#define TES_ENGINE_CHECKPOINT_H

#include "engine/start/placing.h"

/** Takes the place of planning the space, dealing out the atoms and starting the dynamics.
 * Collective. */
TES_NODISCARD tes_status tes_restore(tes_simulation *sim, const tes_checkpoint_reader *saved,
                                     const tes_input_atoms *atoms, tes_error *err);

#endif
