#include "backend/halo_route.h"

#include "backend/direct.h"

void tes_halo_forward_by_messages(tes_backend *backend, const tes_view *view,
                                  const tes_halo_route *route)
{
    const tes_halo_pack_args args = {route->send_region, route->exported,    route->buffer,
                                     route->exports,     route->ghost_slots, route->ghost_force};
    backend->ops->each(backend, TES_PASS_halo_pack, view, &args,
                       tes_max(route->exports, route->ghost_slots), NULL);
    tes_exchange_with_neighbours(backend, &route->at_owner, &route->at_ghost);
}

void tes_halo_reverse_by_messages(tes_backend *backend, const tes_view *view,
                                  const tes_halo_route *route)
{
    const tes_halo_fold_args args = {route->exported, route->buffer};
    tes_exchange_with_neighbours(backend, &route->at_ghost, &route->at_owner);
    backend->ops->each(backend, TES_PASS_halo_fold, view, &args, route->exports, NULL);
}
