/* What a rank does in a step, a repartition and a barostat's move must not grow with the job. */
#include <string.h>

#include "decomp/mpi/router.h"
#include "integrate/barostat_step.h"
#include "system/custom_input.h"
#include "tests/support/steps.h"

typedef enum {
    LAUNCHES,
    ITEMS,
    MOVED_BYTES, /* Copied or cleared. */
    DEVICE_MESSAGES,
    DEVICE_BYTES,
    COLLECTIVES,
    COLLECTIVE_BYTES,
    HOST_MESSAGES,
    HOST_BYTES,
    COUNTERS
} counter;

static const char *const COUNTER_NAME[] = {"launches",         "items",         "moved bytes",
                                           "device messages",  "device bytes",  "collectives",
                                           "collective bytes", "host messages", "host bytes"};

static double counted[COUNTERS];
static bool is_in_backend;
static const tes_backend_ops *real_ops;

/* MPI's profiling interface lets these take the place of its functions. */
static void count_call(counter calls, int count, MPI_Datatype type)
{
    if (is_in_backend) return;
    int size;
    MPI_Type_size(type, &size);
    counted[calls]++;
    counted[calls + 1] += (double)count * size;
}

int MPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    count_call(HOST_MESSAGES, count, datatype);
    return PMPI_Isend(buf, count, datatype, dest, tag, comm, request);
}

int MPI_Issend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
               MPI_Request *request)
{
    count_call(HOST_MESSAGES, count, datatype);
    return PMPI_Issend(buf, count, datatype, dest, tag, comm, request);
}

int MPI_Allreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  MPI_Comm comm)
{
    count_call(COLLECTIVES, count, datatype);
    return PMPI_Allreduce(sendbuf, recvbuf, count, datatype, op, comm);
}

int MPI_Bcast(void *buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm)
{
    count_call(COLLECTIVES, count, datatype);
    return PMPI_Bcast(buffer, count, datatype, root, comm);
}

int MPI_Allgather(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                  int recvcount, MPI_Datatype recvtype, MPI_Comm comm)
{
    count_call(COLLECTIVES, recvcount * tes_rank_count(comm), recvtype);
    return PMPI_Allgather(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm);
}

int MPI_Alltoall(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                 int recvcount, MPI_Datatype recvtype, MPI_Comm comm)
{
    count_call(COLLECTIVES, recvcount * tes_rank_count(comm), recvtype);
    return PMPI_Alltoall(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm);
}

int MPI_Ibarrier(MPI_Comm comm, MPI_Request *request)
{
    count_call(COLLECTIVES, 0, MPI_BYTE);
    return PMPI_Ibarrier(comm, request);
}

static void count_launch(int items)
{
    counted[LAUNCHES]++;
    counted[ITEMS] += items;
}

static void each(tes_backend *backend, tes_pass pass, const tes_view *view, const void *args,
                 int count, double *totals)
{
    count_launch(count);
    real_ops->each(backend, pass, view, args, count, totals);
}

static void each_counted(tes_backend *backend, tes_pass pass, const tes_view *view,
                         const void *args, tes_item_count count, double *totals)
{
    count_launch(count.capacity);
    real_ops->each_counted(backend, pass, view, args, count, totals);
}

static void formulae(tes_backend *backend, tes_formula_pass pass, const tes_view *view,
                     const struct tes_formula_args *args, tes_item_count count)
{
    count_launch(count.capacity);
    real_ops->formulae(backend, pass, view, args, count);
}

static void sort(tes_backend *backend, const tes_sorting *sorting, int count, int bits)
{
    count_launch(count);
    real_ops->sort(backend, sorting, count, bits);
}

static void scan(tes_backend *backend, int32_t *values, int count)
{
    count_launch(count);
    real_ops->scan(backend, values, count);
}

static void zero(tes_backend *backend, void *data, size_t bytes)
{
    counted[MOVED_BYTES] += (double)bytes;
    real_ops->zero(backend, data, bytes);
}

static void copy(tes_backend *backend, void *to, const void *from, size_t bytes)
{
    counted[MOVED_BYTES] += (double)bytes;
    real_ops->copy(backend, to, from, bytes);
}

