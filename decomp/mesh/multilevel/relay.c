#include "decomp/mesh/multilevel/relay.h"

#include <stdlib.h>

#include "decomp/rehearsal/images.h"

/* Who is where, and every rank's and node's piece of the top level. */
typedef struct {
    int nodes, per_node;
    int *rank;        /* [node][node_rank] */
    tes_brick *piece; /* [node][node_rank] */
    tes_brick *node_piece;
} layout;

static tes_brick union_of(const tes_brick *piece, int count, const int size[3])
{
    tes_brick all = {0};
    for (int axis = 0; axis < 3; axis++) {
        int first = INT32_MAX, end = INT32_MIN;
        for (int k = 0; k < count; k++) {
            first = tes_min(first, piece[k].origin[axis]);
            end = tes_max(end, piece[k].origin[axis] + piece[k].extent[axis]);
        }
        all.origin[axis] = first;
        all.extent[axis] = tes_min(end - first, size[axis]);
    }
    return all;
}

static layout lay_out(const tes_mesh_split *split, const tes_domain *domain)
{
    const int top = split->levels->count - 1, per_node = tes_ranks_per_node(split->ranks);
    layout all = {.nodes = domain->ranks / per_node, .per_node = per_node};
    all.rank = tes_allocate((size_t)domain->ranks, sizeof *all.rank);
    all.piece = tes_allocate((size_t)domain->ranks, sizeof *all.piece);
    all.node_piece = tes_allocate((size_t)all.nodes, sizeof *all.node_piece);
    for (int place = 0; place < domain->ranks; place++) {
        const int rank = tes_brick_at_node_rank(split->ranks, place / per_node, place % per_node);
        const tes_domain seen = tes_domain_of(domain, rank);
        all.rank[place] = rank;
        all.piece[place] = tes_pieces_of(split, &seen).piece[top];
    }
    for (int node = 0; node < all.nodes; node++)
        all.node_piece[node] =
            union_of(all.piece + (ptrdiff_t)node * per_node, per_node, split->levels->size[top]);
    return all;
}

static void free_layout(layout *all)
{
    free(all->rank);
    free(all->piece);
    free(all->node_piece);
}

static int64_t padded_points(const tes_brick *piece)
{
    const int64_t points = tes_brick_points(piece);
    return points + (-points & (TES_ALIGNED_REALS - 1));
}

/* A rank gets the pieces of the nodes that lie node_rank + 1 further on, and of every
 * per_node-th after them. So it trades only with ranks of the same node_rank, which a network of
 * rails joins directly. */
static int64_t share_reals(const layout *all, int node, int node_rank)
{
    int64_t reals = 0;
    for (int apart = node_rank + 1; apart < all->nodes; apart += all->per_node)
        reals += padded_points(&all->node_piece[(node + apart) % all->nodes]);
    return reals;
}

void tes_relay_traffic(const tes_mesh_split *split, const tes_domain *domain,
                       const tes_mesh_meter *meter)
{
    layout all = lay_out(split, domain);
    for (int place = 0; place < domain->ranks; place++) {
        const int node = place / all.per_node, node_rank = place % all.per_node,
                  rank = all.rank[place];
        const double share = (double)share_reals(&all, node, node_rank);
        for (int other = 0; other < all.per_node; other++) {
            const int mate = all.rank[place - node_rank + other];
            if (mate == rank) continue;
            meter->message(meter->context, TES_FLOW_RELAY, rank, mate,
                           (double)tes_brick_points(&all.piece[place]));
            meter->message(meter->context, TES_FLOW_RELAY, rank, mate, share);
        }
        for (int apart = node_rank + 1; apart < all.nodes; apart += all.per_node)
            meter->message(meter->context, TES_FLOW_RELAY, rank,
                           all.rank[tes_modulo(node - apart, all.nodes) * all.per_node + node_rank],
                           (double)tes_brick_points(&all.node_piece[node]));
    }
    free_layout(&all);
}

typedef struct {
    tes_relay *relay;
    tes_backend *backend;
    layout all;
    const int *size; /* The top grid's. */
    int node, node_rank;
    void *unused; /* The rest of the buffer. */
} planner;

static void *take_reals(planner *p, int64_t reals)
{
    void *taken = p->unused;
    p->unused = tes_skip_reals(p->backend, taken, reals);
    return taken;
}

static int rank_at(const planner *p, int node, int node_rank)
{
    return p->all.rank[tes_modulo(node, p->all.nodes) * p->all.per_node + node_rank];
}

static void add_message(const planner *p, tes_messages *messages, int peer, void *data,
                        int64_t reals)
{
    TES_APPEND(*messages, ((tes_message){peer, data, (size_t)reals * p->backend->real_bytes}));
}

static void reserve_buffer(planner *p)
{
    int64_t reals = 0;
    for (int node_rank = 0; node_rank < p->all.per_node; node_rank++)
        reals += padded_points(&p->all.piece[p->node * p->all.per_node + node_rank]);
    for (int node = 0; node < p->all.nodes; node++)
        reals += padded_points(&p->all.node_piece[node]);
    p->unused = p->relay->buffer = tes_reserve_reals(p->backend, p->relay->buffer, reals);
    p->backend->ops->zero(p->backend, p->unused, (size_t)reals * p->backend->real_bytes);
}

