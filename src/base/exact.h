/* Sums that are the same in any order. Floating-point addition does not round while every term is a
 * whole number of one *grain*, a power of two, and every partial sum has few enough of them. */
#ifndef TES_BASE_EXACT_H
#define TES_BASE_EXACT_H

#include "base/atomic.h"

/** All zero for sums that may round. */
typedef struct {
    float size, inverse;
} tes_grain;

TES_INLINE tes_grain tes_grain_of(int exponent)
{
    const tes_grain grain = {ldexpf(1, exponent), ldexpf(1, -exponent)};
    return grain;
}

TES_GENERIC tes_real tes_to_grain(tes_grain grain, tes_real value)
{
    return rint(value * (tes_real)grain.inverse) * (tes_real)grain.size;
}

/** Sums are exact below two to this power of grains. */
TES_INLINE int tes_digits_of(size_t real_bytes)
{
    return real_bytes == sizeof(float) ? 24 : 53;
}

/** False if the sum has left the exact range. */
TES_GENERIC bool tes_add_grains(tes_grain grain, tes_real *sum, tes_real value)
{
    value = tes_to_grain(grain, value);
    const tes_real grains = fabs(tes_atomic_add(sum, value) + value) * (tes_real)grain.inverse;
    return !(grains >= (tes_real)((int64_t)1 << tes_digits_of(sizeof(tes_real))));
}

/** A sum of unknown size is kept in limbs, with grains from 2^96 down to 2^-72 . They stay exact
 * for 2^30 terms of up to 1e36. */
enum { TES_LIMBS = 8 };

TES_INLINE void tes_add_to_limbs(double *limb, double value)
{
    double size = 0x1p96, inverse = 0x1p-96;
    TES_NO_UNROLL
    for (int k = TES_LIMBS - 1; k >= 0; k--) {
        const double piece = rint(value * inverse) * size;
        tes_atomic_add_crowded(&limb[k], piece);
        value -= piece;
        size *= 0x1p-24;
        inverse *= 0x1p24;
    }
}

#endif
