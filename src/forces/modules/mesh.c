#include "forces/modules/mesh.h"

#include <string.h>

#include "forces/sums.h"
#include "kernels/pass/nb_sets.h"
#include "plan/rehearsal.h"
#include "plan/tiling.h"

typedef struct {
    tes_mesh mesh;
    /* For sources of 1, when the grid was last fitted: a point's mean, and the window's
     * highest weight along an axis. */
    double mean_weight, peak;
    void *source;         /* What each owned atom spreads, unless that is the view's charge. */
    void *impulse_source; /* What it gathers an impulse with, if the plan has those. */
} sourced_mesh;

static double peak_of(const tes_window *window)
{
    double peak = 0;
    for (int sample = 0; sample <= 16; sample++) {
        double weight[TES_WINDOW_ORDER];
        tes_window_weights(window, window->order, sample / 16.0 - 0.5, weight);
        for (int k = 0; k < window->order; k++) peak = fmax(peak, fabs(weight[k]));
    }
    return peak;
}

static void clear_charges(const tes_grid *grid, tes_backend *backend)
{
    backend->ops->zero(backend, grid->charges,
                       (size_t)tes_brick_points(&grid->brick) * backend->real_bytes);
}

/* Scales the grid's sums to the model's largest source. The quantum is for 16 times what a point
 * would hold if every source were the largest, and none cancelled. */
static void follow_sources(sourced_mesh *own, const tes_local *local)
{
    tes_grid *grid = &own->mesh.grid;
    const double largest = tes_ewald_sources(own->mesh.ewald, local->model)->largest;
    const double mean = own->mean_weight * largest;
    grid->largest_weight = 1.01 * largest * own->peak * own->peak * own->peak;
    const int range =
        (int)ceil(log2(fmin(fmax(16 * (fabs(mean) + grid->largest_weight), 1e-20), 1e20)));
    grid->quantum = tes_quantum_of(range - tes_digits_of(local->backend->real_bytes));
}

static void fit_grid(sourced_mesh *own, tes_local *local, const tes_tiling *tiling)
{
    tes_backend *backend = local->backend;
    tes_grid *grid = &own->mesh.grid;
    grid->brick = tes_brick_of(&own->mesh.split, &local->domain);
    tes_lay_over_tiles(local->model, tiling, grid);
    const double cell =
        tes_box_volume(&local->model->box) / grid->size[0] / grid->size[1] / grid->size[2];
    own->mean_weight =
        local->model->structure.density * cell * pow(tes_window_transform(&grid->window, 0), 3);
    own->peak = peak_of(&grid->window);
    follow_sources(own, local);
    grid->charges = tes_reserve_reals(backend, grid->charges, tes_brick_points(&grid->brick));
    grid->potential = tes_reserve_reals(backend, grid->potential, tes_brick_points(&grid->brick));
    clear_charges(grid, backend);
}

static void release(sourced_mesh *own, tes_backend *backend)
{
    tes_mesh *mesh = &own->mesh;
    if (mesh->state) tes_mesh_solver_for(&mesh->split)->destroy(mesh, backend);
    tes_release(backend, mesh->grid.charges);
    tes_release(backend, mesh->grid.potential);
    tes_release(backend, own->source);
    tes_release(backend, own->impulse_source);
    *own = (sourced_mesh){0};
}

/* Suits a mesh to the domains and the tiles. One whose size has followed the box is made anew. */
static void plan_mesh(tes_forces *forces, sourced_mesh *own, int number)
{
    tes_mesh *mesh = &own->mesh;
    const tes_ewald_params *ewald = &forces->plan->ewald[number];
    if (memcmp(mesh->grid.size, ewald->size, sizeof ewald->size) != 0) {
        release(own, forces->backend);
        mesh->ewald = ewald;
        mesh->grid = (tes_grid){.size = {ewald->size[0], ewald->size[1], ewald->size[2]},
                                .window = ewald->window};
    }
    mesh->split = tes_plan_mesh_split(forces->model, forces->plan, number);
    fit_grid(own, forces->local, &forces->partition->tiling);
    tes_mesh_solver_for(&mesh->split)->plan(mesh, forces->local);
}

static void *scaled_sources(const tes_ewald_params *ewald, tes_local *local, double scale,
                            void *array)
{
    array = tes_reserve_reals(local->backend, array, local->owned);
    TES_EACH_COUNTED(local, source, tes_owned_count(local),
                     tes_local_nb_params(local, ewald->nb_set),
                     ewald->greens_function.kind == TES_DISPERSION, scale, array);
    return array;
}

static void load_sources(sourced_mesh *own, const tes_forces *forces)
{
    const tes_ewald_params *ewald = own->mesh.ewald;
    if (ewald->nb_set != 0 || ewald->greens_function.kind == TES_DISPERSION)
        own->source = scaled_sources(ewald, forces->local, 1, own->source);
    if (forces->plan->mesh_every > 1)
        own->impulse_source =
            scaled_sources(ewald, forces->local, forces->plan->mesh_every, own->impulse_source);
}

static tes_view view_for(const tes_forces *forces, const sourced_mesh *own)
{
    tes_view view = forces->local->view;
    if (own->source) view.charge = own->source;
    return view;
}

