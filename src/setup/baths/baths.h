/* Settles the thermostats for parts of a System from the options. Local. */
#ifndef TES_SETUP_BATHS_BATHS_H
#define TES_SETUP_BATHS_BATHS_H

#include "setup/options.h"

#define TES_DRUDE_GROUPS_NOTE \
    "integrationForceGroups has no effect on a DrudeLangevinIntegrator, as in OpenMM"

/** Leaves the integrator no thermostats unless it takes steps with them. */
TES_NODISCARD tes_status tes_take_baths(const tes_options *options, tes_input *input,
                                        tes_error *err);

#endif
