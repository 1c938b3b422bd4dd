/* The multilevel mesh, against explicit Ewald sums, finite differences and one rank. */
#include <string.h>

#include "decomp/mesh/multilevel/pieces.h"
#include "model/ewald/mesh_error.h"
#include "tests/support/oracle.h"
#include "tests/support/steps.h"

static tes_options with_levels(tes_options options, int levels)
{
    options.mesh = TES_MESH_AUTO;
    options.strategy = TES_STRATEGY_MULTILEVEL;
    options.mesh_levels = levels;
    return options;
}

/* A short cutoff gives a small box a grid that is far wider than its stencils. */
static tes_input fine_grained(box_shape shape, double size, double occupancy, int seed)
{
    return mixture(shaped_box(shape, size), 0.4, occupancy, seed);
}

static evaluation on_one_cpu(const tes_input *input, tes_options options)
{
    tes_simulation *sim = start_alone(input, options);
    const evaluation found = evaluation_of(sim);
    tes_simulation_destroy(sim);
    return found;
}

/* Accuracy does not depend on the ranks, as other tests show. */
static void skip_on_several_ranks(void)
{
    if (tes_rank_count(MPI_COMM_WORLD) > 1) skip();
}

static void assert_as_accurate_as_pme(tes_input *input, int levels)
{
    const evaluation converged = oracle(input, 4 / input->system.nonbonded[0].cutoff);
    tes_options options = test_options();
    const evaluation pme = evaluate(input, &options);
    options.mesh = TES_MESH_ESP;
    options.strategy = TES_STRATEGY_REPLICATED;
    const evaluation single = evaluate(input, &options);

    options = with_levels(options, levels);
    tes_simulation *sim = start(MPI_COMM_WORLD, input, &options);
    const tes_ewald_params *ewald = &sim->plan.ewald[0];
    assert_int_equal(ewald->levels.count, levels);
    const evaluation found = evaluation_of(sim);
    const double added = rms_difference(found.force, single.force, found.atoms);
    const double estimate = tes_force_error(&sim->model, 0, ewald->levels.error);
    assert_below(rms_difference(found.force, converged.force, found.atoms),
                 rms_difference(pme.force, converged.force, pme.atoms));
    assert_below(added, 1.2 * estimate);
    assert_below(estimate, 10 * added);
    assert_near(found.energy, converged.energy,
                20 * input->system.nonbonded[0].tolerance * (double)converged.atoms);
    tes_simulation_destroy(sim);
    const evaluation all[] = {converged, pme, single, found};
    for (int k = 0; k < TES_COUNT_OF(all); k++) free(all[k].force);
}

/* These systems have a net charge. */
TEST(levels_are_as_accurate_as_pme_and_their_estimate_holds)
{
    skip_on_several_ranks();
    static const double TOLERANCES[BOX_SHAPES] = {1e-4, 5e-4, 2e-3, 5e-4};
    for (int shape = 0; shape < BOX_SHAPES; shape++) {
        tes_input input = mixture(shaped_box((box_shape)shape, 2), 0.6, 1, 60 + shape);
        input.system.nonbonded[0].tolerance = TOLERANCES[shape];
        assert_as_accurate_as_pme(&input, 2 + shape % 2);
        tes_input_free(&input);
    }
}

static void assert_same_virial(const tes_pressure *found, const tes_pressure *wanted,
                               double tolerance)
{
    const double size = fabs(wanted->virial[0]) + fabs(wanted->virial[1]) + fabs(wanted->virial[2]);
    for (int k = 0; k < TES_TENSOR; k++)
        assert_near(found->virial[k], wanted->virial[k], tolerance * size);
}

/* Only the first rank works it out, since all of them may share a core. */
static evaluation first_rank_s(const tes_input *input, tes_options options, tes_energies *sums)
{
    evaluation found = {0};
    if (tes_rank(MPI_COMM_WORLD) == 0) {
        tes_simulation *alone = start_alone(input, options);
        *sums = measure(alone);
        found = evaluation_of(alone);
        tes_simulation_destroy(alone);
    }
    tes_dvec *force = found.force;
    tes_broadcast(MPI_COMM_WORLD, sums, sizeof *sums);
    tes_broadcast(MPI_COMM_WORLD, &found, sizeof found);
    found.force = force ? force : tes_allocate((size_t)found.atoms, sizeof *force);
    tes_broadcast(MPI_COMM_WORLD, found.force, (size_t)found.atoms * sizeof *force);
    return found;
}

