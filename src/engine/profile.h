/* Where a step's time goes. */
#ifndef TES_ENGINE_PROFILE_H
#define TES_ENGINE_PROFILE_H

#include "engine/simulation.h"

typedef enum {
    TES_PHASE_REPARTITION,
    TES_PHASE_LIST,
    TES_PHASE_PRUNE,
    TES_PHASE_PAIRS,
    TES_PHASE_TERMS,
    TES_PHASE_SPREAD,
    TES_PHASE_CONVOLVE,
    TES_PHASE_GATHER,
    TES_PHASE_HALO,
    TES_PHASE_UPDATE,
    TES_PHASES
} tes_phase;

typedef struct {
    double seconds[TES_PHASES];
    double mark;
} tes_profile;

const char *tes_phase_name(tes_phase phase);

/** Starts adding to `profile`, or stops if it is NULL. Meanwhile the host waits for each phase, so
 *  they neither overlap nor replay, and add up to more than an ordinary step. Local. */
void tes_profile_attach(tes_simulation *sim, tes_profile *profile);

/** Charges the time since the last phase to this one. Local. */
void tes_phase_done(tes_simulation *sim, tes_phase phase);

#endif
