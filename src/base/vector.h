/* Three-vectors: `tes_dvec` is always double, `tes_vec` is in the working precision. */
#ifndef TES_BASE_VECTOR_H
#define TES_BASE_VECTOR_H

#include "base/portable.h"

#ifdef __cplusplus
template <typename real> struct tes_vec_of {
    real x, y, z;
};
typedef tes_vec_of<double> tes_dvec;
#define tes_vec tes_vec_of<tes_real>
#else
typedef struct {
    double x, y, z;
} tes_dvec;
typedef tes_dvec tes_vec;
#endif

TES_GENERIC tes_vec tes_vector(tes_real x, tes_real y, tes_real z)
{
    const tes_vec v = {x, y, z};
    return v;
}

TES_GENERIC tes_vec tes_add(tes_vec a, tes_vec b)
{
    return tes_vector(a.x + b.x, a.y + b.y, a.z + b.z);
}

TES_GENERIC tes_vec tes_subtract(tes_vec a, tes_vec b)
{
    return tes_vector(a.x - b.x, a.y - b.y, a.z - b.z);
}

TES_GENERIC tes_vec tes_scale(tes_real s, tes_vec a)
{
    return tes_vector(s * a.x, s * a.y, s * a.z);
}

TES_GENERIC tes_vec tes_negate(tes_vec a)
{
    return tes_vector(-a.x, -a.y, -a.z);
}

/** a + s b */
TES_GENERIC tes_vec tes_add_scaled(tes_vec a, tes_real s, tes_vec b)
{
    return tes_vector(a.x + s * b.x, a.y + s * b.y, a.z + s * b.z);
}

TES_GENERIC tes_real tes_dot(tes_vec a, tes_vec b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

TES_GENERIC tes_vec tes_cross(tes_vec a, tes_vec b)
{
    return tes_vector(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x);
}

TES_GENERIC tes_real tes_length(tes_vec a)
{
    return sqrt(tes_dot(a, a));
}

TES_GENERIC tes_vec tes_normalise(tes_vec a)
{
    return tes_scale(TES_RSQRT(tes_dot(a, a)), a);
}

TES_GENERIC tes_real tes_ratio_or_zero(tes_real top, tes_real bottom)
{
    return bottom > (tes_real)1e-30 ? top / bottom : 0;
}

/** A symmetric tensor is an array of xx, yy, zz, xy, xz, yz. */
enum { TES_TENSOR = 6 };

TES_INLINE int tes_tensor_place(int row, int column)
{
    return row == column ? row : row + column + 2;
}

/** Adds the symmetric part of a b^T. */
TES_GENERIC void tes_add_outer(tes_real *tensor, tes_vec a, tes_vec b)
{
    tensor[0] += a.x * b.x;
    tensor[1] += a.y * b.y;
    tensor[2] += a.z * b.z;
    tensor[3] += (a.x * b.y + a.y * b.x) / 2;
    tensor[4] += (a.x * b.z + a.z * b.x) / 2;
    tensor[5] += (a.y * b.z + a.z * b.y) / 2;
}

TES_GENERIC tes_real tes_component(tes_vec a, int axis)
{
    if (axis == 0) return a.x;
    return axis == 1 ? a.y : a.z;
}

TES_GENERIC tes_vec tes_narrow(tes_dvec a)
{
    return tes_vector((tes_real)a.x, (tes_real)a.y, (tes_real)a.z);
}

TES_GENERIC tes_dvec tes_widen(tes_vec a)
{
    return tes_vector((double)a.x, (double)a.y, (double)a.z);
}

#endif
