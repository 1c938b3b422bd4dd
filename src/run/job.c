#include "run/job.h"

#include <stdlib.h>

#include "setup/plugins.h"

tes_status tes_job_measure(tes_job *job, tes_error *err)
{
    const int64_t done = tes_simulation_steps(job->sim);
    if (job->measured != done) TES_TRY(tes_simulation_measure(job->sim, &job->energies, err));
    job->measured = done;
    return TES_OK;
}

/* Measuring first keeps a state that has blown up from replacing a good checkpoint. */
tes_status tes_job_save(tes_job *job, tes_error *err)
{
    const double start = MPI_Wtime();
    TES_TRY(tes_job_measure(job, err));
    tes_checkpoint head = job->head;
    head.potential_energy = job->energies.potential;
    tes_output output = {0};
    tes_sections sections = {0};
    tes_status status = tes_plugins_save(job->plugins, &sections, err);
    if (status == TES_OK) status = tes_records_mark(&job->records, err);
    if (status == TES_OK)
        status = TES_ON_ROOT(
            job->comm, tes_output_open_temporary(&output, job->folder.path, TES_CHECKPOINT, err),
            err);
    tes_records_save_marks(&job->records, &head, &sections);
    if (status == TES_OK) status = tes_simulation_save(job->sim, &head, &sections, &output, err);
    free(sections.at);
    TES_TRY(tes_agree(job->comm, tes_output_commit(&output, TES_PREVIOUS_CHECKPOINT, status, err),
                      err));
    job->head = head;
    job->saved_at = MPI_Wtime();
    job->saving_time = job->saved_at - start;
    return TES_OK;
}
