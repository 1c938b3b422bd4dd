/* How a job starts a run, or joins one. */
#include <inttypes.h>

#include "engine/identity.h"
#include "engine/job.h"
#include "engine/plugins.h"
#include "engine/reading.h"
#include "io/pdb.h"
#include "model/lammps_notes.h"
#include "model/tempo.h"

enum { USUAL_INTERVAL = 5000 };
static const double USUAL_PS = 1000;

/* What rank 0 finds. */
typedef struct {
    bool resumes, has_work, saves;
    const char *inputs[TES_INPUT_FILES];
} findings;

static tes_status count_steps(const tes_run_options *options, double dt_in_ps, int64_t *steps,
                              tes_error *err)
{
    const double by_time = round((options->time > 0 ? options->time : USUAL_PS) / dt_in_ps);
    if (options->steps < 0 && (by_time < 1 || by_time > 1e18))
        return TES_FAIL(err, TES_EINPUT, "--time comes to %g steps of %g fs", by_time,
                        1000 * dt_in_ps);
    *steps = options->steps < 0 ? (int64_t)by_time : options->steps;
    return TES_OK;
}

static tes_status follow_script(const tes_input *input, tes_run_options *options, tes_error *err)
{
    const tes_lammps_notes *script = input->lammps;
    const char *path = input->system.path;
    const double ps = tes_units_of(input->units).ps;
    tes_record_options *records = &options->records;
    if (records->xtc || options->topology)
        return TES_FAIL(err, TES_EINPUT,
                        "%s does not go with the LAMMPS script %s; its frames "
                        "are in trajectory.dump and trajectory.dcd",
                        records->xtc ? "--trajectory-format xtc" : "--topology", path);
    if (options->time > 0 && ps == 0)
        return TES_FAIL(err, TES_EINPUT,
                        "--time does not go with the reduced units of %s; give --steps", path);
    if (options->time > 0)
        TES_TRY(count_steps(options, ps * input->integrator.dt, &options->steps, err));
    if (options->steps < 0) options->steps = script->steps;
    if (options->steps < 0)
        return TES_FAIL(err, TES_EINPUT, "%s has no run command; add one, or give --steps", path);
    if (records->report_every < 0) records->report_every = script->report_every;
    if (records->trajectory_every < 0) records->trajectory_every = script->trajectory_every;
    return TES_OK;
}

static void share_defaults(tes_job *job)
{
    tes_record_options *records = &job->options->records;
    int64_t *const counts[] = {&records->report_every, &records->trajectory_every};
    for (int k = 0; k < TES_COUNT_OF(counts); k++) {
        if (*counts[k] < 0) *counts[k] = USUAL_INTERVAL;
        tes_broadcast(job->comm, counts[k], sizeof *counts[k]);
    }
    tes_broadcast(job->comm, &job->options->steps, sizeof job->options->steps);
}

/* An unbroken run would not have cut the span where the shorter one ended. */
static bool should_redo_last_span(const tes_job *job, const tes_options *options)
{
    const tes_checkpoint *head = &job->folder.saved.head;
    const tes_device other = head->on_gpu ? TES_DEVICE_CPU : TES_DEVICE_GPU;
    return options->deterministic && head->cut_from >= 0 && job->steps > head->steps &&
           tes_checkpoint_ranks(head) == tes_rank_count(job->comm) && options->device != other;
}

