#include "decomp/halo.h"

#include <stdlib.h>

#include "backend/capacity.h"
#include "backend/direct.h"
#include "backend/halo_route.h"
#include "decomp/rehearsal/images.h"
#include "kernels/pass/cluster.h"

/* Under a barostat, the send regions do for a box whose heights are smaller by this factor. */
static const double ROOM_TO_SHRINK = 1.02;

/* New ghosts take two messages for each peer. */
static void reserve_messages(tes_halo *halo, int64_t peers)
{
    halo->messages = tes_reallocate(halo->messages, 2 * (size_t)peers, sizeof(tes_message));
}

void tes_halo_plan(tes_halo *halo, tes_local *local, double distance)
{
    const tes_domain *domain = &local->domain;
    halo->reach = tes_halo_reach_for(&domain->box, distance, local->model->migration_radius);
    halo->planned_reach = halo->reach;
    for (int axis = 0; axis < 3 && local->model->controls.barostat.kind; axis++)
        halo->planned_reach.height[axis] /= ROOM_TO_SHRINK;
    tes_find_send_regions(domain, &halo->planned_reach, local->model->migration_radius,
                          &halo->send_regions);
    TES_RESERVE(local->backend, halo->send_region, halo->send_regions.count);
    TES_COPY(local->backend, halo->send_region, halo->send_regions.at, halo->send_regions.count);

    halo->receivers.count = halo->senders.count = 0;
    halo->knows_senders = false;
    const tes_send_region *region = halo->send_regions.at;
    for (int64_t k = 0; k < halo->send_regions.count; k++)
        if (k == 0 || region[k].rank != region[k - 1].rank)
            TES_APPEND(halo->receivers, (tes_peer){.rank = region[k].rank});
    tes_invalidate_graphs(local->backend);
}

void tes_halo_follow_box(tes_halo *halo, tes_local *local, double distance)
{
    halo->reach = tes_halo_reach_for(&local->domain.box, distance, local->model->migration_radius);
    bool is_covered = halo->reach.distance == halo->planned_reach.distance;
    for (int axis = 0; axis < 3; axis++)
        is_covered = is_covered && halo->reach.height[axis] >= halo->planned_reach.height[axis];
    if (!is_covered) tes_halo_plan(halo, local, distance);
}

/* Marks the atoms to copy, and counts each receiver's. Returns the total. */
static int select_copies(tes_halo *halo, tes_local *local)
{
    tes_halo_marks *marks = &halo->marks;
    const int send_regions = marks->send_regions = (int)halo->send_regions.count;
    marks->words_per_row = (local->owned + TES_MARKS_PER_WORD - 1) / TES_MARKS_PER_WORD;
    marks->copies = tes_zeroed_rows(local, send_regions, marks->words_per_row);
    TES_RESERVE(local->backend, marks->mark, send_regions * marks->words_per_row);
    TES_ZERO(local->backend, marks->mark, send_regions * marks->words_per_row);
    TES_EACH(local, halo_select, local->owned, halo->send_region, halo->reach, *marks);

    const int32_t *start = tes_scan_rows(local, send_regions, marks->words_per_row);
    for (int k = 0, next = 0; k < halo->receivers.count; k++) {
        const int first = next;
        while (next < send_regions &&
               halo->send_regions.at[next].rank == halo->receivers.at[k].rank)
            next++;
        halo->receivers.at[k].atoms = start[next] - start[first];
    }
    return start[send_regions];
}

static tes_messages address_counts(const tes_peers *peers, tes_message *room)
{
    for (int64_t k = 0; k < peers->count; k++)
        room[k] = (tes_message){peers->at[k].rank, &peers->at[k].atoms, sizeof peers->at[k].atoms};
    return (tes_messages){.at = room, .count = peers->count};
}

static void start_without_room(const tes_peers *peers, tes_peers *room)
{
    room->count = 0;
    for (int64_t k = 0; k < peers->count; k++)
        TES_APPEND(*room, (tes_peer){.rank = peers->at[k].rank});
}

/* Merges the receivers and the senders, which are both in rank order. */
static void list_neighbours(tes_halo *halo)
{
    const tes_peers *lists[] = {&halo->receivers, &halo->senders};
    halo->neighbours.count = 0;
    for (int64_t next[2] = {0, 0}; next[0] < lists[0]->count || next[1] < lists[1]->count;) {
        int rank[2];
        for (int k = 0; k < 2; k++)
            rank[k] = next[k] < lists[k]->count ? lists[k]->at[next[k]].rank : INT32_MAX;
        const int lowest = tes_min(rank[0], rank[1]);
        TES_APPEND(halo->neighbours, (tes_peer){.rank = lowest});
        for (int k = 0; k < 2; k++) next[k] += rank[k] == lowest;
    }
}

