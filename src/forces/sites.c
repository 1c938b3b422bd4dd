#include "forces/sites.h"

static void queue_far_sites(tes_partition *partition, bool placing, unsigned outputs)
{
    tes_local *local = &partition->local;
    const tes_global_atoms *global_atoms = &partition->global_atoms;
    if (global_atoms->families == 0) return;
    const int copies = global_atoms->copies.count, entries = copies * global_atoms->places;
    const bool owns_all = !tes_domain_exchanges(&local->domain);
    if (!owns_all && placing) {
        tes_sum_global_positions(partition);
    } else if (!owns_all) {
        TES_EACH(local, pack_global_atoms, entries, *global_atoms, true);
        tes_sum_global_forces(partition);
    }
    TES_EACH(local, far_sites, copies * global_atoms->families, *global_atoms, placing, owns_all,
             outputs);
    if (!owns_all) TES_EACH(local, unpack_global_atoms, entries, *global_atoms, !placing);
}

static void queue_near_sites(tes_local *local, bool placing, unsigned outputs)
{
    if (local->model->sizes.site > 0)
        TES_EACH_COUNTED(local, near_sites, tes_group_count(local), placing, outputs);
}

/* A far site may depend on a near one, and never the other way round. */
void tes_place_all_sites(tes_partition *partition)
{
    queue_near_sites(&partition->local, true, 0);
    queue_far_sites(partition, true, 0);
}

void tes_spread_all_sites(tes_partition *partition, unsigned outputs)
{
    queue_far_sites(partition, false, outputs);
    queue_near_sites(&partition->local, false, outputs);
}
