/* A stale message in a step ends the job before the step is reported. CTest looks for the error. */
#include "backend/direct.h"
#include "tests/support/steps.h"

TEST(a_stale_message_ends_the_job)
{
    tes_input input = mixture(shaped_box(CUBE, 1.7), 0.5, 0.7, 1);
    input.system.nonbonded[0].method = TES_CUTOFF_PERIODIC;
    tes_options options = dynamics(TES_VERLET, 0.001, 300);
    options.transport = TES_TRANSPORT_DIRECT;
    tes_simulation *sim = start(MPI_COMM_WORLD, &input, &options);
    if (tes_rank(sim->comm) == 0) sim->backend->direct->testing.withheld = 20;
    advance(sim, 20);
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE); /* No later wait may give the error instead. */
}

TEST_MAIN(cmocka_unit_test(a_stale_message_ends_the_job))
