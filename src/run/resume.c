/* How a job starts a new run, or resumes one from its checkpoint. */
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "io/openmm/reader.h"
#include "io/openmm/state_writer.h"
#include "model/dt_limit.h"
#include "run/job.h"
#include "setup/dialect.h"
#include "setup/fingerprint.h"
#include "setup/notices.h"
#include "setup/plugins.h"
#include "setup/reading.h"
#include "system/origin.h"

enum { DEFAULT_INTERVAL = 5000 };
static const double DEFAULT_PS = 1000;

static tes_status count_steps(const tes_run_options *options, double dt_in_ps, int64_t *steps,
                              tes_error *err)
{
    const double by_time = round((options->time > 0 ? options->time : DEFAULT_PS) / dt_in_ps);
    if (options->steps < 0 && (by_time < 1 || by_time > 1e18))
        return TES_FAIL(err, TES_EINPUT, "--time comes to %g steps of %g fs", by_time,
                        1000 * dt_in_ps);
    *steps = options->steps < 0 ? (int64_t)by_time : options->steps;
    return TES_OK;
}

static tes_status check_frame_options(const tes_input *input, const tes_run_options *options,
                                      tes_error *err)
{
    const char *advice = tes_run_formats_of(input->dialect)->frames_advice;
    const tes_record_options *records = &options->records;
    const char *refused = options->topology ? "--topology" : NULL;
    if (records->trajectory[0].xtc) refused = "--trajectory-format xtc";
    for (int k = 1; k <= records->named; k++)
        if (strcasecmp(strrchr(records->trajectory[k].name, '.'), TES_DCD.ending) != 0)
            refused = records->trajectory[k].name;
    if (records->ends_with_checkpoint) refused = "--final-format checkpoint";
    if (!advice || !refused) return TES_OK;
    return TES_FAIL(err, TES_EINPUT, "%s does not go with the %s %s; %s", refused,
                    tes_dialect_of(input->dialect)->noun, input->system.path, advice);
}

/* Takes the run's length and intervals from input files that give them, unless options do. */
static tes_status take_run_defaults(const tes_input *input, tes_run_options *options,
                                    tes_error *err)
{
    const tes_dialect *dialect = tes_dialect_of(input->dialect);
    if (!dialect->run_defaults)
        return tes_take_trajectory_defaults(&(tes_run_defaults){.trajectory_every = -1},
                                            &options->records, err);
    const tes_run_defaults given = dialect->run_defaults(input);
    const char *path = input->system.path;
    const double ps = tes_units_of(input->units).ps;
    tes_record_options *records = &options->records;
    if (options->time > 0 && ps == 0)
        return TES_FAIL(err, TES_EINPUT,
                        "--time does not go with the reduced units of %s; give --steps", path);
    if (options->time > 0)
        TES_TRY(count_steps(options, ps * input->integrator.dt, &options->steps, err));
    if (options->steps < 0) options->steps = given.steps;
    if (options->steps < 0)
        return TES_FAIL(err, TES_EINPUT, "%s %s", path, dialect->no_length_remedy);
    if (records->report_every < 0) records->report_every = given.report_every;
    return tes_take_trajectory_defaults(&given, records, err);
}

static void broadcast_defaults(tes_job *job)
{
    int64_t *every = &job->options->records.report_every;
    if (*every < 0) *every = DEFAULT_INTERVAL;
    tes_broadcast(job->comm, every, sizeof *every);
    tes_broadcast(job->comm, &job->options->steps, sizeof job->options->steps);
}

/* Whether to resume from the checkpoint before the last list interval: an unbroken run would not
 * have cut that interval where the shorter run ended. */
static bool should_redo_last_interval(const tes_job *job, const tes_options *options)
{
    const tes_checkpoint *head = &job->folder.saved.head;
    const tes_device other = head->on_gpu ? TES_DEVICE_CPU : TES_DEVICE_GPU;
    return options->deterministic && head->cut_from >= 0 && job->steps > head->steps &&
           tes_checkpoint_ranks(head) == tes_rank_count(job->comm) && options->device != other;
}

static tes_status refuse_fewer_steps(const tes_job *job, int64_t taken, tes_error *err)
{
    return TES_FAIL(err, TES_EINPUT,
                    "the run in %s has taken %" PRId64
                    " steps already, which is more than the %" PRId64 " asked for",
                    job->folder.path, taken, job->steps);
}

