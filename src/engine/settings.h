/* From files and options to what is to be run. Local. */
#ifndef TES_ENGINE_SETTINGS_H
#define TES_ENGINE_SETTINGS_H

#include "engine/options.h"

/** Adds to `input`, which the caller releases, also on failure. */
TES_NODISCARD tes_status tes_read_input(char *const *paths, int path_count, tes_input *input,
                                        tes_error *err);

/** Checks the input, applies the options, and builds the model as tes_model_build() does. Picks a
 *  seed if there is none. Empties `input`. */
TES_NODISCARD tes_status tes_take_input(tes_input *input, const tes_options *options,
                                        tes_model *model, tes_integrator *integrator,
                                        tes_parcel **parcels, tes_error *err);

#endif
