/* Putting the top grid together in three exchanges, of which one crosses the network. An all-reduce
 * crosses it once for each doubling of the nodes.
 *
 * The ranks of a node add their pieces up to the node's. Each of them trades that with a share of
 * the other nodes, and passes on what it got to the rest of its node. Local unless marked. */
#ifndef TES_DECOMP_MESH_MULTILEVEL_RELAY_H
#define TES_DECOMP_MESH_MULTILEVEL_RELAY_H

#include "decomp/mesh/multilevel/block_sum.h"
#include "decomp/mesh/solver.h"

typedef enum { TES_RANK_PIECES, TES_NODE_PIECES, TES_PASSED_ON, TES_RELAY_STAGES } tes_relay_stage;

/** Zero-initialise it. */
typedef struct {
    tes_messages sends[TES_RELAY_STAGES], receives[TES_RELAY_STAGES];
    tes_block_table node_sum, top_sum;
    void *buffer, *node_piece; /**< The second lies in the first. */
} tes_relay;

/** `piece` is the array of the rank's piece of the top level. */
void tes_plan_relay(tes_relay *relay, tes_local *local, const tes_mesh_split *split, void *piece);

/** The first two exchanges. Collective. */
void tes_begin_relay(const tes_relay *relay, tes_local *local);

/** The last exchange. Stores the whole top grid, the same on every rank. Collective. */
void tes_end_relay(const tes_relay *relay, tes_local *local, void *top);

/** Tells of all ranks' messages. */
void tes_relay_traffic(const tes_mesh_split *split, const tes_domain *domain,
                       const tes_mesh_meter *meter);

void tes_relay_free(tes_relay *relay, tes_backend *backend);

#endif
