/* A rehearsed rank does what it would in the whole job, and its transfers take the links' time. */
#include <string.h>

#include "decomp/rehearsal/job.h"
#include "plan/rehearsal.h"
#include "tests/support/steps.h"

static const struct {
    int copies[3], bricks[3];
    box_shape shape;
} JOBS[] = {{{2, 2, 2}, {2, 2, 2}, CUBE},
            {{3, 2, 2}, {3, 2, 1}, TILT_LIMIT},
            {{4, 3, 3}, {2, 3, 3}, OCTAHEDRON}};

/* The mesh of each copy is stated, so that any rank grid divides the job's. */
static tes_input tile_of(int job, double size, double cutoff)
{
    tes_input input = mixture(shaped_box(JOBS[job].shape, size), cutoff, 1, 40 + job);
    input.system.nonbonded[0].mesh.alpha = 2.5;
    for (int axis = 0; axis < 3; axis++) input.system.nonbonded[0].mesh.size[axis] = 8 + axis;
    return input;
}

typedef struct {
    tes_simulation *rehearsed, *whole;
} pair;

static pair start_both(const tes_input *input, tes_options options, int job)
{
    memcpy(options.copies, JOBS[job].copies, sizeof options.copies);
    pair both = {.whole = start_alone(input, options)};
    memcpy(options.bricks, JOBS[job].bricks, sizeof options.bricks);
    options.rehearses = true;
    if (options.strategy == TES_STRATEGY_AUTO) options.strategy = TES_STRATEGY_REPLICATED;
    both.rehearsed = start(MPI_COMM_SELF, input, &options);
    return both;
}

static void end_both(pair both, tes_input *input)
{
    tes_simulation_destroy(both.rehearsed);
    tes_simulation_destroy(both.whole);
    tes_input_free(input);
}

/* The RMS difference in a field between the rehearsed atoms and those of their ids in the whole
 * job, over its RMS size. */
static double difference(pair both, tes_field field)
{
    tes_local *local = &both.rehearsed->partition.local;
    const int owned = local->owned;
    assert_int_equal((int64_t)owned * local->domain.ranks, both.whole->model.atoms);
    tes_sample *sample = tes_allocate((size_t)owned, sizeof *sample);
    const tes_sample_args args = {.field = field,
                                  .sample = tes_scratch(local, (size_t)owned * sizeof *sample)};
    tes_each(local, TES_PASS_sample, &args, owned);
    TES_COPY(local->backend, sample, args.sample, owned);

    tes_dvec *all = collect(both.whole, field),
             *found = tes_allocate(2 * (size_t)owned, sizeof *found), *wanted = found + owned;
    for (int k = 0; k < owned; k++) {
        found[k] = sample[k].value;
        wanted[k] = all[sample[k].id];
    }
    const double error = relative_error(found, wanted, owned);
    free(found);
    free(all);
    free(sample);
    return error;
}

static void assert_same_measurement(pair both, double tolerance)
{
    const tes_energies found = measure(both.rehearsed), wanted = measure(both.whole);
    assert_below(difference(both, TES_FORCES), tolerance);
    const double scale = 100 * (double)both.whole->model.atoms;
    assert_near(found.potential, wanted.potential, tolerance * scale);
    assert_near(found.kinetic, wanted.kinetic, tolerance * scale);
    for (int k = 0; k < TES_TENSOR; k++)
        assert_near(found.total_pressure[k], wanted.total_pressure[k],
                    tolerance * scale / tes_box_volume(&both.whole->model.box));
}

TEST(forces_energy_and_pressure_are_the_whole_job_s)
{
    for (int job = 0; job < TES_COUNT_OF(JOBS); job++) {
        tes_input input = tile_of(job, 1.6, 0.7);
        generator random = seeded(job);
        scatter_molecules(&input, 3, &random);
        const pair both = start_both(&input, test_options(), job);
        assert_false(tes_rehearsal_omits_mesh(&both.rehearsed->plan, 0));
        assert_same_measurement(both, by_precision(1e-9, 2e-5));
        end_both(both, &input);
    }
}

TEST(levels_give_the_whole_job_s_forces)
{
    for (int k = 0; k < 6; k++) {
        const tes_top_route route = (tes_top_route)(k % 3);
        tes_input input = tile_of(0, 1.6, 0.7);
        tes_options options = test_options();
        options.mesh = TES_MESH_AUTO;
        options.strategy = TES_STRATEGY_MULTILEVEL;
        options.mesh_levels = 2 + k / 3;
        options.ranks_per_node = route == TES_TOP_IN_EXCHANGE ? 8 : 2;
        options = routing_top(options, route);
        input.system.nonbonded[0].mesh.alpha = 0;
        const pair both = start_both(&input, options, 0);
        assert_false(tes_rehearsal_omits_mesh(&both.rehearsed->plan, 0));
        assert_int_equal(both.rehearsed->plan.top_route, route);
        assert_same_measurement(both, by_precision(1e-9, 2e-5));
        end_both(both, &input);
    }
}

