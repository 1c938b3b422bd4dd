/* What the host's model holds of schedules at a given step. All local. */
#ifndef TES_MODEL_SCHEDULES_H
#define TES_MODEL_SCHEDULES_H

#include "model/model.h"

const char *tes_scheduled_name(const tes_model *model, const tes_schedule *schedule);

/** Whether a global parameter has a schedule, or holds a temperature or a pressure that has. */
bool tes_follows_schedule(const tes_model *model, int parameter);

void tes_set_in_model(tes_model *model, int parameter, double value);

/** Sets the scheduled parameters, the barostat's settings and the sums of charges, for so many
 *  steps after the input State. */
void tes_follow_schedules(tes_model *model, int64_t steps);

/** Renews the sums of charges and roots of C6 from each offset target's parameters. The largest
 *  ones cover all that the schedules can make of them, since step graphs hold those. */
void tes_renew_moments(tes_model *model, const tes_input_nonbonded *by_target);

/** Renews the nonbonded sets' moments for the model's present parameters. */
void tes_follow_offsets(tes_model *model);

/** Gives a value to the thermostats' and the barostat's settings that a parameter steers, or that
 *  TES_SCHEDULED_TEMPERATURE or TES_SCHEDULED_PRESSURE stands for. */
void tes_set_controls(tes_model *model, int parameter, double value);

#endif
