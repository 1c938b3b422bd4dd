/* ESP, the choice of Ewald parameters, and the paths that only steps take. */
#include "model/ewald/mesh_error.h"
#include "model/structure.h"
#include "tests/support/oracle.h"
#include "tests/support/systems.h"

typedef struct {
    double force, estimate, energy;
    bool is_esp;
} mesh_errors;

static mesh_errors errors_of(const tes_input *input, tes_mesh_kind kind, evaluation converged)
{
    tes_options options = test_options();
    options.mesh = kind;
    tes_simulation *sim = start(MPI_COMM_WORLD, input, &options);
    mesh_errors errors = {.energy = fabs(measure(sim).potential - converged.energy),
                          .estimate = tes_force_error(
                              &sim->model, 0, tes_ewald_error(&sim->model, &sim->plan.ewald[0])),
                          .is_esp = sim->plan.ewald[0].split_c > 0};
    tes_dvec *force = collect(sim, TES_FORCES);
    errors.force = rms_difference(force, converged.force, converged.atoms);
    free(force);
    tes_simulation_destroy(sim);
    return errors;
}

static void assert_esp_matches_pme(tes_input input, double tolerance)
{
    input.system.nonbonded[0].tolerance = tolerance;
    const evaluation converged = oracle(&input, 4 / input.system.nonbonded[0].cutoff);
    const mesh_errors pme = errors_of(&input, TES_MESH_PME, converged);
    const mesh_errors esp = errors_of(&input, TES_MESH_ESP, converged);
    assert_true(esp.is_esp && !pme.is_esp);
    assert_below(esp.force, pme.force);
    assert_below(esp.force, 1.2 * esp.estimate);
    assert_below(esp.estimate, 3 * esp.force);
    assert_below(esp.energy, 20 * tolerance * (double)converged.atoms);
    free(converged.force);
    tes_input_free(&input);
}

/* These systems have a net charge, so the energy checks that term too. */
TEST(esp_is_as_accurate_as_pme_and_its_estimate_holds)
{
    static const double TOLERANCES[] = {2e-3, 5e-4, 1e-4, 3e-5};
    for (int k = 0; k < BOX_SHAPES * TES_COUNT_OF(TOLERANCES); k++) {
        const box_shape shape = (box_shape)(k % BOX_SHAPES);
        assert_esp_matches_pme(mixture(shaped_box(shape, 2), 0.85 + 0.05 * shape, 1, 30 + k),
                               TOLERANCES[k / BOX_SHAPES]);
    }
}

static tes_status choose(const tes_input *input, tes_mesh_kind kind, tes_ewald_params *ewald)
{
    tes_model model = {0};
    tes_atom_record *atom_records;
    tes_error err;
    tes_input copy = tes_input_copy(input);
    assert_int_equal(
        tes_model_build(&copy, (int[]){1, 1, 1}, UINT32_MAX, &model, &atom_records, &err), TES_OK);
    tes_input_free(&copy);
    const tes_status status = tes_choose_ewald_params(&model, 0, kind, true, ewald, &err);
    tes_model_free(&model);
    free(atom_records);
    return status;
}

TEST(auto_takes_esp_only_where_it_may)
{
    tes_input input = mixture(shaped_box(CUBE, 2.5), 0.9, 1, 35);
    tes_ewald_params ewald;
    assert_int_equal(choose(&input, TES_MESH_AUTO, &ewald), TES_OK);
    assert_true(ewald.split_c > 0);

    input.system.nonbonded[0].tolerance = 1e-9;
    assert_int_equal(choose(&input, TES_MESH_ESP, &ewald), TES_EINPUT);
    assert_int_equal(choose(&input, TES_MESH_AUTO, &ewald), TES_OK);
    assert_true(ewald.split_c == 0);

    input.system.nonbonded[0] =
        (tes_nonbonded){.method = TES_PME, .cutoff = 0.9, .mesh = {2.9, {25, 26, 27}}};
    assert_int_equal(choose(&input, TES_MESH_AUTO, &ewald), TES_OK);
    assert_memory_equal(ewald.size, input.system.nonbonded[0].mesh.size, sizeof ewald.size);
    tes_input_free(&input);
}

