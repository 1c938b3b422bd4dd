#include "tests/support/recorder.h"

#include <stdlib.h>

#include "engine/parts.h"
#include "kernels/pass/all.h"
#include "kernels/pass/formula_args.h"
#include "kernels/patch_solver.h"

typedef struct {
    void (*work)(const void *data);
    const void *data;
} node;

typedef struct {
    TES_ARRAY(node) nodes;
    TES_ARRAY(void *) copies;
} graph;

static struct {
    tes_backend *backend;
    const tes_backend_ops *real;
    tes_backend_ops ops;
    graph graph[TES_GRAPHS], *recording;
    bool *is_connected; /* By rank: for sends, and for receives. */
    graph_counts counts;
} recorder;

static void *kept(const void *data, size_t bytes)
{
    if (!data || !recorder.recording) return (void *)data;
    void *copy = tes_duplicate(data, (int64_t)bytes, 1);
    TES_APPEND(recorder.recording->copies, copy);
    return copy;
}

#define KEPT(pointer) kept(pointer, sizeof *(pointer))

void queue_host_work(void (*work)(const void *data), const void *data, size_t bytes)
{
    if (recorder.recording)
        TES_APPEND(recorder.recording->nodes, ((node){work, kept(data, bytes)}));
    else
        work(data);
}

/* The arguments of any operation. */
typedef struct {
    int kind;
    const void *view, *first, *second;
    void *to;
    size_t bytes;
    tes_item_count count[2];
} call;

/* Defines an operation, which stores its arguments in a call `c`, and makes the real one from that.
 */
