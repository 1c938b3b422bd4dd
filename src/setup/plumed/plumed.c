#include "setup/plumed/plumed.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/hash.h"
#include "io/output.h"
#include "setup/dialect.h"
#include "setup/plumed/input.h"
#include "setup/plumed/instance.h"

static const char JOURNAL[] = "plumed.journal", LOG[] = "plumed.log";

/* The journal is written in such pieces. It ends at its limit, lest many atoms fill the disk. */
enum { JOURNAL_PIECE = 1 << 20 };
static const int64_t LONGEST_JOURNAL = INT64_C(1) << 34;

typedef struct {
    tes_plugin plugin;
    const tes_plumed_options *options;
    bool is_root;
    tes_bytes text;
    char fingerprint[20];
    TES_ARRAY(double) input_masses; /* Only for the minimiser, whose own are all 1. */

    tes_plumed_instance instance; /* It begins with the first particles that it is given. */
    bool resumes;                 /* Whether it then goes on from a checkpoint. */
    int64_t stop_step;            /* At which it has asked to stop, or -1. */
    bool has_folder;              /* Whether a checkpoint shows that the run's folder is there. */
    tes_bytes log;                /* What it has logged, and no file has yet. */

    /* What a checkpoint holds. */
    int64_t journal_bytes;          /* In the file, or -1 without a journal. */
    int64_t last_step, last_biased; /* That it has taken, or -1. */
    tes_plumed_outputs outputs;
    tes_bytes saved;
} plumed;

static bool has_begun(const plumed *own)
{
    return own->instance.kernel.object != NULL;
}

static tes_status append(const char *folder, const char *name, int64_t at, const void *bytes,
                         size_t count, bool syncs, tes_error *err)
{
    tes_output output = {0};
    TES_TRY(tes_output_reopen(&output, folder, name, at, err));
    if (count > 0) fwrite(bytes, 1, count, output.file);
    return tes_output_close(&output, syncs ? tes_output_sync(&output, err) : TES_OK, err);
}

static tes_status write_log(plumed *own, tes_error *err)
{
    const char *path = own->options->log, *folder = path ? NULL : own->options->folder;
    if (folder && !own->has_folder) return TES_OK;
    tes_plumed_take_log(&own->instance.kernel, &own->log);
    if ((path || folder) && own->log.count > 0)
        TES_TRY(
            append(folder, path ? path : LOG, -1, own->log.at, (size_t)own->log.count, false, err));
    own->log.count = 0;
    return TES_OK;
}

static tes_status write_journal(plumed *own, bool syncs, tes_error *err)
{
    tes_bytes *piece = &own->instance.journal;
    if (own->journal_bytes < 0 || piece->count == 0 || !own->has_folder) return TES_OK;
    TES_TRY(append(own->options->folder, JOURNAL, own->journal_bytes, piece->at,
                   (size_t)piece->count, syncs, err));
    own->journal_bytes += piece->count;
    piece->count = 0;
    if (own->journal_bytes < LONGEST_JOURNAL) return TES_OK;
    fprintf(stderr,
            "tessera: warning: %s/%s has reached its limit of %" PRId64
            " GiB; from here on, the run %s\n",
            own->options->folder, JOURNAL, LONGEST_JOURNAL >> 30,
            tes_plumed_cannot_restart(own->text.at)
                ? "cannot be resumed"
                : "resumes from PLUMED's own files, and not to the same bytes");
    own->journal_bytes = -1;
    own->instance.keeps_journal = false;
    return TES_OK;
}

static tes_status flush(plumed *own, tes_error *err)
{
    return tes_plumed_flush(&own->instance.kernel)
               ? TES_OK
               : TES_FAIL(err, TES_EIO, "its files cannot be written; the disk may be full");
}

static tes_status begin_afresh(plumed *own, tes_error *err)
{
    tes_plumed_instance *instance = &own->instance;
    const size_t bytes = (size_t)instance->host.particles * sizeof(double);
    instance->keeps_journal = own->options->folder && (own->options->is_deterministic ||
                                                       tes_plumed_cannot_restart(own->text.at));
    own->journal_bytes = instance->keeps_journal ? 0 : -1;
    instance->journal.count = 0;
    if (instance->keeps_journal) {
        tes_put_bytes(&instance->journal, instance->mass, bytes);
        tes_put_bytes(&instance->journal, instance->charge, bytes);
        tes_keep_starting_files(own->text.at, &instance->journal);
    }
    free(own->outputs.at);
    return tes_plumed_begin(instance, false, &own->outputs, err);
}

