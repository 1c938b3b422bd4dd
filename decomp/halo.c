#include "decomp/halo.h"

#include <stdlib.h>

#include "pass/cluster.h"

static void list_peers(const uint8_t *is_peer, int ranks, tes_peers *peers)
{
    peers->count = 0;
    for (int rank = 0; rank < ranks; rank++)
        if (is_peer[rank]) TES_APPEND(*peers, (tes_peer){.rank = rank});
}

/* Ranks are told who sends to them, since rounding could make them work it out differently. */
void tes_halo_plan(tes_halo *halo, tes_local *local, double distance)
{
    const tes_domain *domain = &local->domain;
    halo->reach = tes_halo_reach_for(&domain->box, distance, local->model->convoy_radius);
    tes_find_outlets(domain, &halo->reach, local->model->convoy_radius, &halo->outlets);
    TES_RESERVE(local->backend, halo->outlet, halo->outlets.count);
    TES_COPY(local->backend, halo->outlet, halo->outlets.at, halo->outlets.count);

    uint8_t *takes = tes_allocate(2 * (size_t)domain->ranks, 1), *gives = takes + domain->ranks;
    for (int64_t k = 0; k < halo->outlets.count; k++) takes[halo->outlets.at[k].rank] = true;
    MPI_Alltoall(takes, 1, MPI_BYTE, gives, 1, MPI_BYTE, local->comm);
    list_peers(takes, domain->ranks, &halo->takers);
    list_peers(gives, domain->ranks, &halo->givers);
    free(takes);
    halo->messages = tes_reallocate(
        halo->messages, (size_t)(halo->takers.count + halo->givers.count), sizeof(tes_message));
}

/* Leaves the copies in the sorting, ordered by outlet, and counts each taker's. */
static void select_exports(tes_halo *halo, tes_local *local)
{
    const int outlets = (int)halo->outlets.count;
    tes_halo_select_args args = {.outlet = halo->outlet,
                                 .outlets = outlets,
                                 .reach = halo->reach,
                                 .copies = tes_counts_for(local, local->owned)};
    tes_each(local, TES_PASS_halo_select, &args, local->owned);
    halo->exports = tes_scan_counts(local, local->owned);
    const tes_sorting *sorting = tes_sorting_for(local, halo->exports);
    args.key = sorting->key;
    args.value = sorting->value;
    tes_each(local, TES_PASS_halo_select, &args, local->owned);

    int32_t *start = tes_allocate((size_t)outlets + 1, sizeof *start);
    tes_sort_into_host_buckets(local, halo->exports, outlets, start);
    for (int k = 0, next = 0; k < halo->takers.count; k++) {
        const int first = next;
        while (next < outlets && halo->outlets.at[next].rank == halo->takers.at[k].rank) next++;
        halo->takers.at[k].atoms = start[next] - start[first];
    }
    free(start);
}

static tes_messages address_counts(const tes_peers *peers, tes_message *room)
{
    for (int64_t k = 0; k < peers->count; k++)
        room[k] = (tes_message){peers->at[k].rank, &peers->at[k].atoms, sizeof peers->at[k].atoms};
    return (tes_messages){.at = room, .count = peers->count};
}

static int64_t trade_counts(tes_halo *halo, MPI_Comm comm)
{
    const tes_messages down = address_counts(&halo->takers, halo->messages);
    const tes_messages up = address_counts(&halo->givers, halo->messages + down.count);
    tes_host_exchange(comm, &down, &up);
    int64_t ghosts = 0;
    for (int64_t k = 0; k < up.count; k++) ghosts += halo->givers.at[k].atoms;
    return ghosts;
}

static tes_messages address(const tes_peers *peers, char *field, size_t size, tes_message *room)
{
    for (int64_t k = 0; k < peers->count; k++) {
        room[k] = (tes_message){peers->at[k].rank, field, (size_t)peers->at[k].atoms * size};
        field += room[k].bytes;
    }
    return (tes_messages){.at = room, .count = peers->count};
}

