/* Moving the walls so that every brick has the same work. All local.
 *
 * A rank's work is counted, and taken to lie where its atoms do. That is only roughly so, and a
 * slice's columns are cut for the atoms that it had, so the walls settle over a few rounds. */
#ifndef TES_DECOMP_WALLS_H
#define TES_DECOMP_WALLS_H

#include "decomp/domain.h"
#include "pass/census.h"

/** Walls stay where they are up to this imbalance. */
#define TES_TOLERATED_IMBALANCE 0.04

/** The largest of the ranks' work over the mean, less one. */
double tes_imbalance(const int64_t *work, int ranks);

/** For taking the census of this brick. */
tes_census_args tes_census_of(const tes_domain *domain, tes_census *census);

/** How the rounds measure the walls as they stand. */
typedef struct {
    /** Stores each rank's work. */
    void (*count_work)(void *context, int64_t *work);
    /** Stores each rank's census. */
    void (*take_census)(void *context, tes_census *census);
    /** Follows the walls after they have moved. False gives up. */
    bool (*adopt)(void *context);
    void *context;
} tes_surveyor;

/** Leaves the best walls found, adopted, and returns their imbalance. If the surveyor gives every
 *  rank the same counts, all take the same rounds. */
double tes_settle_walls(tes_domain *domain, const tes_surveyor *surveyor);

#endif
