/* The GPU back end's table: memory and streams, and the calls to the launchers. */
#include <stdlib.h>

#include "backend/halo_route.h"
#include "gpu/context.h"

#define LAUNCH(launcher, ...)                          \
    do {                                               \
        launcher(tes_queue_of(backend), __VA_ARGS__);  \
        tes_check_cuda(cudaGetLastError(), #launcher); \
    } while (0)

tes_queue tes_queue_of(const tes_backend *backend)
{
    const tes_gpu *gpu = (const tes_gpu *)backend;
    return (tes_queue){gpu->stream[backend->stream_id], backend->real_bytes == sizeof(double),
                       gpu->limbs[backend->stream_id], gpu->dependent_launches, gpu->is_shared};
}

static void *allocate(tes_backend *backend, size_t bytes)
{
    void *data = NULL;
    const cudaError_t result = cudaMalloc(&data, bytes);
    if (result == cudaErrorMemoryAllocation)
        tes_abort("the %s is out of memory: %.0f MB more are needed beside %.0f MB; use more GPUs",
                  backend->hardware, (double)bytes / 1e6, (double)backend->bytes / 1e6);
    tes_check_cuda(result, "cudaMalloc");
    return data;
}

static void finish(tes_backend *backend)
{
    const cudaError_t result = cudaStreamSynchronize(tes_queue_of(backend).stream);
    tes_end_job_on_direct_fault(backend->direct);
    tes_check_cuda(result, "cudaStreamSynchronize");
}

void tes_finish_streams(const tes_gpu *gpu)
{
    for (int stream_id = 0; stream_id < gpu->own_streams; stream_id++)
        TES_CUDA(cudaStreamSynchronize(gpu->stream[stream_id]));
}

static void release(tes_backend *backend, void *data)
{
    tes_finish_streams((const tes_gpu *)backend);
    TES_CUDA(cudaFree(data));
}

/* In a graph, CUDA's own memset would wait for the pair kernel, whatever its stream's priority. */
static void zero(tes_backend *backend, void *data, size_t bytes)
{
    if (bytes > 0) LAUNCH(tes_launch_zero, data, bytes);
}

static bool is_on_host(const void *data)
{
    struct cudaPointerAttributes attributes;
    TES_CUDA(cudaPointerGetAttributes(&attributes, data));
    return attributes.type != cudaMemoryTypeDevice;
}

/* CUDA does not promise to have read even a pageable source by the time the call returns. */
static void copy(tes_backend *backend, void *to, const void *from, size_t bytes)
{
    if (bytes == 0) return;
    TES_CUDA(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, tes_queue_of(backend).stream));
    if (is_on_host(to) || is_on_host(from)) finish(backend);
}

static void each_counted(tes_backend *backend, tes_pass pass, const tes_view *view,
                         const void *args, tes_item_count count, double *totals)
{
    LAUNCH(tes_launch_each, pass, view, args, count, totals);
}

static void each(tes_backend *backend, tes_pass pass, const tes_view *view, const void *args,
                 int count, double *totals)
{
    each_counted(backend, pass, view, args, (tes_item_count){count, NULL}, totals);
}

static void sort(tes_backend *backend, const tes_sorting *sorting, int count, int bits)
{
    tes_gpu *gpu = (tes_gpu *)backend;
    size_t bytes = 0;
    TES_CUDA(tes_launch_sort(tes_queue_of(backend), NULL, &bytes, sorting, count, bits));
    gpu->work = tes_reserve(backend, gpu->work, bytes);
    TES_CUDA(tes_launch_sort(tes_queue_of(backend), gpu->work, &bytes, sorting, count, bits));
}

static void scan(tes_backend *backend, int32_t *values, int count)
{
    tes_gpu *gpu = (tes_gpu *)backend;
    size_t bytes = 0;
    TES_CUDA(tes_launch_scan(tes_queue_of(backend), NULL, &bytes, values, count));
    gpu->work = tes_reserve(backend, gpu->work, bytes);
    TES_CUDA(tes_launch_scan(tes_queue_of(backend), gpu->work, &bytes, values, count));
}

static void build_list(tes_backend *backend, const tes_view *view, const tes_search *search,
                       const tes_pair_list *list)
{
    LAUNCH(tes_launch_build_list, view, search, list);
}

static void prune_list(tes_backend *backend, const tes_view *view, const tes_pair_list *list)
{
    tes_swap_with_green_stream((tes_gpu *)backend);
    LAUNCH(tes_launch_prune_list, view, list);
    tes_swap_with_green_stream((tes_gpu *)backend);
}

static void pairs(tes_backend *backend, const tes_view *view, const tes_pair_list *list,
                  const tes_pair_options *options)
{
    tes_swap_with_green_stream((tes_gpu *)backend);
    if (options->custom_type)
        tes_custom_pairs_gpu(backend, view, list, options);
    else
        LAUNCH(tes_launch_pairs, view, list, options);
    tes_swap_with_green_stream((tes_gpu *)backend);
}

/* The launch grid of a multi-pass stage. A warp that is alone with a long segment would keep a
 * small system waiting, so several share it. */
