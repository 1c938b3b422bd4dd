#include "engine/plan.h"

#include "cli/results.h"
#include "engine/describe.h"
#include "engine/reading.h"

static void print_row(const char *name, tes_range range, double unit, int decimals, FILE *file)
{
    fprintf(file, "%-19s%12.*f%12.*f%12.*f\n", name, decimals, range.mean / unit, decimals,
            range.least / unit, decimals, range.most / unit);
}

static void print_projection(const tes_plan *plan, FILE *file)
{
    const tes_machine *machine = &plan->layout.machine;
    const tes_forecast *forecast = &plan->forecast;
    fprintf(file, "\nA projection, from the measured rates of one %s and these stated links:\n",
            machine->is_gpu ? "H100" : "core");
    for (int kind = 0; kind < TES_LINK_KINDS; kind++) {
        fprintf(file, "%-19s", kind == TES_WITHIN_NODE ? "--node-link" : "--network-link");
        tes_describe_link(&machine->link[kind], file);
        fputc('\n', file);
    }
    fprintf(file, "computing          %.4f ms\n", 1000 * forecast->computing);
    if (plan->layout.exchanges)
        fprintf(file, "halo chain         %.4f ms\nmesh chain         %.4f ms\n",
                1000 * forecast->halo_chain, 1000 * forecast->mesh_chain);
    fprintf(file, "step               %.4f ms", 1000 * forecast->step);
    const tes_stride stride = tes_stride_of(plan->model.units, plan->dt);
    if (plan->dt > 0)
        fprintf(file, ", %.4g %s/day", tes_per_day(stride, 1, forecast->step), stride.unit);
    fprintf(file, "\nefficiency         %.0f%% of one device with a rank's share to itself\n",
            100 * plan->efficiency);
}

static void print_plan(const tes_plan *plan, FILE *file)
{
    tes_describe_system(&plan->model, &plan->layout, file);
    tes_describe_ranks(&plan->layout, file);
    fprintf(file, "\n%-19s%12s%12s%12s\n", "on a rank", "mean", "least", "most");
    print_row("atoms", plan->atoms, 1, 0, file);
    print_row("ghosts", plan->ghosts, 1, 0, file);
    print_row("memory, MB", plan->memory, 1e6, 1, file);
    print_row("bytes per step", plan->bytes, 1, 0, file);
    print_row("messages per step", plan->messages, 1, 1, file);
    print_projection(plan, file);
}

static void write_json(const tes_plan *plan, FILE *file)
{
    tes_begin_json(&plan->model, &plan->layout, file);
    tes_write_json_loads(plan->layout.machine.ranks, plan->atoms, plan->ghosts, plan->bytes,
                         plan->messages, file);
    fprintf(file, "  \"device_bytes\": %.0f,\n", plan->memory.most);
    if (plan->dt > 0)
        tes_write_json_speed("projected_", tes_stride_of(plan->model.units, plan->dt), 1,
                             plan->forecast.step, file);
    fprintf(file, "  \"projected_ms_per_step\": %.6g,\n  \"projected_efficiency\": %.4g\n}\n",
            1000 * plan->forecast.step, plan->efficiency);
}

static tes_status plan_here(const tes_request *request, tes_error *err)
{
    const int ranks = request->ranks ? request->ranks : tes_rank_count(request->comm);
    tes_input input = tes_input_empty();
    tes_plan plan = {0};
    tes_output json = {0};
    tes_status status =
        tes_read_input(request->files, request->file_count, &request->options, &input, err);
    if (status == TES_OK) status = tes_make_plan(&input, &request->options, ranks, &plan, err);
    if (status == TES_OK) status = tes_check_results(request, &plan.model, err);
    if (status == TES_OK) print_plan(&plan, stdout);
    if (status == TES_OK) status = tes_open_result(MPI_COMM_SELF, request->json, &json, err);
    if (status == TES_OK && json.file) write_json(&plan, json.file);
    tes_input_free(&input);
    tes_model_free(&plan.model);
    return tes_output_close(&json, status, err);
}

tes_status tes_command_plan(const tes_request *request, tes_error *err)
{
    return TES_ON_ROOT(request->comm, plan_here(request, err), err);
}
