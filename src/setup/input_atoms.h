/* What outlasts an input until its atoms are dealt out. Local unless marked. */
#ifndef TES_SETUP_INPUT_ATOMS_H
#define TES_SETUP_INPUT_ATOMS_H

#include "decomp/transfer/scatter.h"
#include "io/coordinates/reader.h"

typedef struct {
    tes_atom_record *records; /**< From tes_model_build(), on rank 0. */
    tes_repeats repeats;
    tes_coordinate_file file; /**< Has a kind only if the records lack some atoms' values. */
} tes_input_atoms;

/** Gives every rank the repeats and the file of rank 0's input. Collective. */
void tes_keep_input_atoms(MPI_Comm comm, const tes_input *input, tes_input_atoms *atoms);

void tes_input_atoms_free(tes_input_atoms *atoms);

/** The context of tes_read_input_atoms(). */
typedef struct {
    const tes_model *model;
    const tes_repeats *repeats;
    tes_coordinate_reader reader;
} tes_input_reader;

/** Reads from the input's file. */
tes_atom_reader tes_read_input_atoms;

/** Replaces the records with those of all atoms of the first copy. */
TES_NODISCARD tes_status tes_expand_input_atoms(const tes_model *model, tes_input_atoms *atoms,
                                                tes_error *err);

#endif
