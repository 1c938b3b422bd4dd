/* A context's cheap calls against what loading afresh gives, on any back end. tests/library
 * compares them with OpenMM. */
#include <string.h>
#include <unistd.h>

#include "api/context.h"
#include "physics/random.h"
#include "tests/support/harness.h"
#include "tests/support/recorder.h"

/* Rigid waters on a lattice. The first few are joined by springs, of which half are custom. */
enum { SIDE = 4, WATERS = SIDE * SIDE * SIDE, ATOMS = 3 * WATERS, SPRINGS = 3 };
enum { NONBONDED, BONDS, CUSTOM, BAROSTAT };
enum { DIRECT = 1, RECIPROCAL = 2, OF_BONDS = 4, OF_CUSTOM = 8, ALL = 15 };
static const double SPACING = 0.33;

typedef struct {
    double charge, epsilon; /* Of the first oxygen and the first hydrogen. */
    double stiffness[2];    /* Of the first bond and of the first custom bond. */
    bool has_custom, has_barostat, has_bias, is_deterministic;
    int frequency, groups;
    double pressure, dt, temperature, friction;
    const tes_plugin *plugin;
} recipe;

static const recipe USUAL = {.charge = -0.8,
                             .stiffness = {100, 100},
                             .groups = -1,
                             .pressure = 1,
                             .dt = 0.002,
                             .temperature = 300,
                             .friction = 1};

static tes_error err;
#define OK(call) check(call, __LINE__)

static void check(tes_status status, int line)
{
    if (status != TES_OK) fail_msg("line %d: %s", line, err.message);
}

static void write_nonbonded(const recipe *r, FILE *xml)
{
    fputs("<Force type='NonbondedForce' version='4' method='4' cutoff='.55' ewaldTolerance='5e-4' "
          "recipForceGroup='1'><Particles>",
          xml);
    for (int i = 0; i < ATOMS; i++)
        fprintf(xml, "<Particle q='%.17g' sig='%g' eps='%.17g'/>",
                i % 3 ? 0.4
                : i   ? -0.8
                      : r->charge,
                i % 3 ? 0.1 : 0.315,
                i == 1  ? r->epsilon
                : i % 3 ? 0
                        : 0.64);
    fputs("</Particles><Exceptions>", xml);
    for (int i = 0; i < ATOMS; i++)
        fprintf(xml, "<Exception p1='%d' p2='%d' q='0' sig='1' eps='0'/>", i,
                i / 3 * 3 + (i + 1) % 3);
    fputs("</Exceptions></Force>", xml);
}

static void write_springs(const recipe *r, FILE *xml)
{
    fputs("<Force type='HarmonicBondForce' version='2' forceGroup='2'><Bonds>", xml);
    for (int k = 0; k < SPRINGS; k++)
        fprintf(xml, "<Bond p1='%d' p2='%d' d='.3' k='%.17g'/>", 6 * k, 6 * k + 3,
                k ? 100 : r->stiffness[0]);
    fputs("</Bonds></Force><Force type='CustomBondForce' version='3' forceGroup='3' "
          "energy='k*r^2'><PerBondParameters><Parameter name='k'/></PerBondParameters><Bonds>",
          xml);
    for (int k = 0; k < SPRINGS && r->has_custom; k++)
        fprintf(xml, "<Bond p1='%d' p2='%d' param1='%.17g'/>", 6 * k, 6 * k + 4,
                k ? 100 : r->stiffness[1]);
    fputs("</Bonds></Force>", xml);
}

static void write_bias(FILE *xml)
{
    fputs("<Force type='CustomCVForce' version='0' forceGroup='31' energy='bias(size)'>"
          "<CollectiveVariables><CollectiveVariable name='size'><Force type='RGForce' version='0'/>"
          "</CollectiveVariable></CollectiveVariables><Functions><Function name='bias' "
          "type='Continuous1DFunction' version='2' min='0' max='2'><Values><Value v='0'/>"
          "<Value v='0'/></Values></Function></Functions></Force>",
          xml);
}

