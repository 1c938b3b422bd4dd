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
    tes_pair_list list[TES_LAYERS][2];
    void *point[TES_LAYERS], *lj[TES_LAYERS]; /**< The slots of the layers past the first. */
    bool in_use[2];
    int64_t work; /**< About the entries that the pair kernel takes in a step. */
} tes_neighbours;

/** Cuts the owned atoms into clusters, and gives them their slots with no force on them. */
void tes_neighbours_seat(tes_neighbours *neighbours, tes_local *local);

/** Builds every layer's outer lists. The ghosts lie within `halo_reach` of the brick. The buffers'
 * widths are in nm. */
void tes_neighbours_list(tes_neighbours *neighbours, tes_local *local, double halo_reach,
                         double outer_width, double inner_width);

/** Follows the view's box. */
void tes_neighbours_follow_box(const tes_neighbours *neighbours, tes_local *local);

/** The atoms with a layer's points and exclusions. Forces are shared. */
tes_view tes_neighbours_view(const tes_neighbours *neighbours, const tes_local *local, int layer);

/** Brings a further layer's points up to date with the first's. */
void tes_neighbours_dress(const tes_neighbours *neighbours, tes_local *local, int layer);

#endif
