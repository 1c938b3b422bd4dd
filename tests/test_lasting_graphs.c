/* Step graphs outlast repartitions where they can, and are recorded again where they cannot. Runs
 * that replay them must give the bytes of runs that do not. */
#include <string.h>

#include "engine/live/states.h"
#include "setup/plugins.h"
#include "setup/reading.h"
#include "system/scheme/input.h"
#include "tests/support/recorder.h"
#include "tests/support/steps.h"

enum { INTERVAL = 9, INTERVALS = 10 };

typedef struct {
    tes_dvec *position;
    int64_t atoms;
    double work;
    graph_counts counts;
    tes_barostat_state barostat;
    int lasting_intervals; /* Those whose graphs outlasted the repartition after them. */
    bool walls_moved, atoms_migrated;
} outcome;

static bool holds_anywhere(bool holds)
{
    double any = holds;
    tes_host_max(MPI_COMM_WORLD, &any, 1);
    return any != 0;
}

/* The walls stay in the first half, and then move if they want to. A measurement falls between two
 * intervals of each half. */
static outcome run(const tes_input *input, tes_options options, bool replays)
{
    options.no_graphs = true;
    options.loopback = tes_rank_count(MPI_COMM_WORLD) == 1 && options.loopback;
    options.deterministic |= options.device == TES_DEVICE_GPU;
    tes_simulation *sim = start(MPI_COMM_WORLD, input, &options);
    if (replays) start_recorder(sim);
    sim->partition.profile.next_sample = INT64_MAX;
    outcome found = {.atoms = sim->model.atoms};
    for (int interval = 0; interval < INTERVALS; interval++) {
        const int64_t graph_epoch = sim->backend->graph_epoch;
        const int owned = sim->partition.local.owned;
        const double wall =
            sim->partition.local.domain.boundary[3 * sim->partition.local.domain.ranks - 3];
        sim->list_tuning.prune_every = tes_min(sim->list_tuning.prune_every, 4);
        sim->partition.next_balancing = interval == INTERVALS - 3 ? 0 : INT64_MAX;
        sim->partition.incurable_imbalance = -1;
        advance(sim, INTERVAL);
        found.lasting_intervals += sim->backend->graph_epoch == graph_epoch;
        if (interval % 5 == 1) measure(sim);
        found.atoms_migrated |= sim->partition.local.owned != owned;
        found.walls_moved |=
            sim->partition.local.domain.boundary[3 * sim->partition.local.domain.ranks - 3] != wall;
    }
    found.position = collect(sim, TES_POSITIONS);
    found.work = tes_simulation_sums_work(sim) ? measure(sim).work : 0;
    found.counts = recorder_counts();
    found.barostat = sim->stepper.barostat;
    if (replays) stop_recorder(sim);
    tes_simulation_destroy(sim);
    return found;
}

static outcome compare(const tes_input *input, tes_options options)
{
    const outcome wanted = run(input, options, false), found = run(input, options, true);
    assert_memory_equal(found.position, wanted.position, (size_t)found.atoms * sizeof(tes_dvec));
    assert_memory_equal(&found.work, &wanted.work, sizeof found.work);
    free(wanted.position);
    free(found.position);

    graph_counts first = found.counts;
    tes_broadcast(MPI_COMM_WORLD, &first, sizeof first);
    assert_false(holds_anywhere(first.recordings != found.counts.recordings ||
                                first.replays != found.counts.replays));
    assert_false(holds_anywhere(found.counts.unconnected > 0));
    assert_true(found.counts.replays > 0);
    assert_true(tes_rank_count(MPI_COMM_WORLD) == 1 || holds_anywhere(found.atoms_migrated));
    return found;
}

static void compare_and_free(tes_input *input, tes_options options)
{
    compare(input, options);
    tes_input_free(input);
}

/* Everything drifts across a sixth of the box, so that counts change at each repartition. */
static void set_drifting(tes_input *input)
{
    generator random = seeded(5);
    set_velocities(input, (tes_dvec){0, 0, 0});
    for (int64_t i = 0; i < input->state.velocities.count; i++)
        input->state.velocities.at[i] = tes_add(random_vector(&random, 0.3), (tes_dvec){4, -3, 2});
}

