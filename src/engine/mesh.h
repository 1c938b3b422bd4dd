/* The reciprocal-space sum: spread, transform, solve, transform back, gather. */
#ifndef TES_ENGINE_MESH_H
#define TES_ENGINE_MESH_H

#include "decomp/slabs.h"
#include "engine/layout.h"
#include "engine/profile.h"

typedef struct {
    tes_grid grid;
    int32_t *tile_start;
    bool active;
    tes_mesh_split split;
    tes_fft_shape shape;
    tes_fft *fft;
    void *influence;
    tes_slabs slabs; /**< Unless the shape is whole. */
} tes_mesh;

/** Local. */
tes_mesh tes_mesh_make(tes_local *local, const tes_layout *layout);

/** Follows the walls after they have moved. Local. */
void tes_mesh_refit(tes_mesh *mesh, tes_local *local);

/** Spreads the charges and finds the potential. With energy, adds to the bins that follow the
 *  forces'. Collective. */
void tes_mesh_solve(const tes_mesh *mesh, tes_local *local, bool with_energy, tes_profile *profile);

/** Fetches the potential and adds its forces. Collective. */
void tes_mesh_apply(const tes_mesh *mesh, tes_local *local, tes_profile *profile);

/** Accepts a zeroed mesh. */
void tes_mesh_free(tes_mesh *mesh, tes_backend *backend);

#endif
