#include "decomp/mesh/split.h"

void tes_fit_brick_along(const tes_mesh_split *split, const tes_domain *domain, int axis,
                         tes_brick *brick)
{
    const int size = split->size[axis];
    const double pad = fmin(split->margin / tes_box_height(&domain->box, axis), 1) + 1e-9;
    const double low = tes_domain_boundary(domain, axis, domain->place[axis]) - pad;
    const double high = tes_domain_boundary(domain, axis, domain->place[axis] + 1) + pad;
    const int first = (int)floor(low * size);
    const int extent = (int)floor(high * size) + split->order - first;
    /* With levels every rank's brick is alike, as a rehearsal needs. */
    brick->origin[axis] = extent < size || split->levels ? first : 0;
    brick->extent[axis] = tes_min(extent, size);
}

tes_brick tes_brick_of(const tes_mesh_split *split, const tes_domain *domain)
{
    tes_brick brick = {.extent = {split->size[0], split->size[1], split->size[2]}};
    for (int axis = 0; axis < 3 && (split->slabs > 0 || split->levels); axis++)
        tes_fit_brick_along(split, domain, axis, &brick);
    if (split->slabs > 0)
        brick.padding = (int)(-tes_brick_row(&brick, 1, 0) & (TES_ALIGNED_REALS - 1));
    return brick;
}

int tes_slab_holder(const tes_mesh_split *split, int ranks, int slab)
{
    return tes_part_start(ranks, split->slabs, slab);
}

int tes_slab_held(const tes_mesh_split *split, int ranks, int rank)
{
    const int slab = tes_part_of(ranks, split->slabs, rank);
    return tes_slab_holder(split, ranks, slab) == rank ? slab : -1;
}

tes_slab_part tes_slab_part_of(const tes_mesh_split *split, int axis, int slab)
{
    if (slab < 0) return (tes_slab_part){0, 0};
    const int first = tes_part_start(split->size[axis], split->slabs, slab);
    return (tes_slab_part){first,
                           tes_part_start(split->size[axis], split->slabs, slab + 1) - first};
}

int64_t tes_transposed_modes(const tes_mesh_split *split, int from, int to)
{
    return (int64_t)tes_slab_part_of(split, 0, from).count *
           tes_row_pitch(tes_slab_part_of(split, 1, to).count, split->size[2] / 2 + 1);
}

bool tes_next_overlap(const tes_mesh_split *split, const tes_brick *brick, tes_overlap *run)
{
    run->in_brick += run->planes;
    if (run->in_brick == brick->extent[0]) return false;
    const int x = tes_modulo(brick->origin[0] + run->in_brick, split->size[0]);
    run->slab = tes_part_of(split->size[0], split->slabs, x);
    const tes_slab_part planes = tes_slab_part_of(split, 0, run->slab);
    run->in_slab = x - planes.first;
    run->planes = tes_min(planes.count - run->in_slab, brick->extent[0] - run->in_brick);
    return true;
}
