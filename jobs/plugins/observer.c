/* A plug-in that writes some fields of all particles every so many steps:
 *
 *     tessera run ... --plugin libobserver.so --plugin-arguments "1000 ids,positions seen.txt"
 *
 * A line has the step, and then one particle's values in the order of COLUMNS. The file follows the
 * run when that goes back, or goes on from a checkpoint. */
#include <errno.h>
#include <inttypes.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <tessera/plugin.h>
#include <unistd.h>
#if WITH_CUDA
#include <cuda_runtime_api.h>
#endif

typedef struct {
    const char *name;
    uint32_t field;
    int width;
} column;

static const column COLUMNS[] = {{"ids", TES_FIELD_IDS, 1},
                                 {"positions", TES_FIELD_POSITIONS, 3},
                                 {"velocities", TES_FIELD_VELOCITIES, 3},
                                 {"charges", TES_FIELD_CHARGES, 1},
                                 {"masses", TES_FIELD_MASSES, 1},
                                 {"orientations", TES_FIELD_ORIENTATIONS, 4}};
enum { COLUMN_COUNT = sizeof COLUMNS / sizeof *COLUMNS };

/* A host copy of any column. */
typedef union {
    int64_t id;
    double real;
} number;

typedef struct {
    tes_plugin plugin;
    int64_t every;
    const char *path;
    MPI_Comm comm;
    int64_t bytes, kept_bytes; /* The file's size, and what of it stands for good. */
    int64_t last_step;         /* Of the frames that await a review. */
} observer;

static tes_status fail(tes_error *err, tes_status status, const char *subject, const char *message)
{
    snprintf(err->message, sizeof err->message, "%.900s: %s", subject, message);
    return status;
}

static tes_status start(void *data, const tes_host *host, tes_error *err)
{
    ((observer *)data)->comm = MPI_Comm_f2c(host->communicator);
    return host->gpu >= 0 && !WITH_CUDA
               ? fail(err, TES_EDEVICE, "the GPU", "it was built without CUDA")
               : TES_OK;
}

static number *fetch(const tes_particles *p, const void *array, int width)
{
    const size_t bytes = (size_t)p->count * (size_t)width * sizeof(number);
    number *copy = malloc(bytes + 1);
    if (copy && !p->stream) memcpy(copy, array, bytes);
#if WITH_CUDA
    if (copy && p->stream &&
        (cudaMemcpyAsync(copy, array, bytes, cudaMemcpyDeviceToHost, p->stream) != cudaSuccess ||
         cudaStreamSynchronize(p->stream) != cudaSuccess)) {
        free(copy);
        return NULL;
    }
#endif
    return copy;
}

/* Says whether it could fetch them. */
static int write_lines(const tes_particles *p, FILE *file)
{
    const void *const arrays[] = {p->ids,     p->positions, p->velocities,
                                  p->charges, p->masses,    p->orientations};
    number *values[COLUMN_COUNT];
    int has_all = 1;
    for (int c = 0; c < COLUMN_COUNT; c++) {
        values[c] = arrays[c] ? fetch(p, arrays[c], COLUMNS[c].width) : NULL;
        has_all &= !arrays[c] || values[c];
    }
    for (int64_t i = 0; i < p->count && has_all; i++) {
        fprintf(file, "%" PRId64, p->now.step);
        if (values[0]) fprintf(file, " %" PRId64, values[0][i].id);
        for (int c = 1; c < COLUMN_COUNT; c++)
            for (int k = 0; values[c] && k < COLUMNS[c].width; k++)
                fprintf(file, " %.17g", values[c][i * COLUMNS[c].width + k].real);
        fputc('\n', file);
    }
    for (int c = 0; c < COLUMN_COUNT; c++) free(values[c]);
    return has_all;
}

