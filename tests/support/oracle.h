/* Energies and forces from first principles, with none of the engine's formulae: all pairs in all
 * near images, an explicit Ewald sum, and finite differences for the bonded terms. */
#ifndef TESTS_SUPPORT_ORACLE_H
#define TESTS_SUPPORT_ORACLE_H

#include "tests/support/harness.h"

/** Calls `visit` with x_i - x_j for each pair within the cutoff that has no exception. */
typedef void pair_visitor(void *context, int i, int j, tes_dvec d);
void each_pair(const tes_input *input, pair_visitor *visit, void *context);

/** With the Ewald split at `alpha`, its direct part cut off, and its reciprocal part converged.
 * All ranks call it together. */
evaluation oracle(const tes_input *input, double alpha);

#endif
