#include "io/checkpoint/stage.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/hash.h"
#include "io/checkpoint/checking.h"
#include "io/checkpoint/layout.h"
#include "model/validate.h"
#include "system/origin.h"

static const char STAGE[] = TES_RUN_KEYS "state", PARAMETERS[] = TES_RUN_KEYS "parameters";

typedef struct {
    char name[TES_NAME_BYTES];
    double value;
} saved_parameter;

enum {
    STAGE_WORDS = sizeof(tes_saved_stage) / sizeof(int64_t),
    PARAMETER_WORDS = sizeof(saved_parameter) / sizeof(int64_t)
};

/* Without a stage's section, such a checkpoint is taken for one that predates those. */
static bool may_have_set_parameters(const tes_checkpoint *head)
{
    return strstr(head->options, "--set ") || strstr(head->options, "--schedule ");
}

void tes_add_stage_sections(const tes_checkpoint *head, const tes_saved_stage *stage,
                            bool is_implied, const tes_parameter *parameters, int count,
                            tes_sections *sections)
{
    saved_parameter *carried = tes_allocate((size_t)count, sizeof *carried), *next = carried;
    for (int k = 0; k < count; k++) {
        if (!parameters[k].is_carried) continue;
        snprintf(next->name, sizeof next->name, "%s", parameters[k].name);
        next++->value = parameters[k].value;
    }
    if (!is_implied || next > carried || may_have_set_parameters(head))
        tes_add_keyed_state(sections, STAGE, 0, stage, STAGE_WORDS);
    if (next > carried)
        tes_add_keyed_state(sections, PARAMETERS, 0, carried, (next - carried) * PARAMETER_WORDS);
    free(carried);
}

bool tes_is_checkpoint(const tes_file *file)
{
    char start[sizeof TES_CHECKPOINT_MAGIC] = "";
    struct stat found;
    FILE *opened = file->text || stat(file->name, &found) != 0 || !S_ISREG(found.st_mode)
                       ? NULL
                       : fopen(file->name, "rb");
    if (!opened) return false;
    const bool is_read = fread(start, sizeof start - 1, 1, opened) == 1;
    fclose(opened);
    return is_read && strcmp(start, TES_CHECKPOINT_MAGIC) == 0;
}

static bool take_parameters(const tes_sections *sections, tes_state *state)
{
    const tes_keyed_state *saved = tes_find_keyed_state(sections, PARAMETERS);
    if (saved && saved->count % PARAMETER_WORDS) return false;
    for (int64_t k = 0; saved && k < saved->count; k += PARAMETER_WORDS) {
        saved_parameter own;
        memcpy(&own, saved->word + k, sizeof own);
        if (!memchr(own.name, '\0', sizeof own.name)) return false;
        tes_parameter parameter = {.value = own.value};
        memcpy(parameter.name, own.name, sizeof own.name);
        TES_APPEND(state->parameters, parameter);
    }
    return true;
}

static bool find_stage(const tes_checkpoint_reader *reader, tes_saved_stage *stage)
{
    const tes_checkpoint *head = &reader->head;
    const tes_keyed_state *saved = tes_find_keyed_state(&reader->sections, STAGE);
    *stage = (tes_saved_stage){head->steps,
                               (double)head->steps * head->dt,
                               true,
                               {head->box[0], head->box[1], head->box[2]}};
    if (!saved) return true;
    if (saved->count != STAGE_WORDS) return false;
    memcpy(stage, saved->word, sizeof *stage);
    bool holds = stage->step >= 0 && stage->step <= INT64_MAX / 2 && isfinite(stage->time);
    for (int axis = 0; axis < 3; axis++)
        holds &= isfinite(tes_length(stage->box[axis])) &&
                 tes_check_edge(axis, stage->box[axis], &(tes_error){0}) == TES_OK;
    return holds;
}

/* The beads that a chain lacks have stayed at zero. */
static void take_chain(const tes_checkpoint *head, tes_state *state)
{
    for (int k = 0; k < TES_SAVED_BEADS; k++) {
        state->chain.position[k] = head->chain_position[k];
        state->chain.velocity[k] = head->chain_velocity[k];
        if (head->chain_position[k] != 0 || head->chain_velocity[k] != 0) state->beads = k + 1;
    }
    state->chains = state->beads > 0;
}

static void take_bath_chains(const tes_sections *sections, tes_state *state)
{
    const tes_keyed_state *saved = tes_find_keyed_state(sections, TES_BATH_CHAINS_KEY);
    tes_bath_chains *all = &state->bath_chains;
    if (!saved) {
        *all = (tes_bath_chains){state->chains, {state->beads}, {state->chain}};
        return;
    }
    const int64_t count = saved->count / (2 * (int64_t)TES_LONGEST_CHAIN);
    state->chains = all->count = count < TES_BATHS ? (int)count : TES_BATHS;
    memcpy(all->chain, saved->word, (size_t)all->count * sizeof *all->chain);
    for (int bath = 0; bath < all->count; bath++)
        for (int k = 0; k < TES_LONGEST_CHAIN; k++)
            if (all->chain[bath].position[k] != 0 || all->chain[bath].velocity[k] != 0)
                all->beads[bath] = k + 1;
}

