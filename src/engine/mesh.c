#include "engine/mesh.h"

#include <stdlib.h>

/* How far atoms typically move between repartitions, in nm. Those that pass a tile's spare cells
 * are still spread, but slowly. */
static const double TYPICAL_TRAVEL = 0.1;

/* Enough tiles to occupy a GPU several times over. */
static const double ENOUGH_TILES = 500;

static tes_tiling choose_tiling(const tes_local *local, const tes_mesh_split *split)
{
    const tes_domain *domain = &local->domain;
    tes_tiling tiling;
    int cells[3];
    double finest = INFINITY;
    for (int axis = 0; axis < 3; axis++) {
        const int size = split->size[axis], place = domain->place[axis];
        tiling.first[axis] = (int)floor(tes_domain_wall(domain, axis, place) * size);
        cells[axis] =
            (int)ceil(tes_domain_wall(domain, axis, place + 1) * size) - tiling.first[axis];
        finest = fmin(finest, tes_box_height(&domain->box, axis) / size);
    }
    tiling.spare =
        (int)fmin(ceil((local->model->group_radius + TYPICAL_TRAVEL) / finest - 0.25), 4);
    const int widest = TES_TILE_POINTS - 2 * tiling.spare - (split->order - 1);
    const double wanted = cbrt((double)cells[0] * cells[1] * cells[2] / ENOUGH_TILES);
    tiling.edge = tes_clamp((int)wanted, 4, widest);
    for (int axis = 0; axis < 3; axis++)
        tiling.count[axis] = (cells[axis] + tiling.edge - 1) / tiling.edge;
    return tiling;
}

static double largest_weight(const tes_window *window, const tes_model *model)
{
    double peak = 0;
    for (int sample = 0; sample <= 16; sample++) {
        double weight[TES_WINDOW_ORDER];
        tes_window_weights(window, window->order, sample / 16.0 - 0.5, weight);
        for (int k = 0; k < window->order; k++) peak = fmax(peak, fabs(weight[k]));
    }
    return 1.01 * model->largest_charge * peak * peak * peak;
}

static int row_modes(const tes_fft_shape *shape)
{
    return shape->size[0] * shape->rows * (shape->size[2] / 2 + 1);
}

static void compute_influence(tes_mesh *mesh, tes_local *local, const tes_scheme *scheme,
                              int first_row)
{
    tes_backend *backend = local->backend;
    const tes_fft_shape *shape = &mesh->shape;
    mesh->influence = tes_reserve_reals(backend, NULL, row_modes(shape));
    tes_influence_args args = {.first_row = first_row,
                               .rows = shape->rows,
                               .spectrum = scheme->spectrum,
                               .influence = mesh->influence};
    for (int axis = 0; axis < 3; axis++) {
        const size_t size = (size_t)scheme->size[axis];
        double *modulus = tes_allocate(size, sizeof *modulus);
        tes_scheme_moduli(scheme, axis, modulus);
        args.size[axis] = scheme->size[axis];
        args.modulus[axis] = tes_upload(backend, modulus, size * sizeof *modulus);
        free(modulus);
    }
    tes_each(local, TES_PASS_influence, &args, row_modes(shape));
}

