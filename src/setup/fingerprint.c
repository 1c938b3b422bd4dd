/* Checkpoints store hashes of the options' texts, so options that exist must keep their wording. */
#include "setup/fingerprint.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "setup/dialect.h"

const char TES_FOLDER_ADVICE[] = "repeat the earlier command, or choose another folder with --out";

typedef struct {
    char *text; /* Cut short where it is long. */
    uint64_t *hash;
} summary;

static summary start_summary(char *text, uint64_t *hash)
{
    *text = '\0';
    *hash = TES_EMPTY_HASH;
    return (summary){text, hash};
}

static TES_PRINTF(3) void add_words(const summary *s, bool applies, const char *format, ...)
{
    if (!applies) return;
    char words[2 * TES_NAME_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(words, sizeof words, format, arguments);
    va_end(arguments);
    tes_hash_past(s->hash, words);
    size_t used = strlen(s->text);
    if (used > 0 && used + 1 < TES_SAVED_TEXT) s->text[used++] = ' ';
    for (const char *c = words; *c && used + 1 < TES_SAVED_TEXT; c++)
        s->text[used++] = iscntrl((unsigned char)*c) ? '?' : *c;
    s->text[used] = '\0';
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const tes_parameter *)a)->name, ((const tes_parameter *)b)->name);
}

/* Adds the --set options, sorted so that their order does not count. Of two values for a name, the
 * last counts. */
static void add_parameters(const summary *s, const tes_parameters *given)
{
    tes_parameters kept = {0};
    for (int64_t k = given->count - 1; k >= 0; k--)
        if (tes_find_parameter(&kept, given->at[k].name) < 0) TES_APPEND(kept, given->at[k]);
    if (kept.count > 0) qsort(kept.at, (size_t)kept.count, sizeof *kept.at, by_name);
    for (int64_t k = 0; k < kept.count; k++)
        add_words(s, true, "--set %s=%.15g", kept.at[k].name, kept.at[k].value);
    free(kept.at);
}

void tes_fingerprint_input(const tes_input *input, const tes_options *o, tes_checkpoint *own)
{
    static const char *const BAROSTATS[] = {"", "monte-carlo", "rescale", "off"};
    memcpy(own->fingerprint, input->fingerprint, sizeof input->fingerprint);
    const summary s = start_summary(own->options, &own->fingerprint[TES_OPTIONS_PRINT]);
    const int *copies = o->copies;
    add_words(&s, copies[0] > 1 || copies[1] > 1 || copies[2] > 1, "--replicate %dx%dx%d",
              copies[0], copies[1], copies[2]);
    add_words(&s, o->integrator, "--integrator %s", tes_integrator_info_of(o->integrator).option);
    add_words(&s, o->dt > 0, "--dt %.15gps", o->dt);
    add_words(&s, o->has_temperature, "--temperature %.15gK", o->temperature);
    add_words(&s, o->has_friction, "--friction %.15g/ps", o->friction);
    add_words(&s, o->has_drude_temperature, "--drude-temperature %.15gK", o->drude_temperature);
    add_words(&s, o->has_drude_friction, "--drude-friction %.15g/ps", o->drude_friction);
    add_words(&s, o->has_drude_wall, "--drude-wall %.15gnm", o->drude_wall);
    add_words(&s, o->has_pressure, "--pressure %.15gbar", o->pressure);
    add_words(&s, o->barostat, "--barostat %s", BAROSTATS[o->barostat]);
    add_words(&s, o->barostat_time > 0, "--barostat-time %.15gps", o->barostat_time);
    add_words(&s, o->has_seed, "--seed %" PRIu64, o->seed);
    add_words(&s, o->draws_velocities, "--draw-velocities");
    add_words(&s, o->groups, "--groups");
    for (int group = 0; group < 32; group++) add_words(&s, o->groups >> group & 1, "%d", group);
    add_parameters(&s, &o->parameters);
    for (int64_t k = 0; k < o->schedules.count; k++) {
        const tes_ramp *ramp = &o->schedules.at[k];
        add_words(&s, true, "--schedule %s=%.15g,%.15g,%.15gps", ramp->name, ramp->value[0],
                  ramp->value[1], ramp->time[0]);
        for (int leg = 1; leg < ramp->legs; leg++)
            add_words(&s, true, ",%.15g,%.15gps", ramp->value[leg + 1], ramp->time[leg]);
    }
    add_words(&s, o->no_work && o->schedules.count > 0, "--work off");
    for (int64_t k = 0; k < tes_plugin_count(o->plugins); k++) {
        const tes_plugin_entry *entry = &o->plugins->entries.at[k];
        add_words(&s, entry->is_plumed, "--plumed (with the fingerprint %s)", entry->arguments);
        add_words(&s, !entry->is_plumed, "--plugin %s", entry->plugin->name);
        if (!entry->arguments || entry->is_plumed) continue;
        add_words(&s, true, "--plugin-arguments %s", entry->arguments);
        tes_hash_past(s.hash, entry->arguments); /* add_words() cuts long ones. */
    }
}

