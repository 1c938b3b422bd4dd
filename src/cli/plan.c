#include "plan/projection.h"

#include "cli/results.h"
#include "engine/report/describe.h"
#include "run/replicas/log.h"
#include "setup/reading.h"

static void print_row(const char *name, tes_range range, double unit, int decimals, FILE *file)
{
    fprintf(file, "%-19s%12.*f%12.*f%12.*f\n", name, decimals, range.mean / unit, decimals,
            range.least / unit, decimals, range.most / unit);
}

static void print_projection(const tes_projection *projection, FILE *file)
{
    const tes_machine *machine = &projection->plan.machine;
    const tes_step_cost *cost = &projection->cost;
    fprintf(file, "\nA projection, from the measured rates of one %s and these stated links:\n",
            machine->is_gpu ? "H100" : "core");
    for (int kind = 0; kind < TES_LINK_KINDS; kind++) {
        fprintf(file, "%-19s", kind == TES_WITHIN_NODE ? "--node-link" : "--network-link");
        tes_describe_link(&machine->link[kind], file);
        fputc('\n', file);
    }
    fprintf(file, "computing          %.4f ms\n", 1000 * cost->computing);
    if (projection->plan.exchanges)
        fprintf(file, "halo chain         %.4f ms\nmesh chain         %.4f ms\n",
                1000 * cost->halo_chain, 1000 * cost->mesh_chain);
    fprintf(file, "step               %.4f ms", 1000 * cost->step);
    const tes_time_per_step time_per_step =
        tes_time_per_step_of(projection->model.units, projection->dt);
    if (projection->dt > 0)
        fprintf(file, ", %.4g %s/day", tes_per_day(time_per_step, 1, cost->step),
                time_per_step.unit);
    fprintf(file, "\nefficiency         %.0f%% of one device with a rank's share to itself\n",
            100 * projection->efficiency);
}

static void print_plan(const tes_projection *projection, FILE *file)
{
    tes_describe_system(&projection->model, &projection->plan, file);
    tes_describe_ranks(&projection->plan, file);
    fprintf(file, "\n%-19s%12s%12s%12s\n", "on a rank", "mean", "least", "most");
    print_row("atoms", projection->atoms, 1, 0, file);
    print_row("ghosts", projection->ghosts, 1, 0, file);
    print_row("memory, MB", projection->memory, 1e6, 1, file);
    const double nccl = projection->nccl_memory;
    if (nccl > 0) print_row("  of that, NCCL's", (tes_range){nccl, nccl, nccl}, 1e6, 1, file);
    print_row("bytes per step", projection->bytes, 1, 0, file);
    print_row("messages per step", projection->messages, 1, 1, file);
    print_projection(projection, file);
}

/* A job of replicas is as slow as the rank with the most, or as the replica with the fewest ranks.
 */
typedef struct {
    int replicas, ranks; /* No replicas for a lone simulation. */
    int most_on_a_rank;
    double step, memory;
} replica_job;

static void print_replicas(const tes_projection *projection, const replica_job *job, FILE *file)
{
    fprintf(file, "\nThat is one replica alone. For them all:\n%-19s", "replicas");
    tes_describe_replicas(job->replicas, job->ranks, file);
    fprintf(file, "memory on a rank   %.1f MB\nstep of all        %.4f ms", job->memory / 1e6,
            1000 * job->step);
    const tes_time_per_step time = tes_time_per_step_of(projection->model.units, projection->dt);
    if (projection->dt > 0)
        fprintf(file, ", %.4g %s/day each and %.4g together", tes_per_day(time, 1, job->step),
                time.unit, tes_per_day(time, job->replicas, job->step));
    fputc('\n', file);
}

static void write_json(const tes_projection *projection, const replica_job *job, FILE *file)
{
    tes_json json = tes_start_results(&projection->model, &projection->plan, file);
    tes_add_loads(&json, projection->plan.machine.ranks, projection->atoms, projection->ghosts,
                  projection->bytes, projection->messages);
    tes_json_fixed(&json, "device_bytes", job->memory, 0);
    tes_json_fixed(&json, "nccl_bytes", projection->nccl_memory, 0);
    if (projection->dt > 0)
        tes_add_speed(&json, "projected_",
                      tes_time_per_step_of(projection->model.units, projection->dt), 1, job->step);
    tes_json_number(&json, "projected_ms_per_step", 1000 * job->step, 6);
    if (job->replicas) tes_json_integer(&json, "replicas", job->replicas);
    tes_json_number(&json, "projected_efficiency", projection->efficiency, 4);
    tes_json_end(&json);
}

/* Plans the first replica, with its row of the table. */
static tes_status project_replica(const tes_request *request, replica_job *job,
                                  tes_projection *projection, tes_error *err)
{
    const tes_replica_request asked = {request->files, request->file_count, &request->options,
                                       &request->replicas, .is_only_planned = true};
    tes_replica_set set;
    tes_status status = tes_replicas_open(MPI_COMM_SELF, &asked, &set, err);
    tes_activity_begin(request->options.activity, "planning the job");
    if (status == TES_OK) {
        job->replicas = set.table.rows;
        job->most_on_a_rank = (job->replicas + job->ranks - 1) / job->ranks;
        status = tes_make_projection(&set.input, &set.replica->options,
                                     tes_max(job->ranks / job->replicas, 1), projection, err);
    }
    tes_replicas_close(&set);
    return status;
}

static tes_status project_alone(const tes_request *request, int ranks, tes_projection *projection,
                                tes_error *err)
{
    tes_input input = tes_input_empty();
    tes_status status = tes_load_input(MPI_COMM_SELF, request->files, request->file_count,
                                       &request->options, &input, err);
    tes_activity_begin(request->options.activity, "planning the job");
    if (status == TES_OK)
        status = tes_make_projection(&input, &request->options, ranks, projection, err);
    tes_input_free(&input);
    return status;
}

static tes_status plan_here(const tes_request *request, tes_error *err)
{
    replica_job job = {.ranks = request->ranks ? request->ranks : tes_rank_count(request->comm),
                       .most_on_a_rank = 1};
    tes_projection projection = {0};
    tes_output json = {0};
    tes_status status = tes_has_replicas(&request->replicas)
                            ? project_replica(request, &job, &projection, err)
                            : project_alone(request, job.ranks, &projection, err);
    tes_activity_end(request->options.activity);
    job.step = tes_estimate_shared_step(&projection.plan, projection.cost, job.most_on_a_rank);
    job.memory = job.most_on_a_rank * projection.memory.most;
    if (status == TES_OK) status = tes_check_results(request, &projection.model, err);
    if (status == TES_OK) print_plan(&projection, stdout);
    if (status == TES_OK && job.replicas) print_replicas(&projection, &job, stdout);
    if (status == TES_OK) status = tes_open_result(MPI_COMM_SELF, request->json, &json, err);
    if (status == TES_OK && json.file) write_json(&projection, &job, json.file);
    tes_model_free(&projection.model);
    return tes_output_commit(&json, NULL, status, err);
}

tes_status tes_command_plan(const tes_request *request, tes_error *err)
{
    return TES_ON_ROOT(request->comm, plan_here(request, err), err);
}
