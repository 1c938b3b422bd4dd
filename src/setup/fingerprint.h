/* The fingerprints that tell whether a job belongs to the same run as a checkpoint. All local. */
#ifndef TES_SETUP_FINGERPRINT_H
#define TES_SETUP_FINGERPRINT_H

#include "io/checkpoint/checkpoint.h"
#include "kernels/live_parameters.h"
#include "setup/options.h"

/** Fills in the fingerprints of the files, and of the options that change the physics. */
void tes_fingerprint_input(const tes_input *input, const tes_options *options, tes_checkpoint *own);

/** Fills in the fingerprint of the options that shape energy.csv and the trajectories. There
 * is a selection for each of those. */
void tes_fingerprint_records(const tes_record_options *options, const tes_selection *selections,
                             const tes_live_parameters *live_parameters, tes_checkpoint *own);

extern const char TES_FOLDER_ADVICE[];

/** Whether a checkpoint was made with the input's file of this kind. */
bool tes_is_same_file(const tes_checkpoint *saved, const tes_input *input, int file);

/** Refuses a checkpoint of other files or physics options. `place` is its folder or file, and a
 * refusal ends with the `advice`. */
TES_NODISCARD tes_status tes_check_same_input(const char *place, const char *advice,
                                              const tes_checkpoint *saved,
                                              const tes_checkpoint *own, const tes_input *input,
                                              const int copies[3], tes_error *err);

/** Refuses a checkpoint of a run with other output options. */
TES_NODISCARD tes_status tes_check_same_records(const char *folder, const tes_checkpoint *saved,
                                                const tes_checkpoint *own, tes_error *err);

#endif
