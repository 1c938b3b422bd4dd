/* Finds the bodies that a change of the box moves rigidly (see tes_division). Local. */
#ifndef TES_MODEL_BODIES_H
#define TES_MODEL_BODIES_H

#include "model/groups.h"

/** Fills the model's bodies and their runs. Virtual sites belong to none: they are placed anew. */
void tes_find_bodies(const tes_input *input, const tes_grouping *grouping, tes_model *model);

#endif
