/* How the engine follows a changing box. */
#include <string.h>

#include "tests/support/steps.h"

static tes_input everything(void)
{
    tes_input input = mixture(shaped_box(TILT_LIMIT, 1.8), 0.7, 1, 1);
    constrain_all_bonds(&input);
    add_site(&input, input.system.constraints.at[0].atom[0], input.system.constraints.at[0].atom[1],
             0);
    input.integrator.tolerance = 1e-10;
    input.system.controls.com_removal_every = 1;
    return input;
}

TEST(a_seed_gives_one_box_on_any_ranks)
{
    for (int way = 0; way < 4; way++) {
        tes_input input = everything();
        add_barostat(&input,
                     way == 0   ? TES_FLEXIBLE
                     : way == 3 ? TES_MEMBRANE
                                : TES_ISOTROPIC,
                     3000, 3);
        input.system.controls.barostat.by_atom = way == 1;
        if (way == 1) input.system.nonbonded[0].method = TES_LJPME;
        tes_options options = dynamics(TES_LANGEVIN_MIDDLE, 0.002, 300);
        options.barostat = way == 3 ? TES_CELL_RESCALING : TES_AS_GIVEN;
        options.mesh = way == 2 ? TES_MESH_ESP : TES_MESH_PME;
        options.strategy = way % 2 ? TES_STRATEGY_SLABS : TES_STRATEGY_AUTO;
        options.loopback = way == 1;
        assert_follows_one_rank(&input, options, 1, 16, by_precision(1e-8, 2e-4));
        tes_input_free(&input);
    }
}

/* At such a pressure no expansion is accepted, and a negative one refuses every compression, so one
 * of the two refuses each first move. It falls on the step before a repartition. */
static void assert_refusal_leaves_no_trace(double dt, int mesh_every)
{
    tes_input input = everything();
    tes_options options = dynamics(TES_LANGEVIN_MIDDLE, dt, 300);
    options.mesh_every = mesh_every;
    tes_simulation *plain = start(MPI_COMM_WORLD, &input, &options);
    advance(plain, 4);
    advance(plain, 3);
    tes_dvec *wanted[] = {collect(plain, TES_POSITIONS), collect(plain, TES_VELOCITIES)};

    const double pressures[] = {1e12, -1e12, NAN};
    int refusals = 0;
    for (int k = 0; k < TES_COUNT_OF(pressures); k++) {
        add_barostat(&input, TES_ISOTROPIC, pressures[k], 4);
        tes_simulation *sim = start(MPI_COMM_WORLD, &input, &options);
        advance(sim, 4);
        advance(sim, 3);
        assert_int_equal(sim->stepper.barostat.tries, 1);
        for (tes_field field = TES_POSITIONS;
             field <= TES_VELOCITIES && sim->stepper.barostat.successes == 0; field++) {
            tes_dvec *found = collect(sim, field);
            assert_below(largest_distance(found, wanted[field], sim->model.atoms),
                         by_precision(1e-9, 1e-4));
            assert_memory_equal(&sim->model.box, &plain->model.box, sizeof(tes_box));
            free(found);
        }
        refusals += sim->stepper.barostat.successes == 0;
        tes_simulation_destroy(sim);
    }
    assert_int_equal(refusals, 2);
    free(wanted[0]);
    free(wanted[1]);
    tes_simulation_destroy(plain);
    tes_input_free(&input);
}

/* The move falls on an ordinary step, between two impulses of the mesh, and on one. */
TEST(a_refused_move_leaves_no_trace)
{
    for (int mesh_every = 1; mesh_every <= 3; mesh_every++)
        assert_refusal_leaves_no_trace(0.002 / mesh_every, mesh_every);
}

/* Whatever has been planned anew on the way, a new simulation of the same atoms agrees. */
static void assert_agrees_with_a_fresh_start(tes_simulation *sim, tes_input *input,
                                             double tolerance)
{
    const tes_dvec *edge = sim->model.box.edge;
    input->system.box = input->state.box = tes_box_make(edge[0], edge[1], edge[2]);
    input->system.controls.barostat.kind = TES_NO_BAROSTAT;
    input->system.nonbonded[0].tolerance = 1e-6;
    free(input->state.positions.at);
    input->state.positions.at = collect(sim, TES_POSITIONS);
    assert_same_evaluation(evaluation_of(sim), evaluate_alone(input), tolerance);
}

TEST(the_mesh_grows_with_the_box)
{
    tes_input input = mixture(shaped_box(OCTAHEDRON, 1.8), 0.8, 1, 2);
    add_barostat(&input, TES_ISOTROPIC, -3000, 1);
    tes_options options = dynamics(TES_LANGEVIN_MIDDLE, 0.001, 300);
    options.mesh = TES_MESH_ESP;
    options.strategy = TES_STRATEGY_SLABS;
    options.barostat = TES_CELL_RESCALING;
    options.barostat_time = 0.01;
    tes_simulation *sim = start(MPI_COMM_WORLD, &input, &options);
    const int first_size = tes_mesh_of(&sim->forces, 0)->grid.size[0];
    advance(sim, 70);
    assert_true(sim->model.box.edge[2].z > 1.2 * 1.8);
    assert_true(tes_mesh_of(&sim->forces, 0)->grid.size[0] >= 1.15 * first_size);
    assert_agrees_with_a_fresh_start(sim, &input, 1e-3);
    tes_simulation_destroy(sim);
    tes_input_free(&input);
}

