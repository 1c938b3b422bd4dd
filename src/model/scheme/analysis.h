/* What can be told of a CustomIntegrator's program before it runs. Local. */
#ifndef TES_MODEL_SCHEME_ANALYSIS_H
#define TES_MODEL_SCHEME_ANALYSIS_H

#include "model/scheme/parse.h"

/** Whether a step empties the caches of forces, as far as the program itself does. */
bool tes_step_spoils_forces(const tes_parsed_step *step);

/** Whether the program would notice the lack of the terms whose forces constraints cancel. */
bool tes_needs_constrained_terms(const tes_parsed_scheme *parsed);

/** By step: whether it depends on the atoms or on chance, so that the host cannot foresee it.
 *  Release the result with free(). */
bool *tes_find_unforeseen_steps(const tes_parsed_scheme *parsed, int scalars);

/** Whether the `if` block from this step is best run always, with a choice in each assignment. */
bool tes_block_suits_device(const tes_parsed_scheme *parsed, int first, bool is_unforeseen);

/** Sets `wants_energy` in a scheme's actions. */
void tes_find_wanted_energies(tes_schemes *schemes, const tes_scheme *scheme);

/** Has the kernel that leaves each time step's velocities tally their momentum, if one always
 *  does. */
void tes_find_momentum_kernel(tes_schemes *schemes, tes_scheme *scheme);

#endif
