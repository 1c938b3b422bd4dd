#include "engine/run.h"

#include <inttypes.h>
#include <string.h>

#include "engine/job.h"
#include "engine/progress.h"

/* Of the time for a span and a checkpoint, which --max-time has to leave. */
static const double CAUTION = 2;

static bool is_due(int64_t done, int64_t every)
{
    return every && done % every == 0;
}

static tes_status write_what_is_due(tes_job *job, tes_error *err)
{
    const tes_record_options *options = &job->options->records;
    const int64_t done = tes_simulation_steps(job->sim);
    const bool reports = done == 0 || done == job->steps || is_due(done, options->report_every);
    const bool frames = is_due(done, options->trajectory_every);
    if (reports || (frames && tes_records_need_forces(&job->records)))
        TES_TRY(tes_job_measure(job, err));
    if (reports)
        TES_TRY(
            TES_ON_ROOT(job->comm, tes_records_add_row(&job->records, &job->energies, err), err));
    if (frames) tes_records_add_frame(&job->records);
    return TES_OK;
}

static tes_status write_state(const tes_job *job, const char *name, bool is_measured,
                              tes_error *err)
{
    tes_output output = {0};
    TES_TRY(TES_ON_ROOT(job->comm, tes_output_draft(&output, job->folder.path, name, err), err));
    if (tes_is_lammps(tes_simulation_model(job->sim)->units))
        tes_simulation_write_data(job->sim, is_measured, output.file);
    else
        tes_simulation_write_state(job->sim, true, output.file);
    return TES_ON_ROOT(job->comm, tes_output_commit(&output, NULL, TES_OK, err), err);
}

static tes_status save_if_new(tes_job *job, tes_error *err)
{
    return job->head.steps == tes_simulation_steps(job->sim) ? TES_OK : tes_job_save(job, err);
}

static int64_t steps_to_next(int64_t done, int64_t every, int64_t limit)
{
    return every && every - done % every < limit ? every - done % every : limit;
}

/* Spans end at every row and frame, and never by the clock. */
static int64_t next_span(const tes_job *job)
{
    const tes_record_options *options = &job->options->records;
    const int64_t done = tes_simulation_steps(job->sim);
    return steps_to_next(done, options->trajectory_every,
                         steps_to_next(done, options->report_every, tes_simulation_span(job->sim)));
}

/* A longer run would not cut this span, so one that is extended exactly goes on from before it. */
static tes_status save_before_cut(tes_job *job, tes_error *err)
{
    const int64_t done = tes_simulation_steps(job->sim);
    if (!tes_simulation_layout(job->sim)->deterministic || job->head.cut_from >= 0 ||
        done == job->steps || done + next_span(job) <= job->steps)
        return TES_OK;
    TES_TRY(save_if_new(job, err));
    job->head.cut_from = done;
    return TES_OK;
}

enum { SIGNAL, OUT_OF_TIME, CHECKPOINT_DUE, WRITING_FAILED, REASONS };

/* Any rank can get a signal. The clock and the files are rank 0's. */
static void take_stock(tes_job *job, double span_time, int reason[REASONS], tes_error *err)
{
    const tes_run_options *options = job->options;
    const double now = MPI_Wtime();
    reason[SIGNAL] = *options->signal;
    reason[OUT_OF_TIME] =
        job->is_root &&
        now - options->start + CAUTION * (span_time + job->saving_time) > options->max_time;
    reason[CHECKPOINT_DUE] = job->is_root && now - job->saved_at > options->checkpoint_every;
    reason[WRITING_FAILED] = tes_scribe_check(job->records.scribe, false, err) != TES_OK;
    MPI_Allreduce(MPI_IN_PLACE, reason, REASONS, MPI_INT, MPI_MAX, job->comm);
}

static tes_status between_spans(tes_job *job, double span_time, tes_error *err)
{
    int reason[REASONS];
    take_stock(job, span_time, reason, err);
    if (reason[WRITING_FAILED]) return TES_ON_ROOT(job->comm, err->status, err);
    const bool stops = reason[SIGNAL] || reason[OUT_OF_TIME];
    if (stops || reason[CHECKPOINT_DUE]) TES_TRY(save_if_new(job, err));
    TES_TRY(save_before_cut(job, err));
    TES_TRY(write_what_is_due(job, err));
    if (!stops) return TES_OK;
    return TES_FAIL(err, TES_STOPPED,
                    "stopped after %" PRId64 " of %" PRId64
                    " steps (%s); the same command goes on from the checkpoint",
                    tes_simulation_steps(job->sim), job->steps,
                    reason[SIGNAL] ? strsignal(reason[SIGNAL]) : "--max-time");
}