static tes_file system_of(const recipe *r)
{
    char *text;
    size_t bytes;
    FILE *xml = open_memstream(&text, &bytes);
    const double edge = SIDE * SPACING;
    fprintf(xml,
            "<System type='System' version='1'><PeriodicBoxVectors><A x='%g' y='0' z='0'/>"
            "<B x='0' y='%g' z='0'/><C x='0' y='0' z='%g'/></PeriodicBoxVectors><Particles>",
            edge, edge, edge);
    for (int i = 0; i < ATOMS; i++) fprintf(xml, "<Particle mass='%d'/>", i % 3 ? 1 : 16);
    fputs("</Particles><Constraints>", xml);
    for (int i = 0; i < ATOMS; i++)
        fprintf(xml, "<Constraint p1='%d' p2='%d' d='%g'/>", i, i / 3 * 3 + (i + 1) % 3,
                i % 3 == 1 ? 0.15 : 0.1);
    fputs("</Constraints><Forces>", xml);
    write_nonbonded(r, xml);
    write_springs(r, xml);
    if (r->has_barostat)
        fprintf(xml,
                "<Force type='MonteCarloBarostat' version='1' pressure='%g' temperature='300' "
                "frequency='%d'/>",
                r->pressure, r->frequency);
    if (r->has_bias) write_bias(xml);
    fputs("</Forces></System>", xml);
    fclose(xml);
    return (tes_file){"system", text, bytes};
}

typedef struct {
    tes_dvec at[ATOMS];
} field;

/* The hydrogens are some way from their constraints. */
static field lattice(void)
{
    field x;
    for (int i = 0; i < ATOMS; i++) {
        const int water = i / 3, row = water / SIDE, plane = row / SIDE;
        const tes_dvec noise = tes_random_normal(1, 0, i, 0, TES_RANDOM_VELOCITY);
        x.at[i] =
            tes_add_scaled((tes_dvec){water % SIDE * SPACING + 0.11 * (i % 3 == 1),
                                      row % SIDE * SPACING + 0.11 * (i % 3 == 2), plane * SPACING},
                           0.004, noise);
    }
    return x;
}

static tes_context *create_at(const recipe *r, const field *x, const double *box)
{
    char integrator[300], device[32];
    snprintf(integrator, sizeof integrator,
             "<Integrator type='LangevinMiddleIntegrator' version='1' constraintTolerance='1e-8' "
             "stepSize='%g' temperature='%g' friction='%g' integrationForceGroups='%d'/>",
             r->dt, r->temperature, r->friction, r->groups);
    const tes_options tested = test_options();
    snprintf(device, sizeof device, "--device=%s", tested.device == TES_DEVICE_GPU ? "gpu" : "cpu");
    const char *const options[] = {device,
                                   "--seed=1",
                                   "--mesh=pme",
                                   tested.precision == TES_PRECISION_DOUBLE ? "--precision=double"
                                                                            : "--precision=mixed",
                                   r->is_deterministic ? "--deterministic" : NULL,
                                   NULL};
    const tes_file files[] = {system_of(r), {"integrator", integrator, strlen(integrator)}};
    const tes_start start = {TES_AS_GIVEN_STATE | TES_QUIET, (const double *)x, NULL, box};
    tes_context *context;
    OK(tes_context_create_from(MPI_COMM_WORLD, files, 2, &start, options,
                               (const tes_plugin *[]){r->plugin, NULL}, &context, &err));
    free((char *)files[0].text);
    return context;
}

static tes_context *create(const recipe *r)
{
    const field x = lattice();
    return create_at(r, &x, NULL);
}

static field get(tes_context *context, uint32_t which)
{
    field values;
    OK(tes_context_get(context, which, (double *)&values, &err));
    return values;
}

static double energy_of(tes_context *context, uint32_t groups, field *forces)
{
    const tes_group_energy *found;
    OK(tes_context_evaluate(context, groups, forces != NULL, (double *)forces, &found, &err));
    return found->potential_energy;
}

/* Compares some groups with a new context that has only those. */
static void assert_is_like(tes_context *context, recipe r, uint32_t groups)
{
    const field x = get(context, TES_FIELD_POSITIONS);
    r.groups = (int)groups;
    r.plugin = NULL;
    tes_context *fresh = create_at(&r, &x, *tes_context_summary(context)->now.box);
    const tes_measurement *wanted;
    OK(tes_context_measure(fresh, &wanted, &err));
    const double limit = by_precision(1e-8, 0.05);
    field found;
    assert_near(energy_of(context, groups, NULL), wanted->potential_energy, limit);
    assert_near(energy_of(context, groups, &found), wanted->potential_energy, limit);
    const field forces = get(fresh, TES_FIELD_FORCES);
    assert_below(relative_error(found.at, forces.at, ATOMS), by_precision(1e-10, 1e-4));
    tes_context_destroy(fresh);
}

