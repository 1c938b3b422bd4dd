/* `bench --replicas`: the time of one step of all replicas. */
#include <inttypes.h>

#include "cli/results.h"
#include "decomp/mpi/collective.h"
#include "run/replicas/exchange.h"
#include "run/replicas/log.h"

typedef struct {
    int64_t steps;
    double seconds;
    int64_t device_bytes, host_bytes; /* Of the rank that needs the most. */
} result;

static tes_status finish(tes_replica *replica, TES_UNUSED void *context, TES_UNUSED tes_error *err)
{
    tes_simulation_finish(replica->sim);
    return TES_OK;
}

static tes_status take_steps(tes_exchanger *exchanger, int64_t steps, tes_error *err)
{
    TES_TRY(tes_exchanger_take_steps(exchanger, steps, err));
    return tes_replicas_each(exchanger->set, finish, NULL, err);
}

static tes_status measure(tes_exchanger *exchanger, result *r, tes_error *err)
{
    const tes_replica_set *set = exchanger->set;
    TES_TRY(tes_exchanger_admit_all(exchanger, err));
    TES_TRY(take_steps(exchanger, tes_warm_up_steps(r->steps), err));
    const double start = MPI_Wtime();
    TES_TRY(take_steps(exchanger, r->steps, err));
    r->seconds = MPI_Wtime() - start;

    int64_t bytes[2] = {0, tes_peak_resident_bytes()};
    for (int k = 0; k < set->count; k++) {
        const tes_backend *backend = tes_simulation_backend(set->replica[k].sim);
        if (backend->is_gpu) bytes[0] += backend->peak_bytes;
    }
    MPI_Allreduce(MPI_IN_PLACE, bytes, 2, MPI_INT64_T, MPI_MAX, set->comm);
    r->device_bytes = bytes[0];
    r->host_bytes = bytes[1];
    return TES_OK;
}

static void report(const tes_replica_set *set, const result *r, FILE *json_file)
{
    const tes_simulation *sim = set->replica->sim;
    const tes_time_per_step time_per_step =
        tes_time_per_step_of(tes_simulation_model(sim)->units, tes_simulation_integrator(sim)->dt);
    const int replicas = set->table.rows, ranks = tes_rank_count(set->comm);
    const double ms_per_step = 1000 * r->seconds / (double)r->steps;
    tes_simulation_describe(sim, stdout);
    fputs("replicas     ", stdout);
    tes_describe_replicas(replicas, ranks, stdout);
    printf("memory       %.1f MB on the device, %.1f MB on the host\n",
           (double)r->device_bytes / 1e6, (double)r->host_bytes / 1e6);
    printf("\n%" PRId64 " steps: %.4f ms per step of all replicas, %.4g %s/day each, %.4g in all\n",
           r->steps, ms_per_step, tes_per_day(time_per_step, r->steps, r->seconds),
           time_per_step.unit, tes_per_day(time_per_step, replicas * r->steps, r->seconds));
    if (!json_file) return;

    tes_run_plan plan = *tes_simulation_plan(sim);
    plan.machine.ranks = ranks;
    tes_json json = tes_start_results(tes_simulation_model(sim), &plan, json_file);
    tes_json_integer(&json, "replicas", replicas);
    tes_add_speed(&json, "", time_per_step, r->steps, r->seconds);
    tes_add_speed(&json, "total_", time_per_step, replicas * r->steps, r->seconds);
    tes_json_integer(&json, "steps", r->steps);
    tes_json_number(&json, "ms_per_step", ms_per_step, 6);
    tes_json_integer(&json, "device_bytes", r->device_bytes);
    tes_json_integer(&json, "host_bytes", r->host_bytes);
    tes_json_end(&json);
}

static tes_status bench(tes_replica_set *set, const tes_request *request, tes_error *err)
{
    TES_TRY(TES_ON_ROOT(set->comm, tes_check_results(request, NULL, err), err));
    TES_TRY(tes_replicas_create(set, err));
    result r = {0};
    TES_TRY(tes_bench_steps(set->replica->sim, request, &r.steps, err));
    tes_exchanger exchanger = tes_exchanger_make(set);
    tes_status status = measure(&exchanger, &r, err);
    tes_exchanger_free(&exchanger);
    tes_output json = {0};
    if (status == TES_OK) status = tes_open_result(set->comm, request->json, &json, err);
    if (status == TES_OK && tes_rank(set->comm) == 0) report(set, &r, json.file);
    return tes_agree(set->comm, tes_output_commit(&json, NULL, status, err), err);
}

tes_status tes_command_bench_replicas(const tes_request *request, tes_error *err)
{
    if (request->timeline || request->options.rehearses)
        return TES_FAIL(err, TES_EINPUT, "--timeline and --rehearse do not go with --replicas");
    const tes_replica_request wanted = {.files = request->files,
                                        .file_count = request->file_count,
                                        .options = &request->options,
                                        .replicas = &request->replicas};
    tes_replica_set set;
    tes_status status = tes_replicas_open(request->comm, &wanted, &set, err);
    if (status == TES_OK) status = bench(&set, request, err);
    tes_replicas_close(&set);
    return status;
}
