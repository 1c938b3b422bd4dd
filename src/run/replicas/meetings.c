#include "run/replicas/meetings.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "run/replicas/by_state.h"
#include "run/replicas/log.h"
#include "run/replicas/start.h"
#include "run/replicas/tables.h"

/* The most steps between two meetings, so that rare exchanges do not put off a stop. */
enum { LONGEST_LEG = 1000 };

/* --max-time has to leave this many times the duration of a leg and a checkpoint. */
static const double SAFETY_FACTOR = 2;

enum { SIGNAL, OUT_OF_TIME, CHECKPOINT_DUE, NEEDS_DOUBLE, HAS_FAILED, HAS_LOST, REASONS };

typedef struct meeting meeting;
typedef tes_status replica_step(const meeting *m, tes_replica_run *run, tes_error *err);

struct meeting {
    tes_replica_job *job;
    int64_t steps; /* Where the replicas are, or are going. */
    bool is_round; /* Whether they exchange there. */
    replica_step *step;
    int reason[REASONS];
    double set_out_at, saved_at, saving_time;
    tes_status outcome; /* For the replicas' logs, with `cause`. */
    const tes_error *cause;
};

static void end_run(tes_replica_run *run, tes_status status, tes_error *err)
{
    run->taken = tes_simulation_steps(run->job.sim) - run->progress.first;
    tes_job_end(&run->job, &run->progress, MPI_Wtime() - run->progress.start, status, err);
}

/* Its frames must be on the disk, since the states' trajectories still take them. */
static tes_status give_up(tes_replica_run *run, tes_error *err)
{
    end_run(run, TES_EUNSTABLE, err);
    run->loss = *err;
    tes_warn_of_loss(run, err);
    tes_end_segments(run);
    return tes_close_replica(run, tes_records_mark(&run->job.records, err), err);
}

static tes_status do_step(tes_replica *replica, void *context, tes_error *err)
{
    const meeting *m = context;
    tes_replica_run *run = tes_run_of_replica(m->job, replica);
    if (!run->is_open) return TES_OK;
    const tes_status status = m->step(m, run, err);
    return status == TES_EUNSTABLE ? give_up(run, err) : status;
}

/* Any rank can get a signal, but the wall time is rank 0's. */
static void gather_reasons(meeting *m)
{
    const tes_replica_job *job = m->job;
    const tes_run_options *options = job->run_options;
    const double now = MPI_Wtime(), needed = SAFETY_FACTOR * (now - m->set_out_at + m->saving_time);
    int *reason = memset(m->reason, 0, sizeof m->reason);
    reason[SIGNAL] = *options->signal;
    reason[OUT_OF_TIME] = job->is_root && now - options->start + needed > options->max_time;
    reason[CHECKPOINT_DUE] = job->is_root && now - m->saved_at > options->checkpoint_every;
    for (const tes_replica_run *run = job->run; run < job->run + job->set.count; run++) {
        reason[NEEDS_DOUBLE] |= run->is_open && tes_simulation_needs_double(run->job.sim);
        reason[HAS_FAILED] |= run->replica->status != TES_OK;
        reason[HAS_LOST] |= !run->is_open && !tes_is_lost(job, run->replica);
    }
    MPI_Allreduce(MPI_IN_PLACE, reason, REASONS, MPI_INT, MPI_MAX, job->comm);
}

/* Fails if none is left. Then nothing is saved, and the same command tries them all again. */
static tes_status count_losses(tes_replica_job *job, tes_error *err)
{
    tes_ladder *ladder = &job->exchanger.ladder;
    for (const tes_replica_run *run = job->run; run < job->run + job->set.count; run++)
        ladder->is_lost[run->replica->number] = !run->is_open;
    MPI_Allreduce(MPI_IN_PLACE, ladder->is_lost, ladder->count, MPI_INT64_T, MPI_MAX, job->comm);
    for (int k = 0; k < ladder->count; k++)
        if (!ladder->is_lost[k]) return TES_OK;
    return TES_FAIL(err, TES_EUNSTABLE, "all replicas have blown up");
}

/* Has every replica that is not lost do one step of the work, and then all ranks meet. */
static tes_status meet_after(meeting *m, replica_step *step, tes_error *err)
{
    m->step = step;
    tes_replicas_work(&m->job->set, do_step, m);
    gather_reasons(m);
    if (m->reason[HAS_FAILED]) return tes_replicas_agree(&m->job->set, err);
    return m->reason[HAS_LOST] ? count_losses(m->job, err) : TES_OK;
}

/* A step's exchange comes before its checkpoint, and that before its row and its frames. */
static tes_status follow(const meeting *m, tes_replica_run *run, tes_error *err)
{
    tes_end_segments(run);
    return tes_follow_round(&m->job->exchanger, run->replica, err);
}

static tes_status write_what_is_due(const meeting *m, tes_replica_run *run, tes_error *err)
{
    TES_TRY(follow(m, run, err));
    return tes_job_write_what_is_due(&run->job, err);
}

static tes_status take_leg(const meeting *m, tes_replica_run *run, tes_error *err)
{
    TES_TRY(write_what_is_due(m, run, err));
    TES_TRY(tes_job_take_steps(&run->job, m->steps, &run->progress, err));
    return m->is_round ? tes_weigh_offer(&m->job->exchanger, run->replica, err) : TES_OK;
}

static tes_status save_replica(const meeting *m, tes_replica_run *run, tes_error *err)
{
    TES_TRY(follow(m, run, err));
    TES_TRY(tes_simulation_end_interval(run->job.sim, err));
    return tes_job_save(&run->job, err);
}

