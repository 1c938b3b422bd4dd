#include "decomp/local.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "backend/capacity.h"

#define UPLOAD(type, name) \
    .name = tes_upload(backend, model->topology.name, (size_t)model->sizes.name * sizeof(type)),

tes_local tes_local_make(MPI_Comm comm, tes_backend *backend, const tes_model *model,
                         const tes_domain *domain)
{
    tes_local local = {.comm = comm, .backend = backend, .model = model, .domain = *domain};
    const tes_step_state step_state = {.step = model->step, .chain = model->chain};
    local.view = (tes_view){
        .topology = {TES_TABLES(UPLOAD)},
        .box = tes_upload(backend, &domain->box, sizeof domain->box),
        .step_state = tes_upload(backend, &step_state, sizeof step_state),
    };

    TES_RESERVE(backend, local.totals, TES_TALLIES);
    TES_ZERO(backend, local.totals, TES_TALLIES);
    tes_local_take_boundaries(&local);
    return local;
}

void tes_sample_lists_free(tes_sample_lists *lists)
{
    for (int64_t k = 0; k < lists->count; k++) free(lists->at[k].at);
    free(lists->at);
}

void tes_local_free(tes_local *local)
{
    tes_sample_lists_free(&local->samples);
    tes_domain_free(&local->domain);
}

void tes_local_take_boundaries(tes_local *local)
{
    double *boundary = (double *)local->boundaries.boundary;
    TES_RESERVE(local->backend, boundary, 3 * local->domain.ranks);
    TES_COPY(local->backend, boundary, local->domain.boundary, 3 * local->domain.ranks);
    local->boundaries = tes_domain_boundaries(&local->domain);
    local->boundaries.boundary = boundary;
}

tes_atom_extras tes_local_extras(const tes_local *local, int first_column)
{
    return (tes_atom_extras){local->extras.at ? local->extras.at + first_column : NULL,
                             local->extras.width};
}

void tes_local_snapshot_extras(tes_local *local)
{
    const int64_t vectors = (int64_t)local->owned * local->extras.width;
    if (vectors > 0) TES_COPY(local->backend, local->start_extras, local->extras.at, vectors);
}

void tes_local_roll_back(tes_local *local)
{
    TES_COPY(local->backend, local->view.position, local->start_position, local->owned);
    TES_COPY(local->backend, local->view.velocity, local->start_velocity, local->owned);
    TES_COPY(local->backend, local->extras.at, local->start_extras,
             (int64_t)local->owned * local->extras.width);
}

void tes_each(tes_local *local, tes_pass pass, const void *args, int count)
{
    local->backend->ops->each(local->backend, pass, &local->view, args, count, local->totals);
}

void tes_store(tes_local *local, void *to, const void *host, size_t bytes)
{
    for (size_t at = 0; at < bytes; at += TES_STORED_BYTES) {
        const size_t piece = bytes - at < TES_STORED_BYTES ? bytes - at : TES_STORED_BYTES;
        tes_store_bytes_args args = {.to = (unsigned char *)to + at};
        memcpy(args.byte, (const char *)host + at, piece);
        tes_each(local, TES_PASS_store_bytes, &args, (int)piece);
    }
}

void tes_local_store_counts(tes_local *local, const int32_t count[TES_STEP_COUNTS])
{
    tes_step_counts *counts = &local->step_counts;
    /* Kernels need not cope with a rank that has no atoms, since none is launched there. */
    const bool is_empty = count[TES_OWNED_ATOMS] == 0;
    for (int k = 0; k < TES_STEP_COUNTS; k++) {
        counts->count[k] = count[k];
        tes_fit_capacity(local->backend, &counts->capacity[k], count[k],
                         is_empty && count[k] == 0 ? 0 : tes_launch_margin(count[k]));
    }
    TES_RESERVE(local->backend, counts->stored, TES_STEP_COUNTS);
    tes_store(local, counts->stored, counts->count, sizeof counts->count);
}

/* A lone rank's counts never change, and a pass within a repartition may come before they are
 * stored. */
tes_item_count tes_step_count(const tes_local *local, int which, int count)
{
    const tes_step_counts *counts = &local->step_counts;
    if (!counts->stored || counts->count[which] != count) return (tes_item_count){count, NULL};
    return (tes_item_count){counts->capacity[which], counts->stored + which};
}

