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
    input.system.layers = 0;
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

/* The next two drive the piston alone, with no energy. */
static tes_model ideal_gas(tes_barostat barostat, int molecules, double edge)
{
    barostat.every = 1;
    barostat.time = 1;
    barostat.temperature.value = TEMPERATURE;
    barostat.seed = 7;
    return (tes_model){.box = shaped_box(CUBE, edge),
                       .controls.barostat = barostat,
                       .bodies = {{.count = molecules}, {.count = molecules}}};
}

static void sample_box(tes_piston *piston, tes_model *model, int64_t step,
                       double (*energy)(const tes_box *))
{
    const tes_box before = model->box;
    const int64_t successes = piston->successes;
    int mode;
    model->box = tes_piston_propose(piston, model, step, &mode);
    tes_piston_judge(piston, model, step, mode, &before,
                     energy ? energy(&model->box) - energy(&before) : 0);
    if (piston->successes == successes) model->box = before;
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
        tes_piston piston = tes_piston_make(&model, 1);
        series mean = {.per_block = SAMPLES};
        for (int64_t step = 0; step < BLOCKS * SAMPLES; step++) {
            for (int k = 0; k < 50 && rescales; k++)
                model.box = tes_piston_rescale(&piston, &model, 50 * step + k, 1e-4,
                                               (double[TES_TENSOR]){0});
            if (!rescales) sample_box(&piston, &model, step, NULL);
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
    tes_piston piston = tes_piston_make(&model, 1);
    series square[3] = {{.per_block = SAMPLES}, {.per_block = SAMPLES}, {.per_block = SAMPLES}};
    for (int64_t step = 0; step < 10 * BLOCKS * SAMPLES; step++) {
        sample_box(&piston, &model, step, edge_springs);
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
          cmocka_unit_test(brownian_dimers_diffuse_at_their_rate))
