/* Ghosts: copies of other bricks' atoms within reach of this one. They come from half of the
 * surrounding bricks, each directly, however many thin bricks lie between. */
#ifndef TES_DECOMP_HALO_H
#define TES_DECOMP_HALO_H

#include "decomp/local.h"
#include "decomp/outlets.h"

typedef struct {
    int rank, atoms;
} tes_peer;

typedef TES_ARRAY(tes_peer) tes_peers;

/** Zero-initialise it. */
typedef struct {
    tes_halo_reach reach;
    tes_outlets outlets;
    tes_peers takers, givers; /**< Of this rank's atoms, and of its ghosts. */
    tes_message *messages;
    int exports;
    tes_outlet *outlet; /**< In the back end's memory, like the rest. */
    tes_export *exported;
    void *buffer, *sheets;
} tes_halo;

/** Sets the halo to show every owned atom all others within `distance`, for the walls as they
 *  stand. Collective. */
void tes_halo_plan(tes_halo *halo, tes_local *local, double distance);

/** Chooses and fetches the ghosts, and seats them after the owned atoms. Collective. */
void tes_halo_fill(tes_halo *halo, tes_local *local);

/** Brings the ghosts' points up to date. Collective. */
void tes_halo_send_points(const tes_halo *halo, tes_local *local);

/** Adds the forces on ghosts to their owners', and clears them. Collective. */
void tes_halo_return_forces(const tes_halo *halo, tes_local *local);

/** Makes room in a filled halo for the next two, with up to so many columns. Local. */
void tes_halo_reserve_sheets(tes_halo *halo, tes_local *local, int columns);

/** Gives the ghosts their owners' cells. Collective. */
void tes_halo_send_sheet(const tes_halo *halo, tes_local *local, tes_sheet sheet);

/** Adds the ghosts' cells to their owners', and clears them. Collective. */
void tes_halo_return_sheet(const tes_halo *halo, tes_local *local, tes_sheet sheet);

/** Makes `narrow` the part of a filled halo that holds the ghosts which `wanted`, on the host,
 * marks. It serves the next two only, for which those ghosts follow the owned slots without gaps.
 * Collective. */
void tes_halo_narrow(const tes_halo *halo, tes_local *local, const uint8_t *wanted,
                     tes_halo *narrow);

/** Brings the ghosts' entries in a field by slot up to date. Collective. */
void tes_halo_send_vectors(const tes_halo *narrow, tes_local *local, tes_dvec *field);

/** Adds the ghosts' entries to their owners'. Collective. */
void tes_halo_return_vectors(const tes_halo *narrow, tes_local *local, tes_dvec *field);

/** Local. */
void tes_halo_free(tes_halo *halo);

#endif
