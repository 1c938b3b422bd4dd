/* A step's two halo exchanges, as the back ends' operations take them. */
#ifndef TES_BACKEND_HALO_ROUTE_H
#define TES_BACKEND_HALO_ROUTE_H

#include "backend/backend.h"
#include "kernels/pass/halo.h"

/** Arrays are in the back end's memory. */
struct tes_halo_route {
    const tes_send_region *send_region;
    const tes_export *exported; /**< The owned atoms that other ranks have as ghosts, by peer. */
    int exports, ghost_slots;   /**< With the messages' padding. */
    void *buffer;               /**< Room for the field of each export. */
    void *ghost_force;          /**< The forces, from the ghosts' first slot on. */
    tes_messages at_owner;      /**< The peers' parts of `buffer`. */
    tes_messages at_ghost;      /**< The peers' parts of the ghosts' points or forces. */
};

/** The `halo_forward` operation, as a packing pass and tes_exchange(). */
void tes_halo_forward_by_messages(tes_backend *backend, const tes_view *view,
                                  const tes_halo_route *route);

/** The `halo_reverse` operation, as tes_exchange() and an adding pass. */
void tes_halo_reverse_by_messages(tes_backend *backend, const tes_view *view,
                                  const tes_halo_route *route);

#endif