/* Refuses a checkpoint whose options and sections show that it lacks part of the State. */
static tes_status check_kind(const tes_checkpoint_reader *reader, tes_error *err)
{
    size_t bytes;
    const char *why =
        reader->head.is_rigid ? "it has rigid ellipsoids; go on from the run's final.data"
        : tes_section_find(&reader->sections, TES_EDITS_SECTION, &bytes) ||
                tes_section_find(&reader->sections, TES_PARAMETERS_SECTION, &bytes)
            ? "it has a context's changes to the System"
        : may_have_set_parameters(&reader->head) && !tes_find_keyed_state(&reader->sections, STAGE)
            ? "it lacks the values of its global parameters; go on from the run's final.xml"
            : NULL;
    return why ? TES_FAIL(err, TES_EINPUT, "%.800s cannot start a stage, since %s", reader->path,
                          why)
               : TES_OK;
}

static tes_status check_count(const tes_checkpoint_reader *reader, int64_t per_copy,
                              const int copies[3], tes_error *err)
{
    const tes_checkpoint *head = &reader->head;
    if (head->atoms == per_copy) return TES_OK;
    char tiling[64];
    const size_t length = (size_t)snprintf(tiling, sizeof tiling, "--replicate %dx%dx%d", copies[0],
                                           copies[1], copies[2]);
    if ((double)head->atoms == (double)per_copy * copies[0] * copies[1] * copies[2] &&
        strncmp(head->options, tiling, length) == 0 && head->options[length] <= ' ')
        return TES_OK;
    const bool was_tiled = strncmp(head->options, tiling, strlen("--replicate ")) == 0;
    const int shown = was_tiled ? 12 + (int)strcspn(head->options + 12, " ") : 0;
    return TES_FAIL(err, TES_EINPUT,
                    "%.800s has %" PRId64 " particles, but the System has %" PRId64 "%s%.*s",
                    reader->path, head->atoms, per_copy, was_tiled ? "; its run had " : "", shown,
                    head->options);
}

/* The stage begins a history of its own, which the checkpoint's state tells from any other. */
static uint64_t origin_of(const tes_checkpoint *head, int64_t step)
{
    const uint64_t digest = tes_hash_word(tes_digest_step(step), head->seed);
    return tes_digest_vectors(tes_digest_vectors(digest, head->box, 3),
                              &(tes_dvec){head->potential_energy, 0, 0}, 1) |
           TES_ORIGIN_BIT;
}

static tes_status take_state(const tes_checkpoint_reader *reader, int64_t per_copy,
                             const int copies[3], tes_state *state, tes_error *err)
{
    const tes_checkpoint *head = &reader->head;
    TES_TRY(check_kind(reader, err));
    TES_TRY(check_count(reader, per_copy, copies, err));
    tes_saved_stage stage;
    if (!find_stage(reader, &stage) || !take_parameters(&reader->sections, state))
        return tes_checkpoint_refuse(reader, "State", err);
    state->step = stage.step;
    state->time = stage.time;
    state->origin = origin_of(head, stage.step);
    state->positions_line = 1;
    state->velocities_line = stage.has_velocities != 0;
    take_chain(head, state);
    state->omits_variables = tes_find_keyed_state(&reader->sections, "program.globals") != NULL;
    take_bath_chains(&reader->sections, state);
    state->box = tes_box_make(stage.box[0], stage.box[1], stage.box[2]);
    /* Reducing a copy's box could change the lattice of all copies. */
    if (head->atoms > per_copy)
        state->box =
            tes_box_stretched(&state->box, 1.0 / copies[0], 1.0 / copies[1], 1.0 / copies[2]);
    state->file =
        (tes_coordinate_file){.kind = TES_SAVED_COORDINATES,
                              .atoms = head->atoms,
                              .first_byte = reader->atoms_at,
                              .has_velocities = stage.has_velocities != 0,
                              .box = tes_box_of(head->box[0], head->box[1], head->box[2])};
    memcpy(state->file.path, reader->path, sizeof state->file.path);
    return TES_OK;
}

tes_status tes_read_stage(const char *path, int64_t per_copy, const int copies[3], tes_state *state,
                          uint64_t *fingerprint, tes_error *err)
{
    tes_checkpoint_reader reader;
    state->path = path;
    tes_status status = tes_checkpoint_start(&reader, path, err);
    if (status == TES_OK) status = tes_checkpoint_read_head(&reader, true, err);
    if (status == TES_OK) status = take_state(&reader, per_copy, copies, state, err);
    uint32_t checksum = 0;
    if (status == TES_OK && (fseeko(reader.file, -(off_t)sizeof checksum, SEEK_END) != 0 ||
                             fread(&checksum, sizeof checksum, 1, reader.file) != 1))
        status = tes_checkpoint_unreadable(&reader, err);
    *fingerprint = tes_hash_word(state->origin, checksum);
    tes_checkpoint_close(&reader);
    return status;
}
