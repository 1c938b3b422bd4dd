/* Systems so large that products of their counts pass 32 bits, or that they pass a limit. */
#include <string.h>
#include <unistd.h>

#include "tests/support/harness.h"
#include "tests/support/systems.h"

typedef struct {
    const tes_dvec *wanted;
    int64_t atoms;
    double worst;
} comparison;

static void compare(void *context, int64_t first, int count, const tes_dvec *found)
{
    comparison *c = context;
    for (int k = 0; k < count; k++) {
        const double error = tes_length(tes_subtract(found[k], c->wanted[(first + k) % c->atoms]));
        if (isnan(error) || error > c->worst) c->worst = error;
    }
}

/* The square of the atoms overflows from 46,341 on, and that of blocks of 32 from 1,482,881. */
TEST(every_copy_of_water_has_the_same_energy_and_forces)
{
    static const int COPIES[][3] = {{7, 6, 7}, {21, 21, 18}, {24, 24, 20}};
    tes_input input = empty_system(shaped_box(CUBE, 1.24), 0.4);
    generator random = seeded(1);
    for (int site = 0; site < 64; site++)
        add_water(&input, (tes_dvec){0.31 * (site & 3), 0.31 * (site >> 2 & 3), 0.31 * (site >> 4)},
                  &random);
    tes_nonbonded *force = input.system.nonbonded;
    force->dispersion_correction = true;
    force->mesh.alpha = 3;
    /* Odd, because OpenMM weighs an even grid's last mode by its neighbours, which tiling moves. */
    force->mesh.size[0] = force->mesh.size[1] = force->mesh.size[2] = 7;

    tes_options options = test_options();
    tes_simulation *sim = start(MPI_COMM_WORLD, &input, &options);
    const evaluation one = evaluation_of(sim);
    const double tail = sim->model.nb_set[0].tail / tes_box_volume(&sim->model.box);
    tes_simulation_destroy(sim);

    for (int k = 0; k < TES_COUNT_OF(COPIES); k++) {
        for (int axis = 0; axis < 3; axis++) options.copies[axis] = COPIES[k][axis];
        const double copies = COPIES[k][0] * COPIES[k][1] * COPIES[k][2];
        sim = start(MPI_COMM_WORLD, &input, &options);
        const double own_tail =
            sim->model.nb_set[0].tail / tes_box_volume(&sim->model.box) / copies;
        /* OpenMM's mean over pairs counts each atom with itself, which fades with their number. */
        assert_near(own_tail, tail, 3 / (double)one.atoms * fabs(tail));
        assert_near(measure(sim).potential / copies - own_tail, one.energy - tail,
                    by_precision(1e-6, 0.02));
        comparison c = {one.force, one.atoms, 0};
        tes_simulation_collect(sim, TES_FORCES, compare, &c);
        tes_broadcast(sim->comm, &c.worst, sizeof c.worst);
        assert_below(c.worst, by_precision(1e-6, 0.1));
        tes_simulation_destroy(sim);
    }
    free(one.force);
    tes_input_free(&input);
}

static void see_who_is_done(void *is_any_done, int64_t first, TES_UNUSED int count,
                            TES_UNUSED const tes_dvec *values)
{
    for (int look = 0; first == 0 && look < 100 && !*(int *)is_any_done; look++) {
        usleep(1000);
        MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, is_any_done, MPI_STATUS_IGNORE);
    }
}

/* Small messages leave at once, and rank 0's MPI would have to hold all that it is not ready for.
 */
TEST(no_rank_runs_ahead_of_a_collection)
{
    tes_input input = empty_system(shaped_box(CUBE, 100), 1);
    generator random = seeded(2);
    for (int k = 0; k < 3 * TES_LARGEST_PIECE; k++)
        add_atom(&input, tes_add((tes_dvec){10, 10, 10}, random_vector(&random, 9)), 1,
                 (tes_input_nonbonded){0});
    input.system.charges[0].count = input.system.nb_sets = 0;
    tes_options options = test_options();
    options.no_balance = true; /* Rank 0 has all the atoms. */
    tes_simulation *sim = start(MPI_COMM_WORLD, &input, &options);
    int is_any_done = false;
    tes_simulation_collect(sim, TES_POSITIONS, see_who_is_done, &is_any_done);

    const bool is_root = tes_rank(MPI_COMM_WORLD) == 0;
    if (!is_root) MPI_Send(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    for (int rank = 1; is_root && rank < tes_rank_count(MPI_COMM_WORLD); rank++)
        MPI_Recv(NULL, 0, MPI_BYTE, rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    tes_simulation_destroy(sim);
    tes_input_free(&input);
    assert_false(is_any_done);
}

static tes_input two_atoms(tes_method method)
{
    tes_input input = empty_system(shaped_box(CUBE, 0.6 * TES_LONGEST_EDGE), 1);
    input.system.nonbonded[0].method = method;
    for (int k = 0; k < 2; k++) add_atom(&input, (tes_dvec){k, 0, 0}, 1, (tes_input_nonbonded){0});
    return input;
}

TEST(copies_cannot_pass_the_longest_edge)
{
    tes_input input = two_atoms(TES_CUTOFF_PERIODIC);
    tes_options options = test_options();
    options.copies[1] = 2;
    tes_simulation *sim;
    tes_error err;
    assert_int_equal(tes_simulation_create(MPI_COMM_WORLD, &input, &options, &sim, &err),
                     TES_EINPUT);
    assert_non_null(strstr(err.message, "--replicate makes a box of over 100000 nm"));
    tes_input_free(&input);
}

TEST(parting_particles_cannot_pass_the_longest_edge_which_is_in_their_units)
{
    tes_input input = two_atoms(TES_CUTOFF_OPEN);
    input.units = (tes_unit_choice){TES_REAL_UNITS, -2};
    const tes_options options = test_options();
    tes_simulation *sim = start(MPI_COMM_WORLD, &input, &options);
    const tes_new_state apart = {.has_positions = true,
                                 .positions = (tes_dvec[]){{0, 0, 0}, {TES_LONGEST_EDGE, 0, 0}}};
    tes_error err;
    assert_int_equal(tes_simulation_set_state(sim, &apart, &err), TES_EINPUT);
    assert_non_null(strstr(err.message, "a box of over 400000 A,"));
    measure(sim);
    tes_simulation_destroy(sim);
    tes_input_free(&input);
}

TEST_MAIN(cmocka_unit_test(every_copy_of_water_has_the_same_energy_and_forces),
          cmocka_unit_test(no_rank_runs_ahead_of_a_collection),
          cmocka_unit_test(copies_cannot_pass_the_longest_edge),
          cmocka_unit_test(parting_particles_cannot_pass_the_longest_edge_which_is_in_their_units))