static tes_status read_files(tes_job *job, const tes_options *options, tes_input *input,
                             findings *found, tes_error *err)
{
    tes_folder *folder = &job->folder;
    const tes_checkpoint *saved = &folder->saved.head;
    TES_TRY(tes_folder_open(folder, err));
    TES_TRY(tes_read_input(job->options->files, job->options->file_count, options, input, err));
    for (int file = 0; file < TES_INPUT_FILES; file++)
        found->inputs[file] = tes_input_path(input, file);
    if (input->lammps) TES_TRY(follow_script(input, job->options, err));
    tes_identify_input(input, options, &job->head);
    found->resumes = folder->saved.file != NULL;
    if (!found->resumes) return TES_OK;

    TES_TRY(tes_check_same_input(folder->path, TES_FOLDER_ADVICE, saved, &job->head, input,
                                 options->copies, err));
    TES_TRY(count_steps(job->options, saved->dt, &job->steps, err));
    if (job->steps < saved->steps)
        return TES_FAIL(err, TES_EINPUT,
                        "the run in %s has taken %" PRId64
                        " steps already, which is more than the %" PRId64 " asked for",
                        folder->path, saved->steps, job->steps);
    found->saves =
        should_redo_last_span(job, options) && tes_folder_step_back(folder, saved->cut_from);
    return TES_OK;
}

static tes_status load(tes_job *job, const tes_options *options, findings *found, tes_error *err)
{
    tes_checkpoint_reader *saved = &job->folder.saved;
    tes_input input = tes_input_empty();
    tes_status status = TES_ON_ROOT(job->comm, read_files(job, options, &input, found, err), err);
    if (status == TES_OK) {
        share_defaults(job);
        tes_broadcast(job->comm, &found->resumes, sizeof found->resumes);
        tes_share_checkpoint(job->comm, saved);
        status = tes_simulation_resume(job->comm, &input, options, found->resumes ? saved : NULL,
                                       &job->sim, err);
    }
    tes_input_free(&input);
    TES_TRY(status);
    if (found->resumes) TES_TRY(tes_plugins_load(job->plugins, &saved->annexes, err));
    job->states = tes_state_names_of(tes_is_lammps(tes_simulation_model(job->sim)->units));
    job->records = (tes_records){
        .sim = job->sim, .options = &job->options->records, .folder = job->folder.path};
    return count_steps(job->options, tes_simulation_integrator(job->sim)->dt, &job->steps, err);
}

static tes_status cut_topology(const tes_job *job, FILE *file, tes_error *err)
{
    return tes_cut_pdb(job->options->topology, tes_simulation_model(job->sim)->atoms,
                       &job->records.selection, file, err);
}

static tes_status check_folder(tes_job *job, findings *found, tes_error *err)
{
    tes_folder *folder = &job->folder;
    const tes_checkpoint *saved = &folder->saved.head;
    TES_TRY(tes_records_plan(&job->records, err));
    tes_identify_records(&job->options->records, &job->records.selection,
                         &tes_simulation_model(job->sim)->variation, &job->head);
    if (job->options->topology) TES_TRY(cut_topology(job, NULL, err));
    found->has_work = true;
    if (!found->resumes) return tes_folder_claim(folder, job->options->topology, err);

    TES_TRY(tes_check_same_records(folder->path, saved, &job->head, err));
    found->has_work =
        saved->steps < job->steps || !tes_file_exists(folder->path, job->states.final);
    return found->has_work ? tes_records_check(&job->records, saved, err) : TES_OK;
}

static tes_status write_topology(const tes_job *job, tes_error *err)
{
    tes_output output = {0};
    tes_journal_note(&job->journal, "topology", "%s, cut to the selection, %s %s",
                     job->options->topology,
                     tes_file_exists(job->folder.path, TES_TOPOLOGY) ? "replaces" : "is written to",
                     TES_TOPOLOGY);
    TES_TRY(tes_output_draft(&output, job->folder.path, TES_TOPOLOGY, err));
    return tes_output_commit(&output, NULL, cut_topology(job, output.file, err), err);
}

static tes_units units_of(const tes_job *job)
{
    return tes_units_of(tes_simulation_model(job->sim)->units);
}

