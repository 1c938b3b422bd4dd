#include "engine/mesh.h"

#include <stdlib.h>

/* Keeps every count of reals on a rank, complex ones too, within 32 bits. */
static const double MOST_POINTS_PER_RANK = 1e9;

/* How far atoms typically move between repartitions, in nm. Those that pass a tile's spare cells
 * are still spread, but slowly. */
static const double TYPICAL_TRAVEL = 0.1;

/* Enough tiles to occupy a GPU several times over. */
static const double ENOUGH_TILES = 500;

tes_status tes_mesh_check(const tes_scheme *scheme, const tes_domain *domain, tes_error *err)
{
    const int *size = scheme->size;
    const double planes = ceil((double)size[0] / domain->ranks) * size[1];
    const double rows = ceil((double)size[1] / domain->ranks) * size[0];
    if (fmax(planes, rows) * size[2] > MOST_POINTS_PER_RANK)
        return TES_FAIL(err, TES_EINPUT,
                        "the mesh of %d x %d x %d points is past the limit of %g for each rank; "
                        "use more ranks, a smaller box or a larger ewaldTolerance",
                        size[0], size[1], size[2], MOST_POINTS_PER_RANK);
    return TES_OK;
}

static tes_tiling choose_tiling(const tes_local *local, const tes_scheme *scheme)
{
    const tes_domain *domain = &local->domain;
    tes_tiling tiling;
    int cells[3];
    double finest = INFINITY;
    for (int axis = 0; axis < 3; axis++) {
        const int size = scheme->size[axis], place = domain->place[axis];
        tiling.first[axis] = (int)floor(tes_domain_wall(domain, axis, place) * size);
        cells[axis] =
            (int)ceil(tes_domain_wall(domain, axis, place + 1) * size) - tiling.first[axis];
        finest = fmin(finest, tes_box_height(&domain->box, axis) / size);
    }
    tiling.spare =
        (int)fmin(ceil((local->model->group_radius + TYPICAL_TRAVEL) / finest - 0.25), 4);
    const int widest = TES_TILE_POINTS - 2 * tiling.spare - (scheme->window.order - 1);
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

static void compute_influence(tes_mesh *mesh, tes_local *local, const tes_scheme *scheme)
{
    tes_backend *backend = local->backend;
    const tes_fft_shape *shape = &mesh->slabs.shape;
    mesh->influence = tes_reserve_reals(backend, NULL, row_modes(shape));
    tes_influence_args args = {.first_row = mesh->slabs.first_row,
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

tes_mesh tes_mesh_make(tes_local *local, const tes_scheme *scheme, double travel)
{
    tes_backend *backend = local->backend;
    const double margin = local->model->group_radius + travel;
    const int *size = scheme->size;
    tes_mesh mesh = {.active = local->model->charge_squares > 0};
    tes_grid *grid = &mesh.grid;
    *grid = (tes_grid){
        .size = {size[0], size[1], size[2]},
        .brick = tes_brick_of(&local->domain, size, scheme->window.order, margin),
        .tiling = choose_tiling(local, scheme),
        .window = scheme->window,
        .largest_weight = largest_weight(&scheme->window, local->model),
    };
    const int *tiles = grid->tiling.count;
    grid->tile_start = TES_RESERVE(backend, mesh.tile_start, tiles[0] * tiles[1] * tiles[2] + 1);
    if (!mesh.active) return mesh;

    const int64_t points = tes_brick_points(&grid->brick);
    grid->charges = tes_reserve_reals(backend, NULL, points);
    grid->potential = tes_reserve_reals(backend, NULL, points);
    backend->ops->zero(backend, grid->charges, (size_t)points * backend->real_bytes);
    mesh.slabs = tes_slabs_make(local, grid, margin);
    mesh.fft = backend->ops->fft_create(backend, &mesh.slabs.shape);
    compute_influence(&mesh, local, scheme);
    return mesh;
}

void tes_mesh_spread(const tes_mesh *mesh, tes_local *local)
{
    local->backend->ops->spread(local->backend, &local->view, &mesh->grid, local->owned);
}

void tes_mesh_convolve(const tes_mesh *mesh, tes_local *local, bool with_energy)
{
    tes_backend *backend = local->backend;
    const tes_slabs *slabs = &mesh->slabs;
    const tes_fft_shape *shape = &slabs->shape;
    if (!with_energy && backend->ops->convolve &&
        backend->ops->convolve(backend, shape, mesh->influence))
        return;
    if (!shape->whole) tes_slabs_sum_charges(slabs, local);
    backend->ops->fft(backend, mesh->fft, TES_FFT_FORWARD);
    if (!shape->whole) {
        tes_slabs_to_rows(slabs, local);
        backend->ops->fft(backend, mesh->fft, TES_FFT_ROWS_FORWARD);
    }
    TES_EACH(local, solve, row_modes(shape), shape->size[2], mesh->influence, shape->by_row,
             with_energy ? local->model->force_count : -1);
    if (!shape->whole) {
        backend->ops->fft(backend, mesh->fft, TES_FFT_ROWS_BACKWARD);
        tes_slabs_to_planes(slabs, local);
    }
    backend->ops->fft(backend, mesh->fft, TES_FFT_BACKWARD);
    if (!shape->whole) tes_slabs_deal_potential(slabs, local);
}

void tes_mesh_gather(const tes_mesh *mesh, tes_local *local)
{
    local->backend->ops->gather(local->backend, &local->view, &mesh->grid, local->owned);
}

void tes_mesh_free(tes_mesh *mesh, tes_backend *backend)
{
    if (mesh->fft) backend->ops->fft_destroy(backend, mesh->fft);
    tes_slabs_free(&mesh->slabs);
}
