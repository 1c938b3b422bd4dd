/* The replicas of a job, laid out over its ranks. Those that share a rank work at the same time,
 * each on a thread of its own. With fewer replicas than ranks, each is decomposed over several.
 * Collective over the job unless marked. */
#ifndef TES_RUN_REPLICAS_SET_H
#define TES_RUN_REPLICAS_SET_H

#include "engine/simulation.h"
#include "run/replicas/table.h"
#include "run/replicas/team.h"

/** Consecutive replicas or ranks. */
typedef struct {
    int first, count;
} tes_stretch;

/** A rank's replicas, and a replica's ranks. Local. */
tes_stretch tes_replicas_of_rank(int replicas, int ranks, int rank);
tes_stretch tes_ranks_of_replica(int replicas, int ranks, int replica);

typedef struct {
    int number;
    MPI_Comm comm;       /**< Its own, of the ranks that share it. */
    tes_options options; /**< With its row's values and its seed. Only replica 0 has notices. */
    tes_file *files;     /**< With its own State, if it has one. */
    int file_count;
    tes_simulation *sim; /**< NULL until a caller sets it. tes_replicas_close() destroys it. */
    tes_status status;   /**< Of the last task, with `err`. */
    tes_error err;
} tes_replica;

typedef struct {
    MPI_Comm comm;
    tes_replica_options options;
    tes_replica_table table; /**< Its rows are the replicas of the whole job. */
    uint64_t seed;           /**< The job's, from which the replicas' come. */
    int count;               /**< Of this rank's replicas, which is at least 1. */
    tes_replica *replica;
    tes_input input; /**< The first one's, as it was read. */
    tes_team *team;
} tes_replica_set;

/** The input of a job. Everything is borrowed until the set is closed. */
typedef struct {
    const tes_file *files;
    int file_count;
    const tes_options *options;
    const tes_replica_options *replicas;
    uint64_t picked_seed; /**< What an earlier job picked for lack of a seed, or 0. */
    bool is_only_planned; /**< Then the set has only the first replica. */
} tes_replica_request;

/** Reads and checks the table, reads the input, and starts the threads. Close the set also on
 *  failure. */
TES_NODISCARD tes_status tes_replicas_open(MPI_Comm comm, const tes_replica_request *request,
                                           tes_replica_set *set, tes_error *err);

/** Works on one replica, and is collective over that replica's ranks. */
typedef tes_status tes_replica_task(tes_replica *replica, void *context, tes_error *err);

/** Does a task for all of this rank's replicas at once, and leaves the outcome in each. Not
 *  collective between replicas. */
void tes_replicas_work(tes_replica_set *set, tes_replica_task *task, void *context);

/** Gives all ranks the failure of the lowest replica that has one, with its number. */
TES_NODISCARD tes_status tes_replicas_agree(const tes_replica_set *set, tes_error *err);

/** tes_replicas_work(), and then tes_replicas_agree(). */
TES_NODISCARD tes_status tes_replicas_each(tes_replica_set *set, tes_replica_task *task,
                                           void *context, tes_error *err);

/** Fills an empty `input` as tes_load_input() does. It reads files only for a replica whose input
 *  differs from the first one's. Collective over the replica's ranks. */
TES_NODISCARD tes_status tes_replica_input(const tes_replica_set *set, const tes_replica *replica,
                                           tes_input *input, tes_error *err);

/** Gives every replica a new simulation. */
TES_NODISCARD tes_status tes_replicas_create(tes_replica_set *set, tes_error *err);

/** A replica's seed, as --seed would give it to a lone run. Local. */
uint64_t tes_replica_seed(const tes_replica_set *set, int replica);

void tes_replicas_close(tes_replica_set *set);

#endif
