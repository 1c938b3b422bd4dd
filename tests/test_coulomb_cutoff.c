/* Coulomb's own cutoff: against explicit Ewald sums, the same system without charges, and steps. */
#include "model/ewald/mesh_error.h"
#include "tests/support/oracle.h"
#include "tests/support/steps.h"

static tes_options shortened(tes_options options, double cutoff)
{
    options.mesh = TES_MESH_ESP;
    options.coulomb_cutoff = cutoff;
    return options;
}

/* These systems have a net charge, and exclusions on both sides of the shortest cutoffs. */
TEST(any_cutoff_is_as_accurate_as_pme_and_its_estimate_holds)
{
    for (int k = 0; k < 2 * BOX_SHAPES; k++) {
        tes_input input = mixture(shaped_box((box_shape)(k % BOX_SHAPES), 2), 0.9, 1, 80 + k);
        const double tolerance = input.system.nonbonded[0].tolerance = k % 3 ? 5e-4 : 1e-4;
        const evaluation converged = oracle(&input, 4 / 0.9), pme = evaluate_alone(&input);
        const tes_options options = shortened(test_options(), 0.55 + 0.045 * k);
        tes_simulation *sim = start(MPI_COMM_WORLD, &input, &options);
        assert_near(sqrt(sim->plan.rule[0].split.cutoff_squared.wide), options.coulomb_cutoff,
                    1e-12);
        const evaluation found = evaluation_of(sim);
        const double error = rms_difference(found.force, converged.force, found.atoms);
        assert_below(error, rms_difference(pme.force, converged.force, pme.atoms));
        assert_below(error, 1.2 * tes_force_error(&sim->model, 0,
                                                  tes_ewald_error(&sim->model, sim->plan.ewald)));
        assert_near(found.energy, converged.energy, 20 * tolerance * (double)found.atoms);
        tes_simulation_destroy(sim);
        const evaluation all[] = {converged, pme, found};
        for (int e = 0; e < TES_COUNT_OF(all); e++) free(all[e].force);
        tes_input_free(&input);
    }
}

/* Unconstrained, since steps leave out the forces that constraints cancel. Of every `period` atoms,
 * one has a Lennard-Jones term. */
static tes_input salt(int seed, int period, double charge, double depth)
{
    tes_input input = noble_fluid(shaped_box((box_shape)(seed % BOX_SHAPES), 2.4), 1.1, 0.27, seed);
    generator random = seeded(seed);
    tes_nonbonded *settings = &input.system.nonbonded[0];
    settings->method = seed % 3 == 2 ? TES_LJPME : TES_PME;
    settings->tolerance = 5e-4;
    settings->switches = seed % 3 == 1;
    settings->switch_from = 0.8;
    for (int64_t i = 0; i < input.system.charges[0].count; i++)
        input.system.charges[0].at[i] =
            (tes_input_nonbonded){charge * uniform(&random, -1, 1), 0.22, i % period ? 0 : depth};
    return input;
}

/* Adds a multiple of the forces, energy and pressures to these sums. */
static void add_measurement(tes_input input, tes_options options, double factor, evaluation *sum,
                            double *pressure)
{
    tes_simulation *sim = start(MPI_COMM_WORLD, &input, &options);
    const evaluation found = evaluation_of(sim);
    const tes_energies energies = measure(sim);
    if (!sum->force)
        *sum = (evaluation){found.atoms, 0, tes_allocate((size_t)found.atoms, sizeof(tes_dvec))};
    sum->energy += factor * found.energy;
    for (int64_t i = 0; i < found.atoms; i++)
        sum->force[i] = tes_add_scaled(sum->force[i], factor, found.force[i]);
    *pressure += factor * (in_bar(energies.pressure.virial) + in_bar(energies.pressure.impulse));
    free(found.force);
    tes_simulation_destroy(sim);
    tes_input_free(&input);
}

TEST(lennard_jones_keeps_the_system_s_cutoff)
{
    for (int seed = 0; seed < 6; seed++) {
        const int period = 1 + seed % 4;
        tes_options options = test_options();
        if (!rank_grid(seed, options.bricks)) options.bricks[0] = 0;
        evaluation found = {0}, wanted = {0};
        double found_pressure = 0, wanted_pressure = 0;
        add_measurement(salt(seed, period, 0, 20), options, 1, &wanted, &wanted_pressure);
        options = shortened(options, 0.67 + 0.05 * seed);
        add_measurement(salt(seed, period, 0.1, 20), options, 1, &found, &found_pressure);
        add_measurement(salt(seed, period, 0.1, 0), options, -1, &found, &found_pressure);
        assert_near(found_pressure, wanted_pressure,
                    by_precision(1e-8, 1e-4) * fabs(wanted_pressure));
        assert_same_evaluation(found, wanted, by_precision(1e-9, 2e-5));
    }
}

