/* Bonded terms. Each takes its atoms' positions `x`, from any origin, stores the forces on them in
 * `f` and returns the energy. Where the geometry leaves a direction undefined, the force is 0. */
#ifndef TES_PHYSICS_BONDED_H
#define TES_PHYSICS_BONDED_H

#include "base/vector.h"

TES_GENERIC tes_real tes_ratio_or_zero(tes_real top, tes_real bottom)
{
    return bottom > (tes_real)1e-30 ? top / bottom : 0;
}

/** k (r - length)^2 / 2 */
TES_GENERIC tes_real tes_bond(const tes_vec *x, tes_real length, tes_real k, tes_vec *f)
{
    const tes_vec d = tes_subtract(x[1], x[0]);
    const tes_real r = tes_length(d);
    const tes_real stretch = r - length;
    f[0] = tes_scale(tes_ratio_or_zero(k * stretch, r), d);
    f[1] = tes_negate(f[0]);
    return k * stretch * stretch / 2;
}

/** k (theta - angle)^2 / 2, with the vertex at x[1]. */
TES_GENERIC tes_real tes_angle(const tes_vec *x, tes_real angle, tes_real k, tes_vec *f)
{
    const tes_vec a = tes_subtract(x[0], x[1]), b = tes_subtract(x[2], x[1]);
    const tes_vec normal = tes_cross(a, b);
    const tes_real area = tes_length(normal);
    const tes_real bend = atan2(area, tes_dot(a, b)) - angle; /* acos loses digits near pi. */
    f[0] = tes_scale(tes_ratio_or_zero(k * bend, tes_dot(a, a) * area), tes_cross(normal, a));
    f[2] = tes_scale(tes_ratio_or_zero(k * bend, tes_dot(b, b) * area), tes_cross(b, normal));
    f[1] = tes_negate(tes_add(f[0], f[2]));
    return k * bend * bend / 2;
}

/** k (1 + cos(n phi - phase)), with the gradient of Blondel and Karplus, JCC 17, 1132. */
TES_GENERIC tes_real tes_torsion(const tes_vec *x, tes_real n, tes_real phase, tes_real k,
                                 tes_vec *f)
{
    const tes_vec a = tes_subtract(x[1], x[0]), axis = tes_subtract(x[2], x[1]);
    const tes_vec c = tes_subtract(x[3], x[2]);
    const tes_vec near = tes_cross(a, axis), far = tes_cross(axis, c);
    const tes_real axis2 = tes_dot(axis, axis), length = sqrt(axis2);
    const tes_real argument = n * atan2(length * tes_dot(a, far), tes_dot(near, far)) - phase;
    const tes_real torque = k * n * sin(argument) * length;

    f[0] = tes_scale(-tes_ratio_or_zero(torque, tes_dot(near, near)), near);
    f[3] = tes_scale(tes_ratio_or_zero(torque, tes_dot(far, far)), far);
    const tes_vec lever = tes_subtract(tes_scale(tes_ratio_or_zero(tes_dot(c, axis), axis2), f[3]),
                                       tes_scale(tes_ratio_or_zero(tes_dot(a, axis), axis2), f[0]));
    f[1] = tes_subtract(lever, f[0]);
    f[2] = tes_negate(tes_add(lever, f[3]));
    return k * (1 + cos(argument));
}

#endif