static void exchange(tes_backend *backend, const tes_messages *sends, const tes_messages *receives)
{
    is_in_backend = true;
    real_ops->exchange(backend, sends, receives);
    is_in_backend = false;
}

static void sum(tes_backend *backend, const void *from, void *to, int count, size_t real_bytes)
{
    is_in_backend = true;
    real_ops->sum(backend, from, to, count, real_bytes);
    is_in_backend = false;
}

static void start_counting(tes_backend *backend)
{
    static tes_backend_ops ops;
    real_ops = backend->ops;
    ops = *real_ops;
    ops.each = each;
    ops.each_counted = each_counted;
    ops.formulae = formulae;
    ops.sort = sort;
    ops.scan = scan;
    ops.zero = zero;
    ops.copy = copy;
    ops.exchange = exchange;
    ops.sum = sum;
    backend->ops = &ops;
    memset(counted, 0, sizeof counted);
}

static void take_counts(tes_backend *backend, tes_traffic *before, double *counts)
{
    counted[DEVICE_MESSAGES] = backend->sent.messages - before->messages;
    counted[DEVICE_BYTES] = backend->sent.bytes - before->bytes;
    *before = backend->sent;
    memcpy(counts, counted, sizeof counted);
    memset(counted, 0, sizeof counted);
}

static int add_argon(tes_input *input, tes_dvec at)
{
    return add_atom(input, at, 40, (tes_input_nonbonded){0, 0.05, 0.1});
}

static void add_centroid_bond(tes_input *input, const int atom[4])
{
    tes_custom custom = {.force = (int)input->system.forces.count,
                         .places = 2,
                         .kind = TES_CUSTOM_CENTROID,
                         .expression = strdup("50*distance(g1,g2)^2")};
    TES_APPEND(input->system.forces, (tes_force){0});
    TES_APPEND(custom.lines, 1);
    for (int group = 0; group < 2; group++) {
        TES_APPEND(custom.atoms, group);
        TES_APPEND(custom.set_lines, 1);
    }
    for (int k = 0; k < 4; k++) TES_APPEND(custom.members, ((tes_member){atom[k], k / 2, NAN, 1}));
    TES_APPEND(input->system.custom_forces, custom);
}

/* Molecules, a far bond, a far site and a centroid bond, under a barostat and without a mesh. It
 * lies across two faces of its box, so that each copy has several ranks. */
static tes_input tile(double pressure)
{
    tes_input input = mixture(shaped_box(CUBE, 1.8), 0.6, 0.6, 1);
    input.system.nonbonded[0].method = TES_CUTOFF_PERIODIC;
    const int atom[] = {
        add_argon(&input, (tes_dvec){0.2, 0.3, 0.4}), add_argon(&input, (tes_dvec){1.5, 0.4, 0.5}),
        add_argon(&input, (tes_dvec){0.3, 1.4, 0.6}), add_argon(&input, (tes_dvec){1.4, 1.5, 0.7})};
    add_term(&input, TES_TERM_BOND, (int[]){atom[0], atom[3]}, 1.6, 500, 0);
    add_site(&input, atom[1], atom[2], 0.2);
    add_centroid_bond(&input, atom);
    set_velocities(&input, (tes_dvec){0, 0, 0});
    generator random = seeded(2);
    for (int64_t i = 0; i < input.state.positions.count; i++) {
        input.state.positions.at[i] = tes_add(input.state.positions.at[i], (tes_dvec){0.9, 0.9, 0});
        input.state.velocities.at[i] = tes_add(random_vector(&random, 0.3), (tes_dvec){9, 0, 0});
    }
    const tes_setting setting = {.value = pressure};
    input.system.controls.barostat =
        (tes_barostat){.kind = TES_ISOTROPIC, .every = 11, .pressure = {setting, setting, setting}};
    return input;
}

enum { STEPS, REPARTITION, MOVE, PHASES };

/* The most that any rank counted. */
typedef struct {
    int ranks;
    double count[PHASES][COUNTERS];
} costs;

