/* An Ewald scheme: the split, the grid and the window, as the tables that the kernels read. Local. */
#ifndef TES_MODEL_SCHEME_H
#define TES_MODEL_SCHEME_H

#include "model/model.h"
#include "physics/split.h"
#include "physics/window.h"

typedef struct {
    int size[3];
    tes_split split;
    tes_window window;
} tes_scheme;

/** The smallest product of 2, 3, 5 and 7 that is at least `least`. */
int tes_fft_size(double least);

/** OpenMM's PME for the model's NonbondedForce. `single` fits the split for single precision. */
tes_scheme tes_scheme_pme(const tes_model *model, bool single);

/** Stores the window's squared transform at each frequency of an axis. */
void tes_scheme_moduli(const tes_scheme *scheme, int axis, double *modulus);

/** The terms of the reciprocal energy that need no mesh: each charge with itself, and the net
 *  charge with its neutralising background. */
double tes_scheme_constant_energy(const tes_scheme *scheme, const tes_model *model, double volume);

#endif
