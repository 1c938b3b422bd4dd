#include "decomp/migrate.h"

#include <stdlib.h>

#include "decomp/rehearsal/images.h"
#include "kernels/pass/order.h"

/* Copies the per-atom extras of some atoms into `start_extras`, which serves as scratch here. */
static tes_dvec *gather_extras(tes_local *local, const int32_t *source, int count)
{
    TES_RESERVE(local->backend, local->start_extras, (int64_t)count * local->extras.width);
    TES_EACH(local, copy_extras, count, local->extras, source, local->start_extras);
    return local->start_extras;
}

/* The atoms are sorted by their new owners, after those that stay. */
void tes_route_atoms(tes_local *local)
{
    if (!tes_domain_exchanges(&local->domain)) return;
    const tes_sorting *sorting = tes_sorting_for(local, local->owned);
    TES_EACH(local, route, local->owned, local->boundaries, local->domain.rank, sorting->key,
             sorting->value);
    tes_sort_into_runs(local, local->owned, local->domain.ranks + 1);
}

/* Returns how many atoms leave. */
static int list_departures(tes_local *local, tes_peers *leaving)
{
    const tes_key_runs runs = tes_take_runs(local, local->owned);
    int departures = 0;
    for (int64_t k = 0; k < runs.count; k++) {
        if (runs.at[k].key == 0) continue;
        TES_APPEND(*leaving, ((tes_peer){runs.at[k].key - 1, runs.at[k].count}));
        departures += runs.at[k].count;
    }
    free(runs.at);
    return departures;
}

/* Arrivals go after the atoms held, among which the departed remain. Returns the count of both. */
static int trade_atom_records(tes_local *local, const tes_peers *neighbours)
{
    tes_peers leaving = {0}, arriving = {0};
    const int held = local->owned, departures = list_departures(local, &leaving),
              staying = held - departures;
    if (neighbours)
        tes_tell_neighbours(local->comm, neighbours, &leaving, &arriving);
    else
        tes_sparse_exchange(local->comm, &local->sparse_round, &leaving, &arriving);

    int64_t arrivals = 0;
    for (int64_t k = 0; k < arriving.count; k++) arrivals += arriving.at[k].atoms;
    tes_local_make_room(local, held + arrivals);
    tes_atom_record *out = tes_scratch(local, (size_t)(departures + arrivals) * sizeof *out);
    tes_atom_record *in = out + departures;

    const int32_t *leaver = local->sorting.sorted_value + staying;
    TES_EACH(local, depart, departures, leaver, out);
    if (local->domain.is_rehearsed)
        TES_EACH(local, shift_migrant, departures, tes_symmetry_of(local), local->boundaries, out);
    tes_local_trade(local, out, &leaving, in, &arriving, sizeof *out);
    TES_EACH(local, arrive, (int)arrivals, in, held);
    local->owned = staying + (int)arrivals;

    const int64_t width = local->extras.width;
    if (width > 0) {
        TES_EXTEND(local->backend, local->extras.at, (held + arrivals) * width);
        tes_local_trade(local, gather_extras(local, leaver, departures), &leaving,
                        local->extras.at + held * width, &arriving,
                        (size_t)width * sizeof(tes_dvec));
    }
    free(arriving.at);
    free(leaving.at);
    return held + (int)arrivals;
}

static void sort_by_tile(tes_local *local, const tes_tiling *tiling, int held)
{
    const int *tiles = tiling->count;
    const int id_bits = tes_bits_for(local->model->atoms);
    const tes_sorting *sorting = tes_sorting_for(local, held);
    TES_EACH(local, order_key, held, *tiling, id_bits, sorting->key, sorting->value);
    double volume = tes_box_volume(&local->domain.box);
    for (int axis = 0; axis < 3; axis++)
        volume *= fmin((double)tiling->edge / tiling->size[axis], 1);
    tes_sort_into_buckets(local, held,
                          (tes_buckets){tiles[0] * tiles[1] * tiles[2],
                                        TES_CONSTRAINT_KIND_BITS + id_bits,
                                        local->model->structure.density * volume, tiling->start});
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
    if (local->extras.width > 0)
        TES_COPY(backend, local->extras.at,
                 gather_extras(local, local->sorting.sorted_value, owned),
                 (int64_t)owned * local->extras.width);
    /* Where groups come and go, there is room for as many as atoms, so that their count can wait.
     */
    const bool is_alone = local->domain.ranks == 1;
    if (is_alone && local->groups == 0) {
        local->groups = tes_scan_counts(local, owned);
    } else if (is_alone) {
        tes_queue_scan(local, owned);
    } else {
        TES_ZERO(backend, anchors + owned, 1);
        tes_queue_scan(local, owned + 1);
        TES_START_DOWNLOAD(backend, local->counted_groups, anchors + owned, 1);
    }

    TES_RESERVE(backend, local->view.group, is_alone ? local->groups : owned);
    local->view.charge = tes_reserve_reals(backend, local->view.charge, owned);
    TES_EACH(local, list_group, owned, atoms, local->start_position, local->start_velocity,
             anchors);
}

void tes_migrate(tes_local *local, const tes_tiling *tiling, const tes_peers *neighbours)
{
    local->ghosts = 0;
    local->migrations++;
    TES_EACH(local, wrap, local->owned, 0);
    const int held =
        tes_domain_exchanges(&local->domain) ? trade_atom_records(local, neighbours) : local->owned;
    sort_by_tile(local, tiling, held);
    apply_order(local);
}

void tes_await_group_count(tes_local *local)
{
    if (local->domain.ranks > 1)
        local->groups = *TES_FINISH_DOWNLOAD(local->backend, local->counted_groups, int32_t);
}
