#include <inttypes.h>

#include "decomp/migrate.h"
#include "engine/state.h"

/* Widens the halo until it holds every term. It then stays that wide. */
static tes_status fetch_ghosts_and_terms(tes_simulation *sim, tes_error *err)
{
    for (;;) {
        tes_halo_fill(&sim->halo, &sim->local);
        const int64_t missing = tes_claim_terms(sim->terms, &sim->local, false);
        if (missing == 0) return TES_OK;
        if (sim->halo_distance >= TES_LONGEST_TERM || !sim->layout.exchanges)
            return TES_FAIL(err, TES_EUNSTABLE,
                            "at step %" PRId64 ", %" PRId64 " bonded terms or exceptions span over "
                            "%g nm or 127 box lengths, which is the limit",
                            tes_simulation_step(sim), missing, TES_LONGEST_TERM);
        sim->halo_distance = fmin(fmax(1.3 * sim->halo_distance, 0.5), TES_LONGEST_TERM);
        tes_halo_plan(&sim->halo, &sim->local, sim->halo_distance);
    }
}

static tes_status renew(tes_simulation *sim, tes_error *err)
{
    tes_local *local = &sim->local;
    const double start = MPI_Wtime();
    TES_TRY(tes_fit_space(sim, err));
    tes_follow_schedules(sim, sim->steps);
    sim->start.box = sim->model.box;
    sim->span_strain = 0;
    tes_migrate(local, &sim->tiling);
    tes_roll_call(&sim->roll, local);
    for (int k = 0; k < sim->layout.meshes; k++) tes_mesh_take_atoms(&sim->mesh[k], local);
    tes_neighbours_seat(&sim->neighbours, local);
    sim->forces_present = false;
    TES_TRY(fetch_ghosts_and_terms(sim, err));
    tes_seat_customs(sim);
    tes_seat_sweeps(sim);
    tes_seat_plugins(sim);
    tes_network_open(&sim->network, local, &sim->halo, &sim->terms[TES_SET_LINKS]);
    const double listing = tes_profile_charge(&sim->profile, TES_PHASE_REPARTITION, start);

    tes_neighbours_list(&sim->neighbours, local, sim->halo.reach.distance, sim->pace.outer.width,
                        sim->pace.inner.width);
    tes_profile_charge(&sim->profile, TES_PHASE_LIST, listing);
    return TES_OK;
}

tes_status tes_repartition(tes_simulation *sim, tes_error *err)
{
    const tes_status status = renew(sim, err);
    sim->has_jumped = false;
    sim->breakdown.status = TES_OK;
    if (status != TES_OK) sim->breakdown = *err;
    return status;
}

tes_status tes_check_partition(const tes_simulation *sim, tes_error *err)
{
    if (sim->breakdown.status != TES_OK) *err = sim->breakdown;
    return sim->breakdown.status;
}