static void plan_node_sum(planner *p, void *own_array)
{
    tes_relay *relay = p->relay;
    const tes_brick *piece = p->all.piece + (ptrdiff_t)p->node * p->all.per_node,
                    *sum = &p->all.node_piece[p->node];
    tes_grid_blocks blocks = {0};
    for (int node_rank = 0; node_rank < p->all.per_node; node_rank++) {
        void *array =
            node_rank == p->node_rank ? own_array : take_reals(p, padded_points(&piece[node_rank]));
        tes_add_shared_blocks(&blocks, p->backend, p->size, &piece[node_rank], array, sum);
        if (node_rank == p->node_rank) continue;
        const int mate = rank_at(p, p->node, node_rank);
        add_message(p, &relay->sends[TES_RANK_PIECES], mate, own_array,
                    tes_brick_points(&piece[p->node_rank]));
        add_message(p, &relay->receives[TES_RANK_PIECES], mate, array,
                    tes_brick_points(&piece[node_rank]));
    }
    tes_upload_blocks(&relay->node_sum, p->backend, &blocks, sum->extent);
    relay->node_piece = take_reals(p, padded_points(sum));
    free(blocks.at);
}

/* Gives each node_rank's share its place, and stores where each node's piece then lies. */
static void plan_shares(planner *p, void **array)
{
    tes_relay *relay = p->relay;
    const layout *all = &p->all;
    void *own_share = NULL;
    for (int node_rank = 0; node_rank < all->per_node; node_rank++) {
        if (node_rank == p->node_rank)
            own_share = p->unused;
        else
            add_message(p, &relay->receives[TES_PASSED_ON], rank_at(p, p->node, node_rank),
                        p->unused, share_reals(all, p->node, node_rank));
        for (int apart = node_rank + 1; apart < all->nodes; apart += all->per_node) {
            const int node = (p->node + apart) % all->nodes;
            array[node] = take_reals(p, padded_points(&all->node_piece[node]));
            if (node_rank != p->node_rank) continue;
            add_message(p, &relay->receives[TES_NODE_PIECES], rank_at(p, node, node_rank),
                        array[node], tes_brick_points(&all->node_piece[node]));
            add_message(p, &relay->sends[TES_NODE_PIECES], rank_at(p, p->node - apart, node_rank),
                        relay->node_piece, tes_brick_points(&all->node_piece[p->node]));
        }
    }
    for (int node_rank = 0; node_rank < all->per_node; node_rank++)
        if (node_rank != p->node_rank)
            add_message(p, &relay->sends[TES_PASSED_ON], rank_at(p, p->node, node_rank), own_share,
                        share_reals(all, p->node, p->node_rank));
}

static void plan_top_sum(planner *p)
{
    void **array = (void **)tes_allocate((size_t)p->all.nodes, sizeof *array);
    array[p->node] = p->relay->node_piece;
    plan_shares(p, array);
    const tes_brick whole = {.extent = {p->size[0], p->size[1], p->size[2]}};
    tes_grid_blocks blocks = {0};
    for (int node = 0; node < p->all.nodes; node++)
        tes_add_shared_blocks(&blocks, p->backend, p->size, &p->all.node_piece[node], array[node],
                              &whole);
    tes_upload_blocks(&p->relay->top_sum, p->backend, &blocks, p->size);
    free(blocks.at);
    free((void *)array);
}

void tes_plan_relay(tes_relay *relay, tes_local *local, const tes_mesh_split *split, void *piece)
{
    planner p = {.relay = relay,
                 .backend = local->backend,
                 .all = lay_out(split, &local->domain),
                 .size = split->levels->size[split->levels->count - 1],
                 .node = tes_node_of(split->ranks, local->domain.rank)};
    while (rank_at(&p, p.node, p.node_rank) != local->domain.rank) p.node_rank++;
    for (int stage = 0; stage < TES_RELAY_STAGES; stage++)
        relay->sends[stage].count = relay->receives[stage].count = 0;
    reserve_buffer(&p);
    plan_node_sum(&p, piece);
    plan_top_sum(&p);
    free_layout(&p.all);
}

static void exchange(const tes_relay *relay, tes_relay_stage stage, tes_local *local)
{
    tes_all_gather(local->backend, &relay->sends[stage], &relay->receives[stage]);
}

void tes_begin_relay(const tes_relay *relay, tes_local *local)
{
    exchange(relay, TES_RANK_PIECES, local);
    tes_sum_blocks(&relay->node_sum, 1, local, false, (tes_quantum){0}, &relay->node_piece);
    exchange(relay, TES_NODE_PIECES, local);
}

void tes_end_relay(const tes_relay *relay, tes_local *local, void *top)
{
    exchange(relay, TES_PASSED_ON, local);
    tes_sum_blocks(&relay->top_sum, 1, local, false, (tes_quantum){0}, &top);
}

void tes_relay_free(tes_relay *relay, tes_backend *backend)
{
    for (int stage = 0; stage < TES_RELAY_STAGES; stage++) {
        free(relay->sends[stage].at);
        free(relay->receives[stage].at);
    }
    tes_block_table_free(&relay->node_sum, backend);
    tes_block_table_free(&relay->top_sum, backend);
    tes_release(backend, relay->buffer);
}
