#include "run/run.h"

#include <inttypes.h>
#include <string.h>

#include "run/job.h"

/* --max-time has to leave this many times the duration of a list interval and a checkpoint. */
static const double SAFETY_FACTOR = 2;

static bool is_due(int64_t done, int64_t every)
{
    return every && done % every == 0;
}

tes_status tes_job_write_what_is_due(tes_job *job, tes_error *err)
{
    const tes_record_options *options = &job->options->records;
    const int64_t done = tes_simulation_steps(job->sim);
    const bool reports = done == 0 || done == job->steps || is_due(done, options->report_every);
    if (reports || tes_records_need_forces(&job->records)) TES_TRY(tes_job_measure(job, err));
    if (reports)
        TES_TRY(
            TES_ON_ROOT(job->comm, tes_records_add_row(&job->records, &job->energies, err), err));
    TES_TRY(tes_records_add_frames(&job->records, err));
    return reports && job->role.after_row ? job->role.after_row(job->role.context, err) : TES_OK;
}

static tes_status save_if_new(tes_job *job, tes_error *err)
{
    return job->head.steps == tes_simulation_steps(job->sim) ? TES_OK : tes_job_save(job, err);
}

/* The steps in the next list interval. Intervals end at every row and frame, and never by wall
 * time. */
static int64_t next_interval(const tes_job *job)
{
    const int64_t done = tes_simulation_steps(job->sim), every = job->options->records.report_every;
    int64_t limit = tes_simulation_list_interval(job->sim);
    if (every && every - done % every < limit) limit = every - done % every;
    return tes_records_steps_to_frame(&job->records, done, limit);
}

/* Saves a checkpoint before the list interval that the run's end cuts short. A longer run would not
 * cut it, so a deterministic one that is extended goes on from there. */
static tes_status save_before_cut(tes_job *job, tes_error *err)
{
    const int64_t done = tes_simulation_steps(job->sim);
    if (!tes_simulation_plan(job->sim)->deterministic || job->head.cut_from >= 0 ||
        done == job->steps || done + next_interval(job) <= job->steps)
        return TES_OK;
    TES_TRY(save_if_new(job, err));
    job->head.cut_from = done;
    return TES_OK;
}

enum { SIGNAL, OUT_OF_TIME, CHECKPOINT_DUE, WRITES, NEEDS_DOUBLE, REASONS };

/* Finds the reasons to stop or to save. Any rank can get a signal, but the wall time is rank 0's.
 */
static void gather_reasons(tes_job *job, double interval_time, int reason[REASONS])
{
    const tes_run_options *options = job->options;
    const double now = MPI_Wtime();
    reason[SIGNAL] = *options->signal;
    reason[OUT_OF_TIME] =
        job->is_root && now - options->start + SAFETY_FACTOR * (interval_time + job->saving_time) >
                            options->max_time;
    reason[CHECKPOINT_DUE] = job->is_root && now - job->saved_at > options->checkpoint_every;
    reason[WRITES] = (int)tes_records_progress(&job->records);
    reason[NEEDS_DOUBLE] = tes_simulation_needs_double(job->sim);
    MPI_Allreduce(MPI_IN_PLACE, reason, REASONS, MPI_INT, MPI_MAX, job->comm);
}

static tes_status between_intervals(tes_job *job, double interval_time, tes_error *err)
{
    int reason[REASONS];
    gather_reasons(job, interval_time, reason);
    TES_TRY(tes_records_follow(&job->records, (tes_write_progress)reason[WRITES], err));
    if (job->role.keeps_step) return tes_job_write_what_is_due(job, err);
    const bool stops = reason[SIGNAL] || reason[OUT_OF_TIME];
    job->reloads = reason[NEEDS_DOUBLE] && !stops;
    if (stops || job->reloads || reason[CHECKPOINT_DUE]) TES_TRY(save_if_new(job, err));
    TES_TRY(save_before_cut(job, err));
    TES_TRY(tes_job_write_what_is_due(job, err));
    if (job->reloads)
        return TES_FAIL(err, TES_STOPPED,
                        "the particles have spread, so the run goes on in double precision");
    if (!stops) return TES_OK;
    return TES_FAIL(err, TES_STOPPED,
                    "stopped after %" PRId64 " of %" PRId64
                    " steps (%s); the same command goes on from the checkpoint",
                    tes_simulation_steps(job->sim), job->steps,
                    reason[SIGNAL] ? strsignal(reason[SIGNAL]) : "--max-time");
}

/* Whether nothing has been written since the last list interval. Rows and checkpoints measure. */
static bool is_untouched(const tes_job *job)
{
    const int64_t done = tes_simulation_steps(job->sim);
    return job->measured != done && !tes_records_due_fields(&job->records);
}

static int64_t end_for_plugin(tes_job *job, const tes_error *reason)
{
    job->steps = tes_simulation_steps(job->sim);
    tes_run_log_note(&job->run_log, "ends", "after %" PRId64 " steps, for %s", job->steps,
                     reason->message);
    return job->steps;
}

/* A meeting of replicas needs no repartition, unless it is the run's end. */
static tes_status advance(tes_job *job, int64_t limit, bool is_first, bool is_last, tes_error *err)
{
    if (job->role.keeps_step && is_last && tes_simulation_steps(job->sim) + limit < job->steps)
        return tes_simulation_advance_or_pause(job->sim, limit, err);
    return !is_first && is_untouched(job) ? tes_simulation_advance_again(job->sim, limit, err)
                                          : tes_simulation_advance(job->sim, limit, err);
}

