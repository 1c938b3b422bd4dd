/* The checkpoint of a set of replicas as a whole (see docs/checkpoint.md). With exchanges it is
 * written after the replicas' own, and so says which of those belong together. All local. */
#ifndef TES_RUN_REPLICAS_CHECKPOINT_H
#define TES_RUN_REPLICAS_CHECKPOINT_H

#include "base/error.h"
#include "run/replicas/ladder.h"

extern const char TES_SET_CHECKPOINT[], TES_PREVIOUS_SET_CHECKPOINT[];

/** Plain data, so that it can be broadcast. */
typedef struct {
    /* The run. */
    int64_t replicas, exchange_every, exchanges_among_all;
    int64_t seed, table; /**< The second is a fingerprint. */

    /* Where its exchanges have come to. */
    int64_t steps;
    int64_t cut_from; /**< The meeting before one that the run's end has brought forward, or -1. */
    int64_t first_step;   /**< Of replica 0's input State. */
    int64_t path_bytes;   /**< Of exchanges.csv. */
    int64_t trajectories; /**< Of each replica. */
} tes_set_head;

typedef struct {
    tes_set_head head;
    tes_ladder ladder;
    int64_t *state_bytes; /**< By state, then trajectory. */
} tes_set_checkpoint;

/** Fills a zeroed checkpoint from a file of a folder. Free it also on failure. */
TES_NODISCARD tes_status tes_read_set_checkpoint(const char *folder, const char *name,
                                                 tes_set_checkpoint *checkpoint, tes_error *err);

/** Replaces the folder's in one move, and keeps that as the previous one. */
TES_NODISCARD tes_status tes_write_set_checkpoint(const char *folder,
                                                  tes_set_checkpoint *checkpoint, tes_error *err);

/** Leaves it zeroed. */
void tes_set_checkpoint_free(tes_set_checkpoint *checkpoint);

#endif
