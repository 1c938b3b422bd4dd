/* Looks at all atoms of an input whose State has only some (see system/repeats.h). Many ranks share
 * that, and the findings do not depend on how many. All collective. */
#ifndef TES_SETUP_SURVEY_H
#define TES_SETUP_SURVEY_H

#include "setup/options.h"

/** Checks the atoms' names and distances, and completes the State's survey, origin and fingerprint.
 *  `input` counts on rank 0 only. */
TES_NODISCARD tes_status tes_survey_input(MPI_Comm comm, const tes_options *options,
                                          tes_input *input, tes_error *err);

/** Gives every rank its own copy of rank 0's repeats. */
void tes_broadcast_repeats(MPI_Comm comm, tes_repeats *repeats);

#endif
