/* What the many-body forces add to a rank's load (see kernels/many_body.h). Local. */
#ifndef TES_PLAN_MANY_BODY_LOAD_H
#define TES_PLAN_MANY_BODY_LOAD_H

#include "plan/load.h"

/** Their bodies' and lists' bytes, where the targets are mixed evenly with the other atoms. */
double tes_many_body_memory(const tes_model *model, const tes_run_plan *plan, const tes_load *load);

/** The table's two sums in a step. */
tes_traffic tes_many_body_traffic(const tes_model *model, const tes_run_plan *plan);

#endif