static const tes_state_names *states_of(const tes_job *job, tes_dialect_id dialect)
{
    return job->options->records.ends_with_checkpoint ? &TES_SAVED_STATES
                                                      : &tes_run_formats_of(dialect)->states;
}

/* Going on from an earlier checkpoint than the last replaces the rows and frames after it. That is
 * never done to a finished run, nor for fewer steps than the table has. */
static tes_status protect_results(const tes_job *job, const tes_input *input,
                                  tes_start_decisions *decided, tes_error *err)
{
    const tes_folder *folder = &job->folder;
    const char *final = states_of(job, input->dialect)->final;
    const bool is_damaged = folder->damage.status != TES_OK,
               has_final = tes_file_exists(folder->path, final);
    if (!is_damaged && !has_final) return TES_OK;
    const int64_t reached = tes_folder_last_row(folder) - input->state.step;
    if (job->steps < reached) return refuse_fewer_steps(job, reached, err);
    if (!has_final || (!is_damaged && reached <= folder->saved.head.steps)) return TES_OK;
    decided->is_finished = job->steps == reached;
    if (decided->is_finished) return TES_OK;
    return TES_FAIL(err, TES_EINPUT,
                    "%.400s, so the finished run in %s cannot be extended; go on from its %s in a "
                    "new folder, or move that file away to have the run cut back to %" PRId64
                    " steps",
                    is_damaged ? folder->damage.message : "the checkpoint is not the last one",
                    folder->path, final, folder->saved.head.steps);
}

static void copy_state(const tes_state *from, tes_state *to)
{
    *to = *from;
    to->variables = NULL;
    to->survey = (tes_survey){0};
    to->positions.at = tes_duplicate(from->positions.at, from->positions.count, sizeof(tes_dvec));
    to->velocities.at =
        tes_duplicate(from->velocities.at, from->velocities.count, sizeof(tes_dvec));
    to->parameters.at =
        tes_duplicate(from->parameters.at, from->parameters.count, sizeof(tes_parameter));
}

/* A minimisation that is done again ends elsewhere, so the model is built from the positions that
 * the folder has kept of the first one. */
static void use_kept_minimum(const char *folder, tes_input *input)
{
    char path[PATH_MAX];
    tes_input kept = tes_input_empty();
    if (tes_join_path(path, folder, TES_INPUT_STATE) &&
        tes_read_openmm(&(tes_file){.name = path}, 1, &kept, &(tes_error){0}) == TES_OK &&
        kept.fingerprint[TES_STATE_FILE] == input->fingerprint[TES_STATE_FILE]) {
        const tes_vectors given = input->state.positions;
        input->state.positions = kept.state.positions;
        kept.state.positions = given;
    }
    tes_input_free(&kept);
}

/* A folder from before seeds had origins knows its State only by the text, which no second
 * minimisation gives again. Its System and options are still checked. */
static void accept_repeated_minimum(tes_folder *folder, const tes_options *options,
                                    const tes_input *input)
{
    tes_checkpoint *saved = &folder->saved.head;
    if (saved->seed & TES_ORIGIN_BIT || tes_file_exists(folder->path, TES_INPUT_STATE) ||
        tes_is_same_file(saved, input, TES_STATE_FILE))
        return;
    saved->fingerprint[TES_STATE_FILE] = input->fingerprint[TES_STATE_FILE];
    tes_note(options->notices,
             "%s did not keep its first State, so %s is taken for the same minimisation done again",
             folder->path, input->state.path);
}

static tes_status check_same_input(const tes_job *job, const tes_options *options,
                                   const tes_input *input, tes_error *err)
{
    const tes_folder *folder = &job->folder;
    const tes_status status =
        tes_check_same_input(folder->path, TES_FOLDER_ADVICE, &folder->saved.head, &job->head,
                             input, options->copies, err);
    if (status != TES_OK && !tes_is_same_file(&folder->saved.head, input, TES_STATE_FILE) &&
        tes_file_exists(folder->path, TES_INPUT_STATE))
        tes_error_add(err, "; the State that the run began with is %s/%s", folder->path,
                      TES_INPUT_STATE);
    return status;
}

