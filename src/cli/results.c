#include "cli/results.h"

#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

#include "setup/dialect.h"

/* Whether two paths name one regular file. False if either is NULL. */
static bool same_file(const char *a, const char *b)
{
    struct stat left, right;
    return a && b && stat(a, &left) == 0 && stat(b, &right) == 0 && left.st_dev == right.st_dev &&
           left.st_ino == right.st_ino && S_ISREG(left.st_mode);
}

static bool is_input(const tes_request *request, const char *included, const char *path)
{
    bool found = same_file(path, included) || same_file(path, request->options.states) ||
                 same_file(path, request->plugins.plumed.input) ||
                 same_file(path, request->options.restraint_positions);
    for (int k = 0; k < request->file_count; k++) found |= same_file(path, request->files[k].name);
    for (int64_t k = 0; k < request->plugins.entries.count; k++)
        found |= same_file(path, request->plugins.entries.at[k].path);
    return found;
}

/* Makes an empty file where there is none, and stores whether the name is new. */
static tes_status touch(const char *path, bool *is_new, tes_error *err)
{
    struct stat found; /* Closing a pipe would end it for its reader. */
    if (stat(path, &found) == 0 && S_ISFIFO(found.st_mode)) return TES_OK;
    const bool had_name = lstat(path, &found) == 0;
    FILE *file = fopen(path, "ab");
    *is_new = file && !had_name;
    if (!file || fclose(file) != 0) return tes_cannot_write(path, err);
    if (lstat(path, &found) != 0 || !S_ISREG(found.st_mode)) return TES_OK;
    char copy[PATH_MAX]; /* A temporary file in its folder will replace it. */
    return tes_join_path(copy, NULL, path) && access(dirname(copy), W_OK) == 0
               ? TES_OK
               : tes_cannot_write(path, err);
}

tes_status tes_check_results(const tes_request *request, const tes_model *model, tes_error *err)
{
    const char *const path[] = {request->json, request->forces, request->charge_derivatives,
                                request->per_particle,
                                request->command == TES_MINIMIZE ? request->out : NULL};
    const char *included = model ? tes_included_path(model) : NULL;
    bool is_new[TES_COUNT_OF(path)] = {false};
    tes_status status = TES_OK;
    for (int k = 0; k < TES_COUNT_OF(path) && status == TES_OK; k++) {
        if (!path[k]) continue;
        if (is_input(request, included, path[k]))
            status = TES_FAIL(err, TES_EINPUT,
                              "%.900s is an input file; write the results elsewhere", path[k]);
        else
            status = touch(path[k], &is_new[k], err);
        for (int other = 0; other < k; other++)
            if (same_file(path[k], path[other]))
                status =
                    TES_FAIL(err, TES_EINPUT, "two options name the same file, %.900s", path[k]);
    }
    for (int k = 0; k < TES_COUNT_OF(path); k++)
        if (is_new[k]) remove(path[k]);
    return status;
}

tes_status tes_open_result(MPI_Comm comm, const char *path, tes_output *output, tes_error *err)
{
    return TES_ON_ROOT(comm, path ? tes_output_replace(output, path, err) : TES_OK, err);
}

static void add_triple(tes_json *json, const char *key, const int triple[3])
{
    tes_json_array(json, key, TES_JSON_ONE_LINE);
    for (int axis = 0; axis < 3; axis++) tes_json_integer(json, NULL, triple[axis]);
    tes_json_end(json);
}

tes_json tes_start_results(const tes_model *model, const tes_run_plan *plan, FILE *file)
{
    const tes_machine *machine = &plan->machine;
    tes_json json = tes_json_start(file);
    tes_json_integer(&json, "atoms", model->atoms);
    tes_json_integer(&json, "ranks", machine->ranks);
    tes_json_string(&json, "device", machine->is_gpu ? "gpu" : "cpu");
    if (tes_dialect_of(model->dialect)->chooses_units)
        tes_json_string(&json, "units", tes_units_of(model->units).name.style);
    tes_json_integer(&json, "ranks_per_node", machine->per_node);
    add_triple(&json, "rank_grid", plan->grid.bricks);
    const char *transport = tes_plan_transport_name(plan);
    if (transport) tes_json_string(&json, "transport", transport);
    if (plan->meshes == 0) return json;
    add_triple(&json, "mesh_grid", plan->ewald[0].size);
    if (plan->ewald[0].greens_function.kind != TES_DISPERSION)
        tes_json_number(&json, "coulomb_cutoff", sqrt(plan->ewald[0].split.cutoff_squared.wide), 6);
    tes_json_string(&json, "mesh_strategy", tes_strategy_name(tes_plan_mesh_strategy(plan)));
    tes_json_integer(&json, "slabs", plan->slabs);
    tes_json_integer(&json, "mesh_levels", tes_max(plan->ewald[0].levels.count, 1));
    return json;
}

void tes_add_speed(tes_json *json, const char *prefix, tes_time_per_step time_per_step,
                   int64_t steps, double seconds)
{
    char key[64];
    if (!time_per_step.is_ns) {
        snprintf(key, sizeof key, "%sns_per_day", prefix);
        tes_json_null(json, key);
    }
    snprintf(key, sizeof key, "%s%s_per_day", prefix, time_per_step.unit);
    tes_json_number(json, key, tes_per_day(time_per_step, steps, seconds), 6);
}

void tes_add_loads(tes_json *json, int ranks, tes_range atoms, tes_range ghosts, tes_range bytes,
                   tes_range messages)
{
    tes_json_fixed(json, "most_atoms", atoms.most, 0);
    tes_json_fixed(json, "most_ghosts", ghosts.most, 0);
    tes_json_fixed(json, "bytes_per_step", ranks * bytes.mean, 0);
    tes_json_number(json, "messages_per_step", ranks * messages.mean, 10);
}