#define OPERATION(name, parameters, stored, ...)                              \
    static void run_##name(const void *data)                                  \
    {                                                                         \
        const call *c = data;                                                 \
        recorder.real->name(recorder.backend, __VA_ARGS__);                   \
    }                                                                         \
    static void name(TES_UNUSED tes_backend *backend, UNWRAPPED parameters)   \
    {                                                                         \
        queue_host_work(run_##name, &(call){UNWRAPPED stored}, sizeof(call)); \
    }
#define UNWRAPPED(...) __VA_ARGS__

#define SIZE_OF_ARGS(name, sums, maxima) sizeof(tes_##name##_args),
static const size_t ARGS_BYTES[] = {TES_PASSES(SIZE_OF_ARGS)};

static const tes_messages *kept_messages(const tes_messages *messages, bool receives)
{
    for (int64_t k = 0; k < messages->count; k++) {
        if (messages->at[k].bytes == 0) continue;
        bool *is_connected = &recorder.is_connected[2 * messages->at[k].peer + receives];
        recorder.counts.unconnected += recorder.recording && !*is_connected;
        *is_connected = true;
    }
    if (!recorder.recording) return messages;
    tes_messages *copy = KEPT(messages);
    copy->at = kept(messages->at, (size_t)messages->count * sizeof *messages->at);
    return copy;
}

// clang-format off
OPERATION(zero, (void *to, size_t bytes), (.to = to, .bytes = bytes), c->to, c->bytes)
OPERATION(copy, (void *to, const void *from, size_t bytes),
          (.to = to, .first = from, .bytes = bytes), c->to, c->first, c->bytes)
OPERATION(each, (tes_pass pass, const tes_view *view, const void *args, int count, double *totals),
          (pass, KEPT(view), kept(args, ARGS_BYTES[pass]), .to = totals, .count = {{count, NULL}}),
          c->kind, c->view, c->first, c->count[0].capacity, c->to)
OPERATION(each_counted,
          (tes_pass pass, const tes_view *view, const void *args, tes_item_count n, double *totals),
          (pass, KEPT(view), kept(args, ARGS_BYTES[pass]), .to = totals, .count = {n}),
          c->kind, c->view, c->first, c->count[0], c->to)
OPERATION(exchange, (const tes_messages *sends, const tes_messages *receives),
          (.first = kept_messages(sends, false), .second = kept_messages(receives, true)),
          c->first, c->second)
OPERATION(exchange_directly,
          (const tes_direct_exchange *direct, const tes_messages *out, const tes_messages *in),
          (0, KEPT(direct), kept_messages(out, false), .second = kept_messages(in, true)),
          c->view, c->first, c->second)
OPERATION(sum, (const void *from, void *to, int count, size_t bytes),
          (count, .first = from, .to = to, .bytes = bytes), c->first, c->to, c->kind, c->bytes)
OPERATION(prune_list, (const tes_view *view, const tes_pair_list *list),
          (0, KEPT(view), .first = KEPT(list)), c->view, c->first)
OPERATION(pairs, (const tes_view *view, const tes_pair_list *list, const tes_pair_options *options),
          (0, KEPT(view), KEPT(list), .second = KEPT(options)), c->view, c->first, c->second)
OPERATION(formulae,
          (tes_formula_pass pass, const tes_view *view, const tes_formula_args *args,
           tes_item_count n),
          (pass, KEPT(view), KEPT(args), .count = {n}), c->kind, c->view, c->first, c->count[0])
OPERATION(gb, (const tes_view *view, const tes_pair_list *list, const tes_gb_args *args),
          (0, KEPT(view), KEPT(list), .second = KEPT(args)), c->view, c->first, c->second)
OPERATION(ellipsoids,
          (const tes_view *view, const tes_pair_list *list, const tes_ellipsoid_args *args),
          (0, KEPT(view), KEPT(list), .second = KEPT(args)), c->view, c->first, c->second)
OPERATION(spread, (const tes_view *view, const tes_grid *grid, tes_item_count n),
          (0, KEPT(view), KEPT(grid), .count = {n}), c->view, c->first, c->count[0])
OPERATION(gather, (const tes_view *view, const tes_grid *grid, tes_item_count n),
          (0, KEPT(view), KEPT(grid), .count = {n}), c->view, c->first, c->count[0])
OPERATION(resample, (const tes_resampling *resampling), (.first = KEPT(resampling)), c->first)
OPERATION(fft, (tes_fft *plan, tes_fft_stage stage), (stage, .to = plan), c->to, c->kind)
OPERATION(advance,
          (const tes_view *view, const tes_step_rule *rule, tes_item_count m, tes_item_count n),
          (0, KEPT(view), KEPT(rule), .count = {m, n}), c->view, c->first, c->count[0], c->count[1])
OPERATION(scheme_kernel,
          (const tes_view *view, const tes_scheme_args *args, tes_item_count m, tes_item_count n),
          (0, KEPT(view), KEPT(args), .count = {m, n}), c->view, c->first, c->count[0], c->count[1])
OPERATION(solve_patches, (const tes_view *view, const tes_patch_round *round),
          (0, KEPT(view), .first = KEPT(round)), c->view, c->first)
// clang-format on

static void run_on_host(TES_UNUSED tes_backend *backend, void (*work)(const void *),
                        const void *args, size_t bytes)
{
    queue_host_work(work, args, bytes);
}

static void clear(graph *own)
{
    for (int64_t k = 0; k < own->copies.count; k++) free(own->copies.at[k]);
    free((void *)own->copies.at);
    free(own->nodes.at);
    *own = (graph){0};
}

static void record(tes_backend *backend, int number, void (*work)(void *), void *context)
{
    recorder.counts.recordings++;
    if (backend->is_gpu) {
        recorder.real->record(backend, number, work, context);
        return;
    }
    recorder.recording = &recorder.graph[number];
    clear(recorder.recording);
    work(context);
    recorder.recording = NULL;
}

/* A GPU would leave out the items past a launch's capacity. */
static void check_capacities(const graph *own)
{
    for (const node *n = own->nodes.at; n < own->nodes.at + own->nodes.count; n++) {
        if (n->work != run_each_counted && n->work != run_formulae && n->work != run_spread &&
            n->work != run_gather && n->work != run_advance && n->work != run_scheme_kernel)
            continue;
        const tes_item_count count = ((const call *)n->data)->count[0];
        if (tes_items_in(count) > count.capacity) tes_abort("a count has outgrown its launch");
    }
}

static void replay(tes_backend *backend, int number)
{
    const graph *own = &recorder.graph[number];
    recorder.counts.replays++;
    if (backend->is_gpu) recorder.real->replay(backend, number);
    if (own->nodes.count > 0) check_capacities(own);
    for (int64_t k = 0; k < own->nodes.count; k++) own->nodes.at[k].work(own->nodes.at[k].data);
}

void start_recorder(tes_simulation *sim)
{
    tes_backend_ops *ops = &recorder.ops;
    recorder.backend = sim->backend;
    recorder.real = sim->backend->ops;
    recorder.counts = (graph_counts){0};
    recorder.is_connected = tes_allocate(2 * (size_t)tes_rank_count(sim->comm), sizeof(bool));
    *ops = *recorder.real;
    ops->record = record;
    ops->replay = replay;
    sim->backend->ops = ops;
    sim->plan.uses_graphs = true;
    if (sim->backend->is_gpu) return;
    ops->run_on_host = run_on_host;
    ops->zero = zero;
    ops->copy = copy;
    ops->each = each;
    ops->each_counted = each_counted;
    ops->exchange = exchange;
    ops->exchange_directly = exchange_directly;
    ops->sum = sum;
    ops->prune_list = prune_list;
    ops->pairs = pairs;
    ops->formulae = formulae;
    ops->gb = gb;
    ops->ellipsoids = ellipsoids;
    ops->spread = spread;
    ops->gather = gather;
    ops->resample = resample;
    ops->fft = fft;
    ops->advance = advance;
    ops->scheme_kernel = scheme_kernel;
    ops->solve_patches = solve_patches;
}

graph_counts recorder_counts(void)
{
    return recorder.counts;
}

void stop_recorder(tes_simulation *sim)
{
    sim->backend->ops = recorder.real;
    for (int k = 0; k < TES_GRAPHS; k++) clear(&recorder.graph[k]);
    free(recorder.is_connected);
}
