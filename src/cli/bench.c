#include <inttypes.h>
#include <stdlib.h>

#include "cli/results.h"

/* The warm-up lets the list lifetimes settle. The phases are timed apart, after the step is. */
enum { GPU_STEPS = 5000, CPU_STEPS = 200, WARM_UP_STEPS = 1000, PROFILED_SHARE = 4 };

typedef struct {
    int64_t steps;
    double seconds;
    tes_timeline timeline; /* Rank 0's. */
    tes_timing timing;
    int64_t device_bytes, host_bytes;
} result;

static double wall_time(tes_simulation *sim)
{
    tes_simulation_finish(sim);
    return MPI_Wtime();
}

static tes_status measure(tes_simulation *sim, result *r, tes_error *err)
{
    tes_profile *profile = tes_simulation_profile(sim);
    TES_TRY(
        tes_simulation_take_steps(sim, r->steps < WARM_UP_STEPS ? r->steps : WARM_UP_STEPS, err));
    const double start = wall_time(sim);
    TES_TRY(tes_simulation_take_steps(sim, r->steps, err));
    r->seconds = wall_time(sim) - start;
    for (int k = 0; k < profile->timeline.count; k++)
        TES_APPEND(r->timeline, profile->timeline.at[k]);

    tes_profile_restart(profile, true);
    TES_TRY(tes_simulation_take_steps(sim, (r->steps + PROFILED_SHARE - 1) / PROFILED_SHARE, err));
    r->timing = tes_timing_of(sim);

    const tes_backend *backend = tes_simulation_backend(sim);
    int64_t bytes[2] = {backend->is_gpu ? backend->peak_bytes : 0, tes_peak_resident_bytes()};
    MPI_Allreduce(MPI_IN_PLACE, bytes, 2, MPI_INT64_T, MPI_MAX, tes_simulation_comm(sim));
    r->device_bytes = bytes[0];
    r->host_bytes = bytes[1];
    return TES_OK;
}

static double ms_per_step(const result *r)
{
    return 1000 * r->seconds / (double)r->steps;
}

static tes_stride stride_of(const tes_simulation *sim)
{
    return tes_stride_of(tes_simulation_model(sim)->units, tes_simulation_integrator(sim)->dt);
}

static void print_table(const tes_simulation *sim, const result *r, bool with_timeline, FILE *file)
{
    tes_simulation_describe(sim, file);
    fprintf(file, "memory       %.1f MB on the device, %.1f MB on the host\n",
            (double)r->device_bytes / 1e6, (double)r->host_bytes / 1e6);
    fputs("phases       timed one at a time, without overlap\n", file);
    tes_print_timing(&r->timing, file);
    if (with_timeline) tes_print_timeline(&r->timeline, file);
    fprintf(file, "\n%" PRId64 " steps: %.4f ms per step, %.4g %s/day\n", r->steps, ms_per_step(r),
            tes_per_day(stride_of(sim), r->steps, r->seconds), stride_of(sim).unit);
}

static void write_timeline(const tes_timeline *timeline, FILE *file)
{
    fputs("  \"timeline\": [", file);
    for (int k = 0; k < timeline->count; k++) {
        const tes_interval *interval = &timeline->at[k];
        fprintf(file,
                "%s\n    {\"lane\": \"%s\", \"phase\": \"%s\", \"from_us\": %.1f, \"to_us\": %.1f}",
                k ? "," : "", tes_lane_name(interval->lane), tes_phase_name(interval->phase),
                1e6 * interval->begin, 1e6 * interval->end);
    }
    fputs("\n  ],\n", file);
}

static void write_json(const tes_simulation *sim, const result *r, bool with_timeline, FILE *file)
{
    const tes_timing *timing = &r->timing;
    tes_begin_json(tes_simulation_model(sim), tes_simulation_layout(sim), file);
    tes_write_json_loads(timing->ranks, timing->atoms, timing->ghosts, timing->bytes,
                         timing->messages, file);
    if (with_timeline) write_timeline(&r->timeline, file);
    tes_write_json_speed("", stride_of(sim), r->steps, r->seconds, file);
    fprintf(file,
            "  \"imbalance\": %.4g,\n  \"steps\": %" PRId64 ",\n  \"ms_per_step\": %.6g,\n"
            "  \"device_bytes\": %" PRId64 ",\n"
            "  \"host_bytes\": %" PRId64 ",\n  \"phases\": {",
            timing->imbalance, r->steps, ms_per_step(r), r->device_bytes, r->host_bytes);
    for (int phase = 0; phase < TES_PHASE_OUTPUT; phase++)
        fprintf(file, "%s\n    \"%s\": %.6g", phase ? "," : "", tes_phase_name((tes_phase)phase),
                timing->phase_ms[phase].most);
    fputs("\n  }\n}\n", file);
}

tes_status tes_command_bench(tes_simulation *sim, const tes_request *request, tes_error *err)
{
    MPI_Comm comm = tes_simulation_comm(sim);
    result r = {.steps = request->steps};
    if (r.steps == 0) return TES_FAIL(err, TES_EINPUT, "bench needs at least one step");
    if (r.steps < 0) r.steps = tes_simulation_backend(sim)->is_gpu ? GPU_STEPS : CPU_STEPS;

    tes_output json = {0};
    tes_status status = measure(sim, &r, err);
    if (status == TES_OK) status = tes_open_result(comm, request->json, &json, err);
    if (status == TES_OK && tes_rank(comm) == 0) print_table(sim, &r, request->timeline, stdout);
    if (status == TES_OK && json.file) write_json(sim, &r, request->timeline, json.file);
    free(r.timeline.at);
    return tes_agree(comm, tes_output_close(&json, status, err), err);
}