static tes_status match_input(tes_job *job, const tes_options *options, tes_input *input,
                              tes_start_decisions *decided, tes_error *err)
{
    tes_folder *folder = &job->folder;
    const tes_checkpoint *saved = &folder->saved.head;
    for (int file = 0; file < TES_INPUT_FILES; file++)
        decided->inputs[file] = tes_input_path(input, file);
    TES_TRY(check_frame_options(input, job->options, err));
    TES_TRY(take_run_defaults(input, job->options, err));
    tes_fingerprint_input(input, options, &job->head);
    decided->resumes = folder->saved.file != NULL;
    if (tes_run_formats_of(input->dialect)->keeps_input_state && !input->state.file.kind &&
        !tes_file_exists(folder->path, TES_INPUT_STATE))
        copy_state(&input->state, &decided->to_keep.state);
    if (!decided->resumes) return TES_OK;

    if (input->state.is_minimum) accept_repeated_minimum(folder, options, input);
    TES_TRY(check_same_input(job, options, input, err));
    if (input->state.is_minimum) use_kept_minimum(folder->path, input);
    TES_TRY(count_steps(job->options, saved->dt, &job->steps, err));
    if (job->steps < saved->steps) return refuse_fewer_steps(job, saved->steps, err);
    TES_TRY(protect_results(job, input, decided, err));
    decided->steps_back = !decided->is_finished && should_redo_last_interval(job, options);
    return TES_OK;
}

/* A kill among the replicas' checkpoints leaves some one ahead of the others. */
static tes_status join_other_replicas(tes_job *job, tes_error *err)
{
    tes_folder *folder = &job->folder;
    bool is_ahead = folder->saved.file && folder->saved.head.steps != job->role.resumes_at;
    tes_broadcast(job->comm, &is_ahead, sizeof is_ahead);
    if (!is_ahead) return TES_OK;
    job->decided.has_stepped_back = tes_folder_step_back(job->comm, folder, job->role.resumes_at);
    tes_broadcast(job->comm, &job->decided.has_stepped_back, sizeof job->decided.has_stepped_back);
    if (job->decided.has_stepped_back) return TES_OK;
    return TES_FAIL(err, TES_EINPUT,
                    "%s has no checkpoint after %" PRId64 " steps, where the other replicas are",
                    folder->path, job->role.resumes_at);
}

static tes_status read_files(tes_job *job, const tes_options *options, tes_input *input,
                             tes_start_decisions *decided, tes_error *err)
{
    tes_folder *folder = &job->folder;
    const tes_job_role *role = &job->role;
    TES_TRY(role->load_input ? role->load_input(role->context, input, err)
                             : tes_load_input(job->comm, job->options->files,
                                              job->options->file_count, options, input, err));
    TES_TRY(TES_ON_ROOT(job->comm, match_input(job, options, input, decided, err), err));
    if (role->keeps_step) return join_other_replicas(job, err);
    tes_broadcast(job->comm, &decided->steps_back, sizeof decided->steps_back);
    if (decided->steps_back)
        decided->saves = tes_folder_step_back(job->comm, folder, folder->saved.head.cut_from);
    return TES_OK;
}

tes_status tes_job_load(tes_job *job, const tes_options *options, tes_error *err)
{
    tes_start_decisions *decided = &job->decided;
    tes_checkpoint_reader *saved = &job->folder.saved;
    tes_input input = tes_input_empty();
    tes_status status = read_files(job, options, &input, decided, err);
    if (status == TES_OK) {
        broadcast_defaults(job);
        tes_broadcast(job->comm, &decided->resumes, sizeof decided->resumes);
        tes_broadcast_checkpoint(job->comm, saved);
        status = tes_simulation_resume(job->comm, &input, options, decided->resumes ? saved : NULL,
                                       &job->sim, err);
    }
    tes_input_free(&input);
    TES_TRY(status);
    if (decided->resumes) TES_TRY(tes_plugins_load(job->plugins, &saved->sections, err));
    job->formats = tes_run_formats_of(tes_simulation_model(job->sim)->dialect);
    job->states = states_of(job, tes_simulation_model(job->sim)->dialect);
    job->records = (tes_records){.sim = job->sim,
                                 .options = job->options,
                                 .formats = job->formats,
                                 .folder = job->folder.path};
    const tes_schemes *schemes = &tes_simulation_model(job->sim)->schemes;
    if (job->options->steps < 0 && tes_scheme_that_sets_dt(schemes))
        return TES_FAIL(err, TES_EINPUT,
                        "the CustomIntegrator sets dt, so give the run's length as --steps");
    return count_steps(job->options, tes_simulation_integrator(job->sim)->dt, &job->steps, err);
}

