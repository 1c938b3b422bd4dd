#include "run/records.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/hash.h"
#include "run/folder.h"
#include "run/table.h"

/* How many of a file's last bytes a checkpoint hashes: less than any frame, since a DCD's header
 * changes. */
enum { END_BYTES = 32, MARK_WORDS = sizeof(tes_file_mark) / sizeof(int64_t) };

/* The section for the marks that a checkpoint's head has no room for. */
static const char MORE_MARKS[] = TES_RUN_KEYS "files";

static MPI_Comm comm_of(const tes_records *r)
{
    return tes_simulation_comm(r->sim);
}

static int file_count(const tes_records *r)
{
    return 1 + r->plan.files + (r->second_table_name != NULL);
}

static bool is_trajectory(const tes_records *r, int file)
{
    return file > 0 && file <= r->plan.files;
}

static const char *name_of(const tes_records *r, int file)
{
    if (is_trajectory(r, file)) return r->plan.file[file - 1].name;
    return file == 0 ? TES_TABLE : r->second_table_name;
}

static tes_output *output_of(tes_records *r, int file)
{
    if (is_trajectory(r, file)) return &r->trajectory[file - 1].output;
    return file == 0 ? &r->table : &r->second_table;
}

static int open_trajectories(const tes_records *r)
{
    return r->trajectory ? r->plan.files : 0;
}

/* Hashes the END_BYTES that come before an offset. False if the file is shorter. */
static bool hash_end(int descriptor, int64_t bytes, uint64_t *hash)
{
    unsigned char end[END_BYTES];
    const ssize_t length = bytes < END_BYTES ? bytes : END_BYTES;
    if (bytes < 0 || pread(descriptor, end, (size_t)length, bytes - length) != length) return false;
    *hash = length ? TES_EMPTY_HASH : 0;
    for (ssize_t k = 0; k < length; k++) *hash = tes_hash_byte(*hash, end[k]);
    return true;
}

void tes_records_save_marks(const tes_records *r, tes_checkpoint *head, tes_sections *sections)
{
    for (int k = 0; k < TES_GROWING_FILES; k++) {
        head->file_bytes[k] = r->mark[k].bytes;
        head->file_end[k] = r->mark[k].end;
    }
    const int64_t more = file_count(r) - TES_GROWING_FILES;
    if (more > 0)
        tes_add_keyed_state(sections, MORE_MARKS, 0, r->mark + TES_GROWING_FILES,
                            MARK_WORDS * more);
}

static tes_status take_marks(tes_records *r, const tes_checkpoint_reader *saved, tes_error *err)
{
    for (int k = 0; k < TES_GROWING_FILES; k++)
        r->mark[k] = (tes_file_mark){saved->head.file_bytes[k], saved->head.file_end[k]};
    const int64_t more = file_count(r) - TES_GROWING_FILES;
    if (more <= 0) return TES_OK;
    const tes_keyed_state *state = tes_find_keyed_state(&saved->sections, MORE_MARKS);
    if (!state || state->count != MARK_WORDS * more)
        return TES_FAIL(err, TES_EINPUT, "the checkpoint in %s does not list all trajectories",
                        r->folder);
    memcpy(r->mark + TES_GROWING_FILES, state->word, (size_t)more * sizeof *r->mark);
    return TES_OK;
}

tes_status tes_records_check(tes_records *r, const tes_checkpoint_reader *saved, tes_error *err)
{
    TES_TRY(take_marks(r, saved, err));
    for (int k = 0; k < file_count(r); k++) {
        char path[PATH_MAX];
        const int descriptor =
            tes_join_path(path, r->folder, name_of(r, k)) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
        if (descriptor < 0) continue;
        uint64_t hash;
        const bool holds = hash_end(descriptor, r->mark[k].bytes, &hash) && hash == r->mark[k].end;
        close(descriptor);
        if (!holds)
            return TES_FAIL(err, TES_EINPUT,
                            "%.900s has been cut or changed since the checkpoint; put it back as "
                            "it was, or move it away to have a new one begun",
                            path);
    }
    return TES_OK;
}

static tes_status reopen_files(tes_records *r, const tes_run_log *run_log, bool *restarted,
                               tes_error *err)
{
    for (int k = 0; k < file_count(r); k++) {
        if (r->mark[k].bytes > 0 && !tes_file_exists(r->folder, name_of(r, k))) {
            tes_run_log_warn(run_log, "%s/%s is gone, so a new one begins here", r->folder,
                             name_of(r, k));
            *restarted = true;
        }
        TES_TRY(
            tes_output_reopen(output_of(r, k), r->folder, name_of(r, k), r->mark[k].bytes, err));
    }
    if (ftello(r->table.file) == 0)
        tes_write_table_header(r->sim, r->options->records.by_force, r->table.file);
    return TES_OK;
}

