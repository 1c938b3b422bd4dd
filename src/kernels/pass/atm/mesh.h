/* The meshes of an ATMForce's two states. The other atoms are spread once, and gather once, from
 * the weighted sum of the two potentials. The second grid has either the second state or, which is
 * cheaper, its *difference* from the first.
 *
 * A displaced atom is spread and gathered by the rank in whose domain it lands. */
#ifndef TES_KERNELS_PASS_ATM_MESH_H
#define TES_KERNELS_PASS_ATM_MESH_H

#include "kernels/atm.h"
#include "kernels/grid.h"
#include "kernels/pass/migrate.h"

typedef struct {
    const void *from[TES_ATM_STATES];
    void *to;
    const tes_atm_result *result;
    bool is_difference;
} tes_mix_atm_grids_args;

/** For each point of the brick: stores the weighted sum of the states' potentials. */
TES_PASS(mix_atm_grids)
{
    const double *weight = args->result->weight;
    const double of_first = args->is_difference ? weight[0] + weight[1] : weight[0];
    ((tes_real *)args->to)[item] = (tes_real)of_first * ((const tes_real *)args->from[0])[item] +
                                   (tes_real)weight[1] * ((const tes_real *)args->from[1])[item];
}

typedef enum { TES_SPREADS, TES_ADDS_ENERGY, TES_GATHERS } tes_atm_mesh_task;

typedef struct {
    tes_atm_tables tables;
    tes_grid grid;
    void *charges[TES_ATM_STATES];
    const void *potential[TES_ATM_STATES];
    tes_boundaries boundaries;
    int nb_set;
    bool is_dispersion, is_difference;
    tes_atm_mesh_task task;
} tes_atm_mesh_row_args;

/** The items for one displaced atom in one state: whole warps, for the rows of any window. */
enum { TES_ATM_MESH_ITEMS = 64 };

/** One row along z of the grid points that an atom reaches. */
typedef struct {
    double source;
    int64_t start;
    int z[TES_WINDOW_ORDER];
    double weight[2], slope[2]; /**< Along x and y. */
    double weight_z[TES_WINDOW_ORDER], slope_z[TES_WINDOW_ORDER];
} tes_window_row;

/** False if there is nothing to do here. */
TES_INLINE bool tes_find_window_row(const tes_view *view, const tes_atm_mesh_row_args *args,
                                    int state, int place, int number, tes_window_row *row)
{
    const tes_atm_tables *tables = &args->tables;
    const tes_grid *grid = &args->grid;
    const int order = grid->window.order;
    const tes_dvec position = tables->position[state * tables->places + place];
    const tes_nb_params own = tables->nb_params[args->nb_set * tables->places + place];
    row->source = args->is_dispersion ? tes_nb_root_c6(own) : own.charge;
    if (number >= order * order || row->source == 0) return false;
    if (tables->ranks > 1 && tes_owner(view->box, &args->boundaries, position) != tables->rank)
        return false;
    int cell[3], index[2];
    double offset[3];
    TES_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        cell[axis] = tes_grid_cell(view->box, grid->size, axis, position, &offset[axis]);
        if (tes_brick_holds(grid, axis, cell[axis])) continue;
        view->step_state->off_mesh = tables->id[place] + 1;
        return false;
    }
    TES_UNROLL
    for (int axis = 0; axis < 2; axis++) {
        const int k = axis ? number % order : number / order;
        index[axis] = tes_brick_index(grid, axis, cell[axis] + k);
        row->weight[axis] = tes_polynomial_and_slope(grid->window.piece[k], TES_WINDOW_TERMS,
                                                     offset[axis], &row->slope[axis]);
    }
    row->start = tes_brick_row(&grid->brick, index[0], index[1]);
    TES_UNROLL
    for (int k = 0; k < TES_WINDOW_ORDER; k++) {
        row->z[k] = tes_brick_index(grid, 2, cell[2] + k);
        row->weight_z[k] = tes_polynomial_and_slope(grid->window.piece[k], TES_WINDOW_TERMS,
                                                    offset[2], &row->slope_z[k]);
    }
    return true;
}

TES_GENERIC void tes_spread_window_row(const tes_view *view, const tes_grid *grid,
                                       const tes_window_row *row, double sign, tes_real *charges)
{
    TES_UNROLL
    for (int k = 0; k < TES_WINDOW_ORDER; k++)
        if (k < grid->window.order)
            tes_accumulate(view, grid->quantum, &charges[row->start + row->z[k]],
                           (tes_real)(sign * row->source * row->weight[0] * row->weight[1] *
                                      row->weight_z[k]));
}

/** The row's part of the source's energy in so many times the first grid's potential, plus so many
 *  times the second's. Stores its part of the force too. */
TES_GENERIC double tes_gather_window_row(const tes_view *view, const tes_atm_mesh_row_args *args,
                                         const tes_window_row *row, double of_first,
                                         double of_second, tes_dvec *force)
{
    const tes_grid *grid = &args->grid;
    const tes_real *first = (const tes_real *)args->potential[0] + row->start,
                   *second = (const tes_real *)args->potential[1] + row->start;
    double value = 0, rise = 0;
    TES_UNROLL
    for (int k = 0; k < TES_WINDOW_ORDER; k++) {
        const double at = k < grid->window.order
                              ? of_first * first[row->z[k]] + of_second * second[row->z[k]]
                              : 0;
        value += row->weight_z[k] * at;
        rise += row->slope_z[k] * at;
    }
    const double gradient[3] = {row->slope[0] * row->weight[1] * value,
                                row->weight[0] * row->slope[1] * value,
                                row->weight[0] * row->weight[1] * rise};
    *force = tes_vector(0.0, 0.0, 0.0);
    TES_UNROLL
    for (int axis = 0; axis < 3; axis++)
        *force = tes_add_scaled(*force, -row->source * gradient[axis] * grid->size[axis],
                                view->box->dual[axis]);
    return row->source * row->weight[0] * row->weight[1] * value;
}

/** For each state, displaced atom and TES_ATM_MESH_ITEMS: does the task on one row. The second
 *  state's energy exceeds the first's by half the change in charge times the sum of the potentials.
 */
TES_PASS(atm_mesh_row)
{
    const tes_atm_tables *tables = &args->tables;
    const int state = item / TES_ATM_MESH_ITEMS / tables->displaced,
              place = item / TES_ATM_MESH_ITEMS % tables->displaced;
    tes_window_row row;
    const bool exists =
        tes_find_window_row(view, args, state, place, item % TES_ATM_MESH_ITEMS, &row);
    tes_dvec force = {0, 0, 0};
    if (args->task == TES_SPREADS) {
        if (!exists) return;
        tes_spread_window_row(view, &args->grid, &row, 1.0, (tes_real *)args->charges[state]);
        if (state == 0 && args->is_difference)
            tes_spread_window_row(view, &args->grid, &row, -1.0, (tes_real *)args->charges[1]);
        return;
    }
    const bool of_both = args->task == TES_ADDS_ENERGY;
    const double of_first = (of_both || state == 0) + (of_both || state == 1) * args->is_difference,
                 of_second = of_both || state == 1;
    const double energy =
        exists ? TES_AS_REAL(tes_gather_window_row)(view, args, &row, of_first, of_second, &force)
               : 0;
    TES_CONVERGE_WARP();
    if (of_both)
        tes_add_atm_energy(view, tables, 1, item, (state - 0.5) * energy);
    else
        tes_push_atm_place(view, tables, state, place,
                           tes_scale(tables->result->weight[state], force));
}

#endif
