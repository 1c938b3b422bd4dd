/* From the options --states and --schedule to a model's live parameters. Local. */
#ifndef TES_SETUP_LIVE_PARAMETERS_H
#define TES_SETUP_LIVE_PARAMETERS_H

#include "setup/options.h"

/** Reads the states and schedules, and marks the parameters that vary. Call it before the model is
 * built, once the time step is known. */
TES_NODISCARD tes_status tes_take_live_parameters(const tes_options *options, tes_input *input,
                                                  tes_live_parameters *live_parameters,
                                                  tes_error *err);

/** Refuses a state in which the model's offsets would take a sigma or an epsilon below 0. */
TES_NODISCARD tes_status tes_check_states(const tes_options *options, const tes_model *model,
                                          tes_error *err);

/** Whether a custom force or an offset has this global parameter. */
bool tes_forces_use_parameter(const tes_system *system, int parameter);

#endif