static void assert_agrees_with_one_rank(tes_options options, tes_top_route route, int stride)
{
    tes_input input = fine_grained(OCTAHEDRON, 4, 0.1, 64);
    tes_energies wanted_sums = {0};
    const evaluation wanted = first_rank_s(&input, options, &wanted_sums);
    for (int index = 0; rank_grid(index, options.bricks); index += stride) {
        options.deterministic = index / stride % 2;
        tes_simulation *sim = start(MPI_COMM_WORLD, &input, &options);
        assert_int_equal(sim->plan.top_route, route);
        const tes_energies sums = measure(sim);
        assert_same_virial(&sums.pressure, &wanted_sums.pressure, by_precision(1e-9, 1e-4));
        assert_matches(evaluation_of(sim), &wanted, by_precision(1e-9, 1e-4));
        tes_simulation_destroy(sim);
    }
    free(wanted.force);
    tes_input_free(&input);
}

TEST(rank_grids_give_one_ranks_forces_and_virial)
{
    assert_agrees_with_one_rank(with_levels(test_options(), 3), TES_TOP_IN_EXCHANGE, 2);
}

TEST(so_does_each_route_of_the_top_grid_between_nodes)
{
    const int ranks = tes_rank_count(MPI_COMM_WORLD);
    if (ranks == 1) skip();
    for (int per_node = 1; per_node < ranks; per_node++) {
        if (ranks % per_node != 0) continue;
        tes_options options = with_levels(test_options(), 2 + per_node % 2);
        options.ranks_per_node = per_node;
        const tes_top_route route = ranks / per_node > 2 ? TES_TOP_BY_RELAY : TES_TOP_BY_SUM;
        assert_agrees_with_one_rank(routing_top(options, route), route, ranks > 3 ? 5 : 2);
    }
}

/* The boundaries crowd into the film if they may move, and else leave bricks empty. */
TEST(thin_and_empty_bricks)
{
    tes_input input = fine_grained(CUBE, 1.6, 1, 65);
    input.state.box = input.system.box = tes_box_stretched(&input.system.box, 4, 1, 1);
    tes_options options = with_levels(test_options(), 2);
    const evaluation wanted = on_one_cpu(&input, options);
    memcpy(options.bricks, (int[3]){tes_rank_count(MPI_COMM_WORLD), 1, 1}, sizeof options.bricks);
    for (int fixed = 0; fixed < 2; fixed++) {
        options.no_balance = fixed;
        assert_matches(evaluate(&input, &options), &wanted, by_precision(1e-9, 1e-4));
    }
    free(wanted.force);
    tes_input_free(&input);
}

/* With a net charge and a mesh of dispersion. */
static tes_input salt(box_shape shape, double size)
{
    tes_input input = noble_fluid(shaped_box(shape, size), 0.7, 0.35, 67);
    for (int64_t i = 0; i < input.system.charges[0].count; i++)
        input.system.charges[0].at[i] = (tes_input_nonbonded){i % 3 ? 0.4 : -0.7, 0.3, 0.5};
    input.system.nonbonded[0].method = TES_LJPME;
    input.system.nonbonded[0].tolerance = 5e-4;
    return input;
}

/* Moves every point along one axis, by `strain` times its place along another. */
static double energy_under(tes_simulation *sim, const tes_box *plain, int along, int by,
                           double strain)
{
    const tes_dvec unit = {along == 0, along == 1, along == 2};
    tes_dvec edge[3];
    for (int k = 0; k < 3; k++)
        edge[k] = tes_add_scaled(plain->edge[k], strain * tes_component(plain->edge[k], by), unit);
    const tes_box box = tes_box_of(edge[0], edge[1], edge[2]);
    TES_EACH(&sim->partition.local, strain, sim->partition.local.groups,
             tes_find_centres(&sim->partition, TES_MOLECULES, 0),
             tes_upload(sim->backend, &box, sizeof box), {0});
    tes_set_box(&sim->forces, &box);
    return measure(sim).potential;
}

