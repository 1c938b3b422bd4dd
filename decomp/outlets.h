/* The bricks to which a rank sends ghosts: those within reach that are lexicographically lower,
 * periodic image included. Local. */
#ifndef TES_DECOMP_OUTLETS_H
#define TES_DECOMP_OUTLETS_H

#include "base/memory.h"
#include "decomp/domain.h"
#include "pass/halo.h"

typedef TES_ARRAY(tes_outlet) tes_outlets;

/** The halo that shows every owned atom all others within `distance` nm. */
tes_halo_reach tes_halo_reach_for(const tes_box *box, double distance, double convoy_radius);

/** Replaces the list. It is sorted by rank, so that each rank's ghosts make one message. */
void tes_find_outlets(const tes_domain *domain, const tes_halo_reach *reach, double convoy_radius,
                      tes_outlets *outlets);

#endif
