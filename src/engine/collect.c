/* Bringing a field of the atoms to the ranks that write it. */
#include <string.h>

#include "decomp/mpi/cores.h"
#include "decomp/scaling_groups.h"
#include "engine/parts.h"
#include "integrate/rigid.h"

tes_collection tes_simulation_start_collection(tes_simulation *sim, tes_field field,
                                               const tes_selection *selection,
                                               const tes_shares *shares)
{
    tes_sample_args wanted = {.field = field, .box = tes_box_reduced(sim->model.box)};
    if (field == TES_WRAPPED_POSITIONS) {
        tes_watchdog_expect(sim->watchdog, true);
        wanted.molecules = tes_find_centres(&sim->partition, TES_MOLECULES, 0);
        if (sim->watchdog) sim->backend->ops->finish(sim->backend);
        tes_watchdog_expect(sim->watchdog, false);
    }
    if (field >= TES_TORQUES) {
        wanted.given =
            (tes_atom_extras){TES_RESERVE(sim->backend, sim->field, sim->partition.local.owned), 1};
        tes_rigid_field(&sim->stepper, field, sim->field);
    }
    return tes_collection_start(&sim->partition.local, &wanted, selection, shares);
}

void tes_simulation_collect(tes_simulation *sim, tes_field field, tes_sink *sink, void *context)
{
    const tes_shares shares = {sim->model.atoms, TES_LARGEST_PIECE, 1, 1};
    tes_collection c = tes_simulation_start_collection(sim, field, NULL, &shares);
    while (tes_collection_next(&c))
        if (c.piece.count > 0) sink(context, c.piece.first, c.piece.count, c.values);
}

static void keep(void *all, int64_t first, int count, const tes_dvec *values)
{
    if (all) memcpy((tes_dvec *)all + first, values, (size_t)count * sizeof *values);
}

tes_dvec *tes_simulation_gather(tes_simulation *sim, tes_field field)
{
    tes_dvec *all = sim->partition.local.domain.rank == 0
                        ? tes_allocate((size_t)sim->model.atoms, sizeof *all)
                        : NULL;
    tes_simulation_collect(sim, field, keep, all);
    return all;
}

void tes_simulation_share_file(const tes_simulation *sim, const tes_output *output,
                               tes_shared_file *file)
{
    tes_shared_file_open(file, sim->comm, output, sim->model.atoms, TES_WHOLE_FILE);
    if (file->shares.piece > TES_LARGEST_PIECE / 2) file->threads = tes_fewest_cores(sim->comm);
}