TEST(bricks_may_be_thinner_than_the_cutoff)
{
    tes_input input = tile_of(2, 1.2, 1.19);
    const pair both = start_both(&input, test_options(), 2);
    assert_true(both.rehearsed->partition.halo.reach.distance > 1.2);
    assert_same_measurement(both, by_precision(1e-9, 2e-5));
    end_both(both, &input);
}

static int64_t sum_of_ids(tes_simulation *sim)
{
    const int owned = sim->partition.local.owned;
    tes_atom *atom = tes_allocate((size_t)owned, sizeof *atom);
    TES_COPY(sim->backend, atom, sim->partition.local.view.atom, owned);
    int64_t sum = 0;
    for (int k = 0; k < owned; k++) sum += atom[k].id;
    free(atom);
    return sum;
}

/* Random forces would differ between the whole job's copies, so there are none. All atoms drift, so
 * that many migrate and change their ids. */
TEST(steps_follow_the_whole_job_through_migration_and_barostat_moves)
{
    for (int job = 0; job < 2; job++) {
        tes_input input = tile_of(job, 1.6, 0.7);
        if (job == 1) constrain_all_bonds(&input);
        set_velocities(&input, (tes_dvec){-9, 7, 8});
        input.integrator.tolerance = 1e-10;
        input.system.controls.com_removal_every = 0;
        tes_options options = dynamics(job ? TES_NOSE_HOOVER : TES_VERLET, 0.001, 300);
        options.lists = TES_LISTS_EXACT;
        options.has_pressure = true;
        options.pressure = 1;
        options.barostat = job ? TES_CELL_RESCALING : TES_MONTE_CARLO;
        const pair both = start_both(&input, options, job);
        const double volume = tes_box_volume(&both.whole->model.box);
        const int64_t ids = sum_of_ids(both.rehearsed);
        advance(both.whole, 52);
        advance(both.rehearsed, 52);
        assert_true(sum_of_ids(both.rehearsed) != ids);
        assert_true(tes_box_volume(&both.whole->model.box) != volume);
        assert_below(difference(both, TES_POSITIONS), by_precision(1e-8, 1e-4));
        assert_below(difference(both, TES_VELOCITIES), by_precision(1e-6, 1e-3));
        end_both(both, &input);
    }
}

/* A rank then holds only some copies' atoms, and not the same copies all the time. */
TEST(each_copy_s_collective_variables_follow_the_whole_job)
{
    for (int job = 0; job < 2; job++) {
        tes_input input = tile_of(job, 1.6, 0.7);
        set_velocities(&input, (tes_dvec){-9, 7, 8});
        add_cv_force(&input, false);
        input.integrator.tolerance = 1e-10;
        input.system.controls.com_removal_every = 0;
        tes_options options = dynamics(TES_VERLET, 0.001, 300);
        options.lists = TES_LISTS_EXACT;
        options.splits_small_tables = job == 1;
        const pair both = start_both(&input, options, job);
        assert_same_measurement(both, by_precision(1e-9, 2e-5));
        advance(both.whole, 20);
        advance(both.rehearsed, 20);
        assert_below(difference(both, TES_VELOCITIES), by_precision(1e-6, 1e-3));
        end_both(both, &input);
    }
}

/* The chain is longer than the whole job's box, so a patch lies on many ranks. */
TEST(a_cut_network_of_constraints_follows_the_whole_job)
{
    for (int job = 0; job < TES_COUNT_OF(JOBS); job++) {
        tes_input input = empty_system(shaped_box(JOBS[job].shape, 3), 0.3);
        input.system.nonbonded[0].method = TES_CUTOFF_PERIODIC;
        input.integrator.tolerance = 1e-10;
        add_constrained_chain(&input, (tes_dvec){0.01, 0.02, 0.03}, 300);
        set_velocities(&input, (tes_dvec){0, 0, 0});
        generator random = seeded(job);
        for (int64_t i = 0; i < input.state.velocities.count; i++)
            input.state.velocities.at[i] = tes_add(random_vector(&random, 1), (tes_dvec){-9, 7, 8});
        const pair both = start_both(&input, dynamics(TES_VERLET, 0.002, 300), job);
        assert_true(both.rehearsed->stepper.coupled.tables.at[0].summed.peers.count > 1);
        for (int stop = 0; stop < 2; stop++) {
            advance(both.whole, 2);
            advance(both.rehearsed, 2);
        }
        assert_below(difference(both, TES_VELOCITIES), 1e-7);
        end_both(both, &input);
    }
}