/* Under a barostat, so small a strain leaves the levels as they are. */
TEST(the_virial_is_the_energys_derivative)
{
    skip_on_several_ranks();
    static const int ALONG[TES_TENSOR] = {0, 1, 2, 0, 0, 1}, BY[TES_TENSOR] = {0, 1, 2, 1, 2, 2};
    const double strain = by_precision(1e-7, 1e-4);
    tes_input input = salt(OCTAHEDRON, 2.2);
    add_barostat(&input, TES_FLEXIBLE, 1, 1000);
    const tes_options options = with_levels(dynamics(TES_LANGEVIN_MIDDLE, 0.001, 300), 3);
    tes_simulation *sim = start(MPI_COMM_WORLD, &input, &options);
    assert_int_equal(sim->plan.ewald[1].levels.count, 3);
    const tes_box box = sim->model.box;
    const tes_pressure pressure = measure(sim).pressure;
    const double volume = tes_box_volume(&box), size = fabs(pressure.virial[0]) * volume;
    for (int k = 0; k < TES_TENSOR; k++) {
        const double above = energy_under(sim, &box, ALONG[k], BY[k], strain);
        const double below = energy_under(sim, &box, ALONG[k], BY[k], -strain);
        assert_near((below - above) / (2 * strain), pressure.virial[k] * volume,
                    by_precision(1e-7, 2e-2) * size);
    }
    tes_simulation_destroy(sim);
    tes_input_free(&input);
}

TEST(forces_are_the_energys_gradient)
{
    skip_on_several_ranks();
    const double step = by_precision(1e-6, 1e-3);
    tes_input input = salt(DODECAHEDRON, 2);
    const tes_options options = with_levels(test_options(), 2);
    const evaluation found = evaluate(&input, &options);
    generator random = seeded(68);
    tes_dvec *x = input.state.positions.at, *move = tes_allocate((size_t)found.atoms, sizeof *move);
    double work = 0, size = 0, energy[2];
    for (int64_t i = 0; i < found.atoms; i++) {
        move[i] = random_vector(&random, step);
        work += tes_dot(found.force[i], move[i]);
        size += pow(tes_dot(found.force[i], move[i]), 2);
    }
    for (int side = 0; side < 2; side++) {
        for (int64_t i = 0; i < found.atoms; i++)
            x[i] = tes_add_scaled(x[i], side ? -2 : 1, move[i]);
        const evaluation moved = evaluate(&input, &options);
        energy[side] = moved.energy;
        free(moved.force);
    }
    assert_near((energy[1] - energy[0]) / 2, work, by_precision(1e-6, 2e-2) * sqrt(size));
    free(move);
    free(found.force);
    tes_input_free(&input);
}

/* `mesh` is the input's only one. Finer grids converge on the same split. */
static void assert_levels_add_a_quarter(tes_input *input, tes_pinned_mesh *mesh, int levels)
{
    *mesh = (tes_pinned_mesh){3.5, {80, 80, 80}};
    const evaluation converged = evaluate_alone(input);
    *mesh = (tes_pinned_mesh){3.5, {25, 24, 27}};
    const evaluation single = evaluate_alone(input);
    const tes_options options = with_levels(test_options(), levels);
    tes_simulation *sim = start(MPI_COMM_WORLD, input, &options);
    const tes_ewald_params *ewald = &sim->plan.ewald[0];
    assert_true(sim->plan.meshes == 1 && ewald->window_c == 0);
    const evaluation found = evaluation_of(sim);
    const double whole = tes_force_error_of(&sim->model, tes_ewald_sources(ewald, &sim->model),
                                            tes_ewald_error(&sim->model, ewald));
    assert_below(rms_difference(found.force, converged.force, found.atoms),
                 hypot(rms_difference(single.force, converged.force, single.atoms), whole / 4));
    tes_simulation_destroy(sim);
    const evaluation all[] = {converged, single, found};
    for (int k = 0; k < TES_COUNT_OF(all); k++) free(all[k].force);
    tes_input_free(input);
}

TEST(levels_add_little_to_the_error_of_dispersion)
{
    skip_on_several_ranks();
    tes_input input = salt(TILT_LIMIT, 2.2);
    for (int64_t i = 0; i < input.system.charges[0].count; i++)
        input.system.charges[0].at[i].charge = 0;
    assert_levels_add_a_quarter(&input, &input.system.nonbonded[0].lj_mesh, 3);
}

/* A reciprocal part on its own keeps the System's split and its B-splines. */
TEST(levels_add_little_to_the_error_of_pme)
{
    skip_on_several_ranks();
    tes_input input = mixture(shaped_box(CUBE, 2.2), 0.7, 1, 70);
    input.system.nonbonded[0].no_direct = true;
    assert_levels_add_a_quarter(&input, &input.system.nonbonded[0].mesh, 2);
}

