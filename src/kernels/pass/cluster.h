/* Sorting atoms into cells, cutting columns into clusters, and giving every atom its slot. */
#ifndef TES_KERNELS_PASS_CLUSTER_H
#define TES_KERNELS_PASS_CLUSTER_H

#include "kernels/pass/halo.h"
#include "kernels/search.h"

/** Below its cell, a key orders an atom by height with this many bits. */
enum { TES_HEIGHT_BITS = 3 };

TES_INLINE tes_search_point tes_search_point_make(tes_dvec position, int slot)
{
    const tes_search_point search_point = {(float)position.x, (float)position.y, (float)position.z,
                                           slot};
    return search_point;
}

typedef struct {
    tes_cells cells;
    int first_atom;
    uint64_t *key;
    int32_t *value;
} tes_cell_key_args;

/** For each atom to index: makes the key that sorts it into its cell. */
TES_PASS(cell_key)
{
    const tes_cells *cells = &args->cells;
    const int atom = args->first_atom + item;
    const tes_search_point at =
        tes_search_point_make(tes_subtract(view->position[atom], cells->corner), 0);
    const int column =
        tes_cell_along(cells, 0, at.x) * cells->count[1] + tes_cell_along(cells, 1, at.y);
    const int slice = tes_cell_along(cells, 2, at.z);
    const float steps = 1 << TES_HEIGHT_BITS;
    const float height = fminf(fmaxf((at.z / cells->size[2] - (float)slice) * steps, 0), steps - 1);
    args->key[item] =
        (uint64_t)(column * cells->count[2] + slice) << TES_HEIGHT_BITS | (uint64_t)height;
    args->value[item] = atom;
}

typedef struct {
    tes_index index;
    const int32_t *sorted;
    bool are_ghosts; /**< Those have their slots already. */
    /** Further nonbonded sets share the clusters, and may give any atom a Lennard-Jones term. */
    bool all_lj;
    bool any_wants_lj; /**< Whether any nonbonded index has `wants_lj`. */
} tes_search_point_args;

/** For each indexed atom, in cell order: stores its search point and its tag. */
TES_PASS(search_point)
{
    const int i = args->sorted[item];
    const tes_atom *atom = &view->atom[i];
    args->index.atom[item] = i;
    args->index.search_point[item] =
        tes_search_point_make(tes_subtract(view->position[i], args->index.cells.corner),
                              args->are_ghosts ? view->slot[i] : 0);
    const bool has_lj = args->all_lj || atom->nb_params.root_depth != 0 ||
                        (args->any_wants_lj && tes_pattern_of(view, i)->nb_index.wants_lj);
    args->index.tag[item] = (uint16_t)((atom->id & TES_TAG_ID) | (has_lj ? TES_TAG_LJ : 0));
}

typedef struct {
    tes_index index;
    float widest;         /**< A cluster ends early rather than span a gap. */
    int32_t *clusters;    /**< By column: receives its count, or gives its first cluster. */
    tes_cluster *cluster; /**< NULL to count. */
} tes_cut_column_args;

/** For each column: cuts it into clusters, or counts them. */
TES_PASS(cut_column)
{
    const tes_search_point *search_point = args->index.search_point;
    const int64_t slices = args->index.cells.count[2];
    const int end = args->index.start[(item + 1) * slices];
    int made = 0;
    for (tes_cluster next = {args->index.start[item * slices], 0, 0, 0}; next.first < end; made++) {
        next.count = tes_min(TES_CLUSTER, end - next.first);
        const tes_search_point head = search_point[next.first];
        TES_UNROLL
        for (int k = TES_CLUSTER - 1; k > 0; k--) {
            const tes_search_point other = search_point[tes_min(next.first + k, end - 1)];
            const float across = fmaxf(fabsf(other.x - head.x), fabsf(other.y - head.y));
            if (fmaxf(across, fabsf(other.z - head.z)) > args->widest)
                next.count = tes_min(next.count, k);
        }
        if (args->cluster) args->cluster[args->clusters[item] + made] = next;
        next.first += next.count;
    }
    if (!args->cluster) args->clusters[item] = made;
}

/** Fills a slot from an atom, or as padding if `atom` is -1. */
TES_GENERIC void tes_fill_slot(const tes_view *view, int slot, int atom)
{
    tes_dvec position = {0, 0, 0};
    tes_real charge = 0;
    tes_lj lj = {0, 0};
    if (atom >= 0) {
        position = view->position[atom];
        charge = (tes_real)view->atom[atom].nb_params.charge;
        lj.half_sigma = (tes_real)view->atom[atom].nb_params.half_sigma;
        lj.root_depth = (tes_real)view->atom[atom].nb_params.root_depth;
        view->slot[atom] = slot;
    }
    ((tes_point *)view->point)[slot] = tes_point_make(position, charge);
    ((tes_lj *)view->lj)[slot] = lj;
    tes_force_clear((tes_force_sum *)view->force + slot);
}

typedef struct {
    tes_index index;
    tes_cluster *cluster;
    int clusters;
} tes_assign_slot_args;

/** For each owned slot: fills it, with Lennard-Jones atoms first in each cluster. */
TES_PASS(assign_slot)
{
    if (item / TES_CLUSTER >= args->clusters) {
        TES_AS_REAL(tes_fill_slot)(view, item, -1);
        return;
    }
    tes_cluster *stored = &args->cluster[item / TES_CLUSTER];
    tes_cluster cluster = {stored->first, stored->count, 0, 0};
    uint32_t others = 0;
    TES_UNROLL
    for (int k = 0; k < TES_CLUSTER; k++) {
        if (k >= cluster.count) continue;
        if (args->index.tag[cluster.first + k] & TES_TAG_LJ)
            cluster.order |= (uint32_t)k << 4 * cluster.lj++;
        else
            others |= (uint32_t)k << 4 * (k - cluster.lj);
    }
    if (cluster.lj < TES_CLUSTER) cluster.order |= others << 4 * cluster.lj;

    const int place = item % TES_CLUSTER, search_point = tes_cluster_search_point(cluster, place);
    if (place == 0) {
        stored->lj = cluster.lj;
        stored->order = cluster.order;
    }
    if (place < cluster.count) args->index.search_point[search_point].slot = item;
    TES_AS_REAL(tes_fill_slot)(view, item,
                               place < cluster.count ? args->index.atom[search_point] : -1);
}

typedef struct {
    tes_message_layout layout;
    int first_atom, first_slot;
} tes_assign_ghost_slot_args;

/** For each of the ghosts' slots: fills it. The slots are the places in the messages, which so need
 *  no unpacking. */
TES_PASS(assign_ghost_slot)
{
    const int ghost = tes_atom_at_place(args->layout, item);
    TES_AS_REAL(tes_fill_slot)(view, args->first_slot + item,
                               ghost < 0 ? -1 : args->first_atom + ghost);
}

typedef tes_images tes_image_args;

/** For each periodic image: stores its lattice vector. */
TES_PASS(image)
{
    int edges[3];
    for (int axis = 2, rest = item; axis >= 0; axis--) {
        edges[axis] = rest % (2 * args->reach[axis] + 1) - args->reach[axis];
        rest /= 2 * args->reach[axis] + 1;
    }
    const tes_dvec offset = tes_box_point(view->box, edges[0], edges[1], edges[2]);
    args->offset[item] = tes_search_point_make(offset, 0);
    ((tes_point *)args->shift)[item] = tes_point_make(offset, (tes_real)0);
}

#endif
