#include "run/replicas/start.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "run/replicas/by_state.h"
#include "run/replicas/log.h"
#include "run/replicas/tables.h"
#include "setup/fingerprint.h"

/* The checkpoints in a job's folder, on rank 0. One that is missing has no replicas. */
typedef struct {
    tes_set_checkpoint newest, previous;
    tes_error damage; /* If not TES_OK, why `newest` is not the file of that name. */
} saved_sets;

static bool exchanges(const tes_replica_job *job)
{
    return job->set.options.exchange_every > 0;
}

tes_status tes_save_replica_job(tes_replica_job *job, tes_error *err)
{
    return tes_write_set_checkpoint(
        job->folder.path, &(tes_set_checkpoint){job->head, job->exchanger.ladder, job->state_bytes},
        err);
}

static void take_previous(tes_replica_job *job, saved_sets *saved)
{
    tes_set_checkpoint_free(&saved->newest);
    saved->newest = saved->previous;
    saved->previous = (tes_set_checkpoint){0};
    job->is_behind = true;
}

static tes_status read_checkpoints(tes_replica_job *job, saved_sets *saved, tes_error *err)
{
    const char *folder = job->folder.path;
    job->resumes = tes_file_exists(folder, TES_SET_CHECKPOINT) ||
                   tes_file_exists(folder, TES_PREVIOUS_SET_CHECKPOINT);
    if (!job->resumes) return TES_OK;
    TES_TRY(tes_folder_lock(&job->folder, err));
    if (tes_read_set_checkpoint(folder, TES_PREVIOUS_SET_CHECKPOINT, &saved->previous, err) !=
        TES_OK)
        tes_set_checkpoint_free(&saved->previous);
    const tes_status status =
        tes_read_set_checkpoint(folder, TES_SET_CHECKPOINT, &saved->newest, err);
    if (status == TES_OK || saved->previous.head.replicas == 0) return status;
    saved->damage = *err;
    take_previous(job, saved);
    return TES_OK;
}

/* The replicas' own checkpoints know their States, whatever those are called. */
static int64_t fingerprint_of(const tes_replica_table *table)
{
    uint64_t hash = tes_hash_word(TES_EMPTY_HASH, table->state_file != NULL);
    for (int64_t k = 0; k < table->cells.names.count; k++)
        tes_hash_past(&hash, table->cells.names.at[k].name);
    for (int64_t k = 0; k < table->cells.values.count; k++) {
        char number[32];
        snprintf(number, sizeof number, "%.15g", table->cells.values.at[k]);
        tes_hash_past(&hash, number);
    }
    return (int64_t)hash;
}

static tes_set_head first_head(const tes_replica_set *set)
{
    return (tes_set_head){.replicas = set->table.rows,
                          .exchange_every = set->options.exchange_every,
                          .exchanges_among_all = set->options.exchanges_among_all,
                          .seed = (int64_t)set->seed,
                          .table = fingerprint_of(&set->table),
                          .cut_from = -1};
}

static tes_status check_same_run(const tes_replica_job *job, const tes_set_head *saved,
                                 tes_error *err)
{
    const tes_set_head *own = &job->head;
    tes_error_set(err, TES_EINPUT, "%s holds a run ", job->folder.path);
    if (saved->replicas != own->replicas)
        tes_error_add(err, "of %" PRId64 " replicas, not %" PRId64, saved->replicas, own->replicas);
    else if (saved->table != own->table)
        tes_error_add(err, "with another table of replicas");
    else if (saved->exchange_every != own->exchange_every)
        tes_error_add(err, "with --exchange-every %" PRId64, saved->exchange_every);
    else if (saved->exchanges_among_all != own->exchanges_among_all)
        tes_error_add(err, "with --exchange %s", saved->exchanges_among_all ? "all" : "neighbours");
    else if (saved->seed != own->seed)
        tes_error_add(err, "with the seed %" PRId64, saved->seed);
    else
        return TES_OK;
    tes_error_add(err, "; %s", TES_FOLDER_ADVICE);
    return TES_EINPUT;
}

static tes_status load_input(void *context, tes_input *input, tes_error *err)
{
    const tes_replica_run *run = context;
    return tes_replica_input(&run->owner->set, run->replica, input, err);
}

