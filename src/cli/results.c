#include "cli/results.h"

#include <inttypes.h>
#include <sys/stat.h>

static bool same_file(const char *a, const char *b)
{
    struct stat left, right;
    return stat(a, &left) == 0 && stat(b, &right) == 0 && left.st_dev == right.st_dev &&
           left.st_ino == right.st_ino && S_ISREG(left.st_mode);
}

static tes_status check_here(const tes_request *request, const char *path, tes_error *err)
{
    bool is_input = request->data_file && same_file(path, request->data_file);
    for (int k = 0; k < request->file_count; k++)
        is_input |= same_file(path, request->files[k].name);
    if (is_input)
        return TES_FAIL(err, TES_EINPUT, "%.900s is an input file; write the results elsewhere",
                        path);
    const bool existed = tes_file_exists(NULL, path);
    TES_TRY(tes_touch(path, err));
    const char *const results[] = {request->json, request->forces, request->charge_derivatives,
                                   request->command == TES_MINIMIZE ? request->out : NULL};
    int uses = 0;
    for (int k = 0; k < TES_COUNT_OF(results); k++)
        uses += results[k] && same_file(path, results[k]);
    if (!existed) remove(path);
    return uses > 1 ? TES_FAIL(err, TES_EINPUT, "two options name the same file, %.900s", path)
                    : TES_OK;
}

tes_status tes_check_result(MPI_Comm comm, const tes_request *request, const char *path,
                            tes_error *err)
{
    return tes_agree(comm, path && tes_rank(comm) == 0 ? check_here(request, path, err) : TES_OK,
                     err);
}

tes_status tes_open_result(MPI_Comm comm, const tes_request *request, const char *path,
                           tes_output *output, tes_error *err)
{
    TES_TRY(tes_check_result(comm, request, path, err));
    return tes_agree(
        comm, path && tes_rank(comm) == 0 ? tes_output_open(output, NULL, path, err) : TES_OK, err);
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
