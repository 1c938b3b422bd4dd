/* What a back end does for the engine.
 *
 * Pointers are into the back end's memory unless named `host`. Work is queued on the current
 * stream, and may be unfinished when a call returns. Faults end the job (tes_abort). Local unless
 * marked.
 */
#ifndef TES_BACKEND_BACKEND_H
#define TES_BACKEND_BACKEND_H

#include "backend/link.h"
#include "base/error.h"
#include "kernels/advance.h"
#include "kernels/grid.h"
#include "kernels/item_count.h"
#include "kernels/pair_list.h"
#include "kernels/pair_tally.h"
#include "kernels/pass_list.h"
#include "kernels/resample.h"
#include "model/model.h"

TES_BEGIN_C

typedef struct tes_backend tes_backend;
typedef struct tes_fft tes_fft;
struct tes_direct_exchange;

/** The streams: queues of work that may run side by side. The momentum's and the top grid's each
 * hold a sum over all ranks, which in a large job takes most of a step. So does that of the
 * collective variables. The terms' carries no messages. */
typedef enum {
    TES_STREAM_MAIN,
    TES_STREAM_BOUNDARY,
    TES_STREAM_MESH,
    TES_STREAM_MOMENTUM,
    TES_STREAM_TOP_GRID,
    TES_STREAM_TERMS,
    TES_STREAM_CVS,
    TES_STREAMS
} tes_stream_id;

/** Five kinds of step graph, each for every step from one impulse of the meshes to the next. */
enum { TES_MOST_MESH_EVERY = 8, TES_STEP_GRAPHS = 5 * TES_MOST_MESH_EVERY };

/** The graphs that evaluate other states' energies are numbered after the step graphs. */
enum { TES_STATE_GRAPHS = 4, TES_GRAPHS = TES_STEP_GRAPHS + TES_STATE_GRAPHS };

/** Messages between two ranks match in the order given. Empty ones are skipped. */
typedef struct {
    int peer;
    void *data;
    size_t bytes;
} tes_message;

typedef TES_ARRAY(tes_message) tes_messages;

/** What serves a receive in a rehearsal. */
typedef struct {
    void *to;
    const void *from; /**< NULL for zeros. */
    size_t bytes;
} tes_copy;

typedef TES_ARRAY(tes_copy) tes_copies;

/** Names a copy to the host that is waited for later. Zero-initialise it, and use it again. */
typedef struct {
    int number;
} tes_download;

/** What a rank has sent. A sum over the ranks counts as one message. */
typedef struct {
    double bytes, messages;
} tes_traffic;

/** A step's exchanges. But for those of levels, they run twice: out, and back again. */
typedef enum {
    TES_FLOW_HALO,
    TES_FLOW_PIECES,
    TES_FLOW_TRANSPOSE,
    TES_FLOW_RELAY,
    TES_FLOWS
} tes_flow;

/** Where one field of a halo travels. Defined in backend/halo_route.h. */
typedef struct tes_halo_route tes_halo_route;

/** Keys and values to sort. The sorted ones land in the `sorted_` arrays. */
typedef struct {
    uint64_t *key, *sorted_key;
    int32_t *value, *sorted_value;
} tes_sorting;

/** Unnormalised transforms of a grid that is whole, or split over the ranks. A split one is
 *  transformed in `planes` yz planes, and after a transpose along x for `rows` values of y. */
typedef struct {
    int size[3];
    bool whole;
    int planes, rows;
    void *charges, *potential; /**< Real: [plane][y][z]. */
    void *by_plane;            /**< Complex: [plane][y][z / 2 + 1]. */
    void *by_row; /**< Complex: [x][row][z / 2 + 1], if split with tes_row_pitch(). In place. */
} tes_fft_shape;

enum { TES_MOST_CONVOLUTIONS = 3 };

typedef struct {
    const tes_fft_shape *shape;
    const void *influence; /**< A real for each mode. */
} tes_convolution;