static tes_input molecules(tes_method method, int seed)
{
    tes_input input = mixture(shaped_box(seed % 2 ? CUBE : OCTAHEDRON, 1.7), 0.55, 0.7, seed);
    input.system.nonbonded[0].method = method;
    input.system.nonbonded[0].tolerance = 2e-2;
    set_drifting(&input);
    return input;
}

static tes_options usual(tes_integrator_kind kind)
{
    tes_options options = dynamics(kind, 0.001, 300);
    options.loopback = true;
    return options;
}

static int add_argon(tes_input *input, tes_dvec at)
{
    return add_atom(input, at, 40, (tes_input_nonbonded){0, 0.05, 0.1});
}

static tes_custom *add_custom(tes_input *input, tes_custom_kind kind, int places,
                              const char *energy)
{
    const tes_custom custom = {.force = (int)input->system.forces.count,
                               .places = places,
                               .kind = kind,
                               .expression = energy ? strdup(energy) : NULL,
                               .settings = {.force = (int)input->system.forces.count,
                                            .method = TES_CUTOFF_PERIODIC,
                                            .cutoff = input->system.nonbonded[0].cutoff}};
    TES_APPEND(input->system.forces, (tes_force){0});
    TES_APPEND(input->system.custom_forces, custom);
    return &input->system.custom_forces.at[input->system.custom_forces.count - 1];
}

/* One term for each of the input's angles, on its atoms in turn. */
static void add_custom_terms(tes_input *input, tes_custom_kind kind, int places, const char *energy)
{
    tes_custom *custom = add_custom(input, kind, places, energy);
    for (int64_t k = 0; k < input->system.terms.count; k++) {
        if (input->system.terms.at[k].type.kind != TES_TERM_ANGLE) continue;
        TES_APPEND(custom->lines, 1);
        for (int a = 0; a < places; a++)
            TES_APPEND(custom->atoms, input->system.terms.at[k].atom[a % 3]);
    }
}

static tes_custom *add_custom_pairs(tes_input *input, tes_custom_kind kind, const char *energy)
{
    tes_custom *custom = add_custom(input, kind, 1, energy);
    for (int64_t i = 0; i < input->system.particles.count; i++) TES_APPEND(custom->lines, 1);
    return custom;
}

TEST(plain_dynamics_records_rarely)
{
    enum { SITES = 7 };
    tes_input input = empty_system(shaped_box(CUBE, 0.31 * SITES), 0.55);
    input.system.nonbonded[0].tolerance = 2e-2;
    input.system.controls.com_removal_every = 1;
    generator random = seeded(3);
    for (int y = 0; y < SITES; y++)
        for (int z = 0; z < SITES; z++) {
            const double first = uniform(&random, 0, 1); /* A liquid has no planes along a wall. */
            for (int x = 0; x < SITES; x++)
                add_water(&input, tes_scale(0.31, (tes_dvec){first + x, y, z}), &random);
        }
    tes_options options = usual(TES_LANGEVIN_MIDDLE);
    memcpy(options.bricks, (int[]){tes_rank_count(MPI_COMM_WORLD), 1, 1}, sizeof options.bricks);
    options.no_balance = options.no_graphs = true;
    tes_simulation *sim = start(MPI_COMM_WORLD, &input, &options);
    start_recorder(sim);
    sim->partition.profile.next_sample = INT64_MAX;
    int recording_intervals = 0, replays = 0;
    for (int interval = 0; interval < 30; interval++) {
        const graph_counts before = recorder_counts();
        sim->list_tuning.prune_every = 4;
        advance(sim, INTERVAL);
        recording_intervals += recorder_counts().recordings > before.recordings;
        replays = recorder_counts().replays - before.replays;
    }
    assert_in_range(recording_intervals, 1, 6);
    assert_int_equal(replays, 4 + 1 + 1); /* The first prune interval goes step by step. */
    stop_recorder(sim);
    tes_simulation_destroy(sim);
    tes_input_free(&input);
}