static tes_status claim_folder(tes_job *job, tes_error *err)
{
    const tes_trajectory_plan *plan = &job->records.plan;
    char topology[TES_MOST_TRAJECTORIES][TES_NAME_BYTES];
    const char *names[TES_MOST_TRAJECTORY_FILES + TES_MOST_TRAJECTORIES + 1] = {0}, **next = names;
    for (int k = 0; k < plan->files; k++) *next++ = plan->file[k].name;
    for (int k = 0; k < plan->selections; k++)
        if (tes_topology_name(plan, &job->options->records, k, topology[k])) *next++ = topology[k];
    return tes_folder_claim(&job->folder, names, err);
}

static tes_status check_folder(tes_job *job, tes_start_decisions *decided, tes_error *err)
{
    tes_folder *folder = &job->folder;
    const tes_checkpoint *saved = &folder->saved.head;
    const tes_model *model = tes_simulation_model(job->sim);
    TES_TRY(tes_plan_trajectories(model, job->options, &job->records.plan, err));
    tes_activity_end(job->folder.activity);
    tes_fingerprint_records(&job->options->records, job->records.plan.selection,
                            &model->live_parameters, &job->head);
    decided->has_work = true;
    if (!decided->resumes) return claim_folder(job, err);

    TES_TRY(tes_check_same_records(folder->path, saved, &job->head, err));
    decided->has_work =
        job->role.keeps_step ||
        (!decided->is_finished &&
         (saved->steps < job->steps || !tes_file_exists(folder->path, job->states->final)));
    return decided->has_work ? tes_records_check(&job->records, &folder->saved, err) : TES_OK;
}

static tes_status write_topology(const tes_job *job, int selection, tes_error *err)
{
    const tes_trajectory_plan *plan = &job->records.plan;
    const tes_model *model = tes_simulation_model(job->sim);
    char name[TES_NAME_BYTES];
    if (!tes_topology_name(plan, &job->options->records, selection, name)) return TES_OK;
    tes_run_log_note(&job->run_log, "topology", "%s, cut to the selection, %s %s",
                     plan->topology.path,
                     tes_file_exists(job->folder.path, name) ? "replaces" : "is written to", name);
    tes_tiling_of_copies tiling = {.tile = model->tile};
    memcpy(tiling.copies, model->copies, sizeof tiling.copies);
    tes_output output = {0};
    TES_TRY(tes_output_open_temporary(&output, job->folder.path, name, err));
    const tes_status status =
        tes_cut_structure(&plan->topology, &plan->selection[selection], &tiling, output.file, err);
    return tes_output_commit(&output, NULL, status, err);
}

static tes_status keep_state(const tes_job *job, const tes_state *state, tes_error *err)
{
    tes_output output = {0};
    TES_TRY(tes_output_open_temporary(&output, job->folder.path, TES_INPUT_STATE, err));
    return tes_output_commit(&output, NULL, tes_write_state(state, &output, err), err);
}

static tes_units units_of(const tes_job *job)
{
    return tes_units_of(tes_simulation_model(job->sim)->units);
}

static tes_status prepare_to_resume(tes_job *job, tes_start_decisions *decided, tes_error *err)
{
    const tes_folder *folder = &job->folder;
    const tes_run_log *run_log = &job->run_log;
    const int64_t step = tes_simulation_step(job->sim);
    if (folder->damage.status != TES_OK) {
        const bool exists = tes_file_exists(folder->path, TES_CHECKPOINT);
        if (exists) TES_TRY(tes_rename(folder->path, TES_CHECKPOINT, TES_DAMAGED_CHECKPOINT, err));
        tes_run_log_warn(run_log, "%s; falling back to %s, at step %" PRId64 "%s%s",
                         folder->damage.message, TES_PREVIOUS_CHECKPOINT, step,
                         exists ? ", and keeping it as " : "",
                         exists ? TES_DAMAGED_CHECKPOINT : "");
        decided->saves = true;
    }
    tes_run_log_note(run_log, "resumed",
                     "at step %" PRId64 ", with a potential energy of %.12g %s; it was %.12g "
                     "on %d %s rank(s); later rows and frames are written anew",
                     step, job->energies.potential, units_of(job).name.energy,
                     job->head.potential_energy, tes_checkpoint_ranks(&job->head),
                     job->head.on_gpu ? "GPU" : "CPU");
    if (!tes_file_exists(folder->path, job->states->final) ||
        tes_simulation_steps(job->sim) == job->steps)
        return TES_OK;
    tes_run_log_note(run_log, "extended", "%s becomes %s", job->states->final,
                     job->states->previous);
    return tes_rename(folder->path, job->states->final, job->states->previous, err);
}

