/* Integrators, constraints and list lifetimes. */
#include <string.h>

#include "tests/support/steps.h"

TEST(a_seed_gives_one_trajectory_on_any_ranks)
{
    tes_input input = mixture(shaped_box(TILT_LIMIT, 1.8), 0.8, 1, 1);
    input.system.controls.com_removal_every = 3;
    tes_options options = dynamics(TES_LANGEVIN_MIDDLE, 0.002, 300);
    options.mesh = TES_MESH_ESP;
    for (int way = 0; way < 3; way++) {
        options.strategy = way == 0 ? TES_STRATEGY_REPLICATED : TES_STRATEGY_SLABS;
        options.loopback = way == 2;
        assert_follows_one_rank(&input, options, 2, 25, by_precision(1e-9, 2e-4));
    }
    tes_input_free(&input);
}

/* The droplet crosses every domain boundary, and leaves most domains empty at any time, unless the
 * boundaries follow it. */
TEST(a_droplet_drifts_through_the_domains)
{
    tes_input input = empty_system(shaped_box(CUBE, 3), 0.9);
    generator random = seeded(2);
    for (int k = 0; k < 8; k++)
        add_water(&input, (tes_dvec){1 + 0.31 * (k & 1), 0.5 + 0.155 * (k & 2), 0.0775 * (k & 4)},
                  &random);
    set_velocities(&input, (tes_dvec){24, -31, 17});
    tes_options options = dynamics(TES_LANGEVIN_MIDDLE, 0.002, 300);
    for (int way = 0; way < 3; way++) {
        options.strategy = way == 0 ? TES_STRATEGY_REPLICATED : TES_STRATEGY_SLABS;
        options.no_balance = way < 2;
        assert_follows_one_rank(&input, options, 6, 12, by_precision(1e-9, 2e-4));
    }
    tes_input_free(&input);
}

TEST(two_atoms_on_any_number_of_ranks)
{
    tes_input input = empty_system(shaped_box(CUBE, 2), 0.9);
    add_atom(&input, (tes_dvec){0.8, 1, 1}, 23, (tes_input_nonbonded){1, 0.25, 0.4});
    add_atom(&input, (tes_dvec){1.1, 1, 1}, 35, (tes_input_nonbonded){-1, 0.4, 0.4});
    input.system.controls.com_removal_every = 1;
    assert_follows_one_rank(&input, dynamics(TES_LANGEVIN_MIDDLE, 0.002, 300), 2, 30,
                            by_precision(1e-9, 2e-4));
    tes_input_free(&input);
}

/* The largest change of the total energy over 0.1 ps, as a fraction of the kinetic energy. */
static double energy_error(const tes_input *input, double dt)
{
    const tes_options options = dynamics(TES_VERLET, dt, 300);
    tes_simulation *sim = start(MPI_COMM_WORLD, input, &options);
    const tes_energies first = measure(sim);
    double error = 0;
    for (int stop = 0; stop < 5; stop++) {
        advance(sim, lround(0.02 / dt));
        const tes_energies now = measure(sim);
        error = fmax(error, fabs(now.potential + now.kinetic - first.potential - first.kinetic));
    }
    tes_simulation_destroy(sim);
    return error / first.kinetic;
}

TEST(verlet_conserves_energy_near_the_origin_and_far_from_it)
{
    tes_input input = mixture(shaped_box(OCTAHEDRON, 1.8), 0.9, 1, 3);
    input.system.nonbonded[0].tolerance =
        1e-5; /* Or pairs crossing the cutoff hide the integrator. */
    const double near = energy_error(&input, 0.001);
    assert_below(near, 3e-3);
    generator random = seeded(4);
    scatter_molecules(&input, 1000, &random);
    assert_near(energy_error(&input, 0.001), near, 0.05 * near);
    tes_input_free(&input);
}

TEST(constraints_are_met_from_the_start_and_held)
{
    tes_input input = mixture(shaped_box(CUBE, 1.8), 0.8, 1, 5);
    generator random = seeded(6);
    for (int64_t i = 0; i < input.state.positions.count; i++)
        input.state.positions.at[i] =
            tes_add(input.state.positions.at[i], random_vector(&random, 0.004));
    assert_true(worst_constraint(&input, input.state.positions.at) > 0.03);
    const tes_options options = dynamics(TES_LANGEVIN_MIDDLE, 0.002, 300);
    tes_simulation *sim = start(MPI_COMM_WORLD, &input, &options);
    for (int steps = 0; steps <= 40; steps += 40) {
        advance(sim, steps);
        tes_dvec *x = collect(sim, TES_POSITIONS);
        assert_below(worst_constraint(&input, x), 1.01e-8);
        free(x);
    }
    tes_simulation_destroy(sim);
    tes_input_free(&input);
}

