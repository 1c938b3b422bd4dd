/* Making what a rehearsed rank sends into what its images would send to it (see
 * decomp/rehearsal/job.h). */
#ifndef TES_KERNELS_PASS_REHEARSAL_H
#define TES_KERNELS_PASS_REHEARSAL_H

#include "kernels/pass/halo.h"
#include "kernels/pass/migrate.h"
#include "kernels/pass/scaling_groups.h"

/** A tiled system looks the same after a shift by whole bricks, since they hold whole copies. */
typedef struct {
    int bricks[3], copies[3];
    int64_t atoms_per_copy;
} tes_symmetry;

/** How far an atom's copy of the system lies from the first. */
TES_INLINE tes_dvec tes_copy_offset(const tes_box *box, const tes_symmetry *symmetry, int64_t id)
{
    double offset[3];
    int64_t copy = id / symmetry->atoms_per_copy;
    for (int axis = 2; axis >= 0; copy /= symmetry->copies[axis--])
        offset[axis] = (double)(copy % symmetry->copies[axis]) / symmetry->copies[axis];
    return tes_box_point(box, offset[0], offset[1], offset[2]);
}

/** Replaces an atom with the one that is to rank 0's brick what it is to another rank's. */
TES_INLINE void tes_shift_to_first_brick(const tes_box *box, const tes_symmetry *symmetry, int rank,
                                         tes_atom *atom, tes_dvec *position)
{
    double shift[3];
    int64_t stride = symmetry->atoms_per_copy;
    for (int axis = 2; axis >= 0; axis--) {
        const int bricks = symmetry->bricks[axis], copies = symmetry->copies[axis];
        const int place = rank % bricks, copy = (int)(atom->id / stride % copies);
        const int shifted = copy - place * (copies / bricks);
        atom->id += (tes_modulo(shifted, copies) - copy) * stride;
        atom->image[axis] += shifted < 0;
        shift[axis] = (double)place / bricks;
        rank /= bricks;
        stride *= copies;
    }
    *position = tes_subtract(*position, tes_box_point(box, shift[0], shift[1], shift[2]));
}

typedef struct {
    tes_symmetry symmetry;
    tes_boundaries boundaries;
    tes_atom_record *atom_record;
} tes_shift_migrant_args;

/** For each atom that leaves. Leaders shift their migration group to rank 0's brick. */
TES_PASS(shift_migrant)
{
    tes_atom_record *leader = &args->atom_record[item];
    const tes_pattern *pattern = &view->topology.pattern[leader->atom.pattern];
    if (pattern->migration_index != 0) return;
    const int owner = tes_owner(view->box, &args->boundaries, leader->position);
    for (tes_atom_record *own = leader; own < leader + pattern->migration_size; own++)
        tes_shift_to_first_brick(view->box, &args->symmetry, owner, &own->atom, &own->position);
}

typedef struct {
    tes_symmetry symmetry;
    tes_message_layout layout;
    const tes_send_region *send_region;
    const tes_export *exported;
    tes_atom *atom;
    tes_dvec *position;
} tes_shift_ghost_args;

/** For each export: shifts what the `halo_introduce` pass has packed to rank 0's halo. */
TES_PASS(shift_ghost)
{
    const int copy = tes_atom_at_place(args->layout, item);
    if (copy < 0) return;
    const int receiver = args->send_region[args->exported[item].send_region].rank;
    tes_shift_to_first_brick(view->box, &args->symmetry, receiver, &args->atom[copy],
                             &args->position[copy]);
}

typedef struct {
    const void *from;
    void *to;
    int factor;
    bool is_double; /**< Whether the values are double, or else in the working precision. */
} tes_multiply_args;

/** For each value. */
TES_PASS(multiply)
{
    if (args->is_double)
        ((double *)args->to)[item] = args->factor * ((const double *)args->from)[item];
    else
        ((tes_real *)args->to)[item] =
            (tes_real)args->factor * ((const tes_real *)args->from)[item];
}

/** The first of the entries that a shift along one axis maps onto each other. There are `images` of
 *  them, `stride` apart. */
TES_INLINE int tes_first_image(int item, int images, int stride)
{
    return item / stride * images * stride + item % stride;
}

typedef struct {
    const void *from;
    void *to; /**< May be `from`. */
    int images, stride;
    bool is_double; /**< As in tes_multiply_args. */
} tes_sum_images_args;

TES_GENERIC void tes_share_sum(const tes_real *from, tes_real *to, int images, int stride)
{
    tes_real sum = 0;
    for (int k = 0; k < images; k++) sum += from[k * stride];
    for (int k = 0; k < images; k++) to[k * stride] = sum;
}

/** For each set of a grid's points that are images along one axis: gives all of them their sum. */
TES_PASS(sum_images)
{
    const int first = tes_first_image(item, args->images, args->stride);
    if (args->is_double)
        tes_share_sum((const double *)args->from + first, (double *)args->to + first, args->images,
                      args->stride);
    else
        tes_share_sum((const tes_real *)args->from + first, (tes_real *)args->to + first,
                      args->images, args->stride);
}

typedef struct {
    tes_centre *centre;
    int axis, images, stride;
} tes_sum_centre_images_args;

/** The `sum_images` pass for the scaling groups of all copies, whose images lie a brick apart. */
TES_PASS(sum_centre_images)
{
    tes_centre *first = args->centre + tes_first_image(item, args->images, args->stride);
    const tes_dvec brick = tes_scale(1.0 / args->images, view->box->edge[args->axis]);
    tes_centre sums = *first;
    for (int k = 1; k < args->images; k++) {
        const tes_centre own = first[k * args->stride];
        sums.moment = tes_add(sums.moment, tes_add_scaled(own.moment, -k * own.weight, brick));
        sums.momentum = tes_add(sums.momentum, own.momentum);
        sums.weight += own.weight;
    }
    for (int k = 0; k < args->images; k++) {
        first[k * args->stride] = sums;
        first[k * args->stride].moment = tes_add_scaled(sums.moment, k * sums.weight, brick);
    }
}

#endif