static void count_phases(tes_simulation *sim, costs *found)
{
    tes_error err;
    advance(sim, 5);
    /* Capacities remember earlier counts, which differ with rounding, so all are fitted anew. */
    sim->partition.local.step_counts = (tes_step_counts){0};
    assert_int_equal(tes_follow_boundaries(sim, &err), TES_OK);
    tes_traffic sent = sim->backend->sent;
    start_counting(sim->backend);
    tes_queue_list_interval(sim, 5);
    take_counts(sim->backend, &sent, found->count[STEPS]);
    sim->partition.next_balancing = 0;
    assert_int_equal(tes_repartition(sim, &err), TES_OK);
    assert_int_equal(tes_balance(sim, &err), TES_OK);
    take_counts(sim->backend, &sent, found->count[REPARTITION]);
    tes_propose_move(&sim->stepper, 10);
    tes_queue_move(&sim->stepper, 10, true, NULL);
    tes_request_verdict(&sim->stepper);
    tes_take_verdict(&sim->stepper);
    take_counts(sim->backend, &sent, found->count[MOVE]);
    sim->backend->ops = real_ops;
}

/* A job of one copy for each rank. Its barostat refuses every move, whatever the job's size. */
static costs costs_of(const int bricks[3], bool splits_tables)
{
    costs found = {.ranks = bricks[0] * bricks[1] * bricks[2]};
    MPI_Comm comm;
    MPI_Comm_split(MPI_COMM_WORLD, tes_rank(MPI_COMM_WORLD) < found.ranks ? 0 : MPI_UNDEFINED, 0,
                   &comm);
    if (comm != MPI_COMM_NULL) {
        tes_input input = tile(NAN);
        tes_options options = dynamics(TES_VERLET, 0.001, 300);
        memcpy(options.bricks, bricks, sizeof options.bricks);
        memcpy(options.copies, bricks, sizeof options.copies);
        options.splits_small_tables = splits_tables;
        tes_simulation *sim = start(comm, &input, &options);
        count_phases(sim, &found);
        tes_simulation_destroy(sim);
        tes_input_free(&input);
        MPI_Comm_free(&comm);
    }
    MPI_Allreduce(MPI_IN_PLACE, found.count, PHASES * COUNTERS, MPI_DOUBLE, MPI_MAX,
                  MPI_COMM_WORLD);
    return found;
}

/* Rows of 4 and 8 ranks; on 64 ranks, cubes of 27 and 64. */
TEST(a_rank_does_the_same_in_a_larger_job)
{
    const bool cubes = tes_rank_count(MPI_COMM_WORLD) >= 64;
    if (tes_rank_count(MPI_COMM_WORLD) < 8) skip();
    const int *few = cubes ? (int[]){3, 3, 3} : (int[]){4, 1, 1},
              *many = cubes ? (int[]){4, 4, 4} : (int[]){8, 1, 1};
    const costs small = costs_of(few, true), large = costs_of(many, true),
                small_whole = costs_of(few, false), large_whole = costs_of(many, false);
    static const int TABLES_PLANNED[PHASES] = {[REPARTITION] = 3};
    for (int phase = 0; phase < PHASES; phase++)
        for (int k = 0; k < COUNTERS; k++)
            print_message("phase %d, %-16s %8.0f %8.0f; with whole tables %8.0f %8.0f\n", phase,
                          COUNTER_NAME[k], small.count[phase][k], large.count[phase][k],
                          small_whole.count[phase][k], large_whole.count[phase][k]);
    for (int phase = 0; phase < PHASES; phase++) {
        for (int k = 0; k < HOST_MESSAGES; k++)
            assert_near(large.count[phase][k], small.count[phase][k], 0);
        for (int k = COLLECTIVES; k < COUNTERS; k++)
            assert_near(large_whole.count[phase][k], small_whole.count[phase][k], 0);
        /* A table's holders are found by two routings, of two messages a hop. */
        assert_below(large.count[phase][HOST_MESSAGES],
                     large_whole.count[phase][HOST_MESSAGES] +
                         4 * TABLES_PLANNED[phase] * tes_bits_for(large.ranks));
    }
    assert_true(large_whole.count[STEPS][DEVICE_BYTES] > small_whole.count[STEPS][DEVICE_BYTES]);
}

/* One is the review, and the other ends the repartition. A Monte Carlo move adds the broadcast of
 * its box, and a run of intervals starts by agreeing on the step graphs. */