tes_item_count tes_owned_count(const tes_local *local)
{
    return tes_step_count(local, TES_OWNED_ATOMS, local->owned);
}

tes_item_count tes_held_count(const tes_local *local)
{
    return tes_step_count(local, TES_HELD_ATOMS, local->owned + local->ghosts);
}

tes_item_count tes_group_count(const tes_local *local)
{
    return tes_step_count(local, TES_UPDATE_GROUPS, local->groups);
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
    tes_host_reduce(local->comm, host_totals, sums, maxima);
}

void tes_local_sum(tes_local *local, double *values, int count)
{
    if (tes_domain_exchanges(&local->domain))
        tes_sum(local->backend, values, values, count, sizeof *values);
}

/* A message for each peer, cut from consecutive records. */
static tes_messages address(char *records, size_t size, const tes_peers *peers)
{
    tes_messages messages = {0};
    for (int64_t k = 0; k < peers->count; k++) {
        const tes_message message = {peers->at[k].rank, records, (size_t)peers->at[k].atoms * size};
        TES_APPEND(messages, message);
        records += message.bytes;
    }
    return messages;
}

void tes_local_trade(tes_local *local, void *out, const tes_peers *receivers, void *in,
                     const tes_peers *senders, size_t size)
{
    const tes_messages sends = address(out, size, receivers), receives = address(in, size, senders);
    tes_exchange(local->backend, &sends, &receives);
    free(sends.at);
    free(receives.at);
}

