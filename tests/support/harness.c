#include "tests/support/harness.h"

#include <string.h>
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

#include "gpu/gpu.h"
#include "tests/support/systems.h"

enum { SKIPPED = 77 };

static tes_options chosen = {
    .device = TES_DEVICE_CPU, .mesh = TES_MESH_PME, .direct_testing.time_limit = 30000000000};

#ifdef __SANITIZE_ADDRESS__
/* PMIx leaks in a thread of its own. */
const char *__lsan_default_suppressions(void)
{
    return "leak:libpmix";
}
#endif

/* MPI leaks as it starts and ends, so only what lies between is checked. */
static void start_mpi(int *argc, char ***argv)
{
#ifdef __SANITIZE_ADDRESS__
    __lsan_disable();
#endif
    MPI_Init_thread(argc, argv, MPI_THREAD_MULTIPLE, &(int){0});
#ifdef __SANITIZE_ADDRESS__
    __lsan_enable();
#endif
}

static void end_mpi(void)
{
#ifdef __SANITIZE_ADDRESS__
    __lsan_do_leak_check();
#endif
    MPI_Finalize();
}

int run_on_all_ranks(int argc, char **argv, const struct CMUnitTest *tests, int count)
{
    start_mpi(&argc, &argv);
    if (tes_rank(MPI_COMM_WORLD) != 0 && !freopen("/dev/null", "w", stdout)) return EXIT_FAILURE;
    if (argc > 1 && strncmp(argv[1], "gpu", 3) == 0) chosen.device = TES_DEVICE_GPU;
    if (argc > 1 && strcmp(argv[1], "gpu-double") == 0) chosen.precision = TES_PRECISION_DOUBLE;
    if (argc > 2) cmocka_set_test_filter(argv[2]);

    tes_error err;
    int status = SKIPPED;
    if (chosen.device == TES_DEVICE_GPU && tes_agree(MPI_COMM_WORLD, tes_gpu_probe(&err), &err))
        printf("Skipped: %s\n", err.message);
    else
        status = _cmocka_run_group_tests(argv[0], tests, (size_t)count, NULL, NULL) != 0;
    end_mpi();
    return status;
}

void check_below(double value, double limit, const char *text, const char *file, int line)
{
    if (value <= limit) return;
    print_error("%s is %g, over %g\n", text, value, limit);
    _fail(file, line);
}

tes_options test_options(void)
{
    return chosen;
}

double by_precision(double in_double, double in_mixed)
{
    const bool mixed = chosen.device == TES_DEVICE_GPU && chosen.precision != TES_PRECISION_DOUBLE;
    return mixed ? in_mixed : in_double;
}

tes_simulation *start(MPI_Comm comm, const tes_input *input, const tes_options *options)
{
    tes_input copy = tes_input_copy(input);
    tes_simulation *sim;
    tes_error err;
    const tes_status status = tes_simulation_create(comm, &copy, options, &sim, &err);
    tes_input_free(&copy);
    if (status != TES_OK) fail_msg("%s", err.message);
    return sim;
}

void advance(tes_simulation *sim, int64_t steps)
{
    tes_error err;
    if (tes_simulation_take_steps(sim, steps, &err)) fail_msg("%s", err.message);
}

tes_energies measure(tes_simulation *sim)
{
    tes_energies energies;
    tes_error err;
    if (tes_simulation_measure(sim, &energies, &err)) fail_msg("%s", err.message);
    return energies;
}

double in_bar(const double *tensor)
{
    const tes_units units = tes_units_of((tes_unit_choice){0});
    return tes_pressure_in(&units, tensor);
}

static void store(void *all, int64_t first, int count, const tes_dvec *values)
{
    memcpy((tes_dvec *)all + first, values, (size_t)count * sizeof *values);
}

tes_dvec *collect(tes_simulation *sim, tes_field field)
{
    tes_dvec *all = tes_allocate((size_t)sim->model.atoms, sizeof *all);
    tes_simulation_collect(sim, field, store, all);
    tes_broadcast(sim->comm, all, (size_t)sim->model.atoms * sizeof *all);
    return all;
}

evaluation evaluation_of(tes_simulation *sim)
{
    evaluation result = {.atoms = sim->model.atoms, .energy = measure(sim).potential};
    result.force = collect(sim, TES_FORCES);
    return result;
}

static evaluation evaluate_on(MPI_Comm comm, const tes_input *input, const tes_options *options)
{
    tes_simulation *sim = start(comm, input, options);
    const evaluation result = evaluation_of(sim);
    tes_simulation_destroy(sim);
    return result;
}

evaluation evaluate(const tes_input *input, const tes_options *options)
{
    return evaluate_on(MPI_COMM_WORLD, input, options);
}

evaluation evaluate_alone(const tes_input *input)
{
    return evaluate_on(MPI_COMM_SELF, input,
                       &(tes_options){.device = TES_DEVICE_CPU, .mesh = TES_MESH_PME});
}

double rms_difference(const tes_dvec *a, const tes_dvec *b, int64_t count)
{
    double sum = 0;
    for (int64_t i = 0; i < count; i++) sum += pow(tes_length(tes_subtract(a[i], b[i])), 2);
    return sqrt(sum / (double)count);
}

double relative_error(const tes_dvec *found, const tes_dvec *wanted, int64_t count)
{
    double error = 0, size = 0;
    for (int64_t i = 0; i < count; i++) {
        const tes_dvec difference = tes_subtract(found[i], wanted[i]);
        error += tes_dot(difference, difference);
        size += tes_dot(wanted[i], wanted[i]);
    }
    return sqrt(error / size);
}

tes_dvec *forces_of_a_step(tes_simulation *sim, bool prune)
{
    tes_clear_forces(&sim->forces);
    tes_queue_forces(&sim->forces, (tes_force_request){.prune = prune});
    sim->forces.are_in_place = true;
    return collect(sim, TES_FORCES);
}

void assert_matches(evaluation found, const evaluation *wanted, double tolerance)
{
    assert_int_equal(found.atoms, wanted->atoms);
    const double force_error = relative_error(found.force, wanted->force, wanted->atoms);
    free(found.force);
    assert_below(force_error, tolerance);
    /* Terms of either sign, of some 100 kJ/mol an atom, can cancel in the total. */
    assert_near(found.energy, wanted->energy,
                tolerance * fmax(fabs(wanted->energy), 100 * (double)wanted->atoms));
}

void assert_same_evaluation(evaluation found, evaluation wanted, double tolerance)
{
    assert_matches(found, &wanted, tolerance);
    free(wanted.force);
}

bool rank_grid(int index, int bricks[3])
{
    const int ranks = tes_rank_count(MPI_COMM_WORLD);
    for (bricks[0] = 1; bricks[0] <= ranks; bricks[0]++)
        for (bricks[1] = 1; bricks[1] <= ranks; bricks[1]++) {
            bricks[2] = ranks / (bricks[0] * bricks[1]);
            if (bricks[0] * bricks[1] * bricks[2] == ranks && index-- == 0) return true;
        }
    return false;
}
