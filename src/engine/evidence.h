/* The terms that act on a few atoms, worked out on the host for a message. */
#ifndef TES_ENGINE_EVIDENCE_H
#define TES_ENGINE_EVIDENCE_H

#include "engine/state.h"

enum { TES_WITNESSES = 16, TES_CLUES = 4 };

typedef struct {
    double force;   /**< On the witness that feels it most. Infinite if it is not a number. */
    double span;    /**< Between its first two atoms. */
    int32_t origin; /**< The index of its force. */
    int32_t is_pair, atoms;
    int64_t id[TES_TERM_ATOMS];
} tes_clue;

typedef struct {
    int witnesses;
    tes_parcel witness[TES_WITNESSES]; /**< With true positions. */
    tes_dvec force[TES_WITNESSES];
    int suspect;              /**< Its place among them. */
    tes_clue clue[TES_CLUES]; /**< The largest first. Unused ones have no atoms. */
} tes_evidence;

/** About an atom and those that travel with it, with the forces in place. Collective. */
tes_evidence tes_gather_evidence(tes_simulation *sim, int64_t id);

/** One of two atoms that interact at no distance, and so with no force, or -1. Needs the ghosts of
 * a fresh repartition. Collective. */
int64_t tes_find_coincident(tes_simulation *sim);

#endif
