/* Ewald's split of 1/r into a smooth part, which the mesh sums, and a short-ranged rest. */
#ifndef TES_PHYSICS_SPLIT_H
#define TES_PHYSICS_SPLIT_H

#include "base/units.h"
#include "physics/polynomial.h"

enum { TES_SPLIT_TERMS = 24 };

typedef struct {
    tes_constant cutoff_squared;
    tes_constant alpha;
    /** Inside the cutoff, the smooth part's force over r as a polynomial in r^2 - centre. Where no
     *  polynomial is accurate enough, `terms` is 0. Unused coefficients are 0. */
    tes_constant force[TES_SPLIT_TERMS];
    tes_constant centre;
    int terms;
} tes_split;

/** The smooth part erf(alpha r) / r at any distance, 0 included, and its -(d/dr) / r. */
TES_GENERIC tes_real tes_split_smooth(const tes_split *split, tes_real r2, tes_real *f_over_r)
{
    const tes_real alpha = TES_REAL_OF(split->alpha);
    const tes_real peak = alpha * (tes_real)(2 / TES_ROOT_PI);
    const tes_real s = alpha * alpha * r2;
    if (s < (tes_real)0.01) { /* The closed form cancels here, so use its series. */
        const tes_real c1 = (tes_real)(1.0 / 3), c2 = (tes_real)(1.0 / 10);
        const tes_real c3 = (tes_real)(1.0 / 42), c4 = (tes_real)(1.0 / 216);
        const tes_real c5 = (tes_real)(1.0 / 1320);
        *f_over_r = 2 * peak * alpha * alpha *
                    (c1 - s * (2 * c2 - s * (3 * c3 - s * (4 * c4 - s * 5 * c5))));
        return peak * (1 - s * (c1 - s * (c2 - s * (c3 - s * (c4 - s * c5)))));
    }
    const tes_real inv_r = TES_RSQRT(r2);
    const tes_real smooth = erf(alpha * r2 * inv_r) * inv_r;
    *f_over_r = (smooth - peak * exp(-s)) * inv_r * inv_r;
    return smooth;
}

/** The short-ranged part, for 0 < r <= cutoff. */
TES_GENERIC tes_real tes_split_short(const tes_split *split, tes_real r2, tes_real inv_r)
{
    return erfc(TES_REAL_OF(split->alpha) * r2 * inv_r) * inv_r;
}

/** The smooth part's force over r inside the cutoff. `terms` is split->terms, or a constant above
 *  it, which lets a kernel unroll. */
TES_GENERIC tes_real tes_split_smooth_force(const tes_split *split, int terms, tes_real r2)
{
    if (terms > 0) return tes_polynomial(split->force, terms, r2 - TES_REAL_OF(split->centre));
    tes_real f_over_r;
    tes_split_smooth(split, r2, &f_over_r);
    return f_over_r;
}

/** The Fourier transform of the smooth part at wave number k > 0. */
TES_INLINE double tes_split_spectrum(const tes_split *split, double k2)
{
    return 4 * TES_PI * exp(-k2 / (4 * split->alpha.wide * split->alpha.wide)) / k2;
}

/** The integral of the short-ranged part over all space, which sets the net-charge term. */
TES_INLINE double tes_split_short_volume(const tes_split *split)
{
    return TES_PI / (split->alpha.wide * split->alpha.wide);
}

#endif
