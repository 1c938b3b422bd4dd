/* Thermostats and barostats on systems whose distributions are known exactly. */
#include "tests/support/steps.h"

static const double TEMPERATURE = 300, THERMAL = 300 * TES_BOLTZMANN;

enum { BLOCKS = 20 };

/* Samples in blocks, whose means are taken as independent. */
typedef struct {
    double sum[BLOCKS];
    int per_block, count;
} series;

static void record(series *s, double value)
{
    s->sum[s->count++ / s->per_block] += value / s->per_block;
}

/* `precision` keeps a noisy series from passing for that reason alone. */
static void assert_mean(const series *s, double wanted, double precision)
{
    double mean = 0, variance = 0;
    for (int k = 0; k < BLOCKS; k++) mean += s->sum[k] / BLOCKS;
    for (int k = 0; k < BLOCKS; k++) variance += pow(s->sum[k] - mean, 2) / (BLOCKS * (BLOCKS - 1));
    assert_below(sqrt(variance), precision);
    assert_near(mean, wanted, 4 * sqrt(variance));
}

/* Rigid dimers that do not interact. */
static tes_input dimers(int count, double edge)
{
    tes_input input = empty_system(shaped_box(CUBE, edge), 1);
    input.system.nb_sets = 0;
    generator random = seeded(1);
    for (int k = 0; k < count; k++) {
        const tes_dvec at = random_vector(&random, edge);
        const int first = add_atom(&input, at, 10, (tes_input_nonbonded){0});
        add_atom(&input, tes_add_scaled(at, 0.3, tes_normalise(random_vector(&random, 1))), 20,
                 (tes_input_nonbonded){0});
        constrain(&input, first, first + 1, 0.3);
    }
    return input;
}

/* The volume has a gamma distribution, whose shape is one more than the molecules. The other edges
 * are held where they would otherwise wander off. */
TEST(ideal_dimers_have_their_volume_under_each_barostat)
{
    enum { MOLECULES = 8, SAMPLES = 100 };
    const double pressure = 2, volume = (MOLECULES + 1) * THERMAL / (pressure * TES_BAR);
    const tes_barostat barostats[] = {{.kind = TES_ISOTROPIC},
                                      {.kind = TES_ISOTROPIC, .by_atom = true},
                                      {.kind = TES_ANISOTROPIC, .fixed = {true, false, true}},
                                      {.kind = TES_MEMBRANE, .z_mode = TES_Z_FIXED}};
    for (int k = 0; k < TES_COUNT_OF(barostats); k++) {
        tes_input input = dimers(MOLECULES, cbrt(volume));
        input.system.controls.barostat = barostats[k];
        input.system.controls.barostat.every = 1;
        input.integrator.friction = 50;
        tes_options options = dynamics(TES_LANGEVIN_MIDDLE, 0.002, TEMPERATURE);
        options.has_pressure = true;
        options.pressure = pressure;
        tes_simulation *sim = start(MPI_COMM_WORLD, &input, &options);
        advance(sim, 500);
        series first = {.per_block = SAMPLES}, second = first, felt = first;
        for (int sample = 0; sample < BLOCKS * SAMPLES; sample++) {
            advance(sim, 8);
            record(&first, tes_box_volume(&sim->model.box) / volume);
            record(&second, pow(tes_box_volume(&sim->model.box) / volume - 1, 2) * (MOLECULES + 1));
            record(&felt, in_bar(measure(sim).total_pressure));
        }
        assert_mean(&first, 1, 0.02);
        assert_mean(&second, 1, 0.12);
        assert_mean(&felt, pressure, 0.05);
        tes_simulation_destroy(sim);
        tes_input_free(&input);
    }
}

/* A model for tests that drive the barostat's state alone, with no energy. */
static tes_model ideal_gas(tes_barostat barostat, int molecules, double edge)
{
    barostat.every = 1;
    barostat.time = 1;
    barostat.temperature.value = TEMPERATURE;
    barostat.seed = 7;
    return (tes_model){.box = shaped_box(CUBE, edge),
                       .controls.barostat = barostat,
                       .scaling_groups = {{.count = molecules}, {.count = molecules}}};
}