static tes_status open_files(tes_job *job, tes_start_decisions *decided, tes_error *err)
{
    tes_run_log *run_log = &job->run_log;
    TES_TRY(tes_output_reopen(&run_log->log, job->folder.path, TES_LOG, -1, err));
    tes_run_log_begin(run_log, job->sim, job->options, decided->inputs, &job->head);
    tes_run_log_note(run_log, "length", "%" PRId64 " steps, %g %s, written to %s", job->steps,
                     (double)job->steps * tes_simulation_integrator(job->sim)->dt,
                     units_of(job).name.time, job->folder.path);
    if (job->folder.lacks_locks)
        tes_run_log_warn(
            run_log,
            "the file system of %s has no locks, so a second job there would not be refused",
            job->folder.path);
    TES_TRY(tes_output_flush(&run_log->log, err));
    if (decided->to_keep.state.path) TES_TRY(keep_state(job, &decided->to_keep.state, err));
    if (decided->resumes) TES_TRY(prepare_to_resume(job, decided, err));
    /* Else the next checkpoint would replace the only one that all replicas have. */
    if (decided->has_stepped_back)
        TES_TRY(tes_rename(job->folder.path, TES_PREVIOUS_CHECKPOINT, TES_CHECKPOINT, err));
    for (int k = 0; k < job->records.plan.selections; k++) TES_TRY(write_topology(job, k, err));
    return TES_OK;
}

/* Warns of clashes and of too long a time step, by thresholds that suit molecules. */
static void warn_of_instability(tes_job *job)
{
    if (!tes_dialect_of(tes_simulation_model(job->sim)->dialect)->has_molecules) return;
    tes_error clash;
    char why[256];
    if (tes_simulation_find_clash(job->sim, &clash))
        tes_run_log_warn(&job->run_log, "%s", clash.message);
    if (tes_step_is_too_long(&tes_simulation_model(job->sim)->dt_limit,
                             tes_simulation_integrator(job->sim), why, sizeof why))
        tes_run_log_warn(&job->run_log, "%s", why);
}

tes_status tes_job_check(tes_job *job, tes_error *err)
{
    tes_start_decisions *decided = &job->decided;
    tes_activity_begin(job->folder.activity, "evaluating the forces");
    TES_TRY(tes_job_measure(job, err));
    tes_activity_begin(job->folder.activity, "making the selections");
    TES_TRY(TES_ON_ROOT(job->comm, check_folder(job, decided, err), err));
    tes_broadcast(job->comm, &decided->has_work, sizeof decided->has_work);
    return TES_OK;
}

/* A new run's checkpoint comes before its other files, so that a kill leaves none without one. */
tes_status tes_job_begin(tes_job *job, tes_error *err)
{
    tes_start_decisions *decided = &job->decided;
    tes_broadcast_trajectory_plan(job->comm, &job->records.plan);

    /* An older checkpoint knows the State by its text, which the folder's copy does not share. */
    const uint64_t state = job->head.fingerprint[TES_STATE_FILE];
    if (decided->resumes) job->head = job->folder.saved.head;
    job->head.fingerprint[TES_STATE_FILE] = state;
    job->head.cut_from = -1;
    job->saved_at = MPI_Wtime();
    tes_checkpoint_close(&job->folder.saved);
    if (!decided->resumes) TES_TRY(tes_job_save(job, err));
    tes_activity_begin(job->folder.activity, "writing the first files of %s", job->folder.path);
    TES_TRY(TES_ON_ROOT(job->comm, open_files(job, decided, err), err));
    TES_TRY(tes_records_open(&job->records, &job->run_log, &decided->saves, err));
    tes_broadcast(job->comm, &decided->saves, sizeof decided->saves);
    if (decided->saves) TES_TRY(tes_job_save(job, err));
    if (tes_simulation_steps(job->sim) == 0) warn_of_instability(job);
    tes_activity_end(job->folder.activity);
    tes_input_free(&decided->to_keep);
    return TES_OK;
}
