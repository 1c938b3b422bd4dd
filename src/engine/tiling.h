/* Choosing the tiles by which atoms are sorted, and how each mesh lies over them. Local. */
#ifndef TES_ENGINE_TILING_H
#define TES_ENGINE_TILING_H

#include "decomp/local.h"
#include "engine/layout.h"

/** For the walls and the box as they stand. Zero-initialise the tiling at first. */
void tes_choose_tiling(tes_local *local, const tes_layout *layout, tes_tiling *tiling);

/** Sets the members of a grid that concern the tiles. */
void tes_lay_over_tiles(const tes_model *model, const tes_tiling *tiling, tes_grid *grid);

#endif