static tes_input rock_salt(int ions_per_edge, double shaken_by, int seed)
{
    const double spacing = 0.282;
    generator random = seeded(seed);
    tes_input input = empty_system(shaped_box(CUBE, spacing * ions_per_edge), 0.9);
    for (int x = 0; x < ions_per_edge; x++)
        for (int y = 0; y < ions_per_edge; y++)
            for (int z = 0; z < ions_per_edge; z++)
                add_atom(
                    &input,
                    tes_add_scaled(random_vector(&random, shaken_by), spacing, (tes_dvec){x, y, z}),
                    30, (tes_input_nonbonded){(x + y + z) % 2 ? 1 : -1, 0.3, 0});
    return input;
}

TEST(a_crystal_is_told_from_its_melt)
{
    for (int seed = 0; seed < 6; seed++) {
        const bool molten = seed % 2;
        tes_input input = rock_salt(8 + 2 * seed, molten ? 0.3 : 0.04, seed);
        assert_int_equal(tes_structure_of(&input, (int[]){1, 1, 1}).is_crystal, !molten);
        tes_ewald_params ewald;
        assert_int_equal(choose(&input, TES_MESH_AUTO, &ewald), TES_OK);
        assert_true(ewald.split_c > 0);
        assert_int_equal(choose(&input, TES_MESH_ESP, &ewald), TES_OK);
        assert_true(ewald.split_c > 0);
        tes_input_free(&input);
    }
    tes_input cell = rock_salt(2, 0, 0);
    assert_true(tes_structure_of(&cell, (int[]){5, 6, 7}).is_crystal);
    tes_input_free(&cell);
}

TEST(a_crystal_is_found_in_any_nb_set)
{
    tes_input input = rock_salt(8, 0.04, 0);
    const int second = tes_add_nb_set(&input.system, input.system.nonbonded);
    generator random = seeded(1);
    for (int64_t i = 0; i < input.system.particles.count; i++) {
        input.system.charges[second].at[i] = input.system.charges[0].at[i];
        input.system.charges[0].at[i].charge = uniform(&random, -1, 1);
    }
    for (input.system.nb_sets = 1; input.system.nb_sets <= 2; input.system.nb_sets++)
        assert_int_equal(tes_structure_of(&input, (int[]){1, 1, 1}).is_crystal,
                         input.system.nb_sets == 2);
    tes_input_free(&input);
}

/* The System's PME is not within the tolerance: the forces nearly cancel, and its errors do not. */
TEST(auto_keeps_a_crystal_within_the_tolerance)
{
    for (int seed = 0; seed < 3; seed++) {
        tes_input input = rock_salt(8, 0.02 * (1 + seed), seed);
        const double tolerance = input.system.nonbonded[0].tolerance = 1e-3 / pow(3, seed);
        const evaluation converged = oracle(&input, 4 / input.system.nonbonded[0].cutoff);
        double squares = 0;
        for (int64_t i = 0; i < converged.atoms; i++)
            squares += pow(tes_length(converged.force[i]), 2);
        const double allowed = tolerance * sqrt(squares / (double)converged.atoms);
        assert_below(errors_of(&input, TES_MESH_AUTO, converged).force, allowed);
        assert_below(allowed, errors_of(&input, TES_MESH_PME, converged).force);

        input.system.nonbonded[0].tolerance = 1e-5; /* No ESP has the margin here. */
        tes_ewald_params ewald;
        assert_int_equal(choose(&input, TES_MESH_AUTO, &ewald), TES_OK);
        assert_true(ewald.split_c == 0);
        free(converged.force);
        tes_input_free(&input);
    }
}