/* Ranks are told who sends to them, since rounding could make them work it out differently. */
static int64_t trade_counts(tes_halo *halo, tes_local *local)
{
    if (halo->knows_senders) {
        const tes_messages down = address_counts(&halo->receivers, halo->messages);
        const tes_messages up = address_counts(&halo->senders, halo->messages + down.count);
        tes_host_exchange(local->comm, &down, &up);
    } else {
        tes_sparse_exchange(local->comm, &local->sparse_round, &halo->receivers, &halo->senders);
        halo->knows_senders = true;
        list_neighbours(halo);
        reserve_messages(halo, halo->receivers.count + halo->senders.count);
        start_without_room(&halo->receivers, &halo->sent_room);
        start_without_room(&halo->senders, &halo->received_room);
    }
    int64_t ghosts = 0;
    for (int64_t k = 0; k < halo->senders.count; k++) ghosts += halo->senders.at[k].atoms;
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

/* Moves any field, of `size` bytes a place, from the exports to the ghosts or back. */
static void move_field(const tes_halo *halo, tes_backend *backend, void *exports, void *ghosts,
                       size_t size, bool outwards)
{
    const tes_messages down = address(&halo->sent_room, exports, size, halo->messages);
    const tes_messages up =
        address(&halo->received_room, ghosts, size, halo->messages + down.count);
    tes_exchange_with_neighbours(backend, outwards ? &down : &up, outwards ? &up : &down);
}

/* Fits the messages' capacities to the peers' counts, and lays them in a row. Returns their sum. */
static int lay_out(tes_backend *backend, const tes_peers *peers, tes_peers *room,
                   tes_message_span *span)
{
    int64_t places = 0;
    for (int k = 0, first_atom = 0; k < peers->count; first_atom += peers->at[k++].atoms) {
        const int atoms = peers->at[k].atoms;
        tes_fit_capacity(backend, &room->at[k].atoms, atoms, tes_message_margin(atoms));
        span[k] = (tes_message_span){(int32_t)places, first_atom, atoms};
        places += room->at[k].atoms;
    }
    if (places > INT32_MAX) tes_abort("one rank would send over 2^31 ghosts; use more ranks");
    return (int)places;
}

static void lay_out_messages(tes_halo *halo, tes_local *local)
{
    tes_backend *backend = local->backend;
    const int64_t peers = halo->receivers.count + halo->senders.count;
    tes_message_span *span = tes_allocate((size_t)peers, sizeof *span);
    halo->exports = lay_out(backend, &halo->receivers, &halo->sent_room, span);
    local->ghost_slots =
        lay_out(backend, &halo->senders, &halo->received_room, span + halo->receivers.count);
    TES_RESERVE(backend, halo->span, peers);
    tes_store(local, halo->span, span, (size_t)peers * sizeof *span);
    free(span);
    TES_RESERVE(backend, halo->exported, halo->exports);
    halo->buffer = tes_reserve_reals(
        backend, halo->buffer, (int64_t)halo->exports * tes_max(TES_POINT_REALS, TES_FORCE_REALS));
}

static tes_messages address_new_ghosts(const tes_peers *peers, tes_atom *atoms, tes_dvec *positions,
                                       tes_message *room)
{
    address(peers, (char *)atoms, sizeof *atoms, room);
    address(peers, (char *)positions, sizeof *positions, room + peers->count);
    return (tes_messages){.at = room, .count = 2 * peers->count};
}

void tes_halo_fill(tes_halo *halo, tes_local *local)
{
    if (!tes_domain_exchanges(&local->domain)) return;
    tes_view *view = &local->view;
    const int copies = select_copies(halo, local);
    const int64_t ghosts = trade_counts(halo, local);
    tes_local_make_room(local, local->owned + ghosts);
    local->ghosts = (int)ghosts;
    lay_out_messages(halo, local);
    tes_local_make_slots(local);

    const tes_message_layout sent = {halo->span, (int)halo->receivers.count},
                             received = {halo->span + sent.peers, (int)halo->senders.count};
    tes_atom *atoms = tes_scratch(local, (size_t)copies * (sizeof(tes_atom) + sizeof(tes_dvec)));
    tes_dvec *positions = (tes_dvec *)(atoms + copies);
    TES_EACH(local, halo_introduce, halo->exports, sent, halo->send_region, halo->marks,
             halo->exported, atoms, positions);
    if (local->domain.is_rehearsed)
        TES_EACH(local, shift_ghost, halo->exports, tes_symmetry_of(local), sent, halo->send_region,
                 halo->exported, atoms, positions);
    const tes_messages down =
        address_new_ghosts(&halo->receivers, atoms, positions, halo->messages);
    const tes_messages up =
        address_new_ghosts(&halo->senders, view->atom + local->owned, view->position + local->owned,
                           halo->messages + down.count);
    tes_exchange(local->backend, &down, &up);
    TES_EACH(local, assign_ghost_slot, local->ghost_slots, received, local->owned,
             local->owned_slots);
}

/* The margin covers the rounding by which two ranks may differ on whether they are in reach. */
const tes_peers *tes_halo_neighbours_within(const tes_halo *halo, double distance)
{
    return halo->knows_senders && distance < 0.99 * halo->reach.distance ? &halo->neighbours : NULL;
}

/* The route of a field that has so many reals in each slot. */
static tes_halo_route route_of(const tes_halo *halo, const tes_local *local, void *field, int reals)
{
    const tes_backend *backend = local->backend;
    const size_t size = (size_t)reals * backend->real_bytes;
    const int64_t first = local->owned_slots;
    return (tes_halo_route){
        .send_region = halo->send_region,
        .exported = halo->exported,
        .exports = halo->exports,
        .ghost_slots = local->ghost_slots,
        .buffer = halo->buffer,
        .ghost_force = tes_skip_reals(backend, local->view.force, first * TES_FORCE_REALS),
        .at_owner = address(&halo->sent_room, halo->buffer, size, halo->messages),
        .at_ghost = address(&halo->received_room, tes_skip_reals(backend, field, first * reals),
                            size, halo->messages + halo->sent_room.count)};
}

void tes_halo_send_points(const tes_halo *halo, tes_local *local)
{
    if (!tes_domain_exchanges(&local->domain)) return;
    const tes_halo_route route = route_of(halo, local, local->view.point, TES_POINT_REALS);
    local->backend->ops->halo_forward(local->backend, &local->view, &route);
}

void tes_halo_return_forces(const tes_halo *halo, tes_local *local)
{
    if (!tes_domain_exchanges(&local->domain)) return;
    const tes_halo_route route = route_of(halo, local, local->view.force, TES_FORCE_REALS);
    local->backend->ops->halo_reverse(local->backend, &local->view, &route);
}

void tes_halo_reserve_fields(tes_halo *halo, tes_local *local, int columns)
{
    const int64_t cells = ((int64_t)halo->exports + local->ghost_slots) * columns;
    if (cells > INT32_MAX)
        tes_abort("one rank's halo would hold over 2^31 numbers; use more ranks");
    halo->field_buffer =
        tes_reserve(local->backend, halo->field_buffer, (size_t)cells * sizeof(double));
}

static void trade_halo_field(const tes_halo *halo, tes_local *local, tes_halo_field field,
                             bool outwards)
{
    if (!tes_domain_exchanges(&local->domain) || field.count == 0) return;
    const size_t size =
        (size_t)field.count * (field.is_double ? sizeof(double) : local->backend->real_bytes);
    const tes_halo_field_args exports = {field,
                                         outwards ? TES_HALO_FIELD_COPY_OUT : TES_HALO_FIELD_ADD,
                                         halo->exported, 0, halo->field_buffer};
    const tes_halo_field_args ghosts = {
        field, outwards ? TES_HALO_FIELD_COPY_IN : TES_HALO_FIELD_MOVE_OUT, NULL,
        local->owned_slots, (char *)halo->field_buffer + (size_t)halo->exports * size};
    const int atoms[] = {local->ghost_slots, halo->exports};
    tes_each(local, TES_PASS_halo_field, outwards ? &exports : &ghosts,
             atoms[outwards] * field.count);
    move_field(halo, local->backend, exports.buffer, ghosts.buffer, size, outwards);
    tes_each(local, TES_PASS_halo_field, outwards ? &ghosts : &exports,
             atoms[!outwards] * field.count);
}

void tes_halo_send_field(const tes_halo *halo, tes_local *local, tes_halo_field field)
{
    trade_halo_field(halo, local, field, true);
}

void tes_halo_return_field(const tes_halo *halo, tes_local *local, tes_halo_field field)
{
    trade_halo_field(halo, local, field, false);
}

/* Lists all the peers again, each with its count of marked atoms. */
void tes_halo_free(tes_halo *halo)
{
    free(halo->send_regions.at);
    free(halo->receivers.at);
    free(halo->senders.at);
    free(halo->neighbours.at);
    free(halo->sent_room.at);
    free(halo->received_room.at);
    free(halo->messages);
}
