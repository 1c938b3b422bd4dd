/* Networks of coupled constraints of any size and shape, solved in patches, against plain SHAKE. */
#include "tests/support/steps.h"

static const double DT = 0.002;

static tes_input without_forces(void)
{
    tes_input input = empty_system(shaped_box(OCTAHEDRON, 4), 0.3);
    input.system.nonbonded[0].method = TES_CUTOFF_PERIODIC;
    input.integrator.tolerance = 1e-10;
    return input;
}

static int add_inert_atom(tes_input *input, tes_dvec at, double mass)
{
    return add_atom(input, at, mass, (tes_input_nonbonded){0, 0.1, 0});
}

static void join(tes_input *input, int a, int b)
{
    const tes_dvec *x = input->state.positions.at;
    constrain(input, a, b, tes_length(tes_subtract(x[a], x[b])));
}

/* A puckered honeycomb, whose patches cannot reach far. */
static void add_sheet(tes_input *input, int edge)
{
    const int first = (int)input->state.positions.count;
    for (int row = 0; row < edge; row++)
        for (int column = 0; column < edge; column++) {
            const int is_up = (row + column) % 2;
            const int atom = add_inert_atom(
                input, (tes_dvec){0.125 * column, 0.22 * row - 0.07 * is_up, 0.05 * is_up}, 12);
            if (column > 0) join(input, atom, atom - 1);
            if (is_up && atom - edge >= first) join(input, atom, atom - edge);
        }
}

/* No cut suits a hub. */
static void add_hub(tes_input *input, int spokes, generator *random)
{
    const tes_dvec centre = {1, 2, 3};
    const int hub = add_inert_atom(input, centre, 5000);
    for (int k = 0; k < spokes; k++) {
        const tes_dvec spoke = tes_scale(1.5, tes_normalise(random_vector(random, 1)));
        join(input, add_inert_atom(input, tes_add(centre, spoke), 10), hub);
    }
}

/* Leapfrog steps without forces, whose constraints are met one by one. */
static void shake(const tes_input *input, int steps, tes_dvec *x, tes_dvec *v)
{
    const int64_t atoms = input->state.positions.count;
    const tes_input_particle *particle = input->system.particles.at;
    tes_dvec *start = tes_allocate((size_t)atoms, sizeof *start);
    for (int step = 0; step < steps; step++) {
        for (int64_t i = 0; i < atoms; i++) x[i] = tes_add_scaled(start[i] = x[i], DT, v[i]);
        while (worst_constraint(input, x) > 1e-12)
            for (int64_t k = 0; k < input->system.constraints.count; k++) {
                const tes_input_constraint *c = &input->system.constraints.at[k];
                const int32_t a = c->atom[0], b = c->atom[1];
                const tes_dvec along = tes_subtract(start[b], start[a]),
                               now = tes_subtract(x[b], x[a]);
                const double impulse =
                    (c->length * c->length - tes_dot(now, now)) /
                    (2 * tes_dot(along, now) * (1 / particle[a].mass + 1 / particle[b].mass));
                x[a] = tes_add_scaled(x[a], -impulse / particle[a].mass, along);
                x[b] = tes_add_scaled(x[b], impulse / particle[b].mass, along);
            }
        for (int64_t i = 0; i < atoms; i++) v[i] = tes_scale(1 / DT, tes_subtract(x[i], start[i]));
    }
    free(start);
}

/* Returns the model's patches, without their tables. */
static tes_patches assert_follows_shake(tes_input *input, bool splits_tables)
{
    enum { STEPS = 4 };
    generator random = seeded(4);
    set_velocities(input, (tes_dvec){0, 0, 0});
    for (int64_t i = 0; i < input->state.velocities.count; i++)
        input->state.velocities.at[i] = tes_add(random_vector(&random, 0.5), (tes_dvec){9, 7, -8});
    tes_options options = dynamics(TES_VERLET, DT, 300);
    options.splits_small_tables = splits_tables;
    tes_simulation *sim = start(MPI_COMM_WORLD, input, &options);
    tes_dvec *x = collect(sim, TES_POSITIONS), *v = collect(sim, TES_VELOCITIES);
    for (int stop = 0; stop < 2; stop++) advance(sim, STEPS / 2);
    shake(input, STEPS, x, v);
    tes_dvec *found = collect(sim, TES_POSITIONS);
    assert_below(worst_constraint(input, found), 1.01e-10);
    assert_below(largest_distance(found, x, sim->model.atoms), 1e-8);
    const tes_patches patches = sim->model.patches;
    free(found);
    free(v);
    free(x);
    tes_simulation_destroy(sim);
    tes_input_free(input);
    return patches;
}

TEST(small_networks_stay_whole_and_like_ones_share_their_tables)
{
    for (int splits_tables = 0; splits_tables < 2; splits_tables++) {
        tes_input input = without_forces();
        for (int k = 0; k < 12; k++)
            add_constrained_chain(&input, (tes_dvec){0.3 * k, 0.5 * k, 1.7}, 5);
        /* Rounding gives each a length of its own. */
        tes_input_constraint *constraint = input.system.constraints.at;
        for (int64_t k = 0; k < input.system.constraints.count; k++)
            constraint[k].length = constraint[k % 9].length;
        const tes_patches patches = assert_follows_shake(&input, splits_tables);
        assert_int_equal(patches.patch.count, 12);
        assert_int_equal(patches.atom.count, 10);
        assert_int_equal(patches.overlap, INT32_MAX);
    }
}

TEST(a_long_chain_is_cut_and_small_ones_get_a_class_of_their_own)
{
    tes_input input = without_forces();
    add_constrained_chain(&input, (tes_dvec){0, 0, 0}, 700);
    for (int k = 0; k < 30; k++)
        add_constrained_chain(&input, (tes_dvec){0.3 * k, 0.5 * k, 1.7}, 3);
    const tes_patches patches = assert_follows_shake(&input, false);
    assert_in_range(patches.patch.count - 30, 3, 4);
    assert_int_equal(patches.classes.count, 2);
    assert_int_equal(patches.overlap, 24);
}

TEST(a_sheet_takes_several_rounds)
{
    tes_input input = without_forces();
    add_sheet(&input, 56);
    assert_in_range(assert_follows_shake(&input, false).overlap, 2, 12);
}

TEST(a_hub_is_one_large_patch)
{
    generator random = seeded(9);
    tes_input input = without_forces();
    add_hub(&input, TES_LARGEST_USUAL_PATCH + 100, &random);
    add_constrained_chain(&input, (tes_dvec){0, 0, 0}, 250);
    const tes_patches patches = assert_follows_shake(&input, false);
    assert_int_equal(patches.patch.count, 2);
    assert_int_equal(patches.classes.count, 2);
}

/* A thermostat's steps correct the velocities too. */
TEST(a_cut_network_moves_as_on_one_rank)
{
    tes_input input = without_forces();
    add_constrained_chain(&input, (tes_dvec){0, 0, 0}, 400);
    tes_options options = dynamics(TES_LANGEVIN_MIDDLE, DT, 300);
    options.copies[1] = 2;
    assert_follows_one_rank(&input, options, 2, 4, by_precision(1e-8, 2e-4));
    tes_input_free(&input);
}

TEST_MAIN(cmocka_unit_test(small_networks_stay_whole_and_like_ones_share_their_tables),
          cmocka_unit_test(a_long_chain_is_cut_and_small_ones_get_a_class_of_their_own),
          cmocka_unit_test(a_sheet_takes_several_rounds),
          cmocka_unit_test(a_hub_is_one_large_patch),
          cmocka_unit_test(a_cut_network_moves_as_on_one_rank))
