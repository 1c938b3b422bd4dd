#include "engine/records.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "engine/folder.h"
#include "engine/table.h"

/* Less than any frame, since a DCD's header changes. */
enum { END_BYTES = 32 };

_Static_assert((int)TES_COLLECTED_CHUNK <= TES_SCRIBE_ROOM, "a chunk has to fit");

static const char *name_of(const tes_records *r, int file)
{
    return file == TES_TABLE_FILE ? TES_TABLE
                                  : r->trajectory[file - TES_POSITIONS_FILE].format->name;
}

static tes_output *output_of(tes_records *r, int file)
{
    return file == TES_TABLE_FILE ? &r->table : &r->trajectory[file - TES_POSITIONS_FILE].output;
}

static bool is_lammps(const tes_records *r)
{
    return tes_is_lammps(tes_simulation_model(r->sim)->units);
}

static int trajectory_count(const tes_records *r)
{
    if (!r->options || !r->options->trajectory_every) return 0;
    return is_lammps(r) || r->options->velocities || r->options->forces ? 2 : 1;
}

static int file_count(const tes_records *r)
{
    return TES_POSITIONS_FILE + trajectory_count(r);
}

static tes_status choose_atoms(tes_records *r, tes_error *err)
{
    const tes_record_options *options = r->options;
    const int64_t atoms = tes_simulation_model(r->sim)->atoms;
    if (options->select) return tes_parse_selection(options->select, atoms, &r->selection, err);
    if (options->index)
        return tes_read_selection(options->index, options->index_group, atoms, &r->selection, err);
    TES_APPEND(r->selection, ((tes_id_range){0, atoms}));
    return TES_OK;
}

/* Of the first trajectory, or of the second, which is a dump for LAMMPS input. */
static unsigned fields_of(const tes_records *r, int trajectory)
{
    const tes_record_options *o = r->options;
    const bool wraps = !o->unwrapped && !tes_simulation_model(r->sim)->is_open;
    const unsigned positions = 1U << (wraps ? TES_WRAPPED_POSITIONS : TES_POSITIONS);
    if (trajectory == 0) return positions;
    if (!is_lammps(r))
        return positions | (o->velocities ? 1U << TES_VELOCITIES : 0) |
               (o->forces ? 1U << TES_FORCES : 0);
    return 1U << TES_POSITIONS | 1U << TES_QUATERNION_AXES | 1U << TES_QUATERNION_SCALARS |
           (o->velocities ? 1U << TES_PRESENT_VELOCITIES | 1U << TES_PRESENT_SPINS : 0) |
           (o->forces ? 1U << TES_FORCES | 1U << TES_TORQUES : 0);
}

static const tes_format *format_of(const tes_records *r, int trajectory)
{
    if (trajectory == 0) return r->options->xtc ? &TES_XTC : &TES_DCD;
    return is_lammps(r) ? &TES_DUMP : &TES_TRR;
}

tes_status tes_records_plan(tes_records *r, tes_error *err)
{
    const tes_record_options *options = r->options;
    TES_TRY(choose_atoms(r, err));
    if (options->trajectory_every == 0) return TES_OK;
    const int64_t every = options->trajectory_every, done = tes_simulation_steps(r->sim);
    const tes_model *model = tes_simulation_model(r->sim);
    const double ps = tes_units_of(model->units).ps;

    for (int k = 0; k < trajectory_count(r); k++) {
        tes_trajectory *t = &r->trajectory[k];
        *t = (tes_trajectory){.format = format_of(r, k),
                              .atoms = tes_selection_size(&r->selection),
                              .interval = every,
                              .dt = (ps > 0 ? ps : 1) * tes_simulation_integrator(r->sim)->dt,
                              .has_box = !model->is_open,
                              .fields = fields_of(r, k),
                              .selection = &r->selection,
                              .is_unwrapped = options->unwrapped,
                              .frame.step =
                                  tes_simulation_step(r->sim) + (every - done % every) % every};
        if (model->lammps) t->cell = tes_lammps_cell_of(model);
        if (t->atoms > t->format->most_atoms)
            return TES_FAIL(err, TES_EINPUT,
                            "%s holds at most %" PRId64
                            " atoms; give --select, or --trajectory-every 0",
                            t->format->name, t->format->most_atoms);
    }
    return TES_OK;
}

/* Of what comes before an offset. False if the file is shorter. */
static bool hash_end(FILE *file, int64_t bytes, uint64_t *hash)
{
    unsigned char end[END_BYTES];
    const size_t length = bytes < END_BYTES ? (size_t)bytes : END_BYTES;
    if (fseeko(file, bytes - (int64_t)length, SEEK_SET) != 0 ||
        fread(end, 1, length, file) != length)
        return false;
    *hash = length ? TES_EMPTY_HASH : 0;
    for (size_t k = 0; k < length; k++) *hash = tes_hash_byte(*hash, end[k]);
    return fseeko(file, bytes, SEEK_SET) == 0;
}

