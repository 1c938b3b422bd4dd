/* Turns the System's terms into patterns (see model/topology.h). */
#ifndef TES_MODEL_PATTERNS_H
#define TES_MODEL_PATTERNS_H

#include "model/groups.h"

/** Fills the model's pattern and term tables, and stores each atom's pattern. Local. */
TES_NODISCARD tes_status tes_find_patterns(const tes_system *system, const tes_grouping *grouping,
                                           tes_model *model, int32_t *pattern_of, tes_error *err);

#endif
