/* An Ewald scheme: the split, the grid and the window, as the tables that the kernels read. Local.
 */
#ifndef TES_MODEL_SCHEME_H
#define TES_MODEL_SCHEME_H

#include "model/model.h"
#include "physics/split.h"
#include "physics/window.h"

typedef struct {
    int size[3];
    tes_split split;
    tes_spectrum spectrum;
    double short_volume; /**< The short-ranged part's integral over all space. */
    tes_window window;
    double split_c, window_c; /**< The prolates' bandwidths; 0 for PME. */
} tes_scheme;

/** The smallest product of 2, 3, 5 and 7 that is at least `least`. */
int tes_fft_size(double least);

/** Fits split->force to within this fraction of the bare Coulomb force at the cutoff. */
void tes_fit_pair_force(tes_split *split, double tolerance);

/** OpenMM's PME for the model's NonbondedForce. `single` fits the split for single precision. */
tes_scheme tes_scheme_pme(const tes_model *model, bool single);

/** The window's Fourier transform at `t` radians a cell. */
double tes_window_transform(const tes_window *window, double t);

/** Stores what spreading and gathering together do to each frequency of an axis. */
void tes_scheme_moduli(const tes_scheme *scheme, int axis, double *modulus);

/** The terms of the reciprocal energy that need no mesh: each charge with itself, and the net
 *  charge with its neutralising background. */
double tes_scheme_constant_energy(const tes_scheme *scheme, const tes_model *model, double volume);

#endif