/* SETTLE suits neither. Free rotors keep their kinetic energy. */
TEST(heavy_water_and_a_scalene_triangle_stay_rigid)
{
    tes_input input = empty_system(shaped_box(CUBE, 2), 0.9);
    input.system.nb_sets = 0;
    for (int first = 0; first < 6; first += 3) {
        const tes_dvec corner[] = {
            {0, 0, first}, {0.06, 0.08, first}, {first ? 0.12 : 0.06, -0.08, first}};
        for (int a = 0; a < 3; a++)
            add_atom(&input, corner[a], a == 0 ? 16 : first ? 1 : a, (tes_input_nonbonded){0});
        for (int a = 0; a < 3; a++)
            constrain(&input, first + a, first + (a + 1) % 3,
                      tes_length(tes_subtract(corner[a], corner[(a + 1) % 3])));
    }
    const tes_options options = dynamics(TES_VERLET, 0.001, 300);
    tes_simulation *sim = start(MPI_COMM_WORLD, &input, &options);
    advance(sim, 1);
    const double kinetic = measure(sim).kinetic;
    advance(sim, 300);
    tes_dvec *x = collect(sim, TES_POSITIONS);
    assert_below(worst_constraint(&input, x), 1.01e-8);
    assert_near(measure(sim).kinetic / kinetic, 1, 1e-3);
    free(x);
    tes_simulation_destroy(sim);
    tes_input_free(&input);
}

/* Strong friction and no forces, so that samples are independent. */
TEST(thermostat_and_drawn_velocities_give_the_temperature)
{
    tes_input input = mixture(shaped_box(CUBE, 1.8), 0.3, 1, 7);
    for (int64_t i = 0; i < input.system.charges[0].count; i++)
        input.system.charges[0].at[i] = (tes_input_nonbonded){0};
    input.system.terms.count = 0;
    input.integrator.friction = 500;
    tes_options options = dynamics(TES_LANGEVIN_MIDDLE, 0.001, 320);
    options.copies[0] = options.copies[1] = options.copies[2] = 4;
    tes_simulation *sim = start(MPI_COMM_WORLD, &input, &options);
    const double deviation = 320 * sqrt(2 / (double)tes_model_degrees_of_freedom(&sim->model));
    assert_near(measure(sim).temperature, 320, 4 * deviation);
    double mean = 0;
    for (int sample = 0; sample < 9; sample++) {
        advance(sim, 4);
        mean += measure(sim).temperature / 9;
    }
    /* As in OpenMM, half of each step's noise along a constraint is still in the stored velocity.
     */
    const double leftover = (1 - exp(-2 * 500 * 0.001)) / 4 * (double)sim->model.constraints /
                            (double)tes_model_degrees_of_freedom(&sim->model);
    assert_near(mean, 320 * (1 + leftover), 4 * deviation / 3);
    tes_simulation_destroy(sim);
    tes_input_free(&input);
}

TEST(centre_of_mass_motion_is_removed_on_its_steps)
{
    tes_input input = noble_fluid(shaped_box(CUBE, 2), 0.9, 0.45, 8);
    set_velocities(&input, (tes_dvec){0.5, 0, 0});
    input.system.controls.com_removal_every = 5;
    input.state.step = 7;
    const tes_options options = dynamics(TES_VERLET, 0.002, 0);
    tes_simulation *sim = start(MPI_COMM_WORLD, &input, &options);
    for (int step = 7; step < 12; step++) {
        advance(sim, 1);
        tes_dvec *v = collect(sim, TES_VELOCITIES);
        double mean = 0;
        for (int64_t i = 0; i < sim->model.atoms; i++) mean += v[i].x / (double)sim->model.atoms;
        assert_near(mean, step < 10 ? 0.5 : 0, 1e-7);
        free(v);
    }
    tes_simulation_destroy(sim);
    tes_input_free(&input);
}

static double virial_of_a_step(tes_simulation *sim)
{
    double sums[TES_FIRST_ENERGY + 2 * FORCES] = {0};
    tes_clear_forces(&sim->forces);
    tes_clear_sums(&sim->forces);
    tes_queue_forces(&sim->forces, (tes_force_request){.outputs = TES_VIRIALS});
    sim->forces.are_in_place = true;
    tes_read_sums(&sim->forces, sums);
    return in_bar(sums + TES_VIRIAL) + in_bar(sums + TES_IMPULSE);
}

