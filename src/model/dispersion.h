/* The Lennard-Jones energy that the cutoff and the switch leave out, for a uniform fluid. */
#ifndef TES_MODEL_DISPERSION_H
#define TES_MODEL_DISPERSION_H

#include "system/input.h"

/** OpenMM's dispersion correction times the volume, for `copies` copies of these atoms. Local. */
double tes_dispersion_coefficient(const tes_nonbonded *settings, const tes_input_nonbonded *atom,
                                  int64_t atoms, const tes_repeats *repeats, int64_t copies);

#endif