/* Destroys both. */
static void assert_same_place(tes_context *a, tes_context *b)
{
    const field x = get(a, TES_FIELD_POSITIONS), y = get(b, TES_FIELD_POSITIONS);
    assert_below(rms_difference(x.at, y.at, ATOMS), by_precision(1e-10, 2e-4));
    const tes_instant *now = &tes_context_summary(a)->now, *other = &tes_context_summary(b)->now;
    assert_int_equal(now->step, other->step);
    assert_near(now->time, other->time, 1e-14);
    assert_near(now->box[0][0], other->box[0][0], 1e-12);
    tes_context_destroy(a);
    tes_context_destroy(b);
}

static int64_t migrations(const tes_context *context)
{
    return context->sim->partition.local.migrations;
}

static void set(tes_context *context, tes_setting_id setting, double value)
{
    OK(tes_context_set_setting(context, setting, value, &err));
}

TEST(any_groups_are_evaluated)
{
    recipe r = USUAL;
    r.groups = DIRECT | RECIPROCAL;
    tes_context *context = create(&r);
    OK(tes_context_step(context, 5, &err));
    assert_is_like(context, r, DIRECT | RECIPROCAL);
    assert_int_equal(context->evaluators.count, 0);
    assert_is_like(context, r, DIRECT | OF_BONDS);
    OK(tes_context_step(context, 5, &err));
    assert_is_like(context, r, DIRECT | OF_BONDS);
    assert_is_like(context, r, RECIPROCAL);
    assert_true(energy_of(context, 1 << 20, NULL) == 0);
    tes_context_destroy(context);
}

TEST(lists_outlive_calls)
{
    enum { STEPS = 40 };
    recipe r = USUAL;
    r.has_barostat = true, r.frequency = 7;
    tes_context *whole = create(&r), *single = create(&r);
    OK(tes_context_step(whole, STEPS, &err));
    const int64_t before = migrations(single);
    for (int step = 0; step < STEPS; step++) {
        OK(tes_context_step(single, 1, &err));
        if (step % 3 == 0) energy_of(single, ALL, NULL);
    }
    assert_below((double)(migrations(single) - before), STEPS / 4.0);
    assert_is_like(single, r, ALL);
    assert_same_place(whole, single);
}

/* No interval comes to its end here, where the lists would otherwise be tuned. */
TEST(short_calls_retune_the_pruning)
{
    tes_context *context = create(&USUAL);
    OK(tes_context_step(context, 2, &err));
    const int pruning = context->sim->list_tuning.prune_every = 20;
    set(context, TES_SETTING_FRICTION, 100);
    for (int call = 0; call < 5; call++) {
        OK(tes_context_step(context, 2, &err));
        set(context, TES_SETTING_STEP_SIZE, 0.002 - 1e-9 * (call + 1));
    }
    assert_below(context->sim->list_tuning.prune_every, pruning - 1);
    tes_context_destroy(context);
}

static void heat(tes_context *context, bool queues, int steps)
{
    for (int step = 0; step < steps; step++) {
        set(context, TES_SETTING_TEMPERATURE, 300 + 100 * step);
        OK((queues ? tes_context_queue_steps : tes_context_step)(context, 1, &err));
    }
}

/* The lists are first told to last far too long, so that the queued steps are rolled back. */
TEST(queued_steps_are_repeated_at_their_own_temperatures)
{
    enum { STEPS = 60 };
    tes_context *context[2];
    for (int queues = 0; queues < 2; queues++) {
        tes_context *own = context[queues] = create(&USUAL);
        OK(tes_context_step(own, 3, &err));
        if (queues) own->sim->list_tuning.list_interval = 2 * STEPS;
        if (queues) own->sim->list_tuning.outer.excess = 0.1;
        heat(own, queues, STEPS);
    }
    assert_int_equal(context[1]->sim->queued_steps, STEPS);
    const int64_t before = migrations(context[1]);
    OK(tes_context_step(context[1], 0, &err));
    assert_true(migrations(context[1]) > before);
    assert_same_place(context[0], context[1]);
}

static tes_context *after_steps(const recipe *r, tes_context *from)
{
    const field x = get(from, TES_FIELD_POSITIONS), v = get(from, TES_FIELD_VELOCITIES);
    tes_integrator_state carried;
    OK(tes_context_get_integrator_state(from, &carried, &err));
    tes_context *context = create_at(r, &x, *tes_context_summary(from)->now.box);
    OK(tes_context_set_state(context, NULL, (const double *)&v, NULL, &err));
    OK(tes_context_set_integrator_state(context, &carried, &err));
    return context;
}

