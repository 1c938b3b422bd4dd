#include "cpu/cpu.h"

#include <stdlib.h>
#include <string.h>

#include "backend/halo_route.h"
#include "cpu/ops.h"
#include "decomp/mpi/collective.h"
#include "decomp/rehearsal/job.h"

typedef struct {
    tes_backend base;
    MPI_Comm comm;
    TES_ARRAY(double) stamps;
    TES_ARRAY(tes_block) downloads;
    tes_interpreter interpreter;
    tes_shared_inboxes inboxes;
} cpu_backend;

tes_shared_inboxes *tes_shared_inboxes_of(tes_backend *backend)
{
    return &((cpu_backend *)backend)->inboxes;
}

tes_interpreter *tes_interpreter_of(tes_backend *backend)
{
    return &((cpu_backend *)backend)->interpreter;
}

static MPI_Comm comm_of(const tes_backend *backend)
{
    return ((const cpu_backend *)backend)->comm;
}

/* New memory is poisoned, since device memory does not start as zeros either. */
static void *allocate(TES_UNUSED tes_backend *backend, size_t bytes)
{
    return memset(tes_reallocate(NULL, bytes, 1), 0xff, bytes);
}

static void release(TES_UNUSED tes_backend *backend, void *data)
{
    free(data);
}

static void zero(TES_UNUSED tes_backend *backend, void *data, size_t bytes)
{
    memset(data, 0, bytes);
}

static void copy(TES_UNUSED tes_backend *backend, void *to, const void *from, size_t bytes)
{
    if (bytes > 0) memcpy(to, from, bytes);
}

static void start_download(tes_backend *backend, tes_download *download, const void *from,
                           size_t bytes)
{
    cpu_backend *cpu = (cpu_backend *)backend;
    if (download->number == 0) {
        TES_APPEND(cpu->downloads, (tes_block){0});
        download->number = (int)cpu->downloads.count;
    }
    tes_block *block = &cpu->downloads.at[download->number - 1];
    *block = (tes_block){memcpy(tes_reallocate(block->data, bytes, 1), from, bytes), bytes};
}

static const void *finish_download(tes_backend *backend, tes_download download)
{
    return ((cpu_backend *)backend)->downloads.at[download.number - 1].data;
}

typedef struct {
    uint64_t key;
    int32_t index;
} sort_item;

static int by_key_then_index(const void *a, const void *b)
{
    const sort_item *left = a, *right = b;
    if (left->key != right->key) return left->key < right->key ? -1 : 1;
    return left->index - right->index;
}

static void sort(TES_UNUSED tes_backend *backend, const tes_sorting *sorting, int count, int bits)
{
    const uint64_t mask = bits < 64 ? ((uint64_t)1 << bits) - 1 : UINT64_MAX;
    sort_item *items = tes_allocate((size_t)count, sizeof *items);
    for (int k = 0; k < count; k++) items[k] = (sort_item){sorting->key[k] & mask, k};
    qsort(items, (size_t)count, sizeof *items, by_key_then_index);
    for (int k = 0; k < count; k++) {
        sorting->sorted_key[k] = sorting->key[items[k].index];
        sorting->sorted_value[k] = sorting->value[items[k].index];
    }
    free(items);
}

static void scan(TES_UNUSED tes_backend *backend, int32_t *values, int count)
{
    uint32_t total = 0;
    for (int k = 0; k < count; k++) {
        const uint32_t value = (uint32_t)values[k];
        values[k] = (int32_t)total;
        total += value;
    }
}

static void exchange(tes_backend *backend, const tes_messages *sends, const tes_messages *receives)
{
    tes_host_exchange(comm_of(backend), sends, receives);
}

static void sum(tes_backend *backend, const void *from, void *to, int count,
                TES_UNUSED size_t real_bytes)
{
    MPI_Allreduce(from == to ? MPI_IN_PLACE : from, to, count, MPI_DOUBLE, MPI_SUM,
                  comm_of(backend));
}

static void begin_transfer(tes_backend *backend, const tes_transfer_time *time)
{
    tes_begin_host_transfer(backend->rehearsal, time);
}

