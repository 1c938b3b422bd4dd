/* RMSD, radius of gyration and orientation of a set of atoms, from a few sums over them.
 *
 * The best rotation is the leading eigenvector of a 4 by 4 matrix, as a quaternion (Coutsias, Seok
 * and Dill, J. Comput. Chem. 25, 1849). All is double, since the RMSD is a small difference of
 * large sums. */
#ifndef TES_PHYSICS_SHAPE_H
#define TES_PHYSICS_SHAPE_H

#include "base/vector.h"

/** Sums over the atoms, with x a position from any origin and y the reference from its centre. */
typedef struct {
    tes_dvec position;
    double square;       /**< Of x. */
    tes_dvec product[3]; /**< Each component of x times y. */
} tes_shape_moments;

/** A value, and its gradient at an atom: `stretch` (x - `centre`) plus `turn` times y. */
typedef struct {
    double value;
    tes_dvec centre;
    double stretch;
    tes_dvec turn[3];
} tes_shape;

typedef struct {
    double value[4];
    double vector[4][4]; /**< By eigenvector, then component. */
} tes_eigenpairs;

TES_INLINE tes_dvec tes_shape_gradient(const tes_shape *shape, tes_dvec x, tes_dvec y)
{
    const tes_dvec turned = tes_vector(tes_dot(shape->turn[0], y), tes_dot(shape->turn[1], y),
                                       tes_dot(shape->turn[2], y));
    return tes_add_scaled(turned, shape->stretch, tes_subtract(x, shape->centre));
}

TES_INLINE void tes_rotate_pair(double cosine, double sine, double *a, double *b)
{
    const double first = *a;
    *a = cosine * first - sine * *b;
    *b = sine * first + cosine * *b;
}

/** One Jacobi rotation, which zeroes the element (p, q). It has no branch and no division, so that
 *  a GPU's thread can overlap two. */
TES_INLINE void tes_jacobi_rotate(double m[4][4], double vector[4][4], int p, int q)
{
    const double gap = m[q][q] - m[p][p], twice = 2 * m[p][q];
    const double across = fabs(gap) + 1e-150, inverse = TES_RSQRT(across * across + twice * twice);
    const double cosine_squared = (1 + across * inverse) / 2, secant = TES_RSQRT(cosine_squared);
    const double cosine = cosine_squared * secant,
                 sine = (gap < 0 ? -twice : twice) * inverse * secant / 2;
    const double shift = sine * secant * m[p][q];
    m[p][p] -= shift;
    m[q][q] += shift;
    m[p][q] = m[q][p] = 0;
    TES_UNROLL
    for (int k = 0; k < 4; k++) {
        tes_rotate_pair(cosine, sine, &vector[p][k], &vector[q][k]);
        if (k == p || k == q) continue;
        tes_rotate_pair(cosine, sine, &m[p][k], &m[q][k]);
        m[k][p] = m[p][k];
        m[k][q] = m[q][k];
    }
}

TES_INLINE void tes_swap_if(bool swaps, double *a, double *b)
{
    const double first = *a;
    *a = swaps ? *b : first;
    *b = swaps ? first : *b;
}

/** The eigenpairs of the quaternion matrix, with the largest first. */
TES_INLINE tes_eigenpairs tes_quaternion_eigenpairs(const tes_dvec product[3])
{
    const int most_sweeps = 16;
    const tes_dvec x = product[0], y = product[1], z = product[2];
    double m[4][4] = {{x.x + y.y + z.z, y.z - z.y, z.x - x.z, x.y - y.x},
                      {y.z - z.y, x.x - y.y - z.z, x.y + y.x, x.z + z.x},
                      {z.x - x.z, x.y + y.x, y.y - x.x - z.z, y.z + z.y},
                      {x.y - y.x, x.z + z.x, y.z + z.y, z.z - x.x - y.y}};
    tes_eigenpairs pairs = {{0, 0, 0, 0}, {{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}, {0, 0, 0, 1}}};
    const double negligible = 1e-32 * (tes_dot(x, x) + tes_dot(y, y) + tes_dot(z, z));
    TES_NO_UNROLL
    for (int sweep = 0; sweep < most_sweeps; sweep++) {
        const double left = m[0][1] * m[0][1] + m[0][2] * m[0][2] + m[0][3] * m[0][3] +
                            m[1][2] * m[1][2] + m[1][3] * m[1][3] + m[2][3] * m[2][3];
        if (!(left > negligible)) break;
        tes_jacobi_rotate(m, pairs.vector, 0, 1);
        tes_jacobi_rotate(m, pairs.vector, 2, 3);
        tes_jacobi_rotate(m, pairs.vector, 0, 2);
        tes_jacobi_rotate(m, pairs.vector, 1, 3);
        tes_jacobi_rotate(m, pairs.vector, 0, 3);
        tes_jacobi_rotate(m, pairs.vector, 1, 2);
    }
    TES_UNROLL
    for (int j = 0; j < 4; j++) pairs.value[j] = m[j][j];
    TES_UNROLL
    for (int j = 1; j < 4; j++) {
        const bool is_larger = pairs.value[j] > pairs.value[0];
        tes_swap_if(is_larger, &pairs.value[0], &pairs.value[j]);
        TES_UNROLL
        for (int k = 0; k < 4; k++)
            tes_swap_if(is_larger, &pairs.vector[0][k], &pairs.vector[j][k]);
    }
    return pairs;
}

