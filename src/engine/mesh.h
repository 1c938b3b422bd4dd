/* One reciprocal-space sum: spread, transform, solve, transform back, gather. */
#ifndef TES_ENGINE_MESH_H
#define TES_ENGINE_MESH_H

#include "decomp/slabs.h"
#include "engine/layout.h"
#include "engine/profile.h"

typedef struct {
    const tes_scheme *scheme;
    tes_grid grid;
    double atoms_per_cell; /**< When the grid was last fitted. */
    void *source;          /**< What each owned atom spreads, unless that is the view's charge. */
    tes_mesh_split split;
    tes_fft_shape shape;
    tes_fft *fft;
    tes_influence_args modes;
    tes_slabs slabs; /**< Unless the shape is whole. */
} tes_mesh;

/** For the layout's mesh of this number. Local, like the next four. */
tes_mesh tes_mesh_make(tes_local *local, const tes_layout *layout, int number,
                       const tes_tiling *tiling);

/** Follows the walls, the tiles and the margin after they have changed. */
void tes_mesh_refit(tes_mesh *mesh, tes_local *local, const tes_mesh_split *split,
                    const tes_tiling *tiling);

/** Follows the view's box. */
void tes_mesh_follow_box(const tes_mesh *mesh, tes_local *local);

/** Scales the grid's sums to the model's largest source. */
void tes_mesh_follow_sources(tes_mesh *mesh, const tes_local *local);

/** Follows the atoms after a migration. */
void tes_mesh_take_atoms(tes_mesh *mesh, tes_local *local);

/** Spreads the sources, finds the potential and adds its forces. Collective. */
void tes_queue_mesh(const tes_mesh *mesh, tes_local *local, unsigned yields, tes_profile *profile);

/** Releases its arrays too. Accepts a zeroed mesh. */
void tes_mesh_free(tes_mesh *mesh, tes_backend *backend);

#endif
