#include "decomp/mesh/multilevel/exchange.h"

#include <stdlib.h>

#include "backend/direct.h"

typedef TES_ARRAY(tes_grid_block) grid_blocks;

/* What is planned on the host. */
typedef struct {
    const tes_mesh_split *split;
    const tes_levels *levels;
    const tes_backend *backend;
    void *const *charges;
    tes_pieces own;
    grid_blocks sent, summed[TES_MOST_LEVELS];
    TES_ARRAY(int32_t) first_sent_item;
    int sent_items;
} planner;

static int blocks_between(const tes_levels *levels, int level, const tes_pieces *from,
                          const tes_pieces *to, tes_shared_block block[TES_MOST_SHARED_BLOCKS])
{
    return tes_shared_blocks(levels->size[level], &from->piece[level], &to->reach[level], block);
}

int64_t tes_level_message_reals(const tes_mesh_split *split, const tes_pieces *from,
                                const tes_pieces *to)
{
    int64_t reals = 0;
    for (int level = 0; level < tes_exchanged_levels(split); level++) {
        tes_shared_block block[TES_MOST_SHARED_BLOCKS];
        const int blocks = blocks_between(split->levels, level, from, to, block);
        for (int k = 0; k < blocks; k++) reals += tes_points_in(block[k].extent);
    }
    return reals + (-reals & (TES_ALIGNED_REALS - 1));
}

/* A shared block that starts at `at`, in an array of this extent. */
static tes_grid_block block_at(const tes_shared_block *shared, const void *at, const int array[3])
{
    const int *extent = shared->extent, *first = shared->in_reach;
    return (tes_grid_block){.at = at,
                            .stride = {array[1] * array[2], array[2]},
                            .extent = {extent[0], extent[1], extent[2]},
                            .first = {first[0], first[1], first[2]}};
}

static tes_grid_block block_of_piece(const planner *p, int level, const tes_shared_block *shared)
{
    const tes_brick *piece = &p->own.piece[level];
    const int *at = shared->in_piece;
    const int64_t first = tes_brick_row(piece, at[0], at[1]) + at[2];
    return block_at(shared, tes_skip_reals(p->backend, p->charges[level], first), piece->extent);
}

static void add_own_blocks(planner *p, int level)
{
    tes_shared_block block[TES_MOST_SHARED_BLOCKS];
    const int blocks = blocks_between(p->levels, level, &p->own, &p->own, block);
    for (int k = 0; k < blocks; k++)
        TES_APPEND(p->summed[level], block_of_piece(p, level, &block[k]));
}

/* `sent` and `received` say where the two messages start. */
static void add_peer_blocks(planner *p, const tes_pieces *peer, int64_t sent, void *received)
{
    for (int level = 0; level < tes_exchanged_levels(p->split); level++) {
        tes_shared_block block[TES_MOST_SHARED_BLOCKS];
        const int out = blocks_between(p->levels, level, &p->own, peer, block);
        for (int k = 0; k < out; k++) {
            tes_grid_block packed = block_of_piece(p, level, &block[k]);
            packed.packed_at = (int)sent;
            TES_APPEND(p->sent, packed);
            TES_APPEND(p->first_sent_item, p->sent_items);
            p->sent_items += tes_items_of_box(packed.extent);
            sent += tes_points_in(block[k].extent);
        }
        const int in = blocks_between(p->levels, level, peer, &p->own, block);
        for (int k = 0; k < in; k++) {
            TES_APPEND(p->summed[level], block_at(&block[k], received, block[k].extent));
            received = tes_skip_reals(p->backend, received, tes_points_in(block[k].extent));
        }
    }
}

/* Gives messages, which have their sizes, their places in a buffer, which it clears for the
 * padding's sake. */
static void place_messages(tes_messages *messages, tes_backend *backend, void **buffer)
{
    size_t bytes = 0;
    for (int64_t k = 0; k < messages->count; k++) bytes += messages->at[k].bytes;
    if (bytes / backend->real_bytes > INT32_MAX)
        tes_abort("one rank would exchange over 2^31 mesh points; use more ranks");
    char *next = *buffer = tes_reserve(backend, *buffer, bytes);
    backend->ops->zero(backend, next, bytes);
    for (int64_t k = 0; k < messages->count; k++) {
        messages->at[k].data = next;
        next += messages->at[k].bytes;
    }
}

static tes_pieces pieces_of_rank(const tes_mesh_split *split, const tes_domain *domain, int rank)
{
    const tes_domain seen = tes_domain_of(domain, rank);
    return tes_pieces_of(split, &seen);
}