TEST(integrators_and_meshes)
{
    for (tes_integrator_kind kind = TES_VERLET; kind <= TES_VELOCITY_RESCALING; kind++) {
        tes_input input = molecules(kind == TES_NOSE_HOOVER ? TES_LJPME : TES_PME, (int)kind);
        tes_options options = usual(kind);
        options.mesh_every = kind == TES_LANGEVIN_MIDDLE ? 2 : 1;
        options.deterministic = kind == TES_VELOCITY_RESCALING;
        options.strategy = kind == TES_VERLET ? TES_STRATEGY_SLABS : TES_STRATEGY_REPLICATED;
        if (kind == TES_LANGEVIN_MIDDLE) {
            options.strategy = TES_STRATEGY_MULTILEVEL;
            options.mesh = TES_MESH_AUTO;
        }
        if (kind == TES_BROWNIAN) {
            options.has_friction = true;
            options.friction = 50;
        }
        if (kind == TES_VERLET)
            input.system.controls.collisions = (tes_collisions){
                .exists = true, .temperature.value = 300, .frequency.value = 5, .seed = 1};
        const outcome found = compare(&input, options);
        assert_true(tes_rank_count(MPI_COMM_WORLD) == 1 || found.walls_moved);
        assert_true(found.lasting_intervals >= 2);
        tes_input_free(&input);
    }
}

/* A lone rank's clusters change in number too, and exact sums look at all their slots. */
TEST(exact_sums_without_messages)
{
    tes_input input = molecules(TES_CUTOFF_PERIODIC, 1);
    tes_options options = dynamics(TES_VERLET, 0.001, 300);
    options.deterministic = true;
    compare_and_free(&input, options);
}

TEST(collective_variables)
{
    enum { ALONE, WITH_PAIRS, TILED };
    for (int way = ALONE; way <= TILED; way++) {
        tes_input input = molecules(TES_CUTOFF_PERIODIC, 3);
        if (way != TILED) add_barostat(&input, TES_ISOTROPIC, 2000, 7);
        add_cv_force(&input, way == WITH_PAIRS);
        tes_options options = usual(TES_LANGEVIN_MIDDLE);
        options.copies[0] = way == TILED ? 2 : 1;
        options.splits_small_tables = way == TILED;
        assert_true(compare(&input, options).lasting_intervals >= 2);
        tes_input_free(&input);
    }
}

TEST(barostats)
{
    enum { PLAIN, WITH_LEVELS_AND_IMPULSES, WITH_SPLIT_CENTRES, RESCALING };
    for (int way = PLAIN; way <= RESCALING; way++) {
        tes_input input = molecules(TES_PME, 7);
        add_barostat(&input, TES_ISOTROPIC, way == RESCALING ? 1 : 2000, 7);
        tes_options options = usual(TES_LANGEVIN_MIDDLE);
        options.barostat = way == RESCALING ? TES_CELL_RESCALING : TES_MONTE_CARLO;
        options.splits_small_tables = way == WITH_SPLIT_CENTRES;
        if (way == WITH_LEVELS_AND_IMPULSES) {
            options.strategy = TES_STRATEGY_MULTILEVEL;
            options.mesh = TES_MESH_AUTO;
            options.mesh_every = 2;
        }
        const outcome found = compare(&input, options);
        assert_true(found.lasting_intervals >= 2);
        if (way != RESCALING)
            assert_in_range(found.barostat.successes, 1, found.barostat.tries - 1);
        tes_input_free(&input);
    }
}

/* The custom pairs lack the first set's exclusions, and so get a nonbonded set of their own. */
TEST(custom_forces_sites_and_further_sets)
{
    tes_input input = molecules(TES_CUTOFF_PERIODIC, 9);
    for (int k = 0; k < 6; k++) {
        const tes_dvec at = {0.2 + 0.25 * k, 0.21 + 0.42 * (k % 3), 0.21 + 0.42 * (k % 4)};
        const int first = add_argon(&input, at);
        add_argon(&input, tes_add(at, (tes_dvec){0.1, 0, 0}));
        constrain(&input, first, first + 1, 0.1);
        add_site(&input, first, first + 1, 0.01);
    }
    set_drifting(&input);
    add_custom_terms(&input, TES_CUSTOM_ANGLE, 3, "5*(theta-2)^2");
    add_custom_terms(&input, TES_CUSTOM_EXTERNAL, 1, "sin(x)+y*z");
    add_custom_terms(&input, TES_CUSTOM_COMPOUND, 5, "distance(p1,p2)*distance(p3,p5)+sin(x4)");
    add_custom_pairs(&input, TES_CUSTOM_NONBONDED, "exp(-5*r)");
    assert_true(compare(&input, usual(TES_VERLET)).lasting_intervals >= 2);
    tes_input_free(&input);
}