typedef enum {
    TES_FFT_FORWARD, /**< charges to by_plane, over two axes or all three. */
    TES_FFT_ROWS_FORWARD,
    TES_FFT_ROWS_BACKWARD,
    TES_FFT_BACKWARD /**< by_plane, which is spoilt, to potential. */
} tes_fft_stage;

struct tes_formula_args;
struct tes_patch_round;

/** What the custom forces will be asked for, besides any outputs now and then. */
typedef struct {
    const tes_model *model;    /**< Outlives the back end. */
    const tes_pair_rule *rule; /**< By nonbonded set. */
    bool steps, rounds;        /**< Forces alone, and whether quantized. */
    unsigned box_outputs;      /**< The outputs that a barostat needs, if any. */
} tes_formula_uses;

typedef struct {
    void *(*allocate)(tes_backend *, size_t bytes);
    void (*release)(tes_backend *, void *data);
    void (*zero)(tes_backend *, void *data, size_t bytes);
    /** Either side of a copy may be host memory, which is done with when the call returns. */
    void (*copy)(tes_backend *, void *to, const void *from, size_t bytes);
    /** Queues a copy to the host, of at least a byte. Not within a step graph. */
    void (*start_download)(tes_backend *, tes_download *, const void *from, size_t bytes);
    /** Waits for that copy alone. The result holds until the download is started again. */
    const void *(*finish_download)(tes_backend *, tes_download);

    /** Runs a pass over `count` items, adding its tallies into `totals`. */
    void (*each)(tes_backend *, tes_pass, const tes_view *, const void *host_args, int count,
                 double *totals);
    /** `each`, for a count that may change between the replays of a step graph. */
    void (*each_counted)(tes_backend *, tes_pass, const tes_view *, const void *host_args,
                         tes_item_count, double *totals);
    /** Sorts stably, by the low `bits` of the keys. */
    void (*sort)(tes_backend *, const tes_sorting *, int count, int bits);
    /** Replaces each value with the sum of those before it. */
    void (*scan)(tes_backend *, int32_t *values, int count);

    /* See tes_exchange() and tes_sum(). */
    void (*exchange)(tes_backend *, const tes_messages *sends, const tes_messages *receives);
    void (*sum)(tes_backend *, const void *from, void *to, int count, size_t real_bytes);

    /* See backend/direct.h. The first two are collective over its node. The other messages of an
     * exchange go as in `exchange`, side by side with the direct ones. */
    tes_status (*map_inboxes)(tes_backend *, tes_error *);
    void (*unmap_inboxes)(tes_backend *);
    void (*exchange_directly)(tes_backend *, const struct tes_direct_exchange *,
                              const tes_messages *other_sends, const tes_messages *other_receives);

    /** In a rehearsal: books the rank's links for a transfer that starts when the current stream
     * gets this far. */
    void (*begin_transfer)(tes_backend *, const tes_transfer_time *);
    /** Makes the copies, and holds the current stream until its transfer would have ended. */
    void (*end_transfer)(tes_backend *, const tes_copies *);

    /** Brings the ghosts' points up to date, and clears their forces. Collective over the halo's
     * peers. */
    void (*halo_forward)(tes_backend *, const tes_view *, const tes_halo_route *);
    /** Adds the ghosts' forces to their owners'. Collective over the peers. */
    void (*halo_reverse)(tes_backend *, const tes_view *, const tes_halo_route *);

    void (*build_list)(tes_backend *, const tes_view *, const tes_search *, const tes_pair_list *);
    void (*prune_list)(tes_backend *, const tes_view *, const tes_pair_list *);
    void (*pairs)(tes_backend *, const tes_view *, const tes_pair_list *, const tes_pair_options *);

    /** Once, before any custom force is queued. Collective. */
    void (*prepare_formulae)(tes_backend *, const tes_formula_uses *);
    void (*formulae)(tes_backend *, tes_formula_pass, const tes_view *,
                     const struct tes_formula_args *host_args, tes_item_count);

    /** One Generalized Born stage: over the list if it has pairs, and else, with NULL, over the
     * owned atoms. */
    void (*gb)(tes_backend *, const tes_view *, const tes_pair_list *, const tes_gb_args *);
    void (*ellipsoids)(tes_backend *, const tes_view *, const tes_pair_list *,
                       const tes_ellipsoid_args *);

    /** Adds to grid->charges. */
    void (*spread)(tes_backend *, const tes_view *, const tes_grid *, tes_item_count atoms);
    /** Adds the forces from grid->potential, and clears grid->charges. */
    void (*gather)(tes_backend *, const tes_view *, const tes_grid *, tes_item_count atoms);
    void (*resample)(tes_backend *, const tes_resampling *);
    tes_fft *(*fft_create)(tes_backend *, const tes_fft_shape *);
    void (*fft)(tes_backend *, tes_fft *, tes_fft_stage);
    void (*fft_destroy)(tes_backend *, tes_fft *);
    /** A short cut from charges to potential, with no energy, for a few grids at once. False if the
     * back end has none for one of their shapes. May be NULL. */
    bool (*convolve)(tes_backend *, const tes_convolution *, int count);

    /** Steps every group and renews its slots. Adds the new momentum to the step state's. */
    void (*advance)(tes_backend *, const tes_view *, const tes_step_rule *, tes_item_count groups,
                    tes_item_count atoms);

    /** Once, before any of a CustomIntegrator's kernels. The schemes outlive the back end.
     * Collective. */
    void (*prepare_schemes)(tes_backend *, const tes_schemes *);
    void (*scheme_kernel)(tes_backend *, const tes_view *, const tes_scheme_args *host_args,
                          tes_item_count groups, tes_item_count atoms);

    /** A round of iterations on each patch of coupled constraints in a table. */
    void (*solve_patches)(tes_backend *, const tes_view *, const struct tes_patch_round *host_args);

    /** Makes `waiter` wait for what is queued on `other` so far. */
    void (*order)(tes_backend *, tes_stream_id waiter, tes_stream_id other);
    /** Returns when the current stream has finished. */
    void (*finish)(tes_backend *);
    /** Has the time noted, under a small number, when the current stream gets this far. */
    void (*stamp)(tes_backend *, int number);
    /** The seconds from stamp 0 to another, once the streams have passed both. */
    double (*stamped)(tes_backend *, int number);
    /** Records what `work` queues, without running it, as the graph of a number below
     * TES_GRAPHS. NULL where that gains nothing, and `replay` with it. Where there are
     * messages, the host waits before it replays or sends, if it has done anything else since it
     * last did that. */
    void (*record)(tes_backend *, int number, void (*work)(void *), void *context);
    void (*replay)(tes_backend *, int number);

    /** Lets foreign code queue work on the current stream, which is NULL on the CPU, or on
     *  CUDA's default stream in its place. */
    void (*run_foreign)(tes_backend *, bool is_default_stream,
                        void (*work)(void *context, void *stream), void *context);
    /** Zeroed memory of the host's that passes can use too, while they run. */
    void *(*allocate_mapped)(tes_backend *, size_t bytes);
    void (*release_mapped)(tes_backend *, void *mapped);
    /** Calls `work` now, or within a step graph right after each launch of it, on a copy of its
     *  arguments. The graph's passes may be waiting for it, so it must queue nothing. */
    void (*run_on_host)(tes_backend *, void (*work)(const void *host_args), const void *host_args,
                        size_t bytes);
    /** Returns when a pass has raised a counter in mapped memory to this value. */
    void (*await_counter)(tes_backend *, const uint64_t *mapped, uint64_t value);
    /** Makes its device the calling thread's, and itself the watchdog's charge. */
    void (*attach)(tes_backend *);

    void (*destroy)(tes_backend *);
} tes_backend_ops;