static void plan_messages(tes_level_exchange *exchange, tes_local *local,
                          const tes_mesh_split *split, planner *p)
{
    const size_t real_bytes = local->backend->real_bytes;
    tes_ranks peers = {0};
    tes_find_level_peers(split, &local->domain, &peers);
    exchange->sends.count = exchange->receives.count = 0;
    for (int64_t k = 0; k < peers.count; k++) {
        const tes_pieces peer = pieces_of_rank(split, &local->domain, peers.at[k]);
        const size_t out = (size_t)tes_level_message_reals(split, &p->own, &peer) * real_bytes;
        const size_t in = (size_t)tes_level_message_reals(split, &peer, &p->own) * real_bytes;
        TES_APPEND(exchange->sends, ((tes_message){.peer = peers.at[k], .bytes = out}));
        TES_APPEND(exchange->receives, ((tes_message){.peer = peers.at[k], .bytes = in}));
    }
    place_messages(&exchange->sends, local->backend, &exchange->outbox);
    place_messages(&exchange->receives, local->backend, &exchange->inbox);
    int64_t sent = 0;
    for (int64_t k = 0; k < peers.count; k++) {
        const tes_pieces peer = pieces_of_rank(split, &local->domain, peers.at[k]);
        add_peer_blocks(p, &peer, sent, exchange->receives.at[k].data);
        sent += (int64_t)(exchange->sends.at[k].bytes / real_bytes);
    }
    free(peers.at);
}

static int mask_words(int blocks)
{
    return (blocks + TES_BLOCKS_PER_MASK - 1) / TES_BLOCKS_PER_MASK;
}

static void upload_reach(tes_reach_blocks *reach, tes_backend *backend, const grid_blocks *blocks)
{
    reach->count = (int)blocks->count;
    const int indices[3] = {tes_items_along(reach->points[0]), reach->points[1], reach->points[2]};
    const int64_t words = mask_words(reach->count),
                  all = words * (indices[0] + indices[1] + indices[2]);
    uint64_t *mask = tes_allocate((size_t)all, sizeof *mask);
    for (int k = 0; k < reach->count; k++)
        for (int axis = 0, before = 0; axis < 3; before += indices[axis++])
            for (int at = 0; at < blocks->at[k].extent[axis]; at++) {
                const int index =
                    (blocks->at[k].first[axis] + at) / (axis == 0 ? TES_POINTS_PER_ITEM : 1);
                mask[(before + index) * words + k / TES_BLOCKS_PER_MASK] |=
                    (uint64_t)1 << k % TES_BLOCKS_PER_MASK;
            }
    TES_RESERVE(backend, reach->block, reach->count);
    TES_COPY(backend, reach->block, blocks->at, reach->count);
    TES_RESERVE(backend, reach->mask, all);
    TES_COPY(backend, reach->mask, mask, all);
    free(mask);
}

void tes_plan_level_exchange(tes_level_exchange *exchange, tes_local *local,
                             const tes_mesh_split *split, void *const *charges)
{
    tes_backend *backend = local->backend;
    planner p = {.split = split,
                 .levels = split->levels,
                 .backend = backend,
                 .charges = charges,
                 .own = tes_pieces_of(split, &local->domain)};
    for (int level = 0; level < p.levels->count; level++) {
        add_own_blocks(&p, level);
        exchange->reach[level].own = (int)p.summed[level].count;
    }
    plan_messages(exchange, local, split, &p);

    for (int level = 0; level < p.levels->count; level++) {
        tes_transform_points(p.levels, &p.own, level, exchange->reach[level].points);
        upload_reach(&exchange->reach[level], backend, &p.summed[level]);
    }
    exchange->sent_blocks = (int)p.sent.count;
    exchange->sent_items = p.sent_items;
    TES_RESERVE(backend, exchange->sent_block, p.sent.count);
    TES_COPY(backend, exchange->sent_block, p.sent.at, p.sent.count);
    TES_RESERVE(backend, exchange->first_sent_item, p.sent.count);
    TES_COPY(backend, exchange->first_sent_item, p.first_sent_item.at, p.sent.count);
    for (int level = 0; level < TES_MOST_LEVELS; level++) free(p.summed[level].at);
    free(p.sent.at);
    free(p.first_sent_item.at);
}

void tes_exchange_pieces(const tes_level_exchange *exchange, tes_local *local)
{
    if (local->domain.ranks == 1) return;
    TES_EACH(local, pack_blocks, exchange->sent_items, exchange->sent_block,
             exchange->first_sent_item, exchange->sent_blocks, exchange->outbox);
    tes_exchange_with_neighbours(local->backend, &exchange->sends, &exchange->receives);
}

void tes_sum_reaches(const tes_reach_blocks *reach, int count, tes_local *local, bool only_own,
                     tes_quantum quantum, void *const *sum)
{
    tes_sum_blocks_args args = {.count = count, .quantum = quantum};
    int items = 0;
    for (int k = 0; k < count; k++, reach++) {
        const int *points = reach->points;
        args.level[k] = (tes_block_sum){.block = reach->block,
                                        .blocks = only_own ? reach->own : reach->count,
                                        .mask = reach->mask,
                                        .words = mask_words(reach->count),
                                        .size = {points[0], points[1], points[2]},
                                        .sum = sum[k]};
        items += tes_items_of_box(points);
    }
    tes_each(local, TES_PASS_sum_blocks, &args, items);
}

void tes_level_exchange_free(tes_level_exchange *exchange, tes_backend *backend)
{
    void *const arrays[] = {exchange->outbox, exchange->inbox, exchange->sent_block,
                            exchange->first_sent_item};
    for (int k = 0; k < TES_COUNT_OF(arrays); k++) tes_release(backend, arrays[k]);
    for (int level = 0; level < TES_MOST_LEVELS; level++) {
        tes_release(backend, exchange->reach[level].block);
        tes_release(backend, exchange->reach[level].mask);
    }
    free(exchange->sends.at);
    free(exchange->receives.at);
}
