/* Thermostats for parts of a System. Each holds some lone particles and some pairs, and has two
 * *baths*: an even one for the lone particles and the pairs' centres of mass, and the next for the
 * pairs' relative motion. */
#ifndef TES_SYSTEM_BATHS_BATHS_H
#define TES_SYSTEM_BATHS_BATHS_H

#include "physics/thermostat.h"

enum { TES_MOST_THERMOSTATS = 16, TES_BATHS = 2 * TES_MOST_THERMOSTATS };

/** Under which checkpoints hold a tes_chain for each bath. */
#define TES_BATH_CHAINS_KEY "baths.chains"

typedef struct {
    int beads, substeps, weights;
} tes_chain_settings;

typedef struct {
    int thermostats;
    /** By bath. The first's are the integrator's own, and not these. */
    double temperature[TES_BATHS], friction[TES_BATHS];
    double wall; /**< The longest that a pair may be, in nm, or 0 for any length. */
    tes_chain_settings chain[TES_MOST_THERMOSTATS];
} tes_bath_settings;

/** What a Drude integrator has unless the input says otherwise. The wall and chain are OpenMM's. */
TES_INLINE tes_bath_settings tes_default_drude_baths(void)
{
    const tes_bath_settings baths = {1, {0, 1}, {0, 20}, 0.02, {{3, 3, 7}}};
    return baths;
}

/** A lone particle of a thermostat, whose second atom is -1, or a pair. */
typedef struct {
    int32_t atom[2];
    int32_t thermostat;
    int64_t line;
} tes_thermostated;

/** The Nose-Hoover chains of a State, by bath. A bath that holds nothing may have no beads. */
typedef struct {
    int count;
    int beads[TES_BATHS];
    tes_chain chain[TES_BATHS];
} tes_bath_chains;

/** What the baths come to in all copies of a System. */
typedef struct {
    int64_t pairs;
    int64_t freedom[TES_BATHS];
    tes_chain first_chain[TES_BATHS]; /**< The State's. */
} tes_bath_contents;

#endif
