/* What the sweeps of solvents and ellipsoids have in common. */
#include "engine/state.h"

tes_sweep tes_sweep_of(const tes_simulation *sim, int layer, unsigned yields)
{
    const tes_nonbonded *settings = &sim->model.layer[layer].settings;
    return (tes_sweep){.cluster = sim->neighbours.cluster,
                       .centre = sim->neighbours.images.count / 2,
                       .force = settings->force,
                       .owned = sim->local.owned,
                       .cutoff_squared = tes_constant_make(settings->cutoff * settings->cutoff),
                       .yields = yields,
                       .numbers = sim->customs.args.numbers};
}

void tes_send_sheet(tes_simulation *sim, tes_sheet sheet)
{
    tes_halo_send_sheet(&sim->halo, &sim->local, sheet);
    if (sim->layout.exchanges) tes_profile_mark(&sim->profile, TES_PHASE_HALO);
}

void tes_return_sheet(tes_simulation *sim, tes_sheet sheet)
{
    tes_halo_return_sheet(&sim->halo, &sim->local, sheet);
    if (sim->layout.exchanges) tes_profile_mark(&sim->profile, TES_PHASE_HALO);
}

void tes_seat_sweeps(tes_simulation *sim)
{
    for (int layer = 0; layer < sim->model.layers; layer++)
        if (sim->model.layer[layer].solvent.exists) tes_seat_solvent(sim, layer);
    if (sim->model.ellipsoids.exists) tes_seat_ellipsoids(sim);
}

void tes_queue_sweeps(tes_simulation *sim, unsigned yields)
{
    if (yields & TES_POTENTIALS) return;
    for (int layer = 0; layer < sim->model.layers; layer++)
        if (sim->model.layer[layer].solvent.exists) tes_queue_solvent(sim, layer, yields);
    if (sim->model.ellipsoids.exists) tes_queue_ellipsoids(sim, yields);
}
