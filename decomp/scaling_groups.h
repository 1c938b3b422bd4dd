/* The groups of atoms that a change of the box moves rigidly, and their centres of mass. */
#ifndef TES_DECOMP_SCALING_GROUPS_H
#define TES_DECOMP_SCALING_GROUPS_H

#include "decomp/partition.h"
#include "kernels/pass/scaling_groups.h"

/** The table of the groups, without centres. Local. */
tes_scaling_table tes_scaling_table_of(const tes_local *local, tes_scaling_unit unit);

/** The table with the centres that this rank needs, until the next call. `lag` is as in
 * tes_scaling_table. Collective. */
tes_scaling_table tes_find_centres(tes_partition *partition, tes_scaling_unit unit, double lag);

/** Works out which ranks share each centre, unless that is known since the last migration.
 * tes_find_centres() otherwise does so itself, and then allocates. Collective. */
void tes_plan_centres(tes_partition *partition, tes_scaling_unit unit);

#endif
