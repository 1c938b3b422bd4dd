/* For the tests that take steps. */
#ifndef TESTS_SUPPORT_STEPS_H
#define TESTS_SUPPORT_STEPS_H

#include "tests/support/harness.h"
#include "tests/support/systems.h"

/** Options of a run on the back end under test, with a fixed seed. */
tes_options dynamics(tes_integrator_kind kind, double dt, double temperature);

/** States a network on which this route is the cheaper of the sum and the relay. A relay needs
 * three nodes for that. A rehearsal would wait for it. */
tes_options routing_top(tes_options options, tes_top_route route);

/** Starts a simulation on one rank of the CPU back end. */
tes_simulation *start_alone(const tes_input *input, tes_options options);

double largest_distance(const tes_dvec *a, const tes_dvec *b, int64_t count);

/** The largest relative error of a constraint's length. */
double worst_constraint(const tes_input *input, const tes_dvec *x);

/** Runs the back end under test beside one CPU rank, and compares them at each of several stops.
 *  Domain boundaries may move between any two. */
void assert_follows_one_rank(tes_input *input, tes_options options, int stops, int steps,
                             double nm);

#endif
