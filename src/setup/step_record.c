#include "setup/step_record.h"

#include <stdlib.h>

/* How far a position or the box may be from the recorded one: by rounding, and in a step that is
 * taken again. A restraint of 10000 kJ/mol/nm^2 is then within 2 kJ/mol/nm. */
static const double ROUNDING = 1e-11, ANOTHER_TRY = 2e-4;

/* Steps past so many recorded particles, of 56 bytes each, keep no answer. */
enum { MOST_RECORDED = 1 << 22 };

/* As in a checkpoint. */
typedef struct {
    int64_t step;
    int64_t count;   /* -1 without an answer. */
    int64_t is_void; /* Whether the step has been rolled back. */
    double box[3][3], energy, virial[TES_TENSOR];
} step_head;

typedef struct {
    step_head head;
    int64_t *ids; /* Followed by the positions and the forces. */
} seen_step;

enum { PARTICLE_BYTES = sizeof(int64_t) + 6 * sizeof(double) };

struct tes_step_record {
    const tes_plugin *plugin;
    TES_ARRAY(seen_step) seen; /* In the order of the steps. */
    int64_t particles;         /* In all of those. */
    bool has_blown_up;         /* Since the last review. */
    bool is_just_loaded;       /* Until the plug-in is applied, it may need other particles. */
    TES_ARRAY(double) added;   /* The plug-in's energies and virials. */

    tes_question measured; /* The last evaluation, if its kind is TES_MEASUREMENT. */
    tes_bytes measured_arrays;
};

static size_t vector_bytes(int64_t count)
{
    return 3 * sizeof(double) * (size_t)count;
}

static double *positions_of(const seen_step *seen)
{
    return (double *)(seen->ids + seen->head.count);
}

static double *forces_of(const seen_step *seen)
{
    return positions_of(seen) + 3 * seen->head.count;
}

static void drop_answer(tes_step_record *record, seen_step *seen)
{
    if (seen->head.count > 0) record->particles -= seen->head.count;
    free(seen->ids);
    seen->ids = NULL;
    seen->head.count = -1;
}

static void drop_first(tes_step_record *record, int64_t steps)
{
    if (steps == 0) return;
    for (int64_t k = 0; k < steps; k++) drop_answer(record, &record->seen.at[k]);
    record->seen.count -= steps;
    memmove(record->seen.at, record->seen.at + steps,
            (size_t)record->seen.count * sizeof(seen_step));
}

tes_step_record *tes_step_record_create(const tes_plugin *plugin)
{
    tes_step_record *record = tes_allocate(1, sizeof *record);
    *record = (tes_step_record){.plugin = plugin, .measured.kind = TES_STEP};
    return record;
}

void tes_step_record_destroy(tes_step_record *record)
{
    if (!record) return;
    drop_first(record, record->seen.count);
    free(record->seen.at);
    free(record->added.at);
    free(record->measured_arrays.at);
    free(record);
}

static seen_step *find(const tes_step_record *record, int64_t step)
{
    int64_t k = record->seen.count - 1;
    while (k >= 0 && record->seen.at[k].head.step > step) k--;
    return k >= 0 && record->seen.at[k].head.step == step ? &record->seen.at[k] : NULL;
}

tes_status tes_step_record_choose(tes_step_record *record, int64_t step, const int64_t **ids,
                                  int64_t *count, tes_error *reported)
{
    const tes_plugin *plugin = record->plugin;
    const seen_step *seen = record->is_just_loaded ? NULL : find(record, step);
    *ids = seen ? seen->ids : NULL;
    *count = seen ? seen->head.count : -1;
    if (*count >= 0 || !plugin->choose || record->has_blown_up) return TES_OK;
    return plugin->choose(plugin->data, step, ids, count, reported);
}

static bool are_near(const double *a, const double *b, double distance)
{
    for (int k = 0; k < 3; k++)
        if (!(fabs(a[k] - b[k]) <= distance)) return false;
    return true;
}

/* Where a question has a recorded particle, or -1. It has the same particles, or else all. */
static int64_t place_in(const tes_question *question, const seen_step *seen, int64_t k)
{
    const int64_t id = seen->ids[k], place = seen->head.count == question->count ? k : id;
    return place >= 0 && place < question->count && question->ids[place] == id ? place : -1;
}