static void sample_box(tes_barostat_state *barostat, tes_model *model, int64_t step,
                       double (*energy)(const tes_box *))
{
    int mode;
    const tes_box trial = tes_barostat_propose(barostat, model, step, &mode);
    const double change = energy ? energy(&trial) - energy(&model->box) : 0;
    const bool is_accepted =
        tes_move_is_accepted(change - tes_barostat_allowance(barostat, model, step, mode, &trial));
    tes_barostat_count(barostat, mode, is_accepted);
    if (is_accepted) model->box = trial;
}

/* At a fixed height, a tension is a lower pressure. */
TEST(rescaling_and_moves_agree_under_tension)
{
    enum { MOLECULES = 10, SAMPLES = 20000 };
    const double edge = 0.3, pressure = 20000, tension = 3000;
    const double volume = (MOLECULES + 1) * THERMAL / ((pressure - tension / edge) * TES_BAR);
    for (int rescales = 0; rescales < 2; rescales++) {
        tes_model model = ideal_gas((tes_barostat){.kind = TES_MEMBRANE,
                                                   .z_mode = TES_Z_FIXED,
                                                   .pressure[0].value = pressure,
                                                   .tension.value = tension},
                                    MOLECULES, edge);
        tes_barostat_state barostat = tes_barostat_state_make(&model, 1);
        series mean = {.per_block = SAMPLES};
        for (int64_t step = 0; step < BLOCKS * SAMPLES; step++) {
            for (int k = 0; k < 50 && rescales; k++)
                model.box = tes_barostat_rescale(&barostat, &model, 50 * step + k, 1e-4,
                                                 (double[TES_TENSOR]){0});
            if (!rescales) sample_box(&barostat, &model, step, NULL);
            record(&mean, tes_box_volume(&model.box) / volume);
        }
        assert_mean(&mean, 1, 0.03);
    }
}

/* Holds each edge to a length, whichever way it points. */
static double edge_springs(const tes_box *box)
{
    double energy = 0;
    for (int axis = 0; axis < 3; axis++)
        energy += THERMAL * tes_dot(box->edge[axis], box->edge[axis]) / 2;
    return energy;
}

/* With two molecules and no pressure, the nine components of a cell that could turn are independent
 * normal numbers. So no edge is special, although the first is stored along x. */
TEST(a_flexible_box_has_the_measure_of_a_free_cell)
{
    enum { SAMPLES = 20000 };
    tes_model model = ideal_gas((tes_barostat){.kind = TES_FLEXIBLE}, 2, 1);
    tes_barostat_state barostat = tes_barostat_state_make(&model, 1);
    series square[3] = {{.per_block = SAMPLES}, {.per_block = SAMPLES}, {.per_block = SAMPLES}};
    for (int64_t step = 0; step < 10 * BLOCKS * SAMPLES; step++) {
        sample_box(&barostat, &model, step, edge_springs);
        for (int axis = 0; axis < 3 && step % 10 == 0; axis++)
            record(&square[axis], tes_dot(model.box.edge[axis], model.box.edge[axis]));
    }
    for (int axis = 0; axis < 3; axis++) assert_mean(&square[axis], 3, 0.1);
}

/* A small fluid, since free particles would not mix under a thermostat that only scales. */
TEST(each_thermostat_gives_the_canonical_kinetic_energy)
{
    enum { SAMPLES = 60 };
    for (tes_integrator_kind kind = TES_VERLET; kind <= TES_VELOCITY_RESCALING; kind++) {
        if (kind == TES_BROWNIAN) continue;
        tes_input input = noble_fluid(shaped_box(CUBE, 1.2), 0.6, 0.39, 2);
        input.system.nonbonded[0].method = TES_CUTOFF_PERIODIC;
        input.system.nonbonded[0].switches = true;
        input.system.nonbonded[0].switch_from = 0.45;
        input.system.particles.at[0].mass = 0;
        constrain(&input, 1, 2, 0.4);
        input.integrator.friction = 10;
        input.system.controls.collisions =
            (tes_collisions){.exists = kind == TES_VERLET, .frequency.value = 10};
        const tes_options options = dynamics(kind, 0.008, TEMPERATURE);
        tes_simulation *sim = start(MPI_COMM_WORLD, &input, &options);
        assert_int_equal(tes_model_degrees_of_freedom(&sim->model), 3 * 26 - 1);
        advance(sim, 500);
        series first = {.per_block = SAMPLES}, second = first;
        for (int sample = 0; sample < BLOCKS * SAMPLES; sample++) {
            advance(sim, 12);
            const double ratio = measure(sim).temperature / TEMPERATURE;
            record(&first, ratio);
            record(&second, pow(ratio - 1, 2) * (3 * 26 - 1) / 2);
        }
        assert_mean(&first, 1, 0.01);
        assert_mean(&second, 1, 0.1);
        tes_simulation_destroy(sim);
        tes_input_free(&input);
    }
}

