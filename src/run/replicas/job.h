/* A job of replicas: each has a run of its own, in a folder within the job's. Collective over the
 * job unless marked. */
#ifndef TES_RUN_REPLICAS_JOB_H
#define TES_RUN_REPLICAS_JOB_H

#include "run/job.h"
#include "run/replicas/checkpoint.h"
#include "run/replicas/exchange.h"

/** The frames that a replica has added to a trajectory while it was in one state. */
typedef struct {
    int64_t state, trajectory, steps; /**< The last is where they begin, in time. */
    int64_t replica, from, to;        /**< The last two are offsets in that replica's file. */
} tes_frame_segment;

typedef TES_ARRAY(tes_frame_segment) tes_frame_segments;

/** One of this rank's replicas, with its run. Only its own thread uses it during a task. */
typedef struct {
    struct tes_replica_job *owner;
    tes_replica *replica;
    char folder[PATH_MAX];
    tes_run_options options;
    tes_notices notices;
    tes_job job;
    bool is_open;
    tes_progress progress;
    int64_t
        last_saved; /**< On its first rank: the steps of its newest checkpoint, as it was found. */
    int64_t taken;  /**< The steps in this job. */

    /* With exchanges. */
    tes_error loss; /**< Why it is lost, if its status is not TES_OK. */
    /** On its first rank: the frames that the states' trajectories still lack, and where the next
     *  begin. */
    tes_frame_segments segments;
    int64_t segment_start[TES_MOST_TRAJECTORY_FILES], segment_steps;
} tes_replica_run;

/** What all replicas' runs have in common. Plain data, so that it can be broadcast. */
typedef struct {
    double time_per_step, temperature; /**< The second is 0 if the dynamics hold none. */
    char time_unit[16], software[TES_NAME_BYTES];
    bool is_gpu;
    int trajectories;
    tes_planned_file trajectory[TES_MOST_TRAJECTORY_FILES];
} tes_common_facts;

typedef struct tes_replica_job {
    MPI_Comm comm;
    bool is_root;
    const tes_options *options;
    const tes_run_options *run_options;
    tes_folder folder;
    tes_run_log run_log;
    tes_shown_notices shown;

    tes_replica_set set;
    tes_exchanger exchanger;
    tes_replica_run *run; /**< For each of this rank's replicas. */

    /* As in the checkpoint that was last saved or resumed from. Its ladder is the exchanger's. */
    tes_set_head head;
    int64_t *state_bytes;
    bool resumes;
    bool has_lost_files; /**< On rank 0: whether some that it counts are gone. */
    bool is_behind;      /**< Whether it has resumed from the previous checkpoint. */

    int64_t steps; /**< The count at which the run ends. */
    tes_common_facts common;

    tes_output paths; /**< exchanges.csv, on rank 0. */
    bool reloads;     /**< Whether it has stopped only to resume in double precision. */
} tes_replica_job;

/** Local. */
static inline tes_replica_run *tes_run_of_replica(const tes_replica_job *job,
                                                  const tes_replica *replica)
{
    return &job->run[replica - job->set.replica];
}

/** Local. */
static inline bool tes_is_lost(const tes_replica_job *job, const tes_replica *replica)
{
    return job->exchanger.ladder.is_lost[replica->number];
}

/** Local. */
static inline tes_time_per_step tes_common_time_per_step(const tes_replica_job *job)
{
    return (tes_time_per_step){.time = job->common.time_per_step, .unit = job->common.time_unit};
}

/** Stores the path of the folder of a replica or a state. False if it is too long. Local. */
static inline bool tes_numbered_folder(char path[PATH_MAX], const tes_replica_job *job,
                                       const char *kind, int64_t number)
{
    char name[32];
    snprintf(name, sizeof name, "%s-%d", kind, (int)number);
    return tes_join_path(path, job->folder.path, name);
}

#endif