/** The derivatives of p F q by the products, where F is the quaternion matrix. */
TES_INLINE void tes_quaternion_form(const double p[4], const double q[4], tes_dvec by_product[3])
{
    const double d0 = p[0] * q[0], d1 = p[1] * q[1], d2 = p[2] * q[2], d3 = p[3] * q[3];
    const double s01 = p[0] * q[1] + p[1] * q[0], s02 = p[0] * q[2] + p[2] * q[0],
                 s03 = p[0] * q[3] + p[3] * q[0], s12 = p[1] * q[2] + p[2] * q[1],
                 s13 = p[1] * q[3] + p[3] * q[1], s23 = p[2] * q[3] + p[3] * q[2];
    by_product[0] = tes_vector(d0 + d1 - d2 - d3, s12 + s03, s13 - s02);
    by_product[1] = tes_vector(s12 - s03, d0 - d1 + d2 - d3, s23 + s01);
    by_product[2] = tes_vector(s13 + s02, s23 - s01, d0 - d1 - d2 + d3);
}

TES_INLINE tes_shape tes_shape_without_value(const tes_shape_moments *moments, int atoms)
{
    const tes_dvec zero = {0, 0, 0};
    const tes_shape shape = {0, tes_scale(1.0 / atoms, moments->position), 0, {zero, zero, zero}};
    return shape;
}

/** The root mean square distance from the centre, with `rest` added to the sum of squares. What is
 *  within the sums' rounding counts as 0, and has no gradient. */
TES_INLINE tes_shape tes_root_mean_square(const tes_shape_moments *moments, int atoms, double rest)
{
    tes_shape shape = tes_shape_without_value(moments, atoms);
    const double sum = moments->square - tes_dot(shape.centre, moments->position) + rest;
    if (sum <= 1e-14 * moments->square + 1e-20 * atoms) return shape;
    shape.value = sqrt(sum / atoms);
    shape.stretch = 1 / (atoms * shape.value);
    return shape;
}

TES_INLINE tes_shape tes_gyration(const tes_shape_moments *moments, int atoms)
{
    return tes_root_mean_square(moments, atoms, 0);
}

/** `reference_square` is the sum of the squares of y. */
TES_INLINE tes_shape tes_rmsd(const tes_shape_moments *moments, int atoms, double reference_square)
{
    const tes_eigenpairs pairs = tes_quaternion_eigenpairs(moments->product);
    tes_shape shape = tes_root_mean_square(moments, atoms, reference_square - 2 * pairs.value[0]);
    double p[4];
    TES_UNROLL
    for (int k = 0; k < 4; k++) p[k] = -shape.stretch * pairs.vector[0][k];
    tes_quaternion_form(p, pairs.vector[0], shape.turn);
    return shape;
}

/** 2 k sin^2(theta / 2), for the best rotation's angle. An axis about which all rotations are
 *  equally good, as for atoms on a line, adds nothing to the gradient. */
TES_INLINE tes_shape tes_orientation(const tes_shape_moments *moments, int atoms, double k)
{
    const tes_eigenpairs pairs = tes_quaternion_eigenpairs(moments->product);
    const double *q = pairs.vector[0];
    tes_shape shape = tes_shape_without_value(moments, atoms);
    shape.value = 2 * k * (q[1] * q[1] + q[2] * q[2] + q[3] * q[3]);
    double p[4] = {0, 0, 0, 0};
    TES_UNROLL
    for (int j = 1; j < 4; j++) {
        const double gap = pairs.value[0] - pairs.value[j];
        const double factor =
            gap > 1e-12 * pairs.value[0] ? -4 * k * q[0] * pairs.vector[j][0] / gap : 0;
        TES_UNROLL
        for (int c = 0; c < 4; c++) p[c] += factor * pairs.vector[j][c];
    }
    tes_quaternion_form(p, q, shape.turn);
    return shape;
}

#endif
