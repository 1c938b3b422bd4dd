/* Sending convoys to the rank whose brick holds their leader. */
#ifndef TES_PASS_MIGRATE_H
#define TES_PASS_MIGRATE_H

#include "pass/pass.h"

/** The pattern of an atom that has left this rank. */
enum { TES_DEPARTED = -1 };

/** The bricks and their walls, as in tes_domain. */
typedef struct {
    int bricks[3];
    const double *wall;
} tes_walls;

/** Finds the rank that owns a position, and the box edges to take from it to wrap it. Only the
 *  sender decides this, so rounding at a wall cannot give an atom two owners or none. */
TES_INLINE int tes_owner(const tes_box *box, const tes_walls *walls, tes_dvec position,
                         int edges[3])
{
    int rank = 0, stride = walls->bricks[0] * walls->bricks[1] * walls->bricks[2];
    for (int axis = 0; axis < 3; axis++) {
        /* The slack keeps what has been wrapped once from being wrapped again. */
        const double s = tes_box_fraction(box, axis, position);
        const double whole = fabs(s - 0.5) < 0.5 + 1e-12 ? 0 : floor(s);
        edges[axis] = (int)whole;
        stride /= walls->bricks[axis];
        int low = 0, high = walls->bricks[axis];
        while (high - low > 1) {
            const int middle = (low + high) / 2;
            if (walls->wall[3 * (rank + middle * stride) + axis] <= s - whole)
                low = middle;
            else
                high = middle;
        }
        rank += low * stride;
    }
    return rank;
}

typedef struct {
    tes_walls walls;
    int rank;
    uint64_t *key; /**< 0 for an atom that stays, else one more than its new rank. */
    int32_t *value;
} tes_route_args;

/** For each owned atom. Leaders wrap their convoy into the box and address it. */
TES_PASS(route)
{
    const tes_pattern *pattern = tes_pattern_of(view, item);
    if (pattern->seat != 0) return;
    int edges[3];
    const int owner = tes_owner(view->box, &args->walls, view->position[item], edges);
    for (int i = item; i < item + pattern->convoy_size; i++) {
        if (edges[0] || edges[1] || edges[2])
            tes_reimage(view->box, edges, &view->atom[i], &view->position[i]);
        args->key[i] = owner == args->rank ? 0 : (uint64_t)owner + 1;
        args->value[i] = i;
    }
}

typedef struct {
    const int32_t *leaver;
    tes_parcel *parcel;
} tes_depart_args;

/** For each atom that leaves. */
TES_PASS(depart)
{
    const int i = args->leaver[item];
    const tes_parcel parcel = {view->atom[i], view->position[i], view->velocity[i]};
    args->parcel[item] = parcel;
    view->atom[i].pattern = TES_DEPARTED;
}

typedef struct {
    const tes_parcel *parcel;
    int first;
} tes_arrive_args;

/** For each atom that arrives. */
TES_PASS(arrive)
{
    view->atom[args->first + item] = args->parcel[item].atom;
    view->position[args->first + item] = args->parcel[item].position;
    view->velocity[args->first + item] = args->parcel[item].velocity;
}

/** Further vectors for each owned atom, which follow it wherever it goes. */
typedef struct {
    tes_dvec *at; /**< By atom, then column. */
    int width;
} tes_baggage;

typedef struct {
    tes_baggage from;
    const int32_t *source;
    tes_dvec *to;
} tes_carry_args;

/** For each atom whose baggage is to be copied. */
TES_PASS(carry)
{
    const int64_t width = args->from.width;
    for (int k = 0; k < width; k++)
        args->to[item * width + k] = args->from.at[args->source[item] * width + k];
}

#endif