tes_status tes_job_take_steps(tes_job *job, int64_t end, tes_progress *progress, tes_error *err)
{
    const int64_t first = tes_simulation_steps(job->sim);
    for (int64_t done = first; done < end;) {
        const double start = MPI_Wtime();
        const int64_t list_interval = next_interval(job),
                      limit = list_interval < end - done ? list_interval : end - done;
        const tes_status status = advance(job, limit, done == first, done + limit == end, err);
        if (status != TES_OK && (status != TES_STOPPED || tes_simulation_was_interrupted(job->sim)))
            return status;
        done = tes_simulation_steps(job->sim);
        if (status == TES_STOPPED) end = end_for_plugin(job, err);
        tes_progress_show(progress, done);
        const double now = MPI_Wtime();
        if (done < end) TES_TRY(between_intervals(job, now - start, err));
        tes_profile_charge(tes_simulation_profile(job->sim), TES_PHASE_OUTPUT, now);
    }
    return TES_OK;
}

/* The State comes last, since it marks the run as finished. */
static tes_status finish(tes_job *job, tes_error *err)
{
    TES_TRY(save_if_new(job, err));
    TES_TRY(tes_job_write_what_is_due(job, err));
    TES_TRY(tes_records_mark(&job->records, err));
    return tes_job_write_state(job, job->states->final, true, err);
}

static void keep_last_good(tes_job *job, tes_error *err)
{
    tes_error second;
    if (tes_job_write_state(job, job->states->last_good, false, &second) == TES_OK)
        tes_error_add(err, "\n  step %" PRId64 " is in %s/%s", tes_simulation_step(job->sim),
                      job->folder.path, job->states->last_good);
    else
        tes_error_add(err, "\n  %s", second.message);
    tes_error_add(err, "; the checkpoint, after %" PRId64 " steps, is as it was", job->head.steps);
}

tes_progress tes_job_start_progress(const tes_job *job, FILE *console)
{
    const tes_simulation *sim = job->sim;
    return tes_progress_start(
        console, tes_simulation_steps(sim), job->steps,
        tes_time_per_step_of(tes_simulation_model(sim)->units, tes_simulation_integrator(sim)->dt));
}

void tes_job_end(tes_job *job, const tes_progress *progress, double seconds, tes_status status,
                 tes_error *err)
{
    const int64_t taken = tes_simulation_steps(job->sim) - progress->first;
    /* After a failure, the frames that are queued are still worth having. */
    if (status != TES_OK) (void)!tes_records_finish_frames(&job->records, &(tes_error){0});
    if (status == TES_EUNSTABLE) keep_last_good(job, err);
    if ((status == TES_OK || status == TES_STOPPED) && taken > 0)
        tes_run_log_timing(&job->run_log, job->sim);
    tes_notices_gather(job->options->notices, job->comm);
    tes_run_log_end(&job->run_log, job->sim, status, err, taken, seconds);
}

tes_status tes_job_run(tes_job *job, tes_error *err)
{
    if (!job->decided.has_work) {
        tes_run_log_note(&job->run_log, "finished",
                         "%s has all %" PRId64
                         " steps already; a larger --steps or --time extends it",
                         job->folder.path, job->steps);
        return TES_OK;
    }
    tes_notices_gather(job->options->notices, job->comm);
    tes_status status = save_before_cut(job, err);
    if (status == TES_OK && tes_simulation_steps(job->sim) < job->steps)
        status = tes_job_write_what_is_due(job, err);
    tes_progress progress = tes_job_start_progress(job, job->run_log.console);
    if (status == TES_OK) status = tes_job_take_steps(job, job->steps, &progress, err);
    const double seconds = MPI_Wtime() - progress.start;
    tes_progress_end(&progress);
    if (status == TES_OK) status = finish(job, err);
    tes_job_end(job, &progress, seconds, status, err);
    return status;
}

static tes_status start_and_run(tes_job *job, const tes_options *options, tes_error *err)
{
    TES_TRY(tes_folder_open(job->comm, &job->folder, err));
    TES_TRY(tes_job_load(job, options, err));
    TES_TRY(tes_job_check(job, err));
    if (job->decided.has_work) TES_TRY(tes_job_begin(job, err));
    return tes_job_run(job, err);
}

static tes_status run_job(MPI_Comm comm, const tes_options *options,
                          const tes_run_options *run_options, bool *reloads, tes_error *err)
{
    tes_run_options own = *run_options;
    tes_job job;
    tes_job_init(&job, comm, options, &own);
    const tes_status status = tes_job_close(&job, start_and_run(&job, options, err), err);
    *reloads = job.reloads;
    return status;
}

tes_status tes_run(MPI_Comm comm, const tes_options *options, const tes_run_options *run_options,
                   tes_error *err)
{
    TES_TRY(tes_check_trajectory_options(run_options, err));
    bool reloads;
    const tes_status status = run_job(comm, options, run_options, &reloads, err);
    return status == TES_STOPPED && reloads ? run_job(comm, options, run_options, &reloads, err)
                                            : status;
}
