/* Constraints in networks, which may span ranks (see pass/network.h). A step takes a set number of
 * iterations, so that the host need not look; a span that they did not suffice for is run again.
 * Collective unless marked. Without a network, nothing here does anything. */
#ifndef TES_ENGINE_NETWORK_H
#define TES_ENGINE_NETWORK_H

#include "decomp/claim.h"
#include "decomp/halo.h"
#include "pass/network.h"

typedef struct {
    bool exists;
    double tolerance;
    double spectrum[2];
    int iterations;
    tes_halo halo; /**< Of the ghosts in this rank's links. */
    int links, ghosts;
    tes_link_args arrays;
} tes_network;

/** Local. */
tes_network tes_network_make(const tes_model *model, double tolerance, bool exact);

/** Takes over the links that a repartition has claimed. */
void tes_network_open(tes_network *network, tes_local *local, const tes_halo *halo,
                      const tes_terms *links);

/** Takes the links' present directions, along which the next two correct. */
void tes_network_aim(const tes_network *network, tes_local *local);

/** The atoms' velocities after the forces have acted for `kick`, less what would stretch a link, by
 *  slot. */
const tes_dvec *tes_network_project(const tes_network *network, tes_local *local, double kick);

/** The same, but adds the correction to the velocities, for that kick to follow. A step needs it
 * only roughly, since its position constraints remove the rest. */
void tes_network_correct_velocities(const tes_network *network, tes_local *local, double kick,
                                    bool roughly);

/** Restores the lengths, adds `inv_dt` times the moves to the velocities, and notes the slack on
 * the clock. */
void tes_network_correct_positions(const tes_network *network, tes_local *local, double inv_dt);

/** Restores the lengths outside a step, for as long as that takes. False if it cannot. */
bool tes_network_settle(const tes_network *network, tes_local *local);

/** Suits the iterations to the slack that a span has left. Says whether they changed. Local. */
bool tes_network_review(tes_network *network, double slack);

#endif
