/* The files that grow during a run: the table of energies, which rank 0 writes, and the
 * trajectories, which many ranks do. Collective unless marked. */
#ifndef TES_RUN_RECORDS_H
#define TES_RUN_RECORDS_H

#include "run/log.h"
#include "run/trajectory_plan.h"

/** How a growing file ends at a checkpoint. */
typedef struct {
    int64_t bytes;
    uint64_t end; /**< A hash of its last bytes. */
} tes_file_mark;

/** Start with the first four members set, and the rest zero. */
typedef struct {
    tes_simulation *sim;
    const tes_run_options *options;
    const tes_run_formats *formats;
    const char *folder;
    tes_trajectory_plan plan;
    /** On rank 0: the table's, the trajectories', and then the second table's. */
    tes_file_mark mark[2 + TES_MOST_TRAJECTORY_FILES];
    tes_output table;
    const char *second_table_name; /**< Of a table whose rows the caller writes, or NULL. */
    tes_output second_table;
    tes_trajectory *trajectory; /**< NULL until the files are open. */
    bool has_open_frame; /**< Whether a frame's last bytes wait for all ranks' other writes. */
} tes_records;

/** Takes the files' marks from a checkpoint. Refuses files that no longer hold what they did then,
 * but accepts that one is gone. For rank 0, with the plan made. */
TES_NODISCARD tes_status tes_records_check(tes_records *records, const tes_checkpoint_reader *saved,
                                           tes_error *err);

/** Opens the files, and cuts them back to their marks. Sets `restarted` on rank 0 if one was gone.
 */
TES_NODISCARD tes_status tes_records_open(tes_records *records, const tes_run_log *run_log,
                                          bool *restarted, tes_error *err);

/** Waits until all frames are whole in their files. */
TES_NODISCARD tes_status tes_records_finish_frames(tes_records *records, tes_error *err);

/** Waits until all rows and frames are on the disk, and notes on rank 0 how the files end. */
TES_NODISCARD tes_status tes_records_mark(tes_records *records, tes_error *err);

/** Puts those marks into a checkpoint. Local. */
void tes_records_save_marks(const tes_records *records, tes_checkpoint *head,
                            tes_sections *sections);

/** Local. */
TES_NODISCARD tes_status tes_records_add_row(const tes_records *records,
                                             const tes_energies *energies, tes_error *err);

/** The steps to the next frame after so many, or `limit` if that is less. Local. */
int64_t tes_records_steps_to_frame(const tes_records *records, int64_t done, int64_t limit);

/** The fields of all frames that are due now, each as a bit. Local. */
unsigned tes_records_due_fields(const tes_records *records);

/** Whether those frames need a measurement first. Local. */
bool tes_records_need_forces(const tes_records *records);

/** Queues the frames that are due, with the forces of the last measurement. A failure to write one
 * may show only in a later call. */
TES_NODISCARD tes_status tes_records_add_frames(tes_records *records, tes_error *err);

typedef enum { TES_WRITES_DONE, TES_WRITES_QUEUED, TES_WRITES_FAILED } tes_write_progress;

/** How this rank's writes stand. Local. */
tes_write_progress tes_records_progress(const tes_records *records);

/** Given the greatest progress of any rank, ends the open frame or gives the failure. */
TES_NODISCARD tes_status tes_records_follow(tes_records *records, tes_write_progress worst,
                                            tes_error *err);

/** Closes the files. Returns `status` if that is a failure already. Local. */
TES_NODISCARD tes_status tes_records_close(tes_records *records, tes_status status, tes_error *err);

#endif
