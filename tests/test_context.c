/* The public interface, where the sanitizers can watch it. tests/library checks its results. */
#include <dlfcn.h>
#include <malloc.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "base/thread.h"
#include "tessera.h"
#include "tests/support/harness.h"

#define FIXTURE(name) {TES_SOURCE_DIR "/tests/fixtures/format-3/" name, NULL, 0}

static const char INTEGRATOR[] = "\n<Integrator type='VerletIntegrator' version='1' "
                                 "stepSize='.001' constraintTolerance='1e-5'/>";

static tes_status look(void *data, const tes_particles *particles, TES_UNUSED tes_error *err)
{
    *(int64_t *)data += particles->is_step;
    return TES_OK;
}

static const tes_file FILES[] = {
    FIXTURE("system.xml.gz"), FIXTURE("state.xml.gz"), {"text", INTEGRATOR, sizeof INTEGRATOR - 1}};

static const char *device(void)
{
    return test_options().device == TES_DEVICE_GPU ? "gpu" : "cpu";
}

static tes_status create(const char *option, const char *value, const tes_plugin *plugin,
                         tes_context **context, tes_error *err)
{
    const char *const options[] = {"--device", device(), option, value, NULL};
    return tes_context_create(MPI_COMM_WORLD, FILES, 3, options,
                              (const tes_plugin *[]){plugin, NULL}, context, err);
}

static void succeed(tes_status status, const tes_error *err)
{
    if (status != TES_OK) fail_msg("%s", err->message);
}

/* The last rank alone asks for the positions, and rank 0 sets them. */
static void move_about(tes_context *context)
{
    tes_error err;
    const size_t count = 3 * (size_t)tes_context_summary(context)->particles;
    double *x = tes_allocate(count, sizeof *x);
    const int last = tes_rank_count(MPI_COMM_WORLD) - 1;
    succeed(tes_context_get(context, TES_FIELD_POSITIONS,
                            tes_rank(MPI_COMM_WORLD) == last ? x : NULL, &err),
            &err);
    MPI_Bcast(x, (int)count, MPI_DOUBLE, last, MPI_COMM_WORLD);
    succeed(
        tes_context_set_state(context, tes_rank(MPI_COMM_WORLD) == 0 ? x : NULL, NULL, NULL, &err),
        &err);
    succeed(tes_context_get_charge_derivatives(context, -1, x, &err), &err);
    assert_int_equal(tes_context_get(context, TES_FIELD_IDS, x, &err), TES_EINPUT);
    free(x);
}

static void change(tes_context *context)
{
    tes_error err;
    char path[64];
    snprintf(path, sizeof path, "context-%d.checkpoint", (int)getpid());
    tes_update update = {.force = -1,
                         .count = 1,
                         .indices = (int64_t[]){3},
                         .width = 3,
                         .values = (double[]){0.2, 0.2, 0.1}};
    succeed(tes_context_set_parameter(context, "a", 0.5, &err), &err);
    succeed(tes_context_update(context, &update, 1, &err), &err);
    update.indices = (int64_t[]){-3};
    assert_int_equal(tes_context_update(context, &update, 1, &err), TES_EINPUT);
    succeed(tes_context_save(context, path, &err), &err);
    succeed(tes_context_restore(context, path, &err), &err);
    remove(path);
    assert_int_equal(tes_context_restore(context, path, &err), TES_EIO);
    move_about(context);
}

static void live_once(bool changes)
{
    int64_t steps = 0;
    const tes_plugin plugin = {.version = TES_PLUGIN_VERSION,
                               .name = "Looker",
                               .data = &steps,
                               .fields = TES_FIELD_POSITIONS | TES_FIELD_IDS | TES_FIELD_FORCES |
                                         TES_FIELD_ENERGIES | TES_FIELD_VIRIALS,
                               .apply = look};
    tes_context *context;
    tes_error err;
    succeed(create(NULL, NULL, changes ? &plugin : NULL, &context, &err), &err);
    succeed(tes_context_step(context, 3, &err), &err);
    if (changes) change(context);
    assert_int_equal(tes_context_summary(context)->now.step, 3);
    assert_int_equal(steps, changes ? 3 : 0);
    tes_context_destroy(context);
    assert_int_equal(create("--set", "unknown=1", &plugin, &context, &err), TES_EINPUT);
    assert_null(context);
}

static void *driver_function(const char *name)
{
    return dlsym(dlopen("libcuda.so.1", RTLD_NOW), name);
}

static double free_device_bytes(void)
{
    if (test_options().device != TES_DEVICE_GPU) return 0;
    int (*ask)(size_t *, size_t *);
    *(void **)&ask = driver_function("cuMemGetInfo_v2");
    size_t free_bytes, total;
    assert_int_equal(ask(&free_bytes, &total), 0);
    return (double)free_bytes;
}

