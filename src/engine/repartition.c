#include "engine/repartition.h"

#include <inttypes.h>

#include "decomp/global_atoms.h"
#include "decomp/migrate.h"
#include "engine/parts.h"
#include "engine/space.h"
#include "forces/forces.h"
#include "forces/parameters.h"

/* Widens the halo until it holds every term. It then stays that wide. */
static tes_status fetch_ghosts_and_terms(tes_partition *partition, tes_error *err)
{
    tes_local *local = &partition->local;
    const double longest = tes_longest_term(local);
    for (;;) {
        tes_halo_fill(&partition->halo, local);
        const int64_t missing = tes_claim_terms(partition->terms, local, false);
        if (missing == 0) return TES_OK;
        if (partition->halo_distance >= longest || !tes_domain_exchanges(&local->domain))
            return TES_FAIL(err, TES_EUNSTABLE,
                            "at step %" PRId64 ", %" PRId64 " bonded terms or exceptions span over "
                            "%g nm (half that with more than two particles) or 127 box lengths, "
                            "which is the limit",
                            tes_partition_step(partition), missing, longest);
        partition->halo_distance = fmin(fmax(1.3 * partition->halo_distance, 0.5), longest);
        tes_halo_plan(&partition->halo, local, partition->halo_distance);
    }
}

static tes_status renew(tes_simulation *sim, tes_error *err)
{
    tes_partition *partition = &sim->partition;
    tes_local *local = &partition->local;
    const double start = MPI_Wtime();
    TES_TRY(tes_fit_space(sim, err));
    tes_follow_schedules(&sim->model, partition->steps);
    partition->start_box = sim->model.box;
    tes_migrate(local, &partition->tiling);
    tes_find_global_atoms(partition);
    tes_neighbours_assign_slots(&partition->neighbours, local);
    TES_TRY(fetch_ghosts_and_terms(partition, err));
    tes_store_step_counts(partition);
    TES_TRY(tes_forces_repartition(&sim->forces, err));
    tes_stepper_repartition(&sim->stepper);
    const double listing = tes_profile_charge(&partition->profile, TES_PHASE_REPARTITION, start);

    tes_neighbours_list(&partition->neighbours, local, partition->halo.reach.distance,
                        sim->list_tuning.outer.width, sim->list_tuning.inner.width);
    tes_profile_charge(&partition->profile, TES_PHASE_LIST, listing);
    return TES_OK;
}

tes_status tes_repartition(tes_simulation *sim, tes_error *err)
{
    const tes_status status = renew(sim, err);
    sim->partition.has_jumped = false;
    sim->partition.breakdown.status = TES_OK;
    if (status != TES_OK) sim->partition.breakdown = *err;
    return status;
}
