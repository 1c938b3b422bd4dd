/* The Lennard-Jones energy beyond the cutoff, for a uniform fluid. */
#ifndef TES_MODEL_DISPERSION_H
#define TES_MODEL_DISPERSION_H

#include "model/input.h"

/** OpenMM's dispersion correction times the volume, for `copies` copies of the System. Local. */
double tes_dispersion_coefficient(const tes_system *system, int64_t copies);

#endif