TEST(steps_with_a_barostat_follow_one_rank)
{
    for (int rescales = 0; rescales < 2; rescales++) {
        tes_input input = mixture(shaped_box(TILT_LIMIT, 1.8), 0.7, 0.7, 69);
        add_barostat(&input, rescales ? TES_MEMBRANE : TES_FLEXIBLE, 3000, 3);
        tes_options options = with_levels(dynamics(TES_LANGEVIN_MIDDLE, 0.002, 300), 2 + rescales);
        options.barostat = rescales ? TES_CELL_RESCALING : TES_AS_GIVEN;
        options.deterministic = rescales;
        options.loopback = !rescales;
        options.ranks_per_node = !rescales;
        assert_follows_one_rank(&input, options, 2, 7, by_precision(1e-8, 2e-4));
        tes_input_free(&input);
    }
}

TEST(the_levels_grow_with_the_box)
{
    skip_on_several_ranks();
    tes_input input = mixture(shaped_box(OCTAHEDRON, 1.8), 0.8, 0.5, 2);
    add_barostat(&input, TES_ISOTROPIC, -3000, 1);
    tes_options options = with_levels(dynamics(TES_LANGEVIN_MIDDLE, 0.001, 300), 2);
    options.barostat = TES_CELL_RESCALING;
    options.barostat_time = 0.005;
    tes_simulation *sim = start(MPI_COMM_WORLD, &input, &options);
    const tes_levels *levels = &sim->plan.ewald[0].levels;
    const int first_size = levels->size[0][0];
    while (levels->size[0][0] == first_size && sim->partition.steps < 100) advance(sim, 4);
    assert_true(levels->size[0][0] > first_size);

    const tes_dvec *edge = sim->model.box.edge;
    input.system.box = input.state.box = tes_box_make(edge[0], edge[1], edge[2]);
    input.system.controls.barostat.kind = TES_NO_BAROSTAT;
    input.system.nonbonded[0].tolerance = 1e-6;
    free(input.state.positions.at);
    input.state.positions.at = collect(sim, TES_POSITIONS);
    assert_same_evaluation(evaluation_of(sim), evaluate_alone(&input), 1e-3);
    tes_simulation_destroy(sim);
    tes_input_free(&input);
}

/* Counts, point by point, how often each of a piece's points lands on each of a reach's. */
TEST(shared_blocks_hold_each_common_point_once)
{
    generator random = seeded(66);
    for (int trial = 0; trial < 300; trial++) {
        int size[3];
        tes_brick piece = {0}, reach = {0};
        int64_t common = 1;
        for (int axis = 0; axis < 3; axis++) {
            size[axis] = (int)uniform(&random, 1, 12);
            tes_brick *both[] = {&piece, &reach};
            for (int k = 0; k < 2; k++) {
                both[k]->origin[axis] = (int)uniform(&random, -20, 20);
                both[k]->extent[axis] = (int)uniform(&random, 1, size[axis] + 1);
            }
            int along = 0;
            for (int at = 0; at < piece.extent[axis]; at++)
                along += tes_modulo(piece.origin[axis] + at - reach.origin[axis], size[axis]) <
                         reach.extent[axis];
            common *= along;
        }
        tes_shared_block block[TES_MOST_SHARED_BLOCKS];
        const int blocks = tes_shared_blocks(size, &piece, &reach, block);
        for (const tes_shared_block *b = block; b < block + blocks; b++) {
            for (int axis = 0; axis < 3; axis++) {
                assert_int_equal(tes_modulo(piece.origin[axis] + b->in_piece[axis], size[axis]),
                                 tes_modulo(reach.origin[axis] + b->in_reach[axis], size[axis]));
                assert_in_range(b->extent[axis], 1, piece.extent[axis] - b->in_piece[axis]);
                assert_in_range(b->extent[axis], 1, reach.extent[axis] - b->in_reach[axis]);
            }
            common -= (int64_t)b->extent[0] * b->extent[1] * b->extent[2];
        }
        assert_int_equal(common, 0);
    }
}

TEST_MAIN(cmocka_unit_test(levels_are_as_accurate_as_pme_and_their_estimate_holds),
          cmocka_unit_test(rank_grids_give_one_ranks_forces_and_virial),
          cmocka_unit_test(so_does_each_route_of_the_top_grid_between_nodes),
          cmocka_unit_test(thin_and_empty_bricks),
          cmocka_unit_test(the_virial_is_the_energys_derivative),
          cmocka_unit_test(forces_are_the_energys_gradient),
          cmocka_unit_test(levels_add_little_to_the_error_of_dispersion),
          cmocka_unit_test(levels_add_little_to_the_error_of_pme),
          cmocka_unit_test(steps_with_a_barostat_follow_one_rank),
          cmocka_unit_test(the_levels_grow_with_the_box),
          cmocka_unit_test(shared_blocks_hold_each_common_point_once))
