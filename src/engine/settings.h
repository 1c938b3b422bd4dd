/* Merging the options into the input. */
#ifndef TES_ENGINE_SETTINGS_H
#define TES_ENGINE_SETTINGS_H

#include "engine/simulation.h"

/** Completes input->integrator from the options, and tells of what will have no effect. Local. */
TES_NODISCARD tes_status tes_apply_options(const tes_options *options, tes_input *input,
                                           tes_error *err);

#endif
