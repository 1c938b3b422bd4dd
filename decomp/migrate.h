/* Giving each rank the atoms of its brick, in atom order. */
#ifndef TES_DECOMP_MIGRATE_H
#define TES_DECOMP_MIGRATE_H

#include "decomp/local.h"

/** Queues the search for each atom's owner. It changes no atom, but overwrites the pair lists. Its
 * result is in scratch memory. Local. */
void tes_route_atoms(tes_local *local);

/** Wraps the migration groups, sends each where it was just routed, and sorts them into the tiles,
 * whose starts it fills. Forgets the ghosts, and remembers the new start. With `neighbours`, as in
 * tes_tell_neighbours(), no atom may go further; with NULL they go however far. Collective. */
void tes_migrate(tes_local *local, const tes_tiling *tiling, const tes_peers *neighbours);

/** Waits for `local->groups`, which a migration leaves out of date. Local. */
void tes_await_group_count(tes_local *local);

#endif
