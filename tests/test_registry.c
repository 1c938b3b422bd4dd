/* State that a force module declares migrates, is rolled back and is saved, with no code of its
 * own. */
#include <stdio.h>
#include <string.h>

#include "kernels/pass/minimizer.h"
#include "kernels/pass/update.h"
#include "tests/support/steps.h"

static const char FIXTURE[] = TES_SOURCE_DIR "/tests/fixtures/format-4/checkpoint";

/* A module that adds no force. It keeps each atom's first position, and sums this rank's kinetic
 * energy over the steps. */
typedef struct {
    int column;
    bool needs_origins;
    double *kinetic_sum;
    int label[3];
} observer;

static void *create(tes_forces *forces, const tes_force_setup *setup)
{
    observer *self = tes_allocate(1, sizeof *self);
    self->needs_origins = !setup->resumes;
    self->kinetic_sum = tes_upload(forces->backend, &(double){0}, sizeof(double));
    tes_declare_per_atom(setup->registry, "test.scratch", 2, 0);
    self->column = tes_declare_per_atom(setup->registry, "test.origin", 1, TES_SAVED);
    tes_declare(setup->registry, "test.kinetic_sum",
                (tes_values){self->kinetic_sum, TES_DOUBLE, 1, 0},
                TES_SAVED | TES_ROLLED_BACK | TES_ON_DEVICE);
    tes_declare(setup->registry, "test.label", (tes_values){self->label, TES_INT32, 3, 0},
                TES_SAVED);
    return self;
}

static void repartition(tes_forces *forces, void *data)
{
    observer *self = data;
    tes_local *local = forces->local;
    if (self->needs_origins)
        TES_EACH(local, copy_positions, local->owned, local->extras, self->column, false);
    self->needs_origins = false;
}

static void enqueue(tes_forces *forces, void *data, tes_force_stage stage,
                    const tes_force_request *request)
{
    if (stage != TES_STAGE_LOCAL || !request->begin_step) return;
    forces->backend->ops->each(forces->backend, TES_PASS_kinetic, &forces->local->view,
                               &(tes_kinetic_args){0}, forces->local->groups,
                               ((observer *)data)->kinetic_sum);
}

static const tes_force_module OBSERVER = {
    .create = create, .repartition = repartition, .enqueue = enqueue};

static observer *observer_of(const tes_simulation *sim)
{
    return tes_module_data(&sim->forces, &OBSERVER);
}

static double own_kinetic_sum(tes_simulation *sim)
{
    double sum;
    TES_COPY(sim->backend, &sum, observer_of(sim)->kinetic_sum, 1);
    return sum;
}

static double kinetic_sum(tes_simulation *sim)
{
    double sum = own_kinetic_sum(sim);
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, sim->comm);
    return sum;
}

/* The largest distance of an owned atom's origin from its position in the input, on any rank. */
static double worst_origin(tes_simulation *sim, const tes_input *input)
{
    const tes_local *local = &sim->partition.local;
    const int64_t vectors = (int64_t)local->owned * local->extras.width;
    tes_atom *atom = tes_allocate((size_t)local->owned, sizeof *atom);
    const tes_atom_extras extras = {tes_allocate((size_t)vectors, sizeof(tes_dvec)),
                                    local->extras.width};
    TES_COPY(sim->backend, atom, local->view.atom, local->owned);
    TES_COPY(sim->backend, extras.at, local->extras.at, vectors);
    double worst = 0;
    for (int k = 0; k < local->owned; k++)
        worst =
            fmax(worst, tes_length(tes_subtract(tes_extras_at(extras, k)[observer_of(sim)->column],
                                                input->state.positions.at[atom[k].id])));
    MPI_Allreduce(MPI_IN_PLACE, &worst, 1, MPI_DOUBLE, MPI_MAX, sim->comm);
    free(extras.at);
    free(atom);
    return worst;
}

/* The fluid crosses half the box in 100 steps. */
static tes_input drifting_fluid(void)
{
    tes_input input = noble_fluid(shaped_box(CUBE, 2), 0.7, 0.5, 1);
    set_velocities(&input, (tes_dvec){10, 8, -9});
    return input;
}

static tes_options observed(void)
{
    tes_options options = dynamics(TES_VERLET, 0.001, 0);
    options.test_module = &OBSERVER;
    return options;
}

/* `saved` is open on rank 0 of the communicator. */
static tes_status resume(MPI_Comm comm, const tes_input *input, const tes_options *options,
                         tes_checkpoint_reader *saved, tes_simulation **sim, tes_error *err)
{
    tes_input copy = tes_input_copy(input);
    tes_broadcast_checkpoint(comm, saved);
    const tes_status status = tes_simulation_resume(comm, &copy, options, saved, sim, err);
    tes_checkpoint_close(saved);
    tes_input_free(&copy);
    return status;
}

static tes_checkpoint_reader save(tes_simulation *sim)
{
    tes_checkpoint_reader saved = {0};
    FILE *file = tes_rank(sim->comm) == 0 ? tmpfile() : NULL;
    tes_error err;
    assert_int_equal(tes_simulation_save(sim, &(tes_checkpoint){.cut_from = -1}, &(tes_sections){0},
                                         &(tes_output){.file = file}, &err),
                     TES_OK);
    if (!file) return saved;
    const int64_t bytes = ftello(file);
    assert_int_equal(fseeko(file, 0, SEEK_SET), 0);
    if (tes_checkpoint_adopt(&saved, file, bytes, "saved", &err) != TES_OK)
        tes_abort("%s", err.message);
    return saved;
}

