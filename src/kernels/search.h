/* The geometry and the rules of the pair search, shared by both back ends' list builders. */
#ifndef TES_KERNELS_SEARCH_H
#define TES_KERNELS_SEARCH_H

#include "kernels/pair_list.h"

typedef struct {
    float low[3], high[3];
} tes_bounds;

typedef struct {
    int first[2], count[2];
} tes_columns;

TES_INLINE int tes_cell_along(const tes_cells *cells, int axis, float at)
{
    return (int)fminf(fmaxf(at / cells->size[axis], 0), (float)(cells->count[axis] - 1));
}

/** Loads a cluster's atoms in the targets' frame, and returns their bounds. Places past its count
 *  repeat the first atom. */
TES_INLINE tes_bounds tes_cluster_load(const tes_search *search, int cluster,
                                       tes_search_point atom[TES_CLUSTER])
{
    const tes_dvec frame = tes_subtract(search->owned.cells.corner, search->targets.cells.corner);
    const tes_cluster extent = search->cluster[cluster];
    tes_bounds bounds = {{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}};
    TES_UNROLL
    for (int k = 0; k < TES_CLUSTER; k++) {
        atom[k] = search->owned.search_point[extent.first + (k < extent.count ? k : 0)];
        atom[k].x += (float)frame.x;
        atom[k].y += (float)frame.y;
        atom[k].z += (float)frame.z;
        const float at[3] = {atom[k].x, atom[k].y, atom[k].z};
        TES_UNROLL
        for (int axis = 0; axis < 3; axis++) {
            bounds.low[axis] = fminf(bounds.low[axis], at[axis]);
            bounds.high[axis] = fmaxf(bounds.high[axis], at[axis]);
        }
    }
    return bounds;
}

/** A cluster's bounds among the targets, when those are shifted by an image. */
TES_INLINE tes_bounds tes_bounds_against(const tes_bounds *bounds, tes_search_point offset)
{
    const tes_bounds moved = {
        {bounds->low[0] - offset.x, bounds->low[1] - offset.y, bounds->low[2] - offset.z},
        {bounds->high[0] - offset.x, bounds->high[1] - offset.y, bounds->high[2] - offset.z}};
    return moved;
}

/** The distance along one axis from the bounds to cells `first` to `last`. */
TES_INLINE float tes_gap_to_cells(const tes_cells *cells, const tes_bounds *bounds, int axis,
                                  int first, int last)
{
    const float low = (float)first * cells->size[axis] - (first == 0 ? cells->margin : 0);
    const float high = (float)(last + 1) * cells->size[axis] +
                       (last == cells->count[axis] - 1 ? cells->margin : 0);
    return fmaxf(0, fmaxf(low - bounds->high[axis], bounds->low[axis] - high));
}

/** How many edges along the first axis an image shifts by. */
TES_INLINE int tes_image_lead(const tes_images *images, int image)
{
    return image / ((2 * images->reach[1] + 1) * (2 * images->reach[2] + 1)) - images->reach[0];
}

/* Among owned atoms, a pair goes to the cluster that sees its partner further along the first axis:
 * by the image if that leads or trails, else by slot, which rises along x. Every cluster then
 * gets about half a sphere. */

/** Whether any target under this image can belong in the cluster's list. */
TES_INLINE bool tes_image_matters(const tes_search *search, const tes_bounds *bounds, int image)
{
    if (search->half && tes_image_lead(&search->images, image) < 0) return false;
    const tes_cells *cells = &search->targets.cells;
    const tes_bounds moved = tes_bounds_against(bounds, search->images.offset[image]);
    float gap2 = 0;
    TES_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        const float gap = tes_gap_to_cells(cells, &moved, axis, 0, cells->count[axis] - 1);
        gap2 += gap * gap;
    }
    return gap2 < search->outer_radius * search->outer_radius;
}

/** The first search point that the cluster may take under this image. */
TES_INLINE int tes_first_target(const tes_search *search, int cluster, int image)
{
    if (!search->half || tes_image_lead(&search->images, image) > 0) return 0;
    const tes_cluster extent = search->cluster[cluster];
    return image < search->images.count / 2 ? extent.first + extent.count : extent.first;
}

TES_INLINE tes_columns tes_columns_near(const tes_search *search, const tes_bounds *moved)
{
    const tes_cells *cells = &search->targets.cells;
    tes_columns columns;
    TES_UNROLL
    for (int axis = 0; axis < 2; axis++) {
        columns.first[axis] = tes_cell_along(cells, axis, moved->low[axis] - search->outer_radius);
        columns.count[axis] =
            tes_cell_along(cells, axis, moved->high[axis] + search->outer_radius) -
            columns.first[axis] + 1;
    }
    return columns;
}

/** Finds the search points that may be in reach, in one column of tes_columns_near(). Returns their
 *  count. */
TES_INLINE int tes_column_run(const tes_search *search, const tes_bounds *moved,
                              const tes_columns *columns, int column, int first_target, int *begin)
{
    const tes_cells *cells = &search->targets.cells;
    const int x = columns->first[0] + column / columns->count[1];
    const int y = columns->first[1] + column % columns->count[1];
    const float dx = tes_gap_to_cells(cells, moved, 0, x, x);
    const float dy = tes_gap_to_cells(cells, moved, 1, y, y);
    const float left = search->outer_radius * search->outer_radius - dx * dx - dy * dy;
    *begin = 0;
    if (left <= 0) return 0;

    const float dz = sqrtf(left);
    const int32_t *start = search->targets.start + (x * cells->count[1] + y) * cells->count[2];
    *begin = tes_max(first_target, start[tes_cell_along(cells, 2, moved->low[2] - dz)]);
    return tes_max(0, start[tes_cell_along(cells, 2, moved->high[2] + dz) + 1] - *begin);
}

/** The squared distance from a shifted target to the nearest of the cluster's atoms. */
TES_INLINE float tes_nearest_squared(const tes_search_point atom[TES_CLUSTER],
                                     tes_search_point target, tes_search_point offset)
{
    const float x = target.x + offset.x, y = target.y + offset.y, z = target.z + offset.z;
    float nearest = INFINITY;
    TES_UNROLL
    for (int k = 0; k < TES_CLUSTER; k++) {
        const float dx = atom[k].x - x, dy = atom[k].y - y, dz = atom[k].z - z;
        const float r2 = dx * dx + dy * dy + dz * dz;
#ifdef __CUDA_ARCH__
        nearest = fminf(nearest, r2);
#else
        nearest = r2 < nearest ? r2 : nearest; /* fminf is a library call here. */
#endif
    }
    return nearest;
}

/** The square of one of the search's radii, for a target with this tag. */
TES_INLINE float tes_reach_squared(const tes_search *search, float radius, unsigned tag)
{
    const float reach = tag & TES_TAG_LJ ? radius : radius - search->coulomb_gap;
    return reach * reach;
}

/** Whether atom k of the cluster interacts with a target: not excluded, and not counted from the
 *  other side. */
TES_INLINE bool tes_target_interacts(const tes_view *view, const tes_search *search, int cluster,
                                     int k, int target, int image)
{
    const tes_cluster extent = search->cluster[cluster];
    if (k >= extent.count) return true; /* Padding is out of every atom's reach anyway. */
    const int search_point = tes_cluster_search_point(extent, k);
    if (search->half && image == search->images.count / 2 && target <= search_point) return false;
    return !tes_excludes(&view->topology, &view->atom[search->owned.atom[search_point]],
                         view->atom[search->targets.atom[target]].id);
}

#endif