static tes_status replay(plumed *own, FILE *journal, tes_error *err)
{
    tes_plumed_instance *instance = &own->instance;
    const size_t atoms = (size_t)instance->host.particles;
    if (fseeko(journal, 0, SEEK_END) != 0 || ftello(journal) < own->journal_bytes ||
        fseeko(journal, 0, SEEK_SET) != 0 ||
        fread(instance->mass, sizeof(double), atoms, journal) != atoms ||
        fread(instance->charge, sizeof(double), atoms, journal) != atoms)
        return TES_FAIL(err, TES_EINPUT, "%.900s/%s is shorter than at the checkpoint",
                        own->options->folder, JOURNAL);
    TES_TRY(tes_undo_outputs(&own->outputs, err));
    TES_TRY(tes_restore_starting_files(own->text.at, journal, err));
    free(own->outputs.at);
    instance->keeps_journal = true;
    TES_TRY(tes_plumed_begin(instance, false, &own->outputs, err));
    return tes_plumed_replay(instance, journal, own->journal_bytes, err);
}

static tes_status begin_from_journal(plumed *own, tes_error *err)
{
    char path[PATH_MAX];
    FILE *journal = tes_join_path(path, own->options->folder, JOURNAL) ? fopen(path, "rbe") : NULL;
    if (!journal) return TES_FAIL(err, TES_EINPUT, "cannot read %.900s: %s", path, strerror(errno));
    const tes_status status = replay(own, journal, err);
    fclose(journal);
    return status;
}

/* A bias adds no hill on the first step that it sees, and files get their headers again then. So
 * PLUMED is given a step that it has had, and what it writes of that is dropped. */
static tes_status begin_from_files(plumed *own, tes_error *err)
{
    tes_plumed_instance *instance = &own->instance;
    if (tes_plumed_cannot_restart(own->text.at))
        return TES_FAIL(err, TES_EINPUT,
                        "it would lose hills, since its input has a keyword _RFILE or forbids "
                        "RESTART; such an input resumes only from a run's %s",
                        JOURNAL);
    TES_TRY(tes_cut_outputs(&own->outputs, err));
    free(own->outputs.at);
    instance->keeps_journal = false;
    TES_TRY(tes_plumed_begin(instance, true, &own->outputs, err));
    TES_TRY(tes_plumed_prepare(instance, own->last_biased >= 0 ? own->last_biased : own->last_step,
                               err));
    TES_TRY(tes_plumed_calculate(instance, true, err));
    instance->stops = 0;
    TES_TRY(flush(own, err));
    return tes_drop_appended(&own->outputs, err);
}

static void take_positions(tes_plumed_instance *instance, const tes_particles *given)
{
    for (int64_t k = 0; k < 3 * (int64_t)given->count; k++) {
        double *position = instance->position + 3 * given->ids[k / 3] + k % 3;
        instance->is_calculated &= *position == given->positions[k];
        *position = given->positions[k];
    }
    for (int k = 0; k < 9; k++) {
        double *entry = &instance->box[k / 3][k % 3];
        instance->is_calculated &= *entry == given->now.box[k / 3][k % 3];
        *entry = given->now.box[k / 3][k % 3];
    }
}

/* PLUMED takes the masses and the charges of all atoms once, at its first step. */
static tes_status begin(plumed *own, const tes_particles *all, tes_error *err)
{
    tes_plumed_instance *instance = &own->instance;
    if (all->count != instance->host.particles) tes_abort("bug: PLUMED begins without all atoms");
    const int64_t kept = own->input_masses.count;
    for (int64_t k = 0; k < all->count; k++) {
        instance->mass[k] = kept ? own->input_masses.at[k % kept] : all->masses[k];
        instance->charge[k] = all->charges[k];
    }
    take_positions(instance, all);
    const tes_status status = !own->resumes             ? begin_afresh(own, err)
                              : own->journal_bytes >= 0 ? begin_from_journal(own, err)
                                                        : begin_from_files(own, err);
    if (status == TES_OK) return TES_OK;
    tes_plumed_finalize(&instance->kernel);
    const tes_error cause = *err;
    return TES_FAIL(err, status, "%.500s: %.1400s", own->options->input, cause.message);
}

