/* A job: the part of a run that one start of the program carries out. Collective. */
#ifndef TES_RUN_JOB_H
#define TES_RUN_JOB_H

#include "run/folder.h"
#include "run/records.h"

/** Files are open on rank 0 only. */
typedef struct {
    MPI_Comm comm;
    bool is_root;
    tes_run_options *options; /**< tes_job_start() fills in the defaults. */
    tes_simulation *sim;
    const tes_plugins *plugins;
    int64_t steps; /**< The count at which the run ends. */
    tes_folder folder;
    tes_run_log run_log;
    tes_records records;
    /** The checkpoint last saved or resumed from. Before that, only the run's fingerprints. */
    tes_checkpoint head;
    const tes_run_formats *formats;
    const tes_state_names *states;
    double saved_at, saving_time;
    bool reloads; /**< Whether it has stopped only to resume in double precision. */

    tes_energies energies;
    int64_t measured; /**< The step count at which `energies` hold, or -1. */
} tes_job;

/* resume.c */

/** Loads the input and any checkpoint, checks that the folder's files belong to this run, and only
 * then changes them. Stores whether there is anything left to do. */
TES_NODISCARD tes_status tes_job_start(tes_job *job, const tes_options *options, bool *has_work,
                                       tes_error *err);

/* job.c */

/** Evaluates `energies` and the forces, unless that has been done at this step. */
TES_NODISCARD tes_status tes_job_measure(tes_job *job, tes_error *err);

/** Writes a checkpoint, which comes before its step's row and frame. */
TES_NODISCARD tes_status tes_job_save(tes_job *job, tes_error *err);

/** Writes the present State to a file of the folder, in the format that the options ask for. */
TES_NODISCARD tes_status tes_job_write_state(tes_job *job, const char *name, bool is_measured,
                                             tes_error *err);

#endif
