/* Replayed step graphs do what plain steps would. A mock of the back end's graphs lets the CPU show
 * it: kernels leave a letter in a log, and a graph is the letters that were left while recording.
 */
#include <string.h>

#include "tests/support/steps.h"

enum { LONGEST_LOG = 1024 };

static struct {
    char log[LONGEST_LOG], graph[TES_STEP_GRAPHS][LONGEST_LOG];
    char *target;
    int recordings, replays;
} mock;

static void note(const char *letters)
{
    const size_t used = strlen(mock.target);
    assert_true(used + strlen(letters) < LONGEST_LOG);
    memcpy(mock.target + used, letters, strlen(letters) + 1);
}

static void prune(TES_UNUSED tes_backend *backend, TES_UNUSED const tes_view *view,
                  TES_UNUSED const tes_pair_list *list)
{
    note("p");
}

static void gather(TES_UNUSED tes_backend *backend, TES_UNUSED const tes_view *view,
                   TES_UNUSED const tes_grid *grid, TES_UNUSED tes_item_count atoms)
{
    note("m");
}

static void update(TES_UNUSED tes_backend *backend, TES_UNUSED const tes_view *view,
                   TES_UNUSED const tes_step_rule *rule, TES_UNUSED tes_item_count groups,
                   TES_UNUSED tes_item_count atoms)
{
    note("u");
}

static void record(TES_UNUSED tes_backend *backend, int number, void (*work)(void *), void *context)
{
    assert_in_range(number, 0, TES_STEP_GRAPHS - 1);
    mock.target = mock.graph[number];
    mock.target[0] = '\0';
    work(context);
    mock.target = mock.log;
    mock.recordings++;
}

static void replay(TES_UNUSED tes_backend *backend, int number)
{
    note(mock.graph[number]);
    mock.replays++;
}

static const char *log_of(tes_simulation *sim, int steps, bool uses_graphs)
{
    mock.target = mock.log;
    mock.log[0] = '\0';
    sim->plan.uses_graphs = uses_graphs;
    sim->partition.profile.next_sample = INT64_MAX;
    tes_agree_on_graphs(sim);
    tes_queue_list_interval(sim, steps);
    return mock.log;
}

static void assert_mesh_is_on_its_steps(const char *log, int64_t step, int steps, int mesh_every)
{
    int gathers = 0;
    for (const char *letter = log; *letter; letter++) {
        gathers += *letter == 'm';
        if (*letter != 'u') continue;
        assert_int_equal(gathers, step++ % mesh_every == 0);
        gathers = 0;
        steps--;
    }
    assert_int_equal(steps, 0);
}

static void assert_graphs_match(const tes_input *input, int mesh_every, bool loopback,
                                generator *random)
{
    tes_options options = dynamics(TES_VERLET, 0.0002, 300);
    options.mesh_every = mesh_every;
    options.loopback = loopback;
    tes_simulation *sim = start(MPI_COMM_WORLD, input, &options);
    const tes_backend_ops *real = sim->backend->ops;
    tes_backend_ops ops = *real;
    ops.prune_list = prune;
    ops.gather = gather;
    ops.advance = update;
    ops.record = record;
    ops.replay = replay;
    sim->backend->ops = &ops;
    mock.replays = 0;
    for (int interval = 0; interval < 12; interval++) {
        const int steps = (int)uniform(random, 1, 30);
        if (interval % 4 == 0) sim->list_tuning.prune_every = (int)uniform(random, 1, 9);
        char wanted[LONGEST_LOG];
        memcpy(wanted, log_of(sim, steps, false), sizeof wanted);
        assert_mesh_is_on_its_steps(wanted, tes_simulation_step(sim), steps, mesh_every);
        /* With messages, the graphs of whole prune intervals wait until graphs are seen to last. */
        for (int pass = 0; pass < 1 + loopback; pass++)
            assert_string_equal(log_of(sim, steps, true), wanted);

        mock.recordings = 0;
        assert_string_equal(log_of(sim, steps, true), wanted);
        assert_int_equal(mock.recordings, 0);
        sim->partition.steps += steps;
    }
    assert_true(mock.replays > 0);
    sim->backend->ops = real;
    tes_simulation_destroy(sim);
}

TEST(graphs_replay_the_kernels_of_plain_steps)
{
    static const int INTERVALS[] = {1, 2, 3, TES_MOST_MESH_EVERY};
    generator random = seeded(71);
    tes_input input = mixture(shaped_box(CUBE, 1.3), 0.6, 0.5, 71);
    for (int k = 0; k < 2 * TES_COUNT_OF(INTERVALS); k++)
        assert_graphs_match(&input, INTERVALS[k / 2], k % 2, &random);
    tes_input_free(&input);
}

TEST_MAIN(cmocka_unit_test(graphs_replay_the_kernels_of_plain_steps))
