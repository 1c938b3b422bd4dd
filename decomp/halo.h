/* Ghosts: copies of other bricks' atoms within reach of this one. They come from half of the
 * surrounding bricks, each directly, however many thin bricks lie between. */
#ifndef TES_DECOMP_HALO_H
#define TES_DECOMP_HALO_H

#include "decomp/local.h"
#include "decomp/send_regions.h"

/** A rank's ghosts and the messages that serve them. Zero-initialise it. */
typedef struct {
    tes_halo_reach reach;
    tes_halo_reach planned_reach; /**< What the send regions were found for. */
    tes_send_regions send_regions;
    tes_peers receivers, senders; /**< Of this rank's atoms, and of its ghosts. */
    tes_peers neighbours;         /**< Both together. */
    bool knows_senders;           /**< False from a plan until it is first filled. */
    /** The same peers, with the capacities of the steps' messages. Both ends work them out from the
     * same counts. */
    tes_peers sent_room, received_room;
    tes_message *messages;
    int exports;                  /**< With the messages' padding. */
    tes_send_region *send_region; /**< In the back end's memory, as are the arrays below. */
    tes_message_span *span;       /**< The receivers', and then the senders'. */
    tes_halo_marks marks;         /**< Its counts are scratch. */
    tes_export *exported;
    void *buffer, *field_buffer;
} tes_halo;

/** Sets the halo to show every owned atom all others within `distance`, for the domain boundaries
 * as they stand. Every rank must do so before the next tes_halo_fill(). Local. */
void tes_halo_plan(tes_halo *halo, tes_local *local, double distance);

/** tes_halo_plan(), where only the box has changed. The peers stay if they can. Local. */
void tes_halo_follow_box(tes_halo *halo, tes_local *local, double distance);

/** Chooses and fetches the ghosts, and assigns them the slots after the owned atoms'. Collective.
 */
void tes_halo_fill(tes_halo *halo, tes_local *local);

/** Ranks that include all those within a distance of this one's brick. NULL, on every rank, if the
 * halo does not reach that far or has been planned anew since it was filled. Local. */
const tes_peers *tes_halo_neighbours_within(const tes_halo *halo, double distance);

/** Brings the ghosts' points up to date, and clears their forces. Collective. */
void tes_halo_send_points(const tes_halo *halo, tes_local *local);

/** Adds the forces on ghosts to their owners'. Collective. */
void tes_halo_return_forces(const tes_halo *halo, tes_local *local);

/** Makes room in a filled halo for exchanging halo fields of up to so many columns. Local. */
void tes_halo_reserve_fields(tes_halo *halo, tes_local *local, int columns);

/** Gives the ghosts their owners' values of a halo field. Collective. */
void tes_halo_send_field(const tes_halo *halo, tes_local *local, tes_halo_field field);

/** Adds the ghosts' values of a halo field to their owners', and clears them. Collective. */
void tes_halo_return_field(const tes_halo *halo, tes_local *local, tes_halo_field field);

/** Local. */
void tes_halo_free(tes_halo *halo);

#endif
