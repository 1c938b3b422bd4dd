/* Finding the buckets of sorted keys, and putting the owned atoms in atom order: by their leader's
 * tile, constraint kind and id. That order depends only on positions and ids, and keeps a warp's
 * update groups alike. */
#ifndef TES_KERNELS_PASS_ORDER_H
#define TES_KERNELS_PASS_ORDER_H

#include "kernels/grid.h"
#include "kernels/pass/migrate.h"

typedef struct {
    const uint64_t *key;
    int keys;
    int shift; /**< A key's bucket is what lies above this many bits. */
    int32_t *start;
} tes_bucket_start_args;

/** For each bucket: finds its first key. */
TES_PASS(bucket_start)
{
    int low = 0, high = args->keys;
    while (low < high) {
        const int middle = low + (high - low) / 2;
        if (args->key[middle] >> args->shift < (uint64_t)item)
            low = middle + 1;
        else
            high = middle;
    }
    args->start[item] = low;
}

/* Where buckets hold few keys, three passes and a scan sort them in half the launches of a radix
 * sort. Each key is put somewhere in its bucket, and then counts those that go before it. */
typedef struct {
    const uint64_t *key;
    const int32_t *value;
    int buckets, shift; /**< As above. */
    int item_bits;
    int32_t *start;
    /** By bucket: a key's bits below the shift, and below those its number, which breaks ties. */
    uint64_t *entry;
    int32_t *sorted_value; /**< Until the last pass, each key's place in its bucket. */
} tes_bucket_sort_args;

typedef tes_bucket_sort_args tes_count_in_bucket_args, tes_enter_in_bucket_args,
    tes_rank_in_bucket_args;

/** For each key, with the starts zeroed. */
TES_PASS(count_in_bucket)
{
    args->sorted_value[item] =
        tes_atomic_count_crowded(&args->start[args->key[item] >> args->shift]);
}

/** For each key, after the scan. */
TES_PASS(enter_in_bucket)
{
    const uint64_t key = args->key[item], bucket = key >> args->shift;
    args->entry[args->start[bucket] + args->sorted_value[item]] =
        (key - (bucket << args->shift)) << args->item_bits | (uint64_t)item;
}

/** For each entry. Those past the last bucket are left out. */
TES_PASS(rank_in_bucket)
{
    const uint64_t own = args->entry[item], source = own & (((uint64_t)1 << args->item_bits) - 1);
    const int bucket = (int)(args->key[source] >> args->shift);
    if (bucket == args->buckets) return;
    const int first = args->start[bucket], end = args->start[bucket + 1];
    int place = first;
    for (int k = first; k < end; k++) place += args->entry[k] < own;
    args->sorted_value[place] = args->value[source];
}

typedef struct {
    const int32_t *from;
    int stride;
    int32_t *to;
} tes_pick_args;

/** For each of some evenly spaced values: copies it into a row. */
TES_PASS(pick)
{
    args->to[item] = args->from[item * args->stride];
}

/** Equal keys that follow each other. */
typedef struct {
    int32_t key, first, count;
} tes_key_run;

typedef struct {
    const uint64_t *key;
    int32_t *runs; /**< Counts them, from zero. */
    tes_key_run *run;
} tes_find_run_args;

/** For each sorted key: lists the run that it starts, if any, in no order and without a count. */
TES_PASS(find_run)
{
    if (item > 0 && args->key[item - 1] == args->key[item]) return;
    const tes_key_run run = {(int32_t)args->key[item], item, 0};
    args->run[tes_atomic_count(args->runs, 1)] = run;
}

enum { TES_CONSTRAINT_KIND_BITS = 3 };

typedef struct {
    tes_tiling tiling;
    int id_bits;
    uint64_t *key;
    int32_t *value;
} tes_order_key_args;

/** For each atom held: makes its sort key. Departed atoms sort after the last tile. */
TES_PASS(order_key)
{
    const tes_tiling *tiling = &args->tiling;
    args->value[item] = item;
    if (view->atom[item].pattern == TES_DEPARTED) {
        const int tiles = tiling->count[0] * tiling->count[1] * tiling->count[2];
        args->key[item] = (uint64_t)tiles << (TES_CONSTRAINT_KIND_BITS + args->id_bits);
        return;
    }
    const int leader = item - tes_pattern_of(view, item)->migration_index;
    uint64_t key = 0;
    for (int axis = 0; axis < 3; axis++) {
        tes_real offset;
        const int cell =
            tes_grid_cell(view->box, tiling->size, axis, view->position[leader], &offset);
        const int tile = (cell - tiling->first[axis]) / tiling->edge;
        key = key * (uint64_t)tiling->count[axis] +
              (uint64_t)tes_clamp(tile, 0, tiling->count[axis] - 1);
    }
    key = key << TES_CONSTRAINT_KIND_BITS |
          (uint64_t)view->topology.group_type[tes_pattern_of(view, leader)->group_type]
              .constraint_kind;
    args->key[item] = key << args->id_bits | (uint64_t)view->atom[leader].id;
}

typedef struct {
    const int32_t *source;
    tes_atom *atom;
    tes_dvec *position, *velocity;
    int32_t *is_anchor;
} tes_reorder_args;

/** For each owned atom, in the new order: fills the sorted copy. */
TES_PASS(reorder)
{
    const int i = args->source[item];
    args->atom[item] = view->atom[i];
    args->position[item] = view->position[i];
    args->velocity[item] = view->velocity[i];
    args->is_anchor[item] = tes_pattern_of(view, i)->member == 0;
}

typedef struct {
    const tes_atom *atom;
    const tes_dvec *position, *velocity;
    const int32_t *anchors_before;
} tes_list_group_args;

/** For each owned atom: takes it back from the sorted copy, and lists its group. */
TES_PASS(list_group)
{
    const tes_atom atom = args->atom[item];
    view->atom[item] = atom;
    view->position[item] = args->position[item];
    view->velocity[item] = args->velocity[item];
    ((tes_real *)view->charge)[item] = (tes_real)atom.nb_params.charge;
    const tes_pattern *pattern = &view->topology.pattern[atom.pattern];
    if (pattern->member != 0) return;
    const tes_group group = {item, pattern->group_type, atom.id};
    view->group[args->anchors_before[item]] = group;
}

enum { TES_STORED_BYTES = 512 };

typedef struct {
    unsigned char *to;
    unsigned char byte[TES_STORED_BYTES];
} tes_store_bytes_args;

/** For each byte: stores it. */
TES_PASS(store_bytes)
{
    args->to[item] = args->byte[item];
}

#endif