static void queue_mesh(tes_forces *forces, const sourced_mesh *own,
                       const tes_force_request *request)
{
    const unsigned outputs = request->outputs;
    const tes_mesh *mesh = &own->mesh;
    tes_local *local = forces->local;
    tes_view view = view_for(forces, own);
    forces->backend->ops->spread(forces->backend, &view, &mesh->grid, tes_owned_count(local));
    if (tes_rehearsal_omits_mesh(forces->plan, (int)(mesh->ewald - forces->plan->ewald)))
        clear_charges(&mesh->grid, forces->backend);
    tes_profile_mark(forces->profile, TES_PHASE_SPREAD);
    tes_mesh_solver_for(&mesh->split)->solve(mesh, local, outputs, forces->profile);
    if (outputs & TES_POTENTIALS) {
        TES_EACH_IN(local, &view, potential, local->owned, mesh->grid,
                    tes_ewald_self_potential(mesh->ewald),
                    tes_ewald_background_potential(mesh->ewald, forces->model));
        clear_charges(&mesh->grid, forces->backend);
    } else if (request->mesh_part == TES_NO_MESH_FORCES) {
        clear_charges(&mesh->grid, forces->backend);
    } else {
        if (request->mesh_part == TES_MESH_IMPULSE) view.charge = own->impulse_source;
        forces->backend->ops->gather(forces->backend, &view, &mesh->grid, tes_owned_count(local));
    }
    tes_profile_mark(forces->profile, TES_PHASE_GATHER);
}

/* The module's data is an array with an element for each of the plan's meshes, and then one for
 * each's second state, which only those inside an ATMForce use. That module evaluates these. */
static void *create(tes_forces *forces, TES_UNUSED const tes_force_setup *setup)
{
    const int meshes = forces->plan->meshes;
    return meshes > 0 ? tes_allocate(2 * (size_t)meshes, sizeof(sourced_mesh)) : NULL;
}

static bool is_in_atm(const tes_forces *forces, int number)
{
    const tes_model *model = forces->model;
    return model->forces[model->nb_set[forces->plan->ewald[number].nb_set].settings.force].atm;
}

static void repartition(tes_forces *forces, void *self)
{
    for (int k = 0; k < forces->plan->meshes; k++) load_sources((sourced_mesh *)self + k, forces);
}

static void changed(tes_forces *forces, void *self, tes_force_change what)
{
    const int meshes = forces->plan->meshes;
    for (int k = 0; k < 2 * meshes; k++) {
        sourced_mesh *own = (sourced_mesh *)self + k;
        if (k >= meshes && !is_in_atm(forces, k - meshes)) continue;
        if (what == TES_CHANGED_DOMAINS) plan_mesh(forces, own, k % meshes);
        if (what == TES_CHANGED_BOX)
            tes_mesh_solver_for(&own->mesh.split)->follow_box(&own->mesh, forces->local);
        if (what != TES_CHANGED_NB_PARAMS) continue;
        follow_sources(own, forces->local);
        if (k < meshes) load_sources(own, forces);
    }
}

static bool counts(const tes_forces *forces, const tes_ewald_params *ewald)
{
    return tes_group_counts(forces, forces->model->nb_set[ewald->nb_set].settings.reciprocal_group);
}

static void enqueue(tes_forces *forces, void *self, tes_force_stage stage,
                    const tes_force_request *request)
{
    if (stage != TES_STAGE_LONG_RANGE) return;
    if (request->mesh_part == TES_NO_MESH_FORCES && !request->outputs) return;
    for (int k = 0; k < forces->plan->meshes; k++) {
        const tes_ewald_params *ewald = &forces->plan->ewald[k];
        if (!counts(forces, ewald)) continue;
        if (!tes_evaluates_nb_set(forces, ewald->nb_set) || is_in_atm(forces, k)) continue;
        if (request->skipped_parts & tes_mesh_part_of_set(ewald->nb_set)) continue;
        const bool has_wanted_charges =
            ewald->nb_set == request->nb_set && ewald->greens_function.kind != TES_DISPERSION;
        if (has_wanted_charges || !(request->outputs & TES_POTENTIALS))
            queue_mesh(forces, (const sourced_mesh *)self + k, request);
    }
}

/* Each source's energy with itself, and that of a net source with its neutralising background. */
static void add_constant_terms(tes_forces *forces, TES_UNUSED void *self, double *sums)
{
    const tes_model *model = forces->model;
    for (int k = 0; k < forces->plan->meshes; k++) {
        const tes_ewald_params *ewald = &forces->plan->ewald[k];
        if (!counts(forces, ewald)) continue;
        if (!tes_evaluates_nb_set(forces, ewald->nb_set)) continue;
        const tes_moments *sources = tes_ewald_sources(ewald, model);
        const int index = tes_energy_index(model->nb_set[ewald->nb_set].settings.force, true);
        sums[index] += tes_ewald_self_potential(ewald) * sources->squares / 2;
        tes_add_uniform_energy(sums, index,
                               tes_ewald_background_potential(ewald, model) * sources->sum / 2);
    }
}

static void destroy(tes_forces *forces, void *self)
{
    for (int k = 0; k < 2 * forces->plan->meshes; k++)
        release((sourced_mesh *)self + k, forces->backend);
}

const tes_force_module TES_MESH_MODULE = {.create = create,
                                          .repartition = repartition,
                                          .changed = changed,
                                          .enqueue = enqueue,
                                          .add_constant_terms = add_constant_terms,
                                          .destroy = destroy,
                                          .stores_counts = true,
                                          .serves_nb_sets = true};

const tes_mesh *tes_mesh_of(const tes_forces *forces, int number)
{
    return &((const sourced_mesh *)tes_module_data(forces, &TES_MESH_MODULE))[number].mesh;
}

const tes_mesh *tes_second_mesh_of(const tes_forces *forces, int number)
{
    return tes_mesh_of(forces, forces->plan->meshes + number);
}

tes_view tes_view_for_mesh(const tes_forces *forces, int number)
{
    return view_for(forces,
                    (const sourced_mesh *)tes_module_data(forces, &TES_MESH_MODULE) + number);
}
