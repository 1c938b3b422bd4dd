/* A run's folder: its lock, and the checkpoint to go on from. For rank 0; all local. */
#ifndef TES_ENGINE_FOLDER_H
#define TES_ENGINE_FOLDER_H

#include "io/checkpoint.h"

extern const char TES_LOG[], TES_TABLE[], TES_TOPOLOGY[], TES_CHECKPOINT[],
    TES_PREVIOUS_CHECKPOINT[], TES_DAMAGED_CHECKPOINT[];

typedef struct {
    const char *final, *previous, *last_good;
} tes_state_names;

/** Of OpenMM's States, or of LAMMPS's data files. */
tes_state_names tes_state_names_of(bool is_lammps);

/** Zero all but the path. */
typedef struct {
    const char *path;
    FILE *lock;
    bool is_unguarded;           /**< Its file system has no locks. */
    tes_checkpoint_reader saved; /**< Its file is NULL if there is none. */
    tes_error damage;            /**< If not TES_OK, why that is the previous one. */
} tes_folder;

/** If the folder has a checkpoint, locks it and opens the newest that is whole. Changes nothing
 * else. */
TES_NODISCARD tes_status tes_folder_open(tes_folder *folder, tes_error *err);

/** Opens the previous checkpoint instead, if that is whole and of the same run at this step. Says
 * whether it is. */
bool tes_folder_step_back(tes_folder *folder, int64_t steps);

/** For a new run: makes and locks the folder. Refuses one that holds anything that the run would
 * replace. */
TES_NODISCARD tes_status tes_folder_claim(tes_folder *folder, bool with_topology, tes_error *err);

void tes_folder_close(tes_folder *folder);

#endif
