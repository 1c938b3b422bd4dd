/* Non-bonded pair terms. A force over r, times (x_i - x_j), is the force on i. Charges carry the
 * root of the Coulomb constant, so `qq` is an energy times a length. */
#ifndef TES_PHYSICS_PAIR_H
#define TES_PHYSICS_PAIR_H

#include "base/vector.h"
#include "physics/split.h"

/** Added to r^2, so that coincident atoms that do not interact give 0 and not 0 times infinity. */
#define TES_PAIR_FLOOR 1e-12

TES_GENERIC tes_real tes_pair_distance_squared(tes_vec d)
{
    return d.z * d.z + (d.y * d.y + (d.x * d.x + (tes_real)TES_PAIR_FLOOR));
}

TES_GENERIC tes_real tes_lj_sixth_power(tes_real sigma, tes_real inv_r)
{
    const tes_real square = sigma * inv_r * (sigma * inv_r);
    return square * square * square;
}

/** Lennard-Jones, as r^2 times the force over r. `depth` is 24 epsilon. */
TES_GENERIC tes_real tes_lj_virial(tes_real sigma, tes_real depth, tes_real inv_r)
{
    const tes_real s6 = tes_lj_sixth_power(sigma, inv_r);
    return depth * s6 * (2 * s6 - 1);
}

TES_GENERIC tes_real tes_lj_energy(tes_real sigma, tes_real depth, tes_real inv_r)
{
    const tes_real s6 = tes_lj_sixth_power(sigma, inv_r);
    return depth * (tes_real)(1.0 / 6) * s6 * (s6 - 1);
}

/** The force over r of an ordinary pair inside the cutoff. */
TES_GENERIC tes_real tes_pair_force(const tes_split *split, int terms, bool with_lj, tes_real r2,
                                    tes_real inv_r, tes_real qq, tes_real sigma, tes_real depth)
{
    const tes_real inv_r2 = inv_r * inv_r;
    const tes_real coulomb = qq * (inv_r2 * inv_r - tes_split_smooth_force(split, terms, r2));
    return with_lj ? coulomb + tes_lj_virial(sigma, depth, inv_r) * inv_r2 : coulomb;
}

/** Its energy, which is infinite for interacting atoms in one place. */
TES_GENERIC tes_real tes_pair_energy(const tes_split *split, tes_real r2, tes_real inv_r,
                                     tes_real qq, tes_real sigma, tes_real depth)
{
    if (r2 <= (tes_real)TES_PAIR_FLOOR && (qq != 0 || depth != 0)) return (tes_real)INFINITY;
    return qq * tes_split_short(split, r2, inv_r) + tes_lj_energy(sigma, depth, inv_r);
}

/**
 * An exception: takes back the pair's share of the mesh sum and adds its own interaction, with no
 * cutoff. Returns the energy.
 *
 * @param qq      The product of the atoms' charges.
 * @param own_qq  The exception's charge product.
 */
TES_GENERIC tes_real tes_exception(const tes_split *split, tes_real r2, tes_real qq,
                                   tes_real own_qq, tes_real sigma, tes_real depth,
                                   tes_real *f_over_r)
{
    tes_real energy = -qq * tes_split_smooth(split, r2, f_over_r);
    *f_over_r *= -qq;
    if (own_qq != 0 || depth != 0) {
        const tes_real inv_r = TES_RSQRT(r2);
        energy += own_qq * inv_r + tes_lj_energy(sigma, depth, inv_r);
        *f_over_r += (own_qq * inv_r + tes_lj_virial(sigma, depth, inv_r)) * inv_r * inv_r;
    }
    return energy;
}

#endif
