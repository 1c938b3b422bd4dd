#include "run/replicas/ladder.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/memory.h"

enum { ARRAYS = 6, TRIES_FOR_EACH_PAIR = 16, MOST_TRIES = 1000000 };

/* The replicas that are not lost, in the order of their states. */
typedef struct {
    int *replica;
    int count;
} lineup;

tes_ladder tes_ladder_make(int count)
{
    int64_t *all = tes_allocate((size_t)count * ARRAYS, sizeof *all);
    const ptrdiff_t n = count;
    for (int k = 0; k < count; k++) all[k] = k;
    tes_ladder ladder = {count,       0,           all,         all + n,
                         all + 2 * n, all + 3 * n, all + 4 * n, all + 5 * n};
    ladder.leg[0] = TES_GOING_UP;
    return ladder;
}

void tes_ladder_assign(tes_ladder *to, const tes_ladder *from)
{
    to->seed = from->seed;
    memcpy(to->state, from->state, (size_t)to->count * ARRAYS * sizeof *to->state);
}

void tes_ladder_free(tes_ladder *ladder)
{
    free(ladder->state);
}

static lineup line_up(const tes_ladder *ladder)
{
    lineup line = {tes_allocate((size_t)ladder->count, sizeof *line.replica), 0};
    for (int k = 0; k < ladder->count; k++) line.replica[ladder->state[k]] = k;
    for (int state = 0; state < ladder->count; state++)
        if (!ladder->is_lost[line.replica[state]]) line.replica[line.count++] = line.replica[state];
    return line;
}

/* Two replicas have only one pair. */
static int first_of_pairs(const lineup *line, int64_t round)
{
    return line->count > 2 && round % 2 == 0;
}

void tes_ladder_pair_up(const tes_ladder *ladder, int64_t round, int *offered)
{
    const lineup line = line_up(ladder);
    for (int k = 0; k < ladder->count; k++) offered[k] = (int)ladder->state[k];
    for (int k = first_of_pairs(&line, round); k + 1 < line.count; k += 2) {
        offered[line.replica[k]] = (int)ladder->state[line.replica[k + 1]];
        offered[line.replica[k + 1]] = (int)ladder->state[line.replica[k]];
    }
    free(line.replica);
}

static uint64_t random_word(const tes_ladder *ladder, int64_t round, int64_t draw)
{
    return tes_hash_mix(tes_hash_mix(tes_hash_mix(0, ladder->seed), (uint64_t)round),
                        (uint64_t)draw);
}

/* Metropolis's rule. An energy that is not finite is a state that the replica cannot be in. */
static bool is_accepted(double rise, uint64_t word)
{
    return isfinite(rise) && (rise <= 0 || 0x1p-53 * (double)(word >> 11) < exp(-rise));
}

/* Tries the replicas at two places of the line, of which `low` is the lower. */
static void try_pair(tes_ladder *ladder, lineup *line, int low, int high, bool accepts)
{
    const int a = line->replica[low], b = line->replica[high];
    const int64_t lower_state = ladder->state[a];
    if (high == low + 1) {
        ladder->tried[lower_state]++;
        ladder->accepted[lower_state] += accepts;
    }
    if (!accepts) return;
    ladder->state[a] = ladder->state[b];
    ladder->state[b] = lower_state;
    line->replica[low] = b;
    line->replica[high] = a;
}

static void end_round(tes_ladder *ladder, lineup *line)
{
    if (line->count > 1) {
        const int lowest = line->replica[0], highest = line->replica[line->count - 1];
        ladder->round_trips[lowest] += ladder->leg[lowest] == TES_GOING_DOWN;
        ladder->leg[lowest] = TES_GOING_UP;
        if (ladder->leg[highest] == TES_GOING_UP) ladder->leg[highest] = TES_GOING_DOWN;
    }
    free(line->replica);
}

void tes_ladder_swap_pairs(tes_ladder *ladder, int64_t round, const double *reduced)
{
    lineup line = line_up(ladder);
    for (int k = first_of_pairs(&line, round); k + 1 < line.count; k += 2) {
        const double *low = reduced + 2 * (ptrdiff_t)line.replica[k],
                     *high = reduced + 2 * (ptrdiff_t)line.replica[k + 1];
        const double rise = (low[1] - low[0]) + (high[0] - high[1]);
        try_pair(ladder, &line, k, k + 1, is_accepted(rise, random_word(ladder, round, k)));
    }
    end_round(ladder, &line);
}

void tes_ladder_mix(tes_ladder *ladder, int64_t round, const double *reduced)
{
    lineup line = line_up(ladder);
    const uint64_t n = (uint64_t)line.count;
    const int64_t tries =
        n < 2 ? 0 : (int64_t)fmin((double)(TRIES_FOR_EACH_PAIR * n * n), MOST_TRIES);
    for (int64_t k = 0; k < tries; k++) {
        const uint64_t word = random_word(ladder, round, k);
        const int one = (int)((word >> 32) * n >> 32), other = (int)((word & UINT32_MAX) * n >> 32);
        /* Without such idle tries, states that always swap would stay in even permutations. */
        if (one == other) continue;
        const int low = tes_min(one, other), high = tes_max(one, other);
        const int a = line.replica[low], b = line.replica[high];
        const double *of_a = reduced + (ptrdiff_t)a * ladder->count,
                     *of_b = reduced + (ptrdiff_t)b * ladder->count;
        const int64_t from = ladder->state[a], to = ladder->state[b];
        const double rise = (of_a[to] - of_a[from]) + (of_b[from] - of_b[to]);
        try_pair(ladder, &line, low, high, is_accepted(rise, tes_hash_mix(word, 0)));
    }
    end_round(ladder, &line);
}
