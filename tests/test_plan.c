/* What is decided for rank counts far past those that a test can start. */
#include "plan/projection.h"
#include "tests/support/harness.h"
#include "tests/support/systems.h"

static const int UNFORCED[3] = {0};

TEST(every_rank_of_every_node_gets_one_brick)
{
    generator random = seeded(1);
    for (int trial = 0; trial < 200; trial++) {
        const int per_node = (int)uniform(&random, 1, 13);
        const int ranks = per_node * (int)uniform(&random, 1, 40);
        const double extent[3] = {uniform(&random, 2, 80), uniform(&random, 2, 80),
                                  uniform(&random, 2, 80)};
        const tes_rank_grid grid = tes_choose_rank_grid(extent, ranks, per_node, UNFORCED);
        assert_int_equal(grid.bricks[0] * grid.bricks[1] * grid.bricks[2], ranks);
        assert_int_equal(tes_ranks_per_node(&grid), per_node);
        assert_int_equal(tes_brick_at_node_rank(&grid, 0, 0), 0);
        bool *taken = tes_allocate((size_t)ranks, sizeof *taken);
        for (int rank = 0; rank < ranks; rank++) {
            const int brick = tes_brick_at_node_rank(&grid, rank / per_node, rank % per_node);
            assert_in_range(brick, 0, ranks - 1);
            assert_false(taken[brick]);
            taken[brick] = true;
            assert_int_equal(tes_node_of(&grid, brick), rank / per_node);
        }
        free(taken);
    }
}

static void assert_triple(const int found[3], int a, int b, int c)
{
    assert_int_equal(found[0], a);
    assert_int_equal(found[1], b);
    assert_int_equal(found[2], c);
}

TEST(grids_suit_the_matter_and_nodes_are_compact)
{
    assert_triple(tes_choose_rank_grid((double[3]){5, 100, 5}, 8, 8, UNFORCED).bricks, 1, 8, 1);
    assert_triple(tes_choose_rank_grid((double[3]){12, 12, 2}, 16, 16, UNFORCED).bricks, 4, 4, 1);
    const tes_rank_grid cube = tes_choose_rank_grid((double[3]){40, 40, 40}, 512, 8, UNFORCED);
    assert_triple(cube.bricks, 8, 8, 8);
    assert_triple(cube.block, 2, 2, 2);
    assert_triple(tes_choose_rank_grid((double[3]){5, 100, 5}, 8, 4, (int[3]){2, 1, 4}).bricks, 2,
                  1, 4);
}

TEST(slabs_cover_the_mesh_once)
{
    generator random = seeded(2);
    for (int trial = 0; trial < 300; trial++) {
        const int ranks = (int)uniform(&random, 1, 3000);
        const tes_mesh_split split = {
            .size = {(int)uniform(&random, 6, 900), (int)uniform(&random, 6, 900), 8},
            .slabs = 1 + (int)uniform(&random, 0, ranks)};
        int slabs = 0, covered[2] = {0, 0};
        for (int rank = 0; rank < ranks; rank++) {
            const int slab = tes_slab_held(&split, ranks, rank);
            if (slab < 0) continue;
            assert_int_equal(slab, slabs++);
            for (int axis = 0; axis < 2; axis++) {
                assert_int_equal(tes_slab_part_of(&split, axis, slab).first, covered[axis]);
                covered[axis] += tes_slab_part_of(&split, axis, slab).count;
            }
        }
        assert_int_equal(slabs, split.slabs);
        assert_memory_equal(covered, split.size, sizeof covered);
    }
}

static tes_run_plan plan_for(tes_options options, int copies, int ranks, tes_link link)
{
    tes_input input = mixture(shaped_box(CUBE, 3), 0.9, 1, 3);
    for (int axis = 0; axis < 3; axis++) options.copies[axis] = copies;
    for (int kind = 0; kind < TES_LINK_KINDS; kind++) options.link[kind] = link;
    tes_projection projection;
    tes_error err;
    assert_int_equal(tes_make_projection(&input, &options, ranks, &projection, &err), TES_OK);
    tes_model_free(&projection.model);
    tes_input_free(&input);
    return projection.plan;
}

static int planned_slabs(int copies, int ranks, tes_link link)
{
    return plan_for((tes_options){.mesh = TES_MESH_PME}, copies, ranks, link).slabs;
}

static bool plans_levels(tes_device device, tes_mesh_kind mesh, tes_link link)
{
    const tes_run_plan plan = plan_for((tes_options){.device = device, .mesh = mesh}, 8, 125, link);
    return tes_plan_mesh_strategy(&plan) == TES_STRATEGY_MULTILEVEL;
}

TEST(auto_takes_levels_only_where_they_pay_and_may_be_taken)
{
    const tes_link chatty = {0, 1e-3, 1e-9}, quick = {0, 0, 1e-12}, distant = {5e-5, 1e-6, 1e-10};
    assert_true(plans_levels(TES_DEVICE_CPU, TES_MESH_AUTO, chatty));
    assert_false(plans_levels(TES_DEVICE_CPU, TES_MESH_AUTO, quick));
    assert_false(plans_levels(TES_DEVICE_CPU, TES_MESH_PME, chatty));
    assert_true(plans_levels(TES_DEVICE_GPU, TES_MESH_AUTO, distant));
    assert_false(plans_levels(TES_DEVICE_GPU, TES_MESH_PME, distant));
}

TEST(the_cost_model_weighs_latency_against_bytes)
{
    const tes_link sluggish = {1e-3, 0, 1e-12}, narrow = {0, 0, 1e-9}, chatty = {0, 1e-4, 1e-9};
    assert_int_equal(planned_slabs(3, 4, sluggish), 0);
    assert_in_range(planned_slabs(6, 64, narrow), 32, 64);
    assert_in_range(planned_slabs(6, 64, chatty), 0, 31);
}

TEST_MAIN(cmocka_unit_test(every_rank_of_every_node_gets_one_brick),
          cmocka_unit_test(grids_suit_the_matter_and_nodes_are_compact),
          cmocka_unit_test(slabs_cover_the_mesh_once),
          cmocka_unit_test(auto_takes_levels_only_where_they_pay_and_may_be_taken),
          cmocka_unit_test(the_cost_model_weighs_latency_against_bytes))
