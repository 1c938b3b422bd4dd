/* One rank's part of the system, held in a back end's memory. Local unless marked. */
#ifndef TES_DECOMP_LOCAL_H
#define TES_DECOMP_LOCAL_H

#include "backend/backend.h"
#include "decomp/domain.h"
#include "decomp/mpi/collective.h"
#include "decomp/mpi/sparse_exchange.h"
#include "kernels/pass/observe.h"
#include "kernels/pass/order.h"

/** Counts on one rank are 32-bit, and some run to several per atom. */
enum { TES_MOST_ATOMS_PER_RANK = 120000000 };

/** What steps count: the owned atoms, those and the ghosts, the update groups, and each set's
 * terms. */
enum {
    TES_OWNED_ATOMS,
    TES_HELD_ATOMS,
    TES_UPDATE_GROUPS,
    TES_FIRST_TERMS,
    TES_STEP_COUNTS = TES_FIRST_TERMS + TES_SETS
};

typedef struct {
    int32_t count[TES_STEP_COUNTS];
    int capacity[TES_STEP_COUNTS];
    int32_t *stored; /**< The counts in the back end's memory. NULL on a lone rank. */
} tes_step_counts;

typedef TES_ARRAY(tes_sample) tes_samples;
typedef TES_ARRAY(tes_samples) tes_sample_lists;
typedef TES_ARRAY(tes_key_run) tes_key_runs;

typedef struct {
    MPI_Comm comm;
    unsigned sparse_round; /**< For tes_sparse_exchange(). */
    tes_backend *backend;
    const tes_model *model;
    tes_domain domain;
    tes_boundaries boundaries; /**< The domain's, in the back end's memory. */

    tes_view view;
    int owned, ghosts, groups;
    int owned_slots, ghost_slots; /**< Capacities. The ghosts' slots follow the owned ones. */
    int64_t migrations;           /**< How often the owned atoms have been renewed. */
    bool splits_small_tables;     /**< As in tes_options. */

    tes_step_counts step_counts;

    /** The owned atoms as they were at the last repartition. */
    tes_dvec *start_position, *start_velocity, *start_extras;
    tes_atom_extras extras; /**< All columns. Set the width before the atoms are dealt out. */

    /** The largest block: the pair list's entries, and scratch from a migration to the next list.
     */
    void *pool;

    /** On the host, from the last collection. They are kept, since fresh pages would be most of a
     * frame's cost. */
    tes_sample_lists samples;

    /* Scratch, which no call may expect to survive another. */
    tes_sorting sorting;
    int32_t *counts;
    void *scratch;
    double *totals;
    tes_download found_runs, row_starts, counted_groups, claimed_terms, sampled;
} tes_local;

/** Starts with no atoms. The arguments are borrowed, but for the domain's boundaries. Local. */
tes_local tes_local_make(MPI_Comm comm, tes_backend *backend, const tes_model *model,
                         const tes_domain *domain);

/** Releases what is not the back end's. Accepts a zeroed one. */
void tes_local_free(tes_local *local);

void tes_sample_lists_free(tes_sample_lists *lists);

/** Tells the back end of the domain's boundaries, after they have moved. */
void tes_local_take_boundaries(tes_local *local);

/** The per-atom extras from a column on. The address holds until the next repartition. */
tes_atom_extras tes_local_extras(const tes_local *local, int first_column);

/** Notes the per-atom extras as they are, for a rollback. A migration does so for the positions and
 * velocities. */
void tes_local_snapshot_extras(tes_local *local);

/** Returns the owned atoms to where they were at the last repartition, with the extras last noted.
 */
void tes_local_roll_back(tes_local *local);

/** Runs a pass, and ignores its tallies. */
void tes_each(tes_local *local, tes_pass pass, const void *args, int count);

