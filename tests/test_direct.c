/* Direct exchange gives what NCCL does, or on the CPU what MPI does, and `auto` takes it only then.
 */
#include <string.h>

#include "backend/direct.h"
#include "engine/transport.h"
#include "tests/support/recorder.h"
#include "tests/support/steps.h"

enum { LONGEST_DELAY = 300000 };

static bool is_on_gpu(void)
{
    return test_options().device == TES_DEVICE_GPU;
}

static int count_over_ranks(int own)
{
    MPI_Allreduce(MPI_IN_PLACE, &own, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    return own;
}

static tes_options with_transport(tes_transport_kind transport)
{
    tes_options options = dynamics(TES_LANGEVIN_MIDDLE, 0.001, 300);
    options.transport = transport;
    options.deterministic = true;
    return options;
}

static tes_options disturbed(tes_options options)
{
    options.direct_testing.longest_delay = LONGEST_DELAY;
    options.direct_testing.poisons = true;
    return options;
}

static tes_input molecules(tes_method method, double occupancy)
{
    tes_input input = mixture(shaped_box(OCTAHEDRON, 1.7), 0.5, occupancy, 3);
    input.system.nonbonded[0].method = method;
    input.system.nonbonded[0].tolerance = 2e-2;
    return input;
}

/* How many chunks all ranks have received on a stream. */
static int chunks_received(const tes_simulation *sim, tes_stream_id stream_id)
{
    const tes_direct *direct = sim->backend->direct;
    uint64_t total = 0;
    for (int sender = 0; sender < direct->ranks; sender++) {
        uint64_t received;
        const tes_inbox_slot *inbox =
            direct->inboxes[direct->own] +
            (ptrdiff_t)((int)stream_id * direct->ranks + sender) * direct->slots;
        TES_COPY(sim->backend, &received, &inbox->received, 1);
        total += received;
    }
    return count_over_ranks((int)total);
}

enum { MESSAGES_PER_PEER = 2 };

/* A message's size is empty, ragged, at the edge of a chunk, or at that of an inbox. */
static size_t size_of(const tes_direct *direct, int round, int sender, int receiver, int number)
{
    const size_t inbox = (size_t)direct->slots * TES_CHUNK_BYTES;
    const size_t sizes[] = {0,     4,     20,       1001, TES_CHUNK_BYTES, TES_CHUNK_BYTES + 4,
                            70004, inbox, inbox + 4};
    const int kinds = TES_COUNT_OF(sizes) - (sender + receiver == 1 ? 0 : 2);
    return sizes[(round + 3 * sender + 5 * receiver + 2 * number) % kinds];
}

static char byte_of(int round, int sender, int receiver, size_t offset)
{
    return (char)(31 * round + 7 * sender + 3 * receiver + (int)(offset % 251));
}

/* Lays a round's messages in a row, with every alignment that a word allows. */
static size_t address(const tes_direct *direct, int round, bool sends, char *data,
                      tes_messages *messages)
{
    const int own = direct->rank[direct->own];
    size_t used = 0;
    for (int k = 0; k < MESSAGES_PER_PEER * direct->ranks; k++) {
        const int peer = direct->rank[k % direct->ranks];
        const size_t bytes =
            size_of(direct, round, sends ? own : peer, sends ? peer : own, k / direct->ranks);
        if (data) TES_APPEND(*messages, ((tes_message){peer, data + used, bytes}));
        used += (bytes + 3) / 4 * 4;
    }
    return used;
}

/* Returns how many bytes were wrong. */
static int exchange_one_round(tes_backend *backend, int round)
{
    const tes_direct *direct = backend->direct;
    const int own = direct->rank[direct->own];
    const size_t sent = address(direct, round, true, NULL, NULL),
                 all = sent + address(direct, round, false, NULL, NULL);
    char *host = tes_allocate(all, 1), *data = tes_reserve(backend, NULL, all);
    tes_messages sends = {0}, receives = {0};
    address(direct, round, true, data, &sends);
    address(direct, round, false, data + sent, &receives);
    for (const tes_message *m = sends.at; m < sends.at + sends.count; m++)
        for (size_t k = 0; k < m->bytes; k++)
            (host + ((char *)m->data - data))[k] = byte_of(round, own, m->peer, k);
    TES_COPY(backend, data, host, all);
    tes_exchange_with_neighbours(backend, &sends, &receives);
    TES_COPY(backend, host, data, all);
    int wrong = 0;
    for (const tes_message *m = receives.at; m < receives.at + receives.count; m++)
        for (size_t k = 0; k < m->bytes; k++)
            wrong += (host + ((char *)m->data - data))[k] != byte_of(round, m->peer, own, k);
    tes_release(backend, data);
    free(host);
    free(sends.at);
    free(receives.at);
    return wrong;
}

TEST(messages_of_any_size_arrive)
{
    tes_input input = molecules(TES_CUTOFF_PERIODIC, 0.2);
    const tes_options options = disturbed(with_transport(TES_TRANSPORT_DIRECT));
    tes_simulation *sim = start(MPI_COMM_WORLD, &input, &options);
    int wrong = 0;
    for (int round = 0; round < (is_on_gpu() ? 10 : 45); round++) {
        sim->backend->stream_id = (tes_stream_id)(round % TES_STREAM_TERMS);
        wrong += exchange_one_round(sim->backend, round);
    }
    sim->backend->stream_id = TES_STREAM_MAIN;
    assert_int_equal(count_over_ranks(wrong), 0);
    for (int stream_id = 0; stream_id < TES_DIRECT_STREAMS; stream_id++)
        assert_true(chunks_received(sim, (tes_stream_id)stream_id) > 0);
    tes_simulation_destroy(sim);
    tes_input_free(&input);
}

/* Nothing comes back to pace the sender, but for the acknowledgements. */
TEST(a_sender_cannot_overwrite_an_unread_message)
{
    enum { ROUNDS = 24 };
    tes_input input = molecules(TES_CUTOFF_PERIODIC, 0.2);
    const tes_options options = with_transport(TES_TRANSPORT_DIRECT);
    tes_simulation *sim = start(MPI_COMM_WORLD, &input, &options);
    const int rank = tes_rank(sim->comm);
    if (rank == 1) sim->backend->direct->testing = disturbed(options).direct_testing;
    int32_t host[ROUNDS];
    for (int k = 0; k < ROUNDS; k++) host[k] = rank == 0 ? k : -1;
    int32_t *words = tes_upload(sim->backend, host, sizeof host);
    for (int k = 0; k < ROUNDS && rank < 2; k++) {
        const tes_messages one = {.at = &(tes_message){1 - rank, words + k, sizeof *words},
                                  .count = 1},
                           none = {0};
        tes_exchange_with_neighbours(sim->backend, rank ? &none : &one, rank ? &one : &none);
    }
    TES_COPY(sim->backend, host, words, ROUNDS);
    int wrong = 0;
    for (int k = 0; k < ROUNDS && rank == 1; k++) wrong += host[k] != k;
    assert_int_equal(count_over_ranks(wrong), 0);
    tes_simulation_destroy(sim);
    tes_input_free(&input);
}

typedef struct {
    int64_t atoms;
    tes_dvec *force, *position;
} outcome;

static outcome forces_and_steps(tes_simulation *sim)
{
    outcome found = {sim->model.atoms, evaluation_of(sim).force, NULL};
    start_recorder(sim);
    sim->partition.profile.next_sample = INT64_MAX;
    advance(sim, is_on_gpu() ? 9 : 30);
    assert_true(recorder_counts().replays > 0);
    stop_recorder(sim);
    found.position = collect(sim, TES_POSITIONS);
    return found;
}

static outcome run(const tes_input *input, tes_options options)
{
    tes_simulation *sim = start(MPI_COMM_WORLD, input, &options);
    assert_int_equal(sim->plan.transport, options.transport);
    const outcome found = forces_and_steps(sim);
    if (options.transport == TES_TRANSPORT_DIRECT) {
        const bool overlaps = sim->plan.overlaps;
        assert_true(chunks_received(sim, overlaps ? TES_STREAM_BOUNDARY : TES_STREAM_MAIN) > 9);
        if (overlaps && sim->plan.meshes && sim->plan.machine.per_node > 1)
            assert_true(chunks_received(sim, TES_STREAM_MESH) > 9);
    }
    tes_simulation_destroy(sim);
    return found;
}

static void release(outcome found)
{
    free(found.force);
    free(found.position);
}

static void assert_same_bytes(outcome found, const outcome *wanted)
{
    assert_memory_equal(found.force, wanted->force, (size_t)found.atoms * sizeof(tes_dvec));
    assert_memory_equal(found.position, wanted->position, (size_t)found.atoms * sizeof(tes_dvec));
    release(found);
}

static tes_options with_levels(tes_transport_kind transport)
{
    tes_options options = with_transport(transport);
    options.mesh = TES_MESH_AUTO;
    options.strategy = TES_STRATEGY_MULTILEVEL;
    return options;
}

TEST(forces_and_steps_are_nccl_s)
{
    tes_input input = molecules(TES_PME, 0.7);
    input.system.controls.com_removal_every = 1;
    const outcome wanted = run(&input, with_levels(TES_TRANSPORT_NCCL));
    assert_same_bytes(run(&input, with_levels(TES_TRANSPORT_DIRECT)), &wanted);
    assert_same_bytes(run(&input, disturbed(with_levels(TES_TRANSPORT_DIRECT))), &wanted);
    release(wanted);
    tes_input_free(&input);
}

/* A node of one rank has direct messages only to itself. */
TEST(messages_within_and_between_nodes_travel_together)
{
    tes_input input = molecules(TES_PME, 0.7);
    input.system.controls.com_removal_every = 1;
    tes_options options = with_levels(TES_TRANSPORT_NCCL);
    options.ranks_per_node = tes_rank_count(MPI_COMM_WORLD) == 8 ? 4 : 1;
    options.loopback = true;
    const outcome wanted = run(&input, options);
    options.transport = TES_TRANSPORT_DIRECT;
    assert_same_bytes(run(&input, disturbed(options)), &wanted);
    release(wanted);
    tes_input_free(&input);
}

/* Their sums come between two steps' direct exchanges, and do not go directly. */
TEST(coupled_constraints)
{
    if (is_on_gpu() && tes_rank_count(MPI_COMM_WORLD) > 2) skip(); /* NCCL would take minutes. */
    tes_input input = molecules(TES_CUTOFF_PERIODIC, 0.7);
    constrain_all_bonds(&input);
    const outcome wanted = run(&input, with_transport(TES_TRANSPORT_NCCL));
    assert_same_bytes(run(&input, disturbed(with_transport(TES_TRANSPORT_DIRECT))), &wanted);
    release(wanted);
    tes_input_free(&input);
}

/* Compares the forces that the next step would get with those of one CPU rank. */
static void assert_step_has_all_terms(tes_simulation *sim, tes_input *input)
{
    tes_dvec *position = collect(sim, TES_POSITIONS);
    memcpy(input->state.positions.at, position, (size_t)sim->model.atoms * sizeof *position);
    tes_simulation *alone = start_alone(input, test_options());
    tes_dvec *found = forces_of_a_step(sim, true), *wanted = forces_of_a_step(alone, true);
    assert_below(relative_error(found, wanted, sim->model.atoms), by_precision(1e-9, 1e-4));
    tes_simulation_destroy(alone);
    free(position);
    free(found);
    free(wanted);
}

/* Everything drifts through the box, and the boundaries follow. */
TEST(a_thousand_steps_with_migration_and_moving_boundaries)
{
    enum { STOPS = 10, STEPS = 100 };
    tes_input input = molecules(TES_CUTOFF_PERIODIC, 0.4);
    set_velocities(&input, (tes_dvec){2, -1.5, 1});
    tes_options options = disturbed(with_transport(TES_TRANSPORT_DIRECT));
    options.has_friction = true;
    options.friction = 0.1;
    tes_simulation *sim = start(MPI_COMM_WORLD, &input, &options);
    start_recorder(sim);
    const tes_local *local = &sim->partition.local;
    int migrations = 0, moves = 0;
    for (int stop = 0; stop < STOPS; stop++) {
        const int owned = local->owned;
        const size_t bytes = 3 * (size_t)local->domain.ranks * sizeof(double);
        double *boundary = tes_duplicate(local->domain.boundary, (int64_t)bytes, 1);
        sim->partition.next_balancing = 0;
        sim->partition.incurable_imbalance = -1;
        advance(sim, STEPS);
        migrations += count_over_ranks(local->owned != owned) > 0;
        moves += memcmp(boundary, local->domain.boundary, bytes) != 0;
        free(boundary);

        assert_step_has_all_terms(sim, &input);
    }
    assert_true(migrations > 1 && moves > 1);
    assert_true(recorder_counts().replays > STOPS);
    stop_recorder(sim);
    tes_simulation_destroy(sim);
    tes_input_free(&input);
}

/* What is wrong with the machine that `auto` meets. All but slowness affect the last rank only. */
typedef enum { SOUND, SLOW, UNMAPPABLE, STALE, SILENT, IDLE, DEFECTS } defect;

static struct {
    defect kind;
    const tes_backend_ops *real;
} machine;

static bool suffers(defect kind)
{
    return machine.kind == kind && tes_rank(MPI_COMM_WORLD) == tes_rank_count(MPI_COMM_WORLD) - 1;
}

static tes_status map_inboxes(tes_backend *backend, tes_error *err)
{
    TES_TRY(machine.real->map_inboxes(backend, err));
    return suffers(UNMAPPABLE) ? TES_FAIL(err, TES_EDEVICE, "there is no peer access") : TES_OK;
}

static void exchange_directly(tes_backend *backend, const tes_direct_exchange *exchange,
                              const tes_messages *other_sends, const tes_messages *other_receives)
{
    tes_direct_exchange changed = *exchange;
    if (suffers(STALE)) changed.testing.withheld = 2;
    if (machine.kind == SILENT) changed.testing.time_limit = 200000000;
    if (suffers(SILENT)) changed.sends = (tes_direct_messages){0};
    if (machine.kind != IDLE && changed.sends.count + changed.receives.count > 0)
        machine.real->exchange_directly(backend, &changed, other_sends, other_receives);
}

static double stamped(tes_backend *backend, TES_UNUSED int number)
{
    return backend->direct->is_in_use == (machine.kind == SLOW) ? 2 : 1;
}

/* Chooses a transport anew, and returns what it has to say, to be released with free(). */
static char *choose_on(defect kind, tes_simulation *sim, tes_options options, tes_status wanted)
{
    machine.kind = kind;
    machine.real = sim->backend->ops;
    tes_backend_ops ops = *machine.real;
    ops.map_inboxes = map_inboxes;
    ops.exchange_directly = exchange_directly;
    ops.stamped = stamped;
    sim->backend->ops = &ops;
    char *said = tes_allocate(sizeof(tes_error), 1);
    options.notices = fmemopen(said, sizeof(tes_error), "w");
    tes_error err;
    const tes_status status = tes_choose_transport(sim, &options, &err);
    if (status != TES_OK) fputs(err.message, options.notices);
    fclose(options.notices);
    sim->backend->ops = machine.real;
    assert_int_equal(status, wanted);
    tes_broadcast(sim->comm, said, sizeof(tes_error));
    return said;
}

TEST(auto_takes_it_only_if_it_is_right_and_faster)
{
    static const char *const REASON[DEFECTS] = {
        [SOUND] = "",      [SLOW] = "forces took", [UNMAPPABLE] = "no peer access",
        [STALE] = "stale", [SILENT] = "no signal", [IDLE] = "differed"};
    if (is_on_gpu() && tes_rank_count(MPI_COMM_WORLD) > 2) skip(); /* NCCL would take minutes. */
    tes_input input = molecules(TES_CUTOFF_PERIODIC, 0.7);
    tes_options options = with_transport(TES_TRANSPORT_NCCL);
    const outcome wanted = run(&input, options);
    tes_simulation *sim = start(MPI_COMM_WORLD, &input, &options);
    options.always_tries_direct = true;
    for (defect kind = DEFECTS; kind-- > SOUND;) {
        options.transport = TES_TRANSPORT_DIRECT;
        if (kind > SLOW) {
            char *error = choose_on(kind, sim, options, TES_EDEVICE);
            assert_non_null(strstr(error, REASON[kind]));
            free(error);
        }
        options.transport = TES_TRANSPORT_AUTO;
        char *note = choose_on(kind, sim, options, TES_OK);
        assert_true(kind == SOUND ? !*note : strstr(note, REASON[kind]) != NULL);
        free(note);
        assert_int_equal(sim->plan.transport,
                         kind == SOUND ? TES_TRANSPORT_DIRECT : TES_TRANSPORT_NCCL);
        assert_int_equal(sim->backend->direct != NULL, kind == SOUND);
    }
    assert_same_bytes(forces_and_steps(sim), &wanted); /* The trials have left no trace. */
    tes_simulation_destroy(sim);
    release(wanted);
    tes_input_free(&input);
}

TEST(auto_leaves_it_to_ranks_with_gpus_of_their_own)
{
    tes_input input = molecules(TES_CUTOFF_PERIODIC, 0.2);
    const tes_options options = with_transport(TES_TRANSPORT_AUTO);
    tes_simulation *sim = start(MPI_COMM_WORLD, &input, &options);
    const bool may_try = sim->backend->is_gpu && !sim->backend->shares_device;
    assert_true(may_try || (sim->plan.transport == TES_TRANSPORT_NCCL && !sim->backend->direct));
    tes_simulation_destroy(sim);
    tes_input_free(&input);
}

TEST_MAIN(cmocka_unit_test(messages_of_any_size_arrive),
          cmocka_unit_test(a_sender_cannot_overwrite_an_unread_message),
          cmocka_unit_test(forces_and_steps_are_nccl_s),
          cmocka_unit_test(messages_within_and_between_nodes_travel_together),
          cmocka_unit_test(coupled_constraints),
          cmocka_unit_test(auto_takes_it_only_if_it_is_right_and_faster),
          cmocka_unit_test(auto_leaves_it_to_ranks_with_gpus_of_their_own),
          cmocka_unit_test(a_thousand_steps_with_migration_and_moving_boundaries))