tes_status tes_records_check(const tes_records *r, const tes_checkpoint *saved, tes_error *err)
{
    for (int k = 0; k < file_count(r); k++) {
        char path[PATH_MAX];
        FILE *file = tes_join_path(path, r->folder, name_of(r, k)) ? fopen(path, "rb") : NULL;
        if (!file) continue;
        uint64_t hash;
        const bool holds =
            hash_end(file, saved->file_bytes[k], &hash) && hash == saved->file_end[k];
        fclose(file);
        if (!holds)
            return TES_FAIL(err, TES_EINPUT,
                            "%.900s has been cut or changed since the checkpoint; put it back as "
                            "it was, or move it away to have a new one begun",
                            path);
    }
    return TES_OK;
}

tes_status tes_records_open(tes_records *r, const tes_checkpoint *saved, const tes_journal *journal,
                            bool *restarted, tes_error *err)
{
    for (int k = 0; k < file_count(r); k++) {
        if (saved->file_bytes[k] > 0 && !tes_file_exists(r->folder, name_of(r, k))) {
            tes_journal_warn(journal, "%s/%s is gone, so a new one begins here", r->folder,
                             name_of(r, k));
            *restarted = true;
        }
        TES_TRY(tes_output_reopen(output_of(r, k), r->folder, name_of(r, k), saved->file_bytes[k],
                                  err));
    }
    if (ftello(r->table.file) == 0)
        tes_write_table_header(r->sim, r->options->by_force, r->table.file);
    for (int k = 0; k < trajectory_count(r); k++) {
        tes_trajectory *t = &r->trajectory[k];
        if (t->format->take_up) t->format->take_up(t);
        TES_TRY(tes_output_flush(&t->output, err));
    }
    if (trajectory_count(r)) r->scribe = tes_scribe_start(r->trajectory, trajectory_count(r));
    return TES_OK;
}

tes_status tes_records_mark(tes_records *r, tes_checkpoint *head, tes_error *err)
{
    TES_TRY(tes_scribe_check(r->scribe, true, err));
    for (int k = 0; k < file_count(r) && r->table.file; k++) {
        const tes_output *output = output_of(r, k);
        TES_TRY(tes_output_sync(output, err));
        head->file_bytes[k] = fseeko(output->file, 0, SEEK_END) == 0 ? ftello(output->file) : -1;
        if (head->file_bytes[k] < 0 ||
            !hash_end(output->file, head->file_bytes[k], &head->file_end[k]))
            return tes_cannot_write(output->path, err);
    }
    return TES_OK;
}

tes_status tes_records_add_row(const tes_records *r, const tes_energies *energies, tes_error *err)
{
    if (!r->table.file) return TES_OK;
    tes_write_table_row(r->sim, energies, r->options->by_force, r->table.file);
    return tes_output_flush(&r->table, err);
}

typedef struct {
    const tes_records *records;
    tes_field field;
    int64_t written;
} sieve;

static void pass_selected(void *context, int64_t first, int count, const tes_dvec *values)
{
    sieve *s = context;
    const tes_selection *selection = &s->records->selection;
    const int64_t end = first + count;
    tes_dvec *kept = tes_scribe_room(s->records->scribe);
    int64_t length = 0;
    for (int64_t k = tes_selection_find(selection, first);
         k < selection->count && selection->at[k].first < end; k++) {
        const tes_id_range range = selection->at[k];
        const int64_t from = range.first > first ? range.first : first,
                      to = range.end < end ? range.end : end;
        memcpy(kept + length, values + (from - first), (size_t)(to - from) * sizeof *kept);
        length += to - from;
    }
    tes_scribe_put(s->records->scribe, s->field, s->written, (int)length, kept);
    s->written += length;
}

static void add_field(const tes_records *r, tes_field field)
{
    tes_simulation_collect(r->sim, field, pass_selected, &(sieve){r, field, 0});
}

bool tes_records_need_forces(const tes_records *r)
{
    return r->options->forces || (is_lammps(r) && r->options->velocities);
}

void tes_records_add_frame(tes_records *r)
{
    const tes_model *model = tes_simulation_model(r->sim);
    const tes_frame frame = {tes_simulation_step(r->sim), tes_simulation_time(r->sim),
                             model->is_open ? (tes_box){.edge = {{0, 0, 0}}} : model->box};
    if (r->scribe) tes_scribe_begin(r->scribe, &frame);
    /* A TRR file needs these in this order. */
    static const tes_field FIELDS[] = {
        TES_POSITIONS,     TES_WRAPPED_POSITIONS, TES_VELOCITIES,
        TES_FORCES,        TES_TORQUES,           TES_PRESENT_VELOCITIES,
        TES_PRESENT_SPINS, TES_QUATERNION_AXES,   TES_QUATERNION_SCALARS};
    const unsigned wanted = fields_of(r, 0) | fields_of(r, 1);
    for (int k = 0; k < TES_COUNT_OF(FIELDS); k++)
        if (wanted >> FIELDS[k] & 1) add_field(r, FIELDS[k]);
    if (r->scribe) tes_scribe_end(r->scribe);
}

tes_status tes_records_close(tes_records *r, tes_status status, tes_error *err)
{
    if (status == TES_OK) status = tes_scribe_check(r->scribe, true, err);
    tes_scribe_stop(r->scribe);
    for (int k = 0; k < file_count(r); k++) status = tes_output_close(output_of(r, k), status, err);
    for (int k = 0; k < trajectory_count(r); k++) free(r->trajectory[k].held);
    free(r->selection.at);
    return status;
}
