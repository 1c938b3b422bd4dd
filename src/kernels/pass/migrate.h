/* Sending migration groups to the rank whose brick holds their leader. */
#ifndef TES_KERNELS_PASS_MIGRATE_H
#define TES_KERNELS_PASS_MIGRATE_H

#include "kernels/pass/pass.h"

/** The pattern of an atom that has left this rank. */
enum { TES_DEPARTED = -1 };

/** The bricks and their boundaries, as in tes_domain. */
typedef struct {
    int bricks[3];
    const double *boundary;
} tes_boundaries;

/** The box edges to take from a fractional coordinate to wrap it. The margin keeps what has been
 *  wrapped once from being wrapped again. */
TES_INLINE double tes_edges_to_wrap(double fraction)
{
    return fabs(fraction - 0.5) < 0.5 + 1e-12 ? 0 : floor(fraction);
}

/** Finds the rank that owns a position, once that is wrapped. Only the sender decides this, so
 *  rounding at a boundary cannot give an atom two owners or none. */
TES_INLINE int tes_owner(const tes_box *box, const tes_boundaries *boundaries, tes_dvec position)
{
    int rank = 0, stride = boundaries->bricks[0] * boundaries->bricks[1] * boundaries->bricks[2];
    for (int axis = 0; axis < 3; axis++) {
        const double s = tes_box_fraction(box, axis, position), whole = tes_edges_to_wrap(s);
        stride /= boundaries->bricks[axis];
        int low = 0, high = boundaries->bricks[axis];
        while (high - low > 1) {
            const int middle = (low + high) / 2;
            if (boundaries->boundary[3 * (rank + middle * stride) + axis] <= s - whole)
                low = middle;
            else
                high = middle;
        }
        rank += low * stride;
    }
    return rank;
}

typedef struct {
    tes_boundaries boundaries;
    int rank;
    uint64_t *key; /**< 0 for an atom that stays, else one more than its new rank. */
    int32_t *value;
} tes_route_args;

/** For each owned atom. Leaders address their migration group. */
TES_PASS(route)
{
    const tes_pattern *pattern = tes_pattern_of(view, item);
    if (pattern->migration_index != 0) return;
    const int owner = tes_owner(view->box, &args->boundaries, view->position[item]);
    for (int i = item; i < item + pattern->migration_size; i++) {
        args->key[i] = owner == args->rank ? 0 : (uint64_t)owner + 1;
        args->value[i] = i;
    }
}

typedef struct {
    char none;
} tes_wrap_args;

/** For each owned atom. Leaders wrap their migration group into the box. */
TES_PASS(wrap)
{
    const tes_pattern *pattern = tes_pattern_of(view, item);
    if (pattern->migration_index != 0) return;
    int edges[3];
    for (int axis = 0; axis < 3; axis++)
        edges[axis] =
            (int)tes_edges_to_wrap(tes_box_fraction(view->box, axis, view->position[item]));
    if (!edges[0] && !edges[1] && !edges[2]) return;
    for (int i = item; i < item + pattern->migration_size; i++)
        tes_reimage(view->box, edges, &view->atom[i], &view->position[i]);
}

typedef struct {
    const int32_t *leaver;
    tes_atom_record *atom_record;
} tes_depart_args;

/** For each atom that leaves. */
TES_PASS(depart)
{
    const int i = args->leaver[item];
    const tes_atom_record atom_record = {view->atom[i], view->position[i], view->velocity[i]};
    args->atom_record[item] = atom_record;
    view->atom[i].pattern = TES_DEPARTED;
}

typedef struct {
    const tes_atom_record *atom_record;
    int first;
} tes_arrive_args;

/** For each atom that arrives. */
TES_PASS(arrive)
{
    view->atom[args->first + item] = args->atom_record[item].atom;
    view->position[args->first + item] = args->atom_record[item].position;
    view->velocity[args->first + item] = args->atom_record[item].velocity;
}

typedef struct {
    tes_atom_extras from;
    const int32_t *source;
    tes_dvec *to;
} tes_copy_extras_args;

/** For each atom whose per-atom extras are to be copied. */
TES_PASS(copy_extras)
{
    const int64_t width = args->from.width;
    for (int k = 0; k < width; k++)
        args->to[item * width + k] = args->from.at[args->source[item] * width + k];
}

#endif
