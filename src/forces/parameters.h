/* The global parameters, which the modules share, and how they change in a live simulation. All
 * local. */
#ifndef TES_FORCES_PARAMETERS_H
#define TES_FORCES_PARAMETERS_H

#include "forces/module.h"

/** Gives the back end the model's parameter buffer and schedules, if any force reads them. */
void tes_upload_params(tes_forces *forces);

/** Queues the pass that sets the scheduled parameters for the step state's step. */
void tes_queue_schedules(tes_forces *forces);

/** Sets the scheduled parameters in the model, for so many steps after the input State. */
void tes_follow_schedules(tes_model *model, int64_t steps);

/** Gives each global parameter a value, unless that is NaN. Those that change must have been marked
 *  as varying before the model was built. */
void tes_set_parameters(tes_forces *forces, const double *values);

/** Copies the model's whole parameter buffer again, which may move it. Local. */
void tes_renew_params(tes_forces *forces);

#endif