static double used_host_bytes(void)
{
    const struct mallinfo2 heap = mallinfo2();
    return (double)(heap.uordblks + heap.hblkhd);
}

/* Libraries fill their caches in the first cycles. Under ASan, any leak at all fails. */
TEST(a_hundred_cycles_leak_nothing)
{
    enum { WARM_UP = 10, CYCLES = 100, CHANGE_EVERY = 5, BYTES_OF_A_CYCLE = 1000 };
    double host = 0, device = 0;
    for (int cycle = 0; cycle < WARM_UP + CYCLES; cycle++) {
        if (cycle == WARM_UP) device = free_device_bytes(), host = used_host_bytes();
        live_once(cycle % CHANGE_EVERY == 0);
    }
    double growth[] = {used_host_bytes() - host, device - free_device_bytes()};
    MPI_Allreduce(MPI_IN_PLACE, growth, 2, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    printf("The heap grew by %.0f bytes, and the device's memory by %.0f.\n", growth[0], growth[1]);
    assert_below(growth[0], CYCLES * BYTES_OF_A_CYCLE);
    assert_below(growth[1], 0);
}

/* Counts the calls at which the instant in the back end's memory is the host's. */
static tes_status compare_instants(void *data, const tes_particles *particles,
                                   TES_UNUSED tes_error *err)
{
    tes_instant seen = particles->stream ? (tes_instant){0} : *particles->instant;
    if (particles->stream) {
        int (*wait)(void *), (*fetch)(void *, const void *, size_t);
        *(void **)&wait = driver_function("cuStreamSynchronize");
        *(void **)&fetch = driver_function("cuMemcpyDtoH_v2");
        if (wait(particles->stream) || fetch(&seen, particles->instant, sizeof seen))
            return TES_EDEVICE;
    }
    const tes_instant *now = &particles->now;
    int64_t *calls = data;
    calls[seen.step == now->step && fabs(seen.time - now->time) < 1e-12 &&
          seen.box[2][1] == now->box[2][1]]++;
    return TES_OK;
}

TEST(the_instant_follows_the_steps_and_the_box)
{
    int64_t calls[2] = {0};
    const tes_plugin plugin = {.version = TES_PLUGIN_VERSION,
                               .name = "Clock",
                               .data = calls,
                               .fields = TES_FIELD_INSTANT,
                               .apply = compare_instants};
    tes_context *context;
    tes_error err;
    const tes_measurement *found;
    succeed(create("--pressure=1", "--temperature=300", &plugin, &context, &err), &err);
    succeed(tes_context_step(context, 60, &err), &err);
    succeed(tes_context_measure(context, &found, &err), &err);
    tes_context_destroy(context);
    assert_int_equal(calls[false], 0);
    assert_true(calls[true] >= 60 + 2 + 1); /* With two trial moves and the measurement. */
}

TEST(a_plugin_of_a_later_version_is_refused)
{
    const tes_plugin plugin = {.version = TES_PLUGIN_VERSION + 1};
    tes_context *context;
    tes_error err;
    assert_int_equal(create(NULL, NULL, &plugin, &context, &err), TES_EINPUT);
    assert_non_null(strstr(err.message, "of the plug-in interface"));
    assert_int_equal(tes_context_step(context, 1, &err), TES_EINPUT);
}

static tes_status spoil(TES_UNUSED void *data, const tes_particles *particles,
                        TES_UNUSED tes_error *err)
{
    if (particles->energies && particles->count > 0) particles->energies[0] = NAN;
    return TES_OK;
}

/* Only rank 0 knows a script's ids and origin. */
TEST(all_ranks_get_one_diagnosis_of_a_script)
{
    const tes_file script = {.name = TES_SOURCE_DIR "/tests/fixtures/format-2/in.lammps"};
    const tes_plugin plugin = {.version = TES_PLUGIN_VERSION,
                               .name = "Spoiler",
                               .fields = TES_FIELD_ENERGIES,
                               .apply = spoil};
    tes_context *context;
    tes_error err;
    assert_int_equal(tes_context_create(MPI_COMM_WORLD, &script, 1,
                                        (const char *[]){"--device=cpu", NULL},
                                        (const tes_plugin *[]){&plugin, NULL}, &context, &err),
                     TES_EUNSTABLE);
    tes_error first = err;
    tes_broadcast(MPI_COMM_WORLD, &first, sizeof first);
    assert_non_null(strstr(first.message, ") sigma"));
    assert_string_equal(err.message, first.message);
}

enum { THREADS = 4, LIVES = 6 };

typedef struct {
    MPI_Comm comm;
    double energy[LIVES];
} worker;

static void *live_alone(void *given)
{
    worker *own = given;
    for (int life = 0; life < LIVES; life++) {
        tes_context *context;
        tes_error err;
        const tes_measurement *found;
        if (!tes_context_create(own->comm, FILES, 2, (const char *[]){"--device=cpu", NULL}, NULL,
                                &context, &err) &&
            !tes_context_measure(context, &found, &err))
            own->energy[life] = found->potential_energy;
        tes_context_destroy(context);
    }
    return NULL;
}

/* FFTW's planner is for one thread at a time. */
TEST(threads_keep_contexts_side_by_side)
{
    worker workers[THREADS] = {{0}}, alone = {MPI_COMM_SELF, {0}};
    pthread_t threads[THREADS];
    for (int k = 0; k < THREADS; k++) MPI_Comm_dup(MPI_COMM_SELF, &workers[k].comm);
    for (int k = 0; k < THREADS; k++) threads[k] = tes_start_thread(live_alone, &workers[k]);
    for (int k = 0; k < THREADS; k++) pthread_join(threads[k], NULL);
    live_alone(&alone);
    assert_true(alone.energy[0] != 0);
    for (int k = 0; k < THREADS; k++) {
        assert_memory_equal(workers[k].energy, alone.energy, sizeof alone.energy);
        MPI_Comm_free(&workers[k].comm);
    }
}

enum { STEPS_SIDE_BY_SIDE = 20 };

typedef struct {
    MPI_Comm comm;
    const char *const *options;
    double energy;
} stepping_context;

static void *take_steps(void *given)
{
    stepping_context *own = given;
    tes_context *context;
    tes_error err;
    const tes_measurement *found;
    if (!tes_context_create(own->comm, FILES, 3, own->options, NULL, &context, &err) &&
        !tes_context_step(context, STEPS_SIDE_BY_SIDE, &err) &&
        !tes_context_measure(context, &found, &err))
        own->energy = found->potential_energy;
    tes_context_destroy(context);
    return NULL;
}

static void check_steps_side_by_side(const char *sharing, const char *exactness, double tolerance)
{
    stepping_context contexts[THREADS],
        alone = {MPI_COMM_SELF, (const char *[]){"--device", device(), exactness, NULL}, 0};
    const char *const options[] = {"--device", device(), sharing, exactness, NULL};
    pthread_t threads[THREADS];
    for (int k = 0; k < THREADS; k++) {
        contexts[k] = (stepping_context){.options = options};
        MPI_Comm_dup(MPI_COMM_SELF, &contexts[k].comm);
    }
    for (int k = 0; k < THREADS; k++) threads[k] = tes_start_thread(take_steps, &contexts[k]);
    for (int k = 0; k < THREADS; k++) pthread_join(threads[k], NULL);
    take_steps(&alone);
    assert_true(alone.energy != 0);
    for (int k = 0; k < THREADS; k++) {
        assert_true(fabs(contexts[k].energy - alone.energy) <= tolerance * fabs(alone.energy));
        MPI_Comm_free(&contexts[k].comm);
    }
}

/* Few contexts have steps with branches, and many have one stream each. */
TEST(contexts_that_share_a_device_step_as_if_alone)
{
    check_steps_side_by_side("--contexts-per-gpu=32", "--deterministic", 0);
    if (test_options().device != TES_DEVICE_GPU) return;
    check_steps_side_by_side("--contexts-per-gpu=4", "--deterministic", 0);
    check_steps_side_by_side("--contexts-per-gpu=4", NULL, 1e-4);
    check_steps_side_by_side("--contexts-per-gpu=32", NULL, 1e-4);
}

static tes_context *survivor;

static void use_survivor(void)
{
    usleep(100000); /* For a watchdog that was still running to call MPI. */
    tes_error err;
    if (tes_context_step(survivor, 1, &err) != TES_EINPUT || !strstr(err.message, "MPI_Finalize"))
        _exit(EXIT_FAILURE);
    tes_context_destroy(survivor);
}

/* As it does in a Python script that never closes it. The exit status tells. */
TEST(a_context_may_outlive_mpi)
{
    tes_error err;
    succeed(create("--device=cpu", "--timeout=60s", NULL, &survivor, &err), &err);
    assert_int_equal(atexit(use_survivor), 0);
}

TEST_MAIN(cmocka_unit_test(a_hundred_cycles_leak_nothing),
          cmocka_unit_test(the_instant_follows_the_steps_and_the_box),
          cmocka_unit_test(a_plugin_of_a_later_version_is_refused),
          cmocka_unit_test(all_ranks_get_one_diagnosis_of_a_script),
          cmocka_unit_test(threads_keep_contexts_side_by_side),
          cmocka_unit_test(contexts_that_share_a_device_step_as_if_alone),
          cmocka_unit_test(a_context_may_outlive_mpi))
