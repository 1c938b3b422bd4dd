/* What a back end does for the engine.
 *
 * Pointers are into the back end's memory unless named `host`. Work is queued on the current lane,
 * and may be unfinished when a call returns. Faults end the job (tes_abort). Local unless marked.
 */
#ifndef TES_MODEL_BACKEND_H
#define TES_MODEL_BACKEND_H

#include "base/error.h"
#include "model/advance.h"
#include "model/grid.h"
#include "model/meeting.h"
#include "model/model.h"
#include "model/pair_list.h"
#include "model/pass_list.h"

TES_BEGIN_C

typedef struct tes_backend tes_backend;
typedef struct tes_fft tes_fft;

/** Queues that may run side by side. */
typedef enum { TES_LANE_MAIN, TES_LANE_BOUNDARY, TES_LANE_MESH, TES_LANES } tes_lane;

enum { TES_RECORDINGS = 3 };

/** Messages between two ranks match in the order given. Empty ones are skipped. */
typedef struct {
    int peer;
    void *data;
    size_t bytes;
} tes_message;

typedef TES_ARRAY(tes_message) tes_messages;

/** A sum over the ranks counts as one message. */
typedef struct {
    double bytes, messages;
} tes_traffic;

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
    void *by_row;              /**< Complex: [x][row][z / 2 + 1]; transformed in place. */
} tes_fft_shape;

typedef enum {
    TES_FFT_FORWARD, /**< charges to by_plane, over two axes or all three. */
    TES_FFT_ROWS_FORWARD,
    TES_FFT_ROWS_BACKWARD,
    TES_FFT_BACKWARD /**< by_plane, which is spoilt, to potential. */
} tes_fft_stage;

/** The passes of pass/formulae.h. */
typedef enum { TES_CUSTOM_TERMS, TES_CUSTOM_TIES, TES_FORMULA_PASSES } tes_formula_pass;
struct tes_formula_args;

/** What the custom forces will be asked for, besides any yields now and then. */
typedef struct {
    const tes_model *model;    /**< Outlives the back end. */
    const tes_pair_rule *rule; /**< By layer. */
    bool steps, rounds;        /**< Forces alone, and whether to a grain. */
    unsigned box_yields;       /**< Those of a barostat, if any. */
} tes_formula_uses;

typedef struct {
    void *(*allocate)(tes_backend *, size_t bytes);
    void (*release)(tes_backend *, void *data);
    void (*zero)(tes_backend *, void *data, size_t bytes);
    /** Either side may be host memory, which is done with when the call returns. */
    void (*copy)(tes_backend *, void *to, const void *from, size_t bytes);

    /** Runs a pass over `count` items, adding its tallies into `totals`. */
    void (*each)(tes_backend *, tes_pass, const tes_view *, const void *host_args, int count,
                 double *totals);
    /** Stable, by the low `bits` of the keys. */
    void (*sort)(tes_backend *, const tes_sorting *, int count, int bits);
    /** Replaces each value with the sum of those before it. */
    void (*scan)(tes_backend *, int32_t *values, int count);

    /* See tes_exchange() and tes_sum(). */
    void (*exchange)(tes_backend *, const tes_messages *sends, const tes_messages *receives);
    void (*sum)(tes_backend *, const void *from, void *to, int count, size_t real_bytes);

    void (*build_list)(tes_backend *, const tes_view *, const tes_search *, const tes_pair_list *);
    void (*prune_list)(tes_backend *, const tes_view *, const tes_pair_list *);
    void (*pairs)(tes_backend *, const tes_view *, const tes_pair_list *, const tes_pair_options *);

    /** Once, before any custom force is queued. Collective. */
    void (*prepare_formulae)(tes_backend *, const tes_formula_uses *);
    void (*formulae)(tes_backend *, tes_formula_pass, const tes_view *,
                     const struct tes_formula_args *host_args, int count);

    /** One stage: over the list if it has pairs, and else, with NULL, over the owned atoms. */
    void (*solvent)(tes_backend *, const tes_view *, const tes_pair_list *,
                    const tes_solvent_args *);
    void (*ellipsoids)(tes_backend *, const tes_view *, const tes_pair_list *,
                       const tes_ellipsoid_args *);

    /** Adds to grid->charges. */
    void (*spread)(tes_backend *, const tes_view *, const tes_grid *, int atoms);
    /** Adds the forces from grid->potential, and clears grid->charges. */
    void (*gather)(tes_backend *, const tes_view *, const tes_grid *, int atoms);
    tes_fft *(*fft_create)(tes_backend *, const tes_fft_shape *);
    void (*fft)(tes_backend *, tes_fft *, tes_fft_stage);
    void (*fft_destroy)(tes_backend *, tes_fft *);
    /** A short cut from charges to potential, with no energy. False if the back end has none for
     * this shape. May be NULL. */
    bool (*convolve)(tes_backend *, const tes_fft_shape *, const void *influence);

    /** Steps every group and renews its slots. Adds the new momentum to the clock's. */
    void (*advance)(tes_backend *, const tes_view *, const tes_step_rule *, int groups, int atoms);

    /** Makes `waiter` wait for what is queued on `other` so far. */
    void (*order)(tes_backend *, tes_lane waiter, tes_lane other);
    /** Returns when the current lane has finished. */
    void (*finish)(tes_backend *);
    /** Has the time noted, under a small number, when the current lane gets this far. */
    void (*stamp)(tes_backend *, int number);
    /** The seconds from stamp 0 to another, once the lanes have passed both. */
    double (*stamped)(tes_backend *, int number);
    /** Records what `work` queues, without running it, under a number below TES_RECORDINGS. NULL
     *  where that gains nothing, and `replay` with it. Where there are messages, the host waits
     *  before it replays or sends, if it has done anything else since it last did that. */
    void (*record)(tes_backend *, int number, void (*work)(void *), void *context);
    void (*replay)(tes_backend *, int number);

    /** Lets foreign code queue work on the current lane's stream, which is NULL on the CPU, or on
     *  CUDA's default stream in its place. */
    void (*share)(tes_backend *, bool is_default_stream, void (*work)(void *context, void *stream),
                  void *context);
    /** Makes its device the calling thread's, and itself the watchdog's charge. */
    void (*attach)(tes_backend *);

    void (*destroy)(tes_backend *);
} tes_backend_ops;

