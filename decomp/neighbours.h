/* Clusters and pair lists (see kernels/pair_list.h). All local. */
#ifndef TES_DECOMP_NEIGHBOURS_H
#define TES_DECOMP_NEIGHBOURS_H

#include "decomp/local.h"

/** Pairs with ghosts have a list of their own, so that the rest need not wait for the halo. */
typedef enum { TES_WITH_OWNED, TES_WITH_GHOSTS } tes_partners;

/** A rank's clusters and neighbour lists. Zero-initialise it. */
typedef struct {
    tes_index index[2];
    tes_cluster *cluster;
    int clusters;
    tes_images images;
    double outer_width, inner_width; /**< The buffers', in nm. */
    tes_list_layout layout;
    double coulomb_gap[TES_NB_SETS]; /**< How far Coulomb ends short of each set's cutoff. */
    tes_pair_list list[TES_NB_SETS][2];
    tes_download built[TES_NB_SETS][2];         /**< The lists' headers. */
    void *point[TES_NB_SETS], *lj[TES_NB_SETS]; /**< The slots of the further nonbonded sets. */
    bool in_use[2];
    int64_t work; /**< About the entries that the pair kernel takes in a step. */
} tes_neighbours;

/** Cuts the owned atoms into clusters, and gives them their slots with no force on them. */
void tes_neighbours_assign_slots(tes_neighbours *neighbours, tes_local *local);

/* The outer lists of every nonbonded set are built by these four calls in turn. Only the last one
 * waits for the device. */

/** Queues the lists among the owned atoms, which need no ghosts. The buffers' widths are in nm. */
void tes_neighbours_list_owned(tes_neighbours *neighbours, tes_local *local, double outer_width,
                               double inner_width);

/** Sorts the ghosts into cells. They lie within `halo_reach` of the brick. */
void tes_neighbours_take_ghosts(tes_neighbours *neighbours, tes_local *local, double halo_reach);

/** Queues the lists with the ghosts. */
void tes_neighbours_list_ghosts(tes_neighbours *neighbours, tes_local *local);

/** Builds again any list that has run out of room, and finds `work`. */
void tes_neighbours_finish_lists(tes_neighbours *neighbours, tes_local *local);

/** Suits the periodic images' shifts to the view's box. */
void tes_neighbours_follow_box(const tes_neighbours *neighbours, tes_local *local);

/** The atoms with a nonbonded set's points and exclusions. Forces are shared. */
tes_view tes_neighbours_view(const tes_neighbours *neighbours, const tes_local *local, int nb_set);

/** Brings a further nonbonded set's points up to date with the first's. */
void tes_neighbours_copy_nb_set(const tes_neighbours *neighbours, tes_local *local, int nb_set);

#endif
