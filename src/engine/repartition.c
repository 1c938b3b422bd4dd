#include "engine/repartition.h"

#include <inttypes.h>

#include "decomp/boundaries.h"
#include "decomp/global_atoms.h"
#include "decomp/migrate.h"
#include "engine/list_interval.h"
#include "engine/parts.h"
#include "engine/space.h"
#include "forces/forces.h"
#include "integrate/barostat_step.h"
#include "model/schedules.h"

/* Makes a stream the current one, and has it wait for what is queued so far. */
static void hand_over_to(tes_simulation *sim, tes_stream_id stream_id)
{
    tes_backend *backend = sim->backend;
    if (!sim->plan.overlaps) return;
    backend->ops->order(backend, stream_id, backend->stream_id);
    backend->stream_id = stream_id;
}

static void switch_to(tes_simulation *sim, tes_stream_id stream_id)
{
    if (sim->plan.overlaps) sim->backend->stream_id = stream_id;
}

/* Charges the host's time since the last call. */
static void charge(tes_simulation *sim, tes_phase phase, double *clock)
{
    *clock = tes_profile_charge(&sim->partition.profile, phase, *clock);
}

/* The lists are the only long kernels. They keep the device busy on the main stream, while the
 * boundary stream's short ones make the host wait for counts and for other ranks. */
static tes_status list_pairs_and_terms(tes_simulation *sim, double *clock, tes_error *err)
{
    tes_partition *partition = &sim->partition;
    tes_local *local = &partition->local;
    tes_neighbours *neighbours = &partition->neighbours;
    tes_neighbours_assign_slots(neighbours, local);
    tes_await_group_count(local);
    hand_over_to(sim, TES_STREAM_BOUNDARY);
    charge(sim, TES_PHASE_REPARTITION, clock);

    switch_to(sim, TES_STREAM_MAIN);
    tes_neighbours_list_owned(neighbours, local, sim->list_tuning.outer.width,
                              sim->list_tuning.inner.width);
    charge(sim, TES_PHASE_LIST, clock);

    switch_to(sim, TES_STREAM_BOUNDARY);
    tes_halo_fill(&partition->halo, local);
    tes_neighbours_take_ghosts(neighbours, local, partition->halo.reach.distance);
    charge(sim, TES_PHASE_REPARTITION, clock);

    hand_over_to(sim, TES_STREAM_MAIN);
    tes_neighbours_list_ghosts(neighbours, local);
    charge(sim, TES_PHASE_LIST, clock);

    switch_to(sim, TES_STREAM_BOUNDARY);
    tes_claim_terms(partition->terms, local, false);
    tes_store_step_counts(partition);
    const tes_status status = tes_forces_repartition(&sim->forces, err);
    if (status == TES_OK) {
        tes_stepper_repartition(&sim->stepper);
        tes_prepare_moves(&sim->stepper);
    }
    charge(sim, TES_PHASE_REPARTITION, clock);

    hand_over_to(sim, TES_STREAM_MAIN);
    tes_neighbours_finish_lists(neighbours, local);
    charge(sim, TES_PHASE_LIST, clock);
    return status;
}

/* The ranks' one meeting in a repartition. Returns how many terms none of them has. */
static int64_t take_stock(tes_simulation *sim)
{
    enum { CLAIMED, WORK, SUMS, MOST_WORK = SUMS, ARE_STALE, VALUES };
    tes_partition *partition = &sim->partition;
    const double work = (double)tes_partition_work(partition);
    double value[VALUES] = {[CLAIMED] = tes_count_claimed_terms(&partition->local),
                            [WORK] = work,
                            [MOST_WORK] = work,
                            [ARE_STALE] = tes_graphs_are_stale(sim)};
    tes_host_reduce(sim->comm, value, SUMS, VALUES - SUMS);
    partition->imbalance =
        tes_imbalance_of(value[MOST_WORK], value[WORK], partition->local.domain.ranks);
    tes_settle_graphs(sim, value[ARE_STALE] != 0);
    return tes_missing_terms(&sim->model, false, value[CLAIMED]);
}

/* The halo then stays that wide. */
static tes_status widen_halo(tes_partition *partition, int64_t missing, tes_error *err)
{
    tes_local *local = &partition->local;
    const double longest = tes_longest_term(local);
    if (partition->halo_distance >= longest || !tes_domain_exchanges(&local->domain))
        return TES_FAIL(err, TES_EUNSTABLE,
                        "at step %" PRId64 ", %" PRId64 " bonded terms or exceptions span over "
                        "%g nm (half that with more than two particles) or 127 box lengths, "
                        "which is the limit",
                        tes_partition_step(partition), missing, longest);
    partition->halo_distance = fmin(fmax(1.3 * partition->halo_distance, 0.5), longest);
    tes_halo_plan(&partition->halo, local, partition->halo_distance);
    return TES_OK;
}

/* Whatever spoils the atoms' routes, such as a new form of the box, plans the halo anew too. */
static tes_status renew(tes_simulation *sim, double farthest_move, tes_error *err)
{
    tes_partition *partition = &sim->partition;
    tes_local *local = &partition->local;
    double clock = MPI_Wtime();
    tes_follow_schedules(&sim->model, partition->steps);
    TES_TRY(tes_fit_space(sim, err));
    if (sim->forces.switching.reach == TES_REACHES_OFFSETS) {
        tes_list_tuning_weigh(&sim->list_tuning, &sim->model, sim->plan.rule);
        tes_broadcast(sim->comm, &sim->list_tuning, sizeof sim->list_tuning);
    }
    partition->start_box = sim->model.box;
    const tes_peers *neighbours = tes_halo_neighbours_within(&partition->halo, farthest_move);
    if (!neighbours) tes_route_atoms(local);
    tes_migrate(local, &partition->tiling, neighbours);
    tes_find_global_atoms(partition);
    for (;;) {
        TES_TRY(list_pairs_and_terms(sim, &clock, err));
        const int64_t missing = take_stock(sim);
        charge(sim, TES_PHASE_REPARTITION, &clock);
        if (missing == 0) return TES_OK;
        TES_TRY(widen_halo(partition, missing, err));
    }
}

tes_status tes_repartition_routed(tes_simulation *sim, double farthest_move, tes_error *err)
{
    const tes_status status = renew(sim, farthest_move, err);
    sim->interval = (tes_interval_progress){0};
    sim->partition.has_jumped = false;
    sim->partition.breakdown.status = TES_OK;
    if (status != TES_OK) sim->partition.breakdown = *err;
    return status;
}

tes_status tes_repartition(tes_simulation *sim, tes_error *err)
{
    return tes_repartition_routed(sim, INFINITY, err);
}
