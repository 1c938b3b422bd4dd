#include "run/replicas/run.h"

#include <inttypes.h>
#include <stdlib.h>

#include "decomp/mpi/cores.h"
#include "run/replicas/log.h"
#include "run/replicas/meetings.h"
#include "run/replicas/start.h"

static tes_status run_and_count(tes_replica_run *run, tes_error *err)
{
    const int64_t first = tes_simulation_steps(run->job.sim);
    const tes_status status = tes_job_run(&run->job, err);
    run->taken += tes_simulation_steps(run->job.sim) - first;
    return status;
}

/* Without exchanges, a replica saves and stops by itself, like a lone run. */
static tes_status run_alone(tes_replica *replica, void *job, tes_error *err)
{
    tes_replica_run *run = tes_run_of_replica(job, replica);
    tes_status status = run_and_count(run, err);
    if (status == TES_STOPPED && run->job.reloads) {
        status = tes_restart_replica(run, err);
        if (status == TES_OK) status = run_and_count(run, err);
    }
    if (status != TES_EUNSTABLE) return status;
    run->loss = *err;
    tes_warn_of_loss(run, err);
    return TES_OK;
}

/* A failure counts for more than a stop, whichever replica has it. */
static tes_status run_apart(tes_replica_job *job, tes_error *err)
{
    tes_replica_set *set = &job->set;
    tes_replicas_work(set, run_alone, job);
    int has_failed = false;
    for (int k = 0; k < set->count; k++)
        has_failed |= set->replica[k].status != TES_OK && set->replica[k].status != TES_STOPPED;
    MPI_Allreduce(MPI_IN_PLACE, &has_failed, 1, MPI_INT, MPI_MAX, job->comm);
    for (int k = 0; k < set->count && has_failed; k++)
        if (set->replica[k].status == TES_STOPPED) set->replica[k].status = TES_OK;
    return tes_replicas_agree(set, err);
}

/* Fails with the first loss, and names the other replicas that are lost. */
static tes_status report_losses(tes_replica_job *job, tes_error *err)
{
    tes_replica_set *set = &job->set;
    int *is_lost = tes_allocate((size_t)set->table.rows, sizeof *is_lost);
    for (tes_replica_run *run = job->run; run < job->run + set->count; run++) {
        if (run->loss.status == TES_OK && tes_is_lost(job, run->replica))
            tes_error_set(&run->loss, TES_EUNSTABLE, "it blew up in an earlier job; see %s/%s",
                          run->folder, TES_LOG);
        run->replica->err = run->loss;
        run->replica->status = run->loss.status;
        is_lost[run->replica->number] = run->loss.status != TES_OK;
    }
    MPI_Allreduce(MPI_IN_PLACE, is_lost, set->table.rows, MPI_INT, MPI_MAX, job->comm);
    const tes_status status = tes_replicas_agree(set, err);
    for (int k = 0, found = 0; k < set->table.rows; k++)
        if (is_lost[k] && found++ > 0)
            tes_error_add(err, "%s %d", found == 2 ? "\n  other replicas that blew up:" : ",", k);
    free(is_lost);
    return status;
}

/* A job that has stopped keeps that status, so that a script starts the next. */
static tes_status add_losses(tes_replica_job *job, tes_status status, tes_error *err)
{
    tes_error loss;
    if (status != TES_OK && status != TES_EUNSTABLE) return status;
    if (report_losses(job, &loss) == TES_OK) return status;
    *err = loss;
    return loss.status;
}

/* Unless it is told otherwise, Open MPI binds each of one or two ranks to a single core. */
static void warn_of_few_cores(const tes_replica_job *job)
{
    const int ranks = tes_rank_count(job->comm), cores = tes_fewest_cores(job->comm);
    const int sharing = (job->set.table.rows + ranks - 1) / ranks;
    if (job->common.is_gpu && cores == 1 && sharing > 1)
        tes_run_log_warn(
            &job->run_log,
            "%d replicas share a rank that has one core, and wait for each other; give "
            "each rank more, as with mpirun --bind-to none or srun --cpus-per-task",
            sharing);
}

static tes_status start_and_run(tes_replica_job *job, const tes_replica_options *replicas,
                                tes_error *err)
{
    bool has_work;
    TES_TRY(tes_replica_job_start(job, replicas, &has_work, err));
    if (!has_work) {
        tes_run_log_note(&job->run_log, "finished",
                         "%s has all %" PRId64
                         " steps already; a larger --steps or --time extends it",
                         job->folder.path, job->steps);
        return add_losses(job, TES_OK, err);
    }
    warn_of_few_cores(job);
    const double start = MPI_Wtime();
    tes_status status =
        replicas->exchange_every ? tes_run_with_exchanges(job, err) : run_apart(job, err);
    status = add_losses(job, status, err);
    tes_end_replica_log(job, status, err, MPI_Wtime() - start);
    return status;
}

static tes_status close_replica(tes_replica *replica, void *job, tes_error *err)
{
    return tes_close_replica(tes_run_of_replica(job, replica), TES_OK, err);
}

static tes_status close_job(tes_replica_job *job, tes_status status, tes_error *err)
{
    tes_error later;
    if (job->run && tes_replicas_each(&job->set, close_replica, job, &later) != TES_OK &&
        status == TES_OK) {
        *err = later;
        status = later.status;
    }
    for (int k = 0; job->run && k < job->set.count; k++) {
        tes_notices_close(&job->run[k].notices);
        free(job->run[k].segments.at);
    }
    free(job->run);
    tes_exchanger_free(&job->exchanger);
    tes_replicas_close(&job->set);
    free(job->state_bytes);
    free(tes_interner_finish(&job->shown.texts));
    tes_notices_log_to(job->run_options->notices, NULL);
    status = tes_output_close(&job->paths, status, err);
    status = tes_output_close(&job->run_log.log, status, err);
    tes_folder_close(&job->folder);
    return tes_agree(job->comm, status, err);
}

tes_status tes_run_replicas(MPI_Comm comm, const tes_options *options,
                            const tes_run_options *run_options, const tes_replica_options *replicas,
                            tes_error *err)
{
    TES_TRY(tes_check_trajectory_options(run_options, err));
    const bool is_root = tes_rank(comm) == 0;
    for (;;) {
        tes_replica_job job = {.comm = comm,
                               .is_root = is_root,
                               .options = options,
                               .run_options = run_options,
                               .folder = {.path = run_options->folder,
                                          .notices = options->notices,
                                          .signal = run_options->signal},
                               .shown = {options->notices, .mutex = PTHREAD_MUTEX_INITIALIZER}};
        if (is_root)
            job.run_log =
                (tes_run_log){.console = run_options->console, .notices = options->notices};
        const tes_status status = close_job(&job, start_and_run(&job, replicas, err), err);
        if (status != TES_STOPPED || !job.reloads) return status;
    }
}
