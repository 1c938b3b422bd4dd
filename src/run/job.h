/* A job: the part of a run that one start of the program carries out. Collective. */
#ifndef TES_RUN_JOB_H
#define TES_RUN_JOB_H

#include "run/folder.h"
#include "run/progress.h"
#include "run/records.h"

/** What rank 0 decides from the input and the folder. */
typedef struct {
    bool resumes, has_work, saves, steps_back;
    bool is_finished; /**< At the step asked for, though without its last checkpoint. */
    bool has_stepped_back;
    const char *inputs[TES_INPUT_FILES];
    tes_input to_keep; /**< The State alone, if the folder lacks it. */
} tes_start_decisions;

/** How a replica's job differs from a lone one, for which all this is zero. */
typedef struct {
    /** Stands in for tes_load_input(). */
    tes_status (*load_input)(void *context, tes_input *input, tes_error *err);
    /** Follows each row of energy.csv and the frames of its step. May be NULL. */
    tes_status (*after_row)(void *context, tes_error *err);
    void *context;
    /** Whether the caller decides when it saves and stops, and from which checkpoint it resumes. */
    bool keeps_step;
    int64_t resumes_at;
} tes_job_role;

/** Files are open on rank 0 only. */
typedef struct {
    MPI_Comm comm;
    bool is_root;
    tes_run_options *options; /**< tes_job_load() fills in the defaults. */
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

    tes_job_role role;
    tes_start_decisions decided;

    tes_energies energies;
    int64_t measured; /**< The step count at which `energies` hold, or -1. */
} tes_job;

/* resume.c. A job starts with tes_folder_open(), and then these three in turn. */

/** Loads the input and any checkpoint. */
TES_NODISCARD tes_status tes_job_load(tes_job *job, const tes_options *options, tes_error *err);

/** Checks that the folder's files belong to this run, and decides whether it has any work left. */
TES_NODISCARD tes_status tes_job_check(tes_job *job, tes_error *err);

/** Opens the files of a job that has work. Nothing before this changes any. */
TES_NODISCARD tes_status tes_job_begin(tes_job *job, tes_error *err);

/* run.c */

/** Writes the row and the frames of the present step, if it has any. */
TES_NODISCARD tes_status tes_job_write_what_is_due(tes_job *job, tes_error *err);

/** Takes the steps up to a count, with the rows and frames before that. */
TES_NODISCARD tes_status tes_job_take_steps(tes_job *job, int64_t end, tes_progress *progress,
                                            tes_error *err);

/** Starts the clock and any progress line. Local. */
tes_progress tes_job_start_progress(const tes_job *job, FILE *console);

/** Logs how the steps have ended, and keeps the last good State of ones that have blown up. */
void tes_job_end(tes_job *job, const tes_progress *progress, double seconds, tes_status status,
                 tes_error *err);

/** Does all the work that a job has begun, or says that it has none. */
TES_NODISCARD tes_status tes_job_run(tes_job *job, tes_error *err);

/* job.c */

/** A job that has nothing open. It borrows both options, and fills in the second's defaults. Local.
 */
void tes_job_init(tes_job *job, MPI_Comm comm, const tes_options *options,
                  tes_run_options *run_options);

/** Closes a job at any stage. Gives `status` if that is a failure already. */
TES_NODISCARD tes_status tes_job_close(tes_job *job, tes_status status, tes_error *err);

/** Evaluates `energies` and the forces, unless that has been done at this step. */
TES_NODISCARD tes_status tes_job_measure(tes_job *job, tes_error *err);

/** Writes a checkpoint, which comes before its step's row and frame. */
TES_NODISCARD tes_status tes_job_save(tes_job *job, tes_error *err);

/** Writes the present State to a file of the folder, in the format that the options ask for. */
TES_NODISCARD tes_status tes_job_write_state(tes_job *job, const char *name, bool is_measured,
                                             tes_error *err);

#endif
