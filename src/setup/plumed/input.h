/* A PLUMED input file, and the little that Tessera has to know of its words. All local. */
#ifndef TES_SETUP_PLUMED_INPUT_H
#define TES_SETUP_PLUMED_INPUT_H

#include <stdio.h>

#include "base/bytes.h"
#include "base/error.h"

/** Reads the text, with plain line ends and a terminator. */
TES_NODISCARD tes_status tes_read_plumed_input(const char *path, tes_bytes *text, tes_error *err);

/** Whether PLUMED would lose hills by its own RESTART: the input forbids that, or names a grid or a
 *  state to start from, which PLUMED then takes in place of the hills. */
bool tes_plumed_cannot_restart(const char *text);

/** Appends the contents of those grids and states, which PLUMED may go on to overwrite. */
void tes_keep_starting_files(const char *text, tes_bytes *journal);

/** Reads what that appended, and puts back any file that PLUMED overwrites. */
TES_NODISCARD tes_status tes_restore_starting_files(const char *text, FILE *journal,
                                                    tes_error *err);

#endif