static tes_status start(void *data, const tes_host *host, tes_error *err)
{
    plumed *own = data;
    if (host->particles > INT32_MAX / 3)
        return TES_FAIL(err, TES_EINPUT, "it can have at most %d atoms", INT32_MAX / 3);
    if (!own->is_root) return TES_OK;
    tes_plumed_instance *instance = &own->instance;
    const size_t atoms = (size_t)host->particles;
    instance->host = *host;
    instance->position = tes_allocate(8 * atoms, sizeof(double));
    instance->force = instance->position + 3 * atoms;
    instance->mass = instance->force + 3 * atoms;
    instance->charge = instance->mass + atoms;
    return TES_OK;
}

static tes_status choose(void *data, int64_t step, const int64_t **ids, int64_t *count,
                         tes_error *err)
{
    plumed *own = data;
    if (!has_begun(own)) return TES_OK;
    TES_TRY(tes_plumed_prepare(&own->instance, step, err));
    *ids = own->instance.wanted.at;
    *count = own->instance.wanted.count;
    return TES_OK;
}

/* PLUMED's virial has the other sign. */
static void give_results(const tes_plumed_instance *instance, const tes_particles *given)
{
    static const int ROW[] = {0, 1, 2, 0, 0, 1}, COLUMN[] = {0, 1, 2, 1, 2, 2};
    if (given->count == 0) return;
    for (int64_t k = 0; k < given->count; k++)
        memcpy(given->forces + 3 * k, instance->force + 3 * given->ids[k], 3 * sizeof(double));
    given->energies[0] = instance->bias;
    for (int k = 0; k < TES_COUNT_OF(ROW); k++)
        given->virials[k] =
            -(instance->virial[ROW[k]][COLUMN[k]] + instance->virial[COLUMN[k]][ROW[k]]) / 2;
}

/* A measurement's calculation serves the step at the same positions too, so PLUMED's actions that
 * add something up in each see every step once. */
static tes_status apply(void *data, const tes_particles *given, tes_error *err)
{
    plumed *own = data;
    tes_plumed_instance *instance = &own->instance;
    const int64_t step = given->now.step;
    if (!has_begun(own)) TES_TRY(begin(own, given, err));
    TES_TRY(tes_plumed_prepare(instance, step, err));
    take_positions(instance, given);
    TES_TRY(tes_plumed_calculate(instance, given->is_step, err));
    give_results(instance, given);
    if (!given->is_step) return TES_OK;
    own->last_step = step;
    if (instance->bias != 0) own->last_biased = step;
    if (instance->stops && own->stop_step < 0) own->stop_step = step;
    return TES_OK;
}

static tes_status review(void *data, int64_t step, tes_error *err)
{
    plumed *own = data;
    if (!has_begun(own)) return TES_OK;
    TES_TRY(write_log(own, err));
    if (own->instance.journal.count >= JOURNAL_PIECE) TES_TRY(write_journal(own, false, err));
    const int64_t stop_step = own->stop_step;
    if (stop_step < 0 || stop_step >= step) return TES_OK;
    own->stop_step = -1;
    own->instance.stops = 0;
    return TES_FAIL(err, TES_STOPPED, "it has asked to stop at step %" PRId64, stop_step);
}

static tes_status save(void *data, const void **bytes, size_t *count, tes_error *err)
{
    plumed *own = data;
    if (!own->is_root) return TES_OK;
    own->has_folder = true;
    if (has_begun(own)) {
        TES_TRY(write_log(own, err));
        TES_TRY(write_journal(own, true, err));
        TES_TRY(flush(own, err));
        TES_TRY(tes_mark_outputs(&own->outputs, err));
    }
    const int64_t words[] = {own->journal_bytes, own->last_step, own->last_biased};
    own->saved.count = 0;
    tes_put_bytes(&own->saved, words, sizeof words);
    tes_save_outputs(&own->outputs, &own->saved);
    *bytes = own->saved.at;
    *count = (size_t)own->saved.count;
    return TES_OK;
}