TEST(global_atoms_and_centroids)
{
    for (int trial = 0; trial < 4; trial++) {
        tes_input input = molecules(TES_CUTOFF_PERIODIC, 11);
        const int atom[] = {add_argon(&input, (tes_dvec){0.2, 0.3, 0.4}),
                            add_argon(&input, (tes_dvec){1.5, 0.4, 0.5}),
                            add_argon(&input, (tes_dvec){0.3, 1.4, 0.6}),
                            add_argon(&input, (tes_dvec){1.4, 1.5, 0.7})};
        tes_options options = usual(TES_VERLET);
        if (trial < 2) {
            add_term(&input, TES_TERM_BOND, (int[]){atom[0], atom[3]}, 1.6, 500, 0);
            add_site(&input, atom[1], atom[2], 0.01);
            options.splits_small_tables = trial == 1;
            options.copies[0] = 1 + trial;
        } else if (trial == 2) {
            tes_custom *custom = add_custom(&input, TES_CUSTOM_CENTROID, 2, "50*distance(g1,g2)^2");
            TES_APPEND(custom->lines, 1);
            for (int group = 0; group < 2; group++) {
                TES_APPEND(custom->atoms, group);
                TES_APPEND(custom->set_lines, 1);
            }
            for (int k = 0; k < 4; k++)
                TES_APPEND(custom->members, ((tes_member){atom[k], k / 2, NAN, 1}));
        } else {
            add_custom_pairs(&input, TES_CUSTOM_NONBONDED, "exp(-5*r)")->settings.method =
                TES_NO_CUTOFF;
        }
        set_drifting(&input);
        compare_and_free(&input, options);
    }
}

TEST(coupled_constraints)
{
    tes_input input = molecules(TES_CUTOFF_PERIODIC, 13);
    constrain_all_bonds(&input);
    compare_and_free(&input, usual(TES_VERLET));
}

TEST(generalized_born)
{
    static const char *const NAMES[] = {"q", "r", "scale"};
    tes_input input = molecules(TES_CUTOFF_PERIODIC, 15);
    tes_custom *gb = add_custom_pairs(&input, TES_BUILT_IN_GB, NULL);
    gb->solute_dielectric = 1;
    gb->solvent_dielectric = 78;
    for (int k = 0; k < 3; k++)
        TES_APPEND(gb->item_parameters, (tes_definition){.name = strdup(NAMES[k])});
    for (int64_t i = 0; i < input.system.particles.count; i++) {
        const double values[] = {input.system.charges[0].at[i].charge, 0.15, 0.8};
        for (int k = 0; k < 3; k++) TES_APPEND(gb->values, values[k]);
    }
    compare_and_free(&input, usual(TES_VERLET));
}

TEST(rigid_ellipsoids)
{
    const tes_file script = {.name = TES_SOURCE_DIR "/tests/fixtures/format-2/in.lammps"};
    tes_options options = test_options();
    options.dynamics = options.loopback = true;
    options.mesh = TES_MESH_AUTO;
    tes_input input = tes_input_empty();
    tes_error err;
    if (tes_read_input(&script, 1, &options, &input, &err)) fail_msg("%s", err.message);
    set_drifting(&input);
    compare_and_free(&input, options);
}