TEST(declared_state_migrates_and_resumes_on_other_ranks)
{
    tes_input input = drifting_fluid();
    const tes_options options = observed();
    tes_simulation *sim = start(MPI_COMM_WORLD, &input, &options), *alone;
    observer_of(sim)->label[2] = -7;
    advance(sim, 100);
    assert_below(worst_origin(sim, &input), 1e-12);

    tes_checkpoint_reader saved = save(sim);
    tes_error err;
    bool holds = true;
    if (tes_rank(sim->comm) == 0) {
        if (resume(MPI_COMM_SELF, &input, &options, &saved, &alone, &err) != TES_OK)
            tes_abort("%s", err.message);
        holds =
            own_kinetic_sum(alone) == own_kinetic_sum(sim) && observer_of(alone)->label[2] == -7;
        advance(alone, 50);
        holds &= worst_origin(alone, &input) < 1e-12;
        tes_simulation_destroy(alone);
    }
    tes_broadcast(sim->comm, &holds, sizeof holds);
    assert_true(holds);
    tes_simulation_destroy(sim);
    tes_input_free(&input);
}

TEST(declared_state_is_rolled_back_with_a_list_interval)
{
    tes_input input = drifting_fluid();
    const tes_options options = observed();
    tes_simulation *hasty = start(MPI_COMM_WORLD, &input, &options);
    hasty->list_tuning.list_interval = 100;
    tes_error err;
    assert_int_equal(tes_simulation_advance(hasty, 100, &err), TES_OK);
    const int64_t steps = tes_simulation_steps(hasty);
    assert_true(steps < 100);

    tes_simulation *careful = start(MPI_COMM_WORLD, &input, &options);
    for (int step = 0; step < steps; step++) advance(careful, 1);
    assert_near(kinetic_sum(hasty) / kinetic_sum(careful), 1, 1e-4);
    assert_below(worst_origin(hasty, &input), 1e-12);
    tes_simulation_destroy(careful);
    tes_simulation_destroy(hasty);
    tes_input_free(&input);
}

static tes_checkpoint_reader open_fixture(void)
{
    tes_checkpoint_reader saved = {0};
    tes_error err;
    if (tes_rank(MPI_COMM_WORLD) == 0 && tes_checkpoint_open(&saved, FIXTURE, &err) != TES_OK)
        tes_abort("%s", err.message);
    return saved;
}

/* The fixture holds the drifting fluid after 100 observed steps on one rank. */
TEST(a_checkpoint_of_format_4_goes_on)
{
    tes_input input = drifting_fluid();
    const tes_options options = observed();
    tes_checkpoint_reader saved = open_fixture();
    tes_simulation *sim, *unbroken = start(MPI_COMM_WORLD, &input, &options);
    tes_error err;
    assert_int_equal(resume(MPI_COMM_WORLD, &input, &options, &saved, &sim, &err), TES_OK);
    advance(unbroken, 100);
    assert_int_equal(observer_of(sim)->label[2], -7);
    assert_near(own_kinetic_sum(sim) / kinetic_sum(unbroken), 1, 1e-4);

    advance(sim, 20);
    advance(unbroken, 20);
    assert_below(worst_origin(sim, &input), 1e-12);
    tes_dvec *found = collect(sim, TES_POSITIONS), *wanted = collect(unbroken, TES_POSITIONS);
    assert_below(largest_distance(found, wanted, sim->model.atoms), by_precision(1e-9, 1e-4));
    free(found);
    free(wanted);
    tes_simulation_destroy(unbroken);
    tes_simulation_destroy(sim);
    tes_input_free(&input);
}

TEST(state_that_a_checkpoint_lacks_starts_afresh_and_unknown_state_is_refused)
{
    tes_input input = drifting_fluid();
    const tes_options with = observed(), without = dynamics(TES_VERLET, 0.001, 0);
    tes_simulation *plain = start(MPI_COMM_WORLD, &input, &without), *sim;
    advance(plain, 10);
    tes_checkpoint_reader saved = save(plain);
    tes_error err;
    assert_int_equal(resume(MPI_COMM_WORLD, &input, &with, &saved, &sim, &err), TES_OK);
    assert_true(tes_simulation_steps(sim) == 10 && kinetic_sum(sim) == 0);
    tes_simulation_destroy(sim);
    tes_simulation_destroy(plain);

    saved = open_fixture();
    assert_int_equal(resume(MPI_COMM_WORLD, &input, &without, &saved, &sim, &err), TES_EINPUT);
    assert_non_null(strstr(err.message, "\"test.kinetic_sum\""));
    tes_input_free(&input);
}

TEST_MAIN(
    cmocka_unit_test(declared_state_migrates_and_resumes_on_other_ranks),
    cmocka_unit_test(declared_state_is_rolled_back_with_a_list_interval),
    cmocka_unit_test(a_checkpoint_of_format_4_goes_on),
    cmocka_unit_test(state_that_a_checkpoint_lacks_starts_afresh_and_unknown_state_is_refused))
