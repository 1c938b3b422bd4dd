#include "decomp/slabs.h"

#include <stdlib.h>

tes_brick tes_brick_of(const tes_domain *domain, const int size[3], int order, double margin)
{
    tes_brick brick;
    for (int axis = 0; axis < 3; axis++) {
        const double pad = fmin(margin / tes_box_height(&domain->box, axis), 1) + 1e-9;
        const double low = tes_domain_wall(domain, axis, domain->place[axis]) - pad;
        const double high = tes_domain_wall(domain, axis, domain->place[axis] + 1) + pad;
        const int first = (int)floor(low * size[axis]);
        const int extent = (int)floor(high * size[axis]) + order - first;
        brick.origin[axis] = extent < size[axis] ? first : 0;
        brick.extent[axis] = tes_min(extent, size[axis]);
    }
    return brick;
}

/* A run of a brick's planes that lies in one slab. */
typedef struct {
    int slab;
    int in_slab, planes;
} overlap;

static overlap overlap_from(const tes_brick *brick, int in_brick, int size_x, int ranks)
{
    const int x = tes_modulo(brick->origin[0] + in_brick, size_x);
    const int slab = tes_share_of(size_x, ranks, x);
    const int planes =
        tes_min(tes_share_start(size_x, ranks, slab + 1) - x, brick->extent[0] - in_brick);
    return (overlap){slab, x - tes_share_start(size_x, ranks, slab), planes};
}

static tes_message reals_for(const tes_backend *backend, int peer, void *array, int64_t first,
                             int64_t count)
{
    return (tes_message){peer, tes_skip_reals(backend, array, first),
                         (size_t)count * backend->real_bytes};
}

/* A brick's planes are contiguous, so they travel without packing. */
static void plan_own_brick(tes_slabs *slabs, const tes_local *local, const tes_grid *grid)
{
    const tes_brick *brick = &grid->brick;
    for (int plane = 0; plane < brick->extent[0];) {
        const overlap run = overlap_from(brick, plane, grid->size[0], local->domain.ranks);
        const int64_t first = tes_brick_row(brick, plane, 0);
        const int64_t count = tes_brick_row(brick, run.planes, 0);
        TES_APPEND(slabs->charges,
                   reals_for(local->backend, run.slab, grid->charges, first, count));
        TES_APPEND(slabs->potential,
                   reals_for(local->backend, run.slab, grid->potential, first, count));
        plane += run.planes;
    }
}

static int64_t plane_modes(const tes_fft_shape *shape)
{
    return (int64_t)shape->planes * shape->size[1] * (shape->size[2] / 2 + 1);
}

static void plan_own_slab(tes_slabs *slabs, tes_local *local, const tes_grid *grid, double margin)
{
    const tes_domain *domain = &local->domain;
    TES_ARRAY(tes_piece) pieces = {0};
    int64_t points = 0;
    for (int rank = 0; rank < domain->ranks; rank++) {
        const tes_domain other = tes_domain_make(&domain->box, domain->bricks, rank);
        const tes_brick brick = tes_brick_of(&other, grid->size, grid->window.order, margin);
        for (int plane = 0; plane < brick.extent[0];) {
            const overlap run = overlap_from(&brick, plane, grid->size[0], domain->ranks);
            plane += run.planes;
            if (run.slab != domain->rank) continue;
            tes_piece piece = {(int)points, brick};
            piece.brick.origin[0] = run.in_slab;
            piece.brick.extent[0] = run.planes;
            TES_APPEND(pieces, piece);
            TES_APPEND(slabs->as_pieces, (tes_message){.peer = rank});
            points += tes_brick_points(&piece.brick);
        }
    }
    if (points > INT32_MAX) tes_abort("one rank would sum over 2^31 mesh points; use more ranks");

    const int64_t transposed = 2 * plane_modes(&slabs->shape);
    slabs->buffer =
        tes_reserve_reals(local->backend, NULL, points > transposed ? points : transposed);
    for (int64_t k = 0; k < pieces.count; k++)
        slabs->as_pieces.at[k] =
            reals_for(local->backend, slabs->as_pieces.at[k].peer, slabs->buffer,
                      pieces.at[k].first, tes_brick_points(&pieces.at[k].brick));
    slabs->piece = tes_upload(local->backend, pieces.at, (size_t)pieces.count * sizeof *pieces.at);
    slabs->pieces = (int)pieces.count;
    slabs->piece_points = (int)points;
    free(pieces.at);
}

