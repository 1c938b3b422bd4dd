#include <inttypes.h>
#include <stdlib.h>

#include "cli/results.h"
#include "engine/report/describe.h"
#include "plan/rehearsal.h"

/* The warm-up lets the list tuning settle. The phases are timed in further steps, after the whole
 * step is. */
enum { GPU_STEPS = 5000, CPU_STEPS = 200, WARM_UP_STEPS = 1000, STEPS_PER_PROFILED_STEP = 4 };

/* A rehearsal also times the step with each of these latencies on both kinds of link, in us. */
static const double LATENCIES[] = {0, 5, 10, 20, 40};

typedef struct {
    int64_t steps;
    double seconds, seconds_at_latency[TES_COUNT_OF(LATENCIES)];
    tes_timeline timeline; /* Rank 0's. */
    tes_timing timing;
    int64_t device_bytes, host_bytes;
} result;

tes_status tes_bench_steps(const tes_simulation *sim, const tes_request *request, int64_t *steps,
                           tes_error *err)
{
    *steps = request->steps;
    if (*steps == 0) return TES_FAIL(err, TES_EINPUT, "bench needs at least one step");
    if (*steps < 0) *steps = tes_simulation_plan(sim)->machine.is_gpu ? GPU_STEPS : CPU_STEPS;
    return TES_OK;
}

int64_t tes_warm_up_steps(int64_t steps)
{
    return steps < WARM_UP_STEPS ? steps : WARM_UP_STEPS;
}

static double wall_time(tes_simulation *sim)
{
    tes_simulation_finish(sim);
    return MPI_Wtime();
}

static tes_status time_steps(tes_simulation *sim, int64_t steps, double *seconds, tes_error *err)
{
    const double start = wall_time(sim);
    TES_TRY(tes_simulation_take_steps(sim, steps, err));
    *seconds = wall_time(sim) - start;
    return TES_OK;
}

static tes_status vary_latency(tes_simulation *sim, result *r, tes_error *err)
{
    const tes_link *stated = tes_simulation_plan(sim)->machine.link;
    tes_link link[TES_LINK_KINDS] = {stated[TES_WITHIN_NODE], stated[TES_BETWEEN_NODES]};
    for (int k = 0; k < TES_COUNT_OF(LATENCIES); k++) {
        link[TES_WITHIN_NODE].latency = link[TES_BETWEEN_NODES].latency = 1e-6 * LATENCIES[k];
        tes_simulation_set_links(sim, link);
        TES_TRY(time_steps(sim, r->steps, &r->seconds_at_latency[k], err));
    }
    tes_simulation_set_links(sim, stated);
    return TES_OK;
}

static bool is_rehearsed(const tes_simulation *sim)
{
    return tes_simulation_plan(sim)->machine.is_rehearsed;
}

static tes_status measure(tes_simulation *sim, result *r, tes_error *err)
{
    tes_profile *profile = tes_simulation_profile(sim);
    TES_TRY(tes_simulation_take_steps(sim, tes_warm_up_steps(r->steps), err));
    TES_TRY(time_steps(sim, r->steps, &r->seconds, err));
    for (int k = 0; k < profile->timeline.count; k++)
        TES_APPEND(r->timeline, profile->timeline.at[k]);
    if (is_rehearsed(sim)) TES_TRY(vary_latency(sim, r, err));

    tes_profile_restart(profile, true);
    TES_TRY(tes_simulation_take_steps(
        sim, (r->steps + STEPS_PER_PROFILED_STEP - 1) / STEPS_PER_PROFILED_STEP, err));
    r->timing = tes_timing_of(sim);

    const tes_backend *backend = tes_simulation_backend(sim);
    int64_t bytes[2] = {backend->is_gpu ? backend->peak_bytes : 0, tes_peak_resident_bytes()};
    MPI_Allreduce(MPI_IN_PLACE, bytes, 2, MPI_INT64_T, MPI_MAX, tes_simulation_comm(sim));
    r->device_bytes = bytes[0];
    r->host_bytes = bytes[1];
    return TES_OK;
}

static double ms_per_step(const result *r, double seconds)
{
    return 1000 * seconds / (double)r->steps;
}

static tes_time_per_step time_per_step_of(const tes_simulation *sim)
{
    return tes_time_per_step_of(tes_simulation_model(sim)->units,
                                tes_simulation_integrator(sim)->dt);
}

static bool omits_a_mesh(const tes_run_plan *plan)
{
    for (int mesh = 0; mesh < plan->meshes; mesh++)
        if (tes_rehearsal_omits_mesh(plan, mesh)) return true;
    return false;
}

static void describe_rehearsal(const tes_run_plan *plan, FILE *file)
{
    fputs("rehearsed    rank 0 among its own images, with --node-link ", file);
    tes_describe_link(&plan->machine.link[TES_WITHIN_NODE], file);
    fputs(" --network-link ", file);
    tes_describe_link(&plan->machine.link[TES_BETWEEN_NODES], file);
    fputc('\n', file);
    if (omits_a_mesh(plan))
        fprintf(file, "mesh forces  left out, since %s; its kernels run on zeros\n",
                plan->slabs > 0 ? "slabs need every rank" : "the rank grid does not divide it");
}

