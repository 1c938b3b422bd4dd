#include "decomp/mesh/multilevel/convolution.h"

#include <stdlib.h>
#include <string.h>

#include "model/ewald/levels.h"

static int modes_of(const tes_fft_shape *shape)
{
    return shape->size[0] * shape->size[1] * (shape->size[2] / 2 + 1);
}

static void release_level(tes_level_convolution *level, tes_backend *backend)
{
    if (level->fft) backend->ops->fft_destroy(backend, level->fft);
    void *const arrays[] = {level->shape.charges, level->shape.by_plane, level->influence,
                            level->own_modes};
    for (int k = 0; k < TES_COUNT_OF(arrays); k++) tes_release(backend, arrays[k]);
    *level = (tes_level_convolution){0};
}

/* Says whether the transform is a new one. */
static bool resize_level(tes_level_convolution *level, tes_backend *backend, const int points[3])
{
    tes_fft_shape *shape = &level->shape;
    if (memcmp(shape->size, points, sizeof shape->size) == 0) return false;
    if ((double)points[0] * points[1] * (points[2] + 2) > INT32_MAX)
        tes_abort("one rank would transform over 2^31 mesh points; use more ranks");
    release_level(level, backend);
    *shape = (tes_fft_shape){.size = {points[0], points[1], points[2]},
                             .whole = true,
                             .planes = points[0],
                             .rows = points[1]};
    const int64_t modes = modes_of(shape);
    shape->charges = shape->potential = tes_reserve_reals(backend, NULL, tes_points_in(points));
    shape->by_plane = shape->by_row = tes_reserve_reals(backend, NULL, 2 * modes);
    level->own_modes = tes_reserve_reals(backend, NULL, 2 * modes);
    level->influence = tes_reserve_reals(backend, NULL, modes);
    level->fft = backend->ops->fft_create(backend, shape);
    return true;
}

static void make_tables(tes_convolutions *all, tes_backend *backend, const tes_ewald_params *ewald)
{
    const int top = ewald->levels.count - 1;
    tes_level_tables tables = {.ewald = ewald, .parts = TES_SPECTRUM_PARTS};
    for (int k = 0; k < top; k++) {
        tes_add_stencil(&tables, k);
        all->level[k].spectrum = tes_add_stencil_influence(&tables, k, all->level[k].shape.size);
    }
    const int *size = ewald->levels.size[top];
    all->level[top].spectrum =
        tes_add_remainder(&tables, top, &(tes_sampling){.points = {size[0], size[1], size[2]}});

    TES_RESERVE(backend, all->tables, tables.data.count);
    TES_COPY(backend, all->tables, tables.data.at, tables.data.count);
    for (int k = 0; k <= top; k++) all->level[k].spectrum.tables = all->tables;
    free(all->steps);
    all->steps = TES_DUPLICATE(tables.steps);
    all->step_count = (int)tables.steps.count;
    tes_level_tables_free(&tables);
}

void tes_plan_convolutions(tes_convolutions *all, tes_local *local, const tes_ewald_params *ewald,
                           const tes_pieces *pieces)
{
    bool has_changed = !tes_levels_equal(&all->levels, &ewald->levels);
    all->levels = ewald->levels;
    for (int k = 0; k < all->levels.count; k++) {
        int points[3];
        tes_transform_points(&all->levels, pieces, k, points);
        has_changed |= resize_level(&all->level[k], local->backend, points);
    }
    if (!has_changed) return;
    make_tables(all, local->backend, ewald);
    tes_convolutions_follow_box(all, local);
}

static void fill_tables(const tes_convolutions *all, tes_local *local, int parts)
{
    for (int k = 0; k < all->step_count; k++) {
        const tes_table_step step = tes_bind_table_step(&all->steps[k], all->tables, parts);
        if (step.is_product)
            tes_each(local, TES_PASS_axis_product, &step.product, step.items);
        else
            tes_each(local, TES_PASS_stencil_target, &step.target, step.items);
    }
}

void tes_convolutions_follow_box(const tes_convolutions *all, tes_local *local)
{
    fill_tables(all, local, 1);
    for (const tes_level_convolution *level = all->level; level < all->level + all->levels.count;
         level++)
        TES_EACH(local, level_influence, modes_of(&level->shape), level->spectrum,
                 level->influence);
}

void tes_differentiate_stencils(const tes_convolutions *all, tes_local *local)
{
    fill_tables(all, local, TES_SPECTRUM_PARTS);
}

void tes_keep_own_modes(const tes_level_convolution *level, tes_backend *backend)
{
    backend->ops->fft(backend, level->fft, TES_FFT_FORWARD);
    backend->ops->copy(backend, level->own_modes, level->shape.by_plane,
                       2 * (size_t)modes_of(&level->shape) * backend->real_bytes);
}

static void convolve_in_stages(const tes_level_convolution *level, tes_local *local,
                               bool adds_virial)
{
    tes_backend *backend = local->backend;
    const tes_fft_shape *shape = &level->shape;
    backend->ops->fft(backend, level->fft, TES_FFT_FORWARD);
    if (adds_virial)
        TES_EACH(local, level_virial, modes_of(shape), level->spectrum, shape->size[2],
                 level->own_modes, shape->by_plane);
    TES_EACH(local, solve, modes_of(shape), shape->size[2], 0, level->influence, shape->by_plane,
             -1, 0);
    backend->ops->fft(backend, level->fft, TES_FFT_BACKWARD);
}

static bool convolve_at_once(const tes_level_convolution *level, int count, tes_backend *backend)
{
    _Static_assert((int)TES_MOST_LEVELS <= (int)TES_MOST_CONVOLUTIONS, "one call takes all levels");
    tes_convolution all[TES_MOST_LEVELS] = {0};
    for (int k = 0; k < count; k++) all[k] = (tes_convolution){&level[k].shape, level[k].influence};
    return backend->ops->convolve && backend->ops->convolve(backend, all, count);
}

void tes_convolve(const tes_level_convolution *level, int count, tes_local *local, bool adds_virial)
{
    if (!adds_virial && convolve_at_once(level, count, local->backend)) return;
    for (int k = 0; k < count; k++)
        if (adds_virial || !convolve_at_once(&level[k], 1, local->backend))
            convolve_in_stages(&level[k], local, adds_virial);
}

void tes_convolutions_free(tes_convolutions *all, tes_backend *backend)
{
    for (int k = 0; k < TES_MOST_LEVELS; k++) release_level(&all->level[k], backend);
    tes_release(backend, all->tables);
    free(all->steps);
}