/* The cutoff is so short that its impulse is many times the error of the mean. */
TEST(a_fluid_has_its_pressure_with_a_switch_and_without)
{
    for (int way = 0; way < 3; way++) {
        const int samples = way == 2 ? 720 : 120; /* Rescaling forgets a volume more slowly. */
        tes_input input = noble_fluid(shaped_box(CUBE, 1.6), 0.6, 0.39, 3);
        input.system.nonbonded[0] = (tes_nonbonded){.method = TES_CUTOFF_PERIODIC,
                                                    .cutoff = 0.6,
                                                    .switches = way == 0,
                                                    .switch_from = 0.45,
                                                    .dispersion_correction = true};
        input.system.controls.barostat = (tes_barostat){.kind = TES_ISOTROPIC, .every = 4};
        tes_options options = dynamics(TES_LANGEVIN_MIDDLE, 0.008, TEMPERATURE);
        options.has_pressure = true;
        options.pressure = 1000;
        options.barostat = way == 2 ? TES_CELL_RESCALING : TES_MONTE_CARLO;
        options.barostat_time = way == 2 ? 0.3 : 0;
        tes_simulation *sim = start(MPI_COMM_WORLD, &input, &options);
        advance(sim, 2000);
        series pressure = {.per_block = samples}, impulse = pressure;
        for (int sample = 0; sample < BLOCKS * samples; sample++) {
            advance(sim, 15);
            const tes_energies e = measure(sim);
            record(&pressure, in_bar(e.total_pressure));
            record(&impulse, in_bar(e.pressure.impulse));
        }
        assert_mean(&pressure, 1000, 20);
        assert_true(way == 0 ? fabs(impulse.sum[0]) < 1e-6 : impulse.sum[0] < -150);
        tes_simulation_destroy(sim);
        tes_input_free(&input);
    }
}

/* Each dumbbell has its atoms at the cutoff from each other, and does not exclude them. */
static tes_input dumbbells(double cutoff)
{
    tes_input input = empty_system(shaped_box(CUBE, 1.6), cutoff);
    input.system.nonbonded[0].method = TES_CUTOFF_PERIODIC;
    for (int k = 0; k < 32; k++) {
        const int place[] = {k % 4, k / 4 % 4, k / 16};
        int atom[2];
        for (int end = 0; end < 2; end++) {
            const tes_dvec at = {0.4 * place[0], 0.4 * place[1], 0.8 * place[2] + end * cutoff};
            atom[end] = add_atom(&input, at, 40, (tes_input_nonbonded){0, 0.33, 1.5});
        }
        add_term(&input, TES_TERM_BOND, atom, cutoff, 20000, 0);
    }
    return input;
}

/* The impulse inside the molecules is some hundreds of bar, which is percents of the volume. */
TEST(both_barostats_hold_one_pressure_in_a_molecular_fluid)
{
    series volume[2];
    for (int rescales = 0; rescales < 2; rescales++) {
        enum { SAMPLES = 120 };
        tes_input input = dumbbells(0.5);
        input.system.controls.barostat = (tes_barostat){.kind = TES_ISOTROPIC, .every = 4};
        input.integrator.friction = 5;
        tes_options options = dynamics(TES_LANGEVIN_MIDDLE, 0.008, TEMPERATURE);
        options.has_pressure = true;
        options.pressure = 4000;
        options.barostat = rescales ? TES_CELL_RESCALING : TES_MONTE_CARLO;
        options.barostat_time = rescales ? 0.2 : 0;
        tes_simulation *sim = start(MPI_COMM_WORLD, &input, &options);
        advance(sim, 2000);
        series pressure = volume[rescales] = (series){.per_block = SAMPLES};
        for (int sample = 0; sample < BLOCKS * SAMPLES; sample++) {
            advance(sim, 15);
            record(&pressure, in_bar(measure(sim).total_pressure));
            record(&volume[rescales], tes_box_volume(&sim->model.box));
        }
        assert_mean(&pressure, 4000, 80);
        tes_simulation_destroy(sim);
        tes_input_free(&input);
    }
    for (int k = 0; k < BLOCKS; k++) volume[0].sum[k] /= volume[1].sum[k];
    assert_mean(&volume[0], 1, 0.005);
}

