/* A table whose rows are sums over items, such as atoms, that lie on any ranks.
 *
 * Every rank holds all of a small table, and one all-reduce sums it. Of a large table a rank holds
 * the rows that it has items of, and trades each with the other ranks that hold it. */
#ifndef TES_DECOMP_SUMMED_TABLE_H
#define TES_DECOMP_SUMMED_TABLE_H

#include "decomp/local.h"
#include "kernels/pass/summed_table.h"

/** Zero-initialise it. The values are the caller's: `held.count` rows. */
typedef struct {
    tes_held_rows held;
    tes_peers peers; /**< With the rows that go to each, and come from it. */
    int splits, slots;
    tes_row_routes routes;
    int32_t *held_block, *route_block; /**< In the back end's memory, as is the buffer. */
    void *buffer;
} tes_summed_table;

/** A table, and this rank's items. Only `items` and `context` may differ between the ranks. */
typedef struct {
    int rows;
    /** Or 0. If the keys go by copy, and all copies' rows have like values, a rehearsal can split
     * it. */
    int rows_per_copy;
    size_t row_bytes;      /**< The most that a row will take. */
    bool is_in_every_step; /**< Or else it is summed a few times in a list interval. */
    tes_row_sizes sizes;
    int items;
    /** Stores each item's row's key, or `rows` if it has none. */
    void (*find_keys)(tes_local *local, const void *context, uint64_t *key);
    const void *context;
} tes_table_layout;

/** Chooses the rows to hold, and finds their other holders. It lasts until items change ranks. A
 * table that every rank holds takes no work here. Collective. */
void tes_plan_summed_table(tes_summed_table *table, tes_local *local,
                           const tes_table_layout *layout);

/** Sums the held rows, each of `width` numbers of `real_bytes`, over the ranks. Collective. */
void tes_sum_table(const tes_summed_table *table, tes_local *local, void *rows, int width,
                   size_t real_bytes);

/** Releases what is not the back end's. Local. */
void tes_summed_table_free(tes_summed_table *table);

#endif
