/* A mesh's scheme: the split, the grid and the window, as the tables that the kernels read. Local.
 */
#ifndef TES_MODEL_SCHEME_H
#define TES_MODEL_SCHEME_H

#include "model/model.h"
#include "physics/spectrum.h"
#include "physics/window.h"

typedef struct {
    int layer;
    int size[3];
    int waves[3];    /**< If not 0, only lower wave numbers along each axis count. */
    tes_split split; /**< Of a mesh of charges. */
    tes_spectrum spectrum;
    double short_volume; /**< The short-ranged part's integral over all space. */
    tes_window window;
    double split_c, window_c; /**< The prolates' bandwidths; 0 for B-splines. */
    double spacing;           /**< The widest that those were chosen for. */
} tes_scheme;

/** The smallest product of 2, 3, 5 and 7 that is at least `least`. */
int tes_fft_size(double least);

/** Fits the split's force and its integral, to within this fraction of the bare Coulomb force at
 * the cutoff. */
void tes_fit_pair_force(tes_split *split, double tolerance);

/** OpenMM's own sum over a layer's charges. `single` fits it for single precision. */
tes_scheme tes_scheme_pme(const tes_model *model, int layer, bool single);

/** OpenMM's mesh for a layer's dispersion. */
tes_scheme tes_scheme_ljpme(const tes_model *model, int layer);

/** Of what the mesh spreads. */
const tes_moments *tes_scheme_sources(const tes_scheme *scheme, const tes_model *model);

/** The window's Fourier transform at `t` radians a cell. */
double tes_window_transform(const tes_window *window, double t);

/** Stores what spreading and gathering together do to each frequency of an axis. */
void tes_scheme_moduli(const tes_scheme *scheme, int axis, double *modulus);

/** The terms of the reciprocal energy that need no mesh are half of this for each squared source...
 */
double tes_scheme_self_potential(const tes_scheme *scheme);

/** ...and half of this times the net charge, for its neutralising background. */
double tes_scheme_background_potential(const tes_scheme *scheme, const tes_model *model);

#endif
