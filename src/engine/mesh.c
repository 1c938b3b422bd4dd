#include "engine/mesh.h"

#include <stdlib.h>

#include "engine/tiling.h"
#include "pass/layers.h"

static double largest_weight(const tes_window *window, double largest_source)
{
    double peak = 0;
    for (int sample = 0; sample <= 16; sample++) {
        double weight[TES_WINDOW_ORDER];
        tes_window_weights(window, window->order, sample / 16.0 - 0.5, weight);
        for (int k = 0; k < window->order; k++) peak = fmax(peak, fabs(weight[k]));
    }
    return 1.01 * largest_source * peak * peak * peak;
}

static int row_modes(const tes_fft_shape *shape)
{
    return shape->size[0] * shape->rows * (shape->size[2] / 2 + 1);
}

static tes_influence_args describe_modes(const tes_mesh *mesh, tes_backend *backend, int first_row)
{
    const tes_scheme *scheme = mesh->scheme;
    tes_influence_args modes = {.first_row = first_row,
                                .rows = mesh->shape.rows,
                                .spectrum = scheme->spectrum,
                                .influence =
                                    tes_reserve_reals(backend, NULL, row_modes(&mesh->shape)),
                                .mode = mesh->shape.by_row};
    for (int axis = 0; axis < 3; axis++) {
        const size_t size = (size_t)scheme->size[axis];
        double *modulus = tes_allocate(size, sizeof *modulus);
        tes_scheme_moduli(scheme, axis, modulus);
        modes.size[axis] = scheme->size[axis];
        modes.waves[axis] = scheme->waves[axis];
        modes.modulus[axis] = tes_upload(backend, modulus, size * sizeof *modulus);
        free(modulus);
    }
    return modes;
}

static void clear_charges(const tes_grid *grid, tes_backend *backend)
{
    backend->ops->zero(backend, grid->charges,
                       (size_t)tes_brick_points(&grid->brick) * backend->real_bytes);
}

/* The grain is for 16 times what a point would hold if every source were the largest, and none
 * cancelled. */
void tes_mesh_follow_sources(tes_mesh *mesh, const tes_local *local)
{
    tes_grid *grid = &mesh->grid;
    const double largest = tes_scheme_sources(mesh->scheme, local->model)->largest;
    const double mean =
        mesh->atoms_per_cell * pow(tes_window_transform(&grid->window, 0), 3) * largest;
    grid->largest_weight = largest_weight(&grid->window, largest);
    const int range =
        (int)ceil(log2(fmin(fmax(16 * (fabs(mean) + grid->largest_weight), 1e-20), 1e20)));
    grid->grain = tes_grain_of(range - tes_digits_of(local->backend->real_bytes));
}

/* A whole grid keeps its size, and so its arrays, on which the transforms depend. */
static void fit_grid(tes_mesh *mesh, tes_local *local, const tes_tiling *tiling)
{
    tes_backend *backend = local->backend;
    tes_grid *grid = &mesh->grid;
    grid->brick = tes_brick_of(&mesh->split, &local->domain);
    tes_lay_over_tiles(local->model, tiling, grid);
    const double cell =
        tes_box_volume(&local->model->box) / grid->size[0] / grid->size[1] / grid->size[2];
    mesh->atoms_per_cell = local->model->structure.density * cell;
    tes_mesh_follow_sources(mesh, local);
    grid->charges = tes_reserve_reals(backend, grid->charges, tes_brick_points(&grid->brick));
    grid->potential = tes_reserve_reals(backend, grid->potential, tes_brick_points(&grid->brick));
    clear_charges(grid, backend);
}

/* The ranks' charges are summed into the potential, so that a rank without atoms has none to clear.
 */
static tes_fft_shape whole_shape(const tes_grid *grid, tes_local *local)
{
    const int *size = grid->size;
    void *modes =
        tes_reserve_reals(local->backend, NULL, 2 * (int64_t)size[0] * size[1] * (size[2] / 2 + 1));
    return (tes_fft_shape){
        .size = {size[0], size[1], size[2]},
        .whole = true,
        .planes = size[0],
        .rows = size[1],
        .charges = tes_domain_exchanges(&local->domain) ? grid->potential : grid->charges,
        .potential = grid->potential,
        .by_plane = modes,
        .by_row = modes,
    };
}

