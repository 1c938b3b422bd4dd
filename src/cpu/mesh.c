/* Spreading, gathering and FFTW. */
#include <fftw3.h>
#include <stdlib.h>
#include <string.h>

#include "cpu/ops.h"

struct tes_fft {
    fftw_plan plan[TES_FFT_BACKWARD + 1]; /* NULL where this rank's part of the grid is empty. */
};

void tes_spread_cpu(TES_UNUSED tes_backend *backend, const tes_view *view, const tes_grid *grid,
                    tes_item_count atoms)
{
    for (int atom = 0; atom < tes_items_in(atoms); atom++) tes_spread_atom(view, grid, atom);
}

void tes_gather_cpu(TES_UNUSED tes_backend *backend, const tes_view *view, const tes_grid *grid,
                    tes_item_count atoms)
{
    for (int atom = 0; atom < tes_items_in(atoms); atom++) tes_gather_atom(view, grid, atom);
    memset(grid->charges, 0, (size_t)tes_brick_points(&grid->brick) * sizeof(double));
}

static fftw_plan checked(fftw_plan plan)
{
    if (!plan) tes_abort("FFTW cannot plan the mesh's transforms");
    return plan;
}

/* FFTW_ESTIMATE, because a timed plan would make the rounding differ from run to run. */
void tes_resample_cpu(TES_UNUSED tes_backend *backend, const tes_resampling *resampling)
{
    double *scratch =
        tes_allocate((size_t)tes_lay_out_resampling(resampling).reals, sizeof *scratch);
    for (int x = 0; x < resampling->after[0]; x++)
        for (tes_resampling_stage stage = TES_COPY_ENTRIES; stage <= TES_ALONG_Z; stage++)
            for (int item = 0; item < tes_resampling_items(resampling, stage); item++)
                tes_resample_item(resampling, stage, x, item, scratch);
    free(scratch);
}

tes_fft *tes_fft_create_cpu(TES_UNUSED tes_backend *backend, const tes_fft_shape *shape)
{
    tes_fft *fft = tes_allocate(1, sizeof *fft);
    const int *size = shape->size;
    const int axes = shape->whole ? 3 : 2, batch = shape->whole ? 1 : shape->planes;
    const int points = size[1] * size[2], modes = size[1] * (size[2] / 2 + 1);
    fftw_make_planner_thread_safe(); /* Contexts may live on several threads. */
    if (batch > 0) {
        fft->plan[TES_FFT_FORWARD] =
            checked(fftw_plan_many_dft_r2c(axes, size + 3 - axes, batch, shape->charges, NULL, 1,
                                           points, shape->by_plane, NULL, 1, modes, FFTW_ESTIMATE));
        fft->plan[TES_FFT_BACKWARD] = checked(
            fftw_plan_many_dft_c2r(axes, size + 3 - axes, batch, shape->by_plane, NULL, 1, modes,
                                   shape->potential, NULL, 1, points, FFTW_ESTIMATE));
    }
    const int lines = shape->whole ? 0 : shape->rows * (size[2] / 2 + 1);
    const int pitch = tes_row_pitch(shape->rows, size[2] / 2 + 1);
    for (int stage = TES_FFT_ROWS_FORWARD; stage <= TES_FFT_ROWS_BACKWARD && lines > 0; stage++)
        fft->plan[stage] = checked(fftw_plan_many_dft(
            1, size, lines, shape->by_row, NULL, pitch, 1, shape->by_row, NULL, pitch, 1,
            stage == TES_FFT_ROWS_FORWARD ? FFTW_FORWARD : FFTW_BACKWARD, FFTW_ESTIMATE));
    return fft;
}

void tes_fft_cpu(TES_UNUSED tes_backend *backend, tes_fft *fft, tes_fft_stage stage)
{
    if (fft->plan[stage]) fftw_execute(fft->plan[stage]);
}

void tes_fft_destroy_cpu(TES_UNUSED tes_backend *backend, tes_fft *fft)
{
    for (int stage = 0; stage < TES_COUNT_OF(fft->plan); stage++)
        if (fft->plan[stage]) fftw_destroy_plan(fft->plan[stage]);
    free(fft);
}
