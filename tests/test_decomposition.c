/* However the work is shared, the ranks give what one rank does. */
#include <string.h>

#include "tests/support/harness.h"
#include "tests/support/systems.h"

/* With evenly spaced boundaries, which the tests can aim at. */
static void assert_every_grid_agrees(tes_input *input)
{
    tes_options options = test_options();
    options.no_balance = true;
    options.strategy = TES_STRATEGY_SLABS;
    const evaluation alone = evaluate_alone(input);
    for (int index = 0; rank_grid(index, options.bricks); index++)
        assert_matches(evaluate(input, &options), &alone, by_precision(1e-9, 2e-5));
    free(alone.force);
    tes_input_free(input);
}

TEST(tilts_of_either_sign)
{
    const bool is_slow = test_options().device == TES_DEVICE_GPU; /* Each start connects anew. */
    for (int signs = 0; signs < 8; signs += is_slow ? 5 : 1) {
        const tes_box box = tilted_box(2.2, signs & 1 ? 0.45 : -0.3, signs & 2 ? 0.35 : -0.5,
                                       signs & 4 ? 0.5 : -0.4);
        tes_input input = mixture(box, 0.7, 1, signs);
        assert_every_grid_agrees(&input);
    }
}

/* Collecting the forces also checks that each atom has one owner. */
TEST(atoms_on_the_boundaries)
{
    /* Four planes along each axis, each in five spellings. */
    static const double AT[4][5] = {{0, 1, -1e-9, -1e-17, 1 - 1e-16},
                                    {0.25, 0.25, 1.25, -0.75, 0.25},
                                    {0.5, -0.5, 0.5 - 1e-9, 0.5 - 1e-16, 1.5},
                                    {0.75, 0.75, -0.25, 0.75, 1.75}};
    const tes_box box = tilted_box(2, 0.3, -0.2, 0.4);
    tes_input input = empty_system(box, 0.95);
    for (int site = 0; site < 64; site++) {
        double s[3];
        for (int axis = 0; axis < 3; axis++) s[axis] = AT[site >> 2 * axis & 3][(site + axis) % 5];
        add_atom(&input, tes_box_point(&box, s[0], s[1], s[2]), 1,
                 (tes_input_nonbonded){site % 3 - 1, 0.4, 0.5});
    }
    assert_every_grid_agrees(&input);
}

/* Slabs and ranges of rows are uneven or empty, and bricks wrap. */
TEST(meshes_with_odd_sizes_and_few_planes)
{
    static const int SIZES[][3] = {{6, 7, 9}, {23, 6, 31}, {50, 45, 13}};
    for (int k = 0; k < TES_COUNT_OF(SIZES); k++) {
        tes_input input = mixture(shaped_box(OCTAHEDRON, 2), 0.8, 0.5, k);
        input.system.nonbonded[0].mesh.alpha = 2.5;
        for (int axis = 0; axis < 3; axis++)
            input.system.nonbonded[0].mesh.size[axis] = SIZES[k][axis];
        assert_every_grid_agrees(&input);
    }
}

TEST(molecules_far_from_the_box)
{
    tes_input input = mixture(shaped_box(DODECAHEDRON, 1.8), 0.9, 1, 21);
    const evaluation near = evaluate_alone(&input);
    generator random = seeded(22);
    scatter_molecules(&input, 1000, &random);
    const tes_options options = test_options();
    assert_same_evaluation(evaluate(&input, &options), near, by_precision(1e-9, 2e-5));
    tes_input_free(&input);
}

TEST(bonded_terms_without_a_nonbonded_force)
{
    tes_input input = mixture(shaped_box(CUBE, 2), 0.9, 1, 23);
    int64_t kept = 0;
    for (int64_t k = 0; k < input.system.terms.count; k++)
        if (input.system.terms.at[k].type.kind != TES_TERM_EXCEPTION)
            input.system.terms.at[kept++] = input.system.terms.at[k];
    input.system.terms.count = kept;
    input.system.charges[0].count = 0;
    input.system.nb_sets = 0;
    assert_every_grid_agrees(&input);
}

/* From none, which replicates the mesh, to more than it has planes or rows. */
TEST(any_number_of_slabs)
{
    tes_input input = mixture(shaped_box(TILT_LIMIT, 2), 0.8, 0.7, 24);
    input.system.nonbonded[0].mesh.alpha = 2.5;
    memcpy(input.system.nonbonded[0].mesh.size, (int[3]){7, 6, 20},
           sizeof input.system.nonbonded[0].mesh.size);
    tes_options options = test_options();
    const evaluation alone = evaluate_alone(&input);
    for (options.slabs = 0; options.slabs <= tes_rank_count(MPI_COMM_WORLD); options.slabs++) {
        options.strategy = options.slabs ? TES_STRATEGY_SLABS : TES_STRATEGY_REPLICATED;
        assert_matches(evaluate(&input, &options), &alone, by_precision(1e-9, 2e-5));
    }
    free(alone.force);
    tes_input_free(&input);
}