static dim3 grid_for(const tes_pair_list *list, const tes_multipass *multipass)
{
    enum { ATOMS_THAT_FILL_A_GPU = 40000, MOST_WARPS_PER_SEGMENT = 4 };
    const int64_t items = list ? list->segment_capacity : multipass->owned;
    const int per_block = list ? TES_PAIR_WARPS : TES_MULTIPASS_THREADS;
    const int warps_per_segment =
        list ? tes_min(1 + ATOMS_THAT_FILL_A_GPU / multipass->owned, MOST_WARPS_PER_SEGMENT) : 1;
    return (dim3){(unsigned)((items + per_block - 1) / per_block), (unsigned)warps_per_segment, 1};
}

static void gb(tes_backend *backend, const tes_view *view, const tes_pair_list *list,
               const tes_gb_args *args)
{
    const dim3 grid = grid_for(list, &args->multipass);
    if (grid.x == 0) return;
    const tes_pair_list given = list ? *list : (tes_pair_list){0};
    if (args->descriptor.is_custom)
        tes_custom_gb_gpu(backend, grid, view, &given, args);
    else
        LAUNCH(tes_launch_born, grid, view, &given, args);
}

static void ellipsoids(tes_backend *backend, const tes_view *view, const tes_pair_list *list,
                       const tes_ellipsoid_args *args)
{
    const dim3 grid = grid_for(list, &args->multipass);
    if (grid.x > 0) LAUNCH(tes_launch_ellipsoids, grid, view, list, args);
}

static void spread(tes_backend *backend, const tes_view *view, const tes_grid *grid,
                   tes_item_count atoms)
{
    LAUNCH(tes_launch_spread, view, grid, atoms);
}

static void gather(tes_backend *backend, const tes_view *view, const tes_grid *grid,
                   tes_item_count atoms)
{
    LAUNCH(tes_launch_gather, view, grid, atoms);
}

static void resample(tes_backend *backend, const tes_resampling *resampling)
{
    LAUNCH(tes_launch_resample, resampling);
}

static void advance(tes_backend *backend, const tes_view *view, const tes_step_rule *rule,
                    tes_item_count groups, tes_item_count atoms)
{
    LAUNCH(tes_launch_advance, view, rule, groups, atoms);
}

static void solve_patches(tes_backend *backend, const tes_view *view,
                          const struct tes_patch_round *round)
{
    LAUNCH(tes_launch_solve_patches, view, round);
}

void tes_stream_wait(cudaStream_t waiter, cudaStream_t other, cudaEvent_t event)
{
    TES_CUDA(cudaEventRecord(event, other));
    TES_CUDA(cudaStreamWaitEvent(waiter, event, 0));
}

static void order(tes_backend *backend, tes_stream_id waiter, tes_stream_id other)
{
    const tes_gpu *gpu = (tes_gpu *)backend;
    tes_stream_wait(gpu->stream[waiter], gpu->stream[other], gpu->event[other]);
}

static void stamp(tes_backend *backend, int number)
{
    tes_gpu *gpu = (tes_gpu *)backend;
    while (gpu->stamps.count <= number) {
        cudaEvent_t event;
        TES_CUDA(cudaEventCreate(&event));
        TES_APPEND(gpu->stamps, event);
    }
    TES_CUDA(cudaEventRecord(gpu->stamps.at[number], tes_queue_of(backend).stream));
}

static double stamped(tes_backend *backend, int number)
{
    const tes_gpu *gpu = (tes_gpu *)backend;
    float milliseconds;
    TES_CUDA(cudaEventElapsedTime(&milliseconds, gpu->stamps.at[0], gpu->stamps.at[number]));
    return milliseconds / 1000;
}

/* The back end's streams do not block CUDA's default stream, so events order the two. */
static void run_foreign(tes_backend *backend, bool is_default_stream, void (*work)(void *, void *),
                        void *context)
{
    const tes_gpu *gpu = (tes_gpu *)backend;
    cudaStream_t own = gpu->stream[backend->stream_id],
                 foreign = is_default_stream ? cudaStreamLegacy : own;
    if (foreign != own) tes_stream_wait(foreign, own, gpu->event[backend->stream_id]);
    work(context, foreign);
    if (foreign != own) tes_stream_wait(own, foreign, gpu->event[backend->stream_id]);
}

static void attach(tes_backend *backend)
{
    TES_CUDA(cudaSetDevice(backend->device));
    tes_watch_transport(&((tes_gpu *)backend)->transport);
}

static void destroy(tes_backend *backend)
{
    tes_gpu *gpu = (tes_gpu *)backend;
    /* NCCL waits for the graphs that hold its operations to go. */
    for (int k = 0; k < TES_GRAPHS; k++) {
        if (gpu->step_graph[k]) TES_CUDA(cudaGraphExecDestroy(gpu->step_graph[k]));
        tes_clear_host_work(&gpu->host_work[k]);
    }
    tes_disconnect(&gpu->transport);
    tes_unload_formulae(&gpu->custom_forces);
    tes_release_multiprocessors(gpu);
    tes_free_downloads(gpu);
    for (int64_t k = 0; k < gpu->stamps.count; k++) TES_CUDA(cudaEventDestroy(gpu->stamps.at[k]));
    free(gpu->stamps.at);
    for (int stream_id = 0; stream_id < TES_STREAMS; stream_id++) {
        TES_CUDA(cudaEventDestroy(gpu->event[stream_id]));
        if (stream_id < gpu->own_streams) TES_CUDA(cudaStreamDestroy(gpu->stream[stream_id]));
    }
    free(gpu);
}