static tes_status take_steps(tes_job *job, tes_progress *progress, tes_error *err)
{
    for (int64_t done = progress->first; done < job->steps;) {
        const double start = MPI_Wtime();
        const int64_t span = next_span(job);
        TES_TRY(tes_simulation_advance(job->sim,
                                       span < job->steps - done ? span : job->steps - done, err));
        done = tes_simulation_steps(job->sim);
        tes_progress_show(progress, done);
        const double end = MPI_Wtime();
        if (done < job->steps) TES_TRY(between_spans(job, end - start, err));
        tes_profile_charge(tes_simulation_profile(job->sim), TES_PHASE_OUTPUT, end);
    }
    return TES_OK;
}

/* The State comes last, since it marks the run as finished. */
static tes_status finish(tes_job *job, tes_error *err)
{
    TES_TRY(save_if_new(job, err));
    TES_TRY(write_what_is_due(job, err));
    TES_TRY(
        TES_ON_ROOT(job->comm, tes_records_mark(&job->records, &(tes_checkpoint){0}, err), err));
    return write_state(job, job->states.final, true, err);
}

static void keep_last_good(const tes_job *job, tes_error *err)
{
    tes_error second;
    if (write_state(job, job->states.last_good, false, &second) == TES_OK)
        tes_error_add(err, "\n  step %" PRId64 " is in %s/%s", tes_simulation_step(job->sim),
                      job->folder.path, job->states.last_good);
    else
        tes_error_add(err, "\n  %s", second.message);
    tes_error_add(err, "; the checkpoint, after %" PRId64 " steps, is as it was", job->head.steps);
}

static tes_status work(tes_job *job, tes_error *err)
{
    tes_simulation *sim = job->sim;
    const int64_t first = tes_simulation_steps(sim);
    tes_status status = save_before_cut(job, err);
    if (status == TES_OK && first < job->steps) status = write_what_is_due(job, err);
    tes_progress progress = tes_progress_start(
        job->journal.console, first, job->steps,
        tes_stride_of(tes_simulation_model(sim)->units, tes_simulation_integrator(sim)->dt));
    if (status == TES_OK) status = take_steps(job, &progress, err);
    const double seconds = MPI_Wtime() - progress.start;
    const int64_t taken = tes_simulation_steps(sim) - first;
    tes_progress_end(&progress);

    if (status == TES_OK) status = finish(job, err);
    if (status == TES_EUNSTABLE) keep_last_good(job, err);
    if ((status == TES_OK || status == TES_STOPPED) && taken > 0)
        tes_journal_timing(&job->journal, sim);
    tes_journal_end(&job->journal, sim, status, err, taken, seconds);
    return status;
}

tes_status tes_run(MPI_Comm comm, const tes_options *options, const tes_run_options *run_options,
                   tes_error *err)
{
    tes_run_options own = *run_options;
    tes_job job = {.comm = comm,
                   .is_root = tes_rank(comm) == 0,
                   .options = &own,
                   .plugins = options->plugins,
                   .folder.path = run_options->folder,
                   .measured = -1};
    if (job.is_root)
        job.journal = (tes_journal){.console = run_options->console, .notices = options->notices};
    bool has_work = false;
    tes_status status = tes_job_admit(&job, options, &has_work, err);
    if (status == TES_OK && has_work) status = work(&job, err);
    if (status == TES_OK && !has_work)
        tes_journal_note(&job.journal, "finished",
                         "%s has all %" PRId64
                         " steps already; a larger --steps or --time extends it",
                         job.folder.path, job.steps);

    status = tes_records_close(&job.records, status, err);
    status = tes_output_close(&job.journal.log, status, err);
    tes_folder_close(&job.folder);
    tes_simulation_destroy(job.sim);
    return tes_agree(comm, status, err);
}
