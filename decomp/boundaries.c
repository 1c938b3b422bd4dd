#include "decomp/boundaries.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "decomp/mpi/collective.h"

enum { BINS = TES_LOAD_HISTOGRAM_BINS, MOST_ITERATIONS = 16, MOST_FRUITLESS_ITERATIONS = 3 };

static const double GOOD_IMBALANCE = 0.015;

/* In nm. Thinner bricks would only multiply the messages. */
static const double THINNEST_BRICK = 0.2;

/* Pairs across a domain boundary go to one side, so in thin bricks a full correction overshoots.
 * The second iteration is damped by this, and so is each once more that follows one without gain.
 */
static const double DAMPING = 0.7;

double tes_imbalance_of(double most, double sum, int ranks)
{
    return sum > 0 ? most * ranks / sum - 1 : 0;
}

double tes_imbalance(const int64_t *work, int ranks)
{
    int64_t most = 0, sum = 0;
    for (int rank = 0; rank < ranks; rank++) {
        if (work[rank] > most) most = work[rank];
        sum += work[rank];
    }
    return tes_imbalance_of((double)most, (double)sum, ranks);
}

/* Doubles add whole numbers exactly, in any order. */
double tes_imbalance_over(MPI_Comm comm, int ranks, int64_t own_work)
{
    double work[] = {(double)own_work, (double)own_work};
    tes_host_reduce(comm, work, 1, 1);
    return tes_imbalance_of(work[1], work[0], ranks);
}

tes_load_histogram_args tes_load_histogram_of(const tes_domain *domain,
                                              tes_load_histogram *histogram)
{
    tes_load_histogram_args args = {.load_histogram = histogram};
    for (int axis = 0; axis < 3; axis++) {
        args.low[axis] = tes_domain_boundary(domain, axis, domain->place[axis]);
        args.high[axis] = tes_domain_boundary(domain, axis, domain->place[axis] + 1);
    }
    return args;
}

/* The bricks that one set of boundaries divides: `parts` runs of `stride` ranks from `first`. */
typedef struct {
    int axis, first, parts, stride;
} stack;

/* The work in equal bins along each axis of a brick. A column's serves for the first two axes, and
 * a slice's for the first. */
typedef struct {
    double work[3][BINS];
} load_profile;

static load_profile profile_of(int64_t work, const tes_load_histogram *histogram)
{
    load_profile profile = {0};
    for (int axis = 0; axis < 3; axis++) {
        const int64_t *atoms = histogram->atoms[axis];
        int64_t all = 0;
        for (int bin = 0; bin < BINS; bin++) all += atoms[bin];
        for (int bin = 0; bin < BINS && all > 0; bin++)
            profile.work[axis][bin] = (double)work * (double)atoms[bin] / (double)all;
    }
    return profile;
}

/* Stores where each part but the first is to start, under the part's first rank. */
static void cut_stack(const tes_domain *domain, stack s, const load_profile *profile,
                      double damping, double *start)
{
    const int slices = s.parts * BINS;
    double *below = tes_allocate((size_t)slices + 1, sizeof *below);
    for (int slice = 0; slice < slices; slice++)
        below[slice + 1] = below[slice] + profile[slice / BINS].work[s.axis][slice % BINS];
    const tes_domain seen = tes_domain_of(domain, s.first);
    const double total = below[slices],
                 thinnest =
                     fmin(THINNEST_BRICK / tes_box_height(&domain->box, s.axis), 0.5 / s.parts);
    double boundary = 0;
    for (int part = 1, slice = 0; part < s.parts; part++) {
        if (total == 0) {
            start[s.first + part * s.stride] = tes_domain_boundary(&seen, s.axis, part);
            continue;
        }
        const double wanted = damping * total * part / s.parts + (1 - damping) * below[part * BINS];
        while (below[slice + 1] < wanted) slice++;
        const double low = tes_domain_boundary(&seen, s.axis, slice / BINS),
                     high = tes_domain_boundary(&seen, s.axis, slice / BINS + 1);
        const double within = (wanted - below[slice]) / (below[slice + 1] - below[slice]);
        const double found = low + (high - low) * (slice % BINS + within) / (double)BINS;
        boundary = fmin(fmax(found, boundary + thinnest), 1 - (s.parts - part) * thinnest);
        start[s.first + part * s.stride] = boundary;
    }
    free(below);
}

static load_profile sum_of_parts(stack s, const load_profile *profile)
{
    load_profile sum = {0};
    for (int part = 0; part < s.parts; part++)
        for (int axis = 0; axis < s.axis; axis++)
            for (int bin = 0; bin < BINS; bin++)
                sum.work[axis][bin] += profile[part].work[axis][bin];
    return sum;
}

