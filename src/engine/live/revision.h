/* Giving the forces of a live simulation other parameters, in place. Collective. Each function
 * stores whether it could, and otherwise leaves the simulation as it was. */
#ifndef TES_ENGINE_LIVE_REVISION_H
#define TES_ENGINE_LIVE_REVISION_H

#include "engine/simulation.h"
#include "system/edits/edits.h"

/** Overwrites just the numbers that have changed. The System and its revisions count on rank 0. */
TES_NODISCARD tes_status tes_overwrite_values(tes_simulation *sim, const tes_system *revised,
                                              const tes_revision *revisions, int count,
                                              bool *is_done, tes_error *err);

/** Builds the model of a revised input on the host, and takes its tables. `input` counts on rank 0,
 * and may be emptied. The options are those that the simulation was made with. */
TES_NODISCARD tes_status tes_replace_tables(tes_simulation *sim, tes_input *input,
                                            const tes_options *options, bool *is_done,
                                            tes_error *err);

#endif