static void start_trajectory(tes_records *r, const tes_planned_file *planned, tes_trajectory *t)
{
    const tes_model *model = tes_simulation_model(r->sim);
    const double ps = tes_units_of(model->units).ps, dt = tes_simulation_integrator(r->sim)->dt;
    const int64_t every = planned->part[0].every, done = tes_simulation_steps(r->sim);
    const int64_t ahead = every ? (every - done % every) % every : 0;
    t->format = tes_format_of(planned);
    t->selection = &r->plan.selection[planned->selection];
    t->atoms = t->selection->count;
    t->interval = every;
    const tes_scheme *adaptive = tes_scheme_that_sets_dt(&model->schemes);
    t->dt = (ps > 0 ? ps : 1) * (adaptive ? adaptive->settings.dt : dt);
    t->has_uneven_steps = adaptive != NULL;
    t->precision = planned->precision;
    t->has_box = tes_frames_have_box(model);
    t->is_unwrapped = planned->is_unwrapped;
    t->frame.step = tes_simulation_step(r->sim) + ahead;
    t->frame.time = tes_simulation_time(r->sim) + (double)ahead * dt;
    if (r->formats->label_trajectory) r->formats->label_trajectory(r->sim, t);
    tes_shared_file_open(&t->file, comm_of(r), &t->output, t->atoms, t->format->use);
    if (t->format->resume) t->format->resume(t);
}

static void log_trajectory(const tes_planned_file *planned, const tes_trajectory *t,
                           const tes_run_log *run_log)
{
    const tes_shares *shares = &t->file.shares;
    const bool is_unshared =
        t->format->use == TES_GROWING_FILE &&
        shares->holders < tes_shares_of(t->atoms, tes_rank_count(t->file.comm)).holders;
    tes_run_log_note(run_log, "trajectory", "%s, of %lld particles, written by %d rank(s)%s",
                     planned->name, (long long)t->atoms, shares->holders,
                     is_unshared ? ", since not all see the folder" : "");
}

tes_status tes_records_open(tes_records *r, const tes_run_log *run_log, bool *restarted,
                            tes_error *err)
{
    r->trajectory = tes_allocate((size_t)r->plan.files, sizeof *r->trajectory);
    TES_TRY(TES_ON_ROOT(comm_of(r), reopen_files(r, run_log, restarted, err), err));
    for (int k = 0; k < r->plan.files; k++) {
        start_trajectory(r, &r->plan.file[k], &r->trajectory[k]);
        log_trajectory(&r->plan.file[k], &r->trajectory[k], run_log);
    }
    r->has_open_frame = true;
    return tes_records_finish_frames(r, err);
}

static tes_status check_writes(const tes_records *r, bool waits, tes_error *err)
{
    for (int k = 0; k < open_trajectories(r); k++)
        TES_TRY(tes_shared_check(&r->trajectory[k].file, waits, err));
    return TES_OK;
}

/* It waits, so that no rank can write the next frame first. Any failure shows at the next check. */
static void release_frames(tes_records *r)
{
    for (int k = 0; k < open_trajectories(r); k++) {
        tes_shared_file *file = &r->trajectory[k].file;
        if (file->later.count == 0) continue;
        tes_shared_release(file);
        tes_write_queue_check(file->queue, true);
    }
    r->has_open_frame = false;
}

tes_status tes_records_finish_frames(tes_records *r, tes_error *err)
{
    TES_TRY(tes_agree(comm_of(r), check_writes(r, true, err), err));
    release_frames(r);
    return TES_OK;
}

tes_write_progress tes_records_progress(const tes_records *r)
{
    bool is_done = true;
    for (int k = 0; k < open_trajectories(r); k++)
        is_done &= tes_write_queue_is_empty(r->trajectory[k].file.queue);
    if (check_writes(r, false, &(tes_error){0}) != TES_OK) return TES_WRITES_FAILED;
    return is_done ? TES_WRITES_DONE : TES_WRITES_QUEUED;
}

tes_status tes_records_follow(tes_records *r, tes_write_progress worst, tes_error *err)
{
    if (worst == TES_WRITES_FAILED) return tes_records_finish_frames(r, err);
    if (worst == TES_WRITES_DONE) release_frames(r);
    return TES_OK;
}

static tes_status sync_shares(const tes_records *r, tes_error *err)
{
    for (int k = 0; k < r->plan.files; k++) TES_TRY(tes_shared_sync(&r->trajectory[k].file, err));
    return TES_OK;
}