static bool answers(const seen_step *seen, const tes_question *question)
{
    const double distance = seen->head.is_void ? ANOTHER_TRY : ROUNDING;
    bool is_same = seen->head.count >= 0;
    for (int edge = 0; edge < 3 && is_same; edge++)
        is_same = are_near(seen->head.box[edge], question->now.box[edge], distance);
    for (int64_t k = 0; k < seen->head.count && is_same; k++) {
        const int64_t place = place_in(question, seen, k);
        is_same = place >= 0 &&
                  are_near(positions_of(seen) + 3 * k, question->positions + 3 * place, distance);
    }
    return is_same;
}

static void repeat_answer(const seen_step *seen, const tes_question *question, tes_answer *answer)
{
    for (int64_t k = 0; k < seen->head.count; k++)
        memcpy(answer->forces + 3 * place_in(question, seen, k), forces_of(seen) + 3 * k,
               vector_bytes(1));
    memcpy(answer->virial, seen->head.virial, sizeof answer->virial);
    answer->energy = seen->head.energy;
}

static void keep(tes_step_record *record, seen_step *seen, const tes_question *question,
                 const tes_answer *answer)
{
    drop_answer(record, seen);
    if (record->particles > MOST_RECORDED) return;
    step_head *head = &seen->head;
    head->count = question->count;
    head->energy = answer->energy;
    memcpy(head->virial, answer->virial, sizeof head->virial);
    memcpy(head->box, question->now.box, sizeof head->box);
    record->particles += head->count;
    seen->ids = tes_reallocate(NULL, (size_t)head->count + 1, PARTICLE_BYTES);
    memcpy(seen->ids, question->ids, (size_t)head->count * sizeof *seen->ids);
    memcpy(positions_of(seen), question->positions, vector_bytes(head->count));
    memcpy(forces_of(seen), answer->forces, vector_bytes(head->count));
}

/* Energies and virials are always asked for, since a step may be measured when it is taken again.
 */
static tes_status apply(tes_step_record *record, const tes_question *question, bool is_step,
                        tes_answer *answer, tes_error *reported)
{
    const tes_plugin *plugin = record->plugin;
    const unsigned fields = plugin->fields | plugin->energy_fields;
    const int64_t count = question->count, reals = (1 + TES_TENSOR) * count + 1;
    record->added.at =
        tes_make_room(record->added.at, &record->added.capacity, reals, sizeof(double));
    double *energies = memset(record->added.at, 0, (size_t)reals * sizeof(double)),
           *virials = energies + count;
#define IF_ASKED(field, array) (fields & (field) ? (array) : NULL)
    const tes_particles particles = {.count = question->count,
                                     .is_step = is_step,
                                     .now = question->now,
                                     .instant = IF_ASKED(TES_FIELD_INSTANT, &question->now),
                                     .ids = IF_ASKED(TES_FIELD_IDS, question->ids),
                                     .positions =
                                         IF_ASKED(TES_FIELD_POSITIONS, question->positions),
                                     .velocities = question->velocities,
                                     .charges = question->charges,
                                     .masses = question->masses,
                                     .forces = IF_ASKED(TES_FIELD_FORCES, answer->forces),
                                     .energies = IF_ASKED(TES_FIELD_ENERGIES, energies),
                                     .virials = IF_ASKED(TES_FIELD_VIRIALS, virials)};
    record->is_just_loaded = false;
    TES_TRY(plugin->apply(plugin->data, &particles, reported));
    for (int64_t k = 0; k < count; k++) {
        answer->energy += energies[k];
        for (int c = 0; c < TES_TENSOR; c++) answer->virial[c] += virials[TES_TENSOR * k + c];
    }
    return TES_OK;
}

static void note_measurement(tes_step_record *record, const tes_question *question)
{
    const size_t reals = (size_t)question->count * sizeof(double);
    tes_question *own = &record->measured;
    *own = *question;
    const struct {
        const void **at;
        size_t bytes;
    } arrays[] = {{(const void **)&own->ids, reals},
                  {(const void **)&own->positions, 3 * reals},
                  {(const void **)&own->velocities, 3 * reals},
                  {(const void **)&own->charges, reals},
                  {(const void **)&own->masses, reals}};
    tes_bytes *all = &record->measured_arrays;
    all->count = 0;
    all->at = tes_make_room(all->at, &all->capacity, 9 * (int64_t)reals + 1, 1);
    for (int k = 0; k < TES_COUNT_OF(arrays); k++) {
        const void *given = *arrays[k].at;
        if (!given) continue;
        *arrays[k].at = all->at + all->count;
        tes_put_bytes(all, given, arrays[k].bytes);
    }
}

