/* Giving each rank the atoms of its brick, in atom order. */
#ifndef TES_DECOMP_MIGRATE_H
#define TES_DECOMP_MIGRATE_H

#include "decomp/local.h"

/**
 * Wraps the update groups, sends each to its owner however far that is, and sorts them by the
 * grid's tiles. Forgets the ghosts, and remembers the new start. Collective.
 *
 * @param tile_start  Receives each tile's first atom, and the count.
 */
void tes_migrate(tes_local *local, const tes_grid *grid, int32_t *tile_start);

#endif
