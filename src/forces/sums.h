/* The sums that evaluations add to: energies, virials and derivatives by parameters (see
 * kernels/view.h). Local unless marked. */
#ifndef TES_FORCES_SUMS_H
#define TES_FORCES_SUMS_H

#include "forces/module.h"

/** The accumulator has two buffers of sums, for the two boxes of a Monte Carlo move. */
enum { TES_SUM_BUFFERS = 2 };

/** The index of the first derivative by a parameter, which follows the energies. */
int tes_first_derivative_index(const tes_model *model);

/** The number of sums in one buffer. */
int tes_sum_count(const tes_model *model);

/** Zeroes both buffers of the accumulator. */
void tes_clear_sums(tes_forces *forces);

/** Adds to a buffer of host sums what needs no atoms, in the present box. */
void tes_add_constant_terms(tes_forces *forces, double *sums);

/** Adds an energy that goes with one over the volume, and so is its own virial along each axis. */
void tes_add_uniform_energy(double *sums, int sum_index, double energy);

/** Adds the bins of so many sums, in host memory, to those sums. */
void tes_add_bins(const double *bins, int count, double *sums);

/** Adds all ranks' first buffers to host sums. Collective. */
void tes_read_sums(tes_forces *forces, double *sums);

double tes_total_energy(const tes_model *model, const double *sums);

#endif
