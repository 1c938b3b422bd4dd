#include "plan/tiling.h"

#include <string.h>

/* How far atoms typically move between repartitions, in nm. Those that pass a tile's spare cells
 * are still spread, but slowly. */
static const double TYPICAL_TRAVEL = 0.1;

/* As many as an H100 works on at once. A few more would take a second wave of blocks. */
enum { TILES_AT_ONCE = 528, SHORTEST_EDGE = 4, LONGEST_EDGE = 16 };

enum { FULL_TILE = 256 }; /* Atoms. */

/* Without a mesh, tiles only keep neighbours near each other in memory. */
static const double ATOMS_PER_CELL = 2;

static double points_of(const int size[3])
{
    return (double)size[0] * size[1] * size[2];
}

static void choose_cells(const tes_model *model, const tes_run_plan *plan, int size[3])
{
    const double width = cbrt(ATOMS_PER_CELL * tes_box_volume(&model->box) / (double)model->atoms);
    for (int axis = 0; axis < 3; axis++)
        size[axis] = (int)fmin(ceil(tes_box_height(&model->box, axis) / width), 4096);
    for (int mesh = 0; mesh < plan->meshes; mesh++)
        if (mesh == 0 || points_of(plan->ewald[mesh].size) > points_of(size))
            memcpy(size, plan->ewald[mesh].size, sizeof plan->ewald[mesh].size);
}

static int spare_cells(const tes_model *model, const int size[3])
{
    double finest = INFINITY;
    for (int axis = 0; axis < 3; axis++)
        finest = fmin(finest, tes_box_height(&model->box, axis) / size[axis]);
    return (int)fmin(ceil((model->migration_radius + TYPICAL_TRAVEL) / finest - 0.25), 4);
}

/* A tile's corner need not be on a point of another grid, which costs that one more. */
static int points_needed(const tes_model *model, const tes_tiling *tiling, const int size[3],
                         int order)
{
    int cells = 0;
    for (int axis = 0; axis < 3; axis++)
        cells = tes_max(cells, (int)ceil((double)tiling->edge * size[axis] / tiling->size[axis]) +
                                   (size[axis] != tiling->size[axis]));
    return cells + 2 * spare_cells(model, size) + order - 1;
}

/* Returns the number of tiles. */
static int64_t cut_into_tiles(const int cells[3], int edge, tes_tiling *tiling)
{
    tiling->edge = edge;
    for (int axis = 0; axis < 3; axis++) tiling->count[axis] = (cells[axis] + edge - 1) / edge;
    return (int64_t)points_of(tiling->count);
}

void tes_choose_tiling(tes_local *local, const tes_run_plan *plan, tes_tiling *tiling)
{
    const tes_domain *domain = &local->domain;
    choose_cells(local->model, plan, tiling->size);
    int cells[3];
    for (int axis = 0; axis < 3; axis++) {
        const int size = tiling->size[axis], place = domain->place[axis];
        tiling->first[axis] = (int)floor(tes_domain_boundary(domain, axis, place) * size);
        cells[axis] =
            (int)ceil(tes_domain_boundary(domain, axis, place + 1) * size) - tiling->first[axis];
    }
    int64_t tiles = cut_into_tiles(cells, SHORTEST_EDGE, tiling);
    while (tiling->edge < LONGEST_EDGE && tiles > TILES_AT_ONCE)
        tiles = cut_into_tiles(cells, tiling->edge + 1, tiling);
    /* Where other simulations fill the GPU, fuller tiles are less work. */
    while (plan->saves_work && tiling->edge < LONGEST_EDGE &&
           tiles * FULL_TILE > local->model->atoms)
        tiles = cut_into_tiles(cells, tiling->edge + 1, tiling);
    for (const tes_ewald_params *s = plan->ewald; s < plan->ewald + plan->meshes; s++)
        while (tiling->edge > SHORTEST_EDGE &&
               points_needed(local->model, tiling, s->size, s->window.order) > TES_TILE_POINTS)
            tiles = cut_into_tiles(cells, tiling->edge - 1, tiling);
    TES_RESERVE(local->backend, tiling->start, tiles + 1);
}

void tes_lay_over_tiles(const tes_model *model, const tes_tiling *tiling, tes_grid *grid)
{
    grid->tiling = *tiling;
    for (int axis = 0; axis < 3; axis++)
        grid->coarseness[axis] = (float)grid->size[axis] / (float)tiling->size[axis];
    grid->spare = spare_cells(model, grid->size);
    grid->tile_points =
        tes_min(points_needed(model, tiling, grid->size, grid->window.order), TES_TILE_POINTS);
}
