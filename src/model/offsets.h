/* Folds the global parameters into the particles and exceptions that depend on them. Local. */
#ifndef TES_MODEL_OFFSETS_H
#define TES_MODEL_OFFSETS_H

#include "model/model.h"

/** Applies the offsets to the System. Also fills the model's offset targets, and the nonbonded
 *  sets' tails, which OpenMM takes at the parameters' defaults. */
TES_NODISCARD tes_status tes_apply_offsets(tes_system *system, tes_model *model, tes_error *err);

/** A NonbondedForce's tail, from a System whose offsets have not been applied. */
double tes_tail_of(const tes_system *system, int nb_set, int64_t copies);

/** Stores each offset target's parameters under these global ones, of which a NaN counts as loaded.
 *  False if a sigma or an epsilon falls below 0. */
bool tes_apply_live_offsets(const tes_live_parameters *live_parameters, const double *values,
                            tes_input_nonbonded *set);

/** Whether these global parameters leave every sigma and epsilon at 0 or above. */
bool tes_offsets_hold(const tes_live_parameters *live_parameters, const double *values);

#endif
