/* Energies and forces against the oracle, finite differences and known values. */
#include "tests/support/oracle.h"
#include "tests/support/systems.h"

static const double ALPHA = 3;

/* Fine enough to put the mesh's own error under 1e-6. */
static void pin_fine_mesh(tes_input *input)
{
    input->system.nonbonded[0].mesh.alpha = ALPHA;
    for (int axis = 0; axis < 3; axis++)
        input->system.nonbonded[0].mesh.size[axis] =
            tes_fft_size(tes_length(input->state.box.edge[axis]) / 0.028);
}

static void assert_matches_oracle(tes_input *input)
{
    const tes_options options = test_options();
    pin_fine_mesh(input);
    assert_same_evaluation(evaluate(input, &options), oracle(input, ALPHA),
                           by_precision(2e-6, 2e-5));
    tes_input_free(input);
}

TEST(mixtures_match_the_oracle)
{
    for (box_shape shape = CUBE; shape < BOX_SHAPES; shape++) {
        tes_input input = mixture(shaped_box(shape, 1.8), 0.9, 1, (int)shape);
        assert_matches_oracle(&input);
    }
}

/* The ends are 0.1 nm apart through the boundary, which OpenMM's terms do not see. */
TEST(long_terms_are_not_imaged)
{
    tes_input input = empty_system(shaped_box(CUBE, 3), 1);
    int ends[2];
    ends[0] = add_atom(&input, (tes_dvec){0.05, 0.2, 2.9}, 1, (tes_input_nonbonded){1, 1, 0});
    ends[1] = add_atom(&input, (tes_dvec){2.95, 0.2, 2.9}, 1, (tes_input_nonbonded){-1, 1, 0});
    add_term(&input, TES_TERM_EXCEPTION, ends, 0, 1, 0);
    ends[1] = add_atom(&input, (tes_dvec){-1, 4, 0.1}, 1, (tes_input_nonbonded){0.5, 1, 0});
    add_term(&input, TES_TERM_BOND, ends, 3, 100, 0);
    assert_matches_oracle(&input);
}

/* More exclusions than fit one segment of the GPU's list, and more neighbours. */
TEST(crowded_lists_match_the_oracle)
{
    tes_input input = noble_fluid(shaped_box(CUBE, 2), 1, 0.15, 5);
    for (int i = 0; i < input.system.charges[0].count; i++) {
        input.system.charges[0].at[i] =
            (tes_input_nonbonded){i % 2 ? 0.2 : -0.2, 0.1, i % 3 ? 0.1 : 0};
        if (i > 0) add_term(&input, TES_TERM_EXCEPTION, (int[]){0, i}, 0, 1, 0);
    }
    assert_matches_oracle(&input);
}

TEST(forces_are_the_gradient_of_the_energy)
{
    tes_options options = test_options();
    tes_input input = mixture(shaped_box(OCTAHEDRON, 1.8), 0.9, 1, 11);
    const evaluation here = evaluate(&input, &options);
    options.precision = TES_PRECISION_DOUBLE;
    generator random = seeded(12);
    for (int trial = 0; trial < 3; trial++) {
        const int atom = (int)uniform(&random, 0, (double)here.atoms);
        const tes_dvec start = input.state.positions.at[atom], step = random_vector(&random, 1e-6);
        double energy[2];
        for (int side = 0; side < 2; side++) {
            input.state.positions.at[atom] = tes_add_scaled(start, side ? 1 : -1, step);
            const evaluation there = evaluate(&input, &options);
            energy[side] = there.energy;
            free(there.force);
        }
        input.state.positions.at[atom] = start;
        assert_near((energy[0] - energy[1]) / 2 / tes_length(step),
                    tes_dot(here.force[atom], tes_normalise(step)), by_precision(1e-3, 1e-2));
    }
    free(here.force);
    tes_input_free(&input);
}

/* The Wigner energy of a simple cubic lattice, whatever alpha is. */
TEST(lone_ion_has_the_energy_of_its_lattice)
{
    const tes_options options = test_options();
    for (int digits = 5; digits <= 6; digits++) {
        tes_input input = empty_system(shaped_box(CUBE, 3), 1);
        input.system.nonbonded[0].tolerance = pow(10, -digits);
        add_atom(&input, (tes_dvec){0.3, 1.1, 2}, 1, (tes_input_nonbonded){1, 1, 0});
        const evaluation found = evaluate(&input, &options);
        assert_near(found.energy, -138.9354576 * 2.837297479 / 2 / 3, 1e-3);
        free(found.force);
        tes_input_free(&input);
    }
}

TEST(coincident_atoms_are_harmless_unless_they_interact)
{
    const tes_options options = test_options();
    tes_input input = mixture(shaped_box(CUBE, 1.8), 0.9, 0.5, 13);
    input.system.nonbonded[0].dispersion_correction = false;
    const evaluation before = evaluate(&input, &options);

    /* A dipole of no length, and a particle that nothing feels. */
    const tes_dvec spot = {0.21, 0.21, 0.21};
    const int plus = add_atom(&input, spot, 1, (tes_input_nonbonded){1, 1, 0});
    const int minus = add_atom(&input, spot, 1, (tes_input_nonbonded){-1, 1, 0});
    add_atom(&input, input.state.positions.at[1], 1, (tes_input_nonbonded){0, 0.3, 0});
    add_term(&input, TES_TERM_EXCEPTION, (int[]){plus, minus}, 0, 1, 0);
    evaluation after = evaluate(&input, &options);
    assert_near(tes_length(after.force[minus + 1]), 0, 0);
    after.atoms = before.atoms;
    assert_same_evaluation(after, before, by_precision(1e-9, 2e-5));

    input.system.terms.count--;
    tes_simulation *sim = start(MPI_COMM_WORLD, &input, &options);
    tes_energies energies;
    tes_error err;
    assert_int_equal(tes_simulation_measure(sim, &energies, &err), TES_EUNSTABLE);
    tes_simulation_destroy(sim);
    tes_input_free(&input);
}

TEST(copies_feel_what_the_original_does)
{
    tes_options options = test_options();
    tes_input input = mixture(shaped_box(CUBE, 1.8), 0.9, 1, 14);
    input.system.nonbonded[0] =
        (tes_nonbonded){.method = TES_PME, .cutoff = 0.9, .mesh = {ALPHA, {15, 16, 18}}};
    const evaluation one = evaluate_alone(&input);
    evaluation six = {6 * one.atoms, 6 * one.energy,
                      tes_allocate(6 * (size_t)one.atoms, sizeof(tes_dvec))};
    for (int64_t i = 0; i < six.atoms; i++) six.force[i] = one.force[i % one.atoms];
    options.copies[0] = 3;
    options.copies[2] = 2;
    assert_same_evaluation(evaluate(&input, &options), six, by_precision(1e-9, 2e-5));
    free(one.force);
    tes_input_free(&input);
}

TEST_MAIN(cmocka_unit_test(mixtures_match_the_oracle), cmocka_unit_test(long_terms_are_not_imaged),
          cmocka_unit_test(crowded_lists_match_the_oracle),
          cmocka_unit_test(forces_are_the_gradient_of_the_energy),
          cmocka_unit_test(lone_ion_has_the_energy_of_its_lattice),
          cmocka_unit_test(coincident_atoms_are_harmless_unless_they_interact),
          cmocka_unit_test(copies_feel_what_the_original_does))
