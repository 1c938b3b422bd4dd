/* Trying direct exchange on the job's own forces. */
#ifndef TES_ENGINE_TRANSPORT_TRIAL_H
#define TES_ENGINE_TRANSPORT_TRIAL_H

#include "engine/simulation.h"

/** Puts the back end's open inboxes in use if they reproduce NCCL's forces and, unless the options
 *  demand them, are faster. Otherwise fails with the reason. It changes no result. Collective. */
TES_NODISCARD tes_status tes_try_direct(tes_simulation *sim, const tes_options *options,
                                        tes_error *err);

#endif
