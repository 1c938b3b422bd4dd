/* Integrators, constraints and list lifetimes. */
#include <string.h>

#include "tests/support/harness.h"
#include "tests/support/systems.h"

static tes_options dynamics(tes_integrator_kind kind, double dt, double temperature)
{
    tes_options options = test_options();
    options.dynamics = options.has_temperature = options.has_seed = true;
    options.integrator = kind;
    options.dt = dt;
    options.temperature = temperature;
    options.seed = 42;
    return options;
}

static tes_simulation *start_alone(const tes_input *input, tes_options options)
{
    options.device = TES_DEVICE_CPU;
    options.loopback = false;
    return start(MPI_COMM_SELF, input, &options);
}

static void set_velocities(tes_input *input, tes_dvec velocity)
{
    input->state.velocities_line = 1;
    while (input->state.velocities.count < input->state.positions.count)
        TES_APPEND(input->state.velocities, velocity);
}

static double largest_distance(const tes_dvec *a, const tes_dvec *b, int64_t count)
{
    double largest = 0;
    for (int64_t i = 0; i < count; i++)
        largest = fmax(largest, tes_length(tes_subtract(a[i], b[i])));
    return largest;
}

/* Runs the back end under test beside one CPU rank, and compares them at each of several stops.
 * Walls may move between any two. */
static void assert_follows_one_rank(tes_input *input, tes_options options, int stops, int steps,
                                    double nm)
{
    tes_simulation *sim = start(MPI_COMM_WORLD, input, &options),
                   *alone = start_alone(input, options);
    for (int stop = 0; stop < stops; stop++) {
        sim->next_balancing = 0;
        advance(sim, steps);
        advance(alone, steps);
        tes_dvec *found = collect(sim, TES_POSITIONS), *wanted = collect(alone, TES_POSITIONS);
        assert_below(largest_distance(found, wanted, sim->model.atoms), nm);
        const tes_energies e = measure(sim), reference = measure(alone);
        const double slack = 100 * nm * (double)sim->model.atoms; /* At 100 kJ/mol/nm. */
        assert_near(e.potential, reference.potential, slack);
        assert_near(e.kinetic, reference.kinetic, slack);
        free(found);
        free(wanted);
    }
    tes_simulation_destroy(sim);
    tes_simulation_destroy(alone);
}

TEST(a_seed_gives_one_trajectory_on_any_ranks)
{
    tes_input input = mixture(shaped_box(TILT_LIMIT, 1.8), 0.8, 1, 1);
    input.system.recentre_every = 3;
    tes_options options = dynamics(TES_LANGEVIN_MIDDLE, 0.002, 300);
    options.mesh = TES_MESH_ESP;
    for (int way = 0; way < 3; way++) {
        options.strategy = way == 0 ? TES_STRATEGY_REPLICATED : TES_STRATEGY_SLABS;
        options.loopback = way == 2;
        assert_follows_one_rank(&input, options, 2, 25, by_precision(1e-9, 2e-4));
    }
    tes_input_free(&input);
}

/* It crosses every wall and leaves most domains empty at any time, unless the walls follow it. */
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
    input.system.recentre_every = 1;
    assert_follows_one_rank(&input, dynamics(TES_LANGEVIN_MIDDLE, 0.002, 300), 2, 30,
                            by_precision(1e-9, 2e-4));
    tes_input_free(&input);
}

/* The largest change of the total energy over 0.1 ps, as a share of the kinetic energy. */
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
    input.system.nonbonded.tolerance = 1e-5; /* Or pairs crossing the cutoff hide the integrator. */
    const double near = energy_error(&input, 0.001);
    assert_below(near, 3e-3);
    generator random = seeded(4);
    scatter_molecules(&input, 1000, &random);
    assert_near(energy_error(&input, 0.001), near, 0.05 * near);
    tes_input_free(&input);
}

static double worst_constraint(const tes_input *input, const tes_dvec *x)
{
    double worst = 0;
    for (int64_t k = 0; k < input->system.constraints.count; k++) {
        const tes_input_constraint c = input->system.constraints.at[k];
        worst =
            fmax(worst, fabs(tes_length(tes_subtract(x[c.atom[0]], x[c.atom[1]])) / c.length - 1));
    }
    return worst;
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

/* Strong friction and no forces, so that samples are independent. */
TEST(thermostat_and_drawn_velocities_give_the_temperature)
{
    tes_input input = mixture(shaped_box(CUBE, 1.8), 0.3, 1, 7);
    for (int64_t i = 0; i < input.system.charges.count; i++)
        input.system.charges.at[i] = (tes_input_nonbonded){0};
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
    input.system.recentre_every = 5;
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

/* Compares the last step of each list's life with fresh lists, from the first on. */
TEST(lists_last_as_long_as_they_are_used)
{
    tes_input input = noble_fluid(shaped_box(DODECAHEDRON, 2.3), 0.85, 0.36, 9);
    const tes_options options = dynamics(TES_VERLET, 0.004, 2000);
    tes_simulation *sim = start(MPI_COMM_WORLD, &input, &options);
    for (int span = 0; span < 6; span++) {
        const int round = sim->pace.prune_every;
        const int age = span % 2 || sim->pace.span < round ? sim->pace.span - 1
                                                           : sim->pace.span / round * round - 1;
        assert_true(age > 0);
        tes_queue_span(sim, age);
        tes_dvec *stale = forces_of_a_step(sim, age % round == 0);
        tes_error err;
        assert_int_equal(tes_repartition(sim, &err), TES_OK);
        tes_dvec *fresh = forces_of_a_step(sim, true);
        assert_below(relative_error(stale, fresh, sim->model.atoms), by_precision(1e-12, 1e-4));
        free(stale);
        free(fresh);
        advance(sim, sim->pace.span);
    }
    tes_simulation_destroy(sim);
    tes_input_free(&input);
}

/* Two ions start at rest, so the first span looks safe, and then fly into a fluid. */
TEST(a_span_that_outruns_its_lists_is_run_again)
{
    tes_input input = noble_fluid(shaped_box(CUBE, 3), 0.7, 0.6, 10);
    add_atom(&input, (tes_dvec){1.45, 1.5, 1.5}, 4, (tes_input_nonbonded){2, 0.2, 0.5});
    add_atom(&input, (tes_dvec){1.65, 1.52, 1.5}, 4, (tes_input_nonbonded){2, 0.2, 0.5});
    set_velocities(&input, (tes_dvec){0, 0, 0});
    const tes_options options = dynamics(TES_VERLET, 0.001, 0);
    tes_simulation *sim = start(MPI_COMM_WORLD, &input, &options),
                   *careful = start_alone(&input, options);
    const int planned = sim->pace.span;
    tes_error err;
    assert_int_equal(tes_simulation_advance(sim, planned, &err), TES_OK);
    assert_true(sim->steps < planned);
    advance(sim, planned - sim->steps);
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
    while (status == TES_OK && sim->steps < 1000) status = tes_simulation_advance(sim, 1000, &err);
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
          cmocka_unit_test(thermostat_and_drawn_velocities_give_the_temperature),
          cmocka_unit_test(centre_of_mass_motion_is_removed_on_its_steps),
          cmocka_unit_test(lists_last_as_long_as_they_are_used),
          cmocka_unit_test(a_span_that_outruns_its_lists_is_run_again),
          cmocka_unit_test(a_blow_up_is_an_error_and_not_a_crash))