TEST(ranks_that_are_their_own_neighbours)
{
    tes_input input = mixture(shaped_box(OCTAHEDRON, 1.8), 0.9, 1, 25);
    tes_options options = test_options();
    options.loopback = true;
    assert_same_evaluation(evaluate(&input, &options), evaluate_alone(&input),
                           by_precision(1e-9, 2e-5));
    tes_input_free(&input);
}

/* Ranks are then numbered anew. */
TEST(nodes_of_any_size)
{
    const int ranks = tes_rank_count(MPI_COMM_WORLD);
    tes_input input = mixture(shaped_box(CUBE, 2.4), 0.6, 0.5, 26);
    tes_options options = test_options();
    const evaluation alone = evaluate_alone(&input);
    for (options.ranks_per_node = 1; options.ranks_per_node < ranks; options.ranks_per_node++)
        if (ranks % options.ranks_per_node == 0)
            assert_matches(evaluate(&input, &options), &alone, by_precision(1e-9, 2e-5));
    free(alone.force);
    tes_input_free(&input);
}

/* Each slice and column gets boundaries of its own, some of them very close together. */
static void stagger_boundaries(tes_domain *domain, generator *random)
{
    for (int axis = 0, stride = domain->ranks; axis < 3; axis++) {
        const int parts = domain->bricks[axis];
        stride /= parts;
        double boundary = 0;
        for (int rank = 0; rank < domain->ranks; rank++) {
            if (rank % (parts * stride) == 0)
                boundary = 0;
            else if (rank % stride == 0)
                boundary += (1 - boundary) * pow(uniform(random, 0.1, 0.95), 2);
            domain->boundary[3 * rank + axis] = boundary;
        }
    }
}

TEST(boundaries_anywhere)
{
    generator random = seeded(27);
    tes_options options = test_options();
    options.strategy = TES_STRATEGY_SLABS;
    for (int index = 0; rank_grid(index, options.bricks); index++) {
        tes_input input =
            mixture(shaped_box((box_shape)(index % BOX_SHAPES), 2.4), 0.6, 0.6, 28 + index);
        const evaluation alone = evaluate_alone(&input);
        tes_simulation *sim = start(MPI_COMM_WORLD, &input, &options);
        for (int trial = 0; trial < 3; trial++) {
            tes_error err;
            stagger_boundaries(&sim->partition.local.domain, &random);
            assert_int_equal(tes_follow_boundaries(sim, &err), TES_OK);
            assert_matches(evaluation_of(sim), &alone, by_precision(1e-9, 2e-5));
        }
        free(alone.force);
        tes_simulation_destroy(sim);
        tes_input_free(&input);
    }
}

/* As where a launcher deals ranks to two sockets in turn, and shows each its socket's GPUs. */
TEST(ranks_that_see_the_same_devices_count_each_other)
{
    const int rank = tes_rank(MPI_COMM_WORLD);
    const char socket[] = {'s', (char)(rank % 2)};
    assert_int_equal(tes_rank_among_equals(MPI_COMM_WORLD, socket, 2), rank / 2);
    assert_int_equal(tes_rank_among_equals(MPI_COMM_WORLD, socket, 1), rank);
    assert_int_equal(tes_rank_among_equals(MPI_COMM_WORLD, &rank, sizeof rank), 0);
}

static bool tells(int sender, int receiver, int round)
{
    return round % 7 != 0 && (3 * sender + 5 * receiver + round) % 4 == 0;
}