/* No file is touched before PLUMED is needed, since the run may be finished, or be refused. */
static tes_status load(void *data, const void *bytes, size_t count, tes_error *err)
{
    plumed *own = data;
    if (!own->is_root) return TES_OK;
    tes_plumed_finalize(&own->instance.kernel);
    tes_byte_reader saved = {.at = bytes, .left = count};
    own->journal_bytes = tes_take_word(&saved);
    own->last_step = tes_take_word(&saved);
    own->last_biased = tes_take_word(&saved);
    tes_load_outputs(&own->outputs, &saved);
    if (!own->options->folder) own->journal_bytes = -1;
    own->instance.journal.count = 0;
    own->stop_step = -1;
    own->has_folder = true;
    own->resumes = own->last_step >= 0;
    return saved.has_failed ? TES_FAIL(err, TES_EINPUT, "its part of the checkpoint is damaged")
                            : TES_OK;
}

static void close_plumed(void *data)
{
    plumed *own = data;
    tes_plumed_instance *instance = &own->instance;
    tes_error err = {0};
    if (has_begun(own) && instance->has_updated)
        tes_plumed_send(&instance->kernel, "runFinalJobs", NULL);
    tes_status status = tes_plumed_status(&instance->kernel, &err);
    tes_plumed_finalize(&instance->kernel);
    if (status == TES_OK && instance->kernel.log) status = write_log(own, &err);
    if (status != TES_OK) fprintf(stderr, "tessera: warning: as PLUMED ends: %s\n", err.message);
    tes_plumed_close_kernel(&instance->kernel);
    free(instance->position);
    free(instance->wanted.at);
    free(instance->journal.at);
    free(own->log.at);
    free(own->outputs.at);
    free(own->saved.at);
    free(own->input_masses.at);
    free(own->text.at);
    free(own);
}

tes_status tes_plumed_open(const tes_plumed_options *options, bool is_root, tes_plugin_entry *entry,
                           tes_error *err)
{
    plumed *own = tes_allocate(1, sizeof *own);
    *own = (plumed){.plugin = {.version = TES_PLUGIN_VERSION,
                               .name = "PLUMED",
                               .data = own,
                               .fields = TES_FIELD_IDS | TES_FIELD_POSITIONS | TES_FIELD_MASSES |
                                         TES_FIELD_CHARGES | TES_FIELD_FORCES | TES_FIELD_ENERGIES |
                                         TES_FIELD_VIRIALS,
                               .calling = TES_CALL_ONCE,
                               .start = start,
                               .apply = apply,
                               .review = review,
                               .save = save,
                               .load = load,
                               .close = close_plumed,
                               .choose = choose},
                    .options = options,
                    .is_root = is_root,
                    .stop_step = -1,
                    .journal_bytes = -1,
                    .last_step = -1,
                    .last_biased = -1};
    entry->plugin = &own->plugin;
    entry->arguments = own->fingerprint;
    if (!is_root) return TES_OK;
    TES_TRY(tes_read_plumed_input(options->input, &own->text, err));
    uint64_t hash = TES_EMPTY_HASH;
    tes_hash_past(&hash, own->text.at);
    snprintf(own->fingerprint, sizeof own->fingerprint, "%016" PRIx64, hash);
    own->instance.input = own->text.at;
    if (options->log) TES_TRY(append(NULL, options->log, -1, NULL, 0, false, err));
    return tes_plumed_load_kernel(&own->instance.kernel, err);
}

tes_status tes_plumed_take_input(const tes_plugin *plugin, const tes_options *options,
                                 const tes_input *input, tes_error *err)
{
    plumed *own = plugin->data;
    const tes_system *system = &input->system;
    if (input->units.style != TES_OPENMM_UNITS)
        return TES_FAIL(err, TES_EINPUT, "--plumed is not supported for a %s",
                        tes_dialect_of(input->dialect)->noun);
    own->input_masses.count = 0;
    if (!options->minimizes) return TES_OK;
    if (tes_system_atoms(system) != system->particles.count)
        return TES_FAIL(err, TES_EINPUT,
                        "--plumed is not supported for minimising a System that is read by its "
                        "repeated molecules");
    for (int64_t k = 0; k < system->particles.count; k++)
        TES_APPEND(own->input_masses, system->particles.at[k].mass);
    return TES_OK;
}
