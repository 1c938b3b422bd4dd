#include "decomp/halo.h"

#include <stdlib.h>

#include "pass/cluster.h"

/* Covers the rounding of fractional coordinates. */
static const double MARGIN = 1e-6;

static bool points_up(const int offset[3])
{
    for (int axis = 0; axis < 3; axis++)
        if (offset[axis] != 0) return offset[axis] > 0;
    return false;
}

static tes_outlet outlet_at(const tes_domain *domain, const int place[3])
{
    tes_outlet outlet;
    for (int axis = 0; axis < 3; axis++) {
        const int bricks = domain->bricks[axis];
        const bool split = tes_domain_splits(domain, axis);
        outlet.low[axis] = split ? tes_domain_wall(domain, axis, place[axis]) : -INFINITY;
        outlet.high[axis] = split ? tes_domain_wall(domain, axis, place[axis] + 1) : INFINITY;
        outlet.edges[axis] = (place[axis] - tes_modulo(place[axis], bricks)) / bricks;
    }
    return outlet;
}

/* Owned atoms stick out of a brick by up to the group radius, on the sending side too. */
static int bricks_in_reach(const tes_halo *halo, const tes_local *local, int axis)
{
    const tes_domain *domain = &local->domain;
    if (!tes_domain_splits(domain, axis)) return 0;
    const double thickness = tes_box_height(&domain->box, axis) / domain->bricks[axis];
    return (int)((halo->reach + local->model->group_radius) / thickness) + 1;
}

void tes_halo_plan(tes_halo *halo, tes_local *local, double distance)
{
    const tes_domain *domain = &local->domain;
    halo->reach = distance + local->model->group_radius + MARGIN;
    halo->links.count = 0;
    int span[3], d[3];
    for (int axis = 0; axis < 3; axis++) span[axis] = bricks_in_reach(halo, local, axis);

    TES_ARRAY(tes_outlet) outlets = {0};
    for (d[0] = 0; d[0] <= span[0]; d[0]++)
        for (d[1] = -span[1]; d[1] <= span[1]; d[1]++)
            for (d[2] = -span[2]; d[2] <= span[2]; d[2]++) {
                if (!points_up(d)) continue;
                const int *here = domain->place;
                const int down[3] = {here[0] - d[0], here[1] - d[1], here[2] - d[2]};
                const int up[3] = {here[0] + d[0], here[1] + d[1], here[2] + d[2]};
                const tes_link link = {.to = tes_domain_rank_at(domain, down),
                                       .from = tes_domain_rank_at(domain, up)};
                TES_APPEND(halo->links, link);
                TES_APPEND(outlets, outlet_at(domain, down));
            }
    halo->messages = tes_reallocate(halo->messages, 2 * (size_t)outlets.count, sizeof(tes_message));
    TES_RESERVE(local->backend, halo->outlet, outlets.count);
    TES_COPY(local->backend, halo->outlet, outlets.at, outlets.count);
    free(outlets.at);
}

/* Leaves the copies in the sorting, ordered by link, and each link's count in `sent`. */
static void select_exports(tes_halo *halo, tes_local *local)
{
    const tes_box *box = &local->domain.box;
    const int links = (int)halo->links.count;
    tes_halo_select_args args = {
        .outlet = halo->outlet,
        .outlets = links,
        .height = {tes_box_height(box, 0), tes_box_height(box, 1), tes_box_height(box, 2)},
        .reach = halo->reach,
        .rectangular = box->edge[1].x == 0 && box->edge[2].x == 0 && box->edge[2].y == 0,
        .copies = tes_counts_for(local, local->owned),
    };
    tes_each(local, TES_PASS_halo_select, &args, local->owned);
    halo->exports = tes_scan_counts(local, local->owned);
    const tes_sorting *sorting = tes_sorting_for(local, halo->exports);
    args.key = sorting->key;
    args.value = sorting->value;
    tes_each(local, TES_PASS_halo_select, &args, local->owned);

    int32_t *start = tes_allocate((size_t)links + 1, sizeof *start);
    tes_sort_into_host_buckets(local, halo->exports, links, start);
    for (int k = 0; k < links; k++) halo->links.at[k].sent = start[k + 1] - start[k];
    free(start);
}

static int64_t trade_counts(tes_halo *halo, MPI_Comm comm)
{
    const int64_t links = halo->links.count;
    MPI_Request *requests = tes_allocate(2 * (size_t)links, sizeof(MPI_Request));
    for (int64_t k = 0; k < links; k++) {
        tes_link *link = &halo->links.at[k];
        MPI_Irecv(&link->received, 1, MPI_INT, link->from, 0, comm, &requests[2 * k]);
        MPI_Isend(&link->sent, 1, MPI_INT, link->to, 0, comm, &requests[2 * k + 1]);
    }
    MPI_Waitall(2 * (int)links, requests, MPI_STATUSES_IGNORE);
    free(requests);
    int64_t ghosts = 0;
    for (int64_t k = 0; k < links; k++) ghosts += halo->links.at[k].received;
    return ghosts;
}

/* Moves any field, of `size` bytes an atom, from the exports to the ghosts or back. */
static void move_field(const tes_halo *halo, tes_backend *backend, void *exports, void *ghosts,
                       size_t size, bool outwards)
{
    const int links = (int)halo->links.count;
    tes_message *down = halo->messages, *up = halo->messages + links;
    char *next_export = exports, *next_ghost = ghosts;
    for (int k = 0; k < links; k++) {
        const tes_link *link = &halo->links.at[k];
        down[k] = (tes_message){link->to, next_export, (size_t)link->sent * size};
        up[k] = (tes_message){link->from, next_ghost, (size_t)link->received * size};
        next_export += down[k].bytes;
        next_ghost += up[k].bytes;
    }
    backend->ops->exchange(backend, outwards ? down : up, links, outwards ? up : down, links);
}

void tes_halo_fill(tes_halo *halo, tes_local *local)
{
    if (halo->links.count == 0) return;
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
    if (halo->links.count == 0) return;
    tes_backend *backend = local->backend;
    void *ghosts =
        tes_skip_reals(backend, local->view.point, (int64_t)local->owned_slots * TES_POINT_REALS);
    TES_EACH(local, halo_pack, halo->exports, halo->outlet, halo->exported, halo->buffer);
    move_field(halo, backend, halo->buffer, ghosts, TES_POINT_REALS * backend->real_bytes, true);
}

void tes_halo_return_forces(const tes_halo *halo, tes_local *local)
{

    if (halo->links.count == 0) return;
    tes_backend *backend = local->backend;
    const size_t size = TES_FORCE_REALS * backend->real_bytes;
    void *ghosts =
        tes_skip_reals(backend, local->view.force, (int64_t)local->owned_slots * TES_FORCE_REALS);
    move_field(halo, backend, halo->buffer, ghosts, size, false);
    backend->ops->zero(backend, ghosts, (size_t)local->ghosts * size);
    TES_EACH(local, halo_fold, halo->exports, halo->outlet, halo->exported, halo->buffer);
}

void tes_halo_free(tes_halo *halo)
{
    free(halo->links.at);
    free(halo->messages);
}
