/* Virtual sites, and the roll that serves far sites and far terms (see model/topology.h).
 * Collective unless marked. */
#ifndef TES_ENGINE_SITES_H
#define TES_ENGINE_SITES_H

#include "decomp/local.h"
#include "pass/roll.h"

/** Finds the roll's atoms after a migration. Zero-initialise the roll at first. Local. */
void tes_roll_call(tes_roll *roll, tes_local *local);

/** Gives every rank the present positions of the roll's atoms. */
void tes_roll_share_positions(const tes_roll *roll, tes_local *local);

/** Puts every site where its parents say. */
void tes_place_all_sites(const tes_roll *roll, tes_local *local);

/** Hands the sites' forces to their parents. The roll's positions must be up to date. */
void tes_spread_all_sites(const tes_roll *roll, tes_local *local, unsigned yields);

#endif