TEST(the_hosts_meet_twice_in_a_list_interval)
{
    enum { INTERVAL = 5, INTERVALS = 4, MOVE_EVERY = 10 };
    for (int has_barostat = 0; has_barostat < 2; has_barostat++) {
        tes_input input = mixture(shaped_box(CUBE, 2.4), 0.6, 0.6, 1);
        if (has_barostat) add_barostat(&input, TES_ISOTROPIC, NAN, MOVE_EVERY);
        tes_options options = dynamics(TES_LANGEVIN_MIDDLE, 0.0005, 300);
        options.deterministic = true;
        tes_simulation *sim = start(MPI_COMM_WORLD, &input, &options);
        advance(sim, 2 * MOVE_EVERY);
        sim->partition.next_balancing = INT64_MAX;
        const int64_t migrations = sim->partition.local.migrations;
        tes_error err;
        start_counting(sim->backend);
        assert_int_equal(tes_simulation_advance(sim, INTERVAL, &err), TES_OK);
        for (int k = 1; k < INTERVALS; k++)
            assert_int_equal(tes_simulation_advance_again(sim, INTERVAL, &err), TES_OK);
        sim->backend->ops = real_ops;
        assert_int_equal(sim->partition.local.migrations - migrations, INTERVALS);
        assert_int_equal((int)counted[COLLECTIVES],
                         1 + 2 * INTERVALS + has_barostat * (INTERVALS * INTERVAL / MOVE_EVERY));
        tes_simulation_destroy(sim);
        tes_input_free(&input);
    }
}

TEST(sums_and_maxima_share_a_collective)
{
    const double rank = tes_rank(MPI_COMM_WORLD), ranks = tes_rank_count(MPI_COMM_WORLD);
    double found[] = {1, rank, -rank, rank, rank == 1 ? INFINITY : 0};
    const double wanted[] = {ranks, ranks * (ranks - 1) / 2, -0.0, ranks - 1, INFINITY};
    tes_host_reduce(MPI_COMM_WORLD, found, 2, 3);
    assert_memory_equal(found, wanted, sizeof wanted);
}

static tes_options tiled(void)
{
    tes_options options = dynamics(TES_LANGEVIN_MIDDLE, 0.001, 300);
    options.copies[0] = tes_rank_count(MPI_COMM_WORLD);
    options.copies[1] = options.copies[2] = 1;
    options.splits_small_tables = true;
    return options;
}

TEST(split_tables_give_one_rank_s_steps)
{
    for (int way = 0; way < 2; way++) {
        tes_input input = tile(3000);
        input.system.controls.barostat.every = 3;
        tes_options options = tiled();
        if (way == 1) {
            constrain_all_bonds(&input);
            input.integrator.tolerance = 1e-10;
            options.barostat = TES_CELL_RESCALING;
        }
        assert_follows_one_rank(&input, options, 2, 7, by_precision(1e-8, 2e-4));
        tes_input_free(&input);
    }
}

/* But for the last of the energy and the virial, to which other ranks add the centroid terms. */
TEST(split_tables_give_the_bits_of_whole_ones)
{
    tes_input input = tile(3000);
    input.system.controls.barostat.every = 3;
    tes_options options = tiled();
    options.deterministic = true;
    tes_simulation *split = start(MPI_COMM_WORLD, &input, &options);
    options.splits_small_tables = false;
    tes_simulation *whole = start(MPI_COMM_WORLD, &input, &options);
    advance(split, 13);
    advance(whole, 13);
    assert_true(split->stepper.barostat.successes > 0);
    assert_non_null(split->partition.global_table.held.key);
    assert_null(whole->partition.global_table.held.key);
    const tes_energies a = measure(split), b = measure(whole);
    assert_near(a.potential, b.potential, 1e-14 * fabs(b.potential));
    assert_near(in_bar(a.total_pressure), in_bar(b.total_pressure),
                1e-13 * fabs(in_bar(b.total_pressure)));
    static const tes_field FIELDS[] = {TES_FORCES, TES_VELOCITIES, TES_WRAPPED_POSITIONS};
    for (int k = 0; k < TES_COUNT_OF(FIELDS); k++) {
        tes_dvec *found = collect(split, FIELDS[k]), *wanted = collect(whole, FIELDS[k]);
        assert_memory_equal(found, wanted, (size_t)split->model.atoms * sizeof *found);
        free(found);
        free(wanted);
    }
    assert_non_null(split->partition.shared_centres[TES_MOLECULES].table.held.key);
    tes_simulation_destroy(split);
    tes_simulation_destroy(whole);
    tes_input_free(&input);
}

