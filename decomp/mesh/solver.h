/* Mesh solvers: the ways in which the ranks turn their spread charges into the potential. Spreading
 * and gathering are the same for all. Local unless marked. */
#ifndef TES_DECOMP_MESH_SOLVER_H
#define TES_DECOMP_MESH_SOLVER_H

#include "backend/profile.h"
#include "decomp/local.h"
#include "decomp/mesh/split.h"
#include "model/ewald/params.h"

/** What a solver works on. Its caller owns the grid's arrays. */
typedef struct {
    const tes_ewald_params *ewald;
    tes_mesh_split split;
    tes_grid grid; /**< This rank's brick of the mesh. */
    void *state;   /**< The solver's own. */
} tes_mesh;

/** Takes what a solver would do in a step, for the cost model. */
typedef struct {
    void (*message)(void *context, tes_flow flow, int from, int to, double reals);
    /** A sum of so many reals over all ranks, as one of them sees it. */
    void (*sum)(void *context, int rank, double reals);
    /** Points that a rank transforms, and points of other ranks' bricks that it adds up. */
    void (*work)(void *context, int rank, double transformed_points, double piece_points);
    void *context;
} tes_mesh_meter;

typedef struct {
    /** Makes the state if it is NULL. Called again whenever the bricks have changed. */
    void (*plan)(tes_mesh *mesh, tes_local *local);
    /** Follows the view's box. */
    void (*follow_box)(const tes_mesh *mesh, tes_local *local);
    /** From the grid's charges to its potential, adding any outputs to the sums. Collective. */
    void (*solve)(const tes_mesh *mesh, tes_local *local, unsigned outputs, tes_profile *profile);
    /** Tells of all ranks' messages and work, without running anything. */
    void (*traffic)(const tes_mesh_split *split, const tes_domain *domain,
                    const tes_mesh_meter *meter);
    /** Releases the state, with its arrays. */
    void (*destroy)(tes_mesh *mesh, tes_backend *backend);
} tes_mesh_solver;

const tes_mesh_solver *tes_mesh_solver_for(const tes_mesh_split *split);

/** For a solver that has the potential but no modes: adds the energy of the rank's charges. Local.
 */
void tes_add_grid_energy(const tes_mesh *mesh, tes_local *local);

#endif