/* Steps before the change have been recorded, where there are step graphs. */
TEST(settings_change_at_once_and_are_saved)
{
    recipe r = USUAL;
    r.has_barostat = true, r.frequency = 25;
    tes_context *context = create(&r);
    OK(tes_context_step(context, 30, &err));
    set(context, TES_SETTING_STEP_SIZE, r.dt = 0.001);
    set(context, TES_SETTING_TEMPERATURE, r.temperature = 900);
    set(context, TES_SETTING_FRICTION, r.friction = 50);
    set(context, TES_SETTING_BAROSTAT_FREQUENCY, r.frequency = 2);
    OK(tes_context_set_parameter(context, "MonteCarloPressure", r.pressure = 1e5, &err));
    assert_int_equal(context->replaced.simulations, 0);
    tes_context *fresh = after_steps(&r, context);
    OK(tes_context_step(context, 12, &err));
    OK(tes_context_step(fresh, 12, &err));

    char path[64];
    snprintf(path, sizeof path, "calls-%d.checkpoint", (int)getpid());
    OK(tes_context_save(context, path, &err));
    set(context, TES_SETTING_STEP_SIZE, 0.0005);
    OK(tes_context_restore(context, path, &err));
    remove(path);
    OK(tes_context_step(context, 8, &err));
    OK(tes_context_step(fresh, 8, &err));
    assert_near(tes_context_summary(context)->now.time, 0.08, 1e-15);
    fresh->sim->model.time += 0.06;
    OK(tes_context_step(fresh, 0, &err));
    assert_same_place(context, fresh);
}

TEST(a_barostat_is_switched_on_and_off)
{
    recipe r = USUAL;
    r.has_barostat = true;
    tes_context *context = create(&r);
    const double *edge = &tes_context_summary(context)->now.box[0][0], first = *edge;
    OK(tes_context_set_parameter(context, "MonteCarloPressure", 1e5, &err));
    OK(tes_context_step(context, 10, &err));
    assert_true(*edge == first);
    set(context, TES_SETTING_BAROSTAT_FREQUENCY, 1);
    OK(tes_context_step(context, 10, &err));
    const double second = *edge;
    assert_true(second < first);
    set(context, TES_SETTING_BAROSTAT_FREQUENCY, 0);
    OK(tes_context_step(context, 10, &err));
    assert_true(*edge == second);
    assert_int_equal(tes_context_set_setting(context, TES_SETTING_STEP_SIZE, 0, &err), TES_EINPUT);
    tes_context_destroy(context);
}

static void update(tes_context *context, int force, int64_t item, int width, const double *row)
{
    OK(tes_context_update(context, &(tes_update){force, 0, 1, &item, width, row}, 1, &err));
}

TEST(a_hill_of_metadynamics_needs_no_second_simulation_and_no_new_model)
{
    enum { BIAS = CUSTOM + 1 };
    recipe r = USUAL;
    r.has_bias = true;
    for (int way = 0; way < 2; way++) {
        r.is_deterministic = way;
        tes_context *context = create(&r);
        for (int hill = 1; hill <= 3; hill++) {
            const tes_update table = {BIAS, TES_FIRST_TABLE, 2, NULL, 1, (double[]){0, 20 * hill}};
            double size;
            OK(tes_context_update(context, &table, 1, &err));
            OK(tes_context_step(context, 4, &err));
            OK(tes_context_get_cvs(context, &size, &err));
            assert_near(size, 0.64, 0.02);
            assert_near(energy_of(context, 1U << 31, NULL), 10 * hill * size, 1e-9);
        }
        assert_int_equal(context->replaced.tables + context->replaced.simulations, 0);
        assert_int_equal(context->evaluators.count, 0);
        tes_context_destroy(context);
    }
}