TEST(slabs_leave_out_the_mesh_and_nothing_else)
{
    tes_input input = tile_of(0, 1.6, 0.7);
    input.system.nonbonded[0].reciprocal_group = 1;
    tes_options options = test_options();
    options.strategy = TES_STRATEGY_SLABS;
    pair both = start_both(&input, options, 0);
    assert_true(tes_rehearsal_omits_mesh(&both.rehearsed->plan, 0));
    tes_simulation_destroy(both.whole);
    options.groups = 1;
    memcpy(options.copies, JOBS[0].copies, sizeof options.copies);
    both.whole = start_alone(&input, options);
    measure(both.rehearsed);
    measure(both.whole);
    assert_below(difference(both, TES_FORCES), by_precision(1e-9, 2e-5));
    end_both(both, &input);
}

TEST(no_rank_has_a_larger_slab_than_the_rehearsed_one)
{
    tes_mesh_split split = {.size = {23, 6, 8}};
    for (split.slabs = 1; split.slabs <= 27; split.slabs++)
        for (int axis = 0; axis < 2; axis++)
            assert_int_equal(tes_slab_part_of(&split, axis, tes_slab_held(&split, 27, 0)).count,
                             (split.size[axis] + split.slabs - 1) / split.slabs);
}

/* Two nodes of four, in which ranks 1 to 3 are on rank 0's. */
static const tes_rehearsal TWO_NODES = {.grid = {.bricks = {4, 2, 1}, .block = {2, 2, 1}},
                                        .ranks = 8,
                                        .link = {{10e-6, 1e-6, 1e-9}, {30e-6, 2e-6, 1e-8}}};

TEST(messages_share_their_link_and_only_that)
{
    tes_message out[] = {{0, NULL, 9000}, {1, NULL, 3000}, {6, NULL, 1000}, {7, NULL, 500}},
                in[] = {{2, NULL, 4000}, {3, NULL, 1000}, {4, NULL, 0}};
    const tes_messages sends = {out, 4, 4}, receives = {in, 3, 3}, near = {in, 1, 1};
    const tes_transfer_time time = tes_rehearsed_exchange_time(&TWO_NODES, &sends, &receives),
                            within = tes_rehearsed_exchange_time(&TWO_NODES, &near, &near);
    /* In ns: the network is busy for 19,000 and the node's link for 7,000, or 5,000 for `within`.
     */
    tes_link_clock clock = {0};
    assert_near((double)tes_book_transfer(&clock, &time, 1000), 50000, 2);
    assert_near((double)tes_book_transfer(&clock, &within, 2000), 23000, 2);
    assert_near((double)tes_book_transfer(&clock, &time, 3000), 69000, 2);
    assert_near((double)tes_book_transfer(&clock, &time, 100000), 149000, 2);
}

TEST(a_receive_takes_the_opposite_rank_s_message_or_zeros)
{
    char sent[] = "abcdef", got[] = "-------";
    tes_message out[] = {{6, sent, 2}, {3, sent + 2, 1}, {6, sent + 3, 0}, {6, sent + 3, 3}},
                in[] = {{7, got, 1}, {2, got + 1, 2}, {2, got + 3, 2}, {5, got + 5, 1}};
    tes_rehearsal rehearsal = TWO_NODES;
    tes_rehearse_host_exchange(&rehearsal, &(tes_messages){out, 4, 4}, &(tes_messages){in, 4, 4});
    assert_memory_equal(got, "cab\0\0\0-", sizeof got);
}

TEST_MAIN(cmocka_unit_test(no_rank_has_a_larger_slab_than_the_rehearsed_one),
          cmocka_unit_test(messages_share_their_link_and_only_that),
          cmocka_unit_test(a_receive_takes_the_opposite_rank_s_message_or_zeros),
          cmocka_unit_test(forces_energy_and_pressure_are_the_whole_job_s),
          cmocka_unit_test(levels_give_the_whole_job_s_forces),
          cmocka_unit_test(bricks_may_be_thinner_than_the_cutoff),
          cmocka_unit_test(steps_follow_the_whole_job_through_migration_and_barostat_moves),
          cmocka_unit_test(a_cut_network_of_constraints_follows_the_whole_job),
          cmocka_unit_test(each_copy_s_collective_variables_follow_the_whole_job),
          cmocka_unit_test(slabs_leave_out_the_mesh_and_nothing_else))
