/* What a mesh sums, in reciprocal space: the smooth part of 1/r (see split.h), or of -1/r^6. */
#ifndef TES_PHYSICS_SPECTRUM_H
#define TES_PHYSICS_SPECTRUM_H

#include "physics/split.h"

typedef enum { TES_GAUSSIAN, TES_PROLATE, TES_DISPERSION } tes_spectrum_kind;

typedef struct {
    tes_spectrum_kind kind;
    double alpha;
    double band;                   /**< The wave number past which a prolate's is 0. */
    double shape[TES_SPLIT_TERMS]; /**< Its ratio to Coulomb's, in (k / band)^2 - 1/2. */
} tes_spectrum;

/** The value at wave number k, and the derivative by k^2. Coulomb's is 0 at k = 0. */
TES_INLINE double tes_spectrum_at(const tes_spectrum *spectrum, double k2, double *slope)
{
    const double alpha = spectrum->alpha;
    *slope = 0;
    if (spectrum->kind == TES_DISPERSION) { /* Essmann et al., JCP 103, 8577. */
        const double b = sqrt(k2) / (2 * alpha), bell = exp(-b * b);
        const double tail = TES_ROOT_PI * b * erfc(b), scale = TES_PI * TES_ROOT_PI * alpha;
        *slope = scale * (bell - tail) / 4;
        return -scale * alpha * alpha * (bell + 2 * b * b * (tail - bell)) / 3;
    }
    if (k2 == 0) return 0;

    double shape = 0, rise = 0;
    if (spectrum->kind == TES_GAUSSIAN) {
        shape = exp(-k2 / (4 * alpha * alpha));
        rise = -shape / (4 * alpha * alpha);
    } else if (k2 <= spectrum->band * spectrum->band) {
        const double unit = 1 / (spectrum->band * spectrum->band), x = k2 * unit - 0.5;
        for (int power = TES_SPLIT_TERMS - 1; power >= 0; power--) {
            rise = rise * x + shape;
            shape = shape * x + spectrum->shape[power];
        }
        rise *= unit;
    }
    *slope = 4 * TES_PI * (rise - shape / k2) / k2;
    return 4 * TES_PI * shape / k2;
}

#endif
