/* Clusters and pair lists (see model/pair_list.h). All local. */
#ifndef TES_ENGINE_NEIGHBOURS_H
#define TES_ENGINE_NEIGHBOURS_H

#include "decomp/local.h"

/** Pairs with ghosts have a list of their own, so that the rest need not wait for the halo. */
typedef enum { TES_WITH_OWNED, TES_WITH_GHOSTS } tes_partners;

/** Zero-initialise it. */
typedef struct {
    tes_index index[2];
    tes_cluster *cluster;
    int clusters;
    tes_images images;
    tes_pair_list list[2];
    bool in_use[2];
    int64_t work; /**< About the entries that the pair kernel takes in a step. */
} tes_neighbours;

/** Cuts the owned atoms into clusters, and gives them their slots with no force on them. */
void tes_neighbours_seat(tes_neighbours *neighbours, tes_local *local);

/** Builds the outer lists. The ghosts lie within `halo_reach` of the brick. Radii are in nm. */
void tes_neighbours_list(tes_neighbours *neighbours, tes_local *local, double halo_reach,
                         double outer_radius, double inner_radius);

/** Renews an inner list from the present positions. Until then it is the outer one. */
void tes_neighbours_prune(const tes_neighbours *neighbours, tes_local *local,
                          tes_partners partners);

/** Adds the forces of an inner list. */
void tes_neighbours_forces(const tes_neighbours *neighbours, tes_local *local,
                           tes_partners partners, const tes_pair_options *options);

#endif
