/* Which replica is in which state, how exchanges change that, and how they have fared. Local. */
#ifndef TES_RUN_REPLICAS_LADDER_H
#define TES_RUN_REPLICAS_LADDER_H

#include "base/portable.h"

/** How far a replica has come on a round trip, from the first state to the last and back. */
enum { TES_NOT_SET_OUT, TES_GOING_UP, TES_GOING_DOWN };

/** Each array has `count` numbers. A replica that is lost keeps its state, which the others pass.
 */
typedef struct {
    int count;
    uint64_t seed;
    int64_t *state, *is_lost, *leg, *round_trips; /**< By replica. */
    int64_t *tried, *accepted;                    /**< By state: exchanges with the next above. */
} tes_ladder;

/** Replica k starts in state k. */
tes_ladder tes_ladder_make(int count);

/** Copies a ladder to one of the same size. */
void tes_ladder_assign(tes_ladder *to, const tes_ladder *from);

/** Accepts a zeroed one. */
void tes_ladder_free(tes_ladder *ladder);

/** Stores for each replica the state that it is offered in a round of exchanges between neighbours,
 *  or its own if it has no partner. Even and odd pairs take turns (Okabe et al., CPL 335, 435). */
void tes_ladder_pair_up(const tes_ladder *ladder, int64_t round, int *offered);

/** Carries out that round. `reduced` has two reduced potentials for each replica: in the lower of
 *  its pair's states, and in the higher. */
void tes_ladder_swap_pairs(tes_ladder *ladder, int64_t round, const double *reduced);

/** Tries many exchanges between any two replicas, which comes close to drawing a permutation from
 *  its distribution (Chodera and Shirts, JCP 135, 194110). `reduced` is by replica, then state. */
void tes_ladder_mix(tes_ladder *ladder, int64_t round, const double *reduced);

#endif
