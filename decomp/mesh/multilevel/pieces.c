#include "decomp/mesh/multilevel/pieces.h"

int64_t tes_points_in(const int extent[3])
{
    return (int64_t)extent[0] * extent[1] * extent[2];
}

int tes_coarser_cell(const tes_levels *levels, int level, int axis, int point, double *offset)
{
    const int64_t fine = levels->size[level][axis];
    const int64_t scaled = (int64_t)point * levels->size[level + 1][axis];
    const int64_t rest = (scaled % fine + fine) % fine;
    *offset = (double)rest / (double)fine - 0.5;
    return (int)((scaled - rest) / fine);
}

static void find_pieces_along(const tes_mesh_split *split, const tes_domain *domain, int axis,
                              tes_pieces *pieces)
{
    const tes_levels *levels = split->levels;
    tes_fit_brick_along(split, domain, axis, &pieces->piece[0]);
    for (int level = 0; level + 1 < levels->count; level++) {
        const int origin = pieces->piece[level].origin[axis];
        const int extent = pieces->piece[level].extent[axis];
        const int halo = levels->stencil[level].halo[axis];
        pieces->reach[level].origin[axis] = origin - halo;
        pieces->reach[level].extent[axis] = tes_min(extent + 2 * halo, levels->size[level][axis]);

        double unused;
        const int first = tes_coarser_cell(levels, level, axis, origin, &unused);
        const int last = tes_coarser_cell(levels, level, axis, origin + extent - 1, &unused);
        pieces->piece[level + 1].origin[axis] = first;
        pieces->piece[level + 1].extent[axis] =
            tes_min(last + levels->transfer.order - first, levels->size[level + 1][axis]);
    }
    const int top = levels->count - 1;
    pieces->reach[top].origin[axis] =
        split->top_route == TES_TOP_IN_EXCHANGE ? pieces->piece[top].origin[axis] : 0;
    pieces->reach[top].extent[axis] = levels->size[top][axis];
}

int tes_exchanged_levels(const tes_mesh_split *split)
{
    return split->levels->count - (split->top_route != TES_TOP_IN_EXCHANGE);
}

tes_pieces tes_pieces_of(const tes_mesh_split *split, const tes_domain *domain)
{
    tes_pieces pieces = {0};
    for (int axis = 0; axis < 3; axis++) find_pieces_along(split, domain, axis, &pieces);
    return pieces;
}

void tes_transform_points(const tes_levels *levels, const tes_pieces *pieces, int level,
                          int points[3])
{
    for (int axis = 0; axis < 3; axis++)
        points[axis] = tes_min(2 * tes_fft_size(pieces->reach[level].extent[axis] / 2.0),
                               levels->size[level][axis]);
}

typedef struct {
    int in_piece, in_reach, extent;
} run;

static int shared_runs(int size, const tes_brick *piece, const tes_brick *reach, int axis,
                       run runs[2])
{
    const int first = tes_modulo(piece->origin[axis] - reach->origin[axis], size);
    const int end = first + piece->extent[axis], seen = reach->extent[axis];
    int count = 0;
    if (first < seen) runs[count++] = (run){0, first, tes_min(end, seen) - first};
    if (end > size) runs[count++] = (run){size - first, 0, tes_min(end - size, seen)};
    return count;
}

int tes_shared_blocks(const int size[3], const tes_brick *piece, const tes_brick *reach,
                      tes_shared_block block[TES_MOST_SHARED_BLOCKS])
{
    run runs[3][2];
    int count[3];
    for (int axis = 0; axis < 3; axis++)
        count[axis] = shared_runs(size[axis], piece, reach, axis, runs[axis]);
    const int blocks = count[0] * count[1] * count[2];
    for (int k = 0; k < blocks; k++) {
        int which[3];
        tes_indices_of(count, k, which);
        for (int axis = 0; axis < 3; axis++) {
            block[k].in_piece[axis] = runs[axis][which[axis]].in_piece;
            block[k].in_reach[axis] = runs[axis][which[axis]].in_reach;
            block[k].extent[axis] = runs[axis][which[axis]].extent;
        }
    }
    return blocks;
}

/* A piece meets another rank's reach exactly if that rank's piece meets its own. */
static bool meets_along(const tes_mesh_split *split, const tes_pieces *own, const tes_domain *other,
                        int axis)
{
    tes_pieces pieces = {0};
    find_pieces_along(split, other, axis, &pieces);
    for (int level = 0; level < tes_exchanged_levels(split); level++) {
        run unused[2];
        if (shared_runs(split->levels->size[level][axis], &pieces.piece[level], &own->reach[level],
                        axis, unused))
            return true;
    }
    return false;
}

void tes_find_level_peers(const tes_mesh_split *split, const tes_domain *domain, tes_ranks *peers)
{
    const tes_pieces own = tes_pieces_of(split, domain);
    tes_domain other = *domain;
    int *at = other.place;
    peers->count = 0;
    for (at[0] = 0; at[0] < domain->bricks[0]; at[0]++) {
        if (!meets_along(split, &own, &other, 0)) continue;
        for (at[1] = 0; at[1] < domain->bricks[1]; at[1]++) {
            if (!meets_along(split, &own, &other, 1)) continue;
            for (at[2] = 0; at[2] < domain->bricks[2]; at[2]++) {
                const int rank = tes_domain_rank_at(domain, at);
                if (rank != domain->rank && meets_along(split, &own, &other, 2))
                    TES_APPEND(*peers, rank);
            }
        }
    }
}