const tes_nb_params *tes_local_nb_params(const tes_local *local, int nb_set)
{
    return nb_set ? local->view.topology.nb_params + (int64_t)(nb_set - 1) * local->model->patterns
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

int64_t tes_slot_count(const tes_local *local)
{
    return (int64_t)local->owned_slots + local->ghost_slots;
}

void tes_local_fit_clusters(tes_local *local, int clusters)
{
    int capacity = local->owned_slots / TES_CLUSTER;
    tes_fit_capacity(local->backend, &capacity, clusters, tes_message_margin(clusters));
    local->owned_slots = TES_CLUSTER * capacity;
    tes_local_make_slots(local);
}

void tes_local_make_slots(tes_local *local)
{
    tes_backend *backend = local->backend;
    tes_view *view = &local->view;
    const size_t bytes = (size_t)tes_slot_count(local) * backend->real_bytes;
    TES_EXTEND(backend, view->slot, local->owned + local->ghosts);
    view->point = tes_extend(backend, view->point, bytes * TES_POINT_REALS);
    view->lj = tes_extend(backend, view->lj, bytes * TES_LJ_REALS);
    view->force = tes_extend(backend, view->force, bytes * TES_FORCE_REALS);
}

void *tes_scratch(tes_local *local, size_t bytes)
{
    return local->scratch = tes_reserve(local->backend, local->scratch, bytes);
}

static const size_t SORTING_BYTES = 2 * (sizeof(uint64_t) + sizeof(int32_t));

/* Keeps each array aligned. */
static size_t room_to_sort(int count)
{
    return ((size_t)count + 32) / 32 * 32;
}

static const tes_sorting *sort_in(tes_local *local, void *memory, size_t room)
{
    uint64_t *keys = memory;
    int32_t *values = (int32_t *)(keys + 2 * room);
    local->sorting = (tes_sorting){keys, keys + room, values, values + room};
    return &local->sorting;
}

const tes_sorting *tes_sorting_for(tes_local *local, int count)
{
    const size_t room = room_to_sort(count);
    local->pool =
        tes_reserve(local->backend, local->pool, room * (sizeof(tes_atom) + SORTING_BYTES));
    return sort_in(local, (tes_atom *)local->pool + room, room);
}

const tes_sorting *tes_sorting_in_scratch(tes_local *local, int count)
{
    const size_t room = room_to_sort(count);
    return sort_in(local, tes_scratch(local, room * SORTING_BYTES), room);
}

/* Past these, comparing each key with all of its bucket takes a GPU longer than a radix sort. */
static const double MOST_IN_BUCKET = 1024, MOST_COMPARISONS = 5e8;

void tes_sort_into_buckets(tes_local *local, int count, tes_buckets buckets)
{
    const tes_sorting *sorting = &local->sorting;
    const int item_bits = tes_bits_for(count);
    if (buckets.usual_keys > MOST_IN_BUCKET || buckets.usual_keys * count > MOST_COMPARISONS ||
        buckets.shift + item_bits > 64) {
        local->backend->ops->sort(local->backend, sorting, count,
                                  buckets.shift + tes_bits_for((int64_t)buckets.count + 1));
        TES_EACH(local, bucket_start, buckets.count + 1, sorting->sorted_key, count, buckets.shift,
                 buckets.start);
        return;
    }
    const tes_bucket_sort_args args = {
        sorting->key, sorting->value, buckets.count,       buckets.shift,
        item_bits,    buckets.start,  sorting->sorted_key, sorting->sorted_value};
    TES_ZERO(local->backend, buckets.start, buckets.count + 1);
    tes_each(local, TES_PASS_count_in_bucket, &args, count);
    local->backend->ops->scan(local->backend, buckets.start, buckets.count + 1);
    tes_each(local, TES_PASS_enter_in_bucket, &args, count);
    tes_each(local, TES_PASS_rank_in_bucket, &args, count);
}

static int by_key(const void *a, const void *b)
{
    return ((const tes_key_run *)a)->key - ((const tes_key_run *)b)->key;
}

enum { USUAL_RUNS = 63 };

/* The count of runs lies before them, so that one copy mostly brings both. */
void tes_sort_into_runs(tes_local *local, int count, int limit)
{
    tes_backend *backend = local->backend;
    tes_key_run *found =
        tes_scratch(local, (size_t)(1 + USUAL_RUNS + tes_min(count, limit)) * sizeof *found);
    backend->ops->sort(backend, &local->sorting, count, tes_bits_for((int64_t)limit + 1));
    TES_ZERO(backend, found, 1 + USUAL_RUNS);
    TES_EACH(local, find_run, count, local->sorting.sorted_key, &found->count, found + 1);
    TES_START_DOWNLOAD(backend, local->found_runs, found, 1 + USUAL_RUNS);
}

tes_key_runs tes_take_runs(tes_local *local, int count)
{
    tes_backend *backend = local->backend;
    const tes_key_run *head = TES_FINISH_DOWNLOAD(backend, local->found_runs, tes_key_run);
    const int runs = head[0].count;
    tes_key_run *run = runs <= USUAL_RUNS ? tes_duplicate(head + 1, runs, sizeof *run)
                                          : tes_allocate((size_t)runs, sizeof *run);
    if (runs > USUAL_RUNS) TES_COPY(backend, run, (tes_key_run *)local->scratch + 1, runs);
    qsort(run, (size_t)runs, sizeof *run, by_key);
    for (int k = 0; k < runs; k++)
        run[k].count = (k + 1 < runs ? run[k + 1].first : count) - run[k].first;
    return (tes_key_runs){run, runs, runs};
}

int32_t *tes_counts_for(tes_local *local, int64_t count)
{
    return TES_RESERVE(local->backend, local->counts, count + 1);
}

void tes_queue_scan(tes_local *local, int count)
{
    local->backend->ops->scan(local->backend, local->counts, count);
}

static void check_total(int32_t total)
{
    if (total < 0) tes_abort("one rank would hold over 2^31 terms or ghosts; use more ranks");
}

int tes_scan_counts(tes_local *local, int count)
{
    int32_t total;
    TES_ZERO(local->backend, local->counts + count, 1);
    tes_queue_scan(local, count + 1);
    TES_COPY(local->backend, &total, local->counts + count, 1);
    check_total(total);
    return total;
}

int32_t *tes_zeroed_rows(tes_local *local, int rows, int length)
{
    const int64_t counts = (int64_t)rows * length + 1;
    if (counts + rows >= INT32_MAX) tes_abort("too many atoms on one rank; use more ranks");
    TES_ZERO(local->backend, tes_counts_for(local, counts + rows), counts);
    return local->counts;
}

const int32_t *tes_scan_rows(tes_local *local, int rows, int length)
{
    tes_backend *backend = local->backend;
    const int counts = rows * length + 1;
    int32_t *picked = local->counts + counts;
    tes_queue_scan(local, counts);
    TES_EACH(local, pick, rows + 1, local->counts, length, picked);
    TES_START_DOWNLOAD(backend, local->row_starts, picked, rows + 1);
    const int32_t *start = TES_FINISH_DOWNLOAD(backend, local->row_starts, int32_t);
    check_total(start[rows]);
    return start;
}
