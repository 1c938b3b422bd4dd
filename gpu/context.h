/* The GPU back end's state, and its operations that have files of their own. */
#ifndef TES_GPU_CONTEXT_H
#define TES_GPU_CONTEXT_H

#include <nccl.h>

#include "backend/direct.h"
#include "gpu/generate.h"
#include "gpu/gpu.h"
#include "gpu/kernels/launchers.h"
#include "gpu/launch_order.h"

typedef enum { TES_SENDING, TES_RECORDING, TES_REPLAYING } tes_transport_use;

/** The state of NCCL and of direct exchange. Zeroed where there are no messages. */
typedef struct {
    /** By stream, since one communicator's operations cannot overlap. A stream that has none uses
     *  the main stream's. */
    ncclComm_t nccl[TES_STREAMS];
    tes_watchdog *watchdog;
    /** Unless NCCL keeps the communicators in order, each operation waits for the one before. */
    cudaEvent_t last_operation;
    /** Whether `last_operation` is to be waited for, within any graph being recorded. */
    bool has_operation;
    tes_transport_use use; /**< The latest use. */
    tes_launch_order launch_order;
    /** By stream: where direct exchange runs while NCCL carries the other messages. */
    cudaStream_t direct_stream[TES_DIRECT_STREAMS];
    int most_direct_blocks;
    /** In a rehearsal, on the device: the links, and when each stream's transfer ends. */
    tes_link_clock *clock;
    int64_t *ends_at;
} tes_transport;

/** The kernels that are compiled at run time. Those that are not needed are NULL. */
typedef struct {
    cudaKernel_t pass[TES_FORMULA_PASSES], pairs[TES_NB_SETS][TES_OUTPUT_ALL_ASKED + 1];
    cudaKernel_t gb[TES_NB_SETS][TES_GB_STAGES][2]; /**< Without outputs, and with. */
    const tes_schemes *schemes;
    TES_ARRAY(cudaKernel_t) of_schemes; /**< By a CustomIntegrator's kernel. */
    TES_ARRAY(cudaLibrary_t) libraries;
} tes_custom_kernels;

/** The green context that pair kernels run in. Zeroed where no multiprocessors are kept free of
 *  them. */
typedef struct {
    struct CUgreenCtx_st *context;
    cudaStream_t green_stream[TES_STREAMS];
} tes_sm_reserve;

/** Where a download lands. */
typedef struct {
    void *data;
    size_t bytes;
    cudaEvent_t is_filled;
} tes_pinned_buffer;

/** A call that the host makes after each launch of a step graph. */
typedef struct {
    void (*work)(const void *args);
    void *args;
} tes_host_call;

typedef TES_ARRAY(tes_host_call) tes_host_work;

typedef struct {
    tes_backend base;
    MPI_Comm comm;
    FILE *notices;
    tes_custom_kernels custom_forces;
    cudaStream_t stream[TES_STREAMS];
    int own_streams; /**< The rest are the first again. */
    cudaEvent_t event[TES_STREAMS];
    bool uses_network; /**< Whether NCCL takes the ranks to be on several hosts. */
    int kernel_paths;  /**< See tes_find_kernel_paths(). */
    cudaGraphExec_t step_graph[TES_GRAPHS];
    tes_host_work host_work[TES_GRAPHS];
    tes_host_work *recorded_work;               /**< That of the graph being recorded, or NULL. */
    bool mesh_leads;                            /**< See tes_gpu_options. */
    bool is_shared;                             /**< Likewise. */
    tes_dependent_launches *dependent_launches; /**< See tes_queue. */
    TES_ARRAY(cudaEvent_t) stamps;
    TES_ARRAY(tes_pinned_buffer) downloads;
    tes_transport transport;
    tes_sm_reserve reserve;
    void *work;                 /**< CUB's scratch memory. */
    double *limbs[TES_STREAMS]; /**< See tes_queue. */
} tes_gpu;

/** Ends the job if a CUDA call has failed. */
void tes_check_cuda(cudaError_t result, const char *call);
#define TES_CUDA(call) tes_check_cuda(call, #call)

/** The queue of the current stream. */
tes_queue tes_queue_of(const tes_backend *backend);

/** Has `waiter` wait for what is queued on `other` so far. */
void tes_stream_wait(cudaStream_t waiter, cudaStream_t other, cudaEvent_t event);

