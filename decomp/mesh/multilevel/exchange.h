/* The one exchange of a multilevel mesh. Each rank gets one message from each neighbour, with what
 * that has in its reach on every exchanged level. Local unless marked. */
#ifndef TES_DECOMP_MESH_MULTILEVEL_EXCHANGE_H
#define TES_DECOMP_MESH_MULTILEVEL_EXCHANGE_H

#include "decomp/mesh/multilevel/block_sum.h"

/** Zero-initialise it. */
typedef struct {
    tes_messages sends, receives;
    void *outbox, *inbox;
    tes_grid_block *sent_block;
    int32_t *first_sent_item;
    int sent_blocks, sent_items;
    tes_block_table reach[TES_MOST_LEVELS]; /**< Each adds up to the array of a transform. */
} tes_level_exchange;

/** `charges` has the array of each level's piece. */
void tes_plan_level_exchange(tes_level_exchange *exchange, tes_local *local,
                             const tes_mesh_split *split, void *const *charges);

/** The reals of the message from one rank to another. */
int64_t tes_level_message_reals(const tes_mesh_split *split, const tes_pieces *from,
                                const tes_pieces *to);

/** Collective over the peers. */
void tes_exchange_pieces(const tes_level_exchange *exchange, tes_local *local);

void tes_level_exchange_free(tes_level_exchange *exchange, tes_backend *backend);

#endif
