/* The work of the schedules: the sum of what each step's new parameters add to the energy, and its
 * new pressure to the enthalpy. The back end sums the part that needs atoms (see
 * forces/switching.h). The rest depends only on the parameters and the box, so the host sums it
 * when the box changes. */
#ifndef TES_INTEGRATE_WORK_H
#define TES_INTEGRATE_WORK_H

#include "integrate/stepper.h"

/** Adds the host's part, in the present box, up to the parameters of so many steps after the input
 *  State. It leaves those in the model, if work is summed. Local. */
void tes_sum_host_work(tes_stepper *stepper, int64_t steps);

/** Adds all that is left of the work, once steps have passed their review. Collective. */
void tes_accept_work(tes_stepper *stepper, int64_t steps_in_all);

/** The work up to the next step's parameters, given what the back end finds that they add. NaN if
 *  work is not summed. Local. */
double tes_work_so_far(tes_stepper *stepper, double last_change);

#endif