/* A blob flies from one brick into the next, and leaves ranks empty on its way. */
TEST(ranks_that_empty_and_fill)
{
    tes_input input = empty_system(shaped_box(CUBE, 4), 0.55);
    input.system.nonbonded[0].tolerance = 5e-2;
    generator random = seeded(17);
    for (int k = 0; k < 8; k++)
        add_water(&input,
                  (tes_dvec){1.1 + 0.33 * (k & 1), 1.2 + 0.16 * (k & 2), 1.3 + 0.08 * (k & 4)},
                  &random);
    set_velocities(&input, (tes_dvec){12, 11, 10});
    tes_options options = usual(TES_VERLET);
    options.no_balance = true;
    compare_and_free(&input, options);
}

enum { STATES = 4, EXCHANGES = 8 };

/* The last has charges beyond all others. */
static const double STATE_VALUES[STATES][2] = {{0, 0}, {0, 1}, {1, 1}, {9, 0.5}};

/* Weighs all states and a pair of them after each interval, and then changes to another. Returns
 * how many of those exchanges made the graphs stale. */
static int exchange_in_turn(tes_simulation *sim, double energies[EXCHANGES][STATES + 2])
{
    const tes_state_values all = {STATE_VALUES[0], STATES};
    tes_error err;
    int stale = 0;
    tes_expect_states(sim, all, true);
    for (int k = 0; k < EXCHANGES; k++) {
        advance(sim, INTERVAL);
        const int64_t graph_epoch = sim->backend->graph_epoch;
        const tes_state_values pair = {STATE_VALUES[k % (STATES - 1)], 2};
        assert_int_equal(tes_find_state_energies(sim, all, true, energies[k], &err), TES_OK);
        assert_int_equal(tes_find_state_energies(sim, pair, false, energies[k] + STATES, &err),
                         TES_OK);
        const double *whole = energies[k] + k % (STATES - 1), *part = energies[k] + STATES;
        assert_near(part[1] - part[0], whole[1] - whole[0], 1e-6);
        const double *next = STATE_VALUES[(k + 1) % STATES];
        assert_int_equal(tes_simulation_set_parameters(sim, next, &err), TES_OK);
        tes_change_temperature(sim, 300 + 40 * (k % 3), 1.01);
        stale += k > 0 && sim->backend->graph_epoch != graph_epoch;
        if (k == EXCHANGES - 1)
            assert_near(measure(sim).potential, energies[k][(k + 1) % STATES],
                        by_precision(1e-6, 1e-2));
    }
    return stale;
}

static void compare_exchanges(const tes_input *input, tes_options options)
{
    double energies[2][EXCHANGES][STATES + 2];
    options.varying = input->system.parameters;
    options.no_graphs = options.deterministic = true;
    options.loopback = false;
    for (int replays = 0; replays < 2; replays++) {
        tes_simulation *sim = start(MPI_COMM_WORLD, input, &options);
        if (replays) start_recorder(sim);
        const int stale = exchange_in_turn(sim, energies[replays]);
        assert_true(stale == 0 || tes_rank_count(MPI_COMM_WORLD) > 1);
        int recorded = 0;
        for (int k = 0; k < TES_STATE_GRAPHS; k++)
            recorded += sim->forces.states.graph[k].is_recorded;
        assert_int_equal(recorded > 0, replays && tes_rank_count(MPI_COMM_WORLD) == 1);
        if (replays) stop_recorder(sim);
        tes_simulation_destroy(sim);
    }
    assert_memory_equal(energies[0], energies[1], sizeof energies[0]);
}

TEST(exchanges_of_states)
{
    tes_input input = molecules(TES_PME, 22);
    set_velocities(&input, (tes_dvec){0.1, 0, 0});
    TES_APPEND(input.system.parameters, ((tes_parameter){.name = "on"}));
    TES_APPEND(input.system.parameters, ((tes_parameter){.name = "pull"}));
    for (int atom = 0; atom < 6; atom++)
        TES_APPEND(input.system.offsets,
                   ((tes_offset){.target = atom, .scale = {0.1 * (atom % 3) - 0.1, 0, 0}}));
    add_custom_terms(&input, TES_CUSTOM_BOND, 2, "pull*r");
    TES_APPEND(input.system.custom_forces.at[0].globals, 1);
    compare_exchanges(&input, usual(TES_LANGEVIN_MIDDLE));
    tes_options options = usual(TES_NOSE_HOOVER);
    options.has_pressure = true;
    options.pressure = 1;
    compare_exchanges(&input, options);
    tes_input_free(&input);
}

