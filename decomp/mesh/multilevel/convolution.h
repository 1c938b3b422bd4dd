/* The transforms and the influence functions of a rank's levels. All local. */
#ifndef TES_DECOMP_MESH_MULTILEVEL_CONVOLUTION_H
#define TES_DECOMP_MESH_MULTILEVEL_CONVOLUTION_H

#include "decomp/local.h"
#include "decomp/mesh/multilevel/pieces.h"
#include "model/ewald/stencil.h"

typedef struct {
    tes_fft_shape shape; /**< The potential takes the place of the charges. */
    tes_fft *fft;
    tes_spectrum spectrum;
    void *influence;
    void *own_modes; /**< Those of the rank's own charges, for the virial. */
} tes_level_convolution;

/** Zero-initialise it. */
typedef struct {
    tes_levels levels; /**< That the rest was made for. */
    tes_level_convolution level[TES_MOST_LEVELS];
    tes_table_step *steps; /**< On the host. */
    int step_count;
    double *tables;
} tes_convolutions;

/** Suits them to the levels and to the rank's pieces, and to the view's box. */
void tes_plan_convolutions(tes_convolutions *all, tes_local *local, const tes_ewald_params *ewald,
                           const tes_pieces *pieces);

/** Works out the influence functions for the view's box. */
void tes_convolutions_follow_box(const tes_convolutions *all, tes_local *local);

/** Works out the stencils' derivatives by the strain, which the virial needs. */
void tes_differentiate_stencils(const tes_convolutions *all, tes_local *local);

/** Transforms the charges in place as the rank's own, ahead of tes_convolve() with the virial. */
void tes_keep_own_modes(const tes_level_convolution *level, tes_backend *backend);

/** Convolves `count` levels. */
void tes_convolve(const tes_level_convolution *level, int count, tes_local *local,
                  bool adds_virial);

void tes_convolutions_free(tes_convolutions *all, tes_backend *backend);

#endif
