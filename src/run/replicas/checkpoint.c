#include "run/replicas/checkpoint.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "io/output.h"
#include "run/replicas/table.h"
#include "run/trajectory_plan.h"

const char TES_SET_CHECKPOINT[] = "replicas.checkpoint",
           TES_PREVIOUS_SET_CHECKPOINT[] = "replicas.checkpoint.previous";

enum { FORMAT = 1 };

/* Reads or writes lines of a key and its numbers, and hashes the numbers. */
typedef struct {
    FILE *file;
    bool reads, has_failed;
    uint64_t hash;
} stream;

static bool read_word(stream *s, char word[32])
{
    s->has_failed |= fscanf(s->file, "%31s", word) != 1;
    return !s->has_failed;
}

static void read_line(stream *s, const char *key, int64_t *numbers, int64_t count)
{
    char word[32], *end;
    if (read_word(s, word)) s->has_failed = strcmp(word, key) != 0;
    for (int64_t k = 0; k < count && read_word(s, word); k++) {
        numbers[k] = strtoll(word, &end, 10);
        s->has_failed = *end != '\0';
    }
}

static void pass_line(stream *s, const char *key, int64_t *numbers, int64_t count)
{
    if (s->reads) {
        read_line(s, key, numbers, count);
    } else {
        fputs(key, s->file);
        for (int64_t k = 0; k < count; k++) fprintf(s->file, " %" PRId64, numbers[k]);
        fputc('\n', s->file);
    }
    for (int64_t k = 0; k < count; k++) s->hash = tes_hash_word(s->hash, (uint64_t)numbers[k]);
}

static void pass_head(stream *s, tes_set_head *head)
{
    pass_line(s, "replicas", &head->replicas, 1);
    pass_line(s, "exchange_every", &head->exchange_every, 1);
    pass_line(s, "exchanges_among_all", &head->exchanges_among_all, 1);
    pass_line(s, "seed", &head->seed, 1);
    pass_line(s, "table", &head->table, 1);
    pass_line(s, "steps", &head->steps, 1);
    pass_line(s, "cut_from", &head->cut_from, 1);
    pass_line(s, "first_step", &head->first_step, 1);
    pass_line(s, "path_bytes", &head->path_bytes, 1);
    pass_line(s, "trajectories", &head->trajectories, 1);
}

static void pass_rest(stream *s, tes_set_checkpoint *checkpoint)
{
    tes_ladder *ladder = &checkpoint->ladder;
    int64_t seed = (int64_t)ladder->seed;
    pass_line(s, "exchange_seed", &seed, 1);
    ladder->seed = (uint64_t)seed;
    pass_line(s, "state", ladder->state, ladder->count);
    pass_line(s, "lost", ladder->is_lost, ladder->count);
    pass_line(s, "leg", ladder->leg, ladder->count);
    pass_line(s, "round_trips", ladder->round_trips, ladder->count);
    pass_line(s, "tried", ladder->tried, ladder->count);
    pass_line(s, "accepted", ladder->accepted, ladder->count);
    pass_line(s, "state_bytes", checkpoint->state_bytes,
              ladder->count * checkpoint->head.trajectories);
    const int64_t hash = (int64_t)s->hash;
    int64_t stated = hash;
    pass_line(s, "check", &stated, 1);
    s->has_failed |= stated != hash;
}

static bool is_permutation(const tes_ladder *ladder)
{
    bool *is_taken = tes_allocate((size_t)ladder->count, sizeof *is_taken), holds = true;
    for (int k = 0; k < ladder->count && holds; k++) {
        const int64_t state = ladder->state[k];
        holds = state >= 0 && state < ladder->count && !is_taken[state];
        if (holds) is_taken[state] = true;
    }
    free(is_taken);
    return holds;
}

static bool read_whole(stream *s, tes_set_checkpoint *checkpoint)
{
    const tes_set_head *head = &checkpoint->head;
    pass_head(s, &checkpoint->head);
    if (s->has_failed || head->replicas < 1 || head->replicas > TES_MOST_REPLICAS ||
        head->trajectories < 0 || head->trajectories > TES_MOST_TRAJECTORY_FILES)
        return false;
    checkpoint->ladder = tes_ladder_make((int)head->replicas);
    checkpoint->state_bytes =
        tes_allocate((size_t)(head->replicas * head->trajectories), sizeof(int64_t));
    pass_rest(s, checkpoint);
    return !s->has_failed && is_permutation(&checkpoint->ladder);
}

tes_status tes_read_set_checkpoint(const char *folder, const char *name,
                                   tes_set_checkpoint *checkpoint, tes_error *err)
{
    char path[PATH_MAX];
    stream s = {tes_join_path(path, folder, name) ? fopen(path, "re") : NULL, true, false,
                TES_EMPTY_HASH};
    if (!s.file)
        return TES_FAIL(err, TES_EINPUT, "%.900s: cannot read it: %s", path, strerror(errno));
    int64_t format = 0;
    pass_line(&s, "tessera_replicas", &format, 1);
    const bool is_later = !s.has_failed && format > FORMAT,
               is_whole = !is_later && read_whole(&s, checkpoint);
    fclose(s.file);
    if (is_later)
        return TES_FAIL(err, TES_EINPUT, "%.900s has format %" PRId64 ", and needs a later Tessera",
                        path, format);
    return is_whole ? TES_OK : TES_FAIL(err, TES_EINPUT, "%.900s is damaged", path);
}

tes_status tes_write_set_checkpoint(const char *folder, tes_set_checkpoint *checkpoint,
                                    tes_error *err)
{
    tes_output output = {0};
    TES_TRY(tes_output_open_temporary(&output, folder, TES_SET_CHECKPOINT, err));
    stream s = {output.file, false, false, TES_EMPTY_HASH};
    pass_line(&s, "tessera_replicas", &(int64_t){FORMAT}, 1);
    pass_head(&s, &checkpoint->head);
    pass_rest(&s, checkpoint);
    return tes_output_commit(&output, TES_PREVIOUS_SET_CHECKPOINT, TES_OK, err);
}

void tes_set_checkpoint_free(tes_set_checkpoint *checkpoint)
{
    tes_ladder_free(&checkpoint->ladder);
    free(checkpoint->state_bytes);
    *checkpoint = (tes_set_checkpoint){0};
}
