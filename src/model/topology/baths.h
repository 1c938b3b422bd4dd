/* Assigns the particles to the integrator's thermostats (see system/baths/baths.h). Local. */
#ifndef TES_MODEL_TOPOLOGY_BATHS_H
#define TES_MODEL_TOPOLOGY_BATHS_H

#include "model/topology/groups.h"

/** Gives each atom its thermostat and partner, joins each pair in one migration group, and fills
 *  the model's baths. */
TES_NODISCARD tes_status tes_find_baths(const tes_input *input, tes_grouping *grouping,
                                        tes_model *model, tes_error *err);

#endif
