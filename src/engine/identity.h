/* What makes a job part of the same run as a checkpoint. All local. */
#ifndef TES_ENGINE_IDENTITY_H
#define TES_ENGINE_IDENTITY_H

#include "engine/run.h"
#include "io/selection.h"

/** Fills in the fingerprints of the files, and of the options that change the physics. */
void tes_identify_input(const tes_input *input, const tes_options *options, tes_checkpoint *own);

/** Likewise of those that shape the output. */
void tes_identify_records(const tes_record_options *options, const tes_selection *selection,
                          const tes_variation *variation, tes_checkpoint *own);

extern const char TES_FOLDER_ADVICE[];

/** `place` is the checkpoint's folder or file, and a refusal ends with the `advice`. */
TES_NODISCARD tes_status tes_check_same_input(const char *place, const char *advice,
                                              const tes_checkpoint *saved,
                                              const tes_checkpoint *own, const tes_input *input,
                                              const int copies[3], tes_error *err);

TES_NODISCARD tes_status tes_check_same_records(const char *folder, const tes_checkpoint *saved,
                                                const tes_checkpoint *own, tes_error *err);

#endif