/* Steps have pair kernels of their own, which walk the shell without Coulomb. */
TEST(steps_get_the_forces_that_measurements_do)
{
    for (int seed = 0; seed < 6; seed++) {
        tes_input input = salt(seed, 1 + seed % 4, 0.1, 20);
        tes_options options =
            shortened(dynamics(TES_LANGEVIN_MIDDLE, 0.002, 300), 0.67 + 0.05 * seed);
        options.deterministic = seed % 2;
        tes_simulation *sim = start(MPI_COMM_WORLD, &input, &options);
        advance(sim, 1); /* Its review suits the quantum to these weak forces. */
        tes_dvec *found[] = {forces_of_a_step(sim, false), forces_of_a_step(sim, true)};
        const evaluation wanted = evaluation_of(sim);
        for (int prune = 0; prune < 2; prune++)
            assert_matches((evaluation){wanted.atoms, wanted.energy, found[prune]}, &wanted,
                           by_precision(1e-9, 3e-5));
        free(wanted.force);
        tes_simulation_destroy(sim);
        tes_input_free(&input);
    }
}

TEST(steps_with_a_barostat_follow_one_rank)
{
    for (int rescales = 0; rescales < 2; rescales++) {
        tes_input input = mixture(shaped_box(TILT_LIMIT, 2.1), 0.9, 0.7, 88);
        add_barostat(&input, TES_ISOTROPIC, 3000, 3);
        tes_options options = shortened(dynamics(TES_LANGEVIN_MIDDLE, 0.002, 300), 0.6);
        options.barostat = rescales ? TES_CELL_RESCALING : TES_AS_GIVEN;
        assert_follows_one_rank(&input, options, 2, 7, by_precision(1e-8, 2e-4));
        tes_input_free(&input);
    }
}

static double chosen_cutoff(const tes_input *input, int copies, tes_options options, bool is_gpu,
                            int ranks)
{
    tes_model model = {0};
    tes_atom_record *records;
    tes_error err;
    tes_machine machine;
    tes_input copy = tes_input_copy(input);
    tes_run_plan *plan = tes_allocate(1, sizeof *plan);
    if (tes_model_build(&copy, (int[]){copies, copies, copies}, UINT32_MAX, &model, &records, &err))
        fail_msg("%s", err.message);
    assert_int_equal(
        tes_describe_machine(&options, is_gpu, ranks, tes_min(ranks, 8), &machine, &err), TES_OK);
    const tes_status status = tes_choose_run_plan(&model, &options, &machine, 0.002, plan, &err);
    const double cutoff = status == TES_OK ? sqrt(plan->rule[0].split.cutoff_squared.wide) : -1;
    if (status == TES_OK && options.mesh != TES_MESH_PME) {
        const tes_ewald_params pme = tes_ewald_pme(&model, 0, true);
        assert_below(tes_force_error(&model, 0, tes_ewald_error(&model, plan->ewald)),
                     tes_force_error(&model, 0, tes_ewald_error(&model, &pme)));
    }
    free(plan);
    free(records);
    tes_model_free(&model);
    tes_input_free(&copy);
    return cutoff;
}

TEST(auto_shortens_it_only_where_the_pairs_set_the_pace)
{
    tes_input input = empty_system(shaped_box(CUBE, 2.5), 1);
    generator random = seeded(89);
    for (int k = 0; k < 8 * 8 * 8; k++) {
        const tes_dvec site = {k >> 6, k >> 3 & 7, k & 7};
        add_water(&input, tes_add_scaled(random_vector(&random, 0.1), 2.5 / 8, site), &random);
    }
    tes_options options = {.mesh = TES_MESH_AUTO};
    assert_near(chosen_cutoff(&input, 1, options, true, 1), 1, 1e-12);
    const double alone = chosen_cutoff(&input, 8, options, true, 1);
    assert_below(alone, 0.95);
    assert_below(alone, chosen_cutoff(&input, 8, options, true, 64));
    for (int ranks = 1; ranks <= 16; ranks *= 4)
        assert_near(chosen_cutoff(&input, 8, options, false, ranks), alone, 1e-12);
    for (options.mesh = TES_MESH_PME; options.mesh <= TES_MESH_ESP; options.mesh++)
        assert_near(chosen_cutoff(&input, 8, options, true, 1), 1, 1e-12);
    tes_input_free(&input);
}

TEST(a_cutoff_that_cannot_be_had_is_refused)
{
    tes_input input = mixture(shaped_box(CUBE, 2.5), 1, 1, 89);
    static const double REFUSED[] = {0.59, 1.01};
    for (int k = 0; k < TES_COUNT_OF(REFUSED); k++)
        assert_below(chosen_cutoff(&input, 1, (tes_options){.coulomb_cutoff = REFUSED[k]}, true, 1),
                     0);
    tes_options options = {.mesh = TES_MESH_PME, .coulomb_cutoff = 0.7};
    assert_below(chosen_cutoff(&input, 1, options, true, 1), 0);
    options.mesh = TES_MESH_AUTO;
    assert_near(chosen_cutoff(&input, 1, options, true, 1), 0.7, 1e-12);
    input.system.nonbonded[0].method = TES_CUTOFF_PERIODIC;
    assert_below(chosen_cutoff(&input, 1, options, true, 1), 0);
    tes_input_free(&input);
}

TEST_MAIN(cmocka_unit_test(any_cutoff_is_as_accurate_as_pme_and_its_estimate_holds),
          cmocka_unit_test(lennard_jones_keeps_the_system_s_cutoff),
          cmocka_unit_test(steps_get_the_forces_that_measurements_do),
          cmocka_unit_test(steps_with_a_barostat_follow_one_rank),
          cmocka_unit_test(auto_shortens_it_only_where_the_pairs_set_the_pace),
          cmocka_unit_test(a_cutoff_that_cannot_be_had_is_refused))