typedef struct {
    void *data;
    size_t bytes;
} tes_block;

/** The part that all back ends have in common, and extend. */
struct tes_backend {
    const tes_backend_ops *ops;
    bool is_gpu;
    int device;         /**< Its number for CUDA, or -1. */
    bool shares_device; /**< Whether any two ranks have one GPU. */
    char hardware[TES_NAME_BYTES];
    char software[TES_NAME_BYTES]; /**< Its libraries' versions, each after a comma. */
    size_t real_bytes;
    tes_stream_id stream_id; /**< The current one. Callers set it. */

    TES_ARRAY(tes_block) blocks;
    int64_t graph_epoch; /**< A step graph is stale once this changes. */
    bool expects_growth; /**< Whether new blocks get headroom, like those that have grown. */
    int64_t bytes, peak_bytes;
    tes_traffic sent;                /**< As queued or recorded; a replay adds nothing. */
    struct tes_rehearsal *rehearsal; /**< NULL unless the other ranks are this one's images. */
    struct tes_direct *direct;       /**< NULL unless there are inboxes for direct exchange. */
};

/* Messages on different streams may travel side by side, but for the main and the boundary
 * stream's. That cannot deadlock as long as all ranks call tes_exchange() and tes_sum() in one
 * order, whatever the streams. */

