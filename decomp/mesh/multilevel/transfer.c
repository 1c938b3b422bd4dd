#include "decomp/mesh/multilevel/transfer.h"

#include <stdlib.h>
#include <string.h>

/* Returns the restriction along an axis from the finest piece to a level's, as a dense matrix with
 * a row for each fine point. */
static double *restriction_to(const tes_levels *levels, const tes_pieces *pieces, int level,
                              int axis)
{
    const int64_t rows = pieces->piece[0].extent[axis];
    double *matrix = tes_allocate((size_t)(rows * rows), sizeof *matrix);
    for (int row = 0; row < rows; row++) matrix[row * rows + row] = 1;
    for (int from = 0; from < level; from++) {
        const tes_brick *fine = &pieces->piece[from], *coarse = &pieces->piece[from + 1];
        const int64_t before = fine->extent[axis], after = coarse->extent[axis];
        double *product = tes_allocate((size_t)(rows * after), sizeof *product);
        for (int point = 0; point < before; point++) {
            double offset, weight[TES_WINDOW_ORDER];
            const int cell =
                tes_coarser_cell(levels, from, axis, fine->origin[axis] + point, &offset);
            tes_window_weights(&levels->transfer, levels->transfer.order, offset, weight);
            for (int k = 0; k < levels->transfer.order; k++) {
                const int to =
                    tes_modulo(cell + k - coarse->origin[axis], levels->size[from + 1][axis]);
                for (int row = 0; row < rows; row++)
                    product[row * after + to] += weight[k] * matrix[row * before + point];
            }
        }
        free(matrix);
        matrix = product;
    }
    return matrix;
}

typedef TES_ARRAY(tes_matrix_entry) matrix_entries;

typedef struct {
    const double *at;
    int64_t row_stride, column_stride;
    int columns; /* They are the piece's points along the axis. */
} dense_matrix;

static int longest_row(const dense_matrix *dense, int rows)
{
    int longest = 0;
    for (int row = 0; row < rows; row++) {
        int count = 0;
        for (int column = 0; column < dense->columns; column++)
            count += dense->at[row * dense->row_stride + column * dense->column_stride] != 0;
        longest = tes_max(longest, count);
    }
    return longest;
}

/* Appends a matrix with its rows padded, and returns its first entry. */
static int64_t append_matrix(matrix_entries *all, const dense_matrix *dense, int axis,
                             tes_resampling *resampling)
{
    tes_piece_place *from = &resampling->from;
    const int stride = (axis < 2 ? from->size[2] : 1) * (axis < 1 ? from->size[1] : 1);
    const int64_t first = all->count, rows = resampling->extent[axis];
    const int longest = longest_row(dense, (int)rows);
    resampling->width = longest + tes_modulo(-longest, TES_ENTRIES_AT_ONCE);
    while (all->count < first + resampling->width * rows) TES_APPEND(*all, (tes_matrix_entry){0});
    for (int row = 0; row < rows; row++)
        for (int column = 0, count = 0; column < dense->columns; column++) {
            const double weight =
                dense->at[row * dense->row_stride + column * dense->column_stride];
            const int offset = (from->first[axis] + column) % from->size[axis] * stride;
            if (weight != 0)
                all->at[first + count++ * rows + row] =
                    (tes_matrix_entry){(float)weight, offset, weight};
        }
    from->first[axis] = 0;
    return first;
}

/* A level's arrays are coarse along the first `axes` axes, and fine along the others. */
static void extent_after(const tes_pieces *pieces, int level, int axes, int extent[3])
{
    for (int axis = 0; axis < 3; axis++)
        extent[axis] = pieces->piece[axis < axes ? level : 0].extent[axis];
}

static int64_t points_after(const tes_pieces *pieces, int level, int axes)
{
    tes_brick brick = {0};
    extent_after(pieces, level, axes, brick.extent);
    return tes_brick_points(&brick);
}

/* Points one level's passes at its arrays, which start at `reals`. Returns where those end. The
 * prolongation takes the restriction's arrays in reverse. */