/* Compares the last step of each list's life with fresh lists, from the first on. */
TEST(lists_last_as_long_as_they_are_used)
{
    tes_input input = noble_fluid(shaped_box(DODECAHEDRON, 2.3), 0.85, 0.36, 9);
    const tes_options options = dynamics(TES_VERLET, 0.004, 2000);
    tes_simulation *sim = start(MPI_COMM_WORLD, &input, &options);
    for (int list_interval = 0; list_interval < 6; list_interval++) {
        const int prune_interval = sim->list_tuning.prune_every;
        const int age = list_interval % 2 || sim->list_tuning.list_interval < prune_interval
                            ? sim->list_tuning.list_interval - 1
                            : sim->list_tuning.list_interval / prune_interval * prune_interval - 1;
        assert_true(age > 0);
        tes_queue_list_interval(sim, age);
        tes_dvec *stale = forces_of_a_step(sim, age % prune_interval == 0);
        const double stale_virial = virial_of_a_step(sim);
        tes_error err;
        assert_int_equal(tes_repartition(sim, &err), TES_OK);
        tes_dvec *fresh = forces_of_a_step(sim, true);
        assert_below(relative_error(stale, fresh, sim->model.atoms), by_precision(1e-12, 1e-4));
        assert_near(stale_virial / virial_of_a_step(sim), 1, by_precision(1e-12, 1e-4));
        free(stale);
        free(fresh);
        advance(sim, sim->list_tuning.list_interval);
    }
    tes_simulation_destroy(sim);
    tes_input_free(&input);
}

/* Two ions start at rest, so the first list interval looks safe, and then fly into a fluid. */
TEST(a_list_interval_that_outruns_its_lists_is_run_again)
{
    tes_input input = noble_fluid(shaped_box(CUBE, 3), 0.7, 0.6, 10);
    add_atom(&input, (tes_dvec){1.45, 1.5, 1.5}, 4, (tes_input_nonbonded){2, 0.2, 0.5});
    add_atom(&input, (tes_dvec){1.65, 1.52, 1.5}, 4, (tes_input_nonbonded){2, 0.2, 0.5});
    set_velocities(&input, (tes_dvec){0, 0, 0});
    const tes_options options = dynamics(TES_VERLET, 0.001, 0);
    tes_simulation *sim = start(MPI_COMM_WORLD, &input, &options),
                   *careful = start_alone(&input, options);
    const int planned = sim->list_tuning.list_interval;
    tes_error err;
    assert_int_equal(tes_simulation_advance(sim, planned, &err), TES_OK);
    assert_true(sim->partition.steps < planned);
    advance(sim, planned - sim->partition.steps);
    for (int step = 0; step < planned; step++) advance(careful, 1);
    tes_dvec *found = collect(sim, TES_POSITIONS), *wanted = collect(careful, TES_POSITIONS);
    assert_below(largest_distance(found, wanted, sim->model.atoms), by_precision(1e-9, 2e-4));
    free(found);
    free(wanted);
    tes_simulation_destroy(sim);
    tes_simulation_destroy(careful);
    tes_input_free(&input);
}

static void assert_stops_as_unstable(const tes_input *input, double dt)
{
    const tes_options options = dynamics(TES_VERLET, dt, 300);
    tes_simulation *sim = start(MPI_COMM_WORLD, input, &options);
    tes_error err = {0};
    tes_status status = TES_OK;
    while (status == TES_OK && sim->partition.steps < 1000)
        status = tes_simulation_advance(sim, 1000, &err);
    assert_int_equal(status, TES_EUNSTABLE);
    assert_non_null(strstr(err.message, "unstable at step"));
    free(collect(sim, TES_POSITIONS)); /* No atom is lost. */
    tes_simulation_destroy(sim);
}

TEST(a_blow_up_is_an_error_and_not_a_crash)
{
    tes_input input = mixture(shaped_box(CUBE, 1.8), 0.8, 1, 11);
    assert_stops_as_unstable(&input, 0.03);
    set_velocities(&input, (tes_dvec){0, 0, 0});
    input.state.velocities.at[5].x = 10000;
    assert_stops_as_unstable(&input, 0.002);
    tes_input_free(&input);
}

TEST_MAIN(cmocka_unit_test(a_seed_gives_one_trajectory_on_any_ranks),
          cmocka_unit_test(a_droplet_drifts_through_the_domains),
          cmocka_unit_test(two_atoms_on_any_number_of_ranks),
          cmocka_unit_test(verlet_conserves_energy_near_the_origin_and_far_from_it),
          cmocka_unit_test(constraints_are_met_from_the_start_and_held),
          cmocka_unit_test(heavy_water_and_a_scalene_triangle_stay_rigid),
          cmocka_unit_test(thermostat_and_drawn_velocities_give_the_temperature),
          cmocka_unit_test(centre_of_mass_motion_is_removed_on_its_steps),
          cmocka_unit_test(lists_last_as_long_as_they_are_used),
          cmocka_unit_test(a_list_interval_that_outruns_its_lists_is_run_again),
          cmocka_unit_test(a_blow_up_is_an_error_and_not_a_crash))
