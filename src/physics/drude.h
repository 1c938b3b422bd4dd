/* The terms of a DrudeForce besides its springs. Each takes four positions, stores the forces on
 * them, and returns the energy. */
#ifndef TES_PHYSICS_DRUDE_H
#define TES_PHYSICS_DRUDE_H

#include "base/vector.h"

/** k (d.e)^2 / 2, where d runs from x[0] to x[1], and e is the direction from x[2] to x[3]. */
TES_GENERIC tes_real tes_anisotropy(const tes_vec *x, tes_real k, tes_vec *f)
{
    const tes_vec d = tes_subtract(x[1], x[0]), axis = tes_subtract(x[3], x[2]);
    const tes_real inv_length = 1 / tes_length(axis);
    const tes_vec e = tes_scale(inv_length, axis);
    const tes_real along = tes_dot(d, e);
    f[0] = tes_scale(k * along, e);
    f[1] = tes_negate(f[0]);
    f[2] = tes_scale(k * along * inv_length, tes_add_scaled(d, -along, e));
    f[3] = tes_negate(f[2]);
    return k * along * along / 2;
}

/** Thole's screened interaction (Chem. Phys. 59, 341) of two dipoles, from x[0] to x[1] and from
 *  x[2] to x[3]. `strength` is their charges' product times Coulomb's constant, and `screening` an
 *  inverse length. */
TES_GENERIC tes_real tes_thole(const tes_vec *x, tes_real strength, tes_real screening, tes_vec *f)
{
    tes_real energy = 0;
    f[0] = f[1] = f[2] = f[3] = tes_subtract(x[0], x[0]);
    TES_UNROLL
    for (int pair = 0; pair < 4; pair++) {
        const int a = pair / 2, b = 2 + pair % 2;
        const tes_vec d = tes_subtract(x[b], x[a]);
        const tes_real r = tes_length(d), u = screening * r, decay = exp(-u);
        const tes_real coulomb = (a == b - 2 ? strength : -strength) / r;
        const tes_real part = 1 - (1 + u / 2) * decay;
        const tes_vec push = tes_scale(coulomb * (part - u * (1 + u) * decay / 2) / (r * r), d);
        f[a] = tes_subtract(f[a], push);
        f[b] = tes_add(f[b], push);
        energy += coulomb * part;
    }
    return energy;
}

#endif
