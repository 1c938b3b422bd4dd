#include "cli/results.h"

#include <inttypes.h>
#include <sys/stat.h>

static bool same_file(const char *a, const char *b)
{
    struct stat left, right;
    return stat(a, &left) == 0 && stat(b, &right) == 0 && left.st_dev == right.st_dev &&
           left.st_ino == right.st_ino && S_ISREG(left.st_mode);
}

static tes_status open_here(const tes_request *request, const char *path, tes_output *output,
                            tes_error *err)
{
    for (int k = 0; k < request->file_count; k++)
        if (same_file(path, request->files[k]))
            return TES_FAIL(err, TES_EINPUT, "%.900s is an input file; write the results elsewhere",
                            path);
    TES_TRY(tes_output_open(output, NULL, path, err));
    if (request->json && request->forces && same_file(request->json, request->forces))
        return TES_FAIL(err, TES_EINPUT, "--json and --forces name the same file");
    return TES_OK;
}

tes_status tes_open_result(const tes_simulation *sim, const tes_request *request, const char *path,
                           tes_output *output, tes_error *err)
{
    MPI_Comm comm = tes_simulation_comm(sim);
    const bool writes = path && tes_rank(comm) == 0;
    return tes_agree(comm, writes ? open_here(request, path, output, err) : TES_OK, err);
}

void tes_begin_json(const tes_simulation *sim, FILE *file)
{
    fprintf(file, "{\n  \"atoms\": %" PRId64 ",\n  \"ranks\": %d,\n  \"device\": \"%s\",\n",
            tes_simulation_model(sim)->atoms, tes_rank_count(tes_simulation_comm(sim)),
            tes_simulation_backend(sim)->is_gpu ? "gpu" : "cpu");
}
