/* Folds the global parameters into the particles and exceptions that depend on them. Local. */
#ifndef TES_MODEL_OFFSETS_H
#define TES_MODEL_OFFSETS_H

#include "model/model.h"

/** Also fills the layers' tails, which OpenMM takes at the parameters' defaults. */
TES_NODISCARD tes_status tes_apply_offsets(tes_system *system, tes_model *model, tes_error *err);

#endif
