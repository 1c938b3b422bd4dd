/* Folds the global parameters into the particles and exceptions that depend on them. Local. */
#ifndef TES_MODEL_OFFSETS_H
#define TES_MODEL_OFFSETS_H

#include "model/model.h"

/** Also fills the dials, and the layers' tails, which OpenMM takes at the parameters' defaults. */
TES_NODISCARD tes_status tes_apply_offsets(tes_system *system, tes_model *model, tes_error *err);

/** Stores each dial's parameters under these global ones, of which a NaN counts as loaded. False if
 *  a sigma or an epsilon falls below 0. */
bool tes_turn_dials(const tes_variation *variation, const double *values, tes_input_nonbonded *set);

/** That verdict alone. */
bool tes_dials_hold(const tes_variation *variation, const double *values);

#endif