static bool is_finite(const tes_question *question)
{
    for (int64_t k = 0; k < 3 * (int64_t)question->count; k++)
        if (!isfinite(question->positions[k])) return false;
    return true;
}

tes_status tes_step_record_ask(tes_step_record *record, const tes_question *question,
                               tes_answer *answer, tes_error *reported)
{
    *answer = (tes_answer){.forces = memset(answer->forces, 0, vector_bytes(question->count))};
    record->measured.kind = TES_STEP;
    const bool is_sane = is_finite(question);
    record->has_blown_up |= !is_sane && question->kind == TES_STEP;
    if (!is_sane || record->has_blown_up) return TES_OK;

    const int64_t step = question->now.step;
    seen_step *seen = question->kind == TES_TRIAL_MOVE ? NULL : find(record, step);
    if (seen && answers(seen, question)) {
        repeat_answer(seen, question, answer);
        return TES_OK;
    }
    const bool is_new_step = !seen && question->kind == TES_STEP;
    TES_TRY(apply(record, question, is_new_step, answer, reported));
    if (is_new_step) {
        /* A context's clock may have been set back. */
        if (record->seen.count > 0 && record->seen.at[record->seen.count - 1].head.step > step)
            drop_first(record, record->seen.count);
        TES_APPEND(record->seen, ((seen_step){.head = {.step = step, .count = -1}}));
        seen = &record->seen.at[record->seen.count - 1];
    }
    if (seen)
        keep(record, seen, question, answer);
    else if (question->kind == TES_MEASUREMENT)
        note_measurement(record, question);
    return TES_OK;
}

void tes_step_record_review(tes_step_record *record, int64_t step)
{
    int64_t final = 0;
    while (final < record->seen.count && record->seen.at[final].head.step < step) final++;
    drop_first(record, final);
    for (int64_t k = 0; k < record->seen.count; k++) record->seen.at[k].head.is_void = true;
    record->has_blown_up = false;
}

tes_status tes_step_record_take_measured(tes_step_record *record, tes_error *reported)
{
    tes_question question = record->measured;
    if (question.kind != TES_MEASUREMENT) return TES_OK;
    question.kind = TES_STEP;
    tes_answer answer = {.forces = tes_allocate(3 * (size_t)question.count + 1, sizeof(double))};
    const tes_status status = tes_step_record_ask(record, &question, &answer, reported);
    free(answer.forces);
    return status;
}

void tes_step_record_save(const tes_step_record *record, tes_bytes *bytes)
{
    tes_put_word(bytes, record->seen.count);
    for (int64_t k = 0; k < record->seen.count; k++) {
        const seen_step *seen = &record->seen.at[k];
        tes_put_bytes(bytes, &seen->head, sizeof seen->head);
        if (seen->ids) tes_put_bytes(bytes, seen->ids, (size_t)seen->head.count * PARTICLE_BYTES);
    }
    if (bytes->count % 16) tes_put_word(bytes, 0);
}

bool tes_step_record_load(tes_step_record *record, tes_byte_reader *saved)
{
    const size_t all = saved->left;
    if (record) {
        drop_first(record, record->seen.count);
        record->measured.kind = TES_STEP;
        record->is_just_loaded = true;
    }
    for (int64_t steps = tes_take_word(saved); steps > 0; steps--) {
        seen_step seen = {0};
        const void *head = tes_take_bytes(saved, 1, sizeof seen.head);
        if (!head) return false;
        memcpy(&seen.head, head, sizeof seen.head);
        const int64_t count = seen.head.count == -1 ? 0 : seen.head.count;
        const void *particles = tes_take_bytes(saved, count, PARTICLE_BYTES);
        if (!particles) return false;
        if (!record) continue;
        if (seen.head.count >= 0) seen.ids = tes_duplicate(particles, count, PARTICLE_BYTES);
        record->particles += count;
        TES_APPEND(record->seen, seen);
    }
    if ((all - saved->left) % 16) tes_take_word(saved);
    return !saved->has_failed;
}