static tes_fft_shape slab_shape(const tes_mesh_split *split, int slab, tes_backend *backend)
{
    const int *size = split->size;
    const int64_t line = 2 * (int64_t)(size[2] / 2 + 1);
    tes_fft_shape shape = {.size = {size[0], size[1], size[2]},
                           .planes = tes_slab_share(split, 0, slab).count,
                           .rows = tes_slab_share(split, 1, slab).count};
    const int64_t points = (int64_t)shape.planes * size[1] * size[2];
    shape.charges = tes_reserve_reals(backend, NULL, points);
    shape.potential = tes_reserve_reals(backend, NULL, points);
    backend->ops->zero(backend, shape.charges, (size_t)points * backend->real_bytes);
    shape.by_plane = tes_reserve_reals(backend, NULL, line * shape.planes * size[1]);
    shape.by_row = tes_reserve_reals(backend, NULL, line * size[0] * shape.rows);
    return shape;
}

tes_mesh tes_mesh_make(tes_local *local, const tes_layout *layout, int number,
                       const tes_tiling *tiling)
{
    const tes_scheme *scheme = &layout->scheme[number];
    tes_mesh mesh = {
        .scheme = scheme,
        .grid = {.size = {scheme->size[0], scheme->size[1], scheme->size[2]},
                 .window = scheme->window},
        .split = tes_layout_split(local->model, layout, number),
    };
    fit_grid(&mesh, local, tiling);

    int first_row = 0;
    if (mesh.split.slabs == 0) {
        mesh.shape = whole_shape(&mesh.grid, local);
    } else {
        const int slab = tes_slab_held(&mesh.split, local->domain.ranks, local->domain.rank);
        mesh.shape = slab_shape(&mesh.split, slab, local->backend);
        first_row = tes_slab_share(&mesh.split, 1, slab).first;
        tes_slabs_plan(&mesh.slabs, local, &mesh.split, &mesh.shape, &mesh.grid);
    }
    mesh.fft = local->backend->ops->fft_create(local->backend, &mesh.shape);
    mesh.modes = describe_modes(&mesh, local->backend, first_row);
    tes_mesh_follow_box(&mesh, local);
    return mesh;
}

void tes_mesh_refit(tes_mesh *mesh, tes_local *local, const tes_mesh_split *split,
                    const tes_tiling *tiling)
{
    mesh->split = *split;
    fit_grid(mesh, local, tiling);
    if (mesh->split.slabs > 0)
        tes_slabs_plan(&mesh->slabs, local, &mesh->split, &mesh->shape, &mesh->grid);
}

void tes_mesh_follow_box(const tes_mesh *mesh, tes_local *local)
{
    tes_each(local, TES_PASS_influence, &mesh->modes, row_modes(&mesh->shape));
}

void tes_mesh_take_atoms(tes_mesh *mesh, tes_local *local)
{
    const bool attraction = mesh->scheme->spectrum.kind == TES_DISPERSION;
    if (mesh->scheme->layer == 0 && !attraction) return;
    mesh->source = tes_reserve_reals(local->backend, mesh->source, local->owned);
    TES_EACH(local, source, local->owned, tes_local_natures(local, mesh->scheme->layer), attraction,
             mesh->source);
}

static tes_view view_of(const tes_mesh *mesh, const tes_local *local)
{
    tes_view view = local->view;
    if (mesh->source) view.charge = mesh->source;
    return view;
}

static void solve(const tes_mesh *mesh, tes_local *local, unsigned yields)
{
    const int modes = row_modes(&mesh->shape),
              force = local->model->layer[mesh->scheme->layer].settings.force;
    if (yields & TES_VIRIALS) tes_each(local, TES_PASS_mode_virial, &mesh->modes, modes);
    TES_EACH(local, solve, modes, mesh->shape.size[2], mesh->modes.influence, mesh->shape.by_row,
             yields & TES_ENERGIES ? tes_account_of(force, true) : -1);
}