/* A term's first change parts it from those that share its type. */
TEST(parameters_are_patched_in_place)
{
    recipe r = USUAL;
    r.has_custom = true;
    tes_context *context = create(&r);
    OK(tes_context_step(context, 20, &err));
    energy_of(context, OF_BONDS, &(field){0});
    for (int round = 1; round <= 2; round++) {
        update(context, NONBONDED, 0, 3, (double[]){r.charge = -0.3 * round, 0.315, 0.64});
        update(context, NONBONDED, 1, 3, (double[]){0.4, 0.1, r.epsilon = 0.1 * round});
        update(context, BONDS, 0, 2, (double[]){0.3, r.stiffness[0] = 500 * round});
        update(context, CUSTOM, 0, 1, (double[]){r.stiffness[1] = 200 * round});
        assert_is_like(context, r, round == 1 ? ALL : OF_BONDS);
        assert_int_equal(context->replaced.tables, 2);
        assert_int_equal(context->replaced.simulations, 0);
        OK(tes_context_step(context, 3, &err));
    }
    assert_is_like(context, r, ALL);
    tes_context *fresh = after_steps(&r, context);
    fresh->sim->model.time = tes_context_summary(context)->now.time;
    OK(tes_context_step(context, 20, &err));
    OK(tes_context_step(fresh, 20, &err));
    assert_same_place(context, fresh);
}

static void change(tes_context *context, int kind)
{
    field values = get(context, kind == 0 ? TES_FIELD_VELOCITIES : TES_FIELD_POSITIONS);
    values.at[0].x += 0.003;
    switch (kind) {
    case 0: OK(tes_context_set_state(context, NULL, (double *)&values, NULL, &err)); break;
    case 1: OK(tes_context_set_state(context, (double *)&values, NULL, NULL, &err)); break;
    case 2: set(context, TES_SETTING_TEMPERATURE, 600); break;
    case 3: set(context, TES_SETTING_FRICTION, 30); break;
    case 4: set(context, TES_SETTING_STEP_SIZE, 0.0004); break;
    case 5: update(context, NONBONDED, 0, 3, (double[]){-0.2, 0.3, 0.5}); break;
    case 6:
    case 7: update(context, BONDS, 0, 2, (double[]){0.2, 1000.0 * kind}); break;
    case 8: set(context, TES_SETTING_BAROSTAT_FREQUENCY, 0); break;
    default: energy_of(context, ALL, NULL);
    }
}

/* The same calls with step graphs and without. */
TEST(no_step_graph_outlives_a_change)
{
    enum { KINDS = 10, STEPS = 9 };
    recipe r = USUAL;
    r.has_barostat = true, r.frequency = 13, r.dt = 0.0005;
    tes_context *context[2];
    for (int replays = 0; replays < 2; replays++) {
        tes_context *own = context[replays] = create(&r);
        own->sim->plan.uses_graphs = false;
        own->sim->partition.profile.next_sample = INT64_MAX;
        if (replays) start_recorder(own->sim);
        for (int kind = 0; kind < KINDS; kind++) {
            OK(tes_context_queue_steps(own, STEPS, &err));
            change(own, kind);
            OK(tes_context_queue_steps(own, 1, &err));
        }
    }
    const graph_counts before = recorder_counts();
    for (int k = 0; k < 2; k++) heat(context[k], true, STEPS);
    assert_true(before.replays > KINDS);
    assert_int_equal(recorder_counts().recordings, before.recordings);
    stop_recorder(context[1]->sim);
    assert_same_place(context[0], context[1]);
}

static double bond_length(const field *x)
{
    return tes_length(tes_subtract(x->at[1], x->at[0]));
}

TEST(a_state_counts_as_given_until_it_is_constrained)
{
    const field x = lattice();
    tes_context *context = create(&USUAL);
    field now = get(context, TES_FIELD_POSITIONS);
    assert_below(rms_difference(now.at, x.at, ATOMS), 1e-14);
    OK(tes_context_constrain(context, TES_FIELD_POSITIONS, &err));
    now = get(context, TES_FIELD_POSITIONS);
    assert_near(bond_length(&now), 0.1, 1e-11);

    const int64_t before = migrations(context);
    OK(tes_context_set_state(context, NULL, (const double *)&x, NULL, &err));
    OK(tes_context_constrain(context, TES_FIELD_VELOCITIES, &err));
    assert_int_equal(migrations(context), before);
    const field v = get(context, TES_FIELD_VELOCITIES);
    assert_near(tes_dot(tes_subtract(v.at[1], v.at[0]), tes_subtract(now.at[1], now.at[0])), 0,
                by_precision(1e-12, 1e-6));

    /* The first shift leaves the lists good, and the second does not. */
    for (int far = 0; far < 2; far++) {
        field shifted = x;
        for (int i = 0; i < ATOMS; i++)
            shifted.at[i].y += (i / 3 % 2) * (far ? 2 * SPACING : -0.02);
        OK(tes_context_set_state(context, (const double *)&shifted, NULL, NULL, &err));
        now = get(context, TES_FIELD_POSITIONS);
        assert_below(rms_difference(now.at, shifted.at, ATOMS), 1e-14);
        assert_is_like(context, USUAL, ALL);
        assert_int_equal(migrations(context), before + far);
    }
    OK(tes_context_set_state(context, (const double *)&x, NULL, NULL, &err));
    OK(tes_context_step(context, 1, &err));
    now = get(context, TES_FIELD_POSITIONS);
    assert_near(bond_length(&now), 0.1, by_precision(1e-7, 1e-6));
    tes_context_destroy(context);
}

