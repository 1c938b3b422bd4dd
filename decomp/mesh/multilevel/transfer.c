#include "decomp/mesh/multilevel/transfer.h"

#include <stdlib.h>
#include <string.h>

/* A weight between a point of a level's piece and one of the next level's. */
typedef struct {
    int fine, coarse;
    double weight;
} coupling;

typedef TES_ARRAY(coupling) couplings;

static couplings couplings_along(const tes_levels *levels, const tes_pieces *pieces, int level,
                                 int axis)
{
    const tes_brick *fine = &pieces->piece[level], *coarse = &pieces->piece[level + 1];
    couplings all = {0};
    for (int point = 0; point < fine->extent[axis]; point++) {
        double offset, weight[TES_WINDOW_ORDER];
        const int cell = tes_coarser_cell(levels, level, axis, fine->origin[axis] + point, &offset);
        tes_window_weights(&levels->transfer, levels->transfer.order, offset, weight);
        for (int k = 0; k < levels->transfer.order; k++) {
            const int to =
                tes_modulo(cell + k - coarse->origin[axis], levels->size[level + 1][axis]);
            TES_APPEND(all, ((coupling){point, to, weight[k]}));
        }
    }
    return all;
}

static int row_width(const couplings *all, bool is_upward, int rows)
{
    int *count = tes_allocate((size_t)rows, sizeof *count), longest = 0;
    for (const coupling *c = all->at; c < all->at + all->count; c++)
        longest = tes_max(longest, ++count[is_upward ? c->coarse : c->fine]);
    free(count);
    return longest + tes_modulo(-longest, TES_ENTRIES_AT_ONCE);
}

/* Stores a tes_matrix_entry of either precision. */
static void store_entry(char *entry, size_t real_bytes, double weight, int32_t offset)
{
    const float narrow = (float)weight;
    memcpy(entry, real_bytes == sizeof narrow ? (const void *)&narrow : &weight, real_bytes);
    memcpy(entry + real_bytes, &offset, sizeof offset);
}

static void store_matrix(const tes_resampling *r, int axis, const couplings *all, bool is_upward,
                         size_t real_bytes, char *entries)
{
    const int rows = r->after[axis], first = tes_lay_out_resampling(r).first_entry[axis];
    int *count = tes_allocate((size_t)rows, sizeof *count);
    for (const coupling *c = all->at; c < all->at + all->count; c++) {
        const int row = is_upward ? c->coarse : c->fine, column = is_upward ? c->fine : c->coarse;
        const int place = axis == 0 ? row * r->width[0] + count[row] : count[row] * rows + row;
        const int offset[3] = {tes_place_along(&r->from, 0, column) * r->from.size[1] *
                                   r->from.size[2],
                               column * r->before[2], column};
        store_entry(entries + 2 * real_bytes * (size_t)(first + place), real_bytes, c->weight,
                    offset[axis]);
        count[row]++;
    }
    free(count);
}

/* Completes a resampling that has its arrays. */
static void plan_resampling(tes_resampling *r, tes_backend *backend, const tes_pieces *pieces,
                            int level, bool is_upward, const couplings along[3])
{
    memcpy(r->before, pieces->piece[level + !is_upward].extent, sizeof r->before);
    memcpy(r->after, pieces->piece[level + is_upward].extent, sizeof r->after);
    for (int axis = 0; axis < 3; axis++)
        r->width[axis] = row_width(&along[axis], is_upward, r->after[axis]);
    const tes_resampling_layout layout = tes_lay_out_resampling(r);
    const size_t real_bytes = backend->real_bytes,
                 bytes =
                     2 * real_bytes * (size_t)(layout.first_entry[0] + r->after[0] * r->width[0]);
    char *entries = tes_allocate(bytes, 1);
    for (int axis = 0; axis < 3; axis++)
        store_matrix(r, axis, &along[axis], is_upward, real_bytes, entries);
    void *uploaded = tes_reserve(backend, (void *)r->entry, bytes);
    backend->ops->copy(backend, uploaded, entries, bytes);
    r->entry = uploaded;
    free(entries);

    if ((size_t)layout.reals * real_bytes > TES_FAST_SCRATCH_BYTES) {
        r->scratch = tes_reserve_reals(backend, r->scratch, (int64_t)layout.reals * r->after[0]);
    } else {
        tes_release(backend, r->scratch);
        r->scratch = NULL;
    }
}

static tes_piece_place whole_array(const void *at, const tes_brick *piece)
{
    return (tes_piece_place){at, {piece->extent[0], piece->extent[1], piece->extent[2]}, {0}};
}

void tes_plan_level_transfer(tes_level_transfer *transfer, tes_backend *backend,
                             const tes_levels *levels, const tes_pieces *pieces,
                             const tes_piece_place *potential, const tes_grid *grid)
{
    void **charges = transfer->charges;
    transfer->count = levels->count - 1;
    charges[0] = grid->charges;
    for (int level = 0; level < transfer->count; level++) {
        const tes_brick *coarse = &pieces->piece[level + 1];
        charges[level + 1] =
            tes_reserve_reals(backend, charges[level + 1], tes_brick_points(coarse));
        tes_resampling *up = &transfer->restriction[level], *down = &transfer->prolongation[level];
        up->from = whole_array(charges[level], &pieces->piece[level]);
        up->to = charges[level + 1];
        down->from = level + 1 == transfer->count ? potential[level + 1]
                                                  : whole_array(charges[level + 1], coarse);
        down->addend = potential[level];
        down->to = level == 0 ? grid->potential : charges[level];

        couplings along[3];
        for (int axis = 0; axis < 3; axis++)
            along[axis] = couplings_along(levels, pieces, level, axis);
        plan_resampling(up, backend, pieces, level, true, along);
        plan_resampling(down, backend, pieces, level, false, along);
        for (int axis = 0; axis < 3; axis++) free(along[axis].at);
    }
}

void tes_restrict(const tes_level_transfer *transfer, tes_backend *backend)
{
    for (int level = 0; level < transfer->count; level++)
        backend->ops->resample(backend, &transfer->restriction[level]);
}

void tes_prolong(const tes_level_transfer *transfer, tes_backend *backend)
{
    for (int level = transfer->count - 1; level >= 0; level--)
        backend->ops->resample(backend, &transfer->prolongation[level]);
}

void tes_level_transfer_free(tes_level_transfer *transfer, tes_backend *backend)
{
    for (int level = 0; level < transfer->count; level++) {
        const tes_resampling *up = &transfer->restriction[level],
                             *down = &transfer->prolongation[level];
        void *const arrays[] = {up->to, (void *)up->entry, up->scratch, (void *)down->entry,
                                down->scratch};
        for (int k = 0; k < TES_COUNT_OF(arrays); k++) tes_release(backend, arrays[k]);
    }
}