/* Nothing else separates the rounds, so a quick rank sends while another is in the round before. */
TEST(a_sparse_exchange_lists_each_round_s_senders_in_rank_order)
{
    const int rank = tes_rank(MPI_COMM_WORLD), ranks = tes_rank_count(MPI_COMM_WORLD);
    tes_peers receivers = {0}, senders = {0};
    int faults = 0;
    for (unsigned round = 0; round < 200;) {
        const int now = (int)round;
        receivers.count = 0;
        for (int other = ranks - 1; other >= 0; other--)
            if (tells(rank, other, now)) TES_APPEND(receivers, ((tes_peer){other, now * rank}));
        tes_sparse_exchange(MPI_COMM_WORLD, &round, &receivers, &senders);
        int next = 0;
        for (int other = 0; other < ranks; other++) {
            if (!tells(other, rank, now)) continue;
            faults += next >= senders.count || senders.at[next].rank != other ||
                      senders.at[next].atoms != now * other;
            next++;
        }
        faults += next != senders.count;
    }
    free(receivers.at);
    free(senders.at);
    MPI_Allreduce(MPI_IN_PLACE, &faults, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    assert_int_equal(faults, 0);
}

/* From no key to more runs than the first copy brings. */
TEST(sorted_keys_make_runs)
{
    tes_input input = mixture(shaped_box(CUBE, 2), 0.9, 0.2, 29);
    const tes_options options = test_options();
    tes_simulation *sim = start(MPI_COMM_WORLD, &input, &options);
    tes_local *local = &sim->partition.local;
    static const int RUNS[] = {0, 1, 63, 64, 200};
    for (int trial = 0; trial < TES_COUNT_OF(RUNS); trial++) {
        const int wanted = RUNS[trial];
        uint64_t key[3 * 200];
        for (int k = 0; k < 3 * wanted; k++) key[k] = 1000 * (uint64_t)(wanted - 1 - k % wanted);
        const tes_sorting *sorting = tes_sorting_for(local, 3 * wanted);
        TES_COPY(sim->backend, sorting->key, key, 3 * wanted);
        tes_sort_into_runs(local, 3 * wanted, 1000 * 200);
        const tes_key_runs runs = tes_take_runs(local, 3 * wanted);
        assert_int_equal(runs.count, wanted);
        for (int k = 0; k < wanted; k++)
            assert_memory_equal(&runs.at[k], (&(tes_key_run){1000 * k, 3 * k, 3}), sizeof *runs.at);
        free(runs.at);
    }
    tes_simulation_destroy(sim);
    tes_input_free(&input);
}

/* Keys repeat, some buckets are empty, and some keys lie past the last. */
TEST(both_ways_to_sort_into_buckets_are_stable)
{
    enum { KEYS = 700, BUCKETS = 40, SHIFT = 33, LOW_KEYS = 5 };
    tes_input input = mixture(shaped_box(CUBE, 2), 0.9, 0.2, 29);
    const tes_options options = test_options();
    tes_simulation *sim = start(MPI_COMM_WORLD, &input, &options);
    tes_local *local = &sim->partition.local;
    generator random = seeded(31);
    uint64_t key[KEYS];
    int32_t value[KEYS], wanted[KEYS], wanted_start[BUCKETS + 1], kept = 0;
    for (int k = 0; k < KEYS; k++) {
        key[k] = (uint64_t)uniform(&random, 0, BUCKETS / 2.0 + 1) * 2 << SHIFT |
                 (uint64_t)uniform(&random, 0, LOW_KEYS) << (SHIFT - 3);
        value[k] = KEYS - k;
    }
    for (uint64_t bucket = 0; bucket <= BUCKETS; bucket++) {
        wanted_start[bucket] = kept;
        for (uint64_t low = 0; low < LOW_KEYS && bucket < BUCKETS; low++)
            for (int k = 0; k < KEYS; k++)
                if (key[k] == (bucket << SHIFT | low << (SHIFT - 3))) wanted[kept++] = value[k];
    }
    assert_in_range(kept, KEYS / 2, KEYS - 1);
    for (int are_crowded = 0; are_crowded < 2; are_crowded++) {
        const tes_sorting *sorting = tes_sorting_for(local, KEYS);
        TES_COPY(sim->backend, sorting->key, key, KEYS);
        TES_COPY(sim->backend, sorting->value, value, KEYS);
        const tes_buckets buckets = {BUCKETS, SHIFT, are_crowded ? 1e9 : 1,
                                     tes_counts_for(local, BUCKETS)};
        tes_sort_into_buckets(local, KEYS, buckets);
        int32_t found[KEYS], found_start[BUCKETS + 1];
        TES_COPY(sim->backend, found, sorting->sorted_value, kept);
        TES_COPY(sim->backend, found_start, buckets.start, BUCKETS + 1);
        assert_memory_equal(found, wanted, (size_t)kept * sizeof *found);
        assert_memory_equal(found_start, wanted_start, sizeof found_start);
    }
    tes_simulation_destroy(sim);
    tes_input_free(&input);
}

TEST_MAIN(cmocka_unit_test(both_ways_to_sort_into_buckets_are_stable),
          cmocka_unit_test(a_sparse_exchange_lists_each_round_s_senders_in_rank_order),
          cmocka_unit_test(sorted_keys_make_runs),
          cmocka_unit_test(ranks_that_see_the_same_devices_count_each_other),
          cmocka_unit_test(tilts_of_either_sign), cmocka_unit_test(atoms_on_the_boundaries),
          cmocka_unit_test(any_number_of_slabs),
          cmocka_unit_test(ranks_that_are_their_own_neighbours),
          cmocka_unit_test(nodes_of_any_size), cmocka_unit_test(boundaries_anywhere),
          cmocka_unit_test(meshes_with_odd_sizes_and_few_planes),
          cmocka_unit_test(molecules_far_from_the_box),
          cmocka_unit_test(bonded_terms_without_a_nonbonded_force))
