#include "run/replicas/log.h"

#include <inttypes.h>
#include <string.h>

void tes_describe_replicas(int replicas, int ranks, FILE *file)
{
    const int more = tes_max(replicas, ranks), fewer = tes_min(replicas, ranks);
    fprintf(file, "%d on %d rank(s): %s%d", replicas, ranks, replicas < ranks ? "each has " : "",
            more / fewer);
    if (more % fewer) fprintf(file, " or %d", more / fewer + 1);
    fputs(replicas < ranks ? " ranks\n" : " on each\n", file);
}

static void describe(const tes_replica_job *job, FILE *file)
{
    const tes_replica_options *options = &job->set.options;
    if (!file) return;
    fprintf(file, "%-12s ", "replicas");
    tes_describe_replicas(job->set.table.rows, tes_rank_count(job->comm), file);
    if (options->exchange_every)
        fprintf(file, "%-12s every %" PRId64 " steps, %s\n", "exchanges", options->exchange_every,
                options->exchanges_among_all ? "among all states" : "between neighbours");
    fflush(file);
}

tes_status tes_begin_replica_log(tes_replica_job *job, tes_error *err)
{
    tes_run_log *run_log = &job->run_log;
    TES_TRY(tes_output_reopen(&run_log->log, job->folder.path, TES_LOG, -1, err));
    FILE *log = run_log->log.file;
    tes_describe_job(job->common.software, job->run_options->command, log);
    describe(job, log);
    describe(job, run_log->console);
    if (job->set.table.special[TES_SEED_COLUMN] < 0)
        fprintf(log, "%-12s %" PRIu64 ", from which the replicas' come\n", "seed", job->set.seed);
    if (job->head.steps > 0)
        fprintf(log, "%-12s after %" PRId64 " steps\n", "resumed", job->head.steps);
    tes_notices_log_to(job->run_options->notices, log);
    return tes_output_flush(&run_log->log, err);
}

void tes_warn_of_loss(const tes_replica_run *run, const tes_error *cause)
{
    if (tes_rank(run->replica->comm) != 0) return;
    fprintf(run->owner->options->notices,
            "tessera: warning: replica %d has blown up, and the others go on without it: %.*s\n",
            run->replica->number, (int)strcspn(cause->message, "\n"), cause->message);
}

/* The counts are those of the whole run, and not only of this job. */
static void log_exchanges(const tes_replica_job *job)
{
    const tes_ladder *ladder = &job->exchanger.ladder;
    int64_t trips = 0, fewest = INT64_MAX, most = 0;
    for (int k = 0; k + 1 < ladder->count; k++)
        if (ladder->tried[k] > 0)
            tes_run_log_note(&job->run_log, "acceptance",
                             "%5.1f%% between state %d and the next, in %" PRId64 " tries",
                             100 * (double)ladder->accepted[k] / (double)ladder->tried[k], k,
                             ladder->tried[k]);
    for (int k = 0; k < ladder->count; k++) {
        trips += ladder->round_trips[k];
        if (ladder->round_trips[k] < fewest) fewest = ladder->round_trips[k];
        if (ladder->round_trips[k] > most) most = ladder->round_trips[k];
    }
    tes_run_log_note(&job->run_log, "round trips",
                     "%" PRId64 " from the first state to the last and back; %" PRId64
                     " to %" PRId64 " by each replica",
                     trips, fewest, most);
}

void tes_end_replica_log(const tes_replica_job *job, tes_status status, const tes_error *err,
                         double seconds)
{
    int64_t steps = 0;
    for (const tes_replica_run *run = job->run; run < job->run + job->set.count; run++)
        if (tes_rank(run->replica->comm) == 0) steps += run->taken;
    MPI_Allreduce(MPI_IN_PLACE, &steps, 1, MPI_INT64_T, MPI_SUM, job->comm);
    tes_notices_gather(job->run_options->notices, job->comm);
    if (!job->is_root) return;
    if (job->set.options.exchange_every) log_exchanges(job);
    if (status != TES_OK)
        fprintf(job->run_log.log.file, "%-12s %s\n", status == TES_STOPPED ? "stopping" : "error",
                err->message);
    const tes_time_per_step time = tes_common_time_per_step(job);
    tes_run_log_note(&job->run_log, status == TES_OK ? "finished" : "stopped",
                     "%" PRId64 " steps of all replicas in %.2f s, %.4g %s/day together", steps,
                     seconds, tes_per_day(time, steps, seconds), time.unit);
}