static int note_energy(void *data, int64_t iteration, double energy,
                       TES_UNUSED const double *positions, TES_UNUSED const double *gradient)
{
    *(double *)data = energy;
    return iteration == 9;
}

TEST(the_minimiser_reports_and_stops)
{
    tes_context *context = create(&USUAL);
    OK(tes_context_step(context, 3, &err));
    const field v = get(context, TES_FIELD_VELOCITIES);
    const double before = energy_of(context, ALL, NULL);
    double last = NAN;
    OK(tes_context_minimize(context, 1e-3, 0, note_energy, &last, &err));
    tes_broadcast(MPI_COMM_WORLD, &last, sizeof last);
    assert_below(last, before - 100);
    assert_near(energy_of(context, ALL, NULL), last, by_precision(1e-6, 0.05));
    const field after = get(context, TES_FIELD_VELOCITIES);
    assert_memory_equal(&v, &after, sizeof v);
    tes_context_destroy(context);
}

static tes_status pull(TES_UNUSED void *data, const tes_particles *particles,
                       TES_UNUSED tes_error *failure)
{
    for (ptrdiff_t i = 0; i < particles->count; i++) {
        particles->forces[3 * i] = -(double)particles->ids[i];
        if (particles->energies)
            particles->energies[i] = (double)particles->ids[i] * particles->positions[3 * i];
    }
    return TES_OK;
}

TEST(a_plugin_runs_on_the_host)
{
    recipe r = USUAL;
    r.plugin = &(tes_plugin){.version = TES_PLUGIN_VERSION,
                             .group = 5,
                             .name = "Pull",
                             .calling = TES_CALL_ON_HOST,
                             .fields = TES_FIELD_IDS | TES_FIELD_POSITIONS | TES_FIELD_FORCES |
                                       TES_FIELD_ENERGIES,
                             .apply = pull};
    tes_context *context = create(&r);
    OK(tes_context_step(context, 3, &err));
    const field x = get(context, TES_FIELD_POSITIONS);
    field forces;
    double rest = energy_of(context, 1 << 5, &forces);
    for (int i = 0; i < ATOMS; i++) {
        rest -= i * x.at[i].x;
        assert_near(forces.at[i].x, -i, 1e-4);
    }
    assert_near(rest, 0, by_precision(1e-9, 1e-2));
    tes_context_destroy(context);
}

TEST(a_system_is_checked_without_a_state)
{
    const tes_file system = system_of(&USUAL);
    OK(tes_check_system(&system, 1, NULL, &err));
    strstr(system.text, "k*r^2")[0] = 'q';
    assert_int_equal(tes_check_system(&system, 1, NULL, &err), TES_EINPUT);
    assert_non_null(strstr(err.message, "CustomBondForce"));
    free((char *)system.text);
}

TEST_MAIN(cmocka_unit_test(any_groups_are_evaluated), cmocka_unit_test(lists_outlive_calls),
          cmocka_unit_test(short_calls_retune_the_pruning),
          cmocka_unit_test(queued_steps_are_repeated_at_their_own_temperatures),
          cmocka_unit_test(settings_change_at_once_and_are_saved),
          cmocka_unit_test(a_barostat_is_switched_on_and_off),
          cmocka_unit_test(parameters_are_patched_in_place),
          cmocka_unit_test(a_hill_of_metadynamics_needs_no_second_simulation_and_no_new_model),
          cmocka_unit_test(no_step_graph_outlives_a_change),
          cmocka_unit_test(a_state_counts_as_given_until_it_is_constrained),
          cmocka_unit_test(the_minimiser_reports_and_stops),
          cmocka_unit_test(a_plugin_runs_on_the_host),
          cmocka_unit_test(a_system_is_checked_without_a_state))