/** tes_each(), given the members of the pass's arguments. */
#define TES_EACH(local, name, count, ...) \
    tes_each(local, TES_PASS_##name, &(const tes_##name##_args){__VA_ARGS__}, count)

/** TES_EACH() on another view of the atoms. */
#define TES_EACH_IN(local, view, name, count, ...)                       \
    (local)->backend->ops->each((local)->backend, TES_PASS_##name, view, \
                                &(const tes_##name##_args){__VA_ARGS__}, count, (local)->totals)

/** TES_EACH() for a tes_item_count. */
#define TES_EACH_COUNTED(local, name, count, ...)                                          \
    (local)->backend->ops->each_counted((local)->backend, TES_PASS_##name, &(local)->view, \
                                        &(const tes_##name##_args){__VA_ARGS__}, count,    \
                                        (local)->totals)

/** Copies a little data from the host as the arguments of a pass, which needs no wait. */
void tes_store(tes_local *local, void *to, const void *host, size_t bytes);

/** Puts the steps' counts into the back end's memory, and fits the launches' capacities to them. */
void tes_local_store_counts(tes_local *local, const int32_t count[TES_STEP_COUNTS]);

/** One of the steps' counts, whose value is `count`, in the form that outlasts repartitions. */
tes_item_count tes_step_count(const tes_local *local, int which, int count);

/** tes_step_count() of the owned atoms, of those and the ghosts, and of the update groups. */
tes_item_count tes_owned_count(const tes_local *local);
tes_item_count tes_held_count(const tes_local *local);
tes_item_count tes_group_count(const tes_local *local);

/** Runs a pass and waits for this rank's tallies. */
void tes_tally(tes_local *local, tes_pass pass, const void *args, int count,
               double host_totals[TES_TALLIES]);

/** Runs a pass and waits for the tallies of all ranks. Collective. */
void tes_tally_all(tes_local *local, tes_pass pass, const void *args, int count,
                   double host_totals[TES_TALLIES]);

/** Sums doubles in the back end's memory over the ranks, if steps send messages. Collective. */
void tes_local_sum(tes_local *local, double *values, int count);

/** Sends and receives consecutive records of `size` bytes, in the back end's memory. Collective
 * over the peers. */
void tes_local_trade(tes_local *local, void *out, const tes_peers *receivers, void *in,
                     const tes_peers *senders, size_t size);

/** A nonbonded set's parameters by pattern, in the back end's memory, or NULL for the first set. */
const tes_nb_params *tes_local_nb_params(const tes_local *local, int nb_set);

/** Makes room for more owned atoms, keeping those that are there. */
void tes_local_make_room(tes_local *local, int64_t owned);

/** The owned slots and the ghosts', with their padding. */
int64_t tes_slot_count(const tes_local *local);

/** Fits `owned_slots` to so many clusters, and makes room for them. */
void tes_local_fit_clusters(tes_local *local, int clusters);

/** Makes room for all slots, keeping those that are there. */
void tes_local_make_slots(tes_local *local);

/** Returns `local->scratch`, with room for this much. */
void *tes_scratch(tes_local *local, size_t bytes);

/** Makes room in the pool to sort `count` keys, after room for as many tes_atom at its start. */
const tes_sorting *tes_sorting_for(tes_local *local, int count);

/** Makes room in `local->scratch` instead, for when the pool holds a pair list. */
const tes_sorting *tes_sorting_in_scratch(tes_local *local, int count);

/** A key's bucket is what lies above `shift` bits. */
typedef struct {
    int count, shift;
    double usual_keys; /**< In a full bucket. It only chooses the method. */
    int32_t *start;    /**< Receives where each bucket starts, and then the first key past them. */
} tes_buckets;

/** Sorts the values stably by their keys, and leaves the sorted keys undefined. Keys of the bucket
 *  after the last are allowed, but their values are lost. */
void tes_sort_into_buckets(tes_local *local, int count, tes_buckets buckets);

/** Sorts keys that lie below `limit`, and finds their runs, in `local->scratch`. Its cost depends
 * on the keys that occur, and not on the limit. */
void tes_sort_into_runs(tes_local *local, int count, int limit);

/** Waits for those runs, and returns them in order, for the caller to free. */
tes_key_runs tes_take_runs(tes_local *local, int count);

/** Returns `local->counts`, with room for `count` and one more. */
int32_t *tes_counts_for(tes_local *local, int64_t count);

/** Turns `local->counts` into starts, and waits for their total. */
int tes_scan_counts(tes_local *local, int count);

/** tes_scan_counts() without the wait, where the total is known. */
void tes_queue_scan(tes_local *local, int count);

/** Returns `local->counts`, as so many rows of zeros. */
int32_t *tes_zeroed_rows(tes_local *local, int rows, int length);

/** Turns those counts into starts, and waits for each row's first and then their total. The result
 *  is on the host, and holds until the next call. */
const int32_t *tes_scan_rows(tes_local *local, int rows, int length);

#endif
