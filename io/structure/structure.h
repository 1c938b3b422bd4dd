/* The files of --topology: PDB, GROMACS's gro and PDBx/mmCIF. They are read line by line, and never
 * held. All local. */
#ifndef TES_IO_STRUCTURE_STRUCTURE_H
#define TES_IO_STRUCTURE_STRUCTURE_H

#include <stdio.h>

#include "base/selection.h"
#include "io/selection/names.h"
#include "physics/box.h"

typedef struct {
    const char *path;
    const struct tes_structure_format *format;
    const char *ending; /**< Of the name of a file in that format. */
    int64_t atoms;      /**< In its first model. */
    bool has_bonds;
} tes_structure_file;

/** Finds a file's format by its content, checks it, and counts its atoms. */
TES_NODISCARD tes_status tes_check_structure(const char *path, tes_structure_file *structure,
                                             tes_error *err);

/** The names in a file that has been checked. It is borrowed. */
tes_name_source tes_names_in(const tes_structure_file *structure);

/** How a file with the atoms of one copy is repeated. The last edge's copies follow each other. */
typedef struct {
    tes_box tile;
    int copies[3];
} tes_tiling_of_copies;

/** Copies the cell, the selected atoms of the first model, and their bonds. `tiling` counts only if
 *  the selection is among more atoms than the file has. */
TES_NODISCARD tes_status tes_cut_structure(const tes_structure_file *structure,
                                           const tes_selection *selection,
                                           const tes_tiling_of_copies *tiling, FILE *file,
                                           tes_error *err);

#endif