TEST(scheduled_offsets_and_their_work)
{
    tes_input input = molecules(TES_LJPME, 21);
    TES_APPEND(input.system.parameters, ((tes_parameter){.name = "on"}));
    for (int atom = 0; atom < 30; atom++)
        TES_APPEND(input.system.offsets,
                   ((tes_offset){.target = atom, .scale = {0.1 * (atom % 3) - 0.08, 0.01, 0}}));
    tes_ramp ramp = {"on", .legs = 3, .value = {0, 1, 1, 0.5}, .time = {0.003, 0.004, 0.075}};
    tes_options options = usual(TES_LANGEVIN_MIDDLE);
    options.schedules.at = &ramp;
    options.schedules.count = 1;
    options.has_pressure = true;
    options.pressure = 1;
    const outcome found = compare(&input, options);
    assert_true(found.work != 0);
    assert_true(found.lasting_intervals >= 2);
    tes_input_free(&input);
}

static void add_variable(tes_definitions *all, const char *name, int values)
{
    tes_definition variable = {.name = strdup(name)};
    for (int k = 0; k < values; k++) TES_APPEND(variable.values, 0);
    TES_APPEND(*all, variable);
}

static void add_computation(tes_scheme_input *scheme, tes_computation_kind kind,
                            const char *variable, const char *expression)
{
    TES_APPEND(scheme->computations,
               ((tes_computation){kind, strdup(variable), strdup(expression), 1}));
}

/* The host foresees the first condition, and must wait for the second. */
static void add_program(tes_input *input, bool waits)
{
    tes_scheme_input *scheme = tes_add_scheme_input(&input->schemes, 1);
    scheme->settings.kind = TES_CUSTOM_INTEGRATOR;
    scheme->settings.dt = 0.001;
    scheme->kinetic_energy = strdup(TES_USUAL_KINETIC_ENERGY);
    input->integrator = scheme->settings;
    add_variable(&scheme->globals, "n", 1);
    add_variable(&scheme->globals, "heat", 1);
    add_variable(&scheme->per_dof, "start", 3);
    add_computation(scheme, TES_UPDATE_STATE, "", "");
    add_computation(scheme, TES_COMPUTE_GLOBAL, "n", "1-n");
    add_computation(scheme, TES_COMPUTE_SUM, "heat", "m*v*v");
    add_computation(scheme, TES_BEGIN_IF, "", waits ? "sin(energy)>0" : "n=1");
    add_computation(scheme, TES_COMPUTE_PER_DOF, "v", "v+0.01*gaussian*sin(heat)+1e-4*f1/m");
    add_computation(scheme, TES_CONSTRAIN_VELOCITIES, "", "");
    add_computation(scheme, TES_END_BLOCK, "", "");
    add_computation(scheme, TES_COMPUTE_PER_DOF, "start", "x");
    add_computation(scheme, TES_COMPUTE_PER_DOF, "x", "x+dt*(v+dt*f/m)");
    add_computation(scheme, TES_CONSTRAIN_POSITIONS, "", "");
    add_computation(scheme, TES_COMPUTE_PER_DOF, "v", "(x-start)/dt");
}

TEST(custom_integrators)
{
    enum { PLAIN, WAITING, WITH_BAROSTAT, COUPLED };
    for (int way = PLAIN; way <= COUPLED; way++) {
        tes_input input = molecules(way == PLAIN ? TES_PME : TES_CUTOFF_PERIODIC, 21);
        input.system.controls.com_removal_every = way == PLAIN ? 0 : 50;
        if (way == WITH_BAROSTAT) add_barostat(&input, TES_ISOTROPIC, 2000, 7);
        if (way == COUPLED) constrain_all_bonds(&input);
        add_program(&input, way == WAITING);
        const tes_options options = usual(TES_NO_INTEGRATOR);
        assert_true(compare(&input, options).lasting_intervals >= 2);
        tes_input_free(&input);
    }
}