static void print_latencies(const result *r, FILE *file)
{
    fprintf(file, "\n%-17s%12s\n", "both latencies", "ms per step");
    for (int k = 0; k < TES_COUNT_OF(LATENCIES); k++)
        fprintf(file, "%2.0f %-14s%12.4f\n", LATENCIES[k], "us",
                ms_per_step(r, r->seconds_at_latency[k]));
}

static void print_table(const tes_simulation *sim, const result *r, bool with_timeline, FILE *file)
{
    tes_simulation_describe(sim, file);
    if (is_rehearsed(sim)) describe_rehearsal(tes_simulation_plan(sim), file);
    fprintf(file, "memory       %.1f MB on the device, %.1f MB on the host\n",
            (double)r->device_bytes / 1e6, (double)r->host_bytes / 1e6);
    fputs("phases       timed one at a time, without overlap\n", file);
    tes_print_timing(&r->timing, file);
    if (with_timeline) tes_print_timeline(&r->timeline, file);
    if (is_rehearsed(sim)) print_latencies(r, file);
    fprintf(file, "\n%" PRId64 " steps%s: %.4f ms per step, %.4g %s/day\n", r->steps,
            is_rehearsed(sim) ? ", rehearsed" : "", ms_per_step(r, r->seconds),
            tes_per_day(time_per_step_of(sim), r->steps, r->seconds), time_per_step_of(sim).unit);
}

static void add_timeline(tes_json *json, const tes_timeline *timeline)
{
    tes_json_array(json, "timeline", TES_JSON_LINES);
    for (int k = 0; k < timeline->count; k++) {
        const tes_interval *interval = &timeline->at[k];
        tes_json_object(json, NULL, TES_JSON_ONE_LINE);
        tes_json_string(json, "lane", tes_stream_name(interval->stream_id));
        tes_json_string(json, "phase", tes_phase_name(interval->phase));
        tes_json_fixed(json, "from_us", 1e6 * interval->begin, 1);
        tes_json_fixed(json, "to_us", 1e6 * interval->end, 1);
        tes_json_end(json);
    }
    tes_json_end(json);
}

static void add_rehearsal(tes_json *json, const tes_run_plan *plan, const result *r)
{
    tes_json_integer(json, "rehearsed_ranks", plan->machine.ranks);
    tes_json_string(json, "rehearsed_forces", omits_a_mesh(plan) ? "without mesh" : "all");
    tes_json_array(json, "latencies", TES_JSON_LINES);
    for (int k = 0; k < TES_COUNT_OF(LATENCIES); k++) {
        tes_json_object(json, NULL, TES_JSON_ONE_LINE);
        tes_json_fixed(json, "latency_us", LATENCIES[k], 0);
        tes_json_number(json, "ms_per_step", ms_per_step(r, r->seconds_at_latency[k]), 6);
        tes_json_end(json);
    }
    tes_json_end(json);
}

/* The traffic is that of the whole job, also where one rank is rehearsed. */
static void add_loads(tes_json *json, const tes_simulation *sim, tes_timing timing)
{
    const tes_run_plan *plan = tes_simulation_plan(sim);
    if (is_rehearsed(sim)) {
        const tes_traffic beyond = tes_traffic_beyond_first_rank(tes_simulation_model(sim), plan);
        timing.bytes.mean += beyond.bytes;
        timing.messages.mean += beyond.messages;
    }
    tes_add_loads(json, plan->machine.ranks, timing.atoms, timing.ghosts, timing.bytes,
                  timing.messages);
}

static void write_json(const tes_simulation *sim, const result *r, bool with_timeline, FILE *file)
{
    const tes_timing *timing = &r->timing;
    tes_json json = tes_start_results(tes_simulation_model(sim), tes_simulation_plan(sim), file);
    add_loads(&json, sim, *timing);
    if (is_rehearsed(sim)) add_rehearsal(&json, tes_simulation_plan(sim), r);
    if (with_timeline) add_timeline(&json, &r->timeline);
    tes_add_speed(&json, "", time_per_step_of(sim), r->steps, r->seconds);
    tes_json_number(&json, "imbalance", timing->imbalance, 4);
    tes_json_integer(&json, "steps", r->steps);
    tes_json_number(&json, "ms_per_step", ms_per_step(r, r->seconds), 6);
    tes_json_integer(&json, "device_bytes", r->device_bytes);
    tes_json_integer(&json, "host_bytes", r->host_bytes);
    tes_json_object(&json, "phases", TES_JSON_LINES);
    for (int phase = 0; phase < TES_PHASE_OUTPUT; phase++)
        tes_json_number(&json, tes_phase_name((tes_phase)phase), timing->phase_ms[phase].most, 6);
    tes_json_end(&json);
    tes_json_end(&json);
}

tes_status tes_command_bench(tes_simulation *sim, const tes_request *request, tes_error *err)
{
    MPI_Comm comm = tes_simulation_comm(sim);
    result r = {0};
    TES_TRY(tes_bench_steps(sim, request, &r.steps, err));

    const bool with_timeline = request->timeline || is_rehearsed(sim);
    tes_output json = {0};
    tes_status status = measure(sim, &r, err);
    if (status == TES_OK) status = tes_open_result(comm, request->json, &json, err);
    if (status == TES_OK && tes_rank(comm) == 0) print_table(sim, &r, with_timeline, stdout);
    if (status == TES_OK && json.file) write_json(sim, &r, with_timeline, json.file);
    free(r.timeline.at);
    return tes_agree(comm, tes_output_commit(&json, NULL, status, err), err);
}
