/* Turns the --schedule options into a model's schedules. All local. */
#ifndef TES_SETUP_SCHEDULES_H
#define TES_SETUP_SCHEDULES_H

#include "model/model.h"
#include "setup/options.h"

/** The option for a name, or NULL. */
const tes_ramp *tes_find_ramp(const tes_options *options, const char *name);

/** TES_REACHES_CONTROLS if no force uses the parameter. */
tes_schedule_reach tes_reach_of_parameter(const tes_system *system, int parameter);

/** Takes the first value of a scheduled temperature or pressure as its option. */
TES_NODISCARD tes_status tes_start_scheduled_controls(const tes_system *system,
                                                      tes_options *options, tes_error *err);

/** Once the integrator, the thermostats and the barostat are settled. Marks the parameters that
 *  vary, and gives the integrator any annealing. */
TES_NODISCARD tes_status tes_take_schedules(const tes_options *options, tes_input *input,
                                            tes_live_parameters *live_parameters, tes_error *err);

/** Refuses schedules that take a sigma or an epsilon below 0. */
TES_NODISCARD tes_status tes_check_scheduled_offsets(const tes_model *model, tes_error *err);

#endif
