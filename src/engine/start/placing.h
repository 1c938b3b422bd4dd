/* Giving a new simulation its atoms, from the input or a checkpoint. All collective. */
#ifndef TES_ENGINE_START_PLACING_H
#define TES_ENGINE_START_PLACING_H

#include "engine/simulation.h"
#include "setup/input_atoms.h"

/** Plans the space, and deals out the input's atoms. */
TES_NODISCARD tes_status tes_place_input_atoms(tes_simulation *sim, const tes_input_atoms *atoms,
                                               tes_error *err);

/** Deals out a checkpoint's atoms. */
TES_NODISCARD tes_status tes_place_saved_atoms(tes_simulation *sim, const tes_input_atoms *atoms,
                                               const tes_checkpoint_reader *saved, tes_error *err);

#endif
