#include "decomp/local.h"

#include <inttypes.h>
#include <stdlib.h>

#include "pass/buckets.h"

#define UPLOAD(type, name) \
    .name = tes_upload(backend, model->topology.name, (size_t)model->sizes.name * sizeof(type)),

tes_local tes_local_make(MPI_Comm comm, tes_backend *backend, const tes_model *model,
                         const tes_domain *domain)
{
    tes_local local = {.comm = comm, .backend = backend, .model = model, .domain = *domain};
    const tes_clock clock = {.step = model->step, .chain = model->chain};
    local.view = (tes_view){
        .topology = {TES_TABLES(UPLOAD)},
        .box = tes_upload(backend, &domain->box, sizeof domain->box),
        .clock = tes_upload(backend, &clock, sizeof clock),
    };

    TES_RESERVE(backend, local.totals, TES_TALLIES);
    TES_ZERO(backend, local.totals, TES_TALLIES);
    tes_local_take_walls(&local);
    return local;
}

void tes_local_free(tes_local *local)
{
    for (int64_t k = 0; k < local->samples.count; k++) free(local->samples.at[k].at);
    free(local->samples.at);
    tes_domain_free(&local->domain);
}

void tes_local_take_walls(tes_local *local)
{
    double *wall = (double *)local->walls.wall;
    TES_RESERVE(local->backend, wall, 3 * local->domain.ranks);
    TES_COPY(local->backend, wall, local->domain.wall, 3 * local->domain.ranks);
    local->walls = tes_domain_walls(&local->domain);
    local->walls.wall = wall;
}

void tes_each(tes_local *local, tes_pass pass, const void *args, int count)
{
    local->backend->ops->each(local->backend, pass, &local->view, args, count, local->totals);
}

void tes_tally(tes_local *local, tes_pass pass, const void *args, int count,
               double host_totals[TES_TALLIES])
{
    tes_backend *backend = local->backend;
    TES_ZERO(backend, local->totals, TES_TALLIES);
    backend->ops->each(backend, pass, &local->view, args, count, local->totals);
    TES_COPY(backend, host_totals, local->totals, TES_TALLIES);
}

void tes_tally_all(tes_local *local, tes_pass pass, const void *args, int count,
                   double host_totals[TES_TALLIES])
{
#define COUNTS_OF(name, sums, maxima) {sums, maxima},
    static const int COUNTS[][2] = {TES_PASSES(COUNTS_OF)};
    const int sums = COUNTS[pass][0], maxima = COUNTS[pass][1];
    tes_tally(local, pass, args, count, host_totals);
    if (sums) MPI_Allreduce(MPI_IN_PLACE, host_totals, sums, MPI_DOUBLE, MPI_SUM, local->comm);
    if (maxima)
        MPI_Allreduce(MPI_IN_PLACE, host_totals + sums, maxima, MPI_DOUBLE, MPI_MAX, local->comm);
}

void tes_local_sum(tes_local *local, double *values, int count)
{
    if (tes_domain_exchanges(&local->domain))
        tes_sum(local->backend, values, values, count, sizeof *values);
}

const tes_nature *tes_local_natures(const tes_local *local, int layer)
{
    return layer ? local->view.topology.nature + (int64_t)(layer - 1) * local->model->patterns
                 : NULL;
}

void tes_local_make_room(tes_local *local, int64_t owned)
{
    if (owned > TES_MOST_ATOMS_PER_RANK)
        tes_abort("one rank would hold %" PRId64 " atoms, past the limit of %d; use more ranks",
                  owned, TES_MOST_ATOMS_PER_RANK);
    TES_EXTEND(local->backend, local->view.atom, owned);
    TES_EXTEND(local->backend, local->view.position, owned);
    TES_EXTEND(local->backend, local->view.velocity, owned);
}

void tes_local_make_slots(tes_local *local)
{
    tes_backend *backend = local->backend;
    tes_view *view = &local->view;
    const size_t bytes = ((size_t)local->owned_slots + (size_t)local->ghosts) * backend->real_bytes;
    TES_EXTEND(backend, view->slot, local->owned + local->ghosts);
    view->point = tes_extend(backend, view->point, bytes * TES_POINT_REALS);
    view->lj = tes_extend(backend, view->lj, bytes * TES_LJ_REALS);
    view->force = tes_extend(backend, view->force, bytes * TES_FORCE_REALS);
}

void *tes_scratch(tes_local *local, size_t bytes)
{
    return local->scratch = tes_reserve(local->backend, local->scratch, bytes);
}

const tes_sorting *tes_sorting_for(tes_local *local, int count)
{
    const size_t room = ((size_t)count + 31) / 32 * 32; /* Keeps each array aligned. */
    local->pool =
        tes_reserve(local->backend, local->pool,
                    room * (sizeof(tes_atom) + 2 * sizeof(uint64_t) + 2 * sizeof(int32_t)));
    uint64_t *keys = (uint64_t *)((tes_atom *)local->pool + room);
    int32_t *values = (int32_t *)(keys + 2 * room);
    local->sorting = (tes_sorting){keys, keys + room, values, values + room};
    return &local->sorting;
}

void tes_sort_into_buckets(tes_local *local, int count, int buckets, int shift, int32_t *start)
{
    local->backend->ops->sort(local->backend, &local->sorting, count,
                              shift + tes_bits_for((int64_t)buckets + 1));
    TES_EACH(local, bucket_start, buckets + 1, local->sorting.sorted_key, count, shift, start);
}

void tes_sort_into_host_buckets(tes_local *local, int count, int buckets, int32_t *host_start)
{
    tes_sort_into_buckets(local, count, buckets, 0, tes_counts_for(local, buckets));
    TES_COPY(local->backend, host_start, local->counts, buckets + 1);
}

int32_t *tes_counts_for(tes_local *local, int64_t count)
{
    return TES_RESERVE(local->backend, local->counts, count + 1);
}

void tes_queue_scan(tes_local *local, int count)
{
    local->backend->ops->scan(local->backend, local->counts, count);
}

int tes_scan_counts(tes_local *local, int count)
{
    int32_t total;
    TES_ZERO(local->backend, local->counts + count, 1);
    tes_queue_scan(local, count + 1);
    TES_COPY(local->backend, &total, local->counts + count, 1);
    if (total < 0) tes_abort("one rank would hold over 2^31 terms or ghosts; use more ranks");
    return total;
}