static tes_status write_last_frames(const meeting *m, tes_replica_run *run, tes_error *err)
{
    TES_TRY(write_what_is_due(m, run, err));
    tes_end_segments(run);
    return tes_records_mark(&run->job.records, err);
}

static tes_status write_final_state(TES_UNUSED const meeting *m, tes_replica_run *run,
                                    tes_error *err)
{
    return tes_job_write_state(&run->job, run->job.states->final, true, err);
}

static tes_status end_replica(const meeting *m, tes_replica_run *run, tes_error *err)
{
    *err = *m->cause;
    end_run(run, m->outcome, err);
    return TES_OK;
}

static tes_status commit(tes_replica_job *job, tes_error *err)
{
    TES_TRY(tes_output_sync(&job->paths, err));
    job->head.path_bytes = ftello(job->paths.file);
    return tes_save_replica_job(job, err);
}

static tes_status save(meeting *m, int64_t cut_from, tes_error *err)
{
    tes_replica_job *job = m->job;
    const double start = MPI_Wtime();
    if (job->head.steps == m->steps) return TES_OK;
    TES_TRY(meet_after(m, save_replica, err));
    TES_TRY(tes_extend_state_files(job, err));
    job->head.steps = m->steps;
    job->head.cut_from = cut_from;
    TES_TRY(TES_ON_ROOT(job->comm, commit(job, err), err));
    m->saved_at = MPI_Wtime();
    m->saving_time = m->saved_at - start;
    return TES_OK;
}

/* Where the replicas meet next, unless the run ends first. That depends on no wall time. */
static int64_t next_meeting(const tes_replica_job *job, int64_t steps)
{
    const int64_t every = job->set.options.exchange_every, since = steps % every,
                  leg = LONGEST_LEG - since % LONGEST_LEG;
    return steps + (leg < every - since ? leg : every - since);
}

/* A replica that is lost on the way has left its partner without one, so that round is dropped. */
static tes_status go_to(meeting *m, int64_t steps, tes_error *err)
{
    tes_replica_job *job = m->job;
    m->steps = steps;
    m->is_round = steps % job->set.options.exchange_every == 0;
    if (m->is_round) tes_plan_round(&job->exchanger, steps);
    m->set_out_at = MPI_Wtime();
    TES_TRY(meet_after(m, take_leg, err));
    if (m->is_round && !m->reason[HAS_LOST]) tes_decide_round(&job->exchanger);
    if (!m->is_round || !job->is_root) return TES_OK;
    tes_add_to_paths(job, steps);
    fflush(job->paths.file);
    return TES_OK;
}

static tes_status save_or_stop(meeting *m, tes_error *err)
{
    tes_replica_job *job = m->job;
    const int signal = m->reason[SIGNAL];
    const bool stops = signal || m->reason[OUT_OF_TIME];
    job->reloads = m->reason[NEEDS_DOUBLE] && !stops;
    if (stops || job->reloads || m->reason[CHECKPOINT_DUE]) TES_TRY(save(m, -1, err));
    if (!stops && !job->reloads) return TES_OK;
    TES_TRY(meet_after(m, write_what_is_due, err));
    if (job->reloads)
        return TES_FAIL(err, TES_STOPPED,
                        "the particles have spread, so the run goes on in double precision");
    return TES_FAIL(err, TES_STOPPED,
                    "stopped after %" PRId64 " of %" PRId64
                    " steps (%s); the same command goes on from the checkpoint",
                    m->steps, job->steps, signal ? strsignal(signal) : "--max-time");
}

/* A deterministic run saves before a leg that its end cuts short, for an extension to go on from.
 */
static tes_status take_legs(meeting *m, tes_progress *progress, tes_error *err)
{
    tes_replica_job *job = m->job;
    int64_t cut_from = -1;
    while (m->steps < job->steps) {
        const int64_t next = next_meeting(job, m->steps);
        if (next > job->steps && job->options->deterministic) {
            TES_TRY(save(m, -1, err));
            cut_from = m->steps;
        }
        TES_TRY(go_to(m, next < job->steps ? next : job->steps, err));
        tes_progress_show(progress, m->steps);
        if (m->steps < job->steps) TES_TRY(save_or_stop(m, err));
    }
    return save(m, cut_from, err);
}

/* The States come last, since they mark the run as finished. */
static tes_status finish(meeting *m, tes_error *err)
{
    TES_TRY(meet_after(m, write_last_frames, err));
    TES_TRY(tes_extend_state_files(m->job, err));
    return meet_after(m, write_final_state, err);
}

tes_status tes_run_with_exchanges(tes_replica_job *job, tes_error *err)
{
    meeting m = {.job = job, .steps = job->head.steps, .saved_at = MPI_Wtime()};
    for (tes_replica_run *run = job->run; run < job->run + job->set.count; run++)
        if (run->is_open) run->progress = tes_job_start_progress(&run->job, NULL);
    tes_progress progress = tes_progress_start(job->run_log.console, m.steps, job->steps,
                                               tes_common_time_per_step(job));
    tes_status status = take_legs(&m, &progress, err);
    tes_progress_end(&progress);
    if (status == TES_OK) status = finish(&m, err);
    job->run->job.run_log.console = NULL; /* One replica's phases leave out the meetings. */
    m.outcome = status;
    m.cause = err;
    m.step = end_replica;
    tes_replicas_work(&job->set, do_step, &m);
    return status;
}
