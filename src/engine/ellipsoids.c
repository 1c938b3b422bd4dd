/* Ellipsoids: their figures, pairs and torques. */
#include "engine/state.h"
#include "pass/rigid.h"

void tes_clear_torques(tes_simulation *sim)
{
    const size_t reals = (size_t)sim->local.owned_slots * TES_FORCE_REALS;
    sim->backend->ops->zero(sim->backend, sim->ellipsoids.torque, reals * sim->backend->real_bytes);
}

static void queue_poses(tes_simulation *sim)
{
    tes_local *local = &sim->local;
    TES_EACH(local, pose, local->owned + local->ghosts, sim->ellipsoids,
             sim->model.ellipsoids.is_rigid ? local->baggage.at : NULL, local->owned);
}

/* The update keeps the figures of rigid ones up to date. */
void tes_seat_ellipsoids(tes_simulation *sim)
{
    tes_local *local = &sim->local;
    tes_backend *backend = sim->backend;
    tes_ellipsoid_args *args = &sim->ellipsoids;
    const int layer = sim->model.ellipsoids.layer;
    const int64_t slots = (int64_t)local->owned_slots + local->ghosts;
    args->form = sim->model.ellipsoids.form;
    args->sweep.numbers = sim->customs.args.numbers;
    args->figure = tes_reserve_reals(backend, args->figure, slots * TES_FIGURE);
    args->torque = tes_reserve_reals(backend, args->torque, slots * TES_FORCE_REALS);
    tes_clear_torques(sim); /* For the padding. */
    TES_RESERVE(backend, args->row, slots);
    TES_RESERVE(backend, args->atom_of, slots);
    TES_RESERVE(backend, args->culprit, 1);
    const tes_view view = tes_neighbours_view(&sim->neighbours, local, layer);
    backend->ops->each(backend, TES_PASS_sketch, &view, args, local->owned + local->ghosts, NULL);
    if (sim->model.ellipsoids.is_rigid) queue_poses(sim);
    tes_halo_reserve_sheets(&sim->halo, local, TES_BULK);
}

/* A frame is claimed like a term, so the rank that draws a figure need not own it. */
void tes_queue_ellipsoids(tes_simulation *sim, unsigned yields)
{
    tes_local *local = &sim->local;
    const tes_neighbours *neighbours = &sim->neighbours;
    const tes_terms *frames = &sim->terms[TES_SET_FRAMES];
    const bool has_frames = sim->model.set_size[TES_SET_FRAMES] > 0;
    const int layer = sim->model.ellipsoids.layer;
    tes_ellipsoid_args args = sim->ellipsoids;
    args.sweep = tes_sweep_of(sim, layer, yields);
    if (!(yields & TES_SHARES)) args.share = NULL;
    const tes_sheet figures = {args.figure, TES_FIGURE, 0, TES_BULK, false},
                    torques = {args.torque, TES_FORCE_REALS, 0, TES_FORCE_REALS, false};
    if (yields) TES_ZERO(sim->backend, args.culprit, 1);

    if (!sim->model.ellipsoids.is_rigid) queue_poses(sim);
    TES_EACH(local, frame, frames->count, args, frames->term, false);
    tes_profile_mark(&sim->profile, TES_PHASE_TERMS);
    if (has_frames) tes_return_sheet(sim, figures);
    tes_send_sheet(sim, figures);
    for (int partners = 0; partners <= TES_WITH_GHOSTS; partners++)
        if (neighbours->in_use[partners])
            sim->backend->ops->ellipsoids(sim->backend, &local->view,
                                          &neighbours->list[layer][partners], &args);
    tes_profile_mark(&sim->profile, TES_PHASE_PAIRS);
    tes_return_sheet(sim, torques);
    if (has_frames) tes_send_sheet(sim, torques);
    TES_EACH(local, frame, frames->count, args, frames->term, true);
    tes_profile_mark(&sim->profile, TES_PHASE_TERMS);
    if (args.share) tes_return_sheet(sim, (tes_sheet){args.share, TES_SHARE, 0, TES_SHARE, true});
}

void tes_clear_shares(tes_simulation *sim)
{
    const int64_t count = ((int64_t)sim->local.owned_slots + sim->local.ghosts) * TES_SHARE;
    TES_RESERVE(sim->backend, sim->ellipsoids.share, count);
    TES_ZERO(sim->backend, sim->ellipsoids.share, count);
}

tes_contact_state tes_find_bad_contact(tes_simulation *sim, int64_t id[2])
{
    if (!sim->model.ellipsoids.exists) return TES_CONTACT_SOUND;
    uint64_t blame;
    TES_COPY(sim->backend, &blame, sim->ellipsoids.culprit, 1);
    int64_t found[3] = {0, 0, (int64_t)(blame >> 2 * TES_BLAMED_BITS)};
    for (int a = 0; a < 2 && blame != 0; a++) {
        const uint64_t atom = blame >> a * TES_BLAMED_BITS & ((1U << TES_BLAMED_BITS) - 1);
        TES_COPY(sim->backend, &found[a], &sim->local.view.atom[atom].id, 1);
    }
    int teller = blame != 0 ? sim->local.domain.rank : 0;
    MPI_Allreduce(MPI_IN_PLACE, &teller, 1, MPI_INT, MPI_MAX, sim->comm);
    MPI_Bcast(found, TES_COUNT_OF(found), MPI_INT64_T, teller, sim->comm);
    id[0] = found[found[1] < found[0]];
    id[1] = found[found[1] >= found[0]];
    return (tes_contact_state)found[2];
}