static tes_status make_way(tes_job *job, findings *found, tes_error *err)
{
    const tes_folder *folder = &job->folder;
    const tes_journal *journal = &job->journal;
    const int64_t step = tes_simulation_step(job->sim);
    if (folder->damage.status != TES_OK) {
        const bool exists = tes_file_exists(folder->path, TES_CHECKPOINT);
        if (exists) TES_TRY(tes_rename(folder->path, TES_CHECKPOINT, TES_DAMAGED_CHECKPOINT, err));
        tes_journal_warn(journal, "%s; falling back to %s, at step %" PRId64 "%s%s",
                         folder->damage.message, TES_PREVIOUS_CHECKPOINT, step,
                         exists ? ", and keeping it as " : "",
                         exists ? TES_DAMAGED_CHECKPOINT : "");
        found->saves = true;
    }
    tes_journal_note(journal, "resumed",
                     "at step %" PRId64 ", with a potential energy of %.12g %s; it was %.12g "
                     "on %d %s rank(s); later rows and frames are written anew",
                     step, job->energies.potential, units_of(job).name.energy,
                     job->head.potential_energy, tes_checkpoint_ranks(&job->head),
                     job->head.on_gpu ? "GPU" : "CPU");
    if (!tes_file_exists(folder->path, job->states.final)) return TES_OK;
    tes_journal_note(journal, "extended", "%s becomes %s", job->states.final, job->states.previous);
    return tes_rename(folder->path, job->states.final, job->states.previous, err);
}

static tes_status open_files(tes_job *job, findings *found, tes_error *err)
{
    tes_journal *journal = &job->journal;
    TES_TRY(tes_output_reopen(&journal->log, job->folder.path, TES_LOG, -1, err));
    tes_journal_begin(journal, job->sim, job->options, found->inputs, &job->head);
    tes_journal_note(journal, "length", "%" PRId64 " steps, %g %s, written to %s", job->steps,
                     (double)job->steps * tes_simulation_integrator(job->sim)->dt,
                     units_of(job).name.time, job->folder.path);
    if (job->folder.is_unguarded)
        tes_journal_warn(
            journal,
            "the file system of %s has no locks, so a second job there would not be refused",
            job->folder.path);
    TES_TRY(tes_output_flush(&journal->log, err));
    if (found->resumes) TES_TRY(make_way(job, found, err));
    if (job->options->topology) TES_TRY(write_topology(job, err));
    return tes_records_open(&job->records, &job->head, journal, &found->saves, err);
}

/* These go by the sizes of molecules. */
static void warn_of_dangers(tes_job *job)
{
    if (tes_is_lammps(tes_simulation_model(job->sim)->units)) return;
    tes_error clash;
    char why[256];
    if (tes_simulation_find_clash(job->sim, &clash))
        tes_journal_warn(&job->journal, "%s", clash.message);
    if (tes_step_is_too_long(&tes_simulation_model(job->sim)->tempo,
                             tes_simulation_integrator(job->sim), why, sizeof why))
        tes_journal_warn(&job->journal, "%s", why);
}

/* A new run's checkpoint comes before its other files, so that a kill leaves none without one. */
tes_status tes_job_admit(tes_job *job, const tes_options *options, bool *has_work, tes_error *err)
{
    findings found = {0};
    TES_TRY(load(job, options, &found, err));
    TES_TRY(tes_job_measure(job, err));
    TES_TRY(TES_ON_ROOT(job->comm, check_folder(job, &found, err), err));
    tes_broadcast(job->comm, &found.has_work, sizeof found.has_work);
    *has_work = found.has_work;
    if (!found.has_work) return TES_OK;

    if (found.resumes) job->head = job->folder.saved.head;
    job->head.cut_from = -1;
    job->saved_at = MPI_Wtime();
    tes_checkpoint_close(&job->folder.saved);
    if (!found.resumes) TES_TRY(tes_job_save(job, err));
    TES_TRY(TES_ON_ROOT(job->comm, open_files(job, &found, err), err));
    tes_broadcast(job->comm, &found.saves, sizeof found.saves);
    if (found.saves) TES_TRY(tes_job_save(job, err));
    if (tes_simulation_steps(job->sim) == 0) warn_of_dangers(job);
    return TES_OK;
}
