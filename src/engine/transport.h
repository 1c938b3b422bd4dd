/* Choosing between NCCL and direct exchange, by trying the latter on the job's own forces. */
#ifndef TES_ENGINE_TRANSPORT_H
#define TES_ENGINE_TRANSPORT_H

#include "engine/simulation.h"

/** Sets the plan's `transport`, once the atoms are partitioned and before any step. It changes no
 *  result. Fails only if the options demand direct exchange. Collective. */
TES_NODISCARD tes_status tes_choose_transport(tes_simulation *sim, const tes_options *options,
                                              tes_error *err);

#endif