/* A whole grid keeps its size, and so its arrays, on which the transforms depend. */
static void fit_grid(tes_mesh *mesh, tes_local *local)
{
    tes_backend *backend = local->backend;
    tes_grid *grid = &mesh->grid;
    grid->brick = tes_brick_of(&mesh->split, &local->domain);
    grid->tiling = choose_tiling(local, &mesh->split);
    const int *tiles = grid->tiling.count;
    grid->tile_start = TES_RESERVE(backend, mesh->tile_start, tiles[0] * tiles[1] * tiles[2] + 1);
    if (!mesh->active) return;

    const int64_t points = tes_brick_points(&grid->brick);
    grid->charges = tes_reserve_reals(backend, grid->charges, points);
    grid->potential = tes_reserve_reals(backend, grid->potential, points);
    backend->ops->zero(backend, grid->charges, (size_t)points * backend->real_bytes);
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

tes_mesh tes_mesh_make(tes_local *local, const tes_layout *layout)
{
    const tes_scheme *scheme = &layout->scheme;
    tes_mesh mesh = {
        .grid = {.size = {scheme->size[0], scheme->size[1], scheme->size[2]},
                 .window = scheme->window,
                 .largest_weight = largest_weight(&scheme->window, local->model)},
        .active = layout->has_mesh,
        .split = layout->split,
    };
    fit_grid(&mesh, local);
    if (!mesh.active) return mesh;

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
    compute_influence(&mesh, local, scheme, first_row);
    return mesh;
}

void tes_mesh_refit(tes_mesh *mesh, tes_local *local)
{
    fit_grid(mesh, local);
    if (mesh->split.slabs > 0)
        tes_slabs_plan(&mesh->slabs, local, &mesh->split, &mesh->shape, &mesh->grid);
}

static void solve(const tes_mesh *mesh, tes_local *local, bool with_energy)
{
    TES_EACH(local, solve, row_modes(&mesh->shape), mesh->shape.size[2], mesh->influence,
             mesh->shape.by_row, with_energy ? local->model->force_count : -1);
}

static void convolve_whole(const tes_mesh *mesh, tes_local *local, bool with_energy,
                           tes_profile *profile)
{
    tes_backend *backend = local->backend;
    if (tes_domain_exchanges(&local->domain)) {
        tes_sum(backend, mesh->grid.charges, mesh->shape.charges,
                (int)tes_brick_points(&mesh->grid.brick), backend->real_bytes);
        tes_profile_mark(profile, TES_PHASE_MESH_EXCHANGE);
    }
    if (!with_energy && backend->ops->convolve &&
        backend->ops->convolve(backend, &mesh->shape, mesh->influence))
        return;
    backend->ops->fft(backend, mesh->fft, TES_FFT_FORWARD);
    solve(mesh, local, with_energy && local->domain.rank == 0);
    backend->ops->fft(backend, mesh->fft, TES_FFT_BACKWARD);
}

static void convolve_slabs(const tes_mesh *mesh, tes_local *local, bool with_energy,
                           tes_profile *profile)
{
    tes_backend *backend = local->backend;
    tes_slabs_sum_charges(&mesh->slabs, local);
    tes_profile_mark(profile, TES_PHASE_MESH_EXCHANGE);
    backend->ops->fft(backend, mesh->fft, TES_FFT_FORWARD);
    tes_profile_mark(profile, TES_PHASE_CONVOLVE);
    tes_slabs_to_rows(&mesh->slabs, local);
    tes_profile_mark(profile, TES_PHASE_MESH_EXCHANGE);
    backend->ops->fft(backend, mesh->fft, TES_FFT_ROWS_FORWARD);
    solve(mesh, local, with_energy);
    backend->ops->fft(backend, mesh->fft, TES_FFT_ROWS_BACKWARD);
    tes_profile_mark(profile, TES_PHASE_CONVOLVE);
    tes_slabs_to_planes(&mesh->slabs, local);
    tes_profile_mark(profile, TES_PHASE_MESH_EXCHANGE);
    backend->ops->fft(backend, mesh->fft, TES_FFT_BACKWARD);
}

void tes_mesh_solve(const tes_mesh *mesh, tes_local *local, bool with_energy, tes_profile *profile)
{
    if (!mesh->active) return;
    local->backend->ops->spread(local->backend, &local->view, &mesh->grid, local->owned);
    tes_profile_mark(profile, TES_PHASE_SPREAD);
    (mesh->shape.whole ? convolve_whole : convolve_slabs)(mesh, local, with_energy, profile);
    tes_profile_mark(profile, TES_PHASE_CONVOLVE);
}

void tes_mesh_apply(const tes_mesh *mesh, tes_local *local, tes_profile *profile)
{
    if (!mesh->active) return;
    if (!mesh->shape.whole) {
        tes_slabs_deal_potential(&mesh->slabs, local);
        tes_profile_mark(profile, TES_PHASE_MESH_EXCHANGE);
    }
    local->backend->ops->gather(local->backend, &local->view, &mesh->grid, local->owned);
    tes_profile_mark(profile, TES_PHASE_GATHER);
}

void tes_mesh_free(tes_mesh *mesh, tes_backend *backend)
{
    if (mesh->fft) backend->ops->fft_destroy(backend, mesh->fft);
    tes_slabs_free(&mesh->slabs);
}