static tes_status append(observer *own, const tes_particles *particles, tes_error *err)
{
    FILE *file = fopen(own->path, "a");
    if (!file) return fail(err, TES_EIO, own->path, strerror(errno));
    int is_written = ftruncate(fileno(file), own->bytes) == 0;
    const int has_all = write_lines(particles, file);
    is_written &= fflush(file) == 0;
    own->bytes = lseek(fileno(file), 0, SEEK_END);
    is_written &= fclose(file) == 0;
    if (!has_all) return fail(err, TES_EDEVICE, own->path, "cannot copy the particles");
    return is_written ? TES_OK : fail(err, TES_EIO, own->path, strerror(errno));
}

/* The ranks write in turn. One that fails still has to pass the turn on. */
static tes_status apply(void *data, const tes_particles *particles, tes_error *err)
{
    observer *own = data;
    if (!particles->is_step || particles->now.step % own->every != 0) return TES_OK;
    int rank, ranks;
    MPI_Comm_rank(own->comm, &rank);
    MPI_Comm_size(own->comm, &ranks);
    tes_status status = TES_OK;
    for (int turn = 0; turn < ranks; turn++) {
        if (turn == rank) status = append(own, particles, err);
        MPI_Bcast(&own->bytes, 1, MPI_INT64_T, turn, own->comm);
    }
    own->last_step = particles->now.step;
    return status;
}

/* The steps since the last review stand or fall together. */
static tes_status review(void *data, int64_t step, tes_error *err)
{
    observer *own = data;
    if (own->last_step < step) own->kept_bytes = own->bytes;
    if (own->bytes == own->kept_bytes) return TES_OK;
    own->bytes = own->kept_bytes;
    return truncate(own->path, own->bytes) == 0 ? TES_OK
                                                : fail(err, TES_EIO, own->path, strerror(errno));
}

static tes_status save(void *data, const void **bytes, size_t *count, tes_error *err)
{
    (void)err;
    *bytes = &((observer *)data)->kept_bytes;
    *count = sizeof(int64_t);
    return TES_OK;
}

static tes_status load(void *data, const void *bytes, size_t count, tes_error *err)
{
    observer *own = data;
    struct stat found;
    const int64_t size = count == sizeof size ? *(const int64_t *)bytes : -1;
    if (size < 0 || (size > 0 && (stat(own->path, &found) != 0 || found.st_size < size)))
        return fail(err, TES_EINPUT, own->path, "it is shorter than at the checkpoint");
    own->bytes = own->kept_bytes = size;
    return TES_OK;
}

/* Moves on past the names, and gives 0 for one that is not known. */
static uint32_t read_fields(const char **text)
{
    uint32_t fields = 0;
    do {
        const char *name = ++*text;
        const size_t length = strcspn(name, ", ");
        int c = 0;
        while (c < COLUMN_COUNT &&
               (strncmp(name, COLUMNS[c].name, length) != 0 || COLUMNS[c].name[length]))
            c++;
        if (c == COLUMN_COUNT) return 0;
        fields |= COLUMNS[c].field;
        *text += length;
    } while (**text == ',');
    return fields;
}

tes_status tes_plugin_open(const char *arguments, const tes_plugin **out, tes_error *err)
{
    char *end;
    const int64_t every = strtoll(arguments, &end, 10);
    const char *rest = end;
    const uint32_t fields = *rest == ' ' ? read_fields(&rest) : 0;
    if (every < 1 || !fields || *rest != ' ')
        return fail(err, TES_EINPUT, "--plugin-arguments",
                    "write them as \"1000 ids,positions seen.txt\"");
    observer *own = malloc(sizeof *own);
    if (!own) return fail(err, TES_EDEVICE, "malloc", "out of memory");
    *own = (observer){.plugin = {.version = TES_PLUGIN_VERSION,
                                 .name = "Observer",
                                 .data = own,
                                 .fields = fields,
                                 .start = start,
                                 .apply = apply,
                                 .review = review,
                                 .save = save,
                                 .load = load,
                                 .close = free},
                      .every = every,
                      .path = rest + 1};
    *out = &own->plugin;
    return TES_OK;
}
