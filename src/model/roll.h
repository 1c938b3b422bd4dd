/* Makes the roll (see model/topology.h). Local. */
#ifndef TES_MODEL_ROLL_H
#define TES_MODEL_ROLL_H

#include "model/typing.h"

/** Fills the model's roll, and its far terms and sites. */
void tes_make_roll(const tes_system *system, const tes_grouping *grouping,
                   const tes_typed_term *typed, tes_model *model);

#endif