/* Each rank but the first is the first of just one part that does not start at zero: a brick, a
 * column or a slice. So one number for each rank gives all the boundaries. */
static void take_starts(tes_domain *domain, const double *start)
{
    for (int axis = 2, stride = 1; axis >= 0; stride *= domain->bricks[axis--])
        for (int rank = 0; rank < domain->ranks; rank++)
            if (rank / stride % domain->bricks[axis] > 0)
                domain->boundary[3 * rank + axis] = start[rank - rank % stride];
}

void tes_move_boundaries(tes_domain *domain, const int64_t *work,
                         const tes_load_histogram *histogram, double damping)
{
    load_profile *profile = tes_allocate((size_t)domain->ranks, sizeof *profile);
    double *start = tes_allocate((size_t)domain->ranks, sizeof *start);
    for (int rank = 0; rank < domain->ranks; rank++)
        profile[rank] = profile_of(work[rank], &histogram[rank]);
    for (stack s = {.axis = 2, .stride = 1}; s.axis >= 0; s.stride *= s.parts, s.axis--) {
        s.parts = domain->bricks[s.axis];
        for (int k = 0; (s.first = k * s.parts * s.stride) < domain->ranks; k++) {
            cut_stack(domain, s, &profile[k * s.parts], damping, start);
            profile[k] = sum_of_parts(s, &profile[k * s.parts]);
        }
    }
    take_starts(domain, start);
    free(start);
    free(profile);
}

/* For a stack's first rank: cuts the stack by its parts' profiles, and returns their sum. */
static load_profile lead_stack(MPI_Comm comm, const tes_domain *domain, stack s,
                               const load_profile *own, double damping, double *start)
{
    load_profile *profile = tes_allocate((size_t)s.parts, sizeof *profile);
    tes_messages receives = {0};
    profile[0] = *own;
    for (int part = 1; part < s.parts; part++)
        TES_APPEND(receives,
                   ((tes_message){s.first + part * s.stride, &profile[part], sizeof *profile}));
    tes_host_exchange(comm, &(tes_messages){0}, &receives);
    cut_stack(domain, s, profile, damping, start);
    const load_profile sum = sum_of_parts(s, profile);
    free(receives.at);
    free(profile);
    return sum;
}

/* The profiles are summed on their way up: to a column's first rank, a slice's, and rank 0. Each
 * boundary is worked out by one rank, so hosts that round differently cannot disagree. */
void tes_move_boundaries_over(MPI_Comm comm, tes_domain *domain, int64_t own_work,
                              const tes_load_histogram *own_histogram, double damping)
{
    load_profile own = profile_of(own_work, own_histogram);
    double *start = tes_allocate((size_t)domain->ranks, sizeof *start);
    for (stack s = {.axis = 2, .stride = 1}; s.axis >= 0; s.stride *= s.parts, s.axis--) {
        s.parts = domain->bricks[s.axis];
        s.first = domain->rank - domain->place[s.axis] * s.stride;
        if (s.first != domain->rank) {
            tes_message send = {s.first, &own, sizeof own};
            tes_host_exchange(comm, &(tes_messages){&send, 1, 1}, &(tes_messages){0});
            break;
        }
        own = lead_stack(comm, domain, s, &own, damping, start);
    }
    MPI_Allreduce(MPI_IN_PLACE, start, domain->ranks, MPI_DOUBLE, MPI_SUM, comm);
    take_starts(domain, start);
    free(start);
}

double tes_settle_boundaries(tes_domain *domain, const tes_load_meter *meter)
{
    const size_t boundary_bytes = 3 * (size_t)domain->ranks * sizeof *domain->boundary;
    double *best_boundaries = tes_allocate(1, boundary_bytes), best = INFINITY, damping = 1;
    for (int iteration = 0, fruitless = 0;; iteration++) {
        const double imbalance = meter->measure_imbalance(meter->context);
        fruitless = imbalance < best ? 0 : fruitless + 1;
        if (fruitless == 0) {
            best = imbalance;
            memcpy(best_boundaries, domain->boundary, boundary_bytes);
        }
        if (best < GOOD_IMBALANCE || iteration == MOST_ITERATIONS ||
            fruitless == MOST_FRUITLESS_ITERATIONS) {
            memcpy(domain->boundary, best_boundaries, boundary_bytes);
            if (fruitless > 0) meter->adopt(meter->context);
            break;
        }
        if (iteration == 1 || fruitless > 0) damping *= DAMPING;
        meter->move(meter->context, damping);
        if (!meter->adopt(meter->context)) break;
    }
    free(best_boundaries);
    return best;
}