/* Moves any field, of `size` bytes an atom, from the exports to the ghosts or back. */
static void move_field(const tes_halo *halo, tes_backend *backend, void *exports, void *ghosts,
                       size_t size, bool outwards)
{
    const tes_messages down = address(&halo->takers, exports, size, halo->messages);
    const tes_messages up = address(&halo->givers, ghosts, size, halo->messages + down.count);
    tes_exchange(backend, outwards ? &down : &up, outwards ? &up : &down);
}

void tes_halo_fill(tes_halo *halo, tes_local *local)
{
    if (!tes_domain_exchanges(&local->domain)) return;
    tes_backend *backend = local->backend;
    tes_view *view = &local->view;
    select_exports(halo, local);
    const int64_t ghosts = trade_counts(halo, local->comm), exports = halo->exports;
    tes_local_make_room(local, local->owned + ghosts);
    local->ghosts = (int)ghosts;
    tes_local_make_slots(local);

    TES_RESERVE(backend, halo->exported, exports);
    halo->buffer = tes_reserve_reals(backend, halo->buffer,
                                     exports * tes_max(TES_POINT_REALS, TES_FORCE_REALS));
    tes_atom *atoms = tes_scratch(local, (size_t)exports * (sizeof(tes_atom) + sizeof(tes_dvec)));
    tes_dvec *positions = (tes_dvec *)(atoms + exports);
    TES_EACH(local, halo_introduce, halo->exports, halo->outlet, local->sorting.sorted_key,
             local->sorting.sorted_value, halo->exported, atoms, positions);
    move_field(halo, backend, atoms, view->atom + local->owned, sizeof *atoms, true);
    move_field(halo, backend, positions, view->position + local->owned, sizeof *positions, true);
    TES_EACH(local, seat_ghost, local->ghosts, local->owned, local->owned_slots);
}

void tes_halo_send_points(const tes_halo *halo, tes_local *local)
{
    if (!tes_domain_exchanges(&local->domain)) return;
    tes_backend *backend = local->backend;
    void *ghosts =
        tes_skip_reals(backend, local->view.point, (int64_t)local->owned_slots * TES_POINT_REALS);
    TES_EACH(local, halo_pack, halo->exports, halo->outlet, halo->exported, halo->buffer);
    move_field(halo, backend, halo->buffer, ghosts, TES_POINT_REALS * backend->real_bytes, true);
}

void tes_halo_return_forces(const tes_halo *halo, tes_local *local)
{
    if (!tes_domain_exchanges(&local->domain)) return;
    tes_backend *backend = local->backend;
    const size_t size = TES_FORCE_REALS * backend->real_bytes;
    void *ghosts =
        tes_skip_reals(backend, local->view.force, (int64_t)local->owned_slots * TES_FORCE_REALS);
    move_field(halo, backend, halo->buffer, ghosts, size, false);
    backend->ops->zero(backend, ghosts, (size_t)local->ghosts * size);
    TES_EACH(local, halo_fold, halo->exports, halo->outlet, halo->exported, halo->buffer);
}

void tes_halo_reserve_sheets(tes_halo *halo, tes_local *local, int columns)
{
    const int64_t cells = ((int64_t)halo->exports + local->ghosts) * columns;
    if (cells > INT32_MAX)
        tes_abort("one rank's halo would hold over 2^31 numbers; use more ranks");
    halo->sheets = tes_reserve(local->backend, halo->sheets, (size_t)cells * sizeof(double));
}

