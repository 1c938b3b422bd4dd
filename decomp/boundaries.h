/* Load balancing: moving the domain boundaries so that every brick has the same work.
 *
 * A rank's work is counted, and taken to lie where its atoms do. That is only roughly so, and a
 * slice's columns are cut for the atoms that it had, so the boundaries settle over a few
 * iterations. Local unless marked. */
#ifndef TES_DECOMP_BOUNDARIES_H
#define TES_DECOMP_BOUNDARIES_H

#include <mpi.h>

#include "decomp/domain.h"
#include "kernels/pass/load_histogram.h"

/** Domain boundaries stay where they are up to this imbalance. */
#define TES_TOLERATED_IMBALANCE 0.04

/** The largest of the ranks' work over the mean, less one. */
double tes_imbalance(const int64_t *work, int ranks);

/** tes_imbalance(), from the largest work and the sum. */
double tes_imbalance_of(double most, double sum, int ranks);

/** tes_imbalance(), where each rank knows only its own work. Collective. */
double tes_imbalance_over(MPI_Comm comm, int ranks, int64_t own_work);

/** The arguments of the pass that takes this brick's load histogram. */
tes_load_histogram_args tes_load_histogram_of(const tes_domain *domain,
                                              tes_load_histogram *histogram);

/** Moves the boundaries towards even parts of the work, by the fraction `damping` of the way. */
void tes_move_boundaries(tes_domain *domain, const int64_t *work,
                         const tes_load_histogram *histogram, double damping);

/** tes_move_boundaries() to the last bit, where each rank knows only its own load. Collective. */
void tes_move_boundaries_over(MPI_Comm comm, tes_domain *domain, int64_t own_work,
                              const tes_load_histogram *own_histogram, double damping);

/** What each iteration does, for the boundaries as they stand. */
typedef struct {
    double (*measure_imbalance)(void *context);
    /** Moves the boundaries, by the load that was last measured. */
    void (*move)(void *context, double damping);
    /** Follows the boundaries after they have moved. False gives up. */
    bool (*adopt)(void *context);
    void *context;
} tes_load_meter;

/** Leaves the best boundaries found, adopted, and returns their imbalance. If the meter gives every
 * rank the same results, all take the same iterations. */
double tes_settle_boundaries(tes_domain *domain, const tes_load_meter *meter);

#endif
