/* From the options --states and --schedule to a model's variation. Local. */
#ifndef TES_ENGINE_VARIATION_H
#define TES_ENGINE_VARIATION_H

#include "engine/options.h"

/** Before the model is built, once the time step is known. Marks the parameters that vary. */
TES_NODISCARD tes_status tes_take_variation(const tes_options *options, tes_input *input,
                                            tes_variation *variation, tes_error *err);

/** Of a model that has been given those states. */
TES_NODISCARD tes_status tes_check_states(const tes_options *options, const tes_model *model,
                                          tes_error *err);

#endif