static void *connect_arrays(tes_level_transfer *transfer, const tes_backend *backend,
                            const tes_pieces *pieces, int level, tes_piece_place potential,
                            void *reals)
{
    tes_piece_place fine = {.at = transfer->charges[0]};
    extent_after(pieces, level, 0, fine.size);
    void *fine_array = NULL;
    for (int axis = 0; axis < 3; axis++) {
        tes_piece_place coarse = {.at = reals};
        extent_after(pieces, level, axis + 1, coarse.size);
        tes_resampling *down = &transfer->restriction[axis].level[level - 1];
        tes_resampling *up = &transfer->prolongation[axis].level[level - 1];
        *down = (tes_resampling){.from = fine, .to = reals};
        *up = (tes_resampling){.from = axis == 2 ? potential : coarse, .to = fine_array};
        memcpy(down->extent, coarse.size, sizeof down->extent);
        memcpy(up->extent, fine.size, sizeof up->extent);
        fine = coarse;
        fine_array = reals;
        reals = tes_skip_reals(backend, reals, points_after(pieces, level, axis + 1));
    }
    transfer->charges[level] = fine.at;
    return reals;
}

static void upload_matrices(tes_level_transfer *transfer, tes_backend *backend,
                            const tes_levels *levels, const tes_pieces *pieces)
{
    matrix_entries all = {0};
    int64_t first_down[TES_MOST_STENCILS][3], first_up[TES_MOST_STENCILS][3];
    for (int k = 0; k + 1 < levels->count; k++)
        for (int axis = 0; axis < 3; axis++) {
            double *dense = restriction_to(levels, pieces, k + 1, axis);
            const int fine = pieces->piece[0].extent[axis],
                      coarse = pieces->piece[k + 1].extent[axis];
            first_down[k][axis] = append_matrix(&all, &(dense_matrix){dense, 1, coarse, fine}, axis,
                                                &transfer->restriction[axis].level[k]);
            first_up[k][axis] = append_matrix(&all, &(dense_matrix){dense, coarse, 1, coarse}, axis,
                                              &transfer->prolongation[axis].level[k]);
            free(dense);
        }
    TES_RESERVE(backend, transfer->entry, all.count);
    TES_COPY(backend, transfer->entry, all.at, all.count);
    for (int k = 0; k + 1 < levels->count; k++)
        for (int axis = 0; axis < 3; axis++) {
            transfer->restriction[axis].level[k].entry = transfer->entry + first_down[k][axis];
            transfer->prolongation[axis].level[k].entry = transfer->entry + first_up[k][axis];
        }
    free(all.at);
}

void tes_plan_level_transfer(tes_level_transfer *transfer, tes_backend *backend,
                             const tes_levels *levels, const tes_pieces *pieces,
                             const tes_piece_place *potential, const tes_grid *grid)
{
    int64_t points = 0;
    for (int axis = 0; axis < 3; axis++) {
        transfer->restriction[axis] = transfer->prolongation[axis] =
            (tes_resample_args){.axis = axis, .count = levels->count - 1};
        for (int level = 1; level < levels->count; level++)
            points += points_after(pieces, level, axis + 1);
    }
    void *reals = transfer->reals = tes_reserve_reals(backend, transfer->reals, points);
    transfer->charges[0] = grid->charges;
    for (int level = 1; level < levels->count; level++)
        reals = connect_arrays(transfer, backend, pieces, level, potential[level], reals);
    upload_matrices(transfer, backend, levels, pieces);
    transfer->sum = (tes_add_levels_args){.coarser = transfer->prolongation[0],
                                          .finest = potential[0],
                                          .charges = grid->charges,
                                          .potential = grid->potential};
}

static void resample(const tes_resample_args *args, tes_local *local)
{
    int points = 0;
    for (int k = 0; k < args->count; k++) points += tes_resampled_points(&args->level[k]);
    tes_each(local, TES_PASS_resample, args, points);
}

void tes_restrict(const tes_level_transfer *transfer, tes_local *local)
{
    for (int axis = 0; axis < 3; axis++) resample(&transfer->restriction[axis], local);
}

void tes_begin_prolonging(const tes_level_transfer *transfer, tes_local *local)
{
    for (int axis = 2; axis > 0; axis--) resample(&transfer->prolongation[axis], local);
}

void tes_add_levels(const tes_level_transfer *transfer, tes_local *local, int sum_index)
{
    tes_add_levels_args sum = transfer->sum;
    const int *extent = sum.coarser.level->extent;
    sum.sum_index = sum_index;
    tes_each(local, TES_PASS_add_levels, &sum, extent[0] * tes_items_along(extent[1]) * extent[2]);
}

void tes_level_transfer_free(tes_level_transfer *transfer, tes_backend *backend)
{
    tes_release(backend, transfer->reals);
    tes_release(backend, transfer->entry);
}