static const tes_backend_ops OPS = {
    .allocate = allocate,
    .release = release,
    .zero = zero,
    .copy = copy,
    .start_download = tes_start_download_gpu,
    .finish_download = tes_finish_download_gpu,
    .each = each,
    .each_counted = each_counted,
    .sort = sort,
    .scan = scan,
    .exchange = tes_exchange_gpu,
    .sum = tes_sum_gpu,
    .map_inboxes = tes_map_inboxes_gpu,
    .unmap_inboxes = tes_unmap_inboxes_gpu,
    .exchange_directly = tes_exchange_directly_gpu,
    .begin_transfer = tes_begin_transfer_gpu,
    .end_transfer = tes_end_transfer_gpu,
    .halo_forward = tes_halo_forward_by_messages,
    .halo_reverse = tes_halo_reverse_by_messages,
    .build_list = build_list,
    .prune_list = prune_list,
    .pairs = pairs,
    .prepare_formulae = tes_prepare_formulae_gpu,
    .formulae = tes_formulae_gpu,
    .gb = gb,
    .ellipsoids = ellipsoids,
    .spread = spread,
    .gather = gather,
    .resample = resample,
    .fft_create = tes_fft_create_gpu,
    .fft = tes_fft_gpu,
    .fft_destroy = tes_fft_destroy_gpu,
    .convolve = tes_convolve_gpu,
    .advance = advance,
    .prepare_schemes = tes_prepare_schemes_gpu,
    .scheme_kernel = tes_scheme_kernel_gpu,
    .solve_patches = solve_patches,
    .order = order,
    .finish = finish,
    .stamp = stamp,
    .stamped = stamped,
    .record = tes_record_gpu,
    .replay = tes_replay_gpu,
    .run_foreign = run_foreign,
    .allocate_mapped = tes_allocate_mapped_gpu,
    .release_mapped = tes_release_mapped_gpu,
    .run_on_host = tes_run_on_host_gpu,
    .await_counter = tes_await_counter_gpu,
    .attach = attach,
    .destroy = destroy,
};

/* CUDA deals streams out to a few hardware queues, so one that is never used can still put two
 * simulations in one queue. */
static void create_streams(tes_gpu *gpu, int count)
{
    /* The mesh is the longest chain of short kernels, so it must queue behind no pair kernel, not
     * even the ghosts'. Streams with lower priority numbers go first. */
    int lowest, highest;
    TES_CUDA(cudaDeviceGetStreamPriorityRange(&lowest, &highest));
    const int priority[TES_STREAMS] = {
        [TES_STREAM_MAIN] = lowest,      [TES_STREAM_BOUNDARY] = highest + 1,
        [TES_STREAM_MESH] = highest,     [TES_STREAM_MOMENTUM] = highest,
        [TES_STREAM_TOP_GRID] = highest, [TES_STREAM_TERMS] = highest + 1,
        [TES_STREAM_CVS] = highest};
    gpu->own_streams = count;
    for (int stream_id = 0; stream_id < TES_STREAMS; stream_id++) {
        gpu->stream[stream_id] = gpu->stream[0];
        if (stream_id < count)
            TES_CUDA(cudaStreamCreateWithPriority(&gpu->stream[stream_id], cudaStreamNonBlocking,
                                                  priority[stream_id]));
        TES_CUDA(cudaEventCreateWithFlags(&gpu->event[stream_id], cudaEventDisableTiming));
    }
}

tes_backend *tes_gpu_create(MPI_Comm comm, const tes_gpu_options *options)
{
    tes_gpu *gpu = tes_allocate(1, sizeof *gpu);
    gpu->base = (tes_backend){.ops = &OPS, .is_gpu = true, .real_bytes = options->real_bytes};
    gpu->comm = comm;
    gpu->mesh_leads = options->mesh_leads;
    gpu->is_shared = options->is_shared;
    gpu->notices = options->notices;
    tes_select_device(gpu);
    tes_gpu_name_software(gpu->base.software);

    /* There may be more such threads than cores, so they yield while they wait. */
    if (gpu->is_shared) TES_CUDA(cudaSetDeviceFlags(cudaDeviceScheduleYield));
    create_streams(gpu, options->has_one_stream ? 1 : TES_STREAMS);
    if (options->reserves) tes_reserve_multiprocessors(gpu);
    static const double ZEROS[TES_TALLIES * TES_LIMBS];
    for (int stream_id = 0; stream_id < TES_STREAMS && options->exact; stream_id++)
        gpu->limbs[stream_id] = tes_upload(&gpu->base, ZEROS, sizeof ZEROS);
    if (options->connects) tes_connect(gpu, options);
    if (options->rehearses) tes_start_link_clock(gpu);
    return &gpu->base;
}