static void end_transfer(tes_backend *backend, const tes_copies *copies)
{
    tes_end_host_transfer(backend->rehearsal, copies);
}

/* The CPU does work as it is queued, so no stream has to wait for another. */
static void order(TES_UNUSED tes_backend *backend, TES_UNUSED tes_stream_id waiter,
                  TES_UNUSED tes_stream_id other)
{
}

static void do_nothing(TES_UNUSED tes_backend *backend)
{
}

static void stamp(tes_backend *backend, int number)
{
    cpu_backend *cpu = (cpu_backend *)backend;
    while (cpu->stamps.count <= number) TES_APPEND(cpu->stamps, 0);
    cpu->stamps.at[number] = MPI_Wtime();
}

static double stamped(tes_backend *backend, int number)
{
    const double *stamps = ((cpu_backend *)backend)->stamps.at;
    return stamps[number] - stamps[0];
}

static void run_foreign(TES_UNUSED tes_backend *backend, TES_UNUSED bool is_default_stream,
                        void (*work)(void *, void *), void *context)
{
    work(context, NULL);
}

static void *allocate_mapped(TES_UNUSED tes_backend *backend, size_t bytes)
{
    return tes_allocate(bytes, 1);
}

static void run_on_host(TES_UNUSED tes_backend *backend, void (*work)(const void *),
                        const void *args, TES_UNUSED size_t bytes)
{
    work(args);
}

static void await_counter(TES_UNUSED tes_backend *backend, const uint64_t *counter, uint64_t value)
{
    if (*counter != value) tes_abort("bug: the host waits for a pass that was not queued");
}

static void destroy(tes_backend *backend)
{
    cpu_backend *cpu = (cpu_backend *)backend;
    for (int64_t k = 0; k < cpu->downloads.count; k++) free(cpu->downloads.at[k].data);
    free(cpu->downloads.at);
    free(cpu->stamps.at);
    free(backend);
}

static const tes_backend_ops OPS = {
    .allocate = allocate,
    .release = release,
    .zero = zero,
    .copy = copy,
    .start_download = start_download,
    .finish_download = finish_download,
    .each = tes_each_cpu,
    .each_counted = tes_each_counted_cpu,
    .sort = sort,
    .scan = scan,
    .exchange = exchange,
    .sum = sum,
    .map_inboxes = tes_map_inboxes_cpu,
    .unmap_inboxes = tes_unmap_inboxes_cpu,
    .exchange_directly = tes_exchange_directly_cpu,
    .begin_transfer = begin_transfer,
    .end_transfer = end_transfer,
    .halo_forward = tes_halo_forward_by_messages,
    .halo_reverse = tes_halo_reverse_by_messages,
    .build_list = tes_build_list_cpu,
    .prune_list = tes_prune_list_cpu,
    .pairs = tes_pairs_cpu,
    .prepare_formulae = tes_prepare_formulae_cpu,
    .formulae = tes_formulae_cpu,
    .prepare_schemes = tes_prepare_schemes_cpu,
    .scheme_kernel = tes_scheme_kernel_cpu,
    .gb = tes_gb_cpu,
    .ellipsoids = tes_ellipsoids_cpu,
    .spread = tes_spread_cpu,
    .gather = tes_gather_cpu,
    .resample = tes_resample_cpu,
    .fft_create = tes_fft_create_cpu,
    .fft = tes_fft_cpu,
    .fft_destroy = tes_fft_destroy_cpu,
    .advance = tes_advance_cpu,
    .solve_patches = tes_solve_patches_cpu,
    .order = order,
    .finish = do_nothing,
    .stamp = stamp,
    .stamped = stamped,
    .run_foreign = run_foreign,
    .allocate_mapped = allocate_mapped,
    .release_mapped = release,
    .run_on_host = run_on_host,
    .await_counter = await_counter,
    .attach = do_nothing,
    .destroy = destroy,
};

tes_backend *tes_cpu_create(MPI_Comm comm)
{
    cpu_backend *cpu = tes_allocate(1, sizeof *cpu);
    cpu->base =
        (tes_backend){.ops = &OPS, .device = -1, .hardware = "CPU", .real_bytes = sizeof(double)};
    cpu->comm = comm;
    return &cpu->base;
}
