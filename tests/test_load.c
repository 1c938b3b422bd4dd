/* The ranks' loads: evened out by the walls, and foretold by a plan. */
#include "engine/plan.h"
#include "tests/support/harness.h"
#include "tests/support/systems.h"

typedef enum { BULK, FILM, DROPLET } matter;

static const double SPACING = 0.31;

/* Water in a part of a cube, off its centre, and up to `jitter` off the sites of a lattice. */
static tes_input water_as(matter kind, double jitter)
{
    enum { SITES = 18 };
    tes_input input = empty_system(shaped_box(CUBE, SITES * SPACING), 0.6);
    input.system.controls.recentre_every = 1;
    generator random = seeded(1);
    for (int x = 0; x < SITES; x++)
        for (int y = 0; y < SITES; y++)
            for (int z = 0; z < SITES; z++) {
                if (kind == FILM && (z < 1 || z > 7)) continue;
                if (kind == DROPLET && tes_length((tes_dvec){x - 4, y - 12, z - 5}) > 7) continue;
                const tes_dvec site = {x * SPACING, y * SPACING, z * SPACING};
                add_water(&input, tes_add(site, random_vector(&random, jitter)), &random);
            }
    return input;
}

static double imbalance(const tes_input *input, const tes_options *options)
{
    tes_simulation *sim = start(MPI_COMM_WORLD, input, options);
    const double found = tes_pair_imbalance(sim);
    tes_simulation_destroy(sim);
    return found;
}

TEST(walls_even_out_films_and_droplets)
{
    for (matter kind = FILM; kind <= DROPLET; kind++) {
        tes_input input = water_as(kind, SPACING / 2); /* A liquid has no planes. */
        tes_options options = test_options();
        for (int index = 0; rank_grid(index, options.bricks); index++) {
            if (kind == FILM && options.bricks[2] == 1) continue;
            options.no_balance = true;
            if (index == 0) assert_true(imbalance(&input, &options) > 0.3);
            options.no_balance = false;
            assert_below(imbalance(&input, &options), 0.15);
        }
        tes_input_free(&input);
    }
}

static void assert_foretold(tes_range planned, tes_range counted)
{
    assert_true(counted.mean > 0);
    assert_near(planned.mean, counted.mean, 0.1 * counted.mean);
}

TEST(a_plan_foretells_what_a_run_counts)
{
    const int ranks = tes_rank_count(MPI_COMM_WORLD);
    for (int trial = 0; trial < 4; trial++) {
        tes_input input = water_as(trial < 2 ? BULK : FILM, 0.05);
        tes_options options = test_options();
        options.dynamics = options.has_temperature = true;
        options.integrator = TES_LANGEVIN_MIDDLE;
        options.dt = 0.0005;
        options.temperature = 300;
        options.ranks_per_node = ranks;
        options.strategy = trial % 2 ? TES_STRATEGY_SLABS : TES_STRATEGY_REPLICATED;
        tes_simulation *sim = start(MPI_COMM_WORLD, &input, &options);
        advance(sim, 2);
        const tes_timing counted = tes_timing_of(sim);
        tes_simulation_destroy(sim);

        tes_plan plan;
        tes_error err;
        assert_int_equal(tes_make_plan(&input, &options, ranks, &plan, &err), TES_OK);
        tes_model_free(&plan.model);
        tes_input_free(&input);
        assert_foretold(plan.ghosts, counted.ghosts);
        assert_foretold(plan.bytes, counted.bytes);
        assert_foretold(plan.messages, counted.messages);
    }
}

TEST_MAIN(cmocka_unit_test(walls_even_out_films_and_droplets),
          cmocka_unit_test(a_plan_foretells_what_a_run_counts))