/** Sends and receives messages. Collective over the peers. */
void tes_exchange(tes_backend *backend, const tes_messages *sends, const tes_messages *receives);

/** Sums floats or doubles over the ranks. `to` may be `from`. A rehearsal takes every rank to give
 * the same values, so a mesh needs tes_sum_grid(). Collective. */
void tes_sum(tes_backend *backend, const void *from, void *to, int count, size_t real_bytes);

/** Adds a message or a sum to what has been sent, unless it is empty. */
void tes_count_message(tes_backend *backend, double bytes);

/** Makes every step graph stale. Call it when anything changes that a queued kernel or message
 *  takes by value: an address, a capacity, a count of iterations or a pair rule. */
void tes_invalidate_graphs(tes_backend *backend);

/** Returns a block of at least this size: `data` if that is large enough, else a new one in its
 *  place. `data` is NULL or an earlier result. Blocks last until the back end is destroyed. */
void *tes_reserve(tes_backend *backend, void *data, size_t bytes);

/** tes_reserve(), but keeps the contents. */
void *tes_extend(tes_backend *backend, void *data, size_t bytes);

#define TES_RESERVE(backend, array, count) \
    ((array) = tes_reserve(backend, array, (size_t)(count) * sizeof *(array)))
#define TES_EXTEND(backend, array, count) \
    ((array) = tes_extend(backend, array, (size_t)(count) * sizeof *(array)))
#define TES_COPY(backend, to, from, count) \
    (backend)->ops->copy(backend, to, from, (size_t)(count) * sizeof *(to))
#define TES_START_DOWNLOAD(backend, download, from, count) \
    (backend)->ops->start_download(backend, &(download), from, (size_t)(count) * sizeof *(from))
#define TES_FINISH_DOWNLOAD(backend, download, type) \
    ((const type *)(backend)->ops->finish_download(backend, download))
#define TES_ZERO(backend, array, count) \
    (backend)->ops->zero(backend, array, (size_t)(count) * sizeof *(array))

/** tes_reserve, for numbers in the working precision. */
void *tes_reserve_reals(tes_backend *backend, void *data, int64_t count);

/** The address `count` reals into an array. */
void *tes_skip_reals(const tes_backend *backend, void *data, int64_t count);

/** A new block with a copy of host data. */
void *tes_upload(tes_backend *backend, const void *host, size_t bytes);

/** tes_upload(), for a TES_ARRAY. */
#define TES_UPLOAD(backend, array) \
    tes_upload(backend, (array).at, (size_t)(array).count * sizeof *(array).at)

/** Releases one block early. Accepts NULL. */
void tes_release(tes_backend *backend, void *data);

/** Destroys a back end, and releases every block too. Accepts NULL. Collective. */
void tes_backend_destroy(tes_backend *backend);

TES_END_C
#endif
