/* Checks that need more than one line of the input. Each error names a file and a line. Local. */
#ifndef TES_MODEL_VALIDATE_H
#define TES_MODEL_VALIDATE_H

#include "model/model.h"

/** Checks that the System and the State are whole and fit each other. A `distorted` State may be
 * far from its constraints. */
TES_NODISCARD tes_status tes_validate_input(tes_input *input, bool distorted, tes_error *err);

/** Checks other, finite positions of a valid input's particles, as tes_validate_input() checks the
 *  State's. `name` is for messages. */
TES_NODISCARD tes_status tes_validate_positions(const tes_input *input, const char *name,
                                                const tes_box *box, const tes_dvec *positions,
                                                tes_error *err);

/** Checks that the integrator is complete and can run this System. */
TES_NODISCARD tes_status tes_validate_dynamics(const tes_input *input, tes_error *err);

/** Checks a finite box vector. The error has no file and line. */
TES_NODISCARD tes_status tes_check_edge(int axis, tes_dvec edge, tes_error *err);

/** Image counts are 32-bit, and a double this far out still resolves 1e-7 of the box. */
#define TES_MOST_BOX_LENGTHS 1e9

/** Whether two atoms may start this far apart, if they are constrained to a length. */
bool tes_suits_constraint(double apart, double length, bool distorted);

#endif
