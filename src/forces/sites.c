#include "forces/sites.h"

/* A far site may depend on a near one, and never the other way round. */
void tes_place_all_sites(tes_partition *partition)
{
    tes_local *local = &partition->local;
    const tes_global_atoms *global_atoms = &partition->global_atoms;
    if (local->model->sizes.site > 0)
        TES_EACH_COUNTED(local, near_sites, tes_group_count(local), true, 0);
    if (global_atoms->families == 0) return;
    const int copies = global_atoms->copies.count;
    tes_sum_global_positions(partition);
    TES_EACH(local, far_sites, copies * global_atoms->families, *global_atoms, true, 0);
    TES_EACH(local, unpack_global_atoms, copies * global_atoms->places, *global_atoms, false);
}

void tes_spread_all_sites(tes_partition *partition, unsigned outputs)
{
    tes_local *local = &partition->local;
    const tes_global_atoms *global_atoms = &partition->global_atoms;
    if (global_atoms->families > 0) {
        const int copies = global_atoms->copies.count, entries = copies * global_atoms->places;
        TES_EACH(local, pack_global_atoms, entries, *global_atoms, true);
        tes_sum_global_forces(partition);
        TES_EACH(local, far_sites, copies * global_atoms->families, *global_atoms, false, outputs);
        TES_EACH(local, unpack_global_atoms, entries, *global_atoms, true);
    }
    if (local->model->sizes.site > 0)
        TES_EACH_COUNTED(local, near_sites, tes_group_count(local), false, outputs);
}
