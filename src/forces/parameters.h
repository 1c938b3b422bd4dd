/* The global parameters, which the modules share, and how they change in a live simulation. All
 * local. */
#ifndef TES_FORCES_PARAMETERS_H
#define TES_FORCES_PARAMETERS_H

#include "forces/module.h"

/** Lists where the topology's tables hold each offset target, for the back end to apply offsets. */
void tes_upload_offsets(tes_forces *forces);

/** Queues that, from the back end's parameter buffer. It may be replayed from a step graph. */
void tes_queue_offsets(tes_forces *forces);

/** Queues a change of the global parameters to values in the back end's memory, of which NaN keeps
 *  the present one. The model must have them already. It may be replayed from a graph. */
void tes_queue_parameters(tes_forces *forces, const double *values, bool applies_offsets);

/** Gives each global parameter a value, unless that is NaN. Those that change must have been marked
 *  as varying before the model was built. */
void tes_set_parameters(tes_forces *forces, const double *values);

/** Copies the model's whole parameter buffer again, which may move it. Local. */
void tes_renew_params(tes_forces *forces);

#endif
