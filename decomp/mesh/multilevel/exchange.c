#include "decomp/mesh/multilevel/exchange.h"

#include <stdlib.h>

#include "backend/direct.h"

/* What is planned on the host. */
typedef struct {
    const tes_mesh_split *split;
    const tes_levels *levels;
    const tes_backend *backend;
    void *const *charges;
    tes_pieces own;
    tes_grid_blocks sent, summed[TES_MOST_LEVELS];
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

/* `sent` and `received` say where the two messages start. */
static void add_peer_blocks(planner *p, const tes_pieces *peer, int64_t sent, void *received)
{
    for (int level = 0; level < tes_exchanged_levels(p->split); level++) {
        const int64_t first = p->sent.count;
        tes_add_shared_blocks(&p->sent, p->backend, p->levels->size[level], &p->own.piece[level],
                              p->charges[level], &peer->reach[level]);
        for (int64_t k = first; k < p->sent.count; k++) {
            tes_grid_block *packed = &p->sent.at[k];
            packed->packed_at = (int)sent;
            TES_APPEND(p->first_sent_item, p->sent_items);
            p->sent_items += tes_items_of_box(packed->extent);
            sent += tes_points_in(packed->extent);
        }
        tes_shared_block block[TES_MOST_SHARED_BLOCKS];
        const int in = blocks_between(p->levels, level, peer, &p->own, block);
        for (int k = 0; k < in; k++) {
            TES_APPEND(p->summed[level], tes_block_at(&block[k], received, block[k].extent));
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
        tes_add_shared_blocks(&p.summed[level], backend, p.levels->size[level], &p.own.piece[level],
                              charges[level], &p.own.reach[level]);
        exchange->reach[level].own = (int)p.summed[level].count;
    }
    plan_messages(exchange, local, split, &p);

    for (int level = 0; level < p.levels->count; level++) {
        int points[3];
        tes_transform_points(p.levels, &p.own, level, points);
        tes_upload_blocks(&exchange->reach[level], backend, &p.summed[level], points);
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

void tes_level_exchange_free(tes_level_exchange *exchange, tes_backend *backend)
{
    void *const arrays[] = {exchange->outbox, exchange->inbox, exchange->sent_block,
                            exchange->first_sent_item};
    for (int k = 0; k < TES_COUNT_OF(arrays); k++) tes_release(backend, arrays[k]);
    for (int level = 0; level < TES_MOST_LEVELS; level++)
        tes_block_table_free(&exchange->reach[level], backend);
    free(exchange->sends.at);
    free(exchange->receives.at);
}