static void convolve_whole(const tes_mesh *mesh, tes_local *local, unsigned yields,
                           tes_profile *profile)
{
    tes_backend *backend = local->backend;
    if (tes_domain_exchanges(&local->domain)) {
        tes_sum(backend, mesh->grid.charges, mesh->shape.charges,
                (int)tes_brick_points(&mesh->grid.brick), backend->real_bytes);
        tes_profile_mark(profile, TES_PHASE_MESH_EXCHANGE);
    }
    if (yields || !backend->ops->convolve ||
        !backend->ops->convolve(backend, &mesh->shape, mesh->modes.influence)) {
        backend->ops->fft(backend, mesh->fft, TES_FFT_FORWARD);
        solve(mesh, local, local->domain.rank == 0 ? yields : 0);
        backend->ops->fft(backend, mesh->fft, TES_FFT_BACKWARD);
    }
    tes_profile_mark(profile, TES_PHASE_CONVOLVE);
}

static void convolve_slabs(const tes_mesh *mesh, tes_local *local, unsigned yields,
                           tes_profile *profile)
{
    tes_backend *backend = local->backend;
    tes_slabs_sum_charges(&mesh->slabs, local, mesh->grid.grain);
    tes_profile_mark(profile, TES_PHASE_MESH_EXCHANGE);
    backend->ops->fft(backend, mesh->fft, TES_FFT_FORWARD);
    tes_profile_mark(profile, TES_PHASE_CONVOLVE);
    tes_slabs_to_rows(&mesh->slabs, local);
    tes_profile_mark(profile, TES_PHASE_MESH_EXCHANGE);
    backend->ops->fft(backend, mesh->fft, TES_FFT_ROWS_FORWARD);
    solve(mesh, local, yields);
    backend->ops->fft(backend, mesh->fft, TES_FFT_ROWS_BACKWARD);
    tes_profile_mark(profile, TES_PHASE_CONVOLVE);
    tes_slabs_to_planes(&mesh->slabs, local);
    tes_profile_mark(profile, TES_PHASE_MESH_EXCHANGE);
    backend->ops->fft(backend, mesh->fft, TES_FFT_BACKWARD);
    tes_profile_mark(profile, TES_PHASE_CONVOLVE);
    tes_slabs_deal_potential(&mesh->slabs, local);
    tes_profile_mark(profile, TES_PHASE_MESH_EXCHANGE);
}

void tes_queue_mesh(const tes_mesh *mesh, tes_local *local, unsigned yields, tes_profile *profile)
{
    const tes_view view = view_of(mesh, local);
    local->backend->ops->spread(local->backend, &view, &mesh->grid, local->owned);
    tes_profile_mark(profile, TES_PHASE_SPREAD);
    (mesh->shape.whole ? convolve_whole : convolve_slabs)(mesh, local, yields, profile);
    if (yields & TES_POTENTIALS) {
        TES_EACH_IN(local, &view, potential, local->owned, mesh->grid,
                    tes_scheme_self_potential(mesh->scheme),
                    tes_scheme_background_potential(mesh->scheme, local->model));
        clear_charges(&mesh->grid, local->backend);
    } else {
        local->backend->ops->gather(local->backend, &view, &mesh->grid, local->owned);
    }
    tes_profile_mark(profile, TES_PHASE_GATHER);
}

void tes_mesh_free(tes_mesh *mesh, tes_backend *backend)
{
    if (!mesh->fft) return;
    backend->ops->fft_destroy(backend, mesh->fft);
    const tes_fft_shape *shape = &mesh->shape;
    const void *const always[] = {mesh->grid.charges,     mesh->grid.potential,
                                  mesh->source,           shape->by_plane,
                                  mesh->modes.influence,  mesh->modes.modulus[0],
                                  mesh->modes.modulus[1], mesh->modes.modulus[2]};
    void *const if_split[] = {shape->charges, shape->potential, shape->by_row, mesh->slabs.piece,
                              mesh->slabs.buffer};
    for (int k = 0; k < TES_COUNT_OF(always); k++) tes_release(backend, (void *)always[k]);
    for (int k = 0; k < TES_COUNT_OF(if_split) && !shape->whole; k++)
        tes_release(backend, if_split[k]);
    tes_slabs_free(&mesh->slabs);
}
