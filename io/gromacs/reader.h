/* Reads GROMACS's files: a topology, coordinates, an .mdp file and perhaps an index. As in GROMACS,
 * a name's ending tells its kind. All local. */
#ifndef TES_IO_GROMACS_READER_H
#define TES_IO_GROMACS_READER_H

#include <stdio.h>

#include "base/error.h"
#include "system/input.h"
#include "tessera.h"

/** Whether the file is one of those, or one that tes_read_gromacs() has advice for. A .gro file
 * does not count, since it can go with an OpenMM System too. */
bool tes_is_gromacs_file(const tes_file *file);

bool tes_is_gro_file(const tes_file *file);

/** Whether an .mdp file among these asks for a minimisation. False if it cannot be read. */
bool tes_mdp_asks_to_minimize(const tes_file *files, int count);

typedef struct {
    double copies;
    int tiling[3];      /**< The copies along each edge. */
    bool takes_repeats; /**< As in tes_options. */
    bool dynamics, minimizes;
    bool has_temperature;            /**< Whether an option replaces the .mdp file's. */
    const char *restraint_positions; /**< A .gro file, or NULL. */
    FILE *notices;                   /**< For what has no effect or is replaced, or NULL. */
} tes_gromacs_options;

/** Reads into an empty `input`, which the caller releases, also on failure. The files' names are
 *  borrowed. */
TES_NODISCARD tes_status tes_read_gromacs(const tes_file *files, int count,
                                          const tes_gromacs_options *options, tes_input *input,
                                          tes_error *err);

#endif
