/* The periodic cell, lower triangular as in OpenMM. */
#ifndef TES_PHYSICS_BOX_H
#define TES_PHYSICS_BOX_H

#include "base/vector.h"

typedef struct {
    tes_dvec edge[3];
    tes_dvec dual[3]; /**< dual[a] . x is the fractional coordinate along edge a. */
} tes_box;

TES_INLINE double tes_box_volume(const tes_box *box)
{
    return box->edge[0].x * box->edge[1].y * box->edge[2].z;
}

/** The distance between the two faces that edge `axis` joins. */
TES_INLINE double tes_box_height(const tes_box *box, int axis)
{
    return 1 / tes_length(box->dual[axis]);
}

TES_INLINE double tes_box_fraction(const tes_box *box, int axis, tes_dvec position)
{
    return tes_dot(box->dual[axis], position);
}

/** The point with fractional coordinates (a, b, c). */
TES_INLINE tes_dvec tes_box_point(const tes_box *box, double a, double b, double c)
{
    return tes_add_scaled(tes_add_scaled(tes_scale(a, box->edge[0]), b, box->edge[1]), c,
                          box->edge[2]);
}

/* A tilt of exactly one half stays, so a reduced box comes through bit for bit. */
TES_INLINE tes_dvec tes_box_untilt(tes_dvec edge, tes_dvec base, int axis)
{
    const double length = tes_component(base, axis);
    while (2 * fabs(tes_component(edge, axis)) > length)
        edge = tes_add_scaled(edge, -round(tes_component(edge, axis) / length), base);
    return edge;
}

/** The box of this lattice in OpenMM's reduced form. */
TES_INLINE tes_box tes_box_make(tes_dvec a, tes_dvec b, tes_dvec c)
{
    tes_box box;
    box.edge[0] = a;
    box.edge[1] = tes_box_untilt(b, a, 0);
    box.edge[2] = tes_box_untilt(tes_box_untilt(c, box.edge[1], 1), a, 0);
    for (int axis = 0; axis < 3; axis++)
        box.dual[axis] = tes_scale(1 / tes_box_volume(&box),
                                   tes_cross(box.edge[(axis + 1) % 3], box.edge[(axis + 2) % 3]));
    return box;
}

#endif
