/* From files and options to what is to be run. Local. */
#ifndef TES_ENGINE_SETTINGS_H
#define TES_ENGINE_SETTINGS_H

#include "engine/options.h"

/** Checks the input, applies the options, and builds the model as tes_model_build() does. If there
 * is no seed it takes `picked`, or picks one if that is 0. Empties `input`. */
TES_NODISCARD tes_status tes_take_input(tes_input *input, const tes_options *options,
                                        uint64_t picked, tes_model *model,
                                        tes_integrator *integrator, tes_parcel **parcels,
                                        tes_error *err);

#endif
