/* The checkpoint file (see docs/checkpoint.md). All local. */
#ifndef TES_IO_CHECKPOINT_CHECKPOINT_H
#define TES_IO_CHECKPOINT_CHECKPOINT_H

#include "io/checkpoint/sections.h"
#include "io/output.h"
#include "kernels/pass/observe.h"

/** The fingerprints by which a run is known: those of its input files, its options and its outputs.
 */
enum { TES_OPTIONS_PRINT = TES_INPUT_FILES, TES_OUTPUTS_PRINT, TES_FINGERPRINTS };

/** The files of a run whose ends the head holds: the table, and the first two trajectories. */
enum { TES_GROWING_FILES = 3 };

/** The format's own sizes. */
enum {
    TES_SAVED_TEXT = 512,
    TES_SAVED_MODES = 6,
    TES_SAVED_MESHES = 16,
    TES_SAVED_NB_SETS = 8,
    TES_SAVED_BEADS = 16
};

/** Plain data, so that it can be broadcast. Boxes are their three edges. */
typedef struct {
    /* The run. */
    int64_t atoms, steps;
    int64_t section_bytes;
    int64_t is_rigid; /**< Whether the atoms have the per-atom extras of rigid ellipsoids. */
    double dt, potential_energy;
    uint64_t fingerprint[TES_FINGERPRINTS];
    char options[TES_SAVED_TEXT], outputs[TES_SAVED_TEXT];
    int64_t file_bytes[TES_GROWING_FILES];
    uint64_t file_end[TES_GROWING_FILES];
    int64_t cut_from; /**< The step at which the list interval began that the run's end cut short,
                         or -1. */

    /* The simulation. Most of these lines are filled through the registry, by their keys. */
    uint64_t seed;
    tes_dvec box[3];
    double chain_position[TES_SAVED_BEADS], chain_velocity[TES_SAVED_BEADS];
    int64_t moves, moves_accepted;
    double mode_step[TES_SAVED_MODES];
    int64_t mode_moves[TES_SAVED_MODES], mode_accepted[TES_SAVED_MODES];
    double migration_radius, cutoff[TES_SAVED_NB_SETS];
    int64_t list_interval, prune_every, force_range, coupled_iterations;
    double coupled_bound;

    /* What holds only on the same ranks, in the same precision and with the same mesh. */
    int64_t on_gpu, real_bytes, mesh_kind, rank_grid[3], mesh_size[3 * TES_SAVED_MESHES];
    tes_dvec meshed_box[3], tiled_box[3];
    double density, halo_distance, imbalance;
    int64_t next_balancing;
} tes_checkpoint;

typedef struct {
    double boundary[3], momentum[3];
} tes_saved_rank;

int tes_checkpoint_ranks(const tes_checkpoint *checkpoint);

/** The atoms' fields, in the file's order. The columns of their saved extras follow. */
enum { TES_SAVED_FIELDS = 3 };
extern const tes_field TES_SAVED_FIELD[TES_SAVED_FIELDS];

/** The key of the per-atom extras of rigid ellipsoids, which `is_rigid` stands for in the file. */
#define TES_RIGID_KEY "rigid_bodies"

/** Keyed sections whose keys start like this belong to a run's files, and not to the simulation. */
#define TES_RUN_KEYS "run."

/** The key of the settings that a context has been given. */
#define TES_CONTEXT_KEY "context.settings"

typedef struct {
    tes_checkpoint head;
    tes_saved_rank *ranks;
    tes_sections sections;
    FILE *file;
    char path[PATH_MAX];
    int64_t bytes, atoms_at;
    bool is_damaged; /**< After a failure: as against unreadable, or of a later format. */
} tes_checkpoint_reader;

/** Checks the whole file. Close the reader also on failure. */
TES_NODISCARD tes_status tes_checkpoint_open(tes_checkpoint_reader *reader, const char *path,
                                             tes_error *err);

/** tes_checkpoint_open() for a stream of so many bytes, which the reader takes over. */
TES_NODISCARD tes_status tes_checkpoint_adopt(tes_checkpoint_reader *reader, FILE *file,
                                              int64_t bytes, const char *name, tes_error *err);

/** Gives atom records the positions, images and velocities of `count` atoms from the id `first`. */
void tes_checkpoint_fill(const tes_checkpoint_reader *reader, int64_t first, int count,
                         tes_atom_record *atom_records);

/** The number of columns of per-atom extras that the file holds, or -1 if they are too many. */
int tes_checkpoint_columns(const tes_checkpoint_reader *reader);

/** Reads one column of the per-atom extras into the first of `extras`, for `count` atoms from the
 * id `first`. */
void tes_checkpoint_fill_column(const tes_checkpoint_reader *reader, int column, int64_t first,
                                int count, tes_atom_extras extras);

/** Accepts a zeroed reader. */
void tes_checkpoint_close(tes_checkpoint_reader *reader);

#endif