TEST(a_lone_rank_keeps_its_tiles_while_the_mesh_suits_the_box)
{
    tes_input input = mixture(shaped_box(OCTAHEDRON, 2.2), 0.8, 0.5, 2);
    add_barostat(&input, TES_ISOTROPIC, 3000, 1);
    tes_options options = dynamics(TES_LANGEVIN_MIDDLE, 0.001, 300);
    options.barostat = TES_CELL_RESCALING;
    options.barostat_time = 0.1;
    tes_simulation *sim = start(MPI_COMM_WORLD, &input, &options);
    const tes_box first = sim->partition.tiled_box;
    for (int k = 0; k < 100 && tes_box_equals(&first, &sim->partition.planned_box); k++)
        advance(sim, 2);
    assert_false(tes_box_equals(&first, &sim->partition.planned_box));
    assert_int_equal(tes_box_equals(&first, &sim->partition.tiled_box), !sim->plan.exchanges);
    assert_agrees_with_a_fresh_start(sim, &input, 1e-3);
    tes_simulation_destroy(sim);
    tes_input_free(&input);
}

TEST(a_box_that_tilts_too_far_is_reduced)
{
    tes_input input = mixture(shaped_box(TILT_LIMIT, 1.8), 0.7, 0.5, 3);
    input.system.nonbonded[0].method = TES_CUTOFF_PERIODIC;
    add_barostat(&input, TES_FLEXIBLE, 1, 1000);
    const tes_options options = dynamics(TES_LANGEVIN_MIDDLE, 0.001, 300);
    tes_simulation *sim = start(MPI_COMM_WORLD, &input, &options);
    tes_box box = sim->model.box;
    box.edge[1].x += 0.15 * box.edge[0].x;
    box.edge[2].x += 0.15 * box.edge[0].x * box.edge[2].y / box.edge[1].y;
    box = tes_box_of(box.edge[0], box.edge[1], box.edge[2]);
    TES_EACH(&sim->partition.local, strain, sim->partition.local.groups,
             tes_find_centres(&sim->partition, TES_MOLECULES, 0),
             tes_upload(sim->backend, &box, sizeof box), {0});
    tes_set_box(&sim->forces, &box);
    tes_dvec *before = collect(sim, TES_POSITIONS);
    tes_error err;
    assert_int_equal(tes_repartition(sim, &err), TES_OK);
    assert_near(sim->model.box.edge[1].x / box.edge[0].x, -0.35, 1e-12);
    assert_agrees_with_a_fresh_start(sim, &input, by_precision(1e-9, 2e-5));
    assert_below(largest_distance(before, input.state.positions.at, sim->model.atoms), 1e-12);
    free(before);
    tes_simulation_destroy(sim);
    tes_input_free(&input);
}

/* On several ranks, the bricks are thinner than the halo long before that. */
TEST(a_box_that_shrinks_to_twice_the_cutoff_stops_the_run)
{
    tes_input input = noble_fluid(shaped_box(DODECAHEDRON, 2), 0.9, 0.6, 4);
    add_barostat(&input, TES_ISOTROPIC, 2000, 1);
    tes_options options = dynamics(TES_LANGEVIN_MIDDLE, 0.002, 300);
    tes_simulation *sim = start(MPI_COMM_WORLD, &input, &options);
    tes_error err = {0};
    tes_status status = TES_OK;
    while (status == TES_OK && sim->partition.steps < 2000)
        status = tes_simulation_advance(sim, 1000, &err);
    assert_int_equal(status, TES_EUNSTABLE);
    assert_non_null(strstr(err.message, "under twice the cutoff of 0.9 nm"));
    assert_near(tes_box_width(&sim->model.box), 1.85, 0.05);
    assert_agrees_with_a_fresh_start(sim, &input, by_precision(1e-9, 2e-5));
    tes_simulation_destroy(sim);
    tes_input_free(&input);
}

TEST(a_barostat_moves_frozen_atoms_and_a_thermostat_does_not)
{
    tes_input input = noble_fluid(shaped_box(CUBE, 2), 0.8, 0.45, 5);
    for (int64_t i = 0; i < input.system.particles.count; i += 2)
        input.system.particles.at[i].mass = 0;
    input.system.controls.com_removal_every = 1;
    input.system.controls.collisions = (tes_collisions){.exists = true, .frequency.value = 100};
    add_barostat(&input, TES_ISOTROPIC, 1000, 2);
    const tes_options options = dynamics(TES_LANGEVIN_MIDDLE, 0.002, 300);
    tes_simulation *sim = start(MPI_COMM_WORLD, &input, &options);
    advance(sim, 20);
    assert_true(sim->stepper.barostat.successes > 0);
    tes_dvec *x = collect(sim, TES_POSITIONS);
    for (int64_t i = 0; i < sim->model.atoms; i++) {
        const tes_dvec carried =
            tes_box_deform(&input.state.box, &sim->model.box, input.state.positions.at[i]);
        assert_int_equal(tes_length(tes_subtract(x[i], carried)) < 1e-12, i % 2 == 0);
    }
    free(x);
    tes_simulation_destroy(sim);
    tes_input_free(&input);
}

TEST_MAIN(cmocka_unit_test(a_seed_gives_one_box_on_any_ranks),
          cmocka_unit_test(a_refused_move_leaves_no_trace),
          cmocka_unit_test(the_mesh_grows_with_the_box),
          cmocka_unit_test(a_lone_rank_keeps_its_tiles_while_the_mesh_suits_the_box),
          cmocka_unit_test(a_box_that_tilts_too_far_is_reduced),
          cmocka_unit_test(a_box_that_shrinks_to_twice_the_cutoff_stops_the_run),
          cmocka_unit_test(a_barostat_moves_frozen_atoms_and_a_thermostat_does_not))
