#include "decomp/summed_table.h"

#include <stdlib.h>

#include "decomp/mpi/router.h"
#include "decomp/rehearsal/holders.h"

/* Finding the holders is taken to cost 200 us in each list interval. In that time all-reduces at
 * 40 GB/s, which move each byte twice, sum 4 MB: 64 tables of the first size, or 4 of the second.
 */
enum { SMALL_IN_EVERY_STEP = 64 << 10, SMALL_NOW_AND_THEN = 1 << 20 };

/* A row's holders all send to each other, so past this many an all-reduce is taken instead. */
enum { MOST_HOLDERS = 64 };

typedef TES_ARRAY(tes_split_row) split_rows;

static bool is_split_among_images(const tes_local *local, const tes_table_layout *layout)
{
    return local->domain.is_rehearsed && local->domain.ranks > 1 && layout->rows_per_copy > 0;
}

static bool is_large(const tes_local *local, const tes_table_layout *layout)
{
    const size_t small = layout->is_in_every_step ? SMALL_IN_EVERY_STEP : SMALL_NOW_AND_THEN;
    return tes_rank_count(local->comm) > 1 && layout->rows > 1 &&
           (local->splits_small_tables || (size_t)layout->rows * layout->row_bytes > small);
}

static tes_sorting sort_keys(tes_local *local, const tes_table_layout *layout)
{
    const tes_sorting sorting = *tes_sorting_in_scratch(local, layout->items);
    layout->find_keys(local, layout->context, sorting.key);
    TES_ZERO(local->backend, sorting.value, layout->items + 1);
    local->backend->ops->sort(local->backend, &sorting, layout->items,
                              tes_bits_for((int64_t)layout->rows + 1));
    return sorting;
}

static int by_key(const void *a, const void *b)
{
    return ((const tes_split_row *)a)->key - ((const tes_split_row *)b)->key;
}

/* Only the split rows reach the host. Most small molecules lie on one rank. */
static split_rows list_held_rows(tes_summed_table *table, tes_local *local,
                                 const tes_table_layout *layout)
{
    tes_backend *backend = local->backend;
    const tes_sorting sorting = sort_keys(local, layout);
    TES_EACH(local, mark_row, layout->items, sorting.sorted_key, (uint64_t)layout->rows,
             tes_counts_for(local, layout->items));
    const int rows = tes_scan_counts(local, layout->items);
    int32_t *key = TES_RESERVE(backend, table->held_block, 2 * (int64_t)rows);
    table->held = (tes_held_rows){rows, key, key + rows};

    /* The unsorted keys and values are done with, and the first value is still zero. */
    tes_split_row *listed = (tes_split_row *)sorting.key;
    TES_EACH(local, list_row, layout->items, sorting.sorted_key, local->counts, layout->items,
             layout->sizes, key, key + rows, sorting.value, listed);
    int32_t count;
    TES_COPY(backend, &count, sorting.value, 1);
    const split_rows split = {tes_allocate((size_t)count, sizeof *listed), count, count};
    TES_COPY(backend, split.at, listed, count);
    qsort(split.at, (size_t)count, sizeof *split.at, by_key);
    return split;
}

/* Each key has a rank that hears from its holders, and tells them of each other. The records that
 * come back name every holder of each split row, this rank too. False if a key has too many. */
static bool find_holders(const tes_local *local, const split_rows *split,
                         tes_routed_records *holders)
{
    tes_routed_records heard = {0};
    for (int64_t k = 0; k < split->count; k++) {
        const int32_t key = split->at[k].key;
        TES_APPEND(heard,
                   ((tes_routed_record){key % local->domain.ranks, key, local->domain.rank}));
    }
    tes_route_records(local->comm, &heard);
    bool are_few = true;
    for (int64_t first = 0, end = 0; first < heard.count && are_few; first = end) {
        const int32_t key = heard.at[first].key;
        while (end < heard.count && heard.at[end].key == key) end++;
        if (end - first == 1) tes_abort("bug: no rank has the rest of row %d of a sum", key);
        are_few = end - first <= MOST_HOLDERS;
        for (int64_t to = first; to < end && are_few; to++)
            for (int64_t of = first; of < end; of++)
                TES_APPEND(*holders,
                           ((tes_routed_record){heard.at[to].value, key, heard.at[of].value}));
    }
    free(heard.at);
    tes_route_records(local->comm, holders);
    return are_few;
}

/* Another rank's part of a split row. */
typedef struct {
    int32_t rank, part, row;
    int32_t sent_as; /* The key by which that rank orders what it sends. */
} foreign_part;

static int by_rank_then_part(const void *a, const void *b)
{
    const foreign_part *left = a, *right = b;
    return left->rank != right->rank ? left->rank - right->rank : left->part - right->part;
}