/** Waits for all the back end's work. A wait for the whole device would fail while another thread
 *  records a graph, and spoil that. */
void tes_finish_streams(const tes_gpu *gpu);

/** Makes one of the host's devices current for this rank, and notes it in `gpu`. Collective. */
void tes_select_device(tes_gpu *gpu);

/** Keeps a few multiprocessors free of pair kernels, if the device and its driver allow. That
 *  changes only the speed. */
void tes_reserve_multiprocessors(tes_gpu *gpu);
void tes_release_multiprocessors(tes_gpu *gpu);

/** Swaps the current stream with its green-context stream. What is queued between two of these
 *  calls stays off the reserved multiprocessors. */
void tes_swap_with_green_stream(tes_gpu *gpu);

/** Creates the NCCL communicators. Collective. */
void tes_connect(tes_gpu *gpu, const tes_gpu_options *options);
void tes_disconnect(tes_transport *transport);

/** Sets the transport up for a rehearsal, in place of tes_connect(). Local. */
void tes_start_link_clock(tes_gpu *gpu);

/** Has the watchdog look for errors in this transport, and in no other. Local. */
void tes_watch_transport(tes_transport *transport);

/** Notes how NCCL is about to be used. Call before a step graph is recorded or replayed. Local. */
void tes_use_transport(tes_transport *transport, tes_transport_use use);

void tes_exchange_gpu(tes_backend *backend, const tes_messages *sends,
                      const tes_messages *receives);
void tes_sum_gpu(tes_backend *backend, const void *from, void *to, int count, size_t real_bytes);
tes_status tes_map_inboxes_gpu(tes_backend *backend, tes_error *err);
void tes_unmap_inboxes_gpu(tes_backend *backend);
void tes_exchange_directly_gpu(tes_backend *backend, const tes_direct_exchange *exchange,
                               const tes_messages *other_sends, const tes_messages *other_receives);
void tes_begin_transfer_gpu(tes_backend *backend, const tes_transfer_time *time);
void tes_end_transfer_gpu(tes_backend *backend, const tes_copies *copies);

void tes_start_download_gpu(tes_backend *backend, tes_download *download, const void *from,
                            size_t bytes);
const void *tes_finish_download_gpu(tes_backend *backend, tes_download download);
void tes_free_downloads(tes_gpu *gpu);

void *tes_allocate_mapped_gpu(tes_backend *backend, size_t bytes);
void tes_release_mapped_gpu(tes_backend *backend, void *mapped);
void tes_run_on_host_gpu(tes_backend *backend, void (*work)(const void *), const void *args,
                         size_t bytes);
void tes_await_counter_gpu(tes_backend *backend, const uint64_t *counter, uint64_t value);
void tes_clear_host_work(tes_host_work *work);

void tes_record_gpu(tes_backend *backend, int number, void (*work)(void *), void *context);
void tes_replay_gpu(tes_backend *backend, int number);

void tes_prepare_formulae_gpu(tes_backend *backend, const tes_formula_uses *uses);
void tes_formulae_gpu(tes_backend *backend, tes_formula_pass pass, const tes_view *view,
                      const struct tes_formula_args *args, tes_item_count count);
void tes_custom_pairs_gpu(tes_backend *backend, const tes_view *view, const tes_pair_list *list,
                          const tes_pair_options *options);
void tes_custom_gb_gpu(tes_backend *backend, dim3 grid, const tes_view *view,
                       const tes_pair_list *list, const tes_gb_args *args);
void tes_prepare_schemes_gpu(tes_backend *backend, const tes_schemes *schemes);
void tes_scheme_kernel_gpu(tes_backend *backend, const tes_view *view, const tes_scheme_args *args,
                           tes_item_count groups, tes_item_count atoms);
void tes_unload_formulae(tes_custom_kernels *kernels);

tes_fft *tes_fft_create_gpu(tes_backend *backend, const tes_fft_shape *shape);
void tes_fft_gpu(tes_backend *backend, tes_fft *fft, tes_fft_stage stage);
void tes_fft_destroy_gpu(tes_backend *backend, tes_fft *fft);
bool tes_convolve_gpu(tes_backend *backend, const tes_convolution *convolution, int count);

#endif