/* A gas of lone frozen atoms, of strained frozen pairs, and of atoms tethered to frozen ones. */
TEST(frozen_atoms_bear_their_part_of_a_barostats_pressure)
{
    enum { MOLECULES = 12, SAMPLES = 100 };
    const double pressure = 2;
    tes_input input = empty_system(shaped_box(CUBE, 6.5), 1);
    input.system.nb_sets = 0;
    generator random = seeded(2);
    for (int k = 0; k < MOLECULES; k++) {
        const tes_dvec at = random_vector(&random, 6);
        const int first = add_atom(&input, at, 0, (tes_input_nonbonded){0});
        if (k % 3 == 0) continue;
        add_atom(&input, tes_add(at, (tes_dvec){0.4, 0, 0}), k % 3 == 1 ? 0 : 2,
                 (tes_input_nonbonded){0});
        add_term(&input, TES_TERM_BOND, (int[]){first, first + 1}, 0.3, 200, 0);
    }
    input.system.controls.barostat = (tes_barostat){.kind = TES_ISOTROPIC, .every = 1};
    input.integrator.friction = 20;
    tes_options options = dynamics(TES_LANGEVIN_MIDDLE, 0.004, TEMPERATURE);
    options.has_pressure = true;
    options.pressure = pressure;
    tes_simulation *sim = start(MPI_COMM_WORLD, &input, &options);
    advance(sim, 500);
    series felt = {.per_block = SAMPLES};
    for (int sample = 0; sample < BLOCKS * SAMPLES; sample++) {
        advance(sim, 8);
        record(&felt, in_bar(measure(sim).total_pressure));
    }
    assert_mean(&felt, pressure, 0.05);
    tes_simulation_destroy(sim);
    tes_input_free(&input);
}

/* A rigid dimer diffuses like one particle of both masses. */
TEST(brownian_dimers_diffuse_at_their_rate)
{
    enum { SAMPLES = 200, STEPS = 10 };
    tes_input input = dimers(BLOCKS * SAMPLES, 10);
    input.integrator.friction = 50;
    const tes_options options = dynamics(TES_BROWNIAN, 0.002, TEMPERATURE);
    tes_simulation *sim = start(MPI_COMM_WORLD, &input, &options);
    advance(sim, STEPS);
    tes_dvec *x = collect(sim, TES_POSITIONS);
    series square = {.per_block = SAMPLES};
    for (int64_t i = 0; i < sim->model.atoms; i += 2) {
        const tes_dvec *x0 = input.state.positions.at;
        const tes_dvec moved =
            tes_add_scaled(tes_subtract(x[i], x0[i]), 2, tes_subtract(x[i + 1], x0[i + 1]));
        record(&square, tes_dot(moved, moved) / 9 / (6 * THERMAL / (30 * 50) * STEPS * 0.002));
    }
    assert_mean(&square, 1, 0.02);
    free(x);
    tes_simulation_destroy(sim);
    tes_input_free(&input);
}

TEST_MAIN(cmocka_unit_test(ideal_dimers_have_their_volume_under_each_barostat),
          cmocka_unit_test(rescaling_and_moves_agree_under_tension),
          cmocka_unit_test(a_flexible_box_has_the_measure_of_a_free_cell),
          cmocka_unit_test(each_thermostat_gives_the_canonical_kinetic_energy),
          cmocka_unit_test(a_fluid_has_its_pressure_with_a_switch_and_without),
          cmocka_unit_test(both_barostats_hold_one_pressure_in_a_molecular_fluid),
          cmocka_unit_test(frozen_atoms_bear_their_part_of_a_barostats_pressure),
          cmocka_unit_test(brownian_dimers_diffuse_at_their_rate))