static void pull(const void *data)
{
    const tes_particles *particles = data;
    for (int64_t k = 0; k < particles->count; k++)
        particles->forces[3 * k] += sin(particles->positions[3 * k]);
}

static tes_status apply(TES_UNUSED void *data, const tes_particles *particles,
                        TES_UNUSED tes_error *err)
{
    queue_host_work(pull, particles, sizeof *particles);
    return TES_OK;
}

TEST(a_plugin_that_is_recorded)
{
    if (test_options().device == TES_DEVICE_GPU) skip(); /* It works in the host's memory. */
    const tes_plugin plugin = {.version = TES_PLUGIN_VERSION,
                               .name = "pull",
                               .fields = TES_FIELD_POSITIONS | TES_FIELD_FORCES,
                               .calling = TES_CALL_TO_RECORD,
                               .apply = apply};
    tes_plugins plugins = {0};
    TES_APPEND(plugins.entries, (tes_plugin_entry){.plugin = &plugin});
    tes_error err;
    assert_int_equal(tes_plugins_open(&plugins, MPI_COMM_WORLD, &err), TES_OK);
    tes_input input = molecules(TES_CUTOFF_PERIODIC, 19);
    tes_options options = usual(TES_VERLET);
    options.plugins = &plugins;
    compare_and_free(&input, options);
    tes_plugins_close(&plugins);
}

/* The choice changes at every step, and now and then is of all particles. */
static tes_status choose(void *data, int64_t step, const int64_t **ids, int64_t *count,
                         TES_UNUSED tes_error *err)
{
    int64_t *own = data;
    if (step % 17 == 16) return TES_OK;
    *ids = own;
    *count = step % 4;
    for (int64_t k = 0; k < *count; k++) own[k] = (step + 20 - 7 * k) % 40;
    return TES_OK;
}

static tes_status apply_once(TES_UNUSED void *data, const tes_particles *particles,
                             TES_UNUSED tes_error *err)
{
    for (int64_t k = 0; k < particles->count; k++) {
        const double phase = particles->positions[3 * k] + (double)particles->now.step;
        particles->forces[3 * k] += 100 * sin(phase);
        particles->energies[k] += 100 * cos(phase);
    }
    return TES_OK;
}

TEST(a_plugin_that_sees_each_step_once)
{
    int64_t ids[4];
    const tes_plugin plugin = {.version = TES_PLUGIN_VERSION,
                               .name = "once",
                               .data = ids,
                               .fields =
                                   TES_FIELD_POSITIONS | TES_FIELD_FORCES | TES_FIELD_ENERGIES,
                               .calling = TES_CALL_ONCE,
                               .apply = apply_once,
                               .choose = choose};
    tes_plugins plugins = {0};
    TES_APPEND(plugins.entries, (tes_plugin_entry){.plugin = &plugin});
    tes_error err;
    assert_int_equal(tes_plugins_open(&plugins, MPI_COMM_WORLD, &err), TES_OK);
    tes_input input = molecules(TES_CUTOFF_PERIODIC, 19);
    tes_options options = usual(TES_LANGEVIN_MIDDLE);
    options.plugins = &plugins;
    options.has_pressure = true;
    options.pressure = 1;
    compare_and_free(&input, options);
    tes_plugins_close(&plugins);
}

TEST_MAIN(cmocka_unit_test(plain_dynamics_records_rarely), cmocka_unit_test(integrators_and_meshes),
          cmocka_unit_test(exact_sums_without_messages), cmocka_unit_test(collective_variables),
          cmocka_unit_test(barostats), cmocka_unit_test(custom_integrators),
          cmocka_unit_test(custom_forces_sites_and_further_sets),
          cmocka_unit_test(global_atoms_and_centroids), cmocka_unit_test(coupled_constraints),
          cmocka_unit_test(generalized_born), cmocka_unit_test(rigid_ellipsoids),
          cmocka_unit_test(ranks_that_empty_and_fill),
          cmocka_unit_test(scheduled_offsets_and_their_work), cmocka_unit_test(exchanges_of_states),
          cmocka_unit_test(a_plugin_that_is_recorded),
          cmocka_unit_test(a_plugin_that_sees_each_step_once))