static tes_status mark_files(tes_records *r, tes_error *err)
{
    for (int k = 0; k < file_count(r); k++) {
        const tes_output *output = output_of(r, k);
        TES_TRY(tes_output_sync(output, err));
        /* NFS shows other nodes' writes to a file only once it is opened anew. */
        const int again = open(output->path, O_RDONLY | O_CLOEXEC);
        if (again >= 0) close(again);
        const bool is_stream =
            !is_trajectory(r, k) || r->trajectory[k - 1].format->use == TES_GROWING_TEXT;
        r->mark[k].bytes = is_stream ? ftello(output->file) : r->trajectory[k - 1].file.size;
        if (!hash_end(fileno(output->file), r->mark[k].bytes, &r->mark[k].end))
            return tes_cannot_write(output->path, err);
    }
    return TES_OK;
}

tes_status tes_records_mark(tes_records *r, tes_error *err)
{
    if (!r->trajectory) return TES_OK;
    TES_TRY(tes_records_finish_frames(r, err));
    TES_TRY(tes_agree(comm_of(r), sync_shares(r, err), err));
    return TES_ON_ROOT(comm_of(r), mark_files(r, err), err);
}

tes_status tes_records_add_row(const tes_records *r, const tes_energies *energies, tes_error *err)
{
    if (!r->table.file) return TES_OK;
    tes_write_table_row(r->sim, energies, r->options->records.by_force, r->table.file);
    return tes_output_flush(&r->table, err);
}

int64_t tes_records_steps_to_frame(const tes_records *r, int64_t done, int64_t limit)
{
    for (int k = 0; k < r->plan.files; k++)
        for (int part = 0; part < TES_FRAME_PARTS; part++) {
            const int64_t every = r->plan.file[k].part[part].every;
            if (every && every - done % every < limit) limit = every - done % every;
        }
    return limit;
}

static unsigned fields_due_in(const tes_records *r, const tes_planned_file *file)
{
    const int64_t done = tes_simulation_steps(r->sim);
    unsigned fields = 0;
    for (int part = 0; part < TES_FRAME_PARTS; part++)
        if (file->part[part].every && done % file->part[part].every == 0)
            fields |= file->part[part].fields;
    return fields;
}

unsigned tes_records_due_fields(const tes_records *r)
{
    unsigned fields = 0;
    for (int k = 0; k < r->plan.files; k++) fields |= fields_due_in(r, &r->plan.file[k]);
    return fields;
}

bool tes_records_need_forces(const tes_records *r)
{
    return tes_records_due_fields(r) & (1U << TES_FORCES | 1U << TES_PRESENT_VELOCITIES);
}

static tes_status add_frame(const tes_records *r, tes_trajectory *t, unsigned fields,
                            tes_error *err)
{
    /* A TRR file needs positions, velocities and forces in this order. */
    static const tes_field FIELDS[] = {
        TES_POSITIONS,       TES_WRAPPED_POSITIONS, TES_VELOCITIES,
        TES_FORCES,          TES_TORQUES,           TES_PRESENT_VELOCITIES,
        TES_PRESENT_ANGMOMS, TES_QUATERNION_AXES,   TES_QUATERNION_SCALARS};
    t->frame =
        (tes_frame){tes_simulation_step(r->sim), tes_simulation_time(r->sim), .fields = fields};
    if (t->has_box)
        t->frame.box = tes_box_reduced(*tes_model_stated_box(tes_simulation_model(r->sim)));
    if (t->format->begin) t->format->begin(t);
    for (int k = 0; k < TES_COUNT_OF(FIELDS); k++) {
        if (!(fields >> FIELDS[k] & 1)) continue;
        tes_collection c =
            tes_simulation_start_collection(r->sim, FIELDS[k], t->selection, &t->file.shares);
        while (tes_collection_next(&c))
            t->format->put(t, FIELDS[k], c.piece.first, c.piece.count, c.values);
    }
    return t->format->end(t, err);
}

tes_status tes_records_add_frames(tes_records *r, tes_error *err)
{
    if (r->has_open_frame && tes_records_due_fields(r)) TES_TRY(tes_records_finish_frames(r, err));
    for (int k = 0; k < r->plan.files; k++) {
        const unsigned fields = fields_due_in(r, &r->plan.file[k]);
        if (!fields) continue;
        TES_TRY(add_frame(r, &r->trajectory[k], fields, err));
        r->has_open_frame |= r->trajectory[k].file.shares.holders > 1;
    }
    return TES_OK;
}

tes_status tes_records_close(tes_records *r, tes_status status, tes_error *err)
{
    status = tes_output_close(&r->table, status, err);
    status = tes_output_close(&r->second_table, status, err);
    for (int k = 0; k < open_trajectories(r); k++) {
        status = tes_shared_file_close(&r->trajectory[k].file, status, err);
        status = tes_output_close(&r->trajectory[k].output, status, err);
    }
    free(r->trajectory);
    tes_trajectory_plan_free(&r->plan);
    return status;
}