/* Replica 0 shows its settings and its progress, which stand for all. */
static tes_status open_run(tes_replica_run *run, tes_error *err)
{
    const tes_replica_job *job = run->owner;
    const tes_replica *replica = run->replica;
    run->options = *job->run_options;
    run->options.folder = run->folder;
    run->options.notices = &run->notices;
    if (replica->number > 0) run->options.console = NULL;
    tes_job_init(&run->job, replica->comm, &replica->options, &run->options);
    run->job.role = (tes_job_role){.load_input = load_input,
                                   .after_row = tes_add_sample,
                                   .context = run,
                                   .keeps_step = exchanges(job)};
    run->is_open = true;
    TES_TRY(tes_folder_open(replica->comm, &run->job.folder, err));
    run->last_saved = run->job.folder.saved.file ? run->job.folder.saved.head.steps : 0;
    return TES_OK;
}

tes_status tes_close_replica(tes_replica_run *run, tes_status status, tes_error *err)
{
    if (!run->is_open) return status;
    run->is_open = false;
    return tes_job_close(&run->job, status, err);
}

static tes_status load_run(tes_replica_run *run, tes_error *err)
{
    tes_replica_job *job = run->owner;
    run->job.role.resumes_at = job->head.steps;
    TES_TRY(tes_job_load(&run->job, &run->replica->options, err));
    TES_TRY(tes_exchanger_admit(&job->exchanger, run->replica, run->job.sim, err));
    if (tes_states_are_sampled(tes_states_of(&job->exchanger, run->replica)))
        run->job.records.second_table_name = TES_SAMPLES;
    return tes_job_measure(&run->job, err);
}

static tes_status begin_run(tes_replica_run *run, tes_error *err)
{
    if (!run->job.decided.has_work) return TES_OK;
    TES_TRY(tes_job_begin(&run->job, err));
    tes_start_samples(run);
    tes_start_segments(run);
    return TES_OK;
}

tes_status tes_restart_replica(tes_replica_run *run, tes_error *err)
{
    TES_TRY(tes_close_replica(run, TES_OK, err));
    TES_TRY(open_run(run, err));
    TES_TRY(load_run(run, err));
    TES_TRY(tes_job_check(&run->job, err));
    return begin_run(run, err);
}

static tes_status check_run(tes_replica_run *run, tes_error *err)
{
    return tes_job_check(&run->job, err);
}

typedef struct {
    tes_replica_job *job;
    tes_status (*act)(tes_replica_run *run, tes_error *err);
} stage;

static tes_status do_stage(tes_replica *replica, void *context, tes_error *err)
{
    const stage *given = context;
    if (tes_is_lost(given->job, replica)) return TES_OK;
    return given->act(tes_run_of_replica(given->job, replica), err);
}

static tes_status for_all(tes_replica_job *job, tes_status (*act)(tes_replica_run *, tes_error *),
                          tes_error *err)
{
    return tes_replicas_each(&job->set, do_stage, &(stage){job, act}, err);
}

static tes_status make_runs(tes_replica_job *job, tes_error *err)
{
    tes_replica_set *set = &job->set;
    job->exchanger = tes_exchanger_make(set);
    job->run = tes_allocate((size_t)set->count, sizeof *job->run);
    bool paths_fit = true;
    for (int k = 0; k < set->count; k++) {
        tes_replica_run *run = &job->run[k];
        run->owner = job;
        run->replica = &set->replica[k];
        paths_fit &= tes_numbered_folder(run->folder, job, "replica", run->replica->number);
        tes_notices_open_for_replica(&run->notices, &job->shown, run->replica->number);
        run->replica->options.notices = run->notices.stream;
    }
    return tes_agree(job->comm, paths_fit ? TES_OK : tes_cannot_write(job->folder.path, err), err);
}

/* Gives all ranks where the job resumes, and rank 0 all else that the checkpoint has. */
static void adopt(tes_replica_job *job, const tes_set_checkpoint *saved)
{
    tes_ladder *ladder = &job->exchanger.ladder;
    if (job->is_root) {
        job->head = saved->head;
        tes_ladder_assign(ladder, &saved->ladder);
    }
    tes_broadcast(job->comm, &job->head, sizeof job->head);
    tes_broadcast(job->comm, &job->is_behind, sizeof job->is_behind);
    tes_broadcast(job->comm, ladder->state, (size_t)ladder->count * sizeof *ladder->state);
    tes_broadcast(job->comm, ladder->is_lost, (size_t)ladder->count * sizeof *ladder->is_lost);
    const int64_t files = job->head.replicas * job->head.trajectories;
    free(job->state_bytes);
    job->state_bytes = job->is_root ? tes_duplicate(saved->state_bytes, files, sizeof(int64_t))
                                    : tes_allocate((size_t)files, sizeof(int64_t));
    tes_broadcast(job->comm, job->state_bytes, (size_t)files * sizeof(int64_t));
}

enum { LAST_SAVED, LEAST_STEPS, HAS_FINAL, FACTS };

