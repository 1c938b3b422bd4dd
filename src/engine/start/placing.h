/* Giving a new simulation its atoms, from the input or a checkpoint. All collective. */
#ifndef TES_ENGINE_START_PLACING_H
#define TES_ENGINE_START_PLACING_H

#include "engine/simulation.h"

/** What outlasts an input until its atoms are dealt out. */
typedef struct {
    tes_atom_record *records; /**< From tes_model_build(), on rank 0. */
    tes_repeats repeats;
    tes_coordinate_file file; /**< Has a kind only if the records lack some atoms' values. */
} tes_input_atoms;

/** Gives every rank the repeats and the file of rank 0's input. */
void tes_keep_input_atoms(MPI_Comm comm, const tes_input *input, tes_input_atoms *atoms);

/** Local. */
void tes_input_atoms_free(tes_input_atoms *atoms);

/** Plans the space, and deals out the input's atoms. */
TES_NODISCARD tes_status tes_place_input_atoms(tes_simulation *sim, const tes_input_atoms *atoms,
                                               tes_error *err);

/** Deals out a checkpoint's atoms. */
TES_NODISCARD tes_status tes_place_saved_atoms(tes_simulation *sim, const tes_input_atoms *atoms,
                                               const tes_checkpoint_reader *saved, tes_error *err);

#endif
