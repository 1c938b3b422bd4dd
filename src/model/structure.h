/* How the atoms of a State are arranged. Local. */
#ifndef TES_MODEL_STRUCTURE_H
#define TES_MODEL_STRUCTURE_H

#include "system/input.h"

typedef struct {
    double density; /**< Atoms per nm^3 around a typical atom, however much is vacuum. */
    double length;  /**< In nm: 1 for atoms, and near the particles' spacing in a coarser model. */
    double filled[3]; /**< The fraction of the box, along each axis, that has atoms. */
    /** The charges' structure factor at long wavelengths: near 0 in a liquid, 1 if random. */
    double unscreened;
    bool is_crystal; /**< Whether the charges show Bragg peaks anywhere. */
} tes_structure;

/** The structure of the State tiled `copies` times. Charges are sampled around a few atoms, and the
 *  nonbonded set that is hardest on a mesh counts. */
tes_structure tes_structure_of(const tes_input *input, const int copies[3]);

/** The sizes of the cells and balls by which to survey an input with repeats. */
tes_survey tes_plan_survey(const tes_input *input);

#endif
