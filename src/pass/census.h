/* Where a rank's atoms lie within its brick, for moving the walls. */
#ifndef TES_PASS_CENSUS_H
#define TES_PASS_CENSUS_H

#include "pass/pass.h"

enum { TES_CENSUS_BINS = 32 };

/** Atoms in equal layers of a brick, along each axis. */
typedef struct {
    int64_t atoms[3][TES_CENSUS_BINS];
} tes_census;

typedef struct {
    double low[3], high[3]; /**< The brick's walls. */
    tes_census *census;
} tes_census_args;

/** Counts a whole update group at its anchor, which is what a wall passes. */
TES_INLINE void tes_census_add(const tes_census_args *args, const double fraction[3], int atoms)
{
    for (int axis = 0; axis < 3; axis++) {
        const double along =
            (fraction[axis] - args->low[axis]) / (args->high[axis] - args->low[axis]);
        const int bin = tes_clamp((int)(along * (double)TES_CENSUS_BINS), 0, TES_CENSUS_BINS - 1);
        tes_atomic_take(&args->census->atoms[axis][bin], atoms);
    }
}

/** For each group, just after a repartition. */
TES_PASS(census)
{
    const tes_group group = view->group[item];
    double fraction[3];
    for (int axis = 0; axis < 3; axis++)
        fraction[axis] = tes_box_fraction(view->box, axis, view->position[group.first_atom]);
    tes_census_add(args, fraction, view->topology.shape[group.shape].size);
}

#endif
