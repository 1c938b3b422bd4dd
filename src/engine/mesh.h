/* The reciprocal-space sum: spread, transform, solve, transform back, gather. */
#ifndef TES_ENGINE_MESH_H
#define TES_ENGINE_MESH_H

#include "decomp/slabs.h"
#include "model/scheme.h"

typedef struct {
    tes_grid grid;
    int32_t *tile_start;
    bool active; /**< Without charges, the grid serves only to order the atoms. */
    tes_slabs slabs;
    tes_fft *fft;
    void *influence;
} tes_mesh;

/** Refuses a grid too large for this many ranks. Local, and the same on every rank. */
TES_NODISCARD tes_status tes_mesh_check(const tes_scheme *scheme, const tes_domain *domain,
                                        tes_error *err);

/** `travel` is how far an atom may move between repartitions, in nm. Local. */
tes_mesh tes_mesh_make(tes_local *local, const tes_scheme *scheme, double travel);

/* The three stages of an active mesh. Only tes_mesh_convolve() is collective; with energy, it adds
 * to the bins that follow the forces'. */
void tes_mesh_spread(const tes_mesh *mesh, tes_local *local);
void tes_mesh_convolve(const tes_mesh *mesh, tes_local *local, bool with_energy);
void tes_mesh_gather(const tes_mesh *mesh, tes_local *local);

/** Accepts a zeroed mesh. */
void tes_mesh_free(tes_mesh *mesh, tes_backend *backend);

#endif
