#include "decomp/migrate.h"

#include <stdlib.h>

#include "pass/order.h"

/* A message for each rank that has a count, cut from consecutive parcels. */
static tes_messages address(tes_parcel *parcels, const int *counts, int ranks)
{
    tes_messages messages = {0};
    for (int rank = 0; rank < ranks; rank++) {
        const tes_message message = {rank, parcels, (size_t)counts[rank] * sizeof *parcels};
        if (counts[rank] > 0) TES_APPEND(messages, message);
        parcels += counts[rank];
    }
    return messages;
}

/* Arrivals go after the atoms held, among which the departed remain. Returns the count of both. */
static int trade_parcels(tes_local *local)
{
    tes_backend *backend = local->backend;
    const int ranks = local->domain.ranks, held = local->owned;
    int32_t *start = tes_allocate((size_t)ranks + 2, sizeof *start);
    int *leaving = tes_allocate((size_t)ranks, sizeof *leaving);
    int *arriving = tes_allocate((size_t)ranks, sizeof *arriving);
    tes_sort_into_host_buckets(local, held, ranks + 1, start);
    for (int rank = 0; rank < ranks; rank++) leaving[rank] = start[rank + 2] - start[rank + 1];
    MPI_Alltoall(leaving, 1, MPI_INT, arriving, 1, MPI_INT, local->comm);

    const int staying = start[1], departures = held - staying;
    int64_t arrivals = 0;
    for (int rank = 0; rank < ranks; rank++) arrivals += arriving[rank];
    tes_local_make_room(local, held + arrivals);
    tes_parcel *out = tes_scratch(local, (size_t)(departures + arrivals) * sizeof *out);
    tes_parcel *in = out + departures;

    const tes_messages sends = address(out, leaving, ranks),
                       receives = address(in, arriving, ranks);
    TES_EACH(local, depart, departures, local->sorting.sorted_value + staying, out);
    tes_exchange(backend, &sends, &receives);
    TES_EACH(local, arrive, (int)arrivals, in, held);
    local->owned = staying + (int)arrivals;

    free(sends.at);
    free(receives.at);
    free(arriving);
    free(leaving);
    free(start);
    return held + (int)arrivals;
}

static void sort_by_tile(tes_local *local, const tes_grid *grid, int held, int32_t *tile_start)
{
    const int *size = grid->size, *tiles = grid->tiling.count;
    const int id_bits = tes_bits_for(local->model->atoms);
    const tes_sorting *sorting = tes_sorting_for(local, held);
    TES_EACH(local, order_key, held, {size[0], size[1], size[2]}, grid->tiling, id_bits,
             sorting->key, sorting->value);
    tes_sort_into_buckets(local, held, tiles[0] * tiles[1] * tiles[2], TES_LAYOUT_BITS + id_bits,
                          tile_start);
}

/* Goes through a copy, which is kept as the start, so that the view's arrays never move. */
static void apply_order(tes_local *local)
{
    tes_backend *backend = local->backend;
    const int owned = local->owned;
    tes_atom *atoms = local->pool;
    TES_RESERVE(backend, local->start_position, owned);
    TES_RESERVE(backend, local->start_velocity, owned);
    int32_t *anchors = tes_counts_for(local, owned);
    TES_EACH(local, reorder, owned, local->sorting.sorted_value, atoms, local->start_position,
             local->start_velocity, anchors);
    local->groups = tes_scan_counts(local, owned);

    TES_RESERVE(backend, local->view.group, local->groups);
    local->view.charge = tes_reserve_reals(backend, local->view.charge, owned);
    TES_EACH(local, list_group, owned, atoms, local->start_position, local->start_velocity,
             anchors);
}

void tes_migrate(tes_local *local, const tes_grid *grid, int32_t *tile_start)
{
    const tes_sorting *sorting = tes_sorting_for(local, local->owned);
    local->ghosts = 0;
    TES_EACH(local, route, local->owned, local->walls, local->domain.rank, sorting->key,
             sorting->value);
    const int held = tes_domain_exchanges(&local->domain) ? trade_parcels(local) : local->owned;
    sort_by_tile(local, grid, held, tile_start);
    apply_order(local);
}
