#include "decomp/mesh/solver.h"

#include "decomp/mesh/multilevel/solver.h"
#include "decomp/mesh/replicated.h"
#include "decomp/mesh/slab_solver.h"

const tes_mesh_solver *tes_mesh_solver_for(const tes_mesh_split *split)
{
    if (split->levels) return &TES_MULTILEVEL_SOLVER;
    return split->slabs > 0 ? &TES_SLAB_SOLVER : &TES_REPLICATED_SOLVER;
}

void tes_add_grid_energy(const tes_mesh *mesh, tes_local *local)
{
    const int force = local->model->nb_set[mesh->ewald->nb_set].settings.force;
    TES_EACH(local, grid_energy, (int)tes_brick_points(&mesh->grid.brick), mesh->grid.charges,
             mesh->grid.potential, tes_energy_index(force, true));
}