static int as_sent(const void *a, const void *b)
{
    const foreign_part *left = a, *right = b;
    return left->rank != right->rank ? left->rank - right->rank : left->sent_as - right->sent_as;
}

/* The slots go by peer and then by key, so two peers list what they share in one order. Only a
 * rehearsal's peers know a row by another key. */
static void make_routes(tes_summed_table *table, tes_local *local, const split_rows *split,
                        const tes_routed_records *holders)
{
    const int splits = (int)split->count, parts = (int)holders->count, slots = parts - splits;
    const int numbers = slots + 2 * splits + 1 + parts;
    int32_t *row_of_slot = tes_allocate((size_t)numbers, sizeof *row_of_slot),
            *row = row_of_slot + slots, *first_part = row + splits, *part = first_part + splits + 1;
    foreign_part *foreign = tes_allocate((size_t)slots, sizeof *foreign);
    for (int k = 0, next = 0, found = 0; k < splits; k++) {
        row[k] = split->at[k].row;
        for (; next < parts && holders->at[next].key == split->at[k].key; next++) {
            const tes_routed_record *holder = &holders->at[next];
            if (holder->value == local->domain.rank)
                part[next] = TES_OWN_PART;
            else
                foreign[found++] =
                    (foreign_part){holder->value, next, row[k],
                                   local->domain.is_rehearsed ? holder->to : holder->key};
        }
        first_part[k + 1] = next;
    }
    qsort(foreign, (size_t)slots, sizeof *foreign, by_rank_then_part);
    table->peers.count = 0;
    for (int slot = 0; slot < slots; slot++) {
        row_of_slot[slot] = foreign[slot].row;
        if (slot == 0 || foreign[slot].rank != foreign[slot - 1].rank)
            TES_APPEND(table->peers, (tes_peer){.rank = foreign[slot].rank});
        table->peers.at[table->peers.count - 1].atoms++;
    }
    qsort(foreign, (size_t)slots, sizeof *foreign, as_sent);
    for (int slot = 0; slot < slots; slot++) part[foreign[slot].part] = slot;
    int32_t *block = TES_RESERVE(local->backend, table->route_block, numbers);
    TES_COPY(local->backend, block, row_of_slot, numbers);
    table->routes = (tes_row_routes){block, block + slots, block + slots + splits,
                                     block + slots + 2 * splits + 1};
    table->splits = splits;
    table->slots = slots;
    TES_EACH(local, rank_row, splits, table->routes, table->held_block + table->held.count);
    free(foreign);
    free(row_of_slot);
}

void tes_plan_summed_table(tes_summed_table *table, tes_local *local,
                           const tes_table_layout *layout)
{
    const tes_held_rows all = {.count = layout->rows};
    table->held = all;
    const bool has_images = is_split_among_images(local, layout);
    if (!has_images && !is_large(local, layout)) return;
    const split_rows split = list_held_rows(table, local, layout);
    tes_routed_records holders = {0};
    if (has_images)
        tes_find_holders_among_images(local, split.at, (int)split.count, layout->rows_per_copy,
                                      &holders);
    const bool are_few = has_images || find_holders(local, &split, &holders);

    /* In an all-reduce a rank sends about twice the table. */
    double most_sent = are_few ? (double)(holders.count - split.count) : INFINITY;
    tes_host_max(local->comm, &most_sent, 1);
    if (!has_images && most_sent > 2.0 * layout->rows) {
        table->held = all;
    } else {
        make_routes(table, local, &split, &holders);
        table->buffer = tes_reserve(local->backend, table->buffer,
                                    2 * (size_t)table->slots * layout->row_bytes);
    }
    free(holders.at);
    free(split.at);
}

void tes_sum_table(const tes_summed_table *table, tes_local *local, void *rows, int width,
                   size_t real_bytes)
{
    if (!table->held.key) {
        if (tes_domain_exchanges(&local->domain))
            tes_sum(local->backend, rows, rows, table->held.count * width, real_bytes);
        return;
    }
    const size_t row_bytes = (size_t)width * real_bytes;
    const bool is_double = real_bytes == sizeof(double);
    char *outbox = table->buffer, *inbox = outbox + (size_t)table->slots * row_bytes;
    TES_EACH(local, pack_row, table->slots * width, table->routes, rows, outbox, width, is_double);
    tes_local_trade(local, outbox, &table->peers, inbox, &table->peers, row_bytes);
    TES_EACH(local, add_row, table->splits * width, table->routes, rows, inbox, width, is_double);
}

void tes_summed_table_free(tes_summed_table *table)
{
    free(table->peers.at);
}