/* Ions placed at random do not screen each other, as those of a real liquid do. */
TEST(esp_is_as_accurate_as_pme_without_screening)
{
    for (int seed = 0; seed < 3; seed++)
        assert_esp_matches_pme(rock_salt(8, 2, seed), 1e-3 / pow(4, seed));
}

/* Unconstrained, since steps leave out the forces that constraints cancel. */
static tes_input salt(box_shape shape)
{
    tes_input input = noble_fluid(shaped_box(shape, 2.2), 0.9, 0.3, 36);
    for (int64_t i = 0; i < input.system.charges[0].count; i++)
        input.system.charges[0].at[i] =
            (tes_input_nonbonded){i % 3 ? 0.4 : -0.8, 0.25, i % 3 ? 0 : 0.5};
    return input;
}

/* Steps have pair kernels of their own, and transform small grids without cuFFT. */
TEST(steps_get_the_forces_that_measurements_do)
{
    static const int SIZES[][3] = {{6, 7, 9},     {32, 31, 32},   {15, 24, 14}, {40, 20, 35},
                                   {70, 54, 100}, {96, 128, 108}, {8, 150, 6},  {144, 10, 25},
                                   {20, 17, 20},  {7, 9, 21}};
    for (int k = 0; k < TES_COUNT_OF(SIZES); k++) {
        tes_input input = salt((box_shape)(k % BOX_SHAPES));
        /* Each of these needs a longer polynomial. */
        input.system.nonbonded[0].mesh.alpha = 1.5 + 0.9 * (k % 4);
        for (int axis = 0; axis < 3; axis++)
            input.system.nonbonded[0].mesh.size[axis] = SIZES[k][axis];
        const tes_options options = test_options();
        tes_simulation *sim = start(MPI_COMM_WORLD, &input, &options);
        const evaluation wanted = evaluate_alone(&input);
        assert_same_evaluation(
            (evaluation){wanted.atoms, wanted.energy, forces_of_a_step(sim, true)}, wanted,
            by_precision(1e-9, 3e-5));
        tes_simulation_destroy(sim);
        tes_input_free(&input);
    }
}

/* Moving all atoms alike keeps the pair lists good, but takes atoms out of their mesh tiles. */
TEST(atoms_outside_their_tiles_get_the_same_forces)
{
    for (tes_mesh_kind kind = TES_MESH_PME; kind <= TES_MESH_ESP; kind++) {
        tes_input input = salt(OCTAHEDRON);
        input.state.velocities_line = 1;
        while (input.state.velocities.count < input.state.positions.count)
            TES_APPEND(input.state.velocities, ((tes_dvec){5000, -7000, 3000}));
        tes_options options = test_options();
        options.mesh = kind;
        options.dynamics = true;
        options.integrator = TES_VERLET;
        options.dt = 1e-4;
        tes_simulation *sim = start(MPI_COMM_SELF, &input, &options);
        tes_queue_list_interval(sim, 1);
        tes_dvec *strayed = forces_of_a_step(sim, true);
        tes_error err;
        assert_int_equal(tes_repartition(sim, &err), TES_OK);
        tes_dvec *sorted = forces_of_a_step(sim, true);
        assert_below(relative_error(strayed, sorted, sim->model.atoms), by_precision(1e-12, 1e-5));
        free(strayed);
        free(sorted);
        tes_simulation_destroy(sim);
        tes_input_free(&input);
    }
}

TEST_MAIN(cmocka_unit_test(esp_is_as_accurate_as_pme_and_its_estimate_holds),
          cmocka_unit_test(auto_takes_esp_only_where_it_may),
          cmocka_unit_test(a_crystal_is_told_from_its_melt),
          cmocka_unit_test(a_crystal_is_found_in_any_nb_set),
          cmocka_unit_test(auto_keeps_a_crystal_within_the_tolerance),
          cmocka_unit_test(esp_is_as_accurate_as_pme_without_screening),
          cmocka_unit_test(steps_get_the_forces_that_measurements_do),
          cmocka_unit_test(atoms_outside_their_tiles_get_the_same_forces))
