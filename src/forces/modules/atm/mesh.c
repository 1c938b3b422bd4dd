/* The meshes inside an ATMForce (see kernels/pass/atm/mesh.h). */
#include "forces/modules/mesh.h"

#include "forces/modules/atm/parts.h"
#include "kernels/pass/atm/mesh.h"

static bool is_inside(const tes_forces *forces, int number)
{
    return tes_is_atm_set(forces->model, forces->plan->ewald[number].nb_set);
}

/* The virial is no sum of parts, so it needs the second state's charges whole. */
static bool takes_difference(unsigned outputs)
{
    return !(outputs & TES_VIRIALS);
}

static void queue_rows(tes_forces *forces, const tes_atm_data *data, int number,
                       tes_atm_mesh_task task, unsigned outputs)
{
    const tes_mesh *mesh = tes_mesh_of(forces, number);
    const tes_grid *second = &tes_second_mesh_of(forces, number)->grid;
    TES_EACH(forces->local, atm_mesh_row,
             TES_ATM_STATES * data->tables.displaced * TES_ATM_MESH_ITEMS, data->tables, mesh->grid,
             {mesh->grid.charges, second->charges}, {mesh->grid.potential, second->potential},
             forces->local->boundaries, mesh->ewald->nb_set,
             mesh->ewald->greens_function.kind == TES_DISPERSION, takes_difference(outputs), task);
}

/* A difference needs nothing of the other atoms, so its work runs beside their spreading. */
static void spread(tes_forces *forces, const tes_atm_data *data, int number,
                   tes_atm_streams streams, unsigned outputs)
{
    tes_backend *backend = forces->backend;
    const tes_grid *grid = &tes_mesh_of(forces, number)->grid;
    void *const second_charges = tes_second_mesh_of(forces, number)->grid.charges;
    const int64_t points = tes_brick_points(&grid->brick);
    const tes_view view = tes_view_for_mesh(forces, number);
    backend->stream_id = streams.own;
    backend->ops->spread(backend, &view, grid, tes_owned_count(forces->local));
    tes_profile_mark(forces->profile, TES_PHASE_SPREAD);
    if (takes_difference(outputs)) {
        backend->stream_id = streams.of_second_mesh;
        backend->ops->zero(backend, second_charges, (size_t)points * backend->real_bytes);
    } else {
        tes_go_on_after(forces, streams.of_second_mesh, streams.own);
        backend->ops->copy(backend, second_charges, grid->charges,
                           (size_t)points * backend->real_bytes);
    }
    queue_rows(forces, data, number, TES_SPREADS, outputs);
    tes_profile_mark(forces->profile, TES_PHASE_SPREAD);
    tes_go_on_after(forces, streams.own, streams.of_second_mesh);
}

static void solve(tes_forces *forces, const tes_mesh *mesh, double *accumulator, unsigned outputs)
{
    tes_view *view = &forces->local->view;
    double *const usual = view->accumulator;
    view->accumulator = accumulator;
    tes_mesh_solver_for(&mesh->split)->solve(mesh, forces->local, outputs, forces->profile);
    view->accumulator = usual;
}

/* Levels use the second mesh's stream themselves. */
void tes_solve_atm_meshes(tes_forces *forces, const tes_atm_data *data, tes_atm_streams streams,
                          unsigned outputs)
{
    for (int number = 0; number < forces->plan->meshes; number++) {
        if (!is_inside(forces, number)) continue;
        const tes_mesh *mesh = tes_mesh_of(forces, number);
        const tes_stream_id second = mesh->split.levels ? streams.own : streams.of_second_mesh;
        spread(forces, data, number, streams, outputs);
        forces->backend->stream_id = second;
        solve(forces, tes_second_mesh_of(forces, number), tes_atm_accumulator(forces, data, 1),
              outputs & TES_VIRIALS);
        forces->backend->stream_id = streams.own;
        solve(forces, mesh, tes_atm_accumulator(forces, data, 0), outputs);
        tes_go_on_after(forces, streams.own, second);
        queue_rows(forces, data, number, TES_ADDS_ENERGY, outputs);
        tes_profile_mark(forces->profile, TES_PHASE_GATHER);
    }
}

void tes_gather_displaced(tes_forces *forces, const tes_atm_data *data, unsigned outputs)
{
    for (int number = 0; number < forces->plan->meshes; number++)
        if (is_inside(forces, number)) queue_rows(forces, data, number, TES_GATHERS, outputs);
}

/* The second state's charges are free by now, and take the weighted potential. Displaced atoms may
 * have landed on a rank that has nothing to gather, and so clears nothing. */
void tes_gather_common(tes_forces *forces, const tes_atm_data *data, unsigned outputs)
{
    tes_backend *backend = forces->backend;
    tes_local *local = forces->local;
    for (int number = 0; number < forces->plan->meshes; number++) {
        if (!is_inside(forces, number)) continue;
        const tes_grid *second = &tes_second_mesh_of(forces, number)->grid;
        const tes_view view = tes_view_for_mesh(forces, number);
        tes_grid grid = tes_mesh_of(forces, number)->grid;
        const int64_t points = tes_brick_points(&grid.brick);
        TES_EACH(local, mix_atm_grids, (int)points, {grid.potential, second->potential},
                 second->charges, data->tables.result, takes_difference(outputs));
        grid.potential = second->charges;
        backend->ops->gather(backend, &view, &grid, tes_owned_count(local));
        if (forces->plan->exchanges)
            backend->ops->zero(backend, grid.charges, (size_t)points * backend->real_bytes);
        tes_profile_mark(forces->profile, TES_PHASE_GATHER);
    }
}
