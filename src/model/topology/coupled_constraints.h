/* Constraints that fit no update group. Local. */
#ifndef TES_MODEL_TOPOLOGY_COUPLED_CONSTRAINTS_H
#define TES_MODEL_TOPOLOGY_COUPLED_CONSTRAINTS_H

#include "model/topology/groups.h"

/** Fills what the model knows of them: their count, patches and eigenvalues, and any singular atom.
 */
void tes_find_coupled_constraints(const tes_input *input, const tes_grouping *grouping,
                                  tes_model *model);

#endif