static void add_trajectory(const summary *s, const tes_trajectory_options *o)
{
    add_words(s, o->name, "--trajectory %s", o->name);
    add_words(s, true, "--trajectory-every %" PRId64, o->every);
    add_words(s, o->xtc, "--trajectory-format xtc");
    add_words(s, o->unwrapped, "--unwrapped");
    add_words(s, o->velocities, "--write-velocities");
    add_words(s, o->forces, "--write-forces");
    add_words(s, o->velocities_every, "(velocities every %" PRId64 ")", o->velocities_every);
    add_words(s, o->forces_every, "(forces every %" PRId64 ")", o->forces_every);
    add_words(s, o->precision > 0, "(precision %.15g)", o->precision);
}

/* The text shows only the first ranges, to leave room for the later trajectories. */
static void add_selection(const summary *s, const tes_selection *selection)
{
    enum { SHOWN_RANGES = 4 };
    int64_t ranges = 0;
    add_words(s, true, "--select");
    for (tes_id_range r = tes_selection_next(selection, 0); r.first < r.end;
         r = tes_selection_next(selection, r.end)) {
        char unshown[TES_SAVED_TEXT];
        *unshown = '\0';
        add_words(&(summary){ranges++ < SHOWN_RANGES ? s->text : unshown, s->hash}, true,
                  "%" PRId64 "-%" PRId64, r.first, r.end - 1);
    }
    add_words(&(summary){s->text, &(uint64_t){0}}, ranges > SHOWN_RANGES,
              "... (%" PRId64 " particles)", selection->count);
}

void tes_fingerprint_records(const tes_record_options *o, const tes_selection *selections,
                             const tes_live_parameters *live_parameters, tes_checkpoint *own)
{
    const summary s = start_summary(own->outputs, &own->fingerprint[TES_OUTPUTS_PRINT]);
    add_trajectory(&s, o->trajectory);
    add_words(&s, o->by_force, "--report-by-force");
    add_words(&s, o->ends_with_checkpoint, "--final-format checkpoint");
    uint64_t states = TES_EMPTY_HASH;
    for (int64_t k = 0; k < live_parameters->values.count; k++) {
        char number[32];
        snprintf(number, sizeof number, "%.15g", live_parameters->values.at[k]);
        tes_hash_past(&states, number);
    }
    add_words(&s, live_parameters->states, "--states (%d, with the fingerprint %016" PRIx64 ")",
              live_parameters->states, states);
    add_selection(&s, selections);
    for (int k = 1; k <= o->named; k++) {
        add_trajectory(&s, &o->trajectory[k]);
        add_selection(&s, &selections[k]);
    }
}

static tes_status refuse_options(const char *place, const char *advice, const char *then,
                                 const char *now, tes_error *err)
{
    return TES_FAIL(err, TES_EINPUT,
                    "%s holds a run with the options \"%s\", and these are \"%s\"; %s", place, then,
                    now, advice);
}

bool tes_is_same_file(const tes_checkpoint *saved, const tes_input *input, int file)
{
    return saved->fingerprint[file] == input->fingerprint[file] ||
           (file == TES_STATE_FILE && saved->fingerprint[file] == input->state_text_fingerprint);
}

tes_status tes_check_same_input(const char *place, const char *advice, const tes_checkpoint *saved,
                                const tes_checkpoint *own, const tes_input *input,
                                const int copies[3], tes_error *err)
{
    for (int file = 0; file < TES_INPUT_FILES; file++) {
        const char *path = tes_input_path(input, file);
        const char *kind = tes_dialect_of(input->dialect)->file_kinds[file];
        if (tes_is_same_file(saved, input, file)) continue;
        if (!path)
            return TES_FAIL(err, TES_EINPUT, "%s holds a run that had its %s from a file; %s",
                            place, kind, advice);
        return TES_FAIL(err, TES_EINPUT,
                        "%s holds the checkpoint of a run with another %s than %s; %s", place, kind,
                        path, advice);
    }
    if (own->fingerprint[TES_OPTIONS_PRINT] != saved->fingerprint[TES_OPTIONS_PRINT])
        return refuse_options(place, advice, saved->options, own->options, err);
    double atoms = (double)tes_system_atoms(&input->system);
    for (int axis = 0; axis < 3; axis++) atoms *= tes_max(copies[axis], 1);
    if (atoms == (double)saved->atoms) return TES_OK;
    return TES_FAIL(err, TES_EINPUT,
                    "the checkpoint in %s has %" PRId64 " particles, but the input %.0f", place,
                    saved->atoms, atoms);
}

tes_status tes_check_same_records(const char *folder, const tes_checkpoint *saved,
                                  const tes_checkpoint *own, tes_error *err)
{
    return own->fingerprint[TES_OUTPUTS_PRINT] == saved->fingerprint[TES_OUTPUTS_PRINT]
               ? TES_OK
               : refuse_options(folder, TES_FOLDER_ADVICE, saved->outputs, own->outputs, err);
}
