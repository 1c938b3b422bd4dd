#include "run/job.h"

#include <stdlib.h>

#include "setup/plugins.h"

void tes_job_init(tes_job *job, MPI_Comm comm, const tes_options *options,
                  tes_run_options *run_options)
{
    *job = (tes_job){.comm = comm,
                     .is_root = tes_rank(comm) == 0,
                     .options = run_options,
                     .plugins = options->plugins,
                     .folder = {.path = run_options->folder,
                                .notices = options->notices,
                                .signal = run_options->signal,
                                .activity = options->activity},
                     .decided.to_keep = tes_input_empty(),
                     .measured = -1};
    if (job->is_root)
        job->run_log = (tes_run_log){.console = run_options->console, .notices = options->notices};
}

tes_status tes_job_close(tes_job *job, tes_status status, tes_error *err)
{
    tes_activity_end(job->folder.activity);
    tes_input_free(&job->decided.to_keep);
    status = tes_records_close(&job->records, status, err);
    tes_free_trajectory_ranges(&job->options->records);
    tes_notices_log_to(job->options->notices, NULL);
    status = tes_output_close(&job->run_log.log, status, err);
    tes_folder_close(&job->folder);
    tes_simulation_destroy(job->sim);
    job->sim = NULL;
    return tes_agree(job->comm, status, err);
}

tes_status tes_job_measure(tes_job *job, tes_error *err)
{
    const int64_t done = tes_simulation_steps(job->sim);
    if (job->measured != done) TES_TRY(tes_simulation_measure(job->sim, &job->energies, err));
    job->measured = done;
    return TES_OK;
}

static tes_status write_checkpoint(tes_job *job, tes_checkpoint *head, const tes_output *output,
                                   tes_error *err)
{
    tes_sections sections = {0};
    tes_status status = tes_plugins_save(job->plugins, &sections, err);
    tes_records_save_marks(&job->records, head, &sections);
    tes_simulation_add_stage(job->sim, head, true, &sections);
    if (status == TES_OK) status = tes_simulation_save(job->sim, head, &sections, output, err);
    free(sections.at);
    return status;
}

static tes_status begin_file(const tes_job *job, const char *name, tes_output *output,
                             tes_error *err)
{
    tes_activity_begin(tes_simulation_activity(job->sim), "writing %s/%s", job->folder.path, name);
    return TES_ON_ROOT(job->comm, tes_output_open_temporary(output, job->folder.path, name, err),
                       err);
}

static tes_status end_file(const tes_job *job, tes_output *output, const char *backup,
                           tes_status status, tes_error *err)
{
    status = tes_agree(job->comm, tes_output_commit(output, backup, status, err), err);
    tes_activity_end(tes_simulation_activity(job->sim));
    return status;
}

/* Measuring first keeps a state that has blown up from replacing a good checkpoint. */
tes_status tes_job_save(tes_job *job, tes_error *err)
{
    const double start = MPI_Wtime();
    TES_TRY(tes_job_measure(job, err));
    TES_TRY(tes_records_mark(&job->records, err));
    tes_checkpoint head = job->head;
    head.potential_energy = job->energies.potential;
    tes_output output = {0};
    tes_status status = begin_file(job, TES_CHECKPOINT, &output, err);
    if (status == TES_OK) status = write_checkpoint(job, &head, &output, err);
    TES_TRY(end_file(job, &output, TES_PREVIOUS_CHECKPOINT, status, err));
    job->head = head;
    job->saved_at = MPI_Wtime();
    job->saving_time = job->saved_at - start;
    return TES_OK;
}

tes_status tes_job_write_state(tes_job *job, const char *name, bool is_measured, tes_error *err)
{
    tes_output output = {0};
    tes_checkpoint head = job->head;
    tes_status status = begin_file(job, name, &output, err);
    if (status == TES_OK)
        status = job->states == &TES_SAVED_STATES
                     ? write_checkpoint(job, &head, &output, err)
                     : job->formats->write_state(job->sim, is_measured, &output, err);
    return end_file(job, &output, NULL, status, err);
}
