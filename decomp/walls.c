#include "decomp/walls.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum { BINS = TES_CENSUS_BINS, MOST_ROUNDS = 16, MOST_FRUITLESS_ROUNDS = 3 };

static const double GOOD_IMBALANCE = 0.015;

/* In nm. Thinner bricks would only multiply the messages. */
static const double THINNEST_BRICK = 0.2;

/* Pairs across a wall go to one side, so in thin bricks a full correction overshoots. The second
 * round is damped by this, and so is each once more that follows a round without gain. */
static const double DAMPING = 0.7;

double tes_imbalance(const int64_t *work, int ranks)
{
    int64_t most = 0, sum = 0;
    for (int rank = 0; rank < ranks; rank++) {
        if (work[rank] > most) most = work[rank];
        sum += work[rank];
    }
    return sum > 0 ? (double)most * ranks / (double)sum - 1 : 0;
}

tes_census_args tes_census_of(const tes_domain *domain, tes_census *census)
{
    tes_census_args args = {.census = census};
    for (int axis = 0; axis < 3; axis++) {
        args.low[axis] = tes_domain_wall(domain, axis, domain->place[axis]);
        args.high[axis] = tes_domain_wall(domain, axis, domain->place[axis] + 1);
    }
    return args;
}

/* The bricks between which one set of walls stands: `parts` runs of `stride` ranks from `first`. */
typedef struct {
    int axis, first, parts, stride;
} stack;

/* Stores the work below each of the stack's parts * BINS layers, and the total. */
static void accumulate(stack s, const int64_t *work, const tes_census *census, double *below)
{
    memset(below, 0, ((size_t)s.parts * BINS + 1) * sizeof *below);
    for (int k = 0; k < s.parts * s.stride; k++) {
        const int64_t *atoms = census[s.first + k].atoms[s.axis];
        int64_t all = 0;
        for (int bin = 0; bin < BINS; bin++) all += atoms[bin];
        for (int bin = 0; bin < BINS && all > 0; bin++)
            below[k / s.stride * BINS + bin + 1] +=
                (double)work[s.first + k] * (double)atoms[bin] / (double)all;
    }
    for (int layer = 0; layer < s.parts * BINS; layer++) below[layer + 1] += below[layer];
}

static void move_stack(tes_domain *domain, stack s, const double *below, double damping)
{
    const double total = below[s.parts * BINS];
    if (total == 0) return;
    const tes_domain seen = tes_domain_of(domain, s.first);
    double *old = tes_allocate((size_t)s.parts + 1, sizeof *old);
    for (int part = 0; part <= s.parts; part++) old[part] = tes_domain_wall(&seen, s.axis, part);

    const double thinnest =
        fmin(THINNEST_BRICK / tes_box_height(&domain->box, s.axis), 0.5 / s.parts);
    double wall = 0;
    for (int part = 1, layer = 0; part < s.parts; part++) {
        const double wanted = damping * total * part / s.parts + (1 - damping) * below[part * BINS];
        while (below[layer + 1] < wanted) layer++;
        const int holder = layer / BINS;
        const double within = (wanted - below[layer]) / (below[layer + 1] - below[layer]);
        const double found =
            old[holder] + (old[holder + 1] - old[holder]) * (layer % BINS + within) / (double)BINS;
        wall = fmin(fmax(found, wall + thinnest), 1 - (s.parts - part) * thinnest);
        for (int k = 0; k < s.stride; k++)
            domain->wall[3 * (s.first + part * s.stride + k) + s.axis] = wall;
    }
    free(old);
}

static void move_walls(tes_domain *domain, const int64_t *work, const tes_census *census,
                       double damping)
{
    for (stack s = {.stride = domain->ranks}; s.axis < 3; s.axis++) {
        s.parts = domain->bricks[s.axis];
        s.stride /= s.parts;
        double *below = tes_allocate((size_t)s.parts * BINS + 1, sizeof *below);
        for (s.first = 0; s.first < domain->ranks; s.first += s.parts * s.stride) {
            accumulate(s, work, census, below);
            move_stack(domain, s, below, damping);
        }
        free(below);
    }
}

double tes_settle_walls(tes_domain *domain, const tes_surveyor *surveyor)
{
    const size_t ranks = (size_t)domain->ranks, wall_bytes = 3 * ranks * sizeof *domain->wall;
    int64_t *work = tes_allocate(ranks, sizeof *work);
    tes_census *census = tes_allocate(ranks, sizeof *census);
    double *best_walls = tes_allocate(1, wall_bytes), best = INFINITY, damping = 1;
    for (int round = 0, fruitless = 0;; round++) {
        surveyor->count_work(surveyor->context, work);
        const double imbalance = tes_imbalance(work, domain->ranks);
        fruitless = imbalance < best ? 0 : fruitless + 1;
        if (fruitless == 0) {
            best = imbalance;
            memcpy(best_walls, domain->wall, wall_bytes);
        }
        if (best < GOOD_IMBALANCE || round == MOST_ROUNDS || fruitless == MOST_FRUITLESS_ROUNDS) {
            memcpy(domain->wall, best_walls, wall_bytes);
            if (fruitless > 0) surveyor->adopt(surveyor->context);
            break;
        }
        surveyor->take_census(surveyor->context, census);
        if (round == 1 || fruitless > 0) damping *= DAMPING;
        move_walls(domain, work, census, damping);
        if (!surveyor->adopt(surveyor->context)) break;
    }
    free(best_walls);
    free(census);
    free(work);
    return best;
}
