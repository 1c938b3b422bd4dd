/* The files that grow during a run: the table of energies, and the trajectories. Their files are
 * rank 0's. Local unless marked. */
#ifndef TES_ENGINE_RECORDS_H
#define TES_ENGINE_RECORDS_H

#include "engine/journal.h"
#include "io/scribe.h"
#include "io/selection.h"

/** Zero all but the first three. */
typedef struct {
    tes_simulation *sim;
    const tes_record_options *options;
    const char *folder;
    tes_selection selection;
    tes_output table;

    tes_trajectory trajectory[TES_GROWING_FILES - TES_POSITIONS_FILE];
    tes_scribe *scribe;
} tes_records;

/** Reads the selection and checks the formats' limits. Touches no file of the run. For rank 0, like
 * the next three. */
TES_NODISCARD tes_status tes_records_plan(tes_records *records, tes_error *err);

/** Refuses files that no longer hold what they did at a checkpoint. One that is gone is no
 * obstacle. */
TES_NODISCARD tes_status tes_records_check(const tes_records *records, const tes_checkpoint *saved,
                                           tes_error *err);

/** Opens the files, and cuts them back to a checkpoint. Sets `restarted` if one was gone. */
TES_NODISCARD tes_status tes_records_open(tes_records *records, const tes_checkpoint *saved,
                                          const tes_journal *journal, bool *restarted,
                                          tes_error *err);

/** Waits until all so far is on the disk, and notes how the files end. */
TES_NODISCARD tes_status tes_records_mark(tes_records *records, tes_checkpoint *head,
                                          tes_error *err);

TES_NODISCARD tes_status tes_records_add_row(const tes_records *records,
                                             const tes_energies *energies, tes_error *err);

/** Whether a frame needs a measurement first. */
bool tes_records_need_forces(const tes_records *records);

/** A failure shows in a later call. Forces are those of the last measurement. Collective. */
void tes_records_add_frame(tes_records *records);

/** Returns `status` if that is a failure already. */
TES_NODISCARD tes_status tes_records_close(tes_records *records, tes_status status, tes_error *err);

#endif