static void plan_transpose(tes_slabs *slabs, const tes_local *local)
{
    const tes_fft_shape *shape = &slabs->shape;
    const int ranks = local->domain.ranks;
    const int64_t line = 2 * (int64_t)(shape->size[2] / 2 + 1);
    for (int rank = 0; rank < ranks; rank++) {
        const int row = tes_share_start(shape->size[1], ranks, rank);
        const int rows = tes_share_start(shape->size[1], ranks, rank + 1) - row;
        const int plane = tes_share_start(shape->size[0], ranks, rank);
        const int planes = tes_share_start(shape->size[0], ranks, rank + 1) - plane;
        TES_APPEND(slabs->as_planes,
                   reals_for(local->backend, rank, slabs->buffer, line * shape->planes * row,
                             line * shape->planes * rows));
        TES_APPEND(slabs->as_rows,
                   reals_for(local->backend, rank, shape->by_row, line * shape->rows * plane,
                             line * shape->rows * planes));
    }
}

tes_slabs tes_slabs_make(tes_local *local, const tes_grid *grid, double margin)
{
    tes_backend *backend = local->backend;
    const int *size = grid->size;
    const int ranks = local->domain.ranks, rank = local->domain.rank;
    tes_slabs slabs = {.first_row = tes_share_start(size[1], ranks, rank)};
    tes_fft_shape *shape = &slabs.shape;
    *shape = (tes_fft_shape){
        .size = {size[0], size[1], size[2]},
        .whole = ranks == 1,
        .planes = tes_share_start(size[0], ranks, rank + 1) - tes_share_start(size[0], ranks, rank),
        .rows = tes_share_start(size[1], ranks, rank + 1) - slabs.first_row,
        .charges = grid->charges,
        .potential = grid->potential,
    };
    shape->by_row = shape->by_plane = tes_reserve_reals(backend, NULL, 2 * plane_modes(shape));
    if (shape->whole) return slabs;

    shape->charges = shape->potential =
        tes_reserve_reals(backend, NULL, (int64_t)shape->planes * size[1] * size[2]);
    shape->by_row =
        tes_reserve_reals(backend, NULL, 2 * (int64_t)size[0] * shape->rows * (size[2] / 2 + 1));
    plan_own_brick(&slabs, local, grid);
    plan_own_slab(&slabs, local, grid, margin);
    plan_transpose(&slabs, local);
    return slabs;
}

static void exchange(tes_local *local, const tes_messages *sends, const tes_messages *receives)
{
    local->backend->ops->exchange(local->backend, sends->at, (int)sends->count, receives->at,
                                  (int)receives->count);
}

static void copy_pieces(const tes_slabs *slabs, tes_local *local, void *slab, bool adding)
{
    const int *size = slabs->shape.size;
    TES_EACH(local, slab_copy, slabs->piece_points, slabs->piece, slabs->pieces,
             {size[0], size[1], size[2]}, slabs->buffer, slab, adding);
}

static void copy_modes(const tes_slabs *slabs, tes_local *local, bool packing)
{
    const tes_fft_shape *shape = &slabs->shape;
    TES_EACH(local, transpose, (int)plane_modes(shape), shape->planes, shape->size[1],
             shape->size[2] / 2 + 1, local->domain.ranks, shape->by_plane, slabs->buffer, packing);
}

void tes_slabs_sum_charges(const tes_slabs *slabs, tes_local *local)
{
    const tes_fft_shape *shape = &slabs->shape;
    const int64_t points = (int64_t)shape->planes * shape->size[1] * shape->size[2];
    local->backend->ops->zero(local->backend, shape->charges,
                              (size_t)points * local->backend->real_bytes);
    exchange(local, &slabs->charges, &slabs->as_pieces);
    copy_pieces(slabs, local, shape->charges, true);
}

void tes_slabs_to_rows(const tes_slabs *slabs, tes_local *local)
{
    copy_modes(slabs, local, true);
    exchange(local, &slabs->as_planes, &slabs->as_rows);
}

void tes_slabs_to_planes(const tes_slabs *slabs, tes_local *local)
{
    exchange(local, &slabs->as_rows, &slabs->as_planes);
    copy_modes(slabs, local, false);
}

void tes_slabs_deal_potential(const tes_slabs *slabs, tes_local *local)
{
    copy_pieces(slabs, local, slabs->shape.potential, false);
    exchange(local, &slabs->as_pieces, &slabs->potential);
}

void tes_slabs_free(tes_slabs *slabs)
{
    free(slabs->charges.at);
    free(slabs->potential.at);
    free(slabs->as_pieces.at);
    free(slabs->as_planes.at);
    free(slabs->as_rows.at);
}
