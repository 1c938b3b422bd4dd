#include <inttypes.h>

#include "cli/results.h"
#include "engine/profile.h"
#include "engine/progress.h"

/* The warm-up lets the list lifetimes settle. The phases are timed apart, after the step is. */
enum { GPU_STEPS = 5000, CPU_STEPS = 200, WARM_UP_STEPS = 1000, PROFILED_SHARE = 4 };

typedef struct {
    int64_t steps;
    double seconds;
    double phase_ms[TES_PHASES];
    int64_t device_bytes, host_bytes;
} timing;

static tes_status take_steps(tes_simulation *sim, int64_t steps, tes_error *err)
{
    const int64_t end = tes_simulation_steps(sim) + steps;
    while (tes_simulation_steps(sim) < end)
        TES_TRY(tes_simulation_advance(sim, end - tes_simulation_steps(sim), err));
    return TES_OK;
}

static double wall_time(tes_simulation *sim)
{
    tes_simulation_finish(sim);
    return MPI_Wtime();
}

static tes_status time_phases(tes_simulation *sim, int64_t steps, timing *t, tes_error *err)
{
    tes_profile profile = {0};
    tes_profile_attach(sim, &profile);
    const tes_status status = take_steps(sim, steps, err);
    tes_profile_attach(sim, NULL);
    for (int phase = 0; phase < TES_PHASES; phase++)
        t->phase_ms[phase] = 1000 * profile.seconds[phase] / (double)steps;
    MPI_Allreduce(MPI_IN_PLACE, t->phase_ms, TES_PHASES, MPI_DOUBLE, MPI_MAX,
                  tes_simulation_comm(sim));
    return status;
}

static tes_status measure(tes_simulation *sim, timing *t, tes_error *err)
{
    TES_TRY(take_steps(sim, t->steps < WARM_UP_STEPS ? t->steps : WARM_UP_STEPS, err));
    const double start = wall_time(sim);
    TES_TRY(take_steps(sim, t->steps, err));
    t->seconds = wall_time(sim) - start;
    TES_TRY(time_phases(sim, (t->steps + PROFILED_SHARE - 1) / PROFILED_SHARE, t, err));

    const tes_backend *backend = tes_simulation_backend(sim);
    int64_t bytes[2] = {backend->is_gpu ? backend->peak_bytes : 0, tes_peak_resident_bytes()};
    MPI_Allreduce(MPI_IN_PLACE, bytes, 2, MPI_INT64_T, MPI_MAX, tes_simulation_comm(sim));
    t->device_bytes = bytes[0];
    t->host_bytes = bytes[1];
    return TES_OK;
}

static double ms_per_step(const timing *t)
{
    return 1000 * t->seconds / (double)t->steps;
}

static double ns_per_day(const tes_simulation *sim, const timing *t)
{
    return tes_ns_per_day(tes_simulation_integrator(sim)->dt, t->steps, t->seconds);
}

static void print_table(const tes_simulation *sim, const timing *t, FILE *file)
{
    tes_simulation_describe(sim, file);
    fprintf(file, "memory       %.1f MB on the device, %.1f MB on the host\n\n",
            (double)t->device_bytes / 1e6, (double)t->host_bytes / 1e6);
    fprintf(file, "%-13s%s\n", "phase", "ms per step, each timed alone");
    for (int phase = 0; phase < TES_PHASES; phase++)
        fprintf(file, "%-13s%.4f\n", tes_phase_name((tes_phase)phase), t->phase_ms[phase]);
    fprintf(file, "\n%" PRId64 " steps: %.4f ms per step, %.4g ns/day\n", t->steps, ms_per_step(t),
            ns_per_day(sim, t));
}

static void write_json(const tes_simulation *sim, const timing *t, FILE *file)
{
    tes_begin_json(sim, file);
    fprintf(file,
            "  \"steps\": %" PRId64 ",\n  \"ms_per_step\": %.6g,\n  \"ns_per_day\": %.6g,\n"
            "  \"device_bytes\": %" PRId64 ",\n  \"host_bytes\": %" PRId64 ",\n  \"phases\": {",
            t->steps, ms_per_step(t), ns_per_day(sim, t), t->device_bytes, t->host_bytes);
    for (int phase = 0; phase < TES_PHASES; phase++)
        fprintf(file, "%s\n    \"%s\": %.6g", phase ? "," : "", tes_phase_name((tes_phase)phase),
                t->phase_ms[phase]);
    fputs("\n  }\n}\n", file);
}

tes_status tes_command_bench(tes_simulation *sim, const tes_request *request, tes_error *err)
{
    MPI_Comm comm = tes_simulation_comm(sim);
    timing t = {.steps = request->steps};
    if (t.steps == 0) return TES_FAIL(err, TES_EINPUT, "bench needs at least one step");
    if (t.steps < 0) t.steps = tes_simulation_backend(sim)->is_gpu ? GPU_STEPS : CPU_STEPS;

    tes_output json = {0};
    tes_status status = tes_open_result(sim, request, request->json, &json, err);
    if (status == TES_OK) status = measure(sim, &t, err);
    if (status == TES_OK && tes_rank(comm) == 0) print_table(sim, &t, stdout);
    if (status == TES_OK && json.file) write_json(sim, &t, json.file);
    return tes_agree(comm, tes_output_close(&json, status, err), err);
}