typedef struct {
    void *data;
    size_t bytes;
} tes_block;

/** Back ends extend this. */
struct tes_backend {
    const tes_backend_ops *ops;
    bool is_gpu;
    int device; /**< Its number for CUDA, or -1. */
    char hardware[TES_NAME_BYTES];
    char software[TES_NAME_BYTES]; /**< Its libraries' versions, each after a comma. */
    size_t real_bytes;
    tes_lane lane; /**< The current one. Callers set it. */

    TES_ARRAY(tes_block) blocks;
    int64_t moves; /**< Allocations so far. A recording is stale once this changes. */
    int64_t bytes, peak_bytes;
    tes_traffic sent; /**< As queued or recorded; a replay adds nothing. */
};

/* Messages on the mesh lane may travel beside those on the others. That cannot deadlock as long as
 * all ranks make these two calls in one order, whatever the lanes. */

/** Collective over the peers. */
void tes_exchange(tes_backend *backend, const tes_messages *sends, const tes_messages *receives);

/** Sums floats or doubles over the ranks. `to` may be `from`. Collective. */
void tes_sum(tes_backend *backend, const void *from, void *to, int count, size_t real_bytes);

/** Returns a block of at least this size: `data` if that is large enough, else a new one in its
 *  place. `data` is NULL or an earlier result. Blocks last until the back end is destroyed. */
void *tes_reserve(tes_backend *backend, void *data, size_t bytes);

/** The same, but keeps the contents. */
void *tes_extend(tes_backend *backend, void *data, size_t bytes);

#define TES_RESERVE(backend, array, count) \
    ((array) = tes_reserve(backend, array, (size_t)(count) * sizeof *(array)))
#define TES_EXTEND(backend, array, count) \
    ((array) = tes_extend(backend, array, (size_t)(count) * sizeof *(array)))
#define TES_COPY(backend, to, from, count) \
    (backend)->ops->copy(backend, to, from, (size_t)(count) * sizeof *(to))
#define TES_ZERO(backend, array, count) \
    (backend)->ops->zero(backend, array, (size_t)(count) * sizeof *(array))

/** tes_reserve, for numbers in the working precision. */
void *tes_reserve_reals(tes_backend *backend, void *data, int64_t count);

/** The address `count` reals into an array. */
void *tes_skip_reals(const tes_backend *backend, void *data, int64_t count);

/** A new block with a copy of host data. */
void *tes_upload(tes_backend *backend, const void *host, size_t bytes);

/** Releases one block early. Accepts NULL. */
void tes_release(tes_backend *backend, void *data);

/** Releases every block too. Accepts NULL. */
void tes_backend_destroy(tes_backend *backend);

TES_END_C
#endif
