/* A run's folder: its lock, and the checkpoint to go on from. For rank 0, and local, unless marked.
 */
#ifndef TES_RUN_FOLDER_H
#define TES_RUN_FOLDER_H

#include <mpi.h>
#include <signal.h>

#include "base/activity.h"
#include "io/checkpoint/checkpoint.h"

extern const char TES_LOG[], TES_TABLE[], TES_INPUT_STATE[], TES_CHECKPOINT[],
    TES_PREVIOUS_CHECKPOINT[], TES_DAMAGED_CHECKPOINT[];

/** Start with the first four members set, and the rest zero. */
typedef struct {
    const char *path;
    FILE *notices;
    const volatile sig_atomic_t *signal; /**< Ends a wait for the lock. */
    tes_activity *activity;              /**< May be NULL. */
    FILE *lock;
    bool lacks_locks;            /**< Its file system has no locks. */
    tes_checkpoint_reader saved; /**< Its file is NULL if there is none. */
    tes_error damage;            /**< If not TES_OK, why `saved` is the previous one. */
} tes_folder;

/** Locks a folder that exists. */
TES_NODISCARD tes_status tes_folder_lock(tes_folder *folder, tes_error *err);

/** If the folder has a checkpoint, locks it and opens the newest that is whole. Changes nothing
 * else. Collective. */
TES_NODISCARD tes_status tes_folder_open(MPI_Comm comm, tes_folder *folder, tes_error *err);

/** Opens the previous checkpoint in place of the newest, if it is whole, of the same run and at
 * this step. Says on rank 0 whether it has. Collective. */
bool tes_folder_step_back(MPI_Comm comm, tes_folder *folder, int64_t steps);

/** The step of the last row of energy.csv, or -1. */
int64_t tes_folder_last_row(const tes_folder *folder);

/** For a new run: makes and locks the folder. Refuses one that holds anything that the run would
 * replace, which includes the files in `names`. Those end with NULL. */
TES_NODISCARD tes_status tes_folder_claim(tes_folder *folder, const char *const *names,
                                          tes_error *err);

void tes_folder_close(tes_folder *folder);

#endif