/* The least, over the replicas that are not lost, of what each knows. */
static void gather_least(const tes_replica_job *job, int64_t fact[FACTS])
{
    for (int k = 0; k < FACTS; k++) fact[k] = INT64_MAX;
    for (const tes_replica_run *run = job->run; run < job->run + job->set.count; run++) {
        const tes_job *own = &run->job;
        if (!run->is_open || !own->is_root) continue;
        const int64_t known[FACTS] = {
            [LAST_SAVED] = run->last_saved,
            [LEAST_STEPS] = own->steps,
            [HAS_FINAL] = own->sim && (run->last_saved == own->steps || own->decided.is_finished) &&
                          tes_file_exists(run->folder, own->states->final)};
        for (int k = 0; k < FACTS; k++)
            if (known[k] < fact[k]) fact[k] = known[k];
    }
    MPI_Allreduce(MPI_IN_PLACE, fact, FACTS, MPI_INT64_T, MPI_MIN, job->comm);
}

static tes_status check_not_behind(tes_replica_run *run, tes_error *err)
{
    const tes_folder *folder = &run->job.folder;
    const int64_t steps = run->owner->head.steps;
    const bool is_behind = run->job.is_root && steps > run->last_saved;
    const tes_status status =
        is_behind ? TES_FAIL(err, TES_EINPUT,
                             "%s has no checkpoint after %" PRId64 " steps, where the other "
                             "replicas are; restore it from a backup, or choose another folder "
                             "with --out",
                             folder->path, steps)
                  : TES_OK;
    return tes_agree(run->job.comm, status, err);
}

static tes_status close_run(tes_replica_run *run, tes_error *err)
{
    return tes_close_replica(run, TES_OK, err);
}

/* A replica that is lost only in the newest checkpoint has its folder opened now. */
static tes_status go_back_one(tes_replica_job *job, saved_sets *saved, tes_error *err)
{
    TES_TRY(for_all(job, close_run, err));
    if (job->is_root) take_previous(job, saved);
    adopt(job, &saved->newest);
    return for_all(job, open_run, err);
}

/* If a replica's newest checkpoint is damaged, all go on from their previous ones. */
static tes_status find_common_step(tes_replica_job *job, saved_sets *saved, tes_error *err)
{
    int64_t fact[FACTS];
    gather_least(job, fact);
    bool goes_back = job->is_root && fact[LAST_SAVED] < job->head.steps &&
                     saved->previous.head.replicas &&
                     saved->previous.head.steps <= fact[LAST_SAVED];
    tes_broadcast(job->comm, &goes_back, sizeof goes_back);
    return goes_back ? go_back_one(job, saved, err) : TES_OK;
}

/* A longer run would not have met where a shorter one ended, so a deterministic one that is
 * extended goes on from the meeting before. */
static bool should_redo_last_leg(const tes_replica_job *job, const saved_sets *saved)
{
    bool redoes = job->is_root && job->options->deterministic && job->head.cut_from >= 0 &&
                  job->steps > job->head.steps && saved->previous.head.replicas &&
                  saved->previous.head.steps == job->head.cut_from;
    tes_broadcast(job->comm, &redoes, sizeof redoes);
    return redoes;
}

/* Stores whether every replica has its final State. */
static tes_status load_all(tes_replica_job *job, bool *is_finished, tes_error *err)
{
    int64_t fact[FACTS];
    if (exchanges(job)) TES_TRY(for_all(job, check_not_behind, err));
    TES_TRY(for_all(job, load_run, err));
    gather_least(job, fact);
    job->steps = fact[LEAST_STEPS];
    *is_finished = fact[HAS_FINAL] != 0;
    return TES_OK;
}

static tes_status load(tes_replica_job *job, saved_sets *saved, bool *is_finished, tes_error *err)
{
    if (job->resumes) adopt(job, &saved->newest);
    TES_TRY(for_all(job, open_run, err));
    if (exchanges(job)) TES_TRY(find_common_step(job, saved, err));
    TES_TRY(load_all(job, is_finished, err));
    if (!should_redo_last_leg(job, saved)) return TES_OK;
    TES_TRY(go_back_one(job, saved, err));
    return load_all(job, is_finished, err);
}

static tes_status open_set(tes_replica_job *job, const tes_replica_options *replicas,
                           saved_sets *saved, tes_error *err)
{
    TES_TRY(TES_ON_ROOT(job->comm, read_checkpoints(job, saved, err), err));
    tes_broadcast(job->comm, &job->resumes, sizeof job->resumes);
    const tes_replica_request request = {job->run_options->files, job->run_options->file_count,
                                         job->options, replicas,
                                         .picked_seed = (uint64_t)saved->newest.head.seed};
    TES_TRY(tes_replicas_open(job->comm, &request, &job->set, err));
    job->head = first_head(&job->set);
    if (job->resumes)
        TES_TRY(TES_ON_ROOT(job->comm, check_same_run(job, &saved->newest.head, err), err));
    return make_runs(job, err);
}

