/* One job's share of a run. Collective. */
#ifndef TES_ENGINE_JOB_H
#define TES_ENGINE_JOB_H

#include "engine/folder.h"
#include "engine/records.h"

/** Files are open on rank 0 only. */
typedef struct {
    MPI_Comm comm;
    bool is_root;
    tes_run_options *options; /**< Its defaults are filled in on admission. */
    tes_simulation *sim;
    const tes_plugins *plugins;
    int64_t steps; /**< At which the run ends. */
    tes_folder folder;
    tes_journal journal;
    tes_records records;
    tes_checkpoint
        head; /**< The last one saved or resumed from; before that, the run's identity. */
    tes_state_names states;
    double saved_at, saving_time;

    tes_energies energies;
    int64_t measured; /**< The steps at which those hold, or -1. */
} tes_job;

/* admission.c */

/** Loads the input and any checkpoint, checks that the folder's files belong to this run, and only
 * then changes them. Stores whether there is anything left to do. */
TES_NODISCARD tes_status tes_job_admit(tes_job *job, const tes_options *options, bool *has_work,
                                       tes_error *err);

/* job.c */

TES_NODISCARD tes_status tes_job_measure(tes_job *job, tes_error *err);

/** A checkpoint comes before its step's row and frame. */
TES_NODISCARD tes_status tes_job_save(tes_job *job, tes_error *err);

#endif