static void trade_sheet(const tes_halo *halo, tes_local *local, tes_sheet sheet, bool outwards)
{
    if (!tes_domain_exchanges(&local->domain) || sheet.count == 0) return;
    const size_t size =
        (size_t)sheet.count * (sheet.is_double ? sizeof(double) : local->backend->real_bytes);
    const tes_halo_sheet_args exports = {sheet, outwards ? TES_SHEET_COPY_OUT : TES_SHEET_ADD,
                                         halo->exported, 0, halo->sheets};
    const tes_halo_sheet_args ghosts = {sheet, outwards ? TES_SHEET_COPY_IN : TES_SHEET_MOVE_OUT,
                                        NULL, local->owned_slots,
                                        (char *)halo->sheets + (size_t)halo->exports * size};
    const int atoms[] = {local->ghosts, halo->exports};
    tes_each(local, TES_PASS_halo_sheet, outwards ? &exports : &ghosts,
             atoms[outwards] * sheet.count);
    move_field(halo, local->backend, exports.buffer, ghosts.buffer, size, outwards);
    tes_each(local, TES_PASS_halo_sheet, outwards ? &ghosts : &exports,
             atoms[!outwards] * sheet.count);
}

void tes_halo_send_sheet(const tes_halo *halo, tes_local *local, tes_sheet sheet)
{
    trade_sheet(halo, local, sheet, true);
}

void tes_halo_return_sheet(const tes_halo *halo, tes_local *local, tes_sheet sheet)
{
    trade_sheet(halo, local, sheet, false);
}

/* The same peers, with their counts of marked atoms. */
static void count_marks(const tes_peers *all, const uint8_t *mark, tes_peers *marked)
{
    marked->count = 0;
    for (int64_t k = 0; k < all->count; k++) {
        tes_peer peer = {.rank = all->at[k].rank};
        for (int atom = 0; atom < all->at[k].atoms; atom++) peer.atoms += *mark++;
        TES_APPEND(*marked, peer);
    }
}

static void return_marks(const tes_halo *halo, MPI_Comm comm, const uint8_t *wanted, uint8_t *asked)
{
    const tes_messages down = address(&halo->takers, (char *)asked, 1, halo->messages);
    const tes_messages up = address(&halo->givers, (char *)wanted, 1, halo->messages + down.count);
    tes_host_exchange(comm, &up, &down);
}

void tes_halo_narrow(const tes_halo *halo, tes_local *local, const uint8_t *wanted,
                     tes_halo *narrow)
{
    tes_backend *backend = local->backend;
    uint8_t *asked = tes_allocate((size_t)halo->exports, 1);
    tes_export *exported = tes_allocate((size_t)halo->exports, sizeof *exported);
    return_marks(halo, local->comm, wanted, asked);
    count_marks(&halo->givers, wanted, &narrow->givers);
    count_marks(&halo->takers, asked, &narrow->takers);
    narrow->messages = tes_reallocate(
        narrow->messages, (size_t)(halo->takers.count + halo->givers.count), sizeof(tes_message));

    TES_COPY(backend, exported, halo->exported, halo->exports);
    narrow->exports = 0;
    for (int k = 0; k < halo->exports; k++)
        if (asked[k]) exported[narrow->exports++] = exported[k];
    TES_RESERVE(backend, narrow->exported, narrow->exports);
    TES_COPY(backend, narrow->exported, exported, narrow->exports);
    narrow->buffer =
        tes_reserve(backend, narrow->buffer, (size_t)narrow->exports * sizeof(tes_dvec));
    free(exported);
    free(asked);
}

void tes_halo_send_vectors(const tes_halo *narrow, tes_local *local, tes_dvec *field)
{
    if (!tes_domain_exchanges(&local->domain)) return;
    TES_EACH(local, halo_vector, narrow->exports, narrow->exported, field, narrow->buffer, true);
    move_field(narrow, local->backend, narrow->buffer, field + local->owned_slots, sizeof *field,
               true);
}

void tes_halo_return_vectors(const tes_halo *narrow, tes_local *local, tes_dvec *field)
{
    if (!tes_domain_exchanges(&local->domain)) return;
    move_field(narrow, local->backend, narrow->buffer, field + local->owned_slots, sizeof *field,
               false);
    TES_EACH(local, halo_vector, narrow->exports, narrow->exported, field, narrow->buffer, false);
}

void tes_halo_free(tes_halo *halo)
{
    free(halo->outlets.at);
    free(halo->takers.at);
    free(halo->givers.at);
    free(halo->messages);
}
