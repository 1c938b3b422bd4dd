/* Where the atoms would go on any number of ranks, worked out on one. Local. */
#ifndef TES_ENGINE_SURVEY_H
#define TES_ENGINE_SURVEY_H

#include "engine/load.h"

/** Moves the walls as a run would, taking work to be in proportion to atoms, and adds the atoms and
 *  the halo to every rank's load. A large system is sampled. `parcels` are tes_model_build()'s. */
void tes_survey(const tes_model *model, const tes_parcel *parcels, const tes_layout *layout,
                tes_domain *domain, tes_load *loads);

#endif