static void copy_keys(tes_local *local, const void *host_keys, uint64_t *key)
{
    TES_COPY(local->backend, key, host_keys, 2);
}

/* Plans a table in which row 0 has an item on every rank, and each rank has one more of no row.
 * Returns the sum of the ranks' numbers in that row. */
static double sum_over_all_ranks(tes_local *local, int rows, bool *is_split)
{
    const uint64_t keys[] = {(uint64_t)rows, 0};
    const tes_table_layout layout = {.rows = rows,
                                     .row_bytes = sizeof(double),
                                     .sizes.each = local->domain.ranks,
                                     .items = 2,
                                     .find_keys = copy_keys,
                                     .context = keys};
    tes_summed_table table = {0};
    tes_plan_summed_table(&table, local, &layout);
    *is_split = table.held.key != NULL;
    double *values = NULL, own = local->domain.rank;
    TES_RESERVE(local->backend, values, table.held.count);
    TES_ZERO(local->backend, values, table.held.count);
    TES_COPY(local->backend, values, &own, 1);
    tes_sum_table(&table, local, values, 1, sizeof *values);
    TES_COPY(local->backend, &own, values, 1);
    tes_summed_table_free(&table);
    return own;
}

TEST(a_table_is_split_only_where_that_sends_less)
{
    const int ranks = tes_rank_count(MPI_COMM_WORLD);
    tes_input input = noble_fluid(shaped_box(CUBE, 2), 0.6, 0.5, 3);
    const tes_options options = test_options();
    tes_simulation *sim = start(MPI_COMM_WORLD, &input, &options);
    const struct {
        int rows;
        bool splits_small, is_split;
    } cases[] = {{1000, false, false},
                 {200000, false, ranks <= 64},
                 {1000, true, ranks <= 64},
                 {2, true, ranks <= 5}};
    for (int k = 0; k < TES_COUNT_OF(cases); k++) {
        bool is_split;
        sim->partition.local.splits_small_tables = cases[k].splits_small;
        assert_near(sum_over_all_ranks(&sim->partition.local, cases[k].rows, &is_split),
                    ranks * (ranks - 1.0) / 2, 0);
        assert_int_equal(is_split, cases[k].is_split);
    }
    tes_simulation_destroy(sim);
    tes_input_free(&input);
}

TEST(records_reach_all_ranks_in_a_few_messages)
{
    const int rank = tes_rank(MPI_COMM_WORLD), ranks = tes_rank_count(MPI_COMM_WORLD);
    tes_routed_records records = {0};
    for (int to = 0; to < ranks; to++) TES_APPEND(records, ((tes_routed_record){to, -rank, to}));
    counted[HOST_MESSAGES] = 0;
    tes_route_records(MPI_COMM_WORLD, &records);
    int faults = counted[HOST_MESSAGES] != 2 * tes_bits_for(ranks) || records.count != ranks;
    for (int k = 0; k < records.count; k++)
        faults += records.at[k].key != k + 1 - ranks || records.at[k].value != rank;
    free(records.at);
    MPI_Allreduce(MPI_IN_PLACE, &faults, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    assert_int_equal(faults, 0);
}

TEST_MAIN(cmocka_unit_test(records_reach_all_ranks_in_a_few_messages),
          cmocka_unit_test(sums_and_maxima_share_a_collective),
          cmocka_unit_test(the_hosts_meet_twice_in_a_list_interval),
          cmocka_unit_test(a_table_is_split_only_where_that_sends_less),
          cmocka_unit_test(split_tables_give_one_rank_s_steps),
          cmocka_unit_test(split_tables_give_the_bits_of_whole_ones),
          cmocka_unit_test(a_rank_does_the_same_in_a_larger_job))
