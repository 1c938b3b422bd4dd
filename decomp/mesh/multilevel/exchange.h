/* The one exchange of a multilevel mesh. Each rank gets one message from each neighbour, with what
 * that has in its reach on every exchanged level. Local unless marked. */
#ifndef TES_DECOMP_MESH_MULTILEVEL_EXCHANGE_H
#define TES_DECOMP_MESH_MULTILEVEL_EXCHANGE_H

#include "decomp/local.h"
#include "decomp/mesh/multilevel/pieces.h"
#include "kernels/pass/multilevel/blocks.h"

/** The blocks that add up to the charges in a level's reach. The rank's own come first. */
typedef struct {
    tes_grid_block *block;
    uint64_t *mask;
    int own, count;
    int points[3]; /**< Those of the level's transform. */
} tes_reach_blocks;

/** Zero-initialise it. */
typedef struct {
    tes_messages sends, receives;
    void *outbox, *inbox;
    tes_grid_block *sent_block;
    int32_t *first_sent_item;
    int sent_blocks, sent_items;
    tes_reach_blocks reach[TES_MOST_LEVELS];
} tes_level_exchange;

/** `charges` has the array of each level's piece. */
void tes_plan_level_exchange(tes_level_exchange *exchange, tes_local *local,
                             const tes_mesh_split *split, void *const *charges);

/** The reals of the message from one rank to another. */
int64_t tes_level_message_reals(const tes_mesh_split *split, const tes_pieces *from,
                                const tes_pieces *to);

/** Collective over the peers. */
void tes_exchange_pieces(const tes_level_exchange *exchange, tes_local *local);

/** Stores the charges in the reach of `count` levels, or the rank's own alone, each in an array of
 *  its transform. With a quantum, they are rounded to it and stored as doubles. */
void tes_sum_reaches(const tes_reach_blocks *reach, int count, tes_local *local, bool only_own,
                     tes_quantum quantum, void *const *sum);

void tes_level_exchange_free(tes_level_exchange *exchange, tes_backend *backend);

#endif
