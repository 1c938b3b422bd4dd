#include "cli/results.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "model/lammps_notes.h"

/* False if either is NULL. */
static bool same_file(const char *a, const char *b)
{
    struct stat left, right;
    return a && b && stat(a, &left) == 0 && stat(b, &right) == 0 && left.st_dev == right.st_dev &&
           left.st_ino == right.st_ino && S_ISREG(left.st_mode);
}

static bool is_input(const tes_request *request, const char *data_file, const char *path)
{
    bool found = same_file(path, data_file) || same_file(path, request->options.states);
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
    return file && fclose(file) == 0 ? TES_OK : tes_cannot_write(path, err);
}

tes_status tes_check_results(const tes_request *request, const tes_model *model, tes_error *err)
{
    const char *const path[] = {request->json, request->forces, request->charge_derivatives,
                                request->per_particle,
                                request->command == TES_MINIMIZE ? request->out : NULL};
    const char *data_file = model && model->lammps ? model->lammps->data_path : NULL;
    bool is_new[TES_COUNT_OF(path)] = {false};
    tes_status status = TES_OK;
    for (int k = 0; k < TES_COUNT_OF(path) && status == TES_OK; k++) {
        if (!path[k]) continue;
        if (is_input(request, data_file, path[k]))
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
    return TES_ON_ROOT(comm, path ? tes_output_open(output, NULL, path, err) : TES_OK, err);
}

void tes_write_json_string(FILE *file, const char *text)
{
    fputc('"', file);
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        if (*c == '"' || *c == '\\' || *c < ' ')
            fprintf(file, "\\u%04x", *c);
        else
            fputc(*c, file);
    }
    fputc('"', file);
}

static void write_triple(const char *key, const int triple[3], FILE *file)
{
    fprintf(file, "  \"%s\": [%d, %d, %d],\n", key, triple[0], triple[1], triple[2]);
}

void tes_begin_json(const tes_model *model, const tes_layout *layout, FILE *file)
{
    const tes_machine *machine = &layout->machine;
    fprintf(file, "{\n  \"atoms\": %" PRId64 ",\n  \"ranks\": %d,\n  \"device\": \"%s\",\n",
            model->atoms, machine->ranks, machine->is_gpu ? "gpu" : "cpu");
    if (tes_is_lammps(model->units))
        fprintf(file, "  \"units\": \"%s\",\n", tes_units_of(model->units).name.style);
    fprintf(file, "  \"ranks_per_node\": %d,\n", machine->per_node);
    write_triple("rank_grid", layout->grid.bricks, file);
    if (layout->meshes == 0) return;
    write_triple("mesh_grid", layout->scheme[0].size, file);
    fprintf(file, "  \"mesh_strategy\": \"%s\",\n  \"slabs\": %d,\n",
            layout->slabs ? "slabs" : "replicated", layout->slabs);
}

void tes_write_json_speed(const char *prefix, tes_stride stride, int64_t steps, double seconds,
                          FILE *file)
{
    if (!stride.is_ns) fprintf(file, "  \"%sns_per_day\": null,\n", prefix);
    fprintf(file, "  \"%s%s_per_day\": %.6g,\n", prefix, stride.unit,
            tes_per_day(stride, steps, seconds));
}

void tes_write_json_loads(int ranks, tes_range atoms, tes_range ghosts, tes_range bytes,
                          tes_range messages, FILE *file)
{
    fprintf(file, "  \"most_atoms\": %.0f,\n  \"most_ghosts\": %.0f,\n", atoms.most, ghosts.most);
    fprintf(file, "  \"bytes_per_step\": %.0f,\n  \"messages_per_step\": %.10g,\n",
            ranks * bytes.mean, ranks * messages.mean);
}