/* Rank 0's replicas may all be lost, so the first rank that has a run tells the others. */
static void share_common_facts(tes_replica_job *job)
{
    const tes_replica_run *run = job->run, *end = run + job->set.count;
    while (run < end && !(run->is_open && run->job.is_root)) run++;
    int teller = run < end ? tes_rank(job->comm) : INT_MAX;
    MPI_Allreduce(MPI_IN_PLACE, &teller, 1, MPI_INT, MPI_MIN, job->comm);
    tes_common_facts *facts = &job->common;
    if (run < end) {
        const tes_simulation *sim = run->job.sim;
        const tes_trajectory_plan *plan = &run->job.records.plan;
        const tes_time_per_step time = tes_job_start_progress(&run->job, NULL).time_per_step;
        *facts = (tes_common_facts){.time_per_step = time.time,
                                    .temperature =
                                        tes_states_of(&job->exchanger, run->replica)->temperature,
                                    .is_gpu = tes_simulation_backend(sim)->is_gpu,
                                    .trajectories = plan->files};
        snprintf(facts->time_unit, sizeof facts->time_unit, "%s", time.unit);
        memcpy(facts->software, tes_simulation_backend(sim)->software, sizeof facts->software);
        memcpy(facts->trajectory, plan->file, sizeof facts->trajectory);
    }
    MPI_Bcast(facts, sizeof *facts, MPI_BYTE, teller, job->comm);
}

static tes_status claim_folder(tes_replica_job *job, tes_error *err)
{
    const char *const names[] = {TES_SET_CHECKPOINT,     TES_REPLICA_TABLE, TES_PATHS,
                                 "replica-0/checkpoint", "state-0",         NULL};
    return tes_folder_claim(&job->folder, names, err);
}

/* The job's checkpoint comes first, since it has the seed that the replicas' own depend on. */
static tes_status open_files(tes_replica_job *job, const saved_sets *saved, tes_error *err)
{
    const char *folder = job->folder.path;
    if (!job->resumes) {
        job->head.first_step = tes_simulation_step(job->run->job.sim);
        TES_TRY(tes_save_replica_job(job, err));
    }
    if (job->is_behind)
        TES_TRY(tes_rename(folder, TES_PREVIOUS_SET_CHECKPOINT, TES_SET_CHECKPOINT, err));
    if (job->has_lost_files) TES_TRY(tes_save_replica_job(job, err));
    TES_TRY(tes_begin_replica_log(job, err));
    if (saved->damage.status != TES_OK)
        tes_run_log_warn(&job->run_log, "%s; falling back to %s", saved->damage.message,
                         TES_PREVIOUS_SET_CHECKPOINT);
    if (!job->resumes || !tes_file_exists(folder, TES_REPLICA_TABLE))
        TES_TRY(tes_write_replica_table(job, err));
    return exchanges(job) ? tes_open_paths(job, err) : TES_OK;
}

static tes_status start(tes_replica_job *job, const tes_replica_options *replicas,
                        saved_sets *saved, bool *has_work, tes_error *err)
{
    bool is_finished;
    TES_TRY(open_set(job, replicas, saved, err));
    TES_TRY(load(job, saved, &is_finished, err));
    if (is_finished) return TES_OK;
    if (!job->resumes) {
        TES_TRY(tes_check_other_parameters(&job->exchanger, err));
        TES_TRY(TES_ON_ROOT(job->comm, claim_folder(job, err), err));
    }
    TES_TRY(for_all(job, check_run, err));
    share_common_facts(job);
    if (exchanges(job)) {
        TES_TRY(TES_ON_ROOT(
            job->comm,
            tes_check_growing_file(job, job->folder.path, TES_PATHS, &job->head.path_bytes, err),
            err));
        TES_TRY(tes_check_state_files(job, err));
    }
    TES_TRY(TES_ON_ROOT(job->comm, open_files(job, saved, err), err));
    TES_TRY(for_all(job, begin_run, err));
    *has_work = true;
    return TES_OK;
}

tes_status tes_replica_job_start(tes_replica_job *job, const tes_replica_options *replicas,
                                 bool *has_work, tes_error *err)
{
    saved_sets saved = {0};
    *has_work = false;
    const tes_status status = start(job, replicas, &saved, has_work, err);
    tes_set_checkpoint_free(&saved.newest);
    tes_set_checkpoint_free(&saved.previous);
    return status;
}
